"""Writes fixtures/{checkpoints,archives,hostile} with a current PyTorch, NumPy and safetensors."""

import argparse
import collections
import io
import pickle
import struct
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple
from unittest import mock

import numpy as np
import safetensors.torch
import torch
from fixture import INPUT, Folder, Records, archive_of, describe, heading, rezip, unzip
from torch import Tensor, nn

LEGACY = {"_use_new_zipfile_serialization": False}
CLASSIC = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
NEWER = (
    "uint16 uint32 uint64 complex32 float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz "
    "float8_e8m0fnu float4_e2m1fn_x2 bits1x8 bits2x4 bits4x2 bits8 bits16"
)


class Storages:
    """Describes tensors as views, giving each storage's bytes where it first appears."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        self.numbers: Dict[int, int] = {}
        self.alive: List[Any] = []

    def parts(self, *tensors: Tensor) -> str:
        return "".join(f" <{self(tensor)}>" for tensor in tensors)

    def __call__(self, tensor: Tensor) -> str:
        text = heading(tensor) + (" grad" if tensor.requires_grad else "")
        if tensor.is_sparse:
            return f"{text} layout 1{self.parts(tensor._indices(), tensor._values())}"
        if tensor.layout != torch.strided:
            code = {"csr": 2, "csc": 4, "bsr": 5, "bsc": 6}[str(tensor.layout)[-3:]]
            names = ("crow", "col") if code in (2, 5) else ("ccol", "row")
            indices = [getattr(tensor, name + "_indices")() for name in names]
            return f"{text} layout {code}{self.parts(*indices, tensor.values())}"
        text += f" {list(tensor.stride())}+{tensor.storage_offset()}"
        if tensor.is_meta:
            return text + " meta"
        storage = tensor.untyped_storage()
        self.alive.append(storage)
        is_new = storage._cdata not in self.numbers
        text += f" #{self.numbers.setdefault(storage._cdata, len(self.numbers))}"
        text += f" {self.device} {bytes(storage.tolist()).hex()}" if is_new else ""
        text += " conj" * tensor.is_conj() + " neg" * tensor.is_neg()
        if not tensor.is_quantized:
            return text
        if tensor.qscheme() == torch.per_tensor_affine:
            return f"{text} scale {tensor.q_scale():g} zero {tensor.q_zero_point()}"
        pairs = self.parts(tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points())
        return f"{text} axis {tensor.q_per_channel_axis()}{pairs}"


class Call:
    """Pickles as a call that today's PyTorch does not write by itself."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.reduced = function, arguments

    def __reduce__(self) -> Tuple[Any, ...]:
        return self.reduced


def saved(value: Any, **options: Any) -> bytes:
    out = io.BytesIO()
    torch.save(value, out, **options)
    return out.getvalue()


def of_dtypes(names: str) -> Dict[str, Tensor]:
    dtypes = {name: getattr(torch, name) for name in names.split()}
    raw = {name: torch.arange(2 * t.itemsize, dtype=torch.uint8) for name, t in dtypes.items()}
    return {name: raw[name].view(dtype) for name, dtype in dtypes.items()}


def mixture() -> Dict[Any, Any]:
    base = INPUT.clone()
    views = [base[1], base.t(), base[0].expand(2, 3), base[1, 2], nn.Parameter(base[:, ::2])]
    numbers = (255, 65535, -1, 2**31, -(2**63), 0.1, 1 - 2j, True, None)
    others = ["größe\n", b"\x00\xff", b"", bytearray(b"\x80"), {3}, frozenset([4]), torch.Size([2])]
    return {"views": views, (1, 2): numbers, 3: others, "counts": collections.Counter(a=2)}


def encoded() -> List[Tensor]:
    scales, zeros = torch.tensor([0.5, 0.25]).double(), torch.tensor([0, 3])
    z = torch.complex(INPUT, INPUT + 1)
    return [
        torch.quantize_per_tensor(INPUT, 0.5, 8, torch.quint8),
        torch.quantize_per_tensor(INPUT, 0.5, 8, torch.quint4x2),
        torch.quantize_per_channel(INPUT, scales, zeros, 0, torch.qint8),
        z.conj(),
        z.clone()._neg_view(),
        torch.empty(3, 2, device="meta").t(),
    ]


def sparse() -> List[Tensor]:
    blocks = [INPUT.to_sparse_bsr((1, 3)), INPUT.to_sparse_bsc((2, 1))]
    return [INPUT.to_sparse(), INPUT.to_sparse_csr(), INPUT.to_sparse_csc(), *blocks]


def big_endian(tensors: Dict[str, Tensor]) -> bytes:
    records = unzip(saved(tensors))
    records["archive/byteorder"] = b"big"
    for key, tensor in enumerate(tensors.values()):
        width = tensor.itemsize // (2 if tensor.is_complex() else 1)
        name = f"archive/data/{key}"
        records[name] = np.frombuffer(records[name], f"u{width}").byteswap().tobytes()
    return rezip(records)


def write_checkpoints(folder: Folder) -> None:
    def add(name: str, value: Any, data: Optional[bytes] = None, device: str = "cpu") -> None:
        folder.add(name, data or saved(value), "read", describe(value, Storages(device)))

    for protocol in (2, 3, 4, 5):
        add(f"protocol_{protocol}.pt", mixture(), saved(mixture(), pickle_protocol=protocol))
    for protocol in (2, 5):
        add(
            f"legacy_{protocol}.pt", mixture(), saved(mixture(), pickle_protocol=protocol, **LEGACY)
        )
    dtypes = of_dtypes(f"{CLASSIC} {NEWER}")
    for name, value in [("dtypes", dtypes), ("encoded", encoded()), ("sparse", sparse())]:
        add(f"{name}.pt", value)
        add(f"legacy_{name}.pt", value, saved(value, **LEGACY))
    add("big_endian.pt", dtypes, big_endian(dtypes))
    add("small.pt", {"weight": INPUT, "step": 3})
    with mock.patch("torch.serialization.location_tag", return_value="npu:3"):
        add("unknown_device.pt", sparse()[0], device="npu:3")

    copied = [
        Call(
            torch._utils._rebuild_device_tensor_from_numpy,
            INPUT.numpy(),
            torch.half,
            "xla:1",
            False,
        ),
        Call(
            torch._utils._rebuild_device_tensor_from_cpu_tensor, INPUT, torch.float, "xla:1", False
        ),
    ]
    add("storageless.pt", [INPUT.half(), INPUT], saved(copied), "xla:1")
    add("called_parameter.pt", nn.Parameter(INPUT), saved(Call(nn.Parameter, INPUT, True)))
    annotated = INPUT.clone()
    annotated.note = "dropped"
    add("annotated.pt", annotated)

    column_major = np.asfortranarray(INPUT.numpy())
    values = [column_major, np.array([1, 2], ">i2"), np.float32(0.5), np.int64(-7), np.bool_(True)]
    meaning = [INPUT.t().contiguous().t(), torch.tensor([1, 2], dtype=torch.int16), 0.5, -7, True]
    for protocol in (2, 5):
        add(f"numpy_{protocol}.pt", meaning, saved(values, pickle_protocol=protocol))
    array = io.BytesIO()
    np.save(array, column_major)
    add("array.npy", meaning[0], array.getvalue())
    add("weights.safetensors", {"wé": INPUT}, safetensors.torch.save({"wé": INPUT}, {"a": "b"}))

    for name, refused, words in [
        ("module", nn.ReLU(), "torch.nn.modules.activation.ReLU"),
        ("namespace", argparse.Namespace(rate=1), "argparse.Namespace"),
        ("deque", collections.deque([1, 2]), "collections.deque"),
        ("call", Call(print, "ran"), "print"),
        ("wide_int", 2**64, "64 signed bits"),
        ("strings", np.array(["a"]), "has no tensor dtype"),
    ]:
        folder.add(f"refused_{name}.pt", saved(refused), "refuse value", words)


class Xor(nn.Module):
    """Exclusive or of a row's first two elements, for zeros and ones."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor([[1.0, 1.0, 0.0], [1.0, 1.0, 0.0]]))
        self.bias = nn.Parameter(torch.tensor([0.0, -1.0]))
        self.register_buffer("mix", torch.tensor([1.0, -2.0]))

    def forward(self, x: Tensor) -> Tensor:
        hidden = nn.functional.linear(x, self.weight, self.bias).relu()
        return (hidden * self.mix).sum(1) + torch.zeros([1])


class EveryValue(nn.Module):
    """An attribute of each kind that a flatbuffer stores in its own way."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.ao.nn.quantized.dynamic.Linear(3, 2)
        levels = torch.quantize_per_channel(
            INPUT, torch.ones(2), torch.zeros(2).long(), 0, torch.qint8
        )
        self.layer.set_weight_bias(levels, torch.ones(2))
        self.table = {"rows": [INPUT.t(), INPUT[1:]]}
        self.lists = ([3, 4], [0.5], [True, False], "text", None, 7, 2.5, True)
        self.place = torch.device("cpu")

    def forward(self, x: Tensor) -> Any:
        return self.layer(x * 0).to(self.place), self.table, self.lists


class Box:
    def __init__(self) -> None:
        self.width = 3
        self.label = "b"


class Habits(nn.Module):
    """It is saved in training mode, returns an object, and wants a gradient that does not exist."""

    def forward(self, x: Tensor) -> Tensor:
        return x

    @torch.jit.export
    def mode(self) -> bool:
        return self.training

    @torch.jit.export
    def box(self) -> Box:
        return Box()

    @torch.jit.export
    def slopes(self, x: Tensor) -> List[Optional[Tensor]]:
        return torch.autograd.grad([torch.geqrf(x)[0].sum()], [x])


def flatbuffer_of(model: Any) -> bytes:
    return bytes(model._save_to_buffer_for_lite_interpreter(_use_flatbuffer=True))


def with_source_map(model: Any) -> bytes:
    """Its paths are overwritten in place, so that the pickles stay whole."""
    out = io.BytesIO()
    torch.jit.save(model, out)
    folder = str(Path(__file__).resolve().parent).encode()
    records = unzip(out.getvalue()).items()
    return rezip({name: data.replace(folder, b"." * len(folder)) for name, data in records})


def traced_numbers(x: Tensor) -> Tuple[Tensor, ...]:
    """A trace keeps these numbers as 64-bit tensors."""
    return x.long() * 2.5, x.sum() + 0.5, x.size(0) / 4.0, x.sum().int() - 1, x.half().sum() * 2.0


def with_root(records: Records, root: str) -> Records:
    return {root + name.partition("/")[2]: data for name, data in records.items()}


def saved_by(write: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "archive.pt2")
        write(str(path))
        return path.read_bytes()


def write_package(path: str) -> None:
    with torch.package.PackageExporter(path) as package:
        package.save_pickle("model", "weights.pkl", [1])


def write_archives(folder: Folder) -> None:
    model = torch.jit.script(Xor())
    records = unzip(archive_of(model))
    folder.add_model("xor.pt", model)
    folder.add_model("traced_numbers.pt", torch.jit.trace(traced_numbers, INPUT))
    clutter = dict.fromkeys(
        ["__MACOSX/a/._data.pkl", "a/", "a/data/", "a/.DS_Store", "README"], b""
    )
    lite = unzip(model._save_to_buffer_for_lite_interpreter())
    for name, changed in [
        ("no_root.zip", with_root(records, "")),
        ("deep_root.bin", with_root(records, "Téléchargements/modèle (2)/")),
        ("cluttered.pt", {**clutter, **with_root(records, "a/")}),
        ("backslashes.pt", {name.replace("/", "\\"): data for name, data in records.items()}),
        ("lite.ptl", {name: data for name, data in lite.items() if "debug" not in name}),
    ]:
        folder.add_model(name, model, rezip(changed))
    folder.add_model("flatbuffer.ptl", model, flatbuffer_of(model))
    every_value = torch.jit.script(EveryValue())
    folder.add_model("every_value.ptl", every_value, flatbuffer_of(every_value))
    folder.add_model("habits.pt", torch.jit.script(Habits()))
    folder.add_model("source_map.pt", model, with_source_map(model))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", -1):
        folder.add_model("zip64.pt", model, rezip(records))
    with mock.patch.object(zipfile, "crc32", lambda *_: 0):
        unchecked = rezip(records, zipfile.ZIP_STORED)
    folder.add_model("zero_crcs.pt", model, unchecked)
    for version in range(1, 12):
        kept = {name: data for name, data in records.items() if name != "archive/version"}
        kept["archive/version" if version < 6 else "archive/.data/version"] = b"%d\n" % version
        if version <= 10:
            folder.add_model(f"version_{version}.pt", model, rezip(kept))
        else:
            folder.add("too_new.pt", rezip(kept), "refuse model", "version 11")

    arrays = io.BytesIO()
    np.savez(arrays, weight=INPUT.numpy())
    for name, data, words in [
        ("weights", saved(Xor().state_dict()), "state_dict"),
        ("flat", safetensors.torch.save({"w": INPUT}), "safetensors"),
        ("python", saved_by(write_package), "torch.package"),
        ("mobile", flatbuffer_of(model)[:64], "flatbuffer is damaged"),
        ("graph", b"\x08\x09\x12\x07pytorch", "ONNX"),
        ("pointer", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("page", b"\n<!DOCTYPE html>\n<title>Sign in</title>", "HTML"),
        ("nothing", b"", "empty"),
        ("half", archive_of(model)[:600], "truncated"),
        ("wrapped", rezip({"net.pt": archive_of(model)}), "holds net.pt"),
        ("arrays", rezip(unzip(arrays.getvalue())), ".npz"),
        ("dumped", pickle.dumps([1]), "plain Python pickle"),
        ("two", rezip({**records, **with_root(records, "another/")}), "more than one archive"),
        ("bzipped", rezip(records, zipfile.ZIP_BZIP2), "zip method 12"),
    ]:
        folder.add(f"miss_{name}.pt", data, "refuse model", words)


def write_hostile(folder: Folder) -> None:
    def add(name: str, body: bytes, words: str, storage: bytes = bytes(24)) -> None:
        records = {"a/data.pkl": b"\x80\x02" + body + b".", "a/data/0": storage, "a/version": b"3"}
        folder.add(name + ".pt", rezip(records), "refuse value", words)

    def plain(*values: Any) -> bytes:
        return b"".join(pickle.dumps(value, 2)[2:-1] for value in values)

    def view(numel: int, offset: int, sizes: Tuple[int, ...], strides: Tuple[int, ...]) -> bytes:
        storage = plain("storage") + b"ctorch\nFloatStorage\n" + plain("0", "cpu", numel)
        geometry = plain(offset, sizes, strides, False, None)
        return b"ctorch._utils\n_rebuild_tensor_v2\n((" + storage + b"tQ" + geometry + b"tR"

    add("past_storage", view(6, 1, (2, 3), (3, 1)), "_rebuild_tensor_v2")
    add("negative_offset", view(6, -1, (2,), (1,)), "offset")
    add("negative_stride", view(6, 5, (2,), (-1,)), "_rebuild_tensor_v2")
    add("overflowing_stride", view(6, 0, (5, 5), (2**62, 2**62)), "_rebuild_tensor_v2")
    add("overflowing_sizes", view(6, 0, (2**40, 2**40), (0, 0)), "_rebuild_tensor_v2")
    add("many_dimensions", view(6, 0, (1,) * 99, (1,) * 99), "_rebuild_tensor_v2")
    add("short_record", view(7, 0, (7,), (1,)), "has 24 bytes")
    add("overflowing_storage", view(2**62 + 6, 0, (7,), (1,)), "persistent id")
    add("deep", b")" + b"\x85" * 100_000, "nested")
    add("cycle", b"]q\x00h\x00a", "contains itself")
    add("doubling", b"Nq\x00" + b"h\x00\x86q\x00" * 60, "max_unshared_values")
    add("long_string", b"\x8d" + struct.pack("<Q", 2**63), "truncated")
    add("far_memo", b"Nr\xff\xff\xff\xff", "memo index")
    copy = b"ctorch._utils\n_rebuild_device_tensor_from_cpu_tensor\nq\x10("
    copy += view(2**18, 0, (1,), (1,)) + b"ctorch\nfloat64\n" + plain("cpu") + b"tq\x11R"
    add("copies", b"(" + copy + b"h\x10h\x11R" * 1000 + b"t", "copies", bytes(2**20))

    # The directory's entry for the pickle comes first, and has its inflated size at byte 24.
    honest = rezip({"a/data.pkl": b"\x80\x02N." + bytes(5000)})
    at = honest.index(b"PK\x01\x02") + 24
    for name, size, words in [
        ("understated", 4, "stated size"),
        ("overstated", 2**31, "impossible"),
    ]:
        data = honest[:at] + struct.pack("<I", size) + honest[at + 4 :]
        folder.add(name + ".pt", data, "refuse value", words)


def main() -> None:
    warnings.simplefilter("ignore")
    write_checkpoints(Folder("checkpoints"))
    write_archives(Folder("archives"))
    write_hostile(Folder("hostile"))


if __name__ == "__main__":
    main()
