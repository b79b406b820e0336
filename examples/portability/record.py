"""Records the cases in cases/. Needs PyTorch."""

import sys
import tempfile
from pathlib import Path
from typing import Dict

import torch
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parents[1] / "verify"), str(HERE.parents[1] / "tests" / "support")]
from archives import save_clean  # noqa: E402
from record_case import Call, record_case  # noqa: E402


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(4, 8), nn.Tanh())
        self.head = nn.Linear(8, 3)

    def forward(self, observation: Tensor, temperature: float = 1.0) -> Dict[str, Tensor]:
        if temperature <= 0:
            raise ValueError("the temperature must be positive")
        chances = (self.head(self.encoder(observation)) / temperature).softmax(-1)
        return {"chances": chances, "action": chances.argmax(-1)}


class Smoother(nn.Module):
    """Each answer depends on the calls before it."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(2, 2)
        self.register_buffer("level", torch.zeros(2))

    def forward(self, sample: Tensor) -> Tensor:
        before = self.level.clone()
        self.level.mul_(0.5).add_(self.mix(sample).detach())
        return before

    @torch.jit.export
    def is_rising(self) -> bool:
        return bool(self.level.sum() > 0)


def record(name: str, model: nn.Module, calls: list[Call], description: str) -> None:
    # record_case also takes the module itself, but then the archive names this file's path.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt")
        save_clean(torch.jit.script(model.eval()), path)
        record_case(HERE / "cases" / name, path, calls, description=description)


def main() -> None:
    torch.manual_seed(0)
    policy_calls = [
        Call(torch.randn(5, 4)),
        Call(torch.randn(1, 4), keywords={"temperature": 0.5}),
        Call(torch.randn(1, 4), 0.0, raises="must be positive"),
    ]
    record("policy", Policy(), policy_calls, "Two batch sizes, and a refusal")
    smoother_calls = [*(Call(torch.randn(2)) for _ in range(3)), Call(method="is_rising")]
    record("smoother", Smoother(), smoother_calls, "State carries from call to call")


if __name__ == "__main__":
    main()
