"""Reading and writing by index, by mask and by segment."""

import torch
from authoring import bools, case, channels_last, floats, ints, strided, uniform, values

DTYPES = [
    torch.bool,
    torch.uint8,
    torch.int32,
    torch.float16,
    torch.bfloat16,
    torch.float64,
    torch.complex64,
]
REDUCTIONS = ["prod", "mean", "amax", "amin"]


def at(*items: object, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    return torch.tensor(items, dtype=dtype)


# Of a [3, 4, 5] tensor, with `i` and `j` that broadcast and name no element twice.
SUBSCRIPTS = [
    "[i]",
    "[:, j]",
    "[:, :, j]",
    "[i, j]",
    "[:, i, j]",
    "[i, :, j]",
    "[i, 1, j]",
    "[1:, None, j]",
    "[i, j, j]",
    "[[0, 2], :, [1, 1]]",
]
PAIR = {"i": at([0], [-1]), "j": at(1, -1, 0)}

# On a [4, 3] tensor `x`, with the vector `i` of rows and `v` of shape [3, 3].
UPDATES = [
    "index_copy{}(0, i[:2], v[:2])",
    "index_add{}(0, i, v)",
    "index_fill{}(0, i, 1)",
    "index_fill{}(1, i[1:2], v[0, 0])",
    "index_put{}([i], v, True)",
    "scatter{}(0, i[:2, None].expand(2, 3), v)",
    "scatter{}(0, i[None], 1)",
    "scatter_add{}(0, i[:, None].expand(3, 2), v)",
    "put{}(i, v[0], True)",
]
READS = [
    "x[i]",
    "x.index_select(0, i)",
    "x.gather(0, i[:, None].expand(3, 2))",
    "x.take(i)",
    "F.embedding(i[None], x)",
    "x.repeat_interleave(2, 1)",
]

BAGS = {"i": at(1, 2, 4, 5, 4, 3, 2, 0), "o": at(0, 3, 3, 7)}
OUT_OF_RANGE = [
    "x[i]",
    "x[:, i]",
    "x[i] = 1.0; x",
    "x.index_select(0, i)",
    "x.gather(1, i[None])",
    "x.scatter(0, i[None], 1.0)",
    "x.scatter_add(0, i[None], x)",
    "x.index_add(0, i, x[:2])",
    "x.index_copy(0, i, x[:2])",
    "x.index_fill(0, i, 1.0)",
    "x[0].take(i)",
    "F.embedding(i, x)",
    "F.one_hot(i, 3)",
    "F.embedding_bag(i[None], x)",
]

CASES = [
    *[case(f"x{s}", x=ints(3, 4, 5), **PAIR) for s in SUBSCRIPTS],
    *[case(f"x{s}", x=strided(ints(3, 4, 5)), **PAIR) for s in SUBSCRIPTS],
    *[case(f"x{s} = x{s} * 2 + 1; x", x=strided(ints(3, 4, 5)), **PAIR) for s in SUBSCRIPTS],
    *[case(f"x{s} = 7; x", x=floats(3, 4, 5), **PAIR) for s in SUBSCRIPTS],
    *[case(c, x=channels_last(ints(2, 3, 2, 2)), i=at(1, 0)) for c in ("x[i]", "x[:, i]")],
    case("x[i]", x=floats(3, 2), i=at(2, 0, dtype=torch.int32), on_cpu=("i",)),
    case("x[i]", x=floats(3, 2), i=torch.tensor(-1)),
    case("x[i]", x=floats(3, 2), i=at()),
    case("x[i] = v; x", x=floats(3, 2), i=at(2, 0), v=floats(1, 2)),
    case("x[i] += v; x", x=floats(3, 2), i=at(2, 0), v=floats(2)),
    case("x[i] = x[:2].clone(); x", x=floats(3, 2), i=at(1, 2)),
    *[
        case(code, x=strided(floats(3, 4)), m=bools(3, 4), needs_data=True)
        for code in (
            "x[m]",
            "x[:, m[0]]",
            "x[m.byte()]",
            "x[m] = x[m] * 2; x",
            "x.masked_select(m[0])",
            "x[0].masked_select(m)",
            "m.nonzero()",
            "m[0, 0].nonzero()",
            "torch.where(m)",
            "torch.argwhere(x * m)",
        )
    ],
    case("x[m] = 2.5; x", x=floats(3, 4), m=bools(3)),
    case("x[:, m] = v; x", x=ints(3, 4), m=bools(4), v=ints()),
    case("x.masked_scatter(m, v)", x=floats(3, 4), m=bools(4), v=strided(floats(4, 3))),
    case("x.masked_scatter_(m, v)", x=strided(ints(3, 4)), m=bools(3, 4), v=ints(12)),
    case("torch.nonzero_static(m, size=9)", m=bools(2, 4)),
    case("torch.nonzero_static(m, size=1, fill_value=5)", m=bools(2, 4)),
    *[case(code, x=values(4, 3, dtype=d), i=at(3, 0, 3)) for code in READS for d in DTYPES],
    *[
        case(
            "x." + code.format(suffix),
            x=values(4, 3, dtype=d),
            i=at(3, 0, 3),
            v=values(3, 3, dtype=d),
        )
        for code in UPDATES
        for suffix, dtypes in (("", [torch.float32]), ("_", DTYPES))
        for d in dtypes
    ],
    *[
        case(
            "x." + code.format(""), x=strided(floats(4, 3)), i=at(3, 0, 3), v=strided(floats(3, 3))
        )
        for code in UPDATES
    ],
    *[
        case(code, x=ints(4, 3, dtype=d), i=at(3, 0, 3), v=ints(3, 3, dtype=d), how=how, own=own)
        for code in (
            "x.index_reduce(0, i, v, how, include_self=own)",
            "x.scatter_reduce_(0, i[:, None].expand(3, 2), v, how, include_self=own)",
        )
        for how in REDUCTIONS
        for own, d in ((True, torch.int64), (False, torch.float32))
    ],
    case(
        "x.scatter(1, i, v, reduce='multiply')",
        x=floats(2, 3),
        i=at([0, 0], [2, 1]),
        v=floats(2, 2),
    ),
    case("x.scatter_(1, i, 2.0, reduce='add')", x=floats(2, 3), i=at([0, 0], [2, 1])),
    case("x.index_add(-1, i, v, alpha=2)", x=ints(2, 3), i=at(2, 2), v=ints(2, 2)),
    case("x.index_select(0, i)", x=floats(), i=at(0)),
    case("x.index_select(-1, i)", x=strided(floats(2, 3)), i=torch.tensor(2)),
    case("x.index_select(1, i)", x=floats(0, 3), i=at(1, 1)),
    case("torch.index_select(x, 0, i, out=o)", x=floats(3, 2), i=at(1, 1), o=floats(0)),
    case("torch.gather(x, 1, i, out=o)", x=floats(2, 3), i=at([2], [0]), o=floats(2, 1)),
    case("x.gather(0, i)", x=floats(), i=at(0, 0)),
    case("x.gather(-1, i)", x=strided(floats(2, 3, 4)), i=strided(ints(2, 2, 7, low=0, high=4))),
    case("x.take_along_dim(i, 1)", x=floats(2, 3), i=at([2, 0])),
    case("x.take_along_dim(i)", x=floats(2, 3), i=at([5, 0])),
    case("x.put_(i, v)", x=strided(floats(2, 3)), i=at(-1, 1), v=floats(2)),
    case("F.embedding(i, w)", i=ints(2, 0, low=0), w=floats(3, 2)),
    case("F.embedding(i, w)", i=at(2, 0, dtype=torch.int32), w=strided(floats(3, 2))),
    case("F.embedding(i, w, max_norm=0.5)", i=at(2, 0, 2), w=floats(4, 3)),
    # Past the sizes at which rows are located, and looked up, a part at a time.
    case("x.index_select(1, i.long()).sum(1)", x=ints(3, 7), i=ints(2500, low=0, high=7).byte()),
    case("x[:, i.long()].sum(1)", x=ints(3, 7), i=ints(700, low=-7, high=7).to(torch.int8)),
    case(
        "F.embedding_bag(i.long(), w.repeat(1, 100), o)[:, :2]",
        i=ints(1000, low=0, high=6).byte(),
        w=floats(6, 2),
        o=at(0, 300, 900),
    ),
    case("F.one_hot(i, 4)", i=at([3, 0], [1, 1])),
    case("F.one_hot(i)", i=at(3, 0), needs_data=True),
    case("i.bincount(minlength=2)", i=at(3, 0, 3), needs_data=True),
    case("i.bincount(w)", i=at(3, 0, 3), w=floats(3), needs_data=True),
    case("x.repeat_interleave(2)", x=strided(floats(2, 3))),
    case("x.repeat_interleave(n, 1)", x=floats(2, 3), n=at(2, 0, 1), needs_data=True),
    case("x.repeat_interleave(n, 0, output_size=4)", x=floats(2, 3), n=at(2)),
    case("torch.repeat_interleave(n)", n=at(0, 2, 1, dtype=torch.int32), needs_data=True),
    case("F.max_unpool2d(x, i, [2, 2])", x=floats(1, 1, 1, 2), i=at([[[1, 6]]])),
    *[
        case(f"F.embedding_bag({arguments}, mode=how{more})", w=floats(6, 3), how=how, **BAGS)
        for how in ("sum", "mean", "max")
        for arguments, more in (
            ("i, w, o", ""),
            ("i, w, o", ", padding_idx=-2"),
            ("i[:7], w, o", ", include_last_offset=True"),
            ("i.view(2, 4), w", ""),
        )
    ],
    case(
        "F.embedding_bag(i, w, o, mode='sum', per_sample_weights=s)",
        w=floats(6, 3),
        s=uniform(8),
        **BAGS,
    ),
    *[
        case("torch.segment_reduce(x, how, lengths=n)", x=floats(5, 2), n=at(2, 0, 3), how=how)
        for how in ("sum", "prod", "mean", "max", "min")
    ],
    case("torch.segment_reduce(x, 'sum', offsets=o, initial=1)", x=floats(5), o=at(0, 2, 5)),
    *[
        case(code, x=floats(3, 3), i=at(0, stray), error="out of range")
        for code in OUT_OF_RANGE
        for stray in (3, -4, 2**40)
    ],
    case("x.index_select(0, i)", x=floats(3), i=at(-1), error="out of range"),
    case("x[i]", x=floats(0, 2), i=at(0), error="out of range"),
    case("x[i, i]", x=floats(3), i=at(0), error="too many"),
    case("x[i, j]", x=floats(3, 3), i=at(0, 1), j=at(0, 1, 2), error="broadcast"),
    case("x[i]", x=floats(3), i=floats(1), error="int64"),
    case("x[m]", x=floats(3), m=bools(2), error="mask"),
    case("x[i] = v; x", x=floats(3), i=at(0, 1), v=floats(3), error="expanded"),
    case("x.gather(0, i)", x=floats(2, 2), i=at([0, 0, 0]), error="does not fit"),
    case("x.scatter(0, i, v)", x=floats(3), i=at(0, 1), v=floats(1), error="cover"),
    case("x.scatter(0, i, v)", x=floats(3), i=at(0), v=ints(1), error="convert"),
    case("x.masked_scatter(x == x, v)", x=floats(3), v=floats(2), error="selects more"),
    case("x.repeat_interleave(n)", x=floats(2), n=at(3, -1), error="negative"),
    case("F.embedding_bag(i, w, o)", i=at(0), w=floats(2, 2), o=at(0, 5), error="offset"),
]
