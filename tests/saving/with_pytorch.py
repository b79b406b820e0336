"""Shows that PyTorch and libtorch read what Sconce writes. Needs PyTorch 2.10 and g++.

bazel build //tools:sconce //tests/saving:exchange_sconce
python tests/saving/with_pytorch.py bazel-bin/tools/sconce bazel-bin/tests/saving/exchange_sconce
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import nn

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True)


def assert_equal(got: Any, want: Any) -> None:
    torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True)


def check_checkpoints(sconce: Path, exchange: Path, folder: Path) -> None:
    base = torch.randn(4, 6)
    names = ["bool", "int8", "int64", "float16", "bfloat16", "complex64", "uint16", "float8_e5m2"]
    tensors = {name: base.abs().to(getattr(torch, name)) for name in names}
    tensors |= {"base": base, "view": base[1:, ::2].t(), "empty": torch.empty(0, 2)}
    tensors |= {"meta": base.to("meta"), "coo": base.relu().to_sparse()}
    tensors |= {"csr": base.relu().to_sparse_csr(), "bsc": base.to_sparse_bsc((2, 3))}
    scales, zeros = torch.rand(4) + 0.1, torch.arange(4)
    tensors["per_tensor"] = torch.quantize_per_tensor(base, 0.1, 3, torch.quint8)
    tensors["per_channel"] = torch.quantize_per_channel(base, scales, zeros, 0, torch.qint8)
    others: list[Any] = [None, True, -(2**63), 0.1, 1j, "größe", (torch.device("cuda:1"), {7: []})]
    torch.save((tensors, others), folder / "in.pt")
    for form in ("zip", "legacy"):
        run(exchange, form, folder / "in.pt", folder / "out.pt")
        got, got_others = torch.load(folder / "out.pt", weights_only=True)
        assert_equal(got, tensors)
        assert got["view"].untyped_storage().data_ptr() == got["base"].data_ptr()
        assert got_others == others
    run(sconce, "convert", folder / "in.pt", folder / "out.pt", "--device", "meta")
    hollow, _ = torch.load(folder / "out.pt", weights_only=True)
    assert all(tensor.is_meta != tensor.is_quantized for tensor in hollow.values())


def check_converted_checkpoints(sconce: Path, folder: Path) -> None:
    state, marked = nn.BatchNorm1d(2).state_dict(), torch.ones(2)
    marked.note = "kept"
    others = [torch.bfloat16, torch.Size([2]), {1}, b"\xff"]
    torch.save((state, nn.Parameter(torch.ones(1)), marked, others), folder / "in.pt")
    for form in ("zip", "legacy"):
        run(sconce, "convert", folder / "in.pt", folder / "out.pt", "--device", "npu:1")
        run(sconce, "convert", *[folder / "out.pt"] * 2, "--map", "npu=cpu", "--format", form)
        got = torch.load(folder / "out.pt", weights_only=True)
        assert_equal(got[0], state)
        assert got[0]._metadata == state._metadata and isinstance(got[1], nn.Parameter)
        assert got[2].note == "kept" and repr(got[3]) == repr(others)


def check_modules(sconce: Path, exchange: Path, folder: Path) -> None:
    x, out = torch.ones(2), folder / "out.pt"
    for name in ("xor.pt", "positional.pt", "stateful.pt"):
        run(sconce, "convert", FIXTURES / name, out, "--device", "npu:1")
        run(exchange, "module", out, out)
        extra = {"about.txt": ""}
        got, want = torch.jit.load(out, _extra_files=extra), torch.jit.load(FIXTURES / name)
        assert repr(got(x)) == repr(want(x)) and extra["about.txt"] == name.encode()


def check_skeleton(sconce: Path, folder: Path) -> None:
    run(sconce, "convert", FIXTURES / "positional.pt", folder / "out.pt", "--device", "meta")
    skeleton, whole = torch.jit.load(folder / "out.pt"), torch.jit.load(FIXTURES / "positional.pt")
    assert all(tensor.is_meta for tensor in skeleton.state_dict().values())
    skeleton.shift = whole.shift
    skeleton.linear.weight, skeleton.linear.bias = whole.linear.weight, whole.linear.bias
    assert_equal(skeleton(torch.ones(2)), whole(torch.ones(2)))


def check_retired_operators(sconce: Path, folder: Path) -> None:
    run(sconce, "convert", FIXTURES / "retired.pt", folder / "out.pt")
    model = torch.jit.load(folder / "out.pt")
    torch.testing.assert_close(model(), list(model.answers))


def compile_libtorch_program(program: Path) -> None:
    # conda-forge keeps libtorch in the environment's own folders, and pip inside the package.
    roots = [Path(torch.__file__).parent, Path(sys.prefix)]
    flags = ["-std=c++17", "-Wl,--disable-new-dtags", "-ltorch_cpu", "-lc10"]
    for root in roots:
        flags += [f"-I{root}/include", f"-I{root}/include/torch/csrc/api/include"]
        flags += [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]
    run("g++", HERE / "exchange_libtorch.cc", *flags, "-o", program)


def check_libtorch(exchange: Path, program: Path, folder: Path) -> None:
    if not program.exists():
        compile_libtorch_program(program)
    run(program, "write", folder)
    for name in ("archive", "linear"):
        run(exchange, "archive", folder / f"libtorch_{name}.pt", folder / f"sconce_{name}.pt")
    run(program, "read", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sconce", type=Path)
    parser.add_argument("exchange_sconce", type=Path)
    parser.add_argument("--program", type=Path, help="keeps the compiled libtorch program there")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        check_checkpoints(args.sconce, args.exchange_sconce, folder)
        check_converted_checkpoints(args.sconce, folder)
        print("checkpoints load with torch.load(weights_only=True)")
        check_modules(args.sconce, args.exchange_sconce, folder)
        check_skeleton(args.sconce, folder)
        check_retired_operators(args.sconce, folder)
        print("modules and skeletons load with torch.jit.load, and give the same answers")
        check_libtorch(args.exchange_sconce, args.program or folder / "exchange_libtorch", folder)
        print("libtorch exchanges files with InputArchive and OutputArchive")


if __name__ == "__main__":
    main()
