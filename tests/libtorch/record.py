"""Writes fixtures/, builds each program against libtorch, and keeps what it prints in expected/.

Usage: record.py [PROGRAM...]    Run it with PyTorch 2.10's Python. The default is all of them.
Build //tests/libtorch:training first, since libtorch is also given a file that Sconce trained.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Tuple

import torch
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(HERE.parent / "support"))
from archives import save_clean, write_clean  # noqa: E402

FIXTURES = HERE / "fixtures"
PROGRAMS = {
    "inference": HERE / "inference.cc",
    "tensors": HERE / "tensors.cc",
    "gradients": HERE / "gradients.cc",
    "inspection": HERE / "inspection.cc",
    "extensions": HERE / "extensions.cc",
    "training": HERE / "training.cc",
    "example": ROOT / "examples" / "libtorch" / "top_classes.cc",
}
Mixed = Tuple[
    int, float, bool, str, Optional[Tensor],
    List[int], List[float], List[bool], List[str], Dict[int, str], torch.device, Tuple[int],
    List[List[int]],
]  # fmt: skip


class Detection(NamedTuple):
    box: Tensor
    label: str


class Pair:
    def __init__(self, count: int, name: str) -> None:
        self.count = count
        self.name = name


class Model(nn.Module):
    labels: List[str]
    steps: List[int]

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(2.0))
        self.body = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
        self.head = nn.Linear(4, 5)
        self.register_buffer("calls", torch.zeros(1))
        self.labels = ["ant", "bee", "cat", "dog", "eel"]
        self.steps = []
        self.rate = 16000
        self.gain = 1.0

    def forward(self, x: Tensor, shift: Optional[float] = None) -> Tensor:
        y = self.head(self.body(x).mean((2, 3))) * self.scale * self.gain
        return y if shift is None else y + shift

    @torch.jit.export
    def step(
        self, x: Tensor, state: Optional[Tuple[Tensor, Tensor]]
    ) -> Tuple[Tensor, Tuple[Tensor, Tensor]]:
        h, c = (torch.zeros_like(x), torch.ones_like(x)) if state is None else state
        self.calls += 1
        self.steps.append(len(self.steps))
        return x + h, (h + c, c * 2)

    @torch.jit.export
    def detect(self, images: List[Tensor], limits: Dict[str, float]) -> List[Dict[str, Tensor]]:
        return [{"sum": x.sum(0), "kept": (x > limits["low"]).nonzero()} for x in images]

    @torch.jit.export
    def mixed(self, n: int, text: str, flag: bool) -> Mixed:
        words, cpu, grid = text.split(), torch.device("cpu"), [[n], [n, n]]
        return (
            n + 1, n / 4, not flag, text.upper(), None,
            [n, -n], [0.5, 2.0], [flag], words, {n: text}, cpu, (n,), grid,
        )  # fmt: skip

    @torch.jit.export
    def records(self) -> Tuple[Detection, Pair, List[int]]:
        return Detection(torch.ones(2), "cat"), Pair(3, "three"), torch.jit.annotate(List[int], [])

    @torch.jit.export
    def extend(self, numbers: List[int], sizes: Dict[str, List[int]]) -> None:
        numbers.append(len(numbers))
        sizes["numbers"] = numbers

    @torch.jit.export
    def refuse(self, n: int) -> int:
        print("checking", n)
        if n < 0:
            raise ValueError("n must not be negative")
        return n

    @torch.jit.export
    def noise(self) -> Tensor:
        return torch.rand(3)

    @torch.jit.export
    def placed(self) -> Tensor:
        return torch.ones(2, device="cpu")

    @torch.jit.export
    def energy(self, positions: Tensor) -> Tensor:
        distances = (positions[1:] - positions[:-1]).norm(2, 1)
        return (self.scale * (distances - 1) ** 2).sum()

    @torch.jit.export
    def forces(self, positions: Tensor) -> Tensor:
        slope = torch.autograd.grad([self.energy(positions.requires_grad_())], [positions])[0]
        assert slope is not None
        return -slope


def write_fixtures() -> None:
    torch.manual_seed(0)
    save_clean(torch.jit.script(Model().eval()), FIXTURES / "model.pt", {"about.txt": "hello"})
    mobile = torch.jit.script(nn.ReLU())._save_to_buffer_for_lite_interpreter()
    write_clean(io.BytesIO(mobile), FIXTURES / "mobile.ptl")


def build(name: str, output: str, *options: str) -> str:
    # conda-forge keeps libtorch in the environment's own folders, and pip inside the package.
    flags = ["-std=c++17", "-Wl,--disable-new-dtags", "-ltorch_cpu", "-lc10", *options]
    for root in [Path(torch.__file__).parent, Path(sys.prefix)]:
        flags += [f"-I{root}/include", f"-I{root}/include/torch/csrc/api/include"]
        flags += [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]
    subprocess.run(["g++", PROGRAMS[name], *flags, "-o", output], check=True)
    return output


def write_extended_model(folder: str) -> None:
    torch.ops.load_library(build("extensions", f"{folder}/extensions.so", "-shared", "-fPIC"))

    class Extended(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tally = torch.classes.mine.Tally([0.5])

        def forward(self, x: Tensor) -> List[Tensor]:
            self.tally.add(x)
            first, last = torch.ops.mine.ends([x.requires_grad_(), x + 1], None)
            energy = (torch.ops.mine.power(first, 3) + torch.ops.mine.power(last)).sum()
            slope = torch.autograd.grad([energy], [x], create_graph=True)[0]
            assert slope is not None
            curve = torch.autograd.grad([slope.sum()], [x])[0]
            assert curve is not None
            return [energy, slope, curve]

        @torch.jit.export
        def refuse(self, x: Tensor) -> Tensor:
            return torch.ops.mine.ends([x], "name")[0]

        @torch.jit.export
        def summaries(self) -> Tuple[Tuple[int, float], Tuple[int, float]]:
            return self.tally.summary(), torch.classes.mine.Tally([1.5, 2.0]).summary(scale=3.0)

    save_clean(torch.jit.script(Extended()), FIXTURES / "extended.pt")


def write_trained_networks(trainer: str) -> None:
    own_trainer = str(ROOT / "bazel-bin/tests/libtorch/training")
    for writer, program in [("libtorch", trainer), ("sconce", own_trainer)]:
        subprocess.run([program, "", FIXTURES / f"xor_by_{writer}.pt"], check=True)


def record(name: str, folder: str) -> None:
    program = build(name, f"{folder}/{name}")
    if name == "extensions":
        write_extended_model(folder)
    if name == "training":
        write_trained_networks(program)
    printed = subprocess.check_output([program, FIXTURES / "model.pt"], cwd=folder)
    (HERE / "expected" / f"{name}.txt").write_bytes(printed)


def main() -> None:
    write_fixtures()
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or PROGRAMS:
            record(name, folder)


if __name__ == "__main__":
    main()
