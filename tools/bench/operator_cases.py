"""The expressions that operator_sweep.py times, with the sizes that models give their operands."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

FLOATS = (torch.float32, torch.float64)
INDICES = (torch.int64, torch.int32)
NUMBERS = FLOATS + INDICES
SINGLE = (torch.float32,)

Operand = Callable[[torch.dtype], Tensor]


class Case(NamedTuple):
    expression: str  # Of a, b, c and d.
    operands: tuple[Operand, ...]
    dtypes: tuple[torch.dtype, ...]


def values(*sizes: int) -> Operand:
    return lambda dtype: (torch.randn(sizes) * (1 if dtype.is_floating_point else 300)).to(dtype)


def positive(*sizes: int) -> Operand:
    return lambda dtype: (torch.rand(sizes) * (0.9 if dtype.is_floating_point else 99) + 1).to(
        dtype
    )


def below(limit: int, *sizes: int) -> Operand:
    return lambda _: torch.randint(limit, sizes)


def mask(*sizes: int) -> Operand:
    return lambda _: torch.rand(sizes) < 0.5


def boxes(count: int) -> Operand:
    def make(dtype: torch.dtype) -> Tensor:
        corners = torch.rand(count, 2, dtype=dtype) * 800
        return torch.cat([corners, corners + 8 + 40 * torch.rand_like(corners)], 1)

    return make


def multiples(step: int, count: int) -> Operand:
    return lambda _: torch.arange(count) * step


def each(
    expressions: str, *operands: Operand, dtypes: tuple[torch.dtype, ...] = FLOATS
) -> list[Case]:
    return [Case(text.strip(), operands, dtypes) for text in expressions.split(";")]


def called(names: str, arguments: str = "a") -> str:
    return ";".join(f"{name}({arguments})" for name in names.split())


WIDE, IMAGE, POINTS = values(512, 512), values(1, 64, 56, 56), values(30_000, 3)
ROWS, EDGES, MESSAGES = values(2000, 64), below(2000, 20_000), values(20_000, 64)

ELEMENTWISE = [
    *each(
        called("torch.exp torch.expm1 torch.sin torch.cos torch.tan torch.atan torch.sinh"), WIDE
    ),
    *each(called("torch.cosh torch.tanh torch.erf torch.erfc torch.sigmoid torch.floor"), WIDE),
    *each(called("F.silu F.gelu F.softplus F.elu F.celu F.selu F.mish F.leaky_relu"), WIDE),
    *each(called("F.hardswish F.hardsigmoid F.logsigmoid F.glu torch.isnan torch.round"), WIDE),
    *each("F.gelu(a, approximate='tanh'); torch.nan_to_num(a); torch.acos(a * 0.1)", WIDE),
    *each(called("torch.log torch.log1p torch.log2 torch.sqrt torch.rsqrt"), positive(512, 512)),
    *each("a ** 2; a ** 3; a ** 6; a ** 0.5; a ** -1; a ** 1.7; 2.0 ** a", positive(512, 512)),
    *each("torch.atan2(a, b); torch.lerp(a, b, 0.3); torch.logaddexp(a, b)", WIDE, WIDE),
    *each("a + b; a * b; a < b; torch.maximum(a, b); a * b[0]", WIDE, WIDE, dtypes=NUMBERS),
    *each("a // b; a % b; a / b", WIDE, positive(512, 512), dtypes=NUMBERS),
    *each(
        "a.clamp(-1, 1); a.abs(); a.half(); a.long() + 1; a.to(torch.bool)", WIDE, dtypes=NUMBERS
    ),
    *each("a >> 2; a & 7", WIDE, dtypes=INDICES),
    *each("torch.where(b, a, 0); a.masked_fill(b, 0)", WIDE, mask(512, 512), dtypes=NUMBERS),
    *each("a * b[:, :1]; a - b[0]; torch.cross(a, b, 1)", POINTS, POINTS),
    *each("a[:, :, None] * b[:, None, :]", values(4000, 32), values(4000, 9)),
    *each("a * b[:, None, :]", values(4000, 32, 5), values(4000, 5)),
]

REDUCTIONS = [
    *each("a.sum(); a.sum(0); a.sum(1); a.amax(1); a.amin(0); a.max()", WIDE, dtypes=NUMBERS),
    *each("a.argmax(1); a.argmax(0); a.cumsum(1); a.cumsum(0)", WIDE, dtypes=NUMBERS),
    *each("a.mean(1); a.var(1); a.std(0); a.prod(1); a.logsumexp(1); a.norm(1, 1)", WIDE),
    *each("a.softmax(1); a.softmax(0); a.log_softmax(1); F.layer_norm(a, [512])", WIDE),
    *each("a.sum(1); a.sum(0); torch.linalg.norm(a, dim=1); a.amax(1); a.softmax(1)", POINTS),
    *each("a.sum(1); a.sum(2); a.sum([0, 2])", values(4000, 32, 5)),
    *each("a.any(); a.all(1); a.sum(); a.sum(0); a.nonzero()", mask(512, 512), dtypes=SINGLE),
    *each("a.sort(1)[0]; a.topk(10)[0]; a.flatten().argsort(stable=True)", WIDE, dtypes=NUMBERS),
    *each("a.median(1)[0]; torch.unique(a)", WIDE, dtypes=NUMBERS),
    *each("torch.searchsorted(a[0].sort()[0], a)", WIDE, dtypes=NUMBERS),
    *each("torch.bincount(a)", EDGES, dtypes=SINGLE),
    *each("torch.cdist(a, b + 4)", values(500, 3), values(500, 3)),
]

MOVES = [
    *each("a.t().contiguous(); torch.cat([a, a], 1); torch.stack([a, a], 2)", WIDE, dtypes=NUMBERS),
    *each("a.flip(1); a.roll(3, 1); a.repeat(2, 2); a.triu()", WIDE, dtypes=NUMBERS),
    *each("a.transpose(1, 2).contiguous(); torch.cat([a, a], 2)", values(4000, 32, 5)),
    *each("torch.stack(a.unbind(1), 1); a.t().contiguous()", POINTS),
    *each("a[b]; a.index_select(0, b); F.embedding(b, a)", ROWS, EDGES, dtypes=NUMBERS),
    *each("a[b]", POINTS, EDGES, dtypes=NUMBERS),
    *each("a.index_select(1, b)", WIDE, below(512, 512), dtypes=NUMBERS),
    *each("a.index_select(2, b)", values(4000, 32, 3), below(3, 9)),
    *each("a.gather(1, b); a.scatter_add(1, b, a)", WIDE, below(512, 512, 512), dtypes=NUMBERS),
    *each("a[b]; a[b[:, 0]]", WIDE, mask(512, 512), dtypes=NUMBERS),
    *each("a.index_add(0, b, c); a.index_put([b], c, True)", ROWS, EDGES, MESSAGES, dtypes=NUMBERS),
    *each("a.scatter_add(0, b[:, None].expand_as(c), c)", ROWS, EDGES, MESSAGES),
    *each("a.scatter_reduce(0, b[:, None].expand_as(c), c, 'mean')", ROWS, EDGES, MESSAGES),
    *each("a.scatter_reduce(0, b[:, None].expand_as(c), c, 'amax')", ROWS, EDGES, MESSAGES),
    *each("F.embedding_bag(b.view(-1, 20), a, mode='sum')", ROWS, EDGES),
    *each("F.one_hot(a, 20); torch.repeat_interleave(a)", below(20, 20_000), dtypes=SINGLE),
]

PRODUCTS = [
    *each("a @ b; a @ b.t(); a.t() @ b; a @ b[0]; a[0] @ b", WIDE, WIDE),
    *each("a @ b", values(12, 128, 64), values(12, 64, 128)),
    *each("a @ b", values(4000, 32, 9), values(4000, 9, 9)),
    *each("a @ b", values(4000, 32, 1), values(4000, 1, 5)),
    *each("a.transpose(1, 2) @ b", values(4000, 32, 9), values(4000, 32, 9)),
    *each("a @ b", values(4000, 32, 3), values(4000, 3, 1)),
    *each("a @ b", values(100_000, 9), values(9, 5)),
    *each("a @ b", values(20_000, 3, 3), values(20_000, 3, 3)),
    *each("torch.einsum('ei,ej->eij', a, b)", values(4000, 32), values(4000, 9)),
    *each("torch.einsum('eci,eci->ec', a, a)", values(4000, 32, 5)),
    *each(
        "torch.sparse_csr_tensor(b, c, d, [2000, 2000], dtype=a.dtype) @ a",
        *(ROWS, multiples(10, 2001), EDGES, values(20_000)),
    ),
    *each("F.scaled_dot_product_attention(a, a, a)", values(1, 12, 128, 64)),
    *each("torch.linalg.inv(a + 9 * torch.eye(3)); torch.linalg.det(a)", values(4000, 3, 3)),
    *each("torch.fft.rfft(a).abs(); torch.fft.fft2(a).abs()", WIDE),
]

IMAGES = [
    *each("F.conv2d(a, b, padding=1); F.conv2d(a, b, stride=2)", IMAGE, values(64, 64, 3, 3)),
    *each("F.conv2d(a, b, padding=1, groups=64)", IMAGE, values(64, 1, 3, 3)),
    *each("F.conv_transpose2d(a, b, stride=2)", IMAGE, values(64, 32, 2, 2)),
    *each("F.max_pool2d(a, 3, 2, 1); F.avg_pool2d(a, 2); F.adaptive_avg_pool2d(a, 1)", IMAGE),
    *each("F.group_norm(a, 8); F.instance_norm(a); F.pixel_shuffle(a, 2)", IMAGE),
    *each("F.pad(a, [1, 1, 1, 1]); F.pad(a, [1, 1, 1, 1], 'reflect'); F.unfold(a, 3)", IMAGE),
    *each("F.interpolate(a, 112); F.interpolate(a, 112, mode='bilinear')", IMAGE),
    *each("F.interpolate(a, 112, mode='bicubic')", IMAGE),
    *each("F.grid_sample(a, b, align_corners=False)", IMAGE, values(1, 56, 56, 2)),
    *each(
        "F.interpolate(a, 224, mode='bilinear', antialias=True)",
        values(1, 3, 480, 640),
        dtypes=(torch.float32, torch.uint8),
    ),
    *each("torch.ops.torchvision.nms(a, b, 0.5)", boxes(4000), values(4000)),
    *each(
        "torch.ops.torchvision.roi_align(a, F.pad(b, [1, 0]), 0.0625, 7, 7, 2, False)",
        IMAGE,
        boxes(200),
    ),
]

CASES = ELEMENTWISE + REDUCTIONS + MOVES + PRODUCTS + IMAGES
