"""Sorting, searching, ranks, distinct values and histograms."""

import math

import torch
from authoring import bools, case, floats, ints, strided, uniform, values

ORDERED = (torch.float64, torch.float16, torch.bfloat16, torch.uint8, torch.int32, torch.int64)
SPECIAL = torch.tensor([[1, math.nan, 3, 0, -2], [math.inf, 2, -1, -math.inf, 5]])
CUBE = floats(3, 4, 5)
TIED = ints(3, 11, low=0, high=4)
EDGES = torch.tensor([-2.0, -0.5, 0.0, 0.0, 1.0, 3.0])

SORTING = [
    *[
        case("x.sort(), x.sort(0, True), x.argsort(1), x.msort()", x=x)
        for x in (CUBE, strided(CUBE), SPECIAL, floats(2, 0))
    ],
    *[
        case("x.sort(stable=True), x.argsort(stable=True, descending=True)", x=x)
        for x in (
            TIED,
            bools(2, 7),
            torch.tensor([0.0, -0.0, 0.0]),
            *(values(2, 9, dtype=d) for d in ORDERED),
        )
    ],
    case("x.sort(), x.topk(1), x.kthvalue(1), x.median(0), x.mode(), x.quantile(0.3)", x=floats()),
    *[
        case("x.topk(2), x.topk(1, 0, False), x.topk(0)", x=x)
        for x in (CUBE, strided(CUBE), SPECIAL)
    ],
    case("x.topk(5), x.topk(70, 1, False), x.topk(300)", x=floats(1, 300)),
    case("x.topk(6)", x=CUBE, error="k is 6"),
    case("torch.sort(x, values=v, indices=i); v, i", x=CUBE, v=floats(0), i=ints(0)),
]

SEARCHING = [
    *[
        case(
            "torch.searchsorted(e, x), torch.searchsorted(e, x, side='right'), "
            "torch.bucketize(x, e, out_int32=True, right=True)",
            e=EDGES,
            x=x,
        )
        for x in (SPECIAL, ints(2, 3, low=-3, high=4), floats(), floats(0))
    ],
    case("torch.searchsorted(e, n), torch.bucketize(n, e.long(), right=True)", e=EDGES, n=0.5),
    case("torch.searchsorted(e, x, sorter=e.argsort())", e=floats(2, 6), x=floats(2, 3)),
    case("torch.searchsorted(e, x)", e=floats(0), x=floats(3)),
    case("torch.searchsorted(e, x)", e=floats(2, 3), x=floats(3, 3), error="last dimension"),
    case("torch.searchsorted(e, e, side='top')", e=EDGES, error="side"),
    *[
        case(
            "torch.isin(a, b), torch.isin(a, b, invert=True), torch.isin(a, 2), torch.isin(3, b)",
            a=a,
            b=b,
        )
        for a, b in (
            (TIED, ints(2, 2, low=0, high=4)),
            (SPECIAL, SPECIAL[0]),
            (TIED, EDGES),
            (TIED, ints(0)),
        )
    ],
]

RANKS = [
    *[
        case("x.median(), x.median(1), x.nanmedian(), x.nanmedian(-1, True)", x=x)
        for x in (CUBE, strided(CUBE), SPECIAL, TIED, floats(2, 4, dtype=torch.float16))
    ],
    case("x.median(), x.nanmedian(0)", x=floats(2, 0)),
    case("x.median(1)", x=floats(2, 0), error="at least one element"),
    *[case("x.kthvalue(2), x.kthvalue(1, 0, True), x.kthvalue(5)", x=x) for x in (CUBE, SPECIAL)],
    case("x.kthvalue(0)", x=CUBE, error="k must be"),
    *[case("x.mode(), x.mode(0, True)", x=x) for x in (TIED, TIED.float(), bools(3, 5), CUBE)],
    *[
        case(
            "x.quantile(q, 1, interpolation=how), "
            "x.quantile(0.4, keepdim=True, interpolation=how), "
            "x.nanquantile(q, -1, True, interpolation=how), x.nanquantile(q[1], interpolation=how)",
            x=x,
            q=torch.tensor([0, 0.3, 0.5, 1]),
            how=how,
        )
        for how in ("linear", "lower", "higher", "midpoint", "nearest")
        for x in (CUBE, SPECIAL.nan_to_num(math.nan, 9, -9))
    ],
    case("x.quantile(q)", x=CUBE, q=uniform(2) + 1, error="from 0 to 1"),
    case("x.quantile(0.5)", x=TIED, error="float32"),
]

DISTINCT = [
    *[
        case(
            "torch._unique2(x, True, True, True), torch._unique2(x), torch._unique(x, True, True), "
            "torch.unique_consecutive(x, True, True), torch.unique_consecutive(x)",
            x=x,
            needs_data=True,
        )
        for x in (TIED, strided(TIED.float()), bools(6), SPECIAL, floats(), floats(0, 2))
    ],
    *[
        case(
            "torch.unique(x, dim=d, return_inverse=True, return_counts=True), "
            "torch.unique_consecutive(x, True, True, d)",
            x=ints(7, 2, 1, low=0, high=2).transpose(0, d).contiguous(),
            d=d,
            needs_data=True,
        )
        for d in (0, 1, -1)
    ],
]

HISTOGRAMS = [
    *[
        case(
            "x.histc(7), x.histc(4, -1, 1), x.histogram(5), x.histogram(3, range=[-1.0, 2.0])", x=x
        )
        for x in (CUBE, torch.ones(3), floats(0), ints(20, dtype=torch.float64))
    ],
    case("x.histc(3, -2, 4)", x=SPECIAL),
    case("x.histc(3)", x=SPECIAL, error="finite"),
    case("x.histc(0)", x=CUBE, error="at least one bin"),
    case(
        "x.histogram(e, weight=x.abs()), x.histogram(e[3:], density=True)",
        x=ints(30, low=-3, high=5).float(),
        e=EDGES,
    ),
    case(
        "torch.histogramdd(x, [2, 3]), torch.histogramdd(x, 2, [-1.0, 1.0, 0.0, 2.0], w, True), "
        "torch.histogramdd(x, [e, e[1:]], weight=w)",
        x=floats(4, 6, 2),
        w=uniform(4, 6),
        e=EDGES,
        any_layout=True,
    ),
]

CASES = SORTING + SEARCHING + RANKS + DISTINCT + HISTOGRAMS
