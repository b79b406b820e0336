"""Quantized layers with weights: linear, convolution, recurrent and embedding."""

import dataclasses
import io
import pickletools
import zipfile

import torch
from authoring import case, floats, ints, module_case, strided, uniform
from generate import pack
from torch import nn
from torch.ao import quantization
from torch.ao.nn import quantized as nnq

Q = "torch.ops.quantized."
STEP = {"tolerance": 1}  # PyTorch's own engines round halves in different ways.
torch.backends.quantized.engine = "fbgemm"


def activations(*sizes):
    """Below 128, where PyTorch's kernels for CPUs without VNNI cannot saturate."""
    return torch.quantize_per_tensor(floats(*sizes).clamp(-2, 2), 0.033, 61, torch.quint8)


def weights(*sizes, zero_point=0):
    return torch.quantize_per_tensor(floats(*sizes), 0.024, zero_point, torch.qint8)


def per_channel(*sizes):
    scales = uniform(sizes[0], low=0.02, high=0.04)
    return torch.quantize_per_channel(floats(*sizes), scales, ints(sizes[0]), 0, torch.qint8)


PACKED = f"{Q}linear_prepack(w, b)"
HALVES = f"{Q}linear_prepack_fp16(w, b)"
LINEAR = [
    *[
        each
        for w, b in (
            (weights(19, 13), floats(19)),
            (weights(5, 13, zero_point=4), None),
            (per_channel(19, 13), floats(19)),
        )
        for each in (
            case(f"{Q}linear(x, {PACKED}, 0.09, 120)", x=activations(2, 4, 13), w=w, b=b, **STEP),
            case(f"{Q}linear_relu(x, {PACKED}, 0.09, 20)", x=activations(3, 13), w=w, b=b, **STEP),
            case(f"{Q}linear_dynamic(x, {PACKED}, True)", x=floats(2, 4, 13), w=w, b=b),
            case(f"{Q}linear_relu_dynamic(x, {PACKED}, True)", x=strided(floats(3, 13)), w=w, b=b),
            case(f"{Q}linear_unpack({PACKED})", w=w, b=b, any_layout=True),
        )
    ],
    case(f"{Q}linear_dynamic(x, {PACKED}, True)", x=floats(0, 4), w=weights(3, 4), b=None),
    case(f"{Q}linear_dynamic(x, {PACKED})", x=torch.zeros(2, 4), w=weights(3, 4), b=floats(3)),
    case(f"{Q}linear_dynamic(x, {PACKED})", x=floats(2, 5), w=weights(3, 4), b=None, error="size"),
    case(f"{Q}linear(x, {PACKED}, 1.0, 0)", x=floats(2, 4), w=weights(3, 4), b=None, error="Stub"),
    case(f"{PACKED}.bias()", w=weights(3, 4), b=floats(2), error="bias"),
    case(f"{PACKED}.unpack()", w=weights(3, 4), b=floats(3), any_layout=True),
    case(
        f"{Q}linear_with_input_q_dq_qweight_dq_output_fp32(x, 0.05, 60, {PACKED})",
        x=floats(3, 8),
        w=weights(4, 8),
        b=floats(4),
    ),
    case(f"{Q}linear_dynamic_fp16(x, {HALVES})", x=floats(3, 8), w=floats(5, 8), b=floats(5)),
    case(f"{Q}linear_relu_dynamic_fp16(x, {HALVES})", x=floats(3, 8), w=floats(5, 8), b=None),
    case(f"w = w * 5e4; {Q}linear_unpack_fp16({HALVES})", w=floats(5, 8), b=None, tolerance=0),
]


def convolution(name, x, w, stride=1, padding=0, dilation=1, groups=1, extra=None, run=None):
    rank = x.dim() - 2
    settings = [stride, padding, *([] if extra is None else [extra]), dilation]
    lists = ", ".join(str([each] * rank) for each in settings)
    packed = f"{Q}{name.removesuffix('_relu')}_prepack(w, b, {lists}, {groups})"
    b = floats(w.size(0) if extra is None else w.size(1) * groups)
    if run is not None:
        return case(run.format(packed), x=x, w=w, b=b, any_layout=True)
    return case(f"{Q}{name}(x, {packed}, 0.15, 110)", x=x, w=w, b=b, **STEP)


CONVOLUTIONS = [
    convolution("conv1d", activations(2, 3, 11), weights(5, 3, 3), stride=2, padding=1),
    convolution("conv1d_relu", activations(2, 4, 11), per_channel(6, 2, 2), dilation=2, groups=2),
    convolution("conv2d", activations(2, 3, 7, 6), weights(17, 3, 3, 2), padding=2),
    convolution("conv2d", activations(1, 8, 5, 5), per_channel(4, 8, 1, 1), stride=2),
    convolution("conv2d", activations(0, 2, 5, 5), weights(4, 2, 3, 3)),
    convolution("conv2d_relu", activations(1, 8, 6, 6), per_channel(8, 1, 3, 3), 2, 1, groups=8),
    convolution("conv2d", activations(1, 3, 6, 6), weights(6, 1, 3, 3, zero_point=-5), groups=3),
    convolution("conv3d", activations(1, 2, 4, 4, 5), weights(3, 2, 2, 3, 2), padding=1),
    convolution("conv_transpose1d", activations(2, 3, 5), weights(3, 4, 3), 2, 1, extra=1),
    convolution("conv_transpose2d", activations(1, 4, 3, 4), weights(4, 3, 2, 3), 2, extra=0),
    convolution("conv_transpose2d", activations(1, 4, 4, 4), weights(4, 3, 3, 3), 3, 3, 1, 2, 2),
    convolution("conv_transpose3d", activations(1, 2, 2, 3, 2), weights(2, 3, 2, 2, 2), extra=0),
    convolution("conv1d", activations(1, 2, 4), per_channel(3, 2, 2), run=Q + "conv1d_unpack({})"),
    convolution(
        "conv2d",
        activations(1, 2, 4, 4),
        per_channel(4, 1, 2, 2),
        *(2, 1, 3, 2),
        run="p = {}; p.unpack(), p.stride(), p.padding(), p.dilation(), p.groups(), "
        + f"p.transpose(), {Q}conv2d_output_padding(p)",
    ),
    case(
        f"{Q}conv2d_dynamic(x, {Q}conv2d_prepack(w, b, [1, 1], [1, 1], [1, 1], 1), True)",
        x=floats(1, 3, 4, 4),
        w=weights(4, 3, 3, 3),
        b=floats(4),
    ),
    case(
        f"{Q}conv2d(x, {Q}conv2d_prepack(w, None, [1, 1], [0, 0], [1, 1], 1), 1.0, 0)",
        x=activations(1, 2, 4, 4),
        w=weights(4, 3, 3, 3),
        error="channels",
    ),
]


def early_linear(x, w, b):
    integers, sums, scale, zero_point = torch.fbgemm_linear_quantize_weight(w)
    return {"x": x, "w": integers, "sums": sums, "s": scale, "z": zero_point, "b": b}


def early_cell(name, gates, state):
    inputs = {"x": floats(2, 5), "h": floats(2, 3)}
    for side, size in (("0", 5), ("1", 3)):
        layer = early_linear(None, floats(gates * 3, size), floats(gates * 3))
        inputs |= {key + side: value for key, value in layer.items() if key != "x"}
    packed = ", ".join(f"torch.fbgemm_pack_quantized_matrix(w{side})" for side in "01")
    rest = f"w0, w1, b0, b1, {packed}, sums0, sums1, s0, s1, z0, z1"
    return case(f"torch.quantized_{name}_cell(x, {state}, {rest})", **inputs)


# As PyTorch 1.3 to 1.5 print it: packed parameters are tensors, and a convolution has 8 arguments.
EARLY_SOURCE = """\
op_version_set = 1
class Early(Module):
  __parameters__ = []
  conv : Tensor
  gates : Tensor
  def __getstate__(self: __torch__.Early) -> Tuple[Tensor, Tensor]:
    w, _0 = ops.quantized.conv_unpack(self.conv)
    u, _1 = ops.quantized.linear_unpack(self.gates)
    return (w, u)
  def __setstate__(self: __torch__.Early, state: Tuple[Tensor, Tensor]) -> None:
    self.conv = ops.quantized.conv_prepack((state)[0], None, [1, 1], [1, 1], [1, 1], 1)
    self.gates = ops.quantized.linear_prepack((state)[1], None)
    return None
  def forward(self: __torch__.Early, x: Tensor, h: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    y = ops.quantized.conv2d_relu(x, self.conv, [1, 1], [1, 1], [1, 1], 1, 0.15, 110)
    z = ops.quantized.linear(x, self.gates, 0.15, 110)
    _2, _3, _4 = torch.quantized_lstm(h, [h, h], [self.gates, self.gates], True, 1, 0., False,
      False, False, dtype=12, use_dynamic=True)
    return (y, z, _2)
"""


def early_module():
    """PyTorch 2.10 cannot run this code, so the answer comes from today's operators."""
    ops = torch.ops.quantized
    w, u = weights(3, 2, 3, 3), torch.quantize_per_tensor(floats(16, 4), 0.06, 0, torch.qint8)

    def answer(x, h):
        conv = ops.conv2d_prepack(w, None, [1, 1], [1, 1], [1, 1], 1)
        gates = ops.linear_prepack(u, None)
        cell = ops.make_quantized_cell_params_dynamic(gates, gates, h, h, False)
        states = torch.quantized_lstm(h, [h, h], [cell], True, 1, 0.0, False, False, False)
        return ops.conv2d_relu(x, conv, 0.15, 110), ops.linear(x, gates, 0.15, 110), states[0]

    holder = nn.Module()
    holder.state = (w, u)
    saved = zipfile.ZipFile(io.BytesIO(torch.jit.script(holder).save_to_buffer()))
    records = {name.split("/", 1)[1]: saved.read(name) for name in saved.namelist()}
    # The holder's tuple, from just after its name to its end, becomes the state of an Early.
    pickle = records["data.pkl"]
    steps = list(pickletools.genops(pickle))
    start = next(i for i, step in enumerate(steps) if step[1] == "state") + 2
    end = max(i for i, step in enumerate(steps) if step[0].name == "TUPLE2") + 1
    state = pickle[steps[start][2] : steps[end][2]]
    records = {name: content for name, content in records.items() if "code/" not in name}
    records["data.pkl"] = b"\x80\x02c__torch__\nEarly\n)\x81" + state + b"b."
    records["code/__torch__.py"] = EARLY_SOURCE.encode()
    made = module_case("early", pack(records), x=activations(1, 2, 4, 4), h=floats(1, 2, 4))
    return dataclasses.replace(made, answer=answer)


EARLY = [
    early_module(),
    early_cell("lstm", 4, "[h, h]"),
    early_cell("gru", 3, "h"),
    case(
        "torch.fbgemm_linear_int8_weight_fp32_activation("
        "x, w, torch.fbgemm_pack_quantized_matrix(w), sums, s, z, b)",
        **early_linear(floats(3, 8), floats(5, 8), floats(5)),
    ),
    case(
        "torch.fbgemm_linear_fp16_weight(x, torch.fbgemm_pack_gemm_matrix_fp16(w), b)",
        x=floats(3, 8),
        w=floats(5, 8),
        b=floats(5),
    ),
]


class Packed(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor, lengths: torch.Tensor):
        output, state = self.layer(nn.utils.rnn.pack_padded_sequence(x, lengths))
        return output.data, state


def traced(layer, *inputs, dtype=torch.qint8):
    """The layer's packed parameters are objects in the file."""
    model = layer if isinstance(layer, Packed) else nn.Sequential(layer)
    return torch.jit.trace(quantization.quantize_dynamic(model, dtype=dtype).eval(), inputs)


def dynamic(name, layer, x, dtype=torch.qint8):
    return module_case(name, traced(layer, x, dtype=dtype), x=x)


def packed_sequences(name, layer):
    x, lengths = floats(4, 3, 5), torch.tensor([4, 2, 2])
    module = traced(Packed(layer), x, lengths)
    return module_case(name, module, x=x, lengths=lengths, on_cpu=("lengths",))


RECURRENT = [
    dynamic("lstm", nn.LSTM(5, 6, 2, bidirectional=True), floats(4, 2, 5)),
    dynamic("lstm, batch first", nn.LSTM(5, 6, batch_first=True), floats(2, 3, 5)),
    dynamic("lstm, float16", nn.LSTM(5, 6), floats(3, 2, 5), torch.float16),
    dynamic("gru", nn.GRU(5, 6, 2, bidirectional=True), floats(4, 2, 5)),
    packed_sequences("packed lstm", nn.LSTM(5, 6, bidirectional=True)),
    packed_sequences("packed gru", nn.GRU(5, 6)),
    dynamic("lstm cell", nn.LSTMCell(5, 6), floats(2, 5)),
    dynamic("gru cell", nn.GRUCell(5, 6), floats(2, 5)),
    dynamic("tanh cell", nn.RNNCell(5, 6), floats(2, 5)),
    dynamic("relu cell", nn.RNNCell(5, 6, nonlinearity="relu"), floats(2, 5)),
]


def table(layer, kind, config):
    layer.qconfig = config
    converted = kind.from_float(layer)
    converted.dtype = config.weight().dtype
    return converted


def bag_inputs():
    return {"i": ints(7, low=0, high=9), "o": torch.tensor([0, 2, 2, 6])}


BYTES = quantization.float_qparams_weight_only_qconfig
NIBBLES = quantization.float_qparams_weight_only_qconfig_4bit
EMBEDDINGS = [
    *[
        each
        for name, config in (("8 bits", BYTES), ("4 bits", NIBBLES))
        for each in (
            module_case(
                f"embedding, {name}",
                table(nn.Embedding(9, 8), nnq.Embedding, config),
                i=ints(2, 3, low=0, high=9),
            ),
            module_case(
                f"bag, {name}",
                table(nn.EmbeddingBag(9, 8, include_last_offset=True), nnq.EmbeddingBag, config),
                i=ints(7, low=0, high=9),
                o=torch.tensor([0, 2, 2, 7]),
            ),
        )
    ],
    *[
        each
        for name in (f"{Q}embedding_bag_{bits}" for bits in ("byte", "4bit", "2bit"))
        for bags in [f"{name}_rowwise_offsets({name}_prepack(w), i"]
        for each in (
            case(f"{name}_prepack(w)", w=floats(3, 8)),
            case(f"{name}_unpack({name}_prepack(w))", w=floats(3, 8)),
            case(f"{bags}, o)", w=floats(9, 8), **bag_inputs()),
            case(f"{bags})", w=floats(9, 8), i=ints(2, 3, low=0, high=9)),
            case(
                f"{bags}, o, False, 0, True, weights, rows)",
                w=floats(5, 8),
                weights=floats(7),
                rows=torch.tensor([0, -1, 1, 2, -1, -1, 3, 4, -1], dtype=torch.int32),
                **bag_inputs(),
            ),
            case(f"{bags}, o)", w=floats(1, 8), **bag_inputs(), error="range"),
        )
    ],
]


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(3, 8, 3, padding=1)
        self.second = nn.Conv2d(8, 8, 3, groups=8, padding=1)
        self.head = nn.Linear(8, 4)
        self.sum = nnq.FloatFunctional()

    def forward(self, x):
        x = self.first(x)
        return self.head(self.sum.add_relu(x, self.second(x)).mean([2, 3]))


def static_model():
    model = quantization.QuantWrapper(Small()).eval()
    model.qconfig = quantization.QConfig(
        quantization.MinMaxObserver.with_args(reduce_range=True),
        quantization.default_per_channel_weight_observer,
    )
    model = quantization.prepare(model)
    model(floats(8, 3, 5, 5))
    return quantization.convert(model).module


def on_engine(engine, cases):
    """Cases for operators that only that engine has."""

    def answer_of(code):
        def answer(*inputs):
            torch.backends.quantized.engine = engine
            try:
                return code(*inputs)
            finally:
                torch.backends.quantized.engine = "fbgemm"

        return answer

    return [
        dataclasses.replace(
            module_case(code.__name__, torch.jit.script(code).save_to_buffer(), **inputs, **STEP),
            answer=answer_of(code),
        )
        for code, inputs in cases
    ]


def fused_linear(x, w):
    packed = torch.ops.quantized.linear_prepack(w, None)
    leaky = torch.ops.quantized.linear_leaky_relu(x, packed, 0.05, 60, 0.2)
    return leaky, torch.ops.quantized.linear_tanh(x, packed, 0.01, 128)


def fused_sum(x, w):
    packed = torch.ops.quantized.conv2d_prepack(w, None, [1, 1], [1, 1], [1, 1], 1)
    return torch.ops.quantized.conv2d_add_relu(x, x.clone(), packed, 0.1, 0)


def signed_linear(x, w):
    return torch.ops.quantized.linear(x, torch.ops.quantized.linear_prepack(w, None), 0.07, -20)


OTHER_ENGINES = [
    *on_engine(
        "onednn",
        [
            (fused_linear, {"x": activations(3, 8), "w": weights(5, 8)}),
            (fused_sum, {"x": activations(1, 3, 4, 4), "w": weights(3, 3, 3, 3)}),
        ],
    ),
    *on_engine(
        "qnnpack", [(signed_linear, {"x": weights(3, 8, zero_point=9), "w": weights(5, 8)})]
    ),
]

MODELS = [
    module_case("static, scripted", static_model(), x=activations(2, 3, 5, 5), **STEP),
    module_case(
        "static, frozen",
        torch.jit.freeze(torch.jit.script(static_model())),
        x=activations(2, 3, 5, 5),
        **STEP,
    ),
]

CASES = [*LINEAR, *CONVOLUTIONS, *EARLY, *OTHER_ENGINES, *RECURRENT, *EMBEDDINGS, *MODELS]
