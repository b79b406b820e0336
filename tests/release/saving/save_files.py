"""Has a release save one file of each kind. It needs PyTorch.

Usage: save_files.py FOLDER PREFIX
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Dict, Tuple

import torch

# With the fields that the recorded case leaves out.
EDITED_CASE = """version: 1
model: "../../skeleton.pt"
weights: "../../weights.pt"
reload: false
calls { inputs: "../recorded/1.inputs.pt" answer: "../../result.npy" }
"""


class Model(torch.nn.Module):
    """Its numbers are exact in float32, so its answers are the same on every machine."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(2, 2)
        self.layer.weight.data = torch.tensor([[1.0, 2], [3, 4]])
        self.layer.bias.data = torch.tensor([0.5, -0.5])
        self.register_buffer("shift", torch.tensor([10.0, 20]))
        self.names = {"first": [1.5, 2.5]}
        self.count = 0

    def forward(self, x: torch.Tensor, scale: float = 1.0) -> torch.Tensor:
        if scale <= 0:
            raise ValueError("the scale must be positive")
        return self.layer(x) * scale + self.shift + torch.ones(1, 2)

    @torch.jit.export
    def describe(self, key: str) -> Dict[str, Tuple[int, complex, bool]]:
        self.count += 1
        return {key: (self.count, complex(1, 2), self.shift.is_cuda)}

    @torch.jit.export
    def move(self, x: torch.Tensor, device: str) -> torch.Tensor:
        return x.to(torch.device(device)).cpu()


class Lacking(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mine.first(x)


def export() -> None:
    model = Model().eval()
    torch.jit.script(model).save("exported.pt")
    torch.save(model.state_dict(), "exported_weights.pt")
    torch.library.define("mine::first", "(Tensor x) -> Tensor")
    torch.jit.script(Lacking()).save("lacking.pt")


def save_with_library(prefix: Path, source: Path) -> None:
    query = ["pkg-config", "--cflags", "--libs", str(prefix / "lib/pkgconfig/sconce.pc")]
    flags = shlex.split(subprocess.check_output(query, text=True))
    subprocess.check_call(["g++", "-std=c++20", source, *flags, "-o", "save_files"])
    subprocess.check_call(["./save_files"])


def save_with_command(prefix: Path) -> None:
    for call in [
        "convert lacking.pt lacking.pt",  # This drops the paths of its source.
        "convert model.pt skeleton.pt --device meta",
        "convert model.pt remapped.pt --device old:1",
        *(f"run model.pt [[1.0,2]] --output result.{kind}" for kind in ("json", "npy", "pt")),
    ]:
        subprocess.check_call([prefix / "bin/sconce", *call.split()])


def record_cases(prefix: Path) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(prefix / "share/sconce"))
    from record_case import Call, record_case

    x = torch.tensor([[1.0, 2]])
    calls = [
        Call(x),
        Call(x, keywords={"scale": 2.0}, tolerance=1e-6),
        Call(x, 0.0, raises="must be positive"),
    ]
    record_case("cases/recorded", "model.pt", calls, description="A layer", tolerance=1e-5)
    Path("cases/edited").mkdir()
    Path("cases/edited/case.textproto").write_text(EDITED_CASE)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saved, prefix = Path(sys.argv[1], "saved").resolve(), Path(sys.argv[2]).resolve()
    source = Path(__file__).resolve().with_suffix(".cc")
    saved.mkdir()
    os.chdir(saved)
    export()
    save_with_library(prefix, source)
    save_with_command(prefix)
    record_cases(prefix)
    for name in ("exported.pt", "exported_weights.pt", "save_files"):
        Path(name).unlink()


if __name__ == "__main__":
    main()
