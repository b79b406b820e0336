"""Sparse tensors of every layout."""

import torch
from authoring import bools, case, floats, ints, module_case, printed, strided


def patchy(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """About half of the values are zero, and so is all of the second row."""
    x = ints(*sizes, low=1, dtype=dtype) * bools(*sizes)
    x[1] = 0
    return x


def repeated() -> torch.Tensor:
    """A [4, 6] COO tensor that is out of order and holds one place twice."""
    return torch.sparse_coo_tensor([[3, 0, 3, 2], [1, 5, 1, 0]], [1.0, -2, -3, 4], (4, 6))


def hybrid() -> torch.Tensor:
    return torch.sparse_coo_tensor([[2, 0, 2], [1, 1, 0]], floats(3, 2), (3, 2, 2))


def batched() -> torch.Tensor:
    x = patchy(4, 6)
    return torch.stack([x, 2 * x.flip(0)])


def made(layout: str) -> torch.Tensor:
    if layout == "repeated":
        return repeated()
    blocks = (2, 3) if layout[0] == "b" else None
    return patchy(4, 6).to_sparse(layout=getattr(torch, f"sparse_{layout}"), blocksize=blocks)


COO = ["coo", "repeated"]
PLAIN = [*COO, "csr", "csc"]
ALL = [*PLAIN, "bsr", "bsc"]

# Code on the sparse `s` and the strided `d`, both [4, 6], and the layouts that PyTorch allows it.
BY_SHAPE = {
    "s.to_dense()": ALL,
    "s.t().to_dense()": ALL,
    "s.transpose(0, 1)": ALL,
    "s.permute(1, 0)": COO,
    "s.unsqueeze(1)": COO,
    "torch.cat([s, s], 1)": COO,
    "torch.stack([s, s], 1)": COO,
    "s * 2": [*COO, "csr"],
    "-s": ALL,
    "s / 4": COO,
    "s.mul_(3)": ALL,
    "s * d": [*COO, "csr"],
    "d[0] * s": COO,
    "d + s": PLAIN,
    "d.sub_(s, alpha=2)": COO,
    "s.double()": ALL,
    "s.clone()": ALL,
    "s.sum()": ALL,
    "d.sparse_mask(s)": ALL,
    "s.sparse_dim(), s.dense_dim(), s._nnz(), s.size()": ALL,
    "s._indices(), s._values(), s.is_coalesced()": COO,
    "s.crow_indices(), s.col_indices(), s.values()": ["csr", "bsr"],
    "s.ccol_indices(), s.row_indices(), s.values()": ["csc", "bsc"],
    "s._values().mul_(2); s.to_dense()": COO,
    "s.to_sparse()": ALL,
    "s.mm(d.t())": PLAIN,
    "d.t() @ s": PLAIN,
    "s @ d[0]": PLAIN,
    "d[:, 0] @ s": PLAIN,
    "s.mv(d[0])": PLAIN,
    "torch.ops.aten._sparse_mm(s, d.t())": PLAIN,
    "torch.addmm(d[:, :4], s, d.t(), beta=2, alpha=3)": PLAIN,
    "torch.addmv(d[:, 0], s, d[0], alpha=2)": ["csr"],
    "F.linear(d, s)": PLAIN,
    "F.linear(d, s, d[:, 0])": ["csr", "csc"],
    "F.linear(s, d)": PLAIN,
    "torch.ops.aten.sparse_sampled_addmm(s, d[:, :4], d, beta=2, alpha=3)": ["csr"],
}
BY_VALUE = {
    "s.coalesce()": ["repeated"],
    "s.abs()": ["repeated"],
    "s.pow(2)": ["repeated"],
    "torch.ops.aten._sparse_sum(s, [0])": COO,
    "s.sum(1)": COO,
    "s.sum(0, keepdim=True)": [*COO, "csr"],
    "s.to_sparse_csr()": [*COO, "csc"],
    "s.to_sparse_csc()": [*COO, "csr"],
    "s.to_sparse_bsr([2, 2])": [*COO, "csr"],
    "s.to_sparse_bsc([2, 3])": [*COO, "bsr"],
    "s @ s.t()": [*COO, "csr"],
    "(s * d.relu().to_sparse()).to_dense()": COO,
    "(s + d.relu().to_sparse()).to_dense()": COO,
    "s - d.relu().to_sparse()": ["coo"],
    "torch.add(s, d.relu().to_sparse_csr(), alpha=2)": ["csr"],
    "s[3].to_dense(), s[3, 1]": COO,
    "s.index_select(1, torch.tensor([1, 0, 1])).to_dense()": COO,
    "torch.ops.aten._sparse_softmax(s, 1)": COO,
    "torch.ops.aten._sparse_log_softmax(s, 0)": COO,
    "torch.hspmm(s, d.t()).to_dense()": COO,
    "torch.smm(s, d.t())": COO,
}


class GraphConvolution(torch.nn.Module):
    def __init__(self, adjacency: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("adjacency", adjacency)
        self.linear = torch.nn.Linear(3, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.mm(self.adjacency, self.linear(x)).relu()


PARTS = {"i": torch.tensor([[0, 2, 2], [1, 0, 0]]), "v": floats(3)}
LINES = {"c": torch.tensor([0, 1, 1, 3]), "i": torch.tensor([1, 0, 3]), "v": floats(3)}

CASES = [
    *[
        case(code, s=made(layout), d=floats(4, 6), any_layout="indices" in code)
        for code, layouts in BY_SHAPE.items()
        for layout in layouts
    ],
    *[
        case(code, s=made(layout), d=floats(4, 6), needs_data=True)
        for code, layouts in BY_VALUE.items()
        for layout in layouts
    ],
    *[case("s.sqrt(), s.relu(), s.isnan()", s=made(layout)) for layout in ("coo", "csr", "bsc")],
    *[module_case(layout, GraphConvolution(made(layout)), x=floats(6, 3)) for layout in PLAIN[:3]],
    *[
        case("s.mm(d), s.to_dense()", s=patchy(4, 6, dtype=t).to_sparse(), d=ints(6, 2, dtype=t))
        for t in (torch.int32, torch.float16, torch.float64, torch.complex64)
    ],
    *[
        case("torch.ops.aten._sparse_mm(s, d, how)", s=made("csr"), d=floats(6, 2), how=how)
        for how in ("sum", "mean", "amax", "amin")
    ],
    *[
        case(code, x=strided(batched()), needs_data=True)
        for code in (
            "x.to_sparse()",
            "x.to_sparse(2)",
            "x.to_sparse_csr()",
            "x.to_sparse_csc()",
            "x.to_sparse_csr(1)",
            "x.to_sparse_bsr([4, 6])",
            "x[0, 0, 0].to_sparse().to_dense()",
            "(x * 0).to_sparse().to_dense()",
        )
    ],
    case("s.to_dense(), s.transpose(1, 2).to_dense()", s=batched().to_sparse_csr()),
    case("s.to_dense()", s=batched().to_sparse_bsc((4, 6))),
    case("torch.bmm(s, d)", s=batched().to_sparse(), d=floats(2, 6, 3)),
    case("s @ d", s=torch.eye(4).to_sparse_bsr((2, 2)), d=floats(4, 3)),
    case("s.to_dense(), s.transpose(0, 1), s * 2", s=hybrid()),
    case("s.coalesce(), torch.ops.aten._sparse_sum(s, [0, 2])", s=hybrid(), needs_data=True),
    case("torch.ops.aten._sparse_sum(s, [0, 1]), torch.ops.aten._sparse_sum(s)", s=hybrid()),
    case("torch.ops.aten._sparse_softmax(s, 2)", s=hybrid(), needs_data=True),
    case("torch.zeros_like(s).to_dense()", s=made("csr")),
    case("x.to_dense()", x=floats(2)),
    case("torch.sparse_coo_tensor(i, v, [3, 2])", **PARTS),
    case("torch.sparse_coo_tensor(i, v, dtype=torch.float64)", **PARTS, needs_data=True),
    case("torch.sparse_coo_tensor([2, 3]).to_dense()", cpu_only=True),
    case("torch.sparse_csr_tensor(c, i, v, [3, 5], dtype=v.dtype)", **LINES),
    case("torch.sparse_csc_tensor(c, i, v, dtype=v.dtype)", **LINES, needs_data=True),
    case("torch.sparse_csr_tensor(c.int(), i.int(), v, [3, 5]).to_dense()", **LINES),
    case("torch._convert_indices_from_csr_to_coo(c, i, transpose=True)", **LINES),
    case("torch._convert_indices_from_coo_to_csr(i[0], 4, out_int32=True)", **PARTS),
    case("s.values()", s=repeated(), error="coalesce"),
    case("s.crow_indices()", s=repeated(), error="CSR"),
    case("s.mm(d)", s=repeated(), d=floats(5, 2), error="do not fit"),
    case("s.mm(d)", s=repeated(), d=ints(6, 2), error="dtype"),
    case("s.cos()", s=repeated(), error="sparse"),
    case("s.view(-1)", s=repeated(), error="sparse"),
    case("x.to_sparse_bsr([3, 3])", x=floats(4, 6), error="blocks"),
    case("x.to_sparse_csr()", x=torch.tensor([[[1, 1]], [[0, 0]]]), error="same number"),
    case("torch.sparse_coo_tensor(i, v[:2], [3, 2])", **PARTS, error="do not make"),
    *[
        printed(
            f"s = torch.sparse_coo_tensor(i, v, [3, 2])\n{code}", i=i, v=floats(2), error="range"
        )
        for code in ("torch.to_dense(s)", "torch.coalesce(s)", "torch.mv(s, v)")
        for i in (torch.tensor([[0, 1], [0, 2]]), torch.tensor([[-1, 1], [0, 0]]))
    ],
    printed(
        "torch.to_dense(torch.sparse_csr_tensor(torch.mul(c, 2), i, v, [3, 5]))",
        **LINES,
        error="offset",
    ),
]

# Rows that fill no vector, one, and several with a rest.
CASES += [
    case(
        "torch.mm(a, b)",
        a=floats(9, 11, dtype=d).relu().to_sparse_csr(),
        b=floats(11, width, dtype=d),
    )
    for d in (torch.float32, torch.float64)
    for width in (3, 8, 37)
]
