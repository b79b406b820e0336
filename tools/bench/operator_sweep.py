"""Times single operators beside PyTorch, and checks their answers.

    operator_sweep.py [TEXT...] [--threads N] [--below R] [--each R]

It needs the Python package. TEXT picks the expressions that contain it. The two take turns, and a
ratio is PyTorch's least time over Sconce's: above 1, Sconce wins.
"""

import argparse
import io
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

# OpenMP's idle workers would otherwise spin through Sconce's turn, on the core that it needs.
os.environ["KMP_BLOCKTIME"] = "2"

import torch
import torch.nn.functional as F
import torchvision  # noqa: F401  Registers its operators.
from operator_cases import CASES, Case
from torch import Tensor

import sconce

ROUNDS = 3
SECONDS_A_TURN = 0.004
SECONDS_FOR_WORKERS_TO_REST = 0.015


def as_module(case: Case, operands: list[Tensor]) -> torch.jit.ScriptModule:
    names = ", ".join("abcd"[: len(operands)])
    function = eval(f"lambda {names}: {case.expression}", {"torch": torch, "F": F})

    class Holder(torch.nn.Module):
        def forward(self, *given: Tensor) -> Tensor:
            return function(*given)

    return torch.jit.trace(Holder(), tuple(operands), check_trace=False)


def least_seconds(call: Callable[[], Any]) -> float:
    if torch.get_num_threads() > 1:
        time.sleep(SECONDS_FOR_WORKERS_TO_REST)
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS_A_TURN:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def agree(got: Tensor, wanted: Tensor) -> bool:
    if not wanted.is_floating_point():
        return torch.equal(got, wanted)
    error = 100 * torch.finfo(wanted.dtype).eps * float(wanted.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(got, wanted, rtol=0, atol=error, equal_nan=True)


def measure(case: Case, dtype: torch.dtype, threads: int) -> tuple[float, float, bool]:
    """Returns PyTorch's seconds, Sconce's, and whether they agree."""
    torch.manual_seed(0)
    operands = [make(dtype) for make in case.operands]
    theirs = as_module(case, operands)
    archive = io.BytesIO()
    torch.jit.save(theirs, archive)
    ours = sconce.jit_load(archive.getvalue(), "cpu", threads=threads)
    arrays = [x.numpy() for x in operands]
    is_right = agree(torch.as_tensor(ours(*arrays)), theirs(*operands))
    turns = [
        (least_seconds(lambda: theirs(*operands)), least_seconds(lambda: ours(*arrays)))
        for _ in range(ROUNDS)
    ]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns), is_right


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--below", type=float, default=float("inf"), help="show only such ratios")
    parser.add_argument("--each", type=float, default=0, help="least ratio of any one case")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)

    ratios, wrong = [], 0
    for case in CASES:
        if args.texts and not any(text in case.expression for text in args.texts):
            continue
        for dtype in case.dtypes:
            with torch.no_grad(), torch.jit.optimized_execution(False):
                theirs, ours, is_right = measure(case, dtype, args.threads)
            ratios.append(theirs / ours)
            wrong += not is_right
            if ratios[-1] < args.below or not is_right:
                shape = "x".join(map(str, case.operands[0](dtype).shape))
                type_name = str(dtype).removeprefix("torch.")
                print(
                    f"{ratios[-1]:5.2f} {ours * 1e6:7.0f} us  {type_name:8}",
                    f"{shape:12} {case.expression}{'' if is_right else '  WRONG'}",
                    flush=True,
                )
    mean = statistics.geometric_mean(ratios)
    print(
        f"{len(ratios)} cases: geometric mean {mean:.2f}, lowest {min(ratios):.2f}, {wrong} wrong"
    )
    return 0 if min(ratios) >= args.each and wrong == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
