"""Cases written by an old PyTorch: python vintage.py OUT_DIR, with 1.1, 1.6 or 1.10.

The group is named after the version, and the right answer is the one that version gives.
Keeps to Python 3.7.
"""

import sys
import warnings
from typing import Any, Dict, List, Optional, Tuple

import torch
import torch.nn.functional as F
from authoring import ON_CPU, Group, saved_on
from torch import Tensor, nn, randn

VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])

# Before 1.2, a module is scripted by deriving from ScriptModule and marking its methods.
Module = torch.jit.ScriptModule if VERSION < (1, 2) else nn.Module
method = torch.jit.script_method if VERSION < (1, 2) else lambda function: function


def script(module: nn.Module) -> Any:
    return module.eval() if VERSION < (1, 2) else torch.jit.script(module.eval())


def trace(module: nn.Module, *inputs: Any) -> Any:
    return torch.jit.trace(module.eval(), inputs)


class Mlp(Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(4, 6)
        self.dropout = nn.Dropout(0.0)
        self.output = nn.Linear(6, 3)

    @method
    def forward(self, x: Tensor) -> Tensor:
        return F.log_softmax(self.output(self.dropout(F.relu(self.hidden(x)))), dim=1)


class ConvNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2)
        )
        self.head = nn.Linear(4, 3)
        self.features(randn(4, 2, 6, 6))  # Gives the norm statistics of its own.

    def forward(self, x: Tensor) -> Tensor:
        return self.head(F.adaptive_avg_pool2d(self.features(x), 1).view(x.size(0), -1))


class ScriptedConvNet(Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 3, 3, stride=2)
        self.norm = nn.BatchNorm2d(3)
        self.norm(randn(4, 3, 2, 2))

    @method
    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(torch.tanh(self.norm(self.conv(x))), [2, 2]).flatten(1)


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(9, 3)
        self.lstm = nn.LSTM(3, 4, num_layers=2, bidirectional=True)

    def forward(self, tokens: Tensor) -> Tuple[Tensor, Tensor]:
        output, (_, cell) = self.lstm(self.embed(tokens))
        return output, cell


class ScriptedLstm(Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(3, 4, batch_first=True)

    @method
    def forward(self, x: Tensor) -> Tuple[Tensor, Tensor]:
        output, state = self.lstm(x)
        return output, state[0]


class ControlFlow(Module):
    @method
    def forward(self, x: Tensor, n: int, bias: Optional[Tensor]) -> Tuple[Tensor, int, List[int]]:
        rows, odd = [], torch.jit.annotate(List[int], [])
        for i in range(x.size(0)):
            if bool(x[i].sum() > 0):
                rows.append(x[i] * 2)
            else:
                rows.append(-x[i])
        steps = 0
        while n > 1:
            if n % 2 == 1:
                odd.append(n)
            n = n // 2
            steps += 1
        y = torch.stack(rows)
        if bias is not None:
            y = y + bias
        return y, steps, odd


class Attributes(torch.jit.ScriptModule):
    """Written as every version allows. 1.1 keeps such attributes in attributes.pkl."""

    __constants__ = ["gain", "layers"]

    def __init__(self) -> None:
        super().__init__()
        self.gain = 0.25
        self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 2)])
        self.register_buffer("mean", randn(4))
        self.sizes = torch.jit.Attribute([1, 300, -70000], List[int])
        self.names = torch.jit.Attribute(["cat", "dog"], List[str])
        self.shifts = torch.jit.Attribute({"out": randn(2)}, Dict[str, Tensor])

    @torch.jit.script_method
    def forward(self, x: Tensor) -> Tuple[Tensor, List[int], str]:
        x = x - self.mean
        for layer in self.layers:
            x = layer(x) * self.gain
        return x + self.shifts["out"], self.sizes, self.names[1]


class Constants(nn.Module):
    """Traced, it has tensor constants and device literals."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(4, 3)
        self.table = randn(3)

    def forward(self, x: Tensor) -> Tensor:
        y = self.linear(x) * self.table + torch.ones(x.size(0), 3, device=x.device)
        return y.masked_fill(y < 1, -1.5) / 3 + torch.tensor([1.0, 2.0, 3.0])


class Division(Module):
    """Dividing integer tensors truncates in 1.1, is an error in 1.6 and is true division in 1.10."""

    @method
    def forward(self, a: Tensor, b: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
        return a / b, torch.div(a, 2), a.float() / b.float()


class Full(Module):
    """An int fill gives floats in 1.1, is an error in 1.6 and gives ints in 1.10."""

    @method
    def forward(self, size: List[int]) -> Tuple[Tensor, Tensor]:
        return torch.full(size, 7), torch.full(size, 0.5)


class FloatFull(Module):
    @method
    def forward(self, size: List[int]) -> Tuple[Tensor, Tensor]:
        return torch.full(size, 7, dtype=torch.long), torch.full(size, 0.5)


class Spaces(Module):
    """steps defaulted to 100 until 1.11."""

    @method
    def forward(self, end: float) -> Tuple[Tensor, Tensor, Tensor]:
        return torch.linspace(0.0, end), torch.logspace(0.0, end), torch.linspace(0.0, end, 5)


class Gelu(Module):
    """gelu came in 1.2 and had no `approximate` until 1.12."""

    @method
    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x)


def write_models(group: Group) -> None:
    x, images, tokens = randn(2, 4), randn(2, 2, 6, 6), torch.tensor([[1, 8], [4, 0], [2, 2]])
    mlp = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Dropout(), nn.Linear(6, 2))
    for name, about, model, inputs in [
        ("traced_mlp", "A traced perceptron.", trace(mlp, x), [randn(3, 4)]),
        ("scripted_mlp", "A scripted perceptron.", script(Mlp()), [x]),
        (
            "traced_conv",
            "A traced conv net, on another batch size.",
            trace(ConvNet(), images[:1]),
            [images],
        ),
        ("scripted_conv", "A scripted conv net.", script(ScriptedConvNet()), [images]),
        (
            "traced_lstm",
            "A traced bidirectional LSTM of two layers.",
            trace(Tagger(), tokens),
            [tokens],
        ),
        ("scripted_lstm", "A scripted LSTM.", script(ScriptedLstm()), [randn(2, 5, 3)]),
        (
            "control_flow",
            "Branches, loops and an Optional.",
            script(ControlFlow()),
            [randn(5, 4), 23, randn(4)],
        ),
        ("attributes", "Constants, a buffer and container attributes.", Attributes().eval(), [x]),
        ("constants", "Tensor constants of a trace.", trace(Constants(), x), [x]),
    ]:
        group.run(name, about, model, inputs)
    group.run(
        "cuda", "A trace saved on cuda:0.", trace(Constants(), x), [x], saved_on("cuda:0"), ON_CPU
    )


def write_changed_operators(group: Group) -> None:
    a, b = torch.tensor([7, -7, 1, 9]), torch.tensor([2, 2, 3, -4])
    refuses_ints = VERSION == (1, 6)
    inputs = [a.double(), b] if refuses_ints else [a, b]
    group.run("div", "Division means what it did in this version.", script(Division()), inputs)
    full = FloatFull() if refuses_ints else Full()
    group.run("full", "full picks the dtype that it did in this version.", script(full), [[2, 3]])
    group.run("linspace", "linspace and logspace without steps.", script(Spaces()), [2.0])
    if VERSION >= (1, 2):
        group.run("gelu", "gelu before it had a second argument.", script(Gelu()), [randn(8) * 2])


def write_checkpoints(group: Group) -> None:
    model = ConvNet()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    model(randn(2, 2, 6, 6)).sum().backward()
    optimizer.step()
    momentum = [optimizer.state[parameter] for parameter in model.parameters()]
    state = {
        "epoch": 2,
        "model": model.state_dict(),
        "momentum": momentum,
        "best": nn.Parameter(randn(3, 2).t()),
    }
    group.load("checkpoint", "A checkpoint in this version's default format.", state)
    group.load(
        "checkpoint_cuda",
        "A state_dict saved on cuda:1.",
        model.state_dict(),
        saved_on("cuda:1"),
        ON_CPU,
    )


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    group = Group(sys.argv[1], "v{}_{}".format(*VERSION))
    write_models(group)
    write_changed_operators(group)
    write_checkpoints(group)


if __name__ == "__main__":
    main()
