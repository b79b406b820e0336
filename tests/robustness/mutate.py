"""Damages archives in seeded ways, repairs their CRCs, and checks how the sconce command ends.

Each run has 2 GB of address space. It must exit with 0, or with 1 and a message: a signal, another
status or a hang is a finding, and its file is kept. Needs only Python.
"""

import argparse
import collections
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS = 30
NUMBERS = [b"0", b"-1", b"1", b"2", b"7", b"33", b"65536", b"2147483648", b"9223372036854775807"]
NUMBERS += [b"-9223372036854775808", b"1e308", b"nan", b"None", b"True", b"[]", b'""']
BYTES = [0, 1, 2, 0x7F, 0x80, 0xFF]

# An archive, and the arguments of a call that runs much of it.
Seed = tuple[Path, list[str]]


def built_in_seeds() -> list[Seed]:
    fixtures = ROOT / "tests" / "runtime" / "fixtures"
    methods = ("forward", "bottleneck", "layouts", "attend", "stream", "aliases", "shift")
    digits = ROOT / "examples" / "digits"
    return [
        *[(fixtures / "planned.pt", ["rand:2x8x6x7", "--method", name]) for name in methods],
        (fixtures / "language.pt", ["--method", "count", "3"]),
        (fixtures / "on_gpu.pt", ["rand:3"]),
        (digits / "digits.pt", [(digits / "seven.txt").read_text()]),
    ]


def mutate_text(text: bytes, rng: random.Random) -> bytes:
    """Swaps one word for another of its kind, so that most of the code still compiles."""
    pattern = rng.choice(
        [rb"(?<![\w.])-?\d+\.?\d*", rb"(?<=torch\.)\w+", rb"(?<=[ (])[a-z_]\w*(?=[,)])", rb"\n.+"]
    )
    words = list(re.finditer(pattern, text))
    if not words:
        return mutate_bytes(text, rng)
    word = rng.choice(words)
    is_number = word[0][-1:].isdigit() and not word[0][:1].isalpha()
    other = rng.choice(NUMBERS) if is_number or rng.random() < 0.1 else rng.choice(words)[0]
    return text[: word.start()] + other + text[word.end() :]


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
    # Sizes, strides and offsets follow these opcodes in a pickle.
    if rng.random() < 0.5 and (numbers := list(re.finditer(rb"[KMJ]", data))):
        at = rng.choice(numbers).end()
    patch = rng.choice(
        [bytes([rng.choice(BYTES)]), rng.randbytes(1), data[source : source + rng.randrange(16)]]
    )
    return data[:at] + patch + data[at + rng.choice([len(patch)] * 6 + [0, 8]) :]


def write_mutant(original: Path, path: Path, rng: random.Random) -> None:
    with zipfile.ZipFile(original) as archive:
        records = {name: archive.read(name) for name in archive.namelist()}
    code = [name for name in records if name.endswith((".py", ".json"))]
    pickles = [name for name in records if name.endswith(".pkl") and "debug" not in name]
    for _ in range(rng.choice([1, 1, 2, 4])):
        names = rng.choice([code, code, code, pickles, list(records)]) or list(records)
        name = rng.choices(names, [len(records[each]) + 1 for each in names])[0]
        is_text = name in code and rng.random() < 0.95
        records[name] = (mutate_text if is_text else mutate_bytes)(records[name], rng)
    with zipfile.ZipFile(path, "w") as archive:
        for name, record in records.items():
            archive.writestr(name, record)


def trial(number: int, seeds: list[Seed], args: argparse.Namespace) -> str:
    rng = random.Random(f"{args.seed}/{number}")
    original, arguments = rng.choice(seeds)
    path = args.findings / f"{args.seed}-{number}.pt"
    write_mutant(original, path, rng)
    command = [args.sconce, "run", str(path), *arguments, "--device=cpu", "--timeout=5"]
    capped = ["sh", "-c", 'ulimit -v 2097152 && exec "$@"', "sh", *command, "--threads=1"]
    try:
        done = subprocess.run(capped, capture_output=True, timeout=SECONDS, check=False)
        ending = f"exit {done.returncode}: {done.stderr[-200:]!r}"
        if done.returncode == 0 or (done.returncode == 1 and b"sconce: " in done.stderr):
            path.unlink()
            return "refused" if done.returncode else "ran"
    except subprocess.TimeoutExpired:
        ending = "no end"
    print(f"{' '.join(command)}: {ending}", flush=True)
    return "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce")
    parser.add_argument("cases", nargs="*", type=Path, help="folders of conformance cases")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--findings", type=Path, help="where to keep the files that fail")
    args = parser.parse_args()
    args.findings = args.findings or Path(tempfile.mkdtemp())
    seeds = [
        (inputs.with_name("model.pt"), ["--inputs", str(inputs)])
        for folder in args.cases
        for inputs in sorted(folder.rglob("inputs.pt"))
        if zipfile.is_zipfile(inputs.with_name("model.pt"))
    ] or built_in_seeds()
    with ThreadPoolExecutor(2) as pool:
        endings = collections.Counter(pool.map(lambda n: trial(n, seeds, args), range(args.count)))
    print(", ".join(f"{endings[kind]} {kind}" for kind in ("ran", "refused", "failed")))
    return int(endings["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
