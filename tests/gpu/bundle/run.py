#!/usr/bin/env python3
"""Checks Sconce on a GPU and times it beside PyTorch, within eight minutes. It writes one report.

Where PyTorch has no CUDA it runs on the CPU, and the models are small.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
import workloads
from machine import Failure, Machine, OutOfTime
from report import Report
from workloads import Inputs, Workload

TOLERANCE = {"float32": 2e-4, "float16": 1e-2}
SHARE_FOR_CHECKS = 0.75  # At most. Timings get the rest, but for a margin.
SHARE_FOR_ALL = 0.96
TIMED_CALLS = 25
SWITCHES = ["SCONCE_CUDA_TF32=1", "SCONCE_CUDA_GRAPHS=0", "SCONCE_CUDNN=0", "SCONCE_CUBLASLT=0"]


class Run:
    def __init__(self, machine: Machine, report: Report, scratch: Path) -> None:
        self.machine, self.report, self.scratch = machine, report, scratch
        self.peer = "cuda" if torch.cuda.is_available() else "cpu"
        self.is_small = self.peer == "cpu"
        self.batch = 3 if self.is_small else 32

    def attempt(self, name: str, work: Callable[[], str]) -> str:
        try:
            return work()
        except Failure as failure:
            return self.report.fail(name, str(failure))
        except Exception:  # Time on a GPU is dear.
            return self.report.fail(name, traceback.format_exc())

    def total_of(self, *command: str) -> str:
        output = self.machine.run(*command, seconds=self.report.seconds_until(SHARE_FOR_CHECKS))
        totals = [line for line in output.splitlines() if re.search(r"passes|PASSED", line)]
        return totals[-1] if totals else "passed"

    def call_sconce(
        self, command: str, workload: Workload, calls: list[Inputs], *flags: object, **settings: str
    ) -> str:
        path = workload.path.with_suffix(".calls")
        torch.save(calls, path)
        seconds = self.report.seconds_until(SHARE_FOR_CHECKS if command == "run" else SHARE_FOR_ALL)
        arguments = [workload.path, "--calls", path, "--device", self.machine.device, "--strict"]
        return self.machine.run("sconce", command, *arguments, *flags, seconds=seconds, **settings)

    def check(self, workload: Workload) -> str:
        """Goes through the interpreter, a plan, its graph, and two other sizes."""
        repeats = 4 if self.is_small else 10
        calls = [workload.inputs(1) for _ in range(repeats)]
        calls += [workload.inputs(1, 1), workload.inputs(self.batch)]
        output = workload.path.with_suffix(".out.pt")
        self.call_sconce("run", workload, calls, "--output", output)
        want = workloads.answers(workload, calls, self.peer, torch.float32)
        theirs = workloads.answers(workload, calls, self.peer, workloads.DTYPES[workload.dtype])
        error, their_error = (workloads.error_of(x, want) for x in (torch.load(output), theirs))
        found = f"off by {error:.1e}; PyTorch in this dtype by {their_error:.1e}"
        if error > max(TOLERANCE[workload.dtype], 2 * their_error):
            raise Failure(found)
        return found

    def check_all(self) -> list[Workload]:
        suite = ["sconce", "devices", "--test", self.machine.device]
        tests = ["gpu_test", "--gtest_brief=1", "--gtest_filter=-Nvrtc.*:*ConformanceSuite*"]
        self.report.table("Checks", "Check", "Outcome")
        had_tf32, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 6)) as pool:

            def start(name: str, work: Callable[[], str]) -> None:
                pool.submit(lambda: self.report.row(name, self.attempt(name, work)))

            start("GPU tests", partial(self.total_of, *tests))
            start("device suite", partial(self.total_of, *suite))
            start("libtorch's API", partial(self.total_of, "differences_test"))
            generated = workloads.generate(self.scratch, self.is_small)
            for workload in generated:
                start(str(workload), partial(self.check, workload))
        torch.backends.cudnn.allow_tf32 = had_tf32
        return generated

    def time(self, workload: Workload, batch: int, changes: bool, switch: str = "") -> None:
        count = workloads.WARM_UP_CALLS + (2 if self.is_small else TIMED_CALLS)
        shapes = f"batch {batch}" + ", changing" * changes

        def figures() -> str:
            calls = [workload.inputs(batch, i) for i in range(count if changes else 1)]
            settings = dict([switch.split("=")] if switch else [])
            try:
                output = self.call_sconce("bench", workload, calls, "--json", **settings)
            except OutOfTime:
                self.report.leave_untimed()
                return "out of time"
            ours = json.loads(output)["median_ms"]
            theirs = workloads.milliseconds(workload, calls * (count // len(calls)), self.peer)
            return f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}"

        if self.report.seconds_until(SHARE_FOR_ALL) == 0:
            return self.report.leave_untimed()
        self.report.row(workload, shapes, switch, self.attempt(f"{workload}, {shapes}", figures))

    def time_all(self, generated: list[Workload]) -> None:
        title = "Median milliseconds a call, beside PyTorch with its defaults"
        self.report.table(title, "Model", "Shapes", "Switch", "Sconce", "PyTorch", "Times as fast")
        for batch, changes in [(1, False), (self.batch, False), (1, True)]:
            for workload in generated:
                self.time(workload, batch, changes)
        for switch in SWITCHES if self.machine.device == "cuda" else []:
            for workload in generated[:4]:
                self.time(workload, 1 if "GRAPHS" in switch else self.batch, False, switch)

    def everything(self) -> str:
        self.report.write(f"# Sconce on {self.machine.device}\n")
        self.report.write(f"PyTorch {torch.__version__} is on {self.peer}.")
        libraries = ", ".join(self.machine.libraries) or "none of NVIDIA's libraries"
        self.report.write(f"Beside the system's own, Sconce is given {libraries}.\n")
        listing = partial(self.machine.run, "sconce", "devices", seconds=60)
        for line in self.attempt("devices", listing).splitlines():
            self.report.write(f"    {line}")
        self.time_all(self.check_all())
        for warning in sorted(self.machine.warnings):
            self.report.fail("a part of NVIDIA's", warning)
        return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "device", nargs="?", default="cuda", choices=["cuda", "opencl", "simulated"]
    )
    parser.add_argument("--report", type=Path, default=Path("report.md"))
    parser.add_argument("--seconds", type=float, default=450, help="it ends after this long")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    scratch = Path(tempfile.mkdtemp())
    report = Report(args.report, args.seconds)

    def end(why: str = "") -> None:
        if why:
            report.fail("the run", why)
        shutil.rmtree(scratch, ignore_errors=True)
        report.end()

    watchdog = threading.Timer(args.seconds, end, ["PyTorch did not return in time"])
    watchdog.daemon = True
    watchdog.start()
    run = Run(Machine(args.device, scratch), report, scratch)
    run.attempt("the run", run.everything)
    end()


if __name__ == "__main__":
    main()
