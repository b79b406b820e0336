"""Factorizations and what is solved with them.

Where signs or order are the implementation's choice, a case checks what the factors multiply to.
"""

import torch
from authoring import case, floats, ints, printed, strided

DTYPES = [torch.float32, torch.complex128]
DOUBLE = torch.float64


def regular(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Matrices whose singular values are spread from 1 to 2."""
    u, _, vh = torch.linalg.svd(floats(*sizes, dtype=dtype), full_matrices=False)
    return (u * torch.linspace(1, 2, min(sizes[-2:]))) @ vh


def positive(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    a = regular(*sizes, dtype=dtype)
    return a @ a.mH


def of_rank(rank: int, rows: int, columns: int) -> torch.Tensor:
    return (ints(rows, rank) @ ints(rank, columns)).to(DOUBLE)


def hollow(size: int, dtype: torch.dtype) -> torch.Tensor:
    """A small diagonal, which makes LDL choose blocks of two rows."""
    a = floats(size, size, dtype=dtype)
    return a + a.mH - 1.9 * a.diag().real.diag()


def packed_eig(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    numbers, vectors = torch.linalg.eig(a)
    packed = torch.where(numbers.imag < 0, -vectors.imag, vectors.real)
    return torch.view_as_real(numbers), packed.abs()


def packed_lstsq(b: torch.Tensor, a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    reflectors, tau = torch.geqrf(a)
    rest = torch.ormqr(reflectors, tau, b, transpose=True)[a.size(1) :]
    return torch.cat([a.pinverse() @ b, rest]), reflectors


ON_SQUARES = [
    "a.inverse()",
    "torch.linalg.inv_ex(a)",
    "a.det()",
    "torch.linalg.slogdet(a)",
    "a.logdet()",
    "a.matrix_exp()",
    "torch.linalg.cond(a, 1)",
    "torch.linalg.cond(a, 'nuc')",
    "torch.linalg.eigvalsh(a)",
    "torch.linalg.eigvalsh(a, 'U')",
    "w, v = torch.linalg.eigh(a); (w, (v * w.unsqueeze(-2)) @ v.mH)",
    "w, v = torch.linalg.eig(a); (v * w.unsqueeze(-2)) @ v.inverse()",
    "torch.linalg.eigvals(a).abs().sort()[0]",
]
ON_RECTANGLES = [
    "torch.linalg.lu_factor(a)",
    "torch.linalg.lu(a)",
    "torch.linalg.qr(a)",
    "torch.linalg.qr(a, 'complete')",
    "torch.linalg.qr(a, 'r')",
    "a.geqrf()",
    "torch.linalg.svdvals(a)",
    "u, s, v = torch.linalg.svd(a, False); (s, (u * s.unsqueeze(-2)) @ v)",
    "u, s, v = torch.linalg.svd(a); (u.mH @ u, (u.mH @ a @ v.mH).abs(), v @ v.mH)",
    "u, s, v = a.svd(); (u * s.unsqueeze(-2)) @ v.mH",
    "a.svd(compute_uv=False)",
    "torch.linalg.pinv(a)",
    "torch.linalg.matrix_rank(a)",
    "torch.linalg.cond(a)",
    "torch.linalg.matrix_norm(a, 'nuc')",
]
ON_SYSTEMS = [
    "torch.linalg.solve(a, b)",
    "torch.linalg.solve_ex(a, b[0, 0, :, 0])",
    "torch.linalg.solve_ex(a, b.mT, left=False)",
    "torch.linalg.solve_triangular(a, b, upper=True)",
    "torch.linalg.solve_triangular(a, b.mT, upper=False, left=False, unitriangular=True)",
    "torch.triangular_solve(b, a, False, True)",
    "f, p = torch.linalg.lu_factor(a); torch.lu_solve(b, f, p)",
    "f, p = torch.linalg.lu_factor(a); torch.linalg.lu_solve(f, p, b, adjoint=True)",
    "f, p = torch.linalg.lu_factor(a); torch.linalg.lu_solve(f, p, b.mT, left=False)",
    "torch.cholesky_solve(b, a)",
    "torch.cholesky_solve(b, a, True)",
]
ON_POSITIVES = [
    "torch.linalg.pinv(-a, hermitian=True)",
    "torch.linalg.cholesky(a)",
    "torch.linalg.cholesky_ex(a, upper=True)",
    "a.cholesky().cholesky_inverse()",
    "a.cholesky(True).cholesky_inverse(True)",
]
SINGULAR = torch.tensor([[1.0, 2, 4], [2, 4, 8], [1, 0, 4]])
ROTATION = torch.tensor([[1.0, -3, 0], [2, 1, 0], [0, 0, 5]], dtype=DOUBLE)

CASES = [
    *[case(code, a=strided(regular(2, 4, 4, dtype=d))) for code in ON_SQUARES for d in DTYPES],
    *[case(code, a=floats(*s)) for code in ON_SQUARES for s in ((1, 1), (0, 2, 2), (2, 0, 0))],
    *[
        case(code, a=regular(*sizes, dtype=d))
        for code in ON_RECTANGLES
        for sizes, d in zip([(2, 5, 3), (3, 5), (4, 2), (2, 3)], DTYPES + DTYPES[::-1], strict=True)
    ],
    *[case(code, a=floats(*s)) for code in ON_RECTANGLES for s in ((0, 2), (2, 0), (1, 3))],
    *[
        case(code, a=positive(2, 3, 3, dtype=d), b=floats(3, 1, 3, 2, dtype=d))
        for code in ON_SYSTEMS
        for d in DTYPES
    ],
    *[
        case(code, a=regular(4, 4), b=floats(1, 1, 4, 2))
        for code in ON_SYSTEMS[:3] + ON_SYSTEMS[6:9]
    ],
    *[case(code, a=positive(2, 4, 4, dtype=d)) for code in ON_POSITIVES for d in DTYPES],
    *[
        case(code, a=a)
        for code in (ON_RECTANGLES[7], "torch.linalg.matrix_rank(a)", "torch.linalg.pinv(a)")
        for a in (
            of_rank(3, 12, 9),
            of_rank(1, 4, 6),
            torch.zeros(3, 2),
            torch.eye(4, dtype=DOUBLE).flip(0),
            torch.ones(3, dtype=DOUBLE).diag(1),
        )
    ],
    case("torch.linalg.svdvals(a * scale) / scale", a=floats(3, 3, dtype=DOUBLE), scale=1e200),
    case("torch.linalg.svdvals(a * scale) / scale", a=floats(3, 3, dtype=DOUBLE), scale=1e-200),
    case("torch.linalg.svdvals(a.double())", a=ints(40, 30, dtype=torch.int8)),
    case("(a * 20).matrix_exp()", a=floats(3, 3, dtype=DOUBLE)),
    *[
        case(code, a=hollow(6, d), b=floats(6, 2, dtype=d), hermitian=hermitian)
        for code in (
            "torch.linalg.ldl_factor_ex(a, hermitian=hermitian)",
            "f, p = torch.linalg.ldl_factor(a, hermitian=hermitian)\n"
            "torch.linalg.ldl_solve(f, p, b, hermitian=hermitian)",
        )
        for d, hermitian in ((DOUBLE, False), (torch.complex128, False), (torch.complex128, True))
    ],
    *[
        case(code, a=floats(2, 4, 3, dtype=d), t=floats(2, 3, dtype=d), b=floats(2, 4, 4, dtype=d))
        for code in (
            "torch.linalg.householder_product(a, t)",
            "torch.ormqr(a, t, b, transpose=True)",
            "torch.ormqr(a, t, b, False)",
        )
        for d in DTYPES
    ],
    *[
        case(
            "torch.linalg.lstsq(a, b, driver=driver)",
            a=regular(2, *sizes),
            b=floats(2, sizes[0], *columns),
            driver=driver,
            any_layout=True,
            needs_data=driver == "gelsd" and sizes[0] > sizes[1],
        )
        for driver in ("gels", "gelsy", "gelsd")
        for sizes, columns in (((5, 3), (2,)), ((2, 4), (3,)), ((4, 2), ()))
    ],
    *[
        case("torch.linalg.matrix_norm(a, p, [2, 0], True)", a=floats(3, 2, 4), p=p)
        for p in (1.0, -1.0, 2.0, -2.0, torch.inf, -torch.inf, "fro", "nuc")
    ],
    case("torch.linalg.matrix_norm(a, dtype=torch.float64)", a=floats(2, 3)),
    case("torch.nuclear_norm(a)", a=floats(2, 3)),
    case("torch.linalg.matrix_rank(a, atol=1.4)", a=regular(2, 4, 4)),
    case("torch.linalg.matrix_rank(a, rtol=t)", a=regular(2, 4, 4), t=torch.tensor([0.6, 0.9])),
    case("torch.linalg.matrix_rank(a, 1.5, True)", a=positive(4, 4)),
    case("a.pinverse(0.6)", a=regular(4, 5)),
    case("torch.linalg.solve(a, b)", a=regular(2, 3, 3), b=floats(2, 3)),
    case("torch.linalg.inv(a, out=o)", a=regular(3, 3), o=floats(3, 3)),
    case("torch.linalg.tensorinv(a.reshape(2, 3, 6))", a=regular(6, 6)),
    case("torch.linalg.tensorsolve(a.reshape(6, 2, 3), b, [0])", a=regular(6, 6), b=floats(2, 3)),
    case("torch.linalg.cross(a, b)", a=floats(2, 1, 3), b=floats(1, 4, 3)),
    case("a.cross(b)", a=ints(2, 3, 3), b=strided(ints(2, 3, 3))),
    case("torch.linalg.vander(x, N=4)", x=floats(2, 3)),
    case("torch.vander(x)", x=ints(4, dtype=torch.int8)),
    case("torch.vander(x, 3, True)", x=floats(2)),
    case("torch.linalg.slogdet(a), a.det(), torch.linalg.cond(a, 1)", a=SINGULAR),
    case("torch.linalg.lu_factor_ex(a), torch.linalg.inv_ex(a)[1] > 0", a=SINGULAR),
    case("torch.linalg.cholesky_ex(a)[1]", a=SINGULAR),
    case("torch.linalg.eigvals(a)", a=ROTATION),
    printed(
        "w, v = torch.eig(a, True)\n(w, torch.abs(v))",
        a=ROTATION,
        answer=packed_eig,
        any_layout=True,
    ),
    printed(
        "w, v = torch.symeig(a)\nw", a=floats(3, 3), answer=lambda a: torch.linalg.eigvalsh(a, "U")
    ),
    printed(
        "torch.solve(b, a)",
        b=floats(3, 2),
        a=regular(3, 3),
        answer=lambda b, a: (torch.linalg.solve(a, b), torch.linalg.lu_factor(a)[0]),
    ),
    printed(
        "torch.lstsq(b, a)", b=floats(4, 2), a=regular(4, 2), answer=packed_lstsq, any_layout=True
    ),
    printed(
        "x, f = torch.lstsq(b, a)\nx",
        b=floats(2, 2),
        a=regular(2, 4),
        answer=lambda b, a: a.pinverse() @ b,
        any_layout=True,
    ),
    printed("torch.matrix_rank(a)", a=SINGULAR, answer=torch.tensor(2)),
    case("a.inverse()", a=SINGULAR, error="singular"),
    case("a.inverse()", a=torch.stack([torch.eye(3), SINGULAR]), error="batch element 1"),
    case("torch.linalg.solve(a, a)", a=SINGULAR, error="singular"),
    case("torch.linalg.cholesky(a)", a=SINGULAR, error="positive-definite"),
    case("a.inverse()", a=floats(2, 3), error="square"),
    case("a.det()", a=ints(2, 2), error="float32"),
    case("a.det()", a=floats(2), error="matrix"),
    case("torch.linalg.solve(a, b)", a=regular(3, 3), b=floats(2, 2), error="rows"),
    case("torch.linalg.svd(a)", a=torch.full((2, 2), torch.nan), error="non-finite"),
    case("torch.linalg.eig(a)", a=torch.full((2, 2), torch.inf), error="non-finite"),
    case("torch.lu_solve(a, a, p)", a=floats(2, 2), p=torch.tensor([1, 3]).int(), error="pivots"),
    printed(
        "torch.linalg_ldl_solve(a, p, a)", a=floats(2, 2), p=torch.tensor([1, 9]), error="pivots"
    ),
    case("torch.linalg.qr(a, 'thin')", a=floats(2, 2), error="mode"),
    case("torch.linalg.cross(a, a)", a=floats(2, 2), error="size 3"),
]
