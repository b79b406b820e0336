"""Sizes and layouts that have kernels of their own, on both sides of each kernel's edges."""

import torch
import torchvision  # noqa: F401 - registers its operators.
from authoring import case, channels_last, floats, ints, strided, uniform

REALS = (torch.float32, torch.float64)


def whole(*sizes, dtype=torch.float32):
    """Small whole numbers, which keep the fixture small and make every sum exact."""
    return ints(*sizes, low=-2, high=3, dtype=dtype)


FORMULAS = [
    each
    for d in REALS
    for each in (
        case(
            "F.softplus(x), F.softplus(x, 2.0, 1.0), F.silu(x), x * x + x, torch.erfc(x)",
            x=floats(37, dtype=d) * 9,
        ),
        case(
            "F.hardswish(x), F.hardsigmoid(x), (x + 3).clamp(0, 6) * 0.25, F.hardswish(x[::2])",
            x=torch.tensor([-torch.inf, -3, -0.0, 3, torch.inf, torch.nan, *range(-4, 9)], dtype=d),
        ),
        case("[x.pow(n) for n in [-3, -2, -1, 0, 3, 4, 5, 6, 7, 12]]", x=floats(19, dtype=d)),
        *[
            case(
                "a * b, a * b + a, torch.addcmul(b, a, b), (a + b).mul_(b), (a + b)[:, 1:].mul_(b)",
                a=whole(41, rows, 1, dtype=d),
                b=whole(41, 1, columns, dtype=d),
            )
            for rows, columns in ((3, 3), (5, 2), (7, 9), (2, 5), (3, 17), (2, 35))
        ],
        case("torch.cat([a, b, a], 1)", a=whole(50, 3, dtype=d), b=whole(50, 1, dtype=d)),
        case("a + b.t()", a=whole(19, 270, dtype=d), b=whole(270, 19, dtype=d)),
        case("x.t().contiguous()", x=whole(19, 13, dtype=d)),
    )
]

SHIFTS = [
    case(
        "a << b, a >> b",
        a=torch.tensor([[-(2**31)], [-5], [0], [5], [2**31 - 1]], dtype=d),
        b=torch.tensor([-1, 0, 1, 30, 31, 32, 33, 63, 64, 65], dtype=d),
    )
    for d in (torch.int32, torch.int64)
]

REDUCTIONS = [
    *[
        case("x.sum(1), x[1:].sum(1), x[:, 1:].sum(1)", x=whole(3, rows, columns, dtype=d))
        for d in REALS
        for rows, columns in ((4, 2), (2, 3), (32, 5), (33, 5), (3, 9), (2, 35))
    ],
    *[
        case(
            "x.sum(1), x.amax(1), x.amin(1), x.sum(0), x.amax(0), x.amin(0), x.sum()",
            x=whole(*sizes, dtype=d),
        )
        for d in (*REALS, torch.int64, torch.int32)
        for sizes in ((70, 2), (67, 3), (33, 5), (9, 16), (3, 131))
    ],
    *[case("x.norm(2, 1), x.mean(1), x.norm(2, 0)", x=floats(43, 3, dtype=d)) for d in REALS],
    *[
        case("x.any(), x.any(1), (~x).all()", x=torch.arange(2 * 150).view(2, 150) == place)
        for place in (-1, 0, 149, 299)
    ],
    case("x.sum(), x.sum(1), x[:, 1:].sum(1)", x=torch.arange(3 * 260).view(3, 260) % 7 != 0),
    *[
        case("torch.sort(x, stable=True), torch.sort(x, stable=True, descending=True)", x=x)
        for x in (
            ints(300, low=-40, high=40),
            ints(300, low=0, high=9) + 2**40,
            torch.tensor([2**63 - 1, -(2**63), 0] * 100),
        )
    ],
    case(
        "torch.searchsorted(s, x), torch.searchsorted(s, x, right=True)",
        s=whole(37).sort().values,
        x=torch.cat([whole(20) * 1.5, torch.tensor([torch.nan, torch.inf, -torch.inf])]),
    ),
]

INDEXING = [
    each
    for d in REALS
    for width in (1, 3, 8, 37)
    for each in (
        case(
            "x.index_add(0, i, x[i]), x.t().contiguous().index_select(1, i), "
            "x.scatter_reduce(0, i[:, None].expand_as(x[i]), x[i], 'mean', include_self=False)",
            x=whole(6, width, dtype=d),
            i=ints(21, low=0, high=5),
        ),
        case(
            "F.embedding_bag(i, w, o, mode='sum', per_sample_weights=s), "
            "F.embedding_bag(i, w, o, mode='mean', padding_idx=2)",
            i=ints(30, low=0, high=7),
            w=whole(7, width, dtype=d),
            o=torch.tensor([0, 0, 1, 12, 30]),
            s=whole(30, dtype=d),
        ),
    )
]

LAST_DIMENSION = [
    each
    for d in (torch.float32, torch.int64, torch.complex64, torch.int16)
    for width in (8, 9, 23)
    for each in (
        case(
            "x.flip(1), x.flip(0, 1), x[:, 1:].flip(1), x.t().flip(0)", x=whole(3, width, dtype=d)
        ),
        case(
            "x.gather(1, i), x.scatter_add(1, i, x), x[0][i[0] - 2]",
            x=whole(3, width, dtype=d),
            i=ints(3, width, low=0, high=width),
        ),
    )
]

PRODUCTS = [
    *[
        case(
            "torch.bmm(a, b), torch.baddbmm(torch.bmm(a, b), a, b, beta=2, alpha=3)",
            a=layout(whole(19, rows, depth, dtype=d)),
            b=layout(whole(19, depth, columns, dtype=d)),
        )
        for d in REALS
        for layout in (torch.Tensor.contiguous, strided)
        for rows, depth, columns in ((1, 3, 1), (3, 3, 3), (5, 1, 7), (1, 5, 18), (17, 3, 1))
    ],
    *[
        case("F.linear(x, w)", x=whole(rows, 45, dtype=d), w=whole(11, 45, dtype=d))
        for d in (torch.float16, torch.bfloat16)
        for rows in (1, 3)
    ],
]

CORNERS = ints(300, 2, low=0, high=40, dtype=torch.float32)
BOXES = torch.cat([CORNERS, CORNERS + ints(300, 2, low=3, high=12)], 1)

IMAGES = [
    *[
        case(
            "torch.ops.torchvision.nms(b, s, t)",
            b=BOXES,
            s=torch.randperm(300).float(),
            t=t,
            needs_data=True,
        )
        for t in (0.11, 0.83)
    ],
    *[
        case(
            "torch.ops.torchvision.roi_align(x, r, 1.0, 2, 3, 2, True)",
            x=layout(whole(2, 35, 5, 6)),
            r=torch.cat(
                [
                    ints(6, 1, low=0, high=2),
                    uniform(6, 2, low=-2, high=2),
                    uniform(6, 2, low=3, high=8),
                ],
                1,
            ),
        )
        for layout in (torch.Tensor.contiguous, channels_last)
    ],
    *[
        case(
            "[F.interpolate(x, s, mode=m, antialias=True) for s in [[9, 13], [31, 7], [23, 40]]]",
            x=layout(ints(1, channels, 23, 29, low=0, high=256, dtype=torch.uint8)),
            m=mode,
        )
        for mode in ("bilinear", "bicubic")
        for channels, layout in ((1, torch.Tensor.contiguous), (3, channels_last))
    ],
    *[
        case(
            "F.interpolate(x, [11, 13]), F.interpolate(x, [2, 3]), F.max_pool2d(x, 3, 2, 1), "
            "F.adaptive_max_pool2d(x, 7)[0], F.avg_pool2d(x, 2), F.interpolate(x, 6, mode='area')",
            x=layout(whole(1, 3, 4, 5, dtype=torch.float64).where(whole(4, 5) < 2, torch.nan)),
        )
        for layout in (torch.Tensor.contiguous, channels_last)
    ],
]

CASES = FORMULAS + SHIFTS + REDUCTIONS + INDEXING + PRODUCTS + IMAGES + LAST_DIMENSION
