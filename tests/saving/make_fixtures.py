"""Writes the files in fixtures/, with PyTorch 2.10.

Two come from elsewhere: retired.pt from make_retired_fixture.py, and libtorch_archive.pt from
`exchange_libtorch write`, which with_pytorch.py compiles.
"""

import enum
import io
import zipfile
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Tuple

import torch
from torch import Tensor, nn

FIXTURES = Path(__file__).parent / "fixtures"


class Mood(enum.Enum):
    CALM = "calm"
    KEEN = "keen"


class Span(NamedTuple):
    start: int
    end: int


class Halved(nn.Module):
    """Saves half of its value, so that a copy shows whether both state methods ran."""

    def __init__(self) -> None:
        super().__init__()
        self.value = torch.tensor([4.0, 6.0])

    @torch.jit.export
    def __getstate__(self) -> Tuple[Tensor, bool]:
        return self.value / 2, self.training

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, bool]) -> None:
        self.value = state[0] * 2
        self.training = state[1]

    def forward(self, x: Tensor) -> Tensor:
        self.value = self.value + x
        return self.value


class Stateful(nn.Module):
    """Every call changes it, and it has an attribute of each kind."""

    spans: List[Span]
    notes: Dict[str, Optional[int]]

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.arange(4.0).reshape(2, 2))
        self.tied = self.weight
        self.row = self.weight.detach()[1]
        self.halved = Halved()
        self.mood = Mood.CALM
        self.spans = []
        self.notes = {"größe": None}
        self.calls = 0

    def forward(self, x: Tensor) -> Tuple[Tensor, str, int, Optional[int]]:
        mood, note = self.mood.value, self.notes["größe"]
        self.calls += 1
        self.mood = Mood.KEEN
        self.spans.append(Span(self.calls, 1 << 40))
        self.notes["größe"] = len(self.spans)
        return self.halved(x) @ self.tied + self.row, mood, self.spans[0].end, note


class Positional(nn.Module):
    """Traced, it has weights, a constant that no state_dict holds, and a device in its code."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(2, 2)
        self.register_buffer("shift", torch.randn(2))

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x + self.shift) * torch.tensor([2.0, -3.0]) + torch.ones(2)


def trained_xor() -> nn.Module:
    model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    inputs = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    for _ in range(300):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs).flatten(), torch.tensor([0.0, 1, 1, 0])).backward()
        optimizer.step()
    return model.eval()


def save(model: torch.jit.ScriptModule, name: str) -> None:
    """Leaves out the source maps, which name files of this machine."""
    saved = io.BytesIO()
    torch.jit.save(model, saved, {"about.txt": name})
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(FIXTURES / name, "w") as kept:
        for entry in whole.namelist():
            if not entry.endswith(".debug_pkl"):
                kept.writestr(zipfile.ZipInfo(entry), whole.read(entry))


def main() -> None:
    torch.manual_seed(0)
    save(torch.jit.script(trained_xor()), "xor.pt")
    save(torch.jit.script(Stateful()), "stateful.pt")
    positional = Positional()
    save(torch.jit.trace(positional, torch.zeros(2)), "positional.pt")
    torch.save(positional.state_dict(), FIXTURES / "positional_weights.pt")
    python_values = [nn.Parameter(torch.ones(2)), torch.bfloat16, {1}, b"\xff", torch.device("cpu")]
    torch.save(python_values, FIXTURES / "python_values.pt")


if __name__ == "__main__":
    main()
