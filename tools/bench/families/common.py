"""What all families of workloads use."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MAX_FILE_BYTES = 200_000_000

Call = tuple[Any, ...]
Built = tuple[torch.jit.ScriptModule, list[Call]]
KeysAndValues = tuple[tuple[Tensor, Tensor], ...]


def distinct(count: int, low: int, high: int) -> list[int]:
    """Returns `count` different integers spread evenly from `low` to `high`, shuffled."""
    sizes = torch.linspace(low, high, count).round().long()
    return sizes[torch.randperm(count)].tolist()


def trace(model: nn.Module, calls: list[Call]) -> Built:
    """Traces at the last call, and checks at the first that no size was baked in."""
    traced = torch.jit.trace(model.eval(), calls[-1], check_trace=False)
    with torch.jit.optimized_execution(False):
        torch.testing.assert_close(traced(*calls[0]), model(*calls[0]))
    return traced, calls


def script(model: nn.Module, calls: list[Call]) -> Built:
    return torch.jit.script(model.eval()), calls


def calibrate_batch_norms(model: nn.Module, batch: Tensor) -> None:
    """Gives batch norms real statistics, without which a random network's signal dies out."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    model.train()(batch)
    model.eval()


def picture(height: int, width: int) -> Tensor:
    """Returns an RGB image in [0, 1], with detail at several scales."""
    layers = [
        F.interpolate(torch.rand(1, 3, cells, cells), (height, width), mode="bilinear")
        for cells in (4, 16, 64)
    ]
    return torch.cat(layers).mean(0)


def sound(samples: int) -> Tensor:
    """Returns one channel of a few tones in noise, with the shape [1, samples]."""
    phases = torch.rand(6, 1) * 0.5 * torch.arange(samples)
    return 0.1 * phases.sin().sum(0, keepdim=True) + 0.02 * torch.randn(1, samples)
