"""Benchmarks sconce on a GPU beside PyTorch, with TF32 off and each call waited for.

    gpu.py SCONCE CASE... [--device NAME] [--peer NAME]

Times are median milliseconds a call. The ratio is PyTorch / sconce: above 1, sconce wins. It fails
if sconce stages any primitive through the CPU.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

import torch

WARM_UP_CALLS = 10  # TorchScript profiles and fuses during the first few.
SECONDS = 1.0
FEWEST_CALLS = 3


def time_sconce(case: Path, args: argparse.Namespace) -> dict[str, float]:
    command = [args.sconce, "bench", "model.pt", "--inputs", "inputs.pt", "--json"]
    library_path = {"LD_LIBRARY_PATH": args.library_path} if args.library_path else {}
    environment = {**os.environ, **library_path, "SCONCE_CUDA_TF32": "0"}
    output = subprocess.check_output([*command, "--device", args.device], cwd=case, env=environment)
    return json.loads(output)


def time_pytorch(case: Path, device: torch.device) -> float:
    model = torch.jit.load(case / "model.pt", map_location=device).eval()
    inputs = [x.to(device) for x in torch.load(case / "inputs.pt")]

    def call() -> float:
        start = time.perf_counter()
        model(*inputs)
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter() - start

    times: list[float] = []
    with torch.no_grad():
        for _ in range(WARM_UP_CALLS):
            call()
        end = time.perf_counter() + SECONDS
        while len(times) < FEWEST_CALLS or time.perf_counter() < end:
            times.append(call())
    return statistics.median(times) * 1e3


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sconce", type=os.path.abspath)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--device", default="cuda", help="where sconce runs")
    parser.add_argument("--peer", default="cuda", type=torch.device, help="where PyTorch runs")
    parser.add_argument("--library-path", help="LD_LIBRARY_PATH for sconce alone")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False

    print(f"sconce on {args.device}, PyTorch {torch.__version__} on {args.peer}")
    print(f"{'model':18}{'sconce':>10}{'PyTorch':>10}{'ratio':>8}{'fallbacks':>11}")
    staged = 0.0
    for case in args.cases:
        ours = time_sconce(case, args)
        try:
            theirs = time_pytorch(case, args.peer)
        except RuntimeError as error:
            # A trace keeps the devices in its code, which PyTorch does not move.
            print(f"PyTorch cannot run {case.name}: {str(error).splitlines()[-1]}", file=sys.stderr)
            theirs = float("nan")
        median, fallbacks = ours["median_ms"], ours["host_fallbacks_per_call"]
        print(f"{case.name:18}{median:10.3f}{theirs:10.3f}{theirs / median:8.2f}{fallbacks:11}")
        staged += fallbacks
    return int(staged > 0)


if __name__ == "__main__":
    sys.exit(main())
