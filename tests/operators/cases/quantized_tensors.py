"""Quantized tensors: making them, arithmetic, activations, and ordinary operators on them."""

import torch
from authoring import bools, case, channels_last, floats, ints, printed, strided, uniform

Q = "torch.ops.quantized."
DTYPES = (torch.quint8, torch.qint8, torch.qint32)
STEP = {"tolerance": 1}  # PyTorch's own engines round halves in different ways.


def quantized(*sizes, scale=0.021, zero_point=117, dtype=torch.quint8):
    shift = 0 if dtype == torch.quint8 else 128
    return torch.quantize_per_tensor(floats(*sizes), scale, zero_point - shift, dtype)


def other(*sizes):
    return quantized(*sizes, scale=0.0337, zero_point=90)


def image(*sizes):
    return quantized(*sizes).contiguous(memory_format=torch.channels_last)


def per_channel(*sizes, axis=0):
    scales, zero_points = uniform(sizes[axis]) / 20, ints(sizes[axis])
    return torch.quantize_per_channel(floats(*sizes), scales, zero_points, axis, torch.qint8)


CONVERSIONS = [
    *[
        case(f"torch.quantize_per_tensor(x, 0.013, 3, {dtype})", x=x)
        for dtype in DTYPES
        for x in (floats(3, 37), strided(floats(3, 4)), channels_last(floats(2, 3, 4, 5)))
    ],
    case("torch.quantize_per_tensor(x, 1.0, 3, torch.quint8)", x=torch.arange(-8, 24) / 2),
    case("torch.quantize_per_tensor(x, 0.1, 3, torch.quint8)", x=floats()),
    case("torch.quantize_per_tensor(x, 0.1, 3, torch.quint8)", x=floats(0, 2)),
    case("torch.quantize_per_tensor(x, 0.1, 300, torch.quint8)", x=floats(2), error="zero point"),
    case("torch.quantize_per_tensor(x, 0.1, 0, torch.int8)", x=floats(2), error="dtype"),
    case("torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)", x=ints(2), error="float32"),
    case("torch.quantize_per_tensor(x, 0.3, 7, 16).dequantize()", x=floats(3, 6)),
    case("torch.quantize_per_tensor(x, 0.3, 7, 16).int_repr()", x=floats(3, 6)),
    printed(
        "torch.dequantize(torch.clone(torch.quantize_per_tensor(x, 0.3, 7, 16)))",
        x=floats(3, 6),
        answer=lambda x: torch.quantize_per_tensor(x, 0.3, 7, torch.quint4x2).dequantize(),
    ),
    printed("torch.relu_(torch.quantize_per_tensor(x, 0.3, 7, 16))", x=floats(8), error="written"),
    case("torch.quantize_per_tensor(x, 0.9, 1, 17).dequantize()", x=floats(3, 8)),
    case(
        "torch.quantize_per_tensor(x, s, z, torch.qint8)",
        x=floats(5),
        s=torch.tensor(0.05),
        z=torch.tensor(-3),
        needs_data=True,
    ),
    case(
        "torch.dequantize(torch.quantize_per_tensor(xs, s, z, torch.quint8))",
        xs=[floats(3), floats(2, 2)],
        s=uniform(2),
        z=ints(2, low=0),
        needs_data=True,
    ),
    *[
        case(f"torch.quantize_per_tensor_dynamic(x, {dtype}, {reduce})", x=x, needs_data=True)
        for dtype in DTYPES[:2]
        for reduce, x in ((True, floats(4, 9)), (False, uniform(7)))
    ],
    *[
        case("torch._choose_qparams_per_tensor(x, True)", x=x, needs_data=True, tolerance=1e-9)
        for x in (floats(9), -uniform(4), torch.zeros(3), floats(9) * 1e-4, uniform(3) * 1e-4)
    ],
    *[
        case(f"torch.quantize_per_channel(x, s, z, {axis}, torch.quint8)", x=x, s=uniform(3), z=z)
        for axis, x in ((0, floats(3, 5)), (1, floats(2, 3, 4)))
        for z in (ints(3, low=0), uniform(3) * 9)
    ],
    case(
        "torch.quantize_per_channel(x, s, z, 1, torch.qint8)",
        x=floats(3, 5),
        s=uniform(3),
        z=ints(3),
        error="channels",
    ),
    *[
        case("x.dequantize(), x.int_repr(), x.is_quantized", x=x)
        for x in (
            *[quantized(2, 19, dtype=dtype) for dtype in DTYPES],
            image(2, 3, 2, 2),
            quantized(3, 4).t(),
            per_channel(3, 4, 2, axis=1),
        )
    ],
    case("x.dequantize()", x=floats(3, dtype=torch.float64)),
    case("x.q_scale(), x.q_zero_point()", x=quantized(2)),
    case(
        "x.q_per_channel_scales(), x.q_per_channel_zero_points(), x.q_per_channel_axis()",
        x=per_channel(3, 4, axis=1),
    ),
    case("x.q_scale()", x=per_channel(3, 4), error="per channel"),
    case("x.int_repr()", x=floats(2), error="quantize"),
    case("torch._make_per_tensor_quantized_tensor(x, 0.5, -2)", x=ints(4, dtype=torch.int8)),
    case(
        "torch._make_per_channel_quantized_tensor(x, s, z, 0)",
        x=ints(3, 2, dtype=torch.int8),
        s=uniform(3, dtype=torch.float64),
        z=ints(3),
    ),
    case(
        "torch._empty_affine_quantized([2, 3], scale=0.5, zero_point=1, dtype=torch.qint8).fill_(2)"
    ),
]

ARITHMETIC = [
    *[
        each
        for name in ("add", "add_relu", "mul", "mul_relu")
        for each in (
            case(f"{Q}{name}(a, b, 0.04, 99)", a=quantized(3, 41), b=other(3, 41), **STEP),
            case(f"{Q}{name}(a, b, 0.04, 99)", a=image(2, 3, 2, 2), b=other(2, 3, 1, 1), **STEP),
            case(f"{Q}{name}_out(a, b, c)", a=quantized(9), b=other(9), c=other(9), **STEP),
            *[
                case(f"{Q}{name}(a, b)", a=quantized(19), b=b, **STEP)
                for b in (0.7, -0.7, 9, -9, 0)
            ],
        )
    ],
    case(
        f"{Q}add(a, b, 0.04, -9)",
        a=quantized(9, dtype=torch.qint8),
        b=quantized(9, dtype=torch.qint8),
        **STEP,
    ),
    case(f"{Q}add_scalar(a, 3.0), {Q}mul_scalar(a, 0.25)", a=quantized(9), **STEP),
    case(f"{Q}add(a, b, 0.04, 99)", a=quantized(3), b=floats(3), error="quantize"),
    case(f"{Q}matmul(a, b, 0.06, 120)", a=quantized(2, 3, 5), b=other(2, 5, 4), **STEP),
    case(f"{Q}cat(xs, 1, 0.03, 100)", xs=[quantized(2, 3), other(2, 5)], **STEP),
    case(f"{Q}cat(xs, 1, None, None)", xs=[image(2, 3, 2, 2), image(2, 4, 2, 2)]),
    case(f"{Q}cat_relu(xs, 0, 0.03, 100)", xs=[quantized(2, 3), other(1, 3)], **STEP),
]

OUT = "0.017, 60"
ACTIVATIONS = [
    *[
        case(Q + code, x=x, **STEP)
        for x in (quantized(3, 40), image(2, 3, 3, 2))
        for code in (
            f"hardswish(x, {OUT})",
            "sigmoid(x, 0.004, 2)",
            f"leaky_relu(x, 0.2, False, {OUT})",
            f"elu(x, {OUT}, 0.7)",
            f"celu(x, {OUT}, 0.7)",
            "softmax(x, 1, 0.004, 0)",
            f"dropout(x, {OUT})",
            "clamp(x, -0.5, 1.0)",
            "threshold(x, 0.3, -1.0)",
        )
    ],
    case(f"{Q}relu6(x, False), {Q}relu6(y, True)", x=other(30), y=quantized(30, scale=0.1)),
    case(f"{Q}prelu(x, w, {OUT})", x=quantized(2, 3, 4), w=other(3), **STEP),
    case(f"{Q}max_pool2d(x, [2, 2], [2, 2], [0, 0], [1, 1], False)", x=image(1, 3, 4, 4)),
    *[
        case(
            f"{Q}{name}(x, w, b, mean, variance, 1e-3, 0.04, 120)",
            x=quantized(*sizes),
            w=floats(3),
            b=floats(3),
            mean=floats(3),
            variance=uniform(3),
            **STEP,
        )
        for name, sizes in (
            ("batch_norm1d", (4, 3)),
            ("batch_norm1d", (2, 3, 5)),
            ("batch_norm2d", (2, 3, 4, 2)),
            ("batch_norm2d_relu", (2, 3, 4, 2)),
            ("batch_norm3d", (2, 3, 2, 2, 2)),
        )
    ],
    *[
        case(f"{Q}{call}, w, b, 1e-5, 0.03, 120)", x=x, w=floats(4), b=floats(4), **STEP)
        for call in ("layer_norm(x, [4]", "group_norm(x, 2", "instance_norm(x")
        for x in (quantized(2, 4, 3, 4), image(2, 4, 3, 4))
    ],
]

EXACT = (
    "x.view(2, -1, 5), x.transpose(1, 2).flatten(1), x[:, 1:], x.chunk(2, 1)",
    "x.contiguous(), x.clone(), x.flip([1]), x.repeat(1, 2, 1, 1)",
    "F.relu(x), F.relu6(x), F.hardtanh(x, -0.4, 0.9), x.clamp(min=0.2)",
    "F.relu(x, inplace=True)",
    "F.hardtanh(x, inplace=True)",
    "F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True)",
    "F.interpolate(x, scale_factor=2.0), F.interpolate(x, [7, 3], mode='nearest-exact')",
    "F.pad(x, [1, 2, 0, 1], value=0.5)",
    "F.pad(x, [1, 2, 0, 1], mode='reflect')",
    "torch.cat([x, x], 1), torch.channel_shuffle(x, 2)",
    "F.dropout(x, 0.5, False)",
    "x > 0.1, x == x, x <= 0",
    "x.max(), x.min()",
    "x.fill_(0.3)",
)
ROUNDED = (
    "torch.sigmoid(x), torch.tanh(x), F.hardsigmoid(x)",
    "F.gelu(x), F.leaky_relu(x, 0.1), F.threshold(x, 0.2, -0.7)",
    "F.avg_pool2d(x, 2), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)",
    "F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, [2, 3])",
    "F.interpolate(x, [7, 8], mode='bilinear', align_corners=True)",
    "x.mean([2, 3]), x.mean(1, True)",
)
ORDINARY = [
    *[case(code, x=quantized(2, 4, 4, 5)) for code in EXACT],
    *[case(code, x=image(2, 4, 4, 5)) for code in EXACT[1:]],
    *[case(code, x=x, **STEP) for code in ROUNDED for x in (other(2, 4, 4, 5), image(2, 4, 4, 5))],
    case("F.relu(x), torch.sigmoid(x), torch.tanh(x)", x=quantized(9, dtype=torch.qint8), **STEP),
    case("F.max_pool1d(x, 2), F.adaptive_avg_pool1d(x, 2)", x=quantized(2, 3, 6), **STEP),
    case("torch.cat([a, b]), torch.stack([a, b])", a=quantized(5), b=other(5), **STEP),
    case("x[i], x.index_select(1, i)", x=quantized(3, 3), i=ints(4, low=0, high=3)),
    case("x.max(1), x.topk(2), x.sort()", x=quantized(2, 4)),
    case("x.masked_fill_(mask, -1.0)", x=quantized(2, 4), mask=bools(2, 4)),
    case("x.copy_(y)", x=quantized(2, 4), y=floats(2, 4)),
    case("x.copy_(y)", x=quantized(2, 4), y=other(2, 4)),
    case("x.equal(x), x.equal(y), x[1].item()", x=quantized(4), y=other(4), needs_data=True),
    case("x + x", x=quantized(2), error="quint8"),
]


def observer_case(channels, is_per_channel, is_symmetric, observes=1, rounds=1):
    low, high = (-128, 127) if is_symmetric else (0, 255)
    return case(
        "[torch.fused_moving_avg_obs_fake_quant(each, observes, rounds, low, high, s, z, 0.1, "
        f"{low}, {high}, 0, {is_per_channel}, {is_symmetric}) for each in xs]",
        xs=[floats(3, 8), floats(3, 8) * 2],
        observes=torch.tensor([observes]),
        rounds=torch.tensor([rounds]),
        low=torch.full(channels, torch.inf if observes else -1.0),
        high=torch.full(channels, -torch.inf if observes else 2.0),
        s=torch.ones(1),
        z=torch.zeros(1, dtype=torch.int32),
    )


FAKE = [
    *[
        case(
            "torch.fake_quantize_per_tensor_affine(x, 0.013, 9, 0, 127)", x=floats(20, dtype=dtype)
        )
        for dtype in (torch.float32, torch.float16)
    ],
    case("torch.fake_quantize_per_tensor_affine(x, 0.1, 9, 5, 0)", x=floats(2), error="quant_min"),
    case(
        "torch.ops.aten.fake_quantize_per_tensor_affine_cachemask(x, 0.1, 9, 0, 15)", x=floats(20)
    ),
    *[
        case(f"torch.{call}, -8, 7)", x=floats(2, 3, 4), s=uniform(count) / 3, z=z)
        for call, count, z in (
            ("fake_quantize_per_tensor_affine(x, s, z", 1, torch.tensor([2], dtype=torch.int32)),
            ("fake_quantize_per_channel_affine(x, s, z, 1", 3, ints(3, low=0, high=5).int()),
            ("_fake_quantize_learnable_per_tensor_affine(x, s, z", 1, floats(1)),
            ("_fake_quantize_learnable_per_channel_affine(x, s, z, 2", 4, floats(4)),
        )
    ],
    observer_case((), False, False),
    observer_case((), False, True),
    observer_case((0,), True, True),
    observer_case((), False, False, observes=0),
    observer_case((), False, False, rounds=0),
]

CASES = [*CONVERSIONS, *ARITHMETIC, *ACTIVATIONS, *ORDINARY, *FAKE]
