"""Cases for torch.save files (group "checkpoints") and for files as they travel (group "files").

python checkpoints.py OUT_DIR    Needs numpy, onnx and safetensors.
"""

import collections
import fractions
import hashlib
import sys
import warnings
import zipfile
from typing import Any, Callable, Dict, Tuple
from unittest import mock

import numpy as np
import safetensors.torch
import torch
from authoring import ON_CPU, Edit, Group, read_bytes, read_zip, saved_on, write_bytes, write_zip
from torch import Tensor, nn, randn

Entries = Dict[str, bytes]
LEGACY = {"_use_new_zipfile_serialization": False}


def network() -> nn.Module:
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(8, 3)
    )
    model(randn(4, 1, 4, 4))  # Gives the norm statistics of its own.
    return model.eval()


def training_state() -> Dict[str, Any]:
    model = network()
    optimizer = torch.optim.Adam(model.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(
        optimizer, [1, 5]
    )  # Its state holds a Counter.
    model(randn(2, 1, 4, 4)).sum().backward()
    optimizer.step()
    scheduler.step()
    parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
    return {"epoch": 3, "loss": 0.1, **{name: part.state_dict() for name, part in parts.items()}}


def containers() -> Dict[Any, Any]:
    shared = [randn(2), "twice"]
    return {
        "ints": [0, 255, 256, 65536, -1, 2**31, -(2**63), 2**63 - 1],
        "floats": (0.1, -1e300, float("inf"), float("nan")),
        "text": ["", "größe 猫", "line\nbreak", "x" * 300],
        "tuples": [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, None)],
        "nested": collections.OrderedDict(z=[{"deep": (randn(1), [])}], a={}),
        "shared": [shared, shared],
        "long": [str(i) for i in range(1100)],
        7: True,
        (1, "key"): False,
    }


def of_dtypes(*names: str) -> Dict[str, Tensor]:
    source = torch.rand(2, 3, dtype=torch.complex128) * 100
    source[0, 1] = 0
    dtypes = {name: getattr(torch, name) for name in names}
    signed = {name: source - 50 if dtype.is_signed else source for name, dtype in dtypes.items()}
    return {name: signed[name].to(dtype) for name, dtype in dtypes.items()}


def classic_dtypes() -> Dict[str, Tensor]:
    floating = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
    return of_dtypes(*floating, "bool", "uint8", "int8", "int16", "int32", "int64")


def views() -> Dict[str, Tensor]:
    base = randn(4, 6)
    return {
        "corner": base[2:, 3:],
        "base": base,
        "transposed": base.t(),
        "strided": base[::2, 1::3],
        "expanded": base[1].expand(3, 6),
        "overlapping": base[0].unfold(0, 3, 1),
        "element": base[3, 5],
        "channels_last": randn(1, 3, 2, 2).contiguous(memory_format=torch.channels_last),
    }


def degenerate() -> Tuple[Tensor, ...]:
    return (
        torch.tensor(2.5),
        torch.tensor(True),
        torch.empty(0),
        torch.empty(2, 0, 3).long(),
        randn(3)[3:],
    )


def quantized() -> Dict[str, Tensor]:
    x, scales, zeros = randn(3, 4), torch.tensor([0.1, 0.02, 0.05]), torch.tensor([0, 3, -2])
    return {
        "quint8": torch.quantize_per_tensor(x, 0.05, 128, torch.quint8),
        "qint8": torch.quantize_per_tensor(x, 0.05, -3, torch.qint8),
        "qint32": torch.quantize_per_tensor(x, 1e-4, 0, torch.qint32),
        "per_channel": torch.quantize_per_channel(x, scales, zeros, 0, torch.qint8),
    }


def sparse() -> Dict[str, Tensor]:
    dense = randn(4, 6).relu()
    dense[:2, :3] = 0
    return {
        "coo": dense.to_sparse(),
        "csr": dense.to_sparse_csr(),
        "csc": dense.to_sparse_csc(),
        "bsr": dense.to_sparse_bsr((2, 3)),
        "bsc": dense.to_sparse_bsc((2, 3)),
    }


class CopiedToHost:
    """Pickles as a tensor of a backend without storages does: host data and the device's name."""

    def __init__(self, rebuild: Callable[..., Tensor], data: Any, device: str) -> None:
        self.reduced = rebuild, (data, torch.float32, device, False)

    def __reduce__(self) -> Tuple[Any, ...]:
        return self.reduced


def write_contents(group: Group) -> None:
    for name, about, value in [
        ("state_dict", "A state_dict, with its _metadata.", network().state_dict()),
        ("training_state", "Model, optimizer and scheduler state.", training_state()),
        ("containers", "Nested containers and every width of int.", containers()),
        ("dtypes", "Every dtype that has a storage class.", classic_dtypes()),
        ("views", "Views of one storage, and other strides.", views()),
        ("degenerate", "Tensors with no dimensions or no elements.", degenerate()),
        ("quantized", "Tensors quantized per tensor and per channel.", quantized()),
    ]:
        group.load(name, about, value)
        group.load("legacy_" + name, about + " In the format before zip.", value, **LEGACY)
    group.load(
        "protocol_4",
        "Frames, MEMOIZE and STACK_GLOBAL.",
        [containers(), training_state()],
        pickle_protocol=4,
    )
    group.load(
        "legacy_protocol_4",
        "Protocol 4 in the format before zip.",
        views(),
        pickle_protocol=4,
        **LEGACY,
    )
    for layout, tensor in sparse().items():
        group.load("sparse_" + layout, f"A sparse {layout.upper()} tensor.", tensor)

    annotated = nn.Parameter(randn(2))
    annotated.no_weight_decay = True
    parameters = [nn.Parameter(randn(2, 2)), nn.Parameter(randn(1), requires_grad=False), annotated]
    float8 = of_dtypes("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")
    z = randn(3, dtype=torch.complex64)
    repeats = torch.sparse_coo_tensor([[2, 0, 2]], randn(3, 2), (4, 2))
    facts = [torch.Size([2, 3]), torch.bfloat16, torch.device("cpu"), {1, 2}, b"\x00\xff", 1 + 2j]
    scalars = {
        "best": np.float64(0.1),
        "loss": np.float32(0.3),
        "step": np.int64(-7),
        "done": np.bool_(True),
    }
    arrays = [
        np.arange(6.0).reshape(2, 3),
        np.asfortranarray(np.arange(6, dtype=np.int16).reshape(3, 2)),
    ]
    for name, about, value in [
        ("bare_tensor", "One tensor and nothing else.", randn(3, 2)),
        ("parameters", "Parameters, one with an attribute of its own.", parameters),
        ("float8", "The 8-bit floating dtypes.", float8),
        ("unsigned", "The wide unsigned dtypes.", of_dtypes("uint16", "uint32", "uint64")),
        (
            "lazy_views",
            "Conjugation and negation saved as flags.",
            [z, z.conj(), z.clone().conj().imag],
        ),
        (
            "sparse_uncoalesced",
            "A COO tensor with a repeated index and a dense dimension.",
            repeats,
        ),
        ("other_values", "Size, dtype, device, set, bytes and complex.", facts),
        ("numpy_scalars", "NumPy scalars beside a tensor.", {**scalars, "weight": randn(2)}),
        (
            "numpy_arrays",
            "NumPy arrays in C and in Fortran order.",
            {"arrays": arrays, "weight": randn(2)},
        ),
        ("meta", "Tensors with no data.", network().to("meta").state_dict()),
    ]:
        group.load(name, about, value)


def write_devices(group: Group) -> None:
    for name, value, tag, options in [
        ("cuda_training_state", training_state(), "cuda:0", {}),
        ("cuda_legacy", network().state_dict(), "cuda:3", LEGACY),
        ("xpu_dtypes", classic_dtypes(), "xpu:0", {}),
        ("xpu_legacy", views(), "xpu:1", LEGACY),
        ("hpu_state_dict", network().state_dict(), "hpu:0", {}),
        ("foo_views", [views(), degenerate()], "foo:0", {}),
        ("foo_sparse", sparse(), "foo:0", {}),
        (
            "meta_stays",
            {"real": randn(2), "hollow": torch.empty(2, 3, device="meta")},
            "cuda:0",
            {},
        ),
    ]:
        group.load(
            name, f"Saved on {tag}, moved to the CPU.", value, saved_on(tag), ON_CPU, **options
        )

    x = randn(2, 3)
    copied = [
        CopiedToHost(torch._utils._rebuild_device_tensor_from_numpy, x.numpy(), "hpu:0"),
        CopiedToHost(torch._utils._rebuild_device_tensor_from_cpu_tensor, x, "foo:0"),
    ]
    about = "Tensors of backends without storages."
    group.load("storageless", about, copied, flags=ON_CPU, expected=[x, x.clone()])
    about, flags = (
        "Each rule moves only what it matches.",
        ["--map", "hpu:0=cpu", "--map", "hpu:1=meta"],
    )
    edit = saved_on("hpu:0", {"1": "hpu:1"})
    group.load("mapped", about, [x, x + 1], edit, flags, expected=[x, x.to("meta")])


def write_refusals(group: Group) -> None:
    about, error = (
        "A global outside the allowlist is an error naming it.",
        ["fractions", "Fraction"],
    )
    value = {"weight": randn(2), "ratio": fractions.Fraction(1, 3)}
    group.load("refused_global", about, value, error=error)
    group.load("refused_global_legacy", about, value, error=error, **LEGACY)
    group.load("refused_global_protocol_4", about, value, error=error, pickle_protocol=4)


def rezipped(
    change: Callable[[Entries], Entries] = dict, method: int = zipfile.ZIP_DEFLATED
) -> Edit:
    """The edit that unzips an archive, changes its entries and zips it with an ordinary tool."""
    return lambda file: write_zip(file, change(read_zip(file)), method)


def with_directories(entries: Entries) -> Entries:
    folders = {
        name[: i + 1]: b"" for name in entries for i, letter in enumerate(name) if letter == "/"
    }
    return dict(sorted({**folders, **entries}.items()))


def with_finder_litter(entries: Entries) -> Entries:
    apple_double = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x00"
    littered = {"__MACOSX/._model": apple_double, "model/.DS_Store": b"\x00\x00\x00\x01Bud1"}
    for name, data in entries.items():
        folder, _, leaf = name.rpartition("/")
        littered.update({name: data, f"__MACOSX/{folder}/._{leaf}": apple_double})
    return littered


def with_another_root(entries: Entries) -> Entries:
    return {name.replace("model", "modèle final (2).v1", 1): data for name, data in entries.items()}


def force_zip64(file: str) -> None:
    with mock.patch.object(zipfile, "ZIP64_LIMIT", -1):
        rezipped(method=zipfile.ZIP_STORED)(file)


def zero_crcs(file: str) -> None:
    entries = read_zip(file)
    with mock.patch.object(zipfile, "crc32", lambda *_: 0):
        write_zip(file, entries)


def lfs_pointer(data: bytes) -> bytes:
    digest = hashlib.sha256(data).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(data)}\n".encode()


def replaced(change: Callable[[bytes], bytes]) -> Edit:
    return lambda file: write_bytes(file, change(read_bytes(file)))


def write_files(group: Group) -> None:
    eager, inputs = network(), (randn(2, 1, 4, 4),)
    model, state = torch.jit.script(eager), eager.state_dict()
    for name, about, edit in [
        ("deflated", "Every entry is compressed.", rezipped()),
        ("unaligned", "Tensor data is stored at any offset.", rezipped(method=zipfile.ZIP_STORED)),
        (
            "directories",
            "Entries are sorted and folders have their own.",
            rezipped(with_directories),
        ),
        ("finder_litter", "Zipped on macOS, with __MACOSX first.", rezipped(with_finder_litter)),
        ("renamed_root", "The root folder has any name.", rezipped(with_another_root)),
        ("zip64", "Sizes and offsets are in zip64 fields.", force_zip64),
        ("zero_crcs", "The writer left the checksums zero.", zero_crcs),
    ]:
        group.run(name, about, model, inputs, edit)

    page = b"<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body>Sign in to download.</body></html>\n"
    # No name holds its own word, so a message cannot pass by quoting the path.
    for name, word, edit in [
        ("only_weights", "state_dict", lambda file: torch.save(state, file)),
        ("only_weights_legacy", "state_dict", lambda file: torch.save(state, file, **LEGACY)),
        (
            "exchange_graph",
            "ONNX",
            lambda file: torch.onnx.export(eager, inputs, file, dynamo=False),
        ),
        ("flat_weights", "safetensors", lambda file: safetensors.torch.save_file(state, file)),
        ("git_pointer", "LFS", replaced(lfs_pointer)),
        ("web_page", "HTML", replaced(lambda data: page)),
        ("zero_bytes", "empty", replaced(lambda data: b"")),
        ("cut_short", "truncated", replaced(lambda data: data[: len(data) * 2 // 3])),
    ]:
        group.run(
            name,
            f"Not a model that can run: the message must say {word}.",
            model,
            inputs,
            edit,
            error=[word],
        )


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    checkpoints = Group(sys.argv[1], "checkpoints")
    write_contents(checkpoints)
    write_devices(checkpoints)
    write_refusals(checkpoints)
    write_files(Group(sys.argv[1], "files"))


if __name__ == "__main__":
    main()
