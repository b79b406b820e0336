"""The operators that a traced autograd.grad leaves behind, with the arguments it gives them."""

import torch
import torch.nn.functional as F
from authoring import bools, case, floats, ints, uniform
from torch.utils._python_dispatch import TorchDispatchMode

CASES = []


class Listener(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name = operator.overloadpacket.__name__
        if "backward" in name:
            tensors = {}

            def spelled(value):
                if not isinstance(value, torch.Tensor):
                    return repr(value)
                tensors[f"t{len(tensors)}"] = value.detach().clone()
                return f"t{len(tensors) - 1}"

            words = [spelled(value) for value in args]
            words += [f"{key}={spelled(value)}" for key, value in (kwargs or {}).items()]
            code = f"torch.ops.aten.{name}({', '.join(words)})"
            CASES.append(case(code, any_layout=True, **tensors))
        return operator(*args, **(kwargs or {}))


def listen(function, *inputs):
    with torch.enable_grad():
        marked = [x.clone().requires_grad_() for x in inputs]
        result = function(*marked)
        slopes = torch.randn_like(result)
        with Listener():
            torch.autograd.grad(result, marked, slopes)


for activation in (
    F.silu, F.softplus, F.gelu, F.elu, F.selu, F.leaky_relu, F.hardtanh, F.hardsigmoid, F.hardswish,
    F.hardshrink, F.softshrink, F.mish, F.logsigmoid, F.glu, F.rrelu, F.relu, torch.tanh,
    lambda x: F.gelu(x, approximate="tanh"),
    lambda x: F.elu(x * 1, inplace=True),
    lambda x: torch.logit(x.sigmoid(), 0.2),
    lambda x: x.softmax(1) + x.log_softmax(0),
    lambda x: x[1] * x[:, ::2].sum() + x.diagonal(1).sum() + x.unfold(1, 2, 1).sum(),
    lambda x: F.pdist(x, 3),
    lambda x: torch.cdist(x, x.flip(1)[:2], 1.5),
    lambda x: torch.segment_reduce(x, "mean", lengths=torch.tensor([1, 2])),
):  # fmt: skip
    listen(activation, floats(3, 4) * 2)
listen(F.prelu, floats(2, 3, 2), floats(3))

for reduction in ("mean", "sum", "none"):
    for loss in (F.mse_loss, F.smooth_l1_loss, F.huber_loss, F.soft_margin_loss):
        listen(lambda x, f=loss, r=reduction: f(x, floats(3, 4), reduction=r), floats(3, 4))
    for loss, target, sizes, weight in (
        (F.binary_cross_entropy, uniform(3, 4), (3, 4), uniform(4)),
        (F.nll_loss, torch.tensor([1, -100, 3]), (3, 4), uniform(4)),
        (F.nll_loss, ints(2, 2, 3, low=0, high=4), (2, 4, 2, 3), None),
        (F.multi_margin_loss, torch.tensor([1, 0, 3]), (3, 4), uniform(4)),
    ):
        listen(
            lambda x, f=loss, t=target, w=weight, r=reduction: f(x, t, weight=w, reduction=r),
            uniform(*sizes),
        )
listen(
    lambda x: F.multilabel_margin_loss(x, torch.tensor([[3, 0, -1, 1], [2, -1, 0, 0]])),
    floats(2, 4),
)

listen(
    lambda x, w, b: F.conv2d(x, w, b, 2, 1, 1, 2), floats(2, 4, 5, 6), floats(4, 2, 3, 3), floats(4)
)
listen(
    lambda x, w, b: F.conv_transpose1d(x, w, b, 2, 1, 1),
    floats(2, 2, 4),
    floats(2, 3, 3),
    floats(3),
)
listen(lambda x, w, b: F.layer_norm(x, (3, 4), w, b), floats(2, 3, 4), floats(3, 4), floats(3, 4))
listen(lambda x, w, b: F.group_norm(x, 2, w, b), floats(2, 4, 3), floats(4), floats(4))
for training in (False, True):
    listen(
        lambda x, w, b, t=training: F.batch_norm(x, floats(3), uniform(3), w, b, t),
        floats(4, 3, 2),
        floats(3),
        floats(3),
    )
listen(lambda v, g: torch._weight_norm(v, g, 0), floats(3, 4), floats(3, 1))
listen(
    lambda w: F.embedding(torch.tensor([[1, 2, 1], [0, 1, 3]]), w, 0, scale_grad_by_freq=True),
    floats(5, 3),
)
listen(lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True), *floats(3, 1, 2, 4, 4))

for image in (floats(1, 2, 5, 6), floats(1, 1, 4, 5, 4)):
    rank = image.dim() - 2
    for pool in ("avg_pool", "max_pool", "adaptive_avg_pool", "adaptive_max_pool"):
        layer = getattr(F, f"{pool}{rank}d")
        listen(lambda x, f=layer: f(x, 3), image)
    layer = getattr(F, f"fractional_max_pool{rank}d")
    listen(lambda x, f=layer: f(x, 2, 2), image)
    grid = uniform(1, *[2] * rank, rank, low=-1.2, high=1.2)
    listen(lambda x, g: F.grid_sample(x, g, align_corners=False), image, grid)
for image, smooth in (
    (floats(1, 2, 4), "linear"),
    (floats(1, 1, 3, 4), "bilinear"),
    (floats(1, 1, 3, 2, 3), "trilinear"),
):
    for mode in ("reflect", "replicate"):
        listen(lambda x, m=mode: F.pad(x, (1, 1) * (x.dim() - 2), m), image)
    for mode in ("nearest", "nearest-exact", smooth):
        listen(lambda x, m=mode: F.interpolate(x, scale_factor=1.7, mode=m), image)
for mode, antialias in (("bicubic", False), ("bicubic", True), ("bilinear", True)):
    listen(
        lambda x, m=mode, a=antialias: F.interpolate(x, (3, 4), mode=m, antialias=a),
        floats(1, 1, 5, 6),
    )


def direct(call, **inputs):
    CASES.append(case("torch.ops.aten." + call, any_layout=True, **inputs))


X, MASK, PLACES = floats(3, 4), bools(3, 4), ints(3, 4, low=0, high=4)
direct("trace_backward(g, [3, 4])", g=floats())
direct("index_select_backward(g, [3, 2], 1, i)", g=X, i=torch.tensor([1, 0, 1, 1]))
direct("gather_backward(g, g, 1, i, False)", g=X, i=PLACES)
direct("cummaxmin_backward(g, g, i, 1)", g=X, i=PLACES)
direct("value_selecting_reduction_backward(g, 1, i, [3, 4], False)", g=floats(3), i=PLACES[:, 0])
direct("masked_select_backward(g, x, m)", g=floats(int(MASK.sum())), x=X, m=MASK)
direct("masked_scatter_backward(g, m, [2, 6])", g=X, m=MASK, needs_data=True)
direct("cumprod_backward(g, x, 1, x.cumprod(1))", g=floats(3, 4), x=X * MASK)
direct("matrix_exp_backward(x, g)", x=floats(3, 3), g=floats(3, 3))
direct("infinitely_differentiable_gelu_backward(g, x)", g=floats(3, 4), x=X)
direct("affine_grid_generator_backward(g, [1, 1, 2, 3], False)", g=floats(1, 2, 3, 2))
direct(
    "_pack_padded_sequence_backward(g, [2, 2, 4], b, False)",
    g=X,
    b=torch.tensor([2, 1]),
    on_cpu=("b",),
)
direct(
    "_weight_norm_differentiable_backward(g, v, s, v.norm(2, 1, True), 0)",
    g=floats(3, 4),
    v=X,
    s=floats(3, 1),
)
