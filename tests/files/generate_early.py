"""Writes fixtures/1.N with PyTorch 1.0, 1.1, 1.2, 1.3 or 1.4, and that release's answers."""

import json
from typing import Dict, List, Optional, Tuple

import torch
from fixture import INPUT, Folder, archive_of, rezip, unzip
from torch import Tensor, nn
from torch.jit import ScriptModule, script_method

MINOR = int(torch.__version__.split(".")[1])


class Layers(ScriptModule):
    """Submodules, buffers and the training flag."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 2)
        self.linear.weight.data = torch.arange(6.0).view(3, 2).t()
        self.linear.bias.data = self.linear.weight.data[:, 2]
        self.dropout = nn.Dropout(1.0)
        self.register_buffer("shift", torch.tensor([1, -2], dtype=torch.int16))

    @script_method
    def forward(self, x: Tensor) -> Tensor:
        return self.dropout(self.linear(x)) + self.shift.float()


class Traced(nn.Module):
    """Constants, a device literal and integer division."""

    def forward(self, x: Tensor) -> Tuple[Tensor, Tensor]:
        return x * torch.tensor([1.0, 2.0, 4.0]) + torch.ones(x.size(0), 3), (x * 3).long() / 2


class Masks(ScriptModule):
    """Comparisons gave uint8."""

    @script_method
    def forward(self, x: Tensor) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
        positive = x > 0
        if x.dim() > 1:
            x = x.clone().masked_fill_(x.abs() > 2, 9.0)
        return positive + (x > 1), 1 - positive, torch.where(positive, x, -x), x[positive]


class Respelled(ScriptModule):
    """An absent bias, an index that skips a dimension, and argmax."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3, bias=False)
        self.linear.weight.data = torch.eye(3)
        self.pick = torch.jit.trace(lambda x: x[:, [2, 0]].argmax(1), INPUT)

    @script_method
    def forward(self, x: Tensor) -> Tensor:
        return self.pick(self.linear(x))


class Forks(ScriptModule):
    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(3.0))

    @script_method
    def scale(self, x: Tensor) -> Tensor:
        return x * self.gain

    @script_method
    def forward(self, x: Tensor) -> Tensor:
        return torch.jit._wait(torch.jit._fork(self.scale, x)) + x


class Attributes(ScriptModule):
    def __init__(self) -> None:
        super().__init__()
        self.sizes = torch.jit.Attribute([-3, 127, 200, -(2**40)], List[int])
        self.pair = torch.jit.Attribute((0.5, "größe"), Tuple[float, str])
        self.table = torch.jit.Attribute({"row": INPUT[1]}, Dict[str, Tensor])

    @script_method
    def forward(self, x: Tensor) -> Tuple[Tensor, List[int], Tuple[float, str]]:
        return x + self.table["row"], self.sizes, self.pair


class Counter:
    def __init__(self, x: Tensor, step: int) -> None:
        self.total = x * 2
        self.steps = [step, step + 1]


class Holder:
    def __init__(self, x: Tensor) -> None:
        self.counter = Counter(x, 4)


def with_classes() -> ScriptModule:
    """Classes declared no fields."""
    torch.jit.script(Counter)
    torch.jit.script(Holder)

    class Classes(ScriptModule):
        @script_method
        def forward(self, x: Tensor) -> Tuple[Tensor, List[int]]:
            counter = Holder(x).counter
            return counter.total, counter.steps

    return Classes()


def with_state() -> ScriptModule:
    class State(ScriptModule):
        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("levels", torch.quantize_linear(INPUT, 0.5, 3, torch.qint8))
            self.limit = torch.jit.Attribute(None, Optional[int])

        @script_method
        def __getstate__(self) -> Tuple[Tensor, int]:
            return self.levels, 7

        @script_method
        def __setstate__(self, state: Tuple[Tensor, int]) -> None:
            self.levels = state[0]
            self.limit = state[1]

        @script_method
        def forward(self, x: Tensor) -> Tuple[Tensor, Optional[int]]:
            return x + self.levels.dequantize(), self.limit

    return State()


def add_spoiled(folder: Folder) -> None:
    records = unzip(archive_of(Layers()))
    for name, field, value, words in [
        ("past_record", "offset", "100", "tensor 0 of model.json"),
        ("overflowing", "strides", [str(2**62)] * 2, "tensor 0 of model.json"),
        ("strings", "dataType", "STRING", "dataType"),
        ("no_record", "data", {"key": "tensors/99"}, "tensors/99 is missing"),
    ]:
        model = json.loads(records["archive/model.json"])
        model["tensors"][0][field] = value
        spoiled = {**records, "archive/model.json": json.dumps(model).encode()}
        folder.add(name + ".pt", rezip(spoiled), "refuse model", words)
    nested = b'{"mainModule":' + b'{"submodules":[' * 5000 + b"]}" * 5000 + b"}"
    spoiled = {**records, "archive/model.json": nested}
    folder.add("nested.pt", rezip(spoiled), "refuse model", "model.json is damaged")


def main() -> None:
    folder = Folder(f"1.{MINOR}")
    folder.add_model("layers.pt", Layers().eval())
    folder.add_model("traced.pt", torch.jit.trace(Traced(), INPUT))
    folder.add_model("forks.pt", Forks())
    if MINOR == 0:
        folder.add_model("respelled.pt", Respelled())
    if MINOR <= 1:
        folder.add_model("masks.pt", Masks())
    if MINOR >= 1:
        folder.add_model("attributes.pt", Attributes())
        folder.add_model("classes.pt", with_classes())
    if MINOR == 1:
        add_spoiled(folder)
    if MINOR == 2:
        folder.add_model("state.pt", with_state())


if __name__ == "__main__":
    main()
