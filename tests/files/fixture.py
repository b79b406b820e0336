"""Writes a folder of fixtures and their answers. Keeps to Python 3.7, for old releases."""

import io
import shutil
import zipfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional

import torch

Records = Dict[str, bytes]
Describe = Callable[[torch.Tensor], str]

# What files_test.cc passes to every model.
INPUT = torch.tensor([[-2.0, -1.0, 0.0], [1.0, 2.0, 3.0]])


def heading(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype)[len('torch.') :]}{list(tensor.shape)}"


def describe_elements(tensor: torch.Tensor) -> str:
    numbers = tensor.detach().double().reshape(-1).tolist()
    return heading(tensor) + "".join(f" {number + 0.0:.5g}" for number in numbers)


def describe(value: Any, tensor: Describe) -> str:
    """The text that describe.cc makes of the same value."""
    if isinstance(value, torch.Tensor):
        return f"<{tensor(value)}>"
    if isinstance(value, dict):
        pairs = (f"{describe(k, tensor)}: {describe(v, tensor)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (tuple, list, set, frozenset)):
        items = ", ".join(describe(item, tensor) for item in value)
        return f"({items})" if isinstance(value, tuple) else f"[{items}]"
    if isinstance(value, (str, bytes, bytearray)):
        data = value.encode() if isinstance(value, str) else value
        return "'" + "".join(chr(b) if 32 <= b < 127 else f"%{b:02x}" for b in data) + "'"
    if isinstance(value, complex):
        return f"complex({value.real:.17g}, {value.imag:.17g})"
    return f"{value:.17g}f" if isinstance(value, float) else str(value)


def unzip(data: bytes) -> Records:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(records: Records, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in records.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return out.getvalue()


def archive_of(model: Any) -> bytes:
    """The model as PyTorch saves it, less the source maps, which hold this machine's paths."""
    out = io.BytesIO()
    torch.jit.save(model, out)
    records = unzip(out.getvalue())
    kept = {name: data for name, data in records.items() if "debug" not in name}
    return out.getvalue() if kept == records else rezip(kept)


class Folder:
    """Each line of its answers.tsv has a file's name, how to open it, and what that gives."""

    def __init__(self, name: str) -> None:
        self.path = Path(__file__).parent / "fixtures" / name
        self.lines: List[str] = []
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(parents=True)

    def add(self, name: str, data: bytes, action: str, answer: str) -> None:
        (self.path / name).write_bytes(data)
        self.lines.append(f"{name}\t{action}\t{answer}\n")
        (self.path / "answers.tsv").write_text("".join(self.lines), encoding="utf-8")

    def add_model(self, name: str, model: Any, data: Optional[bytes] = None) -> None:
        """`data` is the file if it is not the one that PyTorch wrote."""
        saved = archive_of(model)
        out = io.BytesIO()
        torch.jit.save(model, out)
        with torch.no_grad():
            result = torch.jit.load(io.BytesIO(out.getvalue()))(INPUT.clone())
        self.add(name, data or saved, "run", describe(result, describe_elements))
