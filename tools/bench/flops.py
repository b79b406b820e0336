"""Counts the floating-point operations of each case's products and convolutions, done directly.

    flops.py CASE...

Needs PyTorch. A multiplication and its addition count as two.
"""

import sys
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def count(case: Path) -> int:
    model = torch.jit.load(case / "model.pt").eval()
    inputs = torch.load(case / "inputs.pt")
    # The counter does not see inside fused recurrent and attention kernels.
    with (
        torch.no_grad(),
        torch.backends.mkldnn.flags(enabled=False),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        model(*inputs)
    return int(counter.get_total_flops())


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        print(f"{folder.name:16} {count(folder) / 1e9:.4g} GFLOP")
