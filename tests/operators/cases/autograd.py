"""torch.autograd inside a model, and PyTorch's choices where a function has no single slope."""

import torch
from authoring import Case, case, floats, ints, uniform

START = "torch.set_grad_enabled(True); x = x.detach().requires_grad_(True)\n"
KINKS = torch.tensor([-3.0, -1, -0.5, 0, 0.5, 1, 3, 6])


def script(code: str, last: str, **keywords) -> Case:
    """PyTorch would keep the mode for later cases, so it is put back."""
    whole = f"{START}{code}\ntorch.set_grad_enabled(False)\n{last}"
    return case(whole, any_layout=True, **keywords)


def slope(formula: str, **keywords) -> Case:
    code = f"y = {formula}\nw = torch.arange(y.numel(), device=y.device).view(y.shape) + 1\n"
    return script(code + "g = torch.autograd.grad([(y * w).sum()], [x])[0]", "g", **keywords)


AT_KINKS = """
    F.relu(x); x.clone().relu_(); F.relu6(x); F.hardtanh(x); F.leaky_relu(x); F.elu(x); F.celu(x)
    F.selu(x); F.hardsigmoid(x); F.hardswish(x); F.softshrink(x); F.hardshrink(x); x.abs()
    F.threshold(x, 0.5, 2.0); x.clamp(-1, 1); x.clamp(min=0); x.clamp(max=1); x.clamp_min(0)
    torch.maximum(x, x.flip(0).abs()); torch.min(x, -x); torch.fmax(x, -x); x.abs().amin()
    x.abs()[:7].max(); x.abs().max(0)[0]; x.prod(); x.cumprod(0); (x * 0).norm(); x.norm(1)
    x.abs() ** 0; F.softplus(x * 1000); F.logsigmoid(x); F.logsigmoid(x * 1000); x.sinc()
    F.mish(x * 100); torch.logaddexp(x, -x); (x * 0).std(); x.round(); F.normalize(x * 0, dim=0)
    torch.cdist(x[:, None], x[:, None]); F.smooth_l1_loss(x, x.detach() * 0); F.softsign(x)
    F.binary_cross_entropy_with_logits(x, x.detach() * 0 + 0.25); x.logsumexp(0)
    torch.fake_quantize_per_tensor_affine(x, 0.4, 0, -4, 4); F.pdist(x.abs()[:, None])
    F.cosine_similarity(x * 0, x.detach(), dim=0); torch.xlogy(x.detach(), x.abs() + 1)
"""

# For gradients_test.cc, which differentiates these away from their edges.
SMOOTH = [
    "x // y, torch.div(x, y, rounding_mode='trunc'), x % y, torch.fmod(x, y), x.frexp()[0]",
    "x.acosh(), torch.complex(x, y).angle(), torch.complex(x, y).sgn(), torch.special.erfcx(x)",
    "torch.special.ndtri(y), torch.special.zeta(2.5, x), x * x.frexp()[1]",
    "torch.igamma(torch.full_like(x, 1.5), x), torch.igammac(torch.full_like(x, 1.5), y)",
    *(
        f"torch.special.{name}0(x), torch.special.{name}1(x)"
        for name in ("bessel_j", "bessel_y", "modified_bessel_i", "modified_bessel_k")
    ),
]

CASES = [
    *[case(code, x=uniform(3, low=1.2, high=3), y=uniform(3)) for code in SMOOTH],
    *[slope(f.strip(), x=KINKS) for line in AT_KINKS.strip().split("\n") for f in line.split(";")],
    slope("F.embedding(i, x, padding_idx=1)", x=floats(3, 2), i=ints(6, low=0, high=3)),
    slope("x[i].sum(0) + x.new_zeros(3, 2).index_add(0, i, x[i])", x=floats(3, 2), i=ints(0)),
    slope("x.unfold(0, 3, 1) * x[:3].expand(3, 3)", x=floats(5)),
    slope("x * x.detach() * x.data", x=floats(3)),
    slope("x.half().double().cpu().to(x.device)", x=floats(3), tolerance=1e-3),
    script(
        "y = torch.zeros(2, 3, device=x.device); row = y[0]; y[:, 1:] = x * x; y[0].mul_(3)\n"
        "y[1, 1] = 5; y.t().add_(x[:1, :1]); (y * row).sum().backward()",
        "x.grad",
        x=floats(2, 2),
    ),
    script(
        "y = x.exp(); y.retain_grad(); z = (y * y).sum(); z.backward(retain_graph=True)\n"
        "torch.autograd.backward([z * 2])",
        "x.grad, y.grad, x.is_leaf, y.is_leaf, y.requires_grad, y.detach().requires_grad",
        x=floats(3),
    ),
    script(
        "w: List[Optional[Tensor]] = [v]\n"
        "g = torch.autograd.grad([x.sin()], [x], w, create_graph=True)[0]; assert g is not None\n"
        "h = torch.autograd.grad([g.square().sum()], [x])[0]",
        "h",
        x=floats(3),
        v=floats(3),
    ),
    script(
        "u = u.detach().requires_grad_(True)\n"
        "g = torch.autograd.grad([x.sum()], [x, u], allow_unused=True)",
        "g[0], g[1] is None",
        x=floats(2),
        u=floats(2),
    ),
    script(
        "with torch.no_grad():\n  k = x * 2\n  x.add_(1)\n(k * x).sum().backward()",
        "x.grad, k.requires_grad",
        x=floats(2),
    ),
    # PyTorch leaves gradients on after these, so they come last.
    script("x.add_(1)", "x", x=floats(2), error="leaf"),
    script("(x * 2).backward()", "x", x=floats(2), error="grad_outputs"),
    script("x.detach().sum().backward()", "x", x=floats(2), error="does not require grad"),
    script("y = x.exp().sum(); y.backward(); y.backward()", "x", x=floats(2), error="retain_graph"),
    script(
        "g = torch.autograd.grad([x.sum()], [x.clone()])", "g", x=floats(2), error="allow_unused"
    ),
    script("torch.igamma(x, x).sum().backward()", "x", x=uniform(2), error="no gradient rule"),
]
