"""Writes first inputs for a fuzzing target, from the project's fixtures.

Usage: seeds.py TARGET SCHEMAS FOLDER
"""

import hashlib
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
RECORD_MARK = b"\n@@@@"  # See targets.h.
LARGEST = 100_000
Records = dict[str, bytes]


def fixtures() -> list[Path]:
    folders = [
        "tests/files",
        "tests/runtime",
        "tests/saving",
        "tests/quantized",
        "tests/exported",
        "examples",
    ]
    found = [path for folder in folders for path in sorted((ROOT / folder).rglob("*"))]
    kinds = (".pt", ".ptl", ".pt2", ".npy", ".safetensors")
    return [path for path in found if path.suffix in kinds and path.stat().st_size <= LARGEST]


def records_of(path: Path) -> Records:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            has_root = "version" not in names
            return {name.split("/", has_root)[-1]: archive.read(name) for name in names}
    except zipfile.BadZipFile:
        return {}


def flattened(records: Records) -> bytes:
    return b"".join(RECORD_MARK + name.encode() + b"\n" + data for name, data in records.items())


def one_source(records: Records) -> bytes:
    """All of an archive's code as one file, with no packages in its names."""
    code = b"".join(data for name, data in records.items() if re.fullmatch(r"code/.*\.py", name))
    return re.sub(rb"__torch__\.(?!torch\.classes)(?:[a-z_]\w*\.)+", b"__torch__.", code)


def file_seeds(target: str, path: Path) -> Iterator[bytes]:
    records = records_of(path)
    is_script = "constants.pkl" in records
    if path.suffix == ".pt2":
        yield flattened(records) if target in ("exported", "run") else b""
    elif target == "flatbuffer":
        yield path.read_bytes() if path.suffix == ".ptl" and not records else b""
    elif target == "script":
        yield one_source(records)
    elif target in ("npy", "safetensors"):
        yield path.read_bytes() if path.suffix == f".{target}" else b""
    elif target == "zip":
        yield path.read_bytes() if records else b""
    elif target == "checkpoint_pickle" and not is_script and "model.json" not in records:
        yield flattened(records) or path.read_bytes()
    elif (target in ("script_pickle", "run") and is_script) or (
        target in ("model_json", "run") and "model.json" in records
    ):
        yield flattened(records)


def main(target: str, schemas: str, folder: str) -> None:
    if target == "operator":
        names = {re.split(r"[.(]", line)[0] for line in Path(schemas).read_text().splitlines()}
        seeds = [f"{name}{form}\n".encode() + bytes(64) for name in names for form in ("", "_")]
    else:
        seeds = [seed for path in fixtures() for seed in file_seeds(target, path) if seed]
    for seed in seeds:
        Path(folder, hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
