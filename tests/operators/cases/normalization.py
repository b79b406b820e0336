"""Normalization layers and softmax."""

import math

import torch
from authoring import bools, case, channels_last, floats, ints, strided, uniform

NARROW = (torch.float16, torch.bfloat16)
IMAGE = floats(2, 6, 3, 3)
IMAGES = (IMAGE, channels_last(IMAGE), floats(3, 6, 5), channels_last(floats(1, 6, 2, 2, 3)))
AFFINE = {"w": floats(6), "b": floats(6)}
RUNNING = {"mean": floats(6), "var": uniform(6)}
MASKED = torch.tensor([[-math.inf, 1, 2], [-math.inf] * 3, [math.nan, 0, 1], [math.inf, 0, 1]])


def converted(inputs, dtype):
    return {name: x.to(dtype) for name, x in inputs.items()}


CHANNELS = [
    *[
        case(
            "F.batch_norm(x, mean, var, w, b), F.batch_norm(x, mean, var, eps=0.5)",
            x=x,
            **RUNNING,
            **AFFINE,
        )
        for x in (*IMAGES, strided(IMAGE), floats(4, 6), floats(0, 6, 2))
    ],
    *[
        case("F.batch_norm(x, mean, var, w, b, True, 0.3)", x=x, **RUNNING, **AFFINE)
        for x in (*IMAGES, floats(4, 6))
    ],
    *[
        case("F.batch_norm(x, mean, var, w, b)", x=IMAGE.to(d), **converted(RUNNING | AFFINE, p))
        for d, p in ((torch.float64,) * 2, (torch.float16,) * 2, (torch.bfloat16, torch.float32))
    ],
    *[
        case(
            "torch.native_batch_norm(x, w, b, mean, var, t, 0.1, 1e-3)",
            x=IMAGE,
            t=t,
            **RUNNING,
            **AFFINE,
        )
        for t in (False, True)
    ],
    case("F.batch_norm(x, None, None, training=True)", x=IMAGE + 100, tolerance=1e-3),
    case("F.batch_norm(x, mean, var)", x=floats(2, 5), **RUNNING, error="elements"),
    case("torch.batch_norm(x, None, None, x, x, False, 0.1, 0.1, False)", x=floats(0)),
    case("F.batch_norm(x, None, None)", x=IMAGE, error="running mean"),
    *[
        case("F.instance_norm(x), F.instance_norm(x, weight=w, bias=b)", x=x, **AFFINE)
        for x in IMAGES
    ],
    *[
        case("F.instance_norm(x, mean, var, w, b, t)", x=IMAGE, t=t, **RUNNING, **AFFINE)
        for t in (False, True)
    ],
    *[
        case(
            "F.group_norm(x, 2, w, b), F.group_norm(x, 1), F.group_norm(x, 3, None, b, 0.1)",
            x=x,
            **AFFINE,
        )
        for x in (*IMAGES, strided(IMAGE), floats(4, 6), floats(0, 6, 2))
    ],
    *[
        case("F.group_norm(x, 3, w, b)", **converted({"x": IMAGE} | AFFINE, d))
        for d in (torch.float64, *NARROW)
    ],
    case("torch.native_group_norm(x, w, b, 2, 6, 9, 3, 1e-5)", x=IMAGE, **AFFINE),
    case("F.group_norm(x, 4)", x=IMAGE, error="groups"),
    case("F.local_response_norm(x, 3, 0.5)", x=IMAGE),
]

ROWS = [
    *[
        case(
            "F.layer_norm(x, [6], w, b), F.layer_norm(x, [3, 6]), "
            "F.layer_norm(x, [6], None, b, 0.1), "
            "F.layer_norm(x, [6], w), torch.rms_norm(x, [6], w), "
            "torch.rms_norm(x, [3, 6], None, 0.1)",
            **converted({"x": floats(2, 3, 6)} | AFFINE, d),
        )
        for d in (torch.float32, torch.float64, *NARROW)
    ],
    case("F.layer_norm(x, [6], w, b)", x=strided(floats(2, 3, 6)), **AFFINE),
    case("F.layer_norm(x, [70])", x=floats(2, 70) + 100, tolerance=1e-3),
    *[
        case("torch.native_layer_norm(x, [6], w, b, 1e-5)", x=x, **AFFINE)
        for x in (floats(2, 3, 6), floats(0, 6))
    ],
    case("F.layer_norm(x, [4])", x=IMAGE, error="normalized_shape"),
    case("F.layer_norm(x, [3])", x=ints(2, 3), error="floating"),
    *[
        case("torch._weight_norm(v, torch.norm_except_dim(v, 2, d) + 1, d)", v=floats(3, 2, 4), d=d)
        for d in (0, 1, 2, -1)
    ],
]

SOFTMAX = [
    *[
        case("x.softmax(-1), x.softmax(0), x.log_softmax(-1), x.log_softmax(0)", x=x)
        for x in (
            floats(3, 19) * 30,
            strided(floats(2, 3, 4)),
            channels_last(floats(2, 3, 2, 2)),
            MASKED,
            floats(),
            floats(2, 0),
            *(floats(3, 4, dtype=d) for d in (torch.float64, *NARROW)),
        )
    ],
    case("x.softmax(1, torch.float64), x.log_softmax(0, torch.float32)", x=ints(2, 3)),
    case("torch._safe_softmax(x, 1)", x=MASKED[:2]),
    case("torch._masked_softmax(x, mask, 1, 2)", x=floats(2, 9), mask=bools(2, 9)),
    case(
        "torch._softmax_backward_data(g, y, 1, torch.float32), "
        "torch._log_softmax_backward_data(g, y, 0, torch.float32)",
        g=floats(2, 3),
        y=floats(2, 3),
    ),
    case("x.softmax(0)", x=ints(3), error="floating"),
]

CASES = CHANNELS + ROWS + SOFTMAX
