"""What models in the field do beside arithmetic: print tensors, seed themselves, cast and prune."""

import torch
from authoring import bools, case, floats, ints, module_case
from torch import nn
from torch.ao.nn import quantized
from torch.ao.nn.sparse import quantized as sparse

CASES = [
    *(
        case("str(x)", x=x, needs_data=True, cpu_only=True)
        for x in (
            floats(),
            floats(3),
            floats(2, 3) * 1e6,
            floats(2, 2, 2) / 1e3,
            ints(2, 3),
            bools(2),
            floats(0, 2),
        )
    ),
    case("'got {} and {}'.format(x, [x, x])", x=floats(2), needs_data=True, cpu_only=True),
    case(
        "if x.sum() > 0:\n  raise ValueError('bad {}'.format(x))\nx",
        x=torch.tensor([1.5, 2.25]),
        needs_data=True,
        error="2.25",
    ),
    *(
        case(f"torch.manual_seed(7)\n({draw}, torch.rand_like(x))", x=floats(3))
        for draw in (
            "torch.rand(5)",
            "torch.randn(5)",
            "torch.randn(4, 9)",
            "torch.randn(20, dtype=torch.float64)",
            "torch.randint(3, 90, [6])",
            "torch.randperm(7)",
            "torch.empty_like(x).uniform_(-2., 3.)",
            "torch.empty_like(x).normal_(1., 2.)",
        )
    ),
    case(
        "g = torch.Generator()\ng.manual_seed(3)\n"
        "(torch.rand([4], generator=g), torch.randn([20], generator=g))"
    ),
    case(
        "torch.ops.aten.nested_to_padded_tensor("
        "torch._nested_tensor_from_tensor_list([a, b]), 0.5)",
        a=floats(2, 3),
        b=floats(1, 2),
    ),
    case(
        "y = torch.empty(0)\ntorch.ops.aten.linalg_cross(x, x.flip(0), out=y)\ny",
        x=floats(3),
        cpu_only=True,
    ),
]


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 3)

    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            y = torch.mm(x, self.layer.weight.t())
            with torch.autocast("cpu", dtype=torch.bfloat16, enabled=False):
                z = torch.mm(x, x.t())
        return y, z, torch.mm(x, x.t())


# TorchScript casts only once it optimizes, so the eager module gives the answer.
MIXED = Mixed()
CASES.append(module_case("autocast", MIXED, answer=MIXED, x=floats(2, 4), cpu_only=True))

torch.backends.quantized.engine = "fbgemm"
PRUNED = floats(4, 8) * torch.tensor([1, 0, 0, 1, 1, 1, 0, 1]).view(4, 2).repeat_interleave(4, 1)
for scheme, weight in (
    ("tensor", torch.quantize_per_tensor(PRUNED, 0.05, 0, torch.qint8)),
    (
        "channel",
        torch.quantize_per_channel(
            PRUNED,
            torch.tensor([0.05, 0.04, 0.03, 0.1]),
            torch.zeros(4, dtype=torch.int64),
            0,
            torch.qint8,
        ),
    ),
):
    layer = sparse.Linear(8, 4, 1, 4)
    layer.set_weight_bias(weight, floats(4), 1, 4)
    layer.scale, layer.zero_point = 0.1, 128
    model = nn.Sequential(quantized.Quantize(0.1, 64, torch.quint8), layer, quantized.DeQuantize())
    CASES.append(
        module_case(
            f"quantized in sparse blocks, per {scheme}",
            model,
            x=floats(2, 8),
            any_layout=True,
            needs_data=True,
        )
    )
