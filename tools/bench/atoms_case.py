"""Writes cases for peers and check: energy and forces of 1,000 atoms. Usage: atoms_case.py OUT"""

import sys
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "examples" / "molecule"), str(ROOT / "tests" / "conformance")]
import caselib  # noqa: E402
from export import Potential  # noqa: E402

for dtype in (torch.float32, torch.float64):
    torch.manual_seed(0)
    model = torch.jit.script(Potential(32).to(dtype).eval())
    grid = torch.cartesian_prod(*[torch.arange(10, dtype=dtype)] * 3)
    positions = 1.1 * grid + 0.05 * torch.randn_like(grid)
    inputs = (torch.randint(2, (1000,)), positions, model.neighbours(positions))
    folder = caselib.folder(sys.argv[1], f"atoms_{str(dtype).removeprefix('torch.')}")
    model.save(Path(folder) / "model.pt")
    caselib.write(folder, "Energy and forces of 1,000 atoms.", "run", inputs, model(*inputs))
