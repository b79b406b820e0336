"""Activations with parameters, and dropout."""

import torch
from authoring import case, channels_last, floats, ints, printed, strided, uniform

ACTIVATIONS = [
    "F.hardtanh(x, -0.5, 1.5{})",
    "F.threshold(x, 0.3, -7.0{})",
    "F.leaky_relu(x, 0.2{})",
    "F.rrelu(x, 0.1, 0.4, False{})",
    "F.elu(x, 0.7{})",
    "F.celu(x, 1.7{})",
    *(f"F.{name}(x{{}})" for name in "relu relu6 selu silu mish hardsigmoid hardswish".split()),
]
OTHERS = [
    "F.gelu(x, approximate='tanh')",
    "torch._C._nn.elu(x, 0.5, 2.0, 3.0)",
    "F.softplus(x, 2.0, 3.0)",
    "F.softshrink(x, 1.25)",
    "F.hardshrink(x, 1.25)",
    "F.glu(x, 0)",
    "F.glu(x)",
    "torch.ops.aten.log_sigmoid_forward(x)[0]",
    "torch.ops.aten.sigmoid_backward(x, x + 1)",
    "torch.ops.aten.tanh_backward(x, x + 1)",
    "torch.ops.aten.threshold_backward(x + 1, x, 0.5)",
]
DROPOUTS = ["dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"]

CASES = [
    *[
        case(f"{code.format('')}, {code.format(', inplace=True')}", x=x * 4)
        for code in ACTIVATIONS
        for x in (strided(floats(3, 4)), floats(6, dtype=torch.bfloat16))
    ],
    *[
        case(code, x=x)
        for code in OTHERS
        for x in (strided(floats(2, 4, dtype=torch.float64) * 4), floats(4, dtype=torch.float16))
    ],
    case("F.mish(x), F.softplus(x), F.logsigmoid(x), F.silu(x)", x=torch.tensor([-200.0, 200.0])),
    case("F.hardtanh(x, -2.5, 3.5), F.threshold(x, 2.0, 9.0), F.relu6(x)", x=ints(8)),
    *[
        case("F.prelu(x, w)", x=x, w=w)
        for x, w in [
            (floats(), floats(1)),
            (floats(4), floats()),
            (floats(2, 3), floats(3)),
            (channels_last(floats(2, 3, 2, 2)), floats(3)),
        ]
    ],
    case("F.prelu(x, w)", x=floats(2, 3), w=floats(2), error="channels"),
    case("F.glu(x)", x=floats(3), error="even"),
    case("F.celu(x, a)", x=floats(3), a=0.0, error="alpha"),
    case("F.gelu(x, approximate=a)", x=floats(3), a="fast", error="approximate"),
    case("F.softshrink(x, a)", x=floats(3), a=-1.0, error="lambd"),
    printed("torch.gelu(x)", version=3, x=floats(4)),
    case(
        "r = F.rrelu(x, 0.2, 0.6, True) / x; (r >= 0.1999).all(), (r <= 0.6001).all(), r.std() > 0",
        x=-uniform(50),
    ),
    case(
        "y = torch.ops.aten.rrelu_with_noise(x, n, 0.2, 0.6, True); ok = (y == x * n).all(); "
        "n.zero_(); ok",
        x=floats(9),
        n=torch.zeros(9),
    ),
    *[
        case(
            f"torch.{name}(x, 0.5, False), torch.{name}(x, 0.0, True), torch.{name}(x, 1.0, True), "
            f"torch.{name}_(x, 0.5, False)",
            x=floats(2, 3, 2),
        )
        for name in DROPOUTS
    ],
    *[case(f"torch.{name}(x, 0.5, True)", x=floats(2, 3, 2), shape_only=True) for name in DROPOUTS],
    case("torch.dropout(x, p, True)", x=floats(2), p=1.5, error="probability"),
    case(
        "y = torch.dropout_(x.repeat(40000), 0.75, True); "
        "((y == 0) | (y == 4)).all(), (y.mean() - 1).abs() < 0.06",
        x=torch.ones(1),
    ),
    case(
        "y = torch.feature_dropout(x.expand(200, 200, 3), 0.5, True); "
        "(y == y[..., :1]).all(), (y.mean() - 1).abs() < 0.04",
        x=torch.ones(1),
    ),
    case(
        "y = torch.alpha_dropout(torch.randn_like(x.expand(40000)), 0.3, True); "
        "y.mean().abs() < 0.04, (y.std() - 1).abs() < 0.04",
        x=torch.ones(1),
    ),
    case("y, m = torch.native_dropout(x, 0.5, True); (y == x * m * 2).all()", x=floats(20)),
    case("torch.native_dropout(x, 0.5, False)", x=floats(3)),
    case("torch.ops.aten.native_dropout_backward(x, x > 0, 2.0)", x=floats(4)),
]
