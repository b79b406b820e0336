"""Compares the answers of damaged archives with PyTorch's, where both run them. Needs PyTorch.

The archives are conformance cases with the mutations of mutate.py. A case that gives PyTorch two
different answers, because it reads uninitialised memory, is left out.
"""

import argparse
import collections
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import mutate
import torch

sys.path.append(str(mutate.ROOT / "tests" / "conformance"))
import check  # noqa: E402

SECONDS = 20
AGREES, DIFFERS, UNJUDGED = 10, 11, 12


def answer(model: Path, case: Path) -> Any:
    with torch.no_grad(), torch.jit.optimized_execution(False):
        return torch.jit.load(str(model))(*check.read(case / "inputs.pt"))


def judge(model: Path, case: Path, output: Path) -> int:
    tolerance = json.loads((case / "case.json").read_text())["tolerance"]
    try:
        want = answer(model, case)
        check.compare(answer(model, case), want, "result", tolerance, False)
        got = check.read(output)
    except Exception:
        return UNJUDGED
    try:
        check.compare(got, want, "result", tolerance, False)
    except check.Mismatch as mismatch:
        print(f"{model} from {case}: {mismatch}", flush=True)
        return DIFFERS
    return AGREES


def judge_in_child(model: Path, case: Path, output: Path) -> int:
    """PyTorch crashes or hangs on some of these files."""
    if (child := os.fork()) == 0:
        verdict = UNJUDGED
        try:
            signal.alarm(SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
            verdict = judge(model, case, output)
        finally:
            os._exit(verdict)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def trial(sconce: str, case: Path, model: Path, rng: random.Random) -> str:
    mutate.write_mutant(case / "model.pt", model, rng)
    output = model.with_name("output.pt")
    command = [sconce, "run", str(model), "--inputs", str(case / "inputs.pt")]
    limits = ["--threads=1", "--timeout=5", "--max-memory=500M", "--output", str(output)]
    ending = "refused"
    if subprocess.run([*command, *limits], capture_output=True, check=False).returncode == 0:
        verdict = judge_in_child(model, case, output)
        ending = {AGREES: "agree", DIFFERS: "differ"}.get(verdict, "ran only in Sconce")
    if ending != "differ":
        model.unlink()
    return ending


def is_plain(case: Path) -> bool:
    facts = json.loads((case / "case.json").read_text())
    runs = facts["kind"] == "run" and not facts["error"] and not facts["flags"]
    return runs and zipfile.is_zipfile(case / "model.pt")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce")
    parser.add_argument("cases", nargs="+", type=Path, help="folders of conformance cases")
    parser.add_argument("--count", type=int, default=5000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    found = [each.parent for folder in args.cases for each in sorted(folder.rglob("case.json"))]
    cases = [case for case in found if is_plain(case)]
    findings = Path(tempfile.mkdtemp())
    endings: collections.Counter[str] = collections.Counter()
    for number in range(args.count):
        rng = random.Random(number)
        endings[trial(args.sconce, rng.choice(cases), findings / f"{number}.pt", rng)] += 1
    print(", ".join(f"{count} {ending}" for ending, count in endings.most_common()))
    return int(endings["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
