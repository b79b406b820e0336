"""Convolutions, and the layers that PyTorch's optimizers put in their place."""

import io

import torch
import torch.nn.functional as F
from authoring import case, channels_last, floats, module_case, printed, strided, values
from torch import nn
from torch.utils import mkldnn
from torch.utils.mobile_optimizer import optimize_for_mobile

# Input, weight and options.
ORDINARY = [
    ((2, 3, 11), (4, 3, 3), ""),
    ((3, 11), (4, 3, 3), "stride=2, padding=4"),
    ((1, 4, 40), (4, 1, 5), "dilation=3, groups=4"),
    ((1, 1, 70), (3, 1, 16), "stride=8"),
    ((1, 2, 9), (3, 2, 4), "padding='same'"),
    ((2, 3, 6, 7), (4, 3, 3, 3), "padding=1"),
    ((3, 6, 7), (4, 3, 1, 1), ""),
    ((1, 3, 6, 7), (4, 3, 1, 1), "stride=2"),
    ((1, 3, 4, 4), (2, 3, 1, 1), "padding=1"),
    ((1, 4, 9, 8), (6, 2, 3, 2), "stride=(2, 1), padding=(0, 3), dilation=(1, 2), groups=2"),
    ((2, 3, 8, 8), (6, 1, 3, 3), "stride=2, padding=1, groups=3"),
    ((1, 3, 8, 8), (5, 3, 4, 4), "stride=4"),
    ((1, 2, 5, 6), (3, 2, 2, 3), "padding='same', dilation=(3, 2)"),
    ((1, 2, 5, 6), (3, 2, 2, 3), "padding='valid', stride=2"),
    ((0, 2, 5, 6), (3, 2, 2, 3), ""),
    ((1, 2, 4, 5, 6), (3, 2, 3, 3, 3), "padding=1"),
    ((2, 5, 5, 6), (4, 1, 2, 1, 3), "stride=(2, 1, 3), groups=2"),
    ((1, 2, 3, 4, 3), (2, 2, 2, 2, 2), "padding='same'"),
]
TRANSPOSED = [
    ((2, 3, 7), (3, 4, 4), "stride=2, padding=1"),
    ((3, 7), (3, 4, 2), "stride=5, output_padding=3"),
    ((1, 3, 4, 5), (3, 2, 3, 3), "stride=2, padding=1, output_padding=1"),
    ((1, 3, 4, 5), (3, 2, 2, 2), "stride=2"),
    ((1, 3, 4, 5), (3, 2, 1, 1), ""),
    ((2, 4, 4, 5), (4, 3, 3, 2), "stride=(2, 3), padding=(2, 0), dilation=(2, 2), groups=2"),
    ((1, 2, 4, 5), (2, 1, 3, 3), "dilation=3, output_padding=2, groups=2"),
    ((1, 2, 3, 3, 4), (2, 3, 3, 2, 3), "stride=(1, 2, 2), padding=1"),
]


def convolve(name, x, weight, options, layout=lambda x: x, **checks):
    call = f"F.{name}{len(weight) - 2}d"
    x, weight = layout(floats(*x)), floats(*weight)
    spatial = weight.dim() - 2
    channels = 1 if "error" in checks else eval(f"{call}(x, weight, {options})").size(-spatial - 1)
    bias = "None" if "error" in checks else "b"
    code = f"{call}(x, w, {bias}, {options})"
    return case(code, x=x, w=weight, b=floats(channels), **checks)


def operands(dtype=torch.float32):
    sizes = {"x": (2, 2, 5, 5), "w": (3, 2, 3, 3), "b": (3,)}
    return {name: values(*shape, dtype=dtype) for name, shape in sizes.items()}


def small_network():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1),
        nn.ReLU(),
        nn.ConvTranspose2d(4, 2, 3, stride=2, output_padding=1),
        nn.Conv2d(2, 4, 2, stride=3, groups=2, bias=False),
        nn.Hardtanh(-0.1, 0.2),
        nn.Flatten(),
        nn.Linear(64, 5),
        nn.ReLU(),
        nn.Linear(5, 3),
    ).eval()


def for_mobile():
    optimized = optimize_for_mobile(torch.jit.script(small_network()))
    return optimized._save_to_buffer_for_lite_interpreter()


def for_mkldnn():
    network = nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.ReLU(), nn.Linear(5, 4)).eval()
    network[2] = mkldnn.MkldnnLinear(network[2], torch.float32)
    network[0] = mkldnn.MkldnnConv2d(network[0], torch.float32)
    archive = io.BytesIO()
    torch.jit.save(torch.jit.script(network), archive)
    return archive.getvalue()


GENERAL = "[2, 1], [1, 0], [1, 1], False, [0, 0], 1"

CASES = [
    *[convolve("conv", *each) for each in ORDINARY],
    *[convolve("conv_transpose", *each) for each in TRANSPOSED],
    *[convolve("conv", *ORDINARY[i], channels_last) for i in (5, 7, 10)],
    convolve("conv", (2, 3, 4, 5), (4, 3, 1, 1), "", channels_last),
    convolve("conv", *ORDINARY[9], strided),
    convolve("conv_transpose", *TRANSPOSED[2], channels_last),
    *[
        case("F.conv2d(x, w, b, padding=1)", **operands(dtype))
        for dtype in (torch.float64, torch.float16, torch.bfloat16, torch.complex64, torch.int64)
    ],
    case("F.conv2d(x, w)", x=floats(1, 2, 4, 4), w=channels_last(floats(3, 2, 3, 3))),
    case("F.conv2d(x, w, b[1:])", **operands(), error="bias"),
    case("F.conv2d(x.double(), w)", **operands(), error="dtype"),
    case("F.conv1d(x, w)", **operands(), error="dimensions"),
    convolve("conv", (1, 3, 5), (2, 2, 3), "", error="channels"),
    convolve("conv", (1, 2, 2), (2, 2, 3), "", error="larger input"),
    convolve("conv", (1, 2, 5), (2, 2, 3), "stride=0", error="stride"),
    convolve("conv", (1, 4, 5), (3, 2, 3), "groups=2", error="groups"),
    convolve("conv", (1, 2, 5), (2, 2, 3), "stride=2, padding='same'", error="stride"),
    convolve("conv", (1, 2, 5), (2, 2, 3), "padding='full'", error="valid"),
    convolve("conv_transpose", (1, 2, 5), (2, 2, 3), "output_padding=1", error="output_padding"),
    printed(f"torch.convolution(x, w, b, {GENERAL})", **operands()),
    printed(f"torch._convolution(x, w, b, {GENERAL}, False, False, True)", **operands()),
    printed(f"torch._convolution(x, w, None, {GENERAL}, False, False, True, True)", **operands()),
    printed('torch._convolution_mode(x, w, b, [1], "same", [2], 1)', **operands()),
    printed("torch.mkldnn_convolution(x, w, b, [1, 0], [2, 1], [1, 1], 1)", **operands()),
    printed(
        "torch.cudnn_convolution_relu(x, w, b, [2, 1], [1, 0], [1, 1], 1)",
        **operands(),
        answer=lambda x, w, b: F.conv2d(x, w, b, (2, 1), (1, 0)).relu(),
    ),
    printed(
        "torch.cudnn_convolution_add_relu(x, w, z, 2, b, [1, 1], [0, 0], [1, 1], 1)",
        **operands(),
        z=floats(2, 3, 3, 3),
        answer=lambda x, w, b, z: (F.conv2d(x, w, b) + 2 * z).relu(),
    ),
    case("torch.conv_tbc(x, w, b, 1)", x=floats(6, 2, 3), w=floats(3, 3, 4), b=floats(4)),
    case(
        "packed = torch.ops.prepacked.linear_clamp_prepack(w, None, 0, None)\n"
        "torch.ops.prepacked.linear_clamp_run(x, packed)",
        x=floats(2, 3),
        w=floats(4, 3),
    ),
    module_case("optimized for mobile", for_mobile(), x=floats(2, 2, 5, 5)),
    module_case("converted to oneDNN", for_mkldnn(), x=floats(2, 2, 5, 5)),
    module_case(
        "frozen", torch.jit.freeze(torch.jit.script(small_network())), x=floats(1, 2, 5, 5)
    ),
]
