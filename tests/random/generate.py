"""Writes fixtures/: the first small random modules whose results rounding hardly moves.

Each has SEED.pt, and SEED.calls with its calls and PyTorch's results. Needs PyTorch 2.10.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import torch
from differential import Results, run_pytorch, write_case
from random_modules import generate

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))
from archives import save_clean  # noqa: E402

COUNT = 40
MOST_BYTES = 48_000


def is_steady(want: Results, disturbed: Results) -> bool:
    return all(
        a.shape == b.shape
        and a.dtype not in (torch.float16, torch.bfloat16)
        and torch.allclose(a, b, rtol=1e-4, atol=1e-4, equal_nan=True)
        for results in zip(want, disturbed, strict=True)
        for a, b in zip(*results, strict=True)
    )


def keep(seed: int, folder: Path) -> bool:
    (folder / "case.py").write_text(generate(seed, gradients=False)[1])
    try:
        want = write_case(folder, seed)
    except RuntimeError:
        return False
    torch.save((torch.load(folder / "calls.pt"), want), folder / "both.pt")
    size = sum((folder / name).stat().st_size for name in ("model.pt", "both.pt"))
    if size > MOST_BYTES or not is_steady(want, run_pytorch(folder, noise=1e-6)):
        return False
    save_clean(torch.jit.load(folder / "model.pt"), HERE / "fixtures" / f"{seed}.pt")
    (HERE / "fixtures" / f"{seed}.calls").write_bytes((folder / "both.pt").read_bytes())
    return True


def main() -> None:
    warnings.simplefilter("ignore")
    seed = kept = 0
    with torch.no_grad(), torch.jit.optimized_execution(False):
        while kept < COUNT:
            with tempfile.TemporaryDirectory() as folder:
                kept += keep(seed, Path(folder))
            seed += 1


if __name__ == "__main__":
    main()
