"""What the case scripts share: saving a case, rewriting a zip, and retagging devices.

Runs on every PyTorch from 1.1 on, so it keeps to Python 3.7.
"""

import copy
import functools
import io
import json
import os
import pickletools
import re
import struct
import zipfile
from typing import Any, Callable, Dict, Optional, Sequence

import caselib
import torch

Edit = Callable[[str], Any]  # Changes the file at a path.
ON_CPU = ("--device", "cpu")
ALIGNMENT = 64
LOCAL_HEADER_SIZE = 30


def plain(value: Any, leaf: Callable[[torch.Tensor], torch.Tensor] = torch.Tensor.detach) -> Any:
    """Copies a result with `leaf` applied to its tensors and named tuples made ordinary."""
    if isinstance(value, torch.Tensor):
        return leaf(value)
    if isinstance(value, dict):
        return {key: plain(item, leaf) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [plain(item, leaf) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def answer(model: Any, inputs: Sequence[Any], method: str = "forward") -> Any:
    """Calls `model` on a copy of `inputs`, since it may change them."""
    with torch.no_grad():
        return plain(getattr(model, method)(*copy.deepcopy(inputs)))


class Group:
    """Writes the cases of one group. Each method returns the folder of its case."""

    def __init__(self, root: str, name: str) -> None:
        self.root = os.path.join(root, name)

    def run(
        self,
        name: str,
        about: str,
        model: Any,
        inputs: Sequence[Any],
        edit: Optional[Edit] = None,
        flags: Sequence[str] = (),
        error: Sequence[str] = (),
        method: str = "forward",
        expected: Any = None,
        tolerance: Optional[float] = None,
    ) -> str:
        """Saves a compiled `model`. The default answer is the saved file's, before `edit`."""
        path = caselib.folder(self.root, name)
        file = os.path.join(path, "model.pt")
        model.save(file)
        if expected is None and not error:
            expected = answer(torch.jit.load(file), inputs, method)
        if edit:
            edit(file)
        if method != "forward":
            flags = [*flags, "--method", method]
        caselib.write(path, about, "run", inputs, expected, flags, error, tolerance)
        return path

    def load(
        self,
        name: str,
        about: str,
        value: Any,
        edit: Optional[Edit] = None,
        flags: Sequence[str] = (),
        error: Sequence[str] = (),
        expected: Any = None,
        **save_options: Any,
    ) -> str:
        """Saves `value` with torch.save. The default answer is `value`, exactly."""
        path = caselib.folder(self.root, name)
        file = os.path.join(path, "model.pt")
        torch.save(value, file, **save_options)
        if edit:
            edit(file)
        caselib.write(
            path, about, "load", (), value if expected is None else expected, flags, error, 0.0
        )
        return path


def read_bytes(file: str) -> bytes:
    with open(file, "rb") as source:
        return source.read()


def write_bytes(file: str, data: bytes) -> None:
    with open(file, "wb") as out:
        out.write(data)


def read_zip(file: str) -> Dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(file: str, entries: Dict[str, bytes], method: Optional[int] = None) -> None:
    """Writes as PyTorch does (code deflated, the rest aligned) or, given `method`, as a zip tool does."""
    with open(file, "wb") as out, zipfile.ZipFile(out, "w") as archive:
        for name, data in entries.items():
            info = zipfile.ZipInfo(name)
            if method is None:
                deflated = name.endswith((".py", ".debug_pkl")) and len(data) > 200
                info.compress_type = zipfile.ZIP_DEFLATED if deflated else zipfile.ZIP_STORED
                padding = -(out.tell() + LOCAL_HEADER_SIZE + len(name.encode()) + 4) % ALIGNMENT
                info.extra = b"FB" + struct.pack("<H", padding) + b"Z" * padding
            elif name.endswith("/"):
                info.external_attr = 0o40755 << 16 | 0x10
            else:
                info.compress_type = method
            archive.writestr(info, data)


def retag_pickle(data: bytes, choose: Callable[[str, Optional[str]], str]) -> bytes:
    """Replaces each device in the protocol 2 pickle that starts `data` by choose(device, storage key)."""
    ops = list(pickletools.genops(data))
    ends = [start for _, _, start in ops[1:]] + [ops[-1][2] + 1]
    out = []
    recent = [None] * 3  # The original arguments of the opcodes so far, with memo reads resolved.
    old_memo, new_memo = {}, {}
    wanted = None
    for (op, arg, start), end in zip(ops, ends):
        code = data[start:end]
        if op.name in ("BINPUT", "LONG_BINPUT"):
            old_memo[arg], new_memo[arg] = recent[-1], wanted
            out.append(code)
            continue
        original, current = (
            (old_memo[arg], new_memo[arg]) if op.name.endswith("BINGET") else (arg, arg)
        )
        wanted = original
        if recent[-3] == "storage" and str(recent[-2]).endswith("Storage"):
            wanted = choose(original, recent[-1])
        elif recent[-1] == "torch device":
            wanted = choose(original, None)
        if isinstance(wanted, str) and wanted != current:
            # Like PyTorch's own pickler, write each string once and refer to it afterwards.
            slots = [slot for slot, value in new_memo.items() if value == wanted and slot < 256]
            code = (
                b"h" + bytes(slots[:1])
                if slots
                else b"X" + struct.pack("<I", len(wanted)) + wanted.encode()
            )
        recent.append(original)
        out.append(code)
    return b"".join(out) + data[ends[-1] :]


def retag(file: str, tag: str, others: Optional[Dict[str, str]] = None) -> None:
    """Makes an archive or checkpoint saved on the CPU read as if saved on device `tag`.

    Rewrites storage locations, Device attributes and torch.device("...") literals. `others` gives
    another tag to some storages, by key ("2"), or to the devices spelled some way ("cpu:0").
    """
    others = others or {}

    def choose(device: str, key: Optional[str]) -> str:
        return others.get(key or device, tag if device == "cpu" else device)

    if not zipfile.is_zipfile(file):  # Legacy torch.save: the object follows three header pickles.
        stream = io.BytesIO(read_bytes(file))
        for _ in range(3):
            list(pickletools.genops(stream))
        header = stream.getvalue()[: stream.tell()]
        write_bytes(file, header + retag_pickle(stream.read(), choose))
        return
    entries = read_zip(file)
    for name, data in entries.items():
        if name.endswith(".pkl"):
            entries[name] = retag_pickle(data, choose)
        elif name.endswith(".py"):
            literal = r'(?<=torch\.device\(")[^"]*'
            entries[name] = re.sub(
                literal, lambda found: choose(found.group(), None), data.decode()
            ).encode()
        elif name.endswith("/model.json"):
            model = json.loads(data)
            for tensor in model["tensors"]:
                tensor["device"] = choose(tensor["device"], os.path.basename(tensor["data"]["key"]))
            entries[name] = json.dumps(model, separators=(",", ":")).encode()
    write_zip(file, entries)


def saved_on(tag: str, others: Optional[Dict[str, str]] = None) -> Edit:
    """The edit that applies `retag`."""
    return functools.partial(retag, tag=tag, others=others)
