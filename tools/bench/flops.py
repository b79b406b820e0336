"""Counts the floating-point operations of each case's products and convolutions, done directly.

    flops.py CASE_OR_WORKLOAD...

Needs PyTorch. A multiplication and its addition count as two. A workload's count is for the calls
that `sequences` times. Quantized layers are not counted.
"""

import json
import sys
from pathlib import Path

import torch
import torchvision  # noqa: F401  Registers the operators that detectors call.
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

WARM_UP = 3


def count(case: Path) -> int:
    model = torch.jit.load(case / "model.pt", map_location="cpu")
    if (case / "calls.pt").exists():
        calls = torch.load(case / "calls.pt")
        warm_up, calls = calls[:WARM_UP], calls[WARM_UP:]
        needs_gradients = json.loads((case / "workload.json").read_text())["needs_gradients"]
    else:
        warm_up, calls, needs_gradients = [], [torch.load(case / "inputs.pt")], False
    # The counter does not see inside fused recurrent and attention kernels.
    with (
        torch.set_grad_enabled(needs_gradients),
        torch.jit.optimized_execution(False),
        torch.backends.mkldnn.flags(enabled=False),
        sdpa_kernel(SDPBackend.MATH),
    ):
        for call in warm_up:
            model(*call)
        with FlopCounterMode(display=False) as counter:
            for call in calls:
                model(*call)
    return int(counter.get_total_flops())


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        print(f"{folder.name:20} {count(folder) / 1e9:.4g} GFLOP")
