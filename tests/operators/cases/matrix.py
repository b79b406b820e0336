"""Matrix products, einsum and their relatives."""

import torch
from authoring import bools, case, floats, ints, printed, strided, typed, values

DTYPES = [
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.complex64,
    torch.complex128,
    torch.int64,
    torch.int32,
    torch.int8,
    torch.uint8,
]
NAN = torch.full((2, 4), float("nan"))

MATMUL_SHAPES = [
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((3,), (3, 4)),
    ((5, 2, 3), (3,)),
    ((3,), (5, 3, 4)),
    ((5, 2, 3), (3, 4)),
    ((2, 3), (5, 3, 4)),
    ((2, 1, 2, 3), (5, 3, 4)),
    ((19, 37), (37, 70)),
    ((0, 3), (3, 4)),
    ((2, 0), (0, 4)),
    ((0,), (0,)),
    ((0, 2, 3), (3, 4)),
]

EQUATIONS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("ij,jk->ki", (2, 3), (3, 4)),
    ("ij,kj", (2, 3), (4, 3)),
    ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("bhqk,bkhd->bqhd", (2, 3, 4, 6), (2, 6, 3, 5)),
    ("bchw,kc->bkhw", (2, 3, 4, 5), (6, 3)),
    ("...ij, ...jk -> ...ik", (2, 1, 2, 3), (5, 3, 4)),
    ("i...,i...", (3, 2, 4), (3, 4)),
    ("...i,...i->", (2, 3), (4, 1, 3)),
    ("ij,jk->ik", (2, 1), (3, 4)),
    ("ij,jk->ik", (2, 0), (0, 4)),
    ("ij,jk->ik", (1, 3), (3, 1)),
    ("i,j->ji", (2,), (3,)),
    ("ij,ij->ij", (2, 3), (1, 3)),
    ("iij,jkk->ik", (2, 2, 3), (3, 4, 4)),
    ("aB,Bc", (2, 3), (3, 4)),
    ("ij,k->k", (2, 3), (4,)),
    (",i->i", (), (3,)),
    ("ii", (3, 3)),
    ("ii->i", (3, 3)),
    ("iji->ji", (3, 2, 3)),
    ("ji", (2, 3)),
    ("...j->...", (2, 3, 4)),
    ("", ()),
]

LONGER_EQUATIONS = [
    ("ab,bc,c->a", (6, 5), (5, 7), (7,)),
    ("bi,oij,bj->bo", (2, 3), (5, 3, 4), (2, 4)),
    ("ab,cd,bc,de->ea", (2, 3), (4, 5), (3, 4), (5, 6)),
    ("i,i,i->", (3,), (3,), (3,)),
]


def einsum(equation, *shapes, **checks):
    operands = {f"x{i}": floats(*shape) for i, shape in enumerate(shapes)}
    return case(f"torch.einsum('{equation}', [{', '.join(operands)}])", **operands, **checks)


def scaled(name, x, a, b):
    return [
        case(f"torch.{name}(x, a, b)", x=floats(*x), a=floats(*a), b=strided(floats(*b))),
        *[
            case(
                f"torch.{name}(x, a, b, beta=2, alpha=3)",
                x=values(*x[-1:], dtype=dtype),
                a=values(*a, dtype=dtype),
                b=values(*b, dtype=dtype),
            )
            for dtype in (torch.float32, torch.float16, torch.complex64, torch.int16)
        ],
        case(f"x.{name}_(a, b, beta=0.5)", x=strided(floats(*x)), a=floats(*a), b=floats(*b)),
        case(f"torch.{name}(x, a, b)", x=floats(7), a=floats(*a), b=floats(*b), error="7"),
    ]


CASES = [
    *[case("a @ b", a=floats(*a), b=floats(*b)) for a, b in MATMUL_SHAPES],
    *[case("a @ b", a=strided(floats(*a)), b=strided(floats(*b))) for a, b in MATMUL_SHAPES[:9]],
    *[case("a @ b", a=values(2, 3, 5, dtype=d), b=values(2, 5, 4, dtype=d)) for d in DTYPES],
    case("a.expand(4, 2, 3) @ b.t()", a=floats(1, 3), b=floats(5, 3)),
    case("torch.linalg.matmul(a, b)", a=floats(2, 3), b=floats(3)),
    case("torch.mm(a, b, out=c)", a=floats(2, 3), b=floats(3, 4), c=floats(2, 4)),
    case("torch.bmm(a, b)", a=floats(3, 2, 3), b=floats(3, 3, 4)),
    case("torch.mv(a, b)", a=floats(20, 33), b=floats(33)),
    case("torch.dot(a, b)", a=floats(50), b=strided(floats(50))),
    case("torch.mm(a, a)", a=floats(2, 3), error="columns"),
    case("torch.mm(a, b)", a=floats(2, 2), b=floats(2), error="dimensions"),
    case("torch.bmm(a, b)", a=floats(1, 2, 2), b=floats(3, 2, 2), error="batches"),
    case("a @ b", a=floats(2, 2), b=floats(2, 2, dtype=torch.float64), error="dtype"),
    case("a @ a", a=bools(2, 2), error="bool"),
    case("a @ a", a=floats(), error="dimension"),
    *[
        case(f"torch.{name}(a, b)", a=floats(4, dtype=d), b=floats(4, dtype=d))
        for name in ("vdot", "dot", "linalg.vecdot")
        for d in (torch.float32, torch.complex64)
    ],
    case("torch.linalg.vecdot(a, b, dim=0)", a=floats(3, 4), b=floats(3, 1)),
    *scaled("addmm", (2, 4), (2, 3), (3, 4)),
    *scaled("addmv", (2,), (2, 3), (3,)),
    *scaled("addr", (2, 4), (2,), (4,)),
    *scaled("addbmm", (2, 4), (5, 2, 3), (5, 3, 4)),
    *scaled("baddbmm", (5, 2, 4), (5, 2, 3), (5, 3, 4)),
    case("torch.addmm(x, a, b, beta=0)", x=NAN, a=floats(2, 3), b=floats(3, 4)),
    case("torch.addmm(x, a, b, beta=2)", x=floats(2, 1), a=floats(2, 0), b=floats(0, 4)),
    case("torch.addmm(x, a, b)", x=floats(), a=floats(2, 3), b=floats(3, 4)),
    case("torch.addr(x, a, b)", x=bools(2, 4), a=bools(2), b=bools(4)),
    case("torch.addr(x, a, b)", x=floats(2, 4), a=ints(2), b=floats(4, dtype=torch.float64)),
    case("torch.addr(x, a, a, alpha=0.5)", x=ints(2, 2), a=ints(2), error="alpha"),
    *[
        case("torch._addmm_activation(x, a, a, use_gelu=g)", x=floats(3), a=floats(3, 3), g=gelu)
        for gelu in (False, True)
    ],
    case(
        "torch._int_mm(a, b)",
        a=ints(17, 16, low=-128, high=128, dtype=torch.int8),
        b=ints(16, 8, low=-128, high=128, dtype=torch.int8),
    ),
    case(
        "torch._weight_int8pack_mm(x, w, s)",
        x=floats(2, 32),
        w=ints(4, 32, dtype=torch.int8),
        s=floats(4),
    ),
    *[
        case("F.linear(x, w, b)", x=floats(*x), w=floats(4, 3), b=floats(4))
        for x in ((3,), (2, 3), (5, 2, 3), (0, 3))
    ],
    case("F.linear(x, w)", x=strided(floats(5, 2, 3)), w=floats(3)),
    case("F.linear(x, w)", x=floats(2, 4), w=floats(4, 3), error="features"),
    *[
        case(
            "F.bilinear(a, c, w, b)",
            a=floats(*x, 3),
            c=floats(*x, 4),
            w=floats(5, 3, 4),
            b=floats(5),
        )
        for x in ((), (2,), (2, 6), (0,))
    ],
    case(
        "torch._trilinear(a, w, c, [1, 3], [0], [1, 2], [2, 3])",
        a=floats(2, 3),
        w=floats(5, 3, 4),
        c=floats(2, 4),
    ),
    case("torch.outer(a, b), torch.ger(b, a)", a=floats(3), b=ints(4)),
    *[
        case("torch.inner(a, b)", a=floats(*a), b=floats(*b))
        for a, b in (((3,), (3,)), ((2, 3), (4, 5, 3)), ((), (2, 3)))
    ],
    case("torch.inner(a, b)", a=floats(3), b=floats(1), error="last"),
    *[
        case("torch.kron(a, b)", a=floats(*a), b=ints(*b))
        for a, b in (((2, 3), (4, 2)), ((3,), (2, 1, 2)), ((), ()), ((0, 2), (3, 2)))
    ],
    *[
        case(f"torch.tensordot(a, b, {dims})", a=strided(floats(*a)), b=floats(*b))
        for dims, a, b in (
            ("2", (2, 3, 4), (3, 4, 5)),
            ("([1, 0], [0, -2])", (3, 4, 5), (4, 3, 2)),
            ("0", (2,), (3, 2)),
            ("1", (2, 1), (3, 4)),
            ("2", (2, 3), (2, 3)),
        )
    ],
    *[einsum(*each) for each in EQUATIONS],
    *[einsum(*each, any_layout=True) for each in LONGER_EQUATIONS],
    case(
        "torch.einsum('ij->i', [x]), torch.einsum('ij,kj', [x, x])", x=ints(2, 3, dtype=torch.int32)
    ),
    case("torch.einsum(a, [0, 1], b, [1, 27], [27, 0])", a=floats(2, 3), b=floats(3, 4)),
    einsum("ij,jk", (2, 3), (4, 5), error="size"),
    einsum("ij,jk", (2, 3), error="operands"),
    einsum("ijk", (2, 3), error="dimensions"),
    einsum("ii", (2, 3), error="repeated"),
    einsum("ij->ii", (2, 3), error="repeated"),
    einsum("ij->k", (2, 3), error="no operand"),
    einsum("i1", (2, 3), error="letters"),
    einsum("...i...", (2, 3), error="ellipsis"),
    *[
        case("torch.linalg.multi_dot(xs)", xs=typed("List[Tensor]", [floats(*s) for s in shapes]))
        for shapes in (
            ((2, 3), (3, 4)),
            ((9, 2), (2, 8), (8, 1), (1, 7)),
            ((3,), (3, 4), (4,)),
            ((3,), (3, 4), (4, 2)),
            ((2, 0), (0, 4), (4,)),
        )
    ],
    case("torch.linalg.multi_dot([a] * 150)", a=torch.eye(3).roll(1, 0) * 1.01),
    case("torch.linalg.multi_dot([a])", a=floats(2, 2), error="two"),
    *[
        case("torch.linalg.matrix_power(a, n)", a=strided(floats(2, 3, 3) / 4 + torch.eye(3)), n=n)
        for n in (0, 1, 2, 11, -1, -6)
    ],
    case("torch.matrix_power(a, 5)", a=ints(2, 2)),
    case("torch.matrix_power(a, 2)", a=floats(2, 3), error="square"),
    printed("torch.chain_matmul([a, b, a])", a=floats(2, 3), b=floats(3, 2)),
    printed("torch.chain_matmul([a])", a=floats(2, 3)),
]
