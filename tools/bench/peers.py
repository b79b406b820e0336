"""Benchmarks sconce beside libtorch, ONNX Runtime and OpenVINO. They take turns, against drift.

    peers.py CASE... [--sconce PATH] [--threads N] [--cold] [--against PEER] [--mean R] [--each R]

Warm: median milliseconds a call. Cold: a whole process that loads the model and runs it once, with
the file in the page cache, and its peak memory. A ratio is peer / sconce: above 1, sconce wins.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
PREFIX = Path(sys.prefix)


def libtorch_bench() -> str:
    """Builds the libtorch driver, once, against this Python's own libtorch."""
    source, binary = HERE / "libtorch_bench.cc", PREFIX / "bin" / "libtorch_driver"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        lib = PREFIX / "lib"
        command = [
            "g++",
            "-O2",
            "-std=c++20",
            str(source),
            "-o",
            str(binary),
            f"-I{PREFIX}/include",
            f"-L{lib}",
        ]
        subprocess.run([*command, f"-Wl,-rpath,{lib}", "-ltorch_cpu", "-lc10"], check=True)
    return str(binary)


def install_openvino() -> None:
    """Installs OpenVINO, once, without the telemetry package that it would bring."""
    if not importlib.util.find_spec("openvino"):
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "openvino"]
        subprocess.run(install, check=True)


def export_onnx(case: Path) -> None:
    """Writes model.onnx and inputs.npz beside the archive, once."""
    if (case / "inputs.npz").exists():
        return
    import numpy
    import torch

    warnings.simplefilter("ignore")
    inputs = torch.load(case / "inputs.pt")
    names = [f"input{i}" for i in range(len(inputs))]
    model = torch.jit.load(case / "model.pt").eval()
    torch.onnx.export(model, inputs, case / "model.onnx", input_names=names, dynamo=False)
    numpy.savez(case / "inputs.npz", **{name: x.numpy() for name, x in zip(names, inputs)})


def libtorch_command(case: Path, args: argparse.Namespace, mode: str) -> list[str]:
    return [
        libtorch_bench(),
        str(case / "model.pt"),
        str(case / "inputs.pt"),
        str(args.threads),
        mode,
    ]


def commands(case: Path, args: argparse.Namespace) -> dict[str, list[str]]:
    model, inputs, threads = str(case / "model.pt"), str(case / "inputs.pt"), str(args.threads)
    found = {"libtorch": libtorch_command(case, args, "once" if args.cold else "plain")}
    if not args.cold and args.against == "best":
        export_onnx(case)
        found["libtorch-opt"] = libtorch_command(case, args, "optimized")
        onnx = [str(case / "model.onnx"), str(case / "inputs.npz"), threads]
        found["onnxruntime"] = [sys.executable, str(HERE / "ort_bench.py"), *onnx]
        install_openvino()
        found["openvino"] = [sys.executable, str(HERE / "openvino_bench.py"), *onnx]
    if args.sconce:
        verb = ["run", "--output", os.devnull] if args.cold else ["bench", "--json"]
        found["sconce"] = [
            args.sconce,
            verb[0],
            model,
            "--inputs",
            inputs,
            "--threads",
            threads,
            *verb[1:],
        ]
    return found


def measure(command: list[str], cold: bool) -> tuple[float, float]:
    """Returns milliseconds and peak MiB."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True)
    wall_ms = (time.perf_counter() - start) * 1e3
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed: {' '.join(done.stderr.split())[:300]}")
    peak = int(done.stderr.split()[-1]) / 1024
    return (wall_ms if cold else json.loads(done.stdout)["median_ms"]), peak


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--sconce", help="the sconce command; without it, only the peers are timed")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--against", choices=["best", "libtorch"], default="best")
    parser.add_argument("--mean", type=float, default=0, help="least geometric mean of the ratios")
    parser.add_argument(
        "--leaner", action="store_true", help="require less peak memory than libtorch"
    )
    parser.add_argument("--each", type=float, default=0, help="least ratio of any one case")
    parser.add_argument("--gradients", action="store_true", help="the models use torch.autograd")
    args = parser.parse_args()
    if args.gradients:
        os.environ["NEEDS_GRADIENTS"] = "1"

    ratios, heavier = [], []
    for case in args.cases:
        if subprocess.run(libtorch_command(case, args, "once"), capture_output=True).returncode:
            print(f"{case.name:16} left out: the libtorch driver cannot run it")
            continue
        runners = commands(case, args)
        rounds = [
            {name: measure(c, args.cold) for name, c in runners.items()} for _ in range(args.rounds)
        ]
        ms = {name: statistics.median(r[name][0] for r in rounds) for name in runners}
        cells = [f"{name} {ms[name]:.4g} ms {rounds[-1][name][1]:.0f} MiB" for name in runners]
        if args.sconce:
            ratios.append(min(t for name, t in ms.items() if name != "sconce") / ms["sconce"])
            if args.leaner and rounds[-1]["sconce"][1] >= rounds[-1]["libtorch"][1]:
                heavier.append(case.name)
            cells.append(f"ratio {ratios[-1]:.2f}")
        print(f"{case.name:16}", " | ".join(cells), flush=True)
    if not ratios:
        return 1 if args.sconce else 0
    mean = statistics.geometric_mean(ratios)
    print(
        f"geometric mean {mean:.2f}, lowest {min(ratios):.2f}",
        *(f"| {name} is heavier" for name in heavier),
    )
    return 0 if mean >= args.mean and min(ratios) >= args.each and not heavier else 1


if __name__ == "__main__":
    sys.exit(main())
