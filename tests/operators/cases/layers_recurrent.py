"""Recurrent layers, their cells, and packed sequences."""

import torch
from authoring import case, floats, ints, module_case, strided, typed
from torch import Tensor, nn
from torch.nn.utils import rnn

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
FEATURES = 3
UNITS = 5
# Lengths and batch sizes stay on the CPU, so they can be read on every device.
AS_LIST = "torch.jit.annotate(List[int], counts.tolist())"


def weights(name, layers, directions, has_biases, width, dtype):
    gates = GATES[name] * UNITS
    shapes = []
    for layer in range(layers):
        one_pass = [(gates, directions * width if layer else FEATURES), (gates, width)]
        one_pass += [(gates,)] * 2 * has_biases + [(width, UNITS)] * (width != UNITS)
        shapes += one_pass * directions
    return typed("List[Tensor]", [floats(*shape, dtype=dtype) / 2 for shape in shapes])


def stack(name, x, layers=1, directions=1, has_biases=True, width=UNITS, batch=2, **rest):
    """`rest` may hold batch sizes, batch_first, dropout and checks."""
    dropout = rest.pop("dropout", 0.0)
    options = f"{has_biases}, {layers}, {dropout}, {dropout > 0}, {directions == 2}"
    state = "[h, c]" if name == "lstm" else "h"
    if "sizes" in rest:
        code = f"torch.{name}(x, sizes, {state}, p, {options})"
        rest |= {"on_cpu": ("sizes",), "sizes": torch.tensor(rest["sizes"])}
    else:
        code = f"torch.{name}(x, {state}, p, {options}, {rest.pop('batch_first', False)})"
    return case(
        code,
        x=x,
        h=strided(floats(layers * directions, batch, width, dtype=x.dtype)),
        c=floats(layers * directions, batch, UNITS, dtype=x.dtype),
        p=weights(name, layers, directions, has_biases, width, x.dtype),
        **rest,
    )


def cell(name, biases, batch=2, **checks):
    gates = GATES[name] * UNITS
    return case(
        f"torch.{name}_cell(x, {'[h, c]' if name == 'lstm' else 'h'}, w, u, {biases})",
        x=floats(2, FEATURES),
        h=floats(batch, UNITS),
        c=floats(batch, UNITS),
        w=floats(gates, FEATURES),
        u=floats(gates, UNITS),
        b=floats(gates),
        **checks,
    )


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(FEATURES, 4, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor):
        lengths = torch.tensor([2, 4, 1])
        packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        y, state = self.lstm(packed)
        return rnn.pad_packed_sequence(y, batch_first=True)[0], state


def pack(lengths, batch_first=False, **checks):
    return case(
        f"y, counts = torch._pack_padded_sequence(x, n, {batch_first}); y, {AS_LIST}",
        x=ints(4, 4, 2),
        n=torch.tensor(lengths),
        on_cpu=("n",),
        **checks,
    )


def unpack(options, **checks):
    return case(
        f"y, counts = torch._pad_packed_sequence(x, n, {options}); y, {AS_LIST}",
        x=floats(9, 2),
        n=torch.tensor([3, 3, 2, 1]),
        on_cpu=("n",),
        **checks,
    )


SEQUENCE = floats(4, 2, FEATURES)
PACKED = {"x": floats(9, FEATURES), "sizes": [3, 3, 2, 1], "batch": 3}

CASES = [
    *[stack(name, SEQUENCE) for name in GATES],
    *[stack(name, floats(2, 4, FEATURES), 2, 2, batch_first=True) for name in GATES],
    *[stack(name, strided(SEQUENCE), 2, has_biases=False) for name in ("lstm", "gru")],
    *[stack(name, layers=2, directions=2, **PACKED) for name in GATES],
    stack("lstm", SEQUENCE, 2, 2, width=2),
    stack("lstm", has_biases=False, width=2, **PACKED),
    *[stack("gru", SEQUENCE.to(dtype)) for dtype in (torch.float64, torch.bfloat16)],
    stack("lstm", floats(4, 0, FEATURES), batch=0),
    stack("gru", SEQUENCE, 2, dropout=1.0),
    stack("gru", SEQUENCE, 2, dropout=0.5, shape_only=True),
    stack("gru", SEQUENCE, batch=3, error="hidden state"),
    stack("gru", floats(4, 2, 7), error="features"),
    stack("gru", floats(0, 2, FEATURES), error="one step"),
    stack("gru", floats(5, FEATURES), sizes=[3, 3], batch=3, error="rows"),
    *[cell(name, biases) for name in GATES for biases in ("b, -b", "None, None")],
    cell("gru", "b, b", batch=3, error="hidden state"),
    module_case("packed LSTM", Packed(), x=floats(3, 4, FEATURES), cpu_only=True),
    module_case("traced GRU", torch.jit.trace(nn.GRU(FEATURES, 4), SEQUENCE), x=SEQUENCE),
    pack([4, 2, 2, 1]),
    pack([3, 3, 3, 3], batch_first=True),
    pack([1, 2, 2, 1], error="sorted"),
    pack([2, 2, 1, 0], error="greater than 0"),
    pack([2, 1], error="lengths"),
    unpack("False, 0.0, -1"),
    unpack("True, -1.5, 6"),
    unpack("True, 0.0, 2", error="total_length"),
    *[
        case(f"torch._C._nn.pad_sequence([a, b, a[:0]], {options})", a=ints(2, 3), b=ints(4, 3))
        for options in ("False", "True, 7.0", "True, -1.0, 'left'")
    ],
]
