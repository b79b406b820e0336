"""Sums, extremes, spreads, norms, distances and numerical calculus."""

import math

import torch
from authoring import bools, case, channels_last, floats, ints, printed, strided, uniform, values

FRACTIONAL = (torch.float64, torch.float16, torch.bfloat16, torch.complex64)
WHOLE = (torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64)
ORDERED = (torch.float32, torch.float64, torch.float16, *WHOLE)
ORDERS = (0.0, 1.0, 2.0, 3.5, -1.0, math.inf, -math.inf)
SPECIAL = torch.tensor([[1, math.nan, 3, math.nan], [math.inf, 2, -1, 2], [-math.inf] * 4])
CUBE = floats(3, 4, 5)
LAYOUTS = (CUBE, strided(CUBE), CUBE[:, :1].expand(3, 4, 5))
NUMBER = floats()
EMPTY = floats(2, 0, 3)

TOTALS = [
    *[
        case("x.sum(), x.sum(1), x.sum([0, -1], True), x.prod(), x.prod(-1, True)", x=x)
        for x in (*LAYOUTS, EMPTY, *(values(2, 2, 3, dtype=d) for d in FRACTIONAL + WHOLE))
    ],
    *[
        case("x.mean(), x.mean(0), x.mean([1, 2], True), x.mean(-1, dtype=torch.float64)", x=x)
        for x in (*LAYOUTS, EMPTY, floats(2, 2, 3, dtype=torch.float16))
    ],
    case(
        "x.mean([2, 3]), x.mean([2, 3], True), x.sum(1)",
        x=channels_last(floats(2, 5, 3, 3)),
        any_layout=True,
    ),
    case("x.sum(0), x.mean(-1), x.prod(0), x.amax(), x.argmax(), x.cumsum(0)", x=NUMBER),
    case("x.sum(dtype=torch.int8), x.mean(dtype=torch.float32)", x=ints(40, low=90, high=99)),
    case("x.sum([1, -2])", x=CUBE, error="more than once"),
    case("x.sum(3)", x=CUBE, error="dimension"),
    case("x.mean()", x=ints(3), error="floating"),
    case("x.nansum(), x.nansum(1), x.nanmean(1, True), x.nanmean(0)", x=SPECIAL),
    case(
        "x.count_nonzero(), x.count_nonzero(1), x.count_nonzero([0, 1]), x.trace()",
        x=ints(3, 4, low=-1, high=2),
    ),
    *[
        case("x.logsumexp(1), x.logsumexp([0, 1], True)", x=x)
        for x in (CUBE * 50, SPECIAL, ints(2, 3), EMPTY)
    ],
    *[
        case("x.max(), x.min(), x.max(1), x.min(0, True), x.amax([0, 1]), x.amin(-1, True)", x=x)
        for x in (strided(CUBE), SPECIAL, *(values(3, 6, dtype=d) for d in ORDERED))
    ],
    *[
        case("x.argmax(), x.argmin(1), x.argmax(0, True), torch.aminmax(x, dim=1)", x=x)
        for x in (strided(CUBE), SPECIAL, ints(4, 9, low=0, high=3))
    ],
    case("torch.max(a, b), torch.min(a, b)", a=floats(2, 3), b=ints(3)),
    case("x.max(0), x.amin(2)", x=EMPTY),
    case("x.max(1)", x=EMPTY, error="at least one element"),
    case("x.max()", x=floats(2, dtype=torch.complex64), error="order"),
    case("torch.max(x, 1, max=v, max_values=i); v, i", x=CUBE, v=floats(3, 5), i=ints(3, 5)),
    printed("torch.max_values(x, [0], False)", x=CUBE, answer=lambda x: x.amax(0)),
    *[
        case("x.any(), x.all(), x.any(1), x.all(0, True), torch.any(x, [0, 1])", x=x)
        for x in (bools(3, 4), SPECIAL, ints(3, 2, low=0, high=2, dtype=torch.uint8), EMPTY)
    ],
    case(
        "torch.equal(a, a), torch.equal(a, a + 1), torch.allclose(a, a + 1e-9)",
        a=CUBE,
        needs_data=True,
    ),
    case("torch.allclose(a, a), torch.allclose(a, a, equal_nan=True)", a=SPECIAL, needs_data=True),
    *[
        case("x.cumsum(1), x.cumprod(-1), x.cumsum(0, dtype=torch.complex128)", x=x)
        for x in (strided(CUBE), EMPTY, *(values(2, 4, dtype=d) for d in FRACTIONAL + WHOLE))
    ],
    *[
        case("x.cummax(1), x.cummin(0)", x=x)
        for x in (SPECIAL, ints(3, 8, low=0, high=3), bools(2, 3))
    ],
    *[case("x.logcumsumexp(1)", x=x) for x in (CUBE * 50, SPECIAL)],
    case("x.cumsum_(1)", x=floats(2, 3)),
]

SPREADS = [
    *[
        case("x.var(), x.std(1), x.var([0, 2], False, True), x.std(None, correction=1.5)", x=x)
        for x in (*LAYOUTS, CUBE + 1000, EMPTY, *(floats(2, 3, 4, dtype=d) for d in FRACTIONAL))
    ],
    case(
        "torch.var_mean(x, 1), torch.std_mean(x, False), "
        "torch.std_mean(x, [0], correction=2, keepdim=True)",
        x=CUBE,
    ),
    case("x.var(), x.std(False), x.var(correction=3)", x=NUMBER),
    case("x.std()", x=floats(9, dtype=torch.float16) * 900),
    case("x.var()", x=ints(4), error="floating"),
    *[
        case("x.cov(), x.cov(correction=0), x.corrcoef()", x=x)
        for x in (floats(3, 6), floats(5), ints(2, 5), floats(2, 4, dtype=torch.complex128))
    ],
    case(
        "x.cov(fweights=f), x.cov(aweights=a), x.cov(correction=2, fweights=f, aweights=a)",
        x=floats(3, 5),
        f=ints(5, low=1, high=4),
        a=uniform(5),
    ),
    case("x.cov(aweights=-a)", x=floats(2, 3), a=uniform(3), error="negative"),
]

NORMS = [
    *[
        case(
            "torch.norm(x, p), torch.norm(x, p, 1, True), torch.linalg.vector_norm(x, p, [0, 2])",
            x=CUBE,
            p=p,
        )
        for p in ORDERS
    ],
    *[
        case("torch.linalg.vector_norm(x, 2, 1), torch.linalg.norm(x)", x=floats(2, 5, dtype=d))
        for d in FRACTIONAL
    ],
    *[case("torch.linalg.vector_norm(x, p, 1)", x=SPECIAL, p=p) for p in ORDERS],
    *[
        case("torch.linalg.norm(x, p), torch.linalg.norm(x, p, [1], True)", x=floats(3, 4), p=p)
        for p in (1.0, -2.0, math.inf)
    ],
    case("torch.linalg.norm(x, 'fro', [0, 2]), torch.linalg.norm(x, 'nuc', [1, 2], True)", x=CUBE),
    case(
        "torch.linalg.vector_norm(x, dtype=torch.float64), torch.frobenius_norm(x, [1, 2])", x=CUBE
    ),
    case("torch.linalg.vector_norm(x, 2, 1), F.normalize(x)", x=EMPTY),
    case("torch.linalg.norm(x, 1)", x=CUBE, error="1 or 2 dimensions"),
    case("torch.linalg.vector_norm(x, dtype=torch.float16)", x=CUBE, error="narrower"),
    printed("torch.frobenius_norm(x)", x=CUBE, answer=lambda x: x.norm()),
    printed("torch.norm(x, None, [1], False, dtype=7)", x=CUBE),
    case("x.renorm(2, 1, 3.5), x.renorm(1, -1, 100.0), x.renorm_(3, 0, 0.5)", x=floats(3, 4, 5)),
]

DISTANCES = [
    *[
        case(
            "torch.cdist(a, b, p), torch.pdist(b, p), a.dist(b[0], p)",
            a=floats(2, 3, 4),
            b=floats(5, 4),
            p=p,
        )
        for p in (0.0, 1.0, 2.0, 2.5, math.inf)
    ],
    case("torch.cdist(a, b)", a=floats(27, 3), b=floats(2, 4, 3)),
    case(
        "torch.cdist(a, a), torch.pdist(a), torch.cdist(b, b), torch.pdist(b)",
        a=floats(3, 0),
        b=floats(0, 3),
    ),
    case("torch.cdist(a, a.t())", a=floats(2, 3), error="columns"),
    case(
        "F.pairwise_distance(a, b), F.pairwise_distance(a, b, 1.0, 0.1, True)",
        a=floats(3, 4),
        b=floats(4),
    ),
    *[
        case(
            "F.cosine_similarity(a, b, -1), F.cosine_similarity(a, b, 0, 2.0)", a=floats(3, 4), b=b
        )
        for b in (floats(3, 4), floats(2, 1, 4), floats(3, 1), torch.zeros(4), ints(3, 4))
    ],
]

CALCULUS = [
    *[
        case("x.diff(), x.diff(2, 0), x.diff(9), x.diff(0)", x=x)
        for x in (CUBE, ints(3, 3), bools(4, 3))
    ],
    case("x.diff(2, 1, a, b), x.diff(append=x)", x=floats(2, 3), a=floats(2, 1), b=floats(2, 2)),
    *[
        case(
            "torch.trapezoid(y), torch.trapz(y, dx=0.5, dim=0), "
            "torch.cumulative_trapezoid(y, dx=3, dim=1)",
            y=y,
        )
        for y in (CUBE, ints(2, 3))
    ],
    *[
        case("torch.trapezoid(y, x, dim=1), torch.cumulative_trapezoid(y, x, dim=1)", y=CUBE, x=x)
        for x in (floats(4), floats(4, 5), floats(3, 4, 1))
    ],
    case("torch.trapezoid(y, y[0, 0], dim=1)", y=CUBE, error="coordinates"),
    *[
        case(
            "torch.gradient(y, edge_order=n), torch.gradient(y, spacing=0.5, dim=1, edge_order=n), "
            "torch.gradient(y, spacing=[a, b], dim=[1, 0], edge_order=n)",
            y=y,
            a=uniform(5).cumsum(0),
            b=uniform(3).cumsum(0),
            n=n,
        )
        for y in (floats(3, 5), ints(3, 5))
        for n in (1, 2)
    ],
    printed(
        "torch.gradient(y, spacing=annotate(List[number], [2., 3.]), dim=None, edge_order=1)",
        y=floats(2, 3),
        answer=lambda y: list(torch.gradient(y, spacing=[2.0, 3.0])),
    ),
    case("torch.gradient(y, edge_order=2)", y=floats(2), error="more than 2"),
]

CASES = TOTALS + SPREADS + NORMS + DISTANCES + CALCULUS
