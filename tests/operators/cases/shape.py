"""Joining, repeating, padding and otherwise moving elements."""

import torch
from authoring import bools, case, channels_last, floats, ints, strided, values

DTYPES = [torch.bool, torch.uint8, torch.int32, torch.float16, torch.float64, torch.complex128]

# Each takes a [2, 4, 4, 6] tensor.
ON_IMAGES = [
    "torch.cat([x, x[:, :1]], 1)",
    "torch.cat([x, x], -1)",
    "torch.stack([x, x], 2)",
    "torch.stack([x, x], -1)",
    "x.repeat(1, 2, 1, 1)",
    "x.flip([1, -1])",
    "x.flip([0])",
    "x.roll([1, -2], [1, 3])",
    "x.roll(5)",
    "x.rot90(1, [2, 3])",
    "x.rot90(-1, [1, 0])",
    "x.rot90(2)",
    "x.tril(1)",
    "x.triu(-1)",
    "F.pad(x, [1, 2, 0, 1], value=3.0)",
    "F.pad(x, [-1, 2, 0, -3, 1, 1])",
    "F.pad(x, [-1, 0])",
    "F.pad(x, [2, 1, 3, 0], mode='reflect')",
    "F.pad(x, [4, -3, -1, 1], mode='reflect')",
    "F.pad(x, [7, 1, -1, 2], mode='replicate')",
    "F.pad(x, [1, 2, 1, 0, 0, 2], mode='replicate')",
    "F.pad(x, [2, 1, 4, 0], mode='circular')",
    "F.pad(x, [-1, 2, 1, -1], mode='circular')",
    "F.pixel_shuffle(x, 2)",
    "F.pixel_unshuffle(x, 2)",
    "torch.channel_shuffle(x, 2)",
]

ON_ANY_DTYPE = [
    "torch.cat([x, x.t()], 1)",
    "x.tile([2])",
    "x.flip([1]).roll(1, 0)",
    "F.pad(x, [1, 0, 0, 1], value=1.0)",
    "x.triu()",
    "x.diag(1).diag(-1)",
    "torch.block_diag(x, x[0])",
    "x.fill_diagonal_(1)",
]

ON_LISTS = [
    "torch.hstack([a, b])",
    "torch.vstack([a, b])",
    "torch.row_stack([a, b])",
    "torch.dstack([a, b])",
    "torch.column_stack([a, b])",
    "torch.stack([a, b], -1)",
    "torch.atleast_1d(a, b)",
    "torch.atleast_2d(a)",
    "torch.atleast_3d(a, b)",
]


def image() -> torch.Tensor:
    return ints(2, 4, 4, 6, dtype=torch.int8)


CASES = [
    *[
        case(code, x=layout(image()))
        for code in ON_IMAGES
        for layout in (torch.clone, channels_last)
    ],
    *[case(code, x=strided(image()), any_layout=True) for code in ON_IMAGES],
    *[case(code, x=values(3, 3, dtype=d)) for code in ON_ANY_DTYPE for d in DTYPES],
    *[case(code, a=floats(*s), b=ints(*s)) for code in ON_LISTS for s in ((), (3,), (2, 3))],
    case("torch.cat([a, b, c])", a=bools(1, 2), b=ints(2, 2), c=floats(1, 2, dtype=torch.half)),
    case("torch.cat([a, b, a], 1)", a=floats(0, dtype=torch.float64), b=floats(2, 3)),
    case("torch.cat([a, a], 0)", a=floats(0)),
    case("torch.concat([a, b], 1)", a=floats(2, 0), b=floats(2, 3)),
    case("torch.cat([a])", a=floats(2)),
    case("torch.cat([a, a], out=o)", a=floats(2), o=floats(4)),
    case("torch.stack([a, a], out=o)", a=floats(2), o=floats(0)),
    case("torch.broadcast_tensors(a, b)", a=floats(2, 1), b=ints(3)),
    case("torch.meshgrid([a, b], indexing='ij')", a=floats(2), b=strided(floats(3))),
    case("torch.meshgrid([a, b, c], indexing='xy')", a=ints(2), b=ints(3), c=ints()),
    case("torch.cartesian_prod(a, b)", a=ints(2), b=ints(3)),
    case("torch.combinations(x, 3)", x=floats(5)),
    case("torch.combinations(x, 2, True)", x=ints(3)),
    case("torch.combinations(x, 4)", x=ints(2)),
    case("x.repeat(2, 0, 3)", x=floats(2, 1)),
    case("x.repeat(2, 3)", x=floats()),
    case("x.tile([2, 1, 2])", x=strided(floats(2, 3))),
    case("x.sum_to_size([3, 1])", x=floats(2, 3, 4)),
    case("x.flipud().fliplr()", x=floats(2, 3)),
    case("x.flip([0])", x=floats()),
    case("x.flip([0, 1])", x=floats(2, 0)),
    case("x.roll(3, 1)", x=floats(2, 0)),
    case("x.tril_(-1)", x=strided(floats(2, 3, 4))),
    case("x.triu(n)", x=floats(3, 4), n=-(2**62)),
    case("x.tril()", x=torch.full((2, 2), torch.nan)),
    case("torch.triu(x, 1, out=o)", x=floats(3, 4), o=floats(3, 4)),
    case("x.diag_embed(-1, 2, 0)", x=floats(2, 3)),
    case("x.diagflat(1)", x=ints(2, 2)),
    case("x.fill_diagonal_(7, True)", x=ints(9, 3)),
    case("x.fill_diagonal_(7, True)", x=ints(8, 3)),
    case("x.fill_diagonal_(7)", x=ints(2, 2, 2)),
    case("F.pad(x, [2, 2], mode='reflect')", x=floats(2, 3)),
    case("F.pad(x, [1, 1])", x=floats(2, 0)),
    case("F.pad(x, [0, 0])", x=floats(2)),
    case("F.unfold(x, [2, 3], [2, 1], [1, 0], [1, 2])", x=floats(2, 2, 4, 5)),
    case("F.unfold(x, [2, 2])", x=floats(2, 3, 3)),
    case("F.fold(x, [4, 5], [2, 3], [2, 1], [1, 0], [1, 2])", x=floats(2, 12, 8)),
    case("F.fold(x, [3, 3], [2, 2])", x=floats(4, 4)),
    case("torch.cat([a, b])", a=floats(2, 3), b=floats(2, 2), error="cannot be joined"),
    case("torch.cat([a, a])", a=floats(), error="stack"),
    case("torch.cat([a, a], 1)", a=floats(2), error="out of range"),
    case("torch.stack([a, b])", a=floats(2), b=floats(3), error="cannot be stacked"),
    case("x.repeat(2)", x=floats(2, 2), error="fewer"),
    case("x.flip([0, -2])", x=floats(2, 2), error="more than once"),
    case("F.pad(x, [3, 0], mode='reflect')", x=floats(1, 3), error="less than"),
    case("F.pad(x, [4, 0], mode='circular')", x=floats(1, 1, 3), error="more than once"),
    case("F.pad(x, [1, 1], mode='edge')", x=floats(1, 3), error="mode"),
    case("F.pad(x, [1])", x=floats(3), error="pair"),
    case("F.pad(x, [-2, -2])", x=floats(3), error="crops"),
    case("F.pixel_shuffle(x, 2)", x=floats(3, 2, 2), error="divide"),
    case("F.unfold(x, [4, 4])", x=floats(1, 3, 3), error="do not fit"),
    case("F.fold(x, [3, 3], [2, 2])", x=floats(4, 5), error="patches"),
]
