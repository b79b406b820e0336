"""Compares Sconce with PyTorch on seeded random modules, over a series of calls.

    python differential.py SCONCE WORK_FOLDER [--first 0] [--count 300] [--threads 1] [--gradients]

Any other flag goes to `sconce run`.

Sconce runs calls in stretches from the second on, and replays a whole plan for shapes that recur,
so each module is called many times. The first four calls differ only in their values. The next six
also change what a plan could wrongly take for granted: strides, offsets, aliasing, numbers, special
values and the weights. The last six change sizes, where the module allows.

Each seed leaves WORK_FOLDER/SEED with case.py (readable, and runnable by itself), model.pt and
calls.pt. A difference is labelled "plans" if it goes away with --no-plans. About one seed in 400
differs only in where a NaN appears, as docs/performance.md allows for Winograd's algorithm, or as
follows from an infinite input. Those are reported as "non-finite values", and need a look.
"""

from __future__ import annotations

import argparse
import collections
import dataclasses
import importlib.util
import pathlib
import subprocess
import sys
import warnings
from types import ModuleType
from typing import Any, Optional

import torch
from random_graphs import GRAPHS
from random_modules import STEADY_CALLS, generate

Call = tuple[Any, ...]
Results = list[list[torch.Tensor]]

TOLERANCES = {torch.float16: 2e-2, torch.bfloat16: 1e-1, torch.float64: 2e-4, torch.float32: 2e-4}


def import_file(path: pathlib.Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class CallFailed(Exception):
    def __init__(self, index: int) -> None:
        self.index = index


def run_pytorch(folder: pathlib.Path, noise: float = 0.0) -> Results:
    """With `noise`, the inputs and weights are disturbed, to see how far rounding can carry."""
    model = torch.jit.load(str(folder / "model.pt"))
    calls: list[Call] = torch.load(folder / "calls.pt")
    inputs = [argument for call in calls for argument in call if torch.is_tensor(argument)]
    for tensor in [*inputs, *model.parameters(), *model.buffers()] if noise else []:
        flat = torch.empty(0).set_(tensor.untyped_storage())
        flat.mul_(1 + noise * torch.randn_like(flat))
    results = []
    for index, call in enumerate(calls):
        try:
            results.append([tensor.detach().clone() for tensor in model(*call)])
        except (RuntimeError, torch.jit.Error) as error:
            raise CallFailed(index) from error
    return results


def write_case(folder: pathlib.Path, seed: int) -> Results:
    """Saves the model and those of its calls that PyTorch accepts, and returns their results."""
    case = import_file(folder / "case.py", f"case_{seed}")
    model = torch.jit.script(case.Model().eval())
    if seed % 8 == 0:
        model = torch.jit.freeze(model, optimize_numerics=False)
    model.save(str(folder / "model.pt"))
    calls: list[Call] = case.calls()
    while len(calls) > STEADY_CALLS:
        torch.save(calls, folder / "calls.pt")
        try:
            return run_pytorch(folder)
        except CallFailed as failure:
            del calls[failure.index]
    raise RuntimeError("PyTorch refuses most of the calls")


def difference(got: torch.Tensor, want: torch.Tensor, nearby: Optional[torch.Tensor]) -> str:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    tolerance = TOLERANCES.get(want.dtype, 0.0)
    got, want = got.double().flatten(), want.double().flatten()
    finite = want[want.isfinite()].abs()
    bound = tolerance * (want.abs() + (finite.mean().item() if len(finite) else 0) + 0.01)
    if nearby is not None and nearby.numel() == want.numel() > 0:
        bound += 20 * (nearby.double().flatten() - want).nan_to_num(0, 0, 0).abs().max()
    close = ((got - want).abs() <= bound) & want.isfinite()
    wrong = ~(close | (got == want) | (got.isnan() & want.isnan()))
    if not wrong.any():
        return ""
    at = int(wrong.nonzero()[0])
    kind = (
        "values" if (got[wrong].isfinite() & want[wrong].isfinite()).all() else "non-finite values"
    )
    return f"{int(wrong.sum())} of {len(want)} {kind}; [{at}] is {got[at]:.7g}, not {want[at]:.7g}"


@dataclasses.dataclass(frozen=True)
class Sconce:
    binary: str
    flags: list[str]

    def complaint(self, folder: pathlib.Path, want: Results, *flags: str) -> str:
        """Says how Sconce's results differ from `want`, or returns "" if they do not."""
        command = [self.binary, "run", "model.pt", "--calls", "calls.pt", "--output", "out.pt",
                   "--timeout", "60", *self.flags, *flags]  # fmt: skip
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return f"exit {done.returncode}: {done.stderr.strip()[:200]}"
        got: Results = torch.load(folder / "out.pt")
        (folder / "out.pt").unlink()
        if [len(result) for result in got] != [len(result) for result in want]:
            return "another number of results"
        nearby: Optional[Results] = None
        for call, results in enumerate(zip(got, want)):
            for index, (mine, theirs) in enumerate(zip(*results)):
                if not difference(mine, theirs, None):
                    continue
                nearby = nearby or run_pytorch(folder, noise=1e-6)
                if text := difference(mine, theirs, nearby[call][index]):
                    return f"call {call + 1}, result {index}: {text}"
        return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("sconce", type=pathlib.Path)
    parser.add_argument("work", type=pathlib.Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gradients", action="store_true", help="differentiate inside forward")
    parser.add_argument("--graphs", action="store_true", help="draw only large graph networks")
    options, flags = parser.parse_known_args()
    sconce = Sconce(str(options.sconce.resolve()), ["--threads", str(options.threads), *flags])
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    tally: collections.Counter[str] = collections.Counter()
    with torch.set_grad_enabled(options.gradients), torch.jit.optimized_execution(False):
        for seed in range(options.first, options.first + options.count):
            folder = options.work / str(seed)
            folder.mkdir(parents=True, exist_ok=True)
            family, source = generate(seed, options.gradients, GRAPHS if options.graphs else None)
            (folder / "case.py").write_text(source)
            try:
                want = write_case(folder, seed)
            except RuntimeError as error:
                (folder / "skipped.txt").write_text(str(error))
                tally["skipped"] += 1
                continue
            verdict = "agreed"
            if text := sconce.complaint(folder, want):
                verdict = "interpreter" if sconce.complaint(folder, want, "--no-plans") else "plans"
                print(f"{seed} ({family}) {verdict}: {text}", flush=True)
            tally[verdict] += 1
    print(dict(tally))
    return 1 if tally["plans"] or tally["interpreter"] else 0


if __name__ == "__main__":
    sys.exit(main())
