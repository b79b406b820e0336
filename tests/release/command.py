"""The sconce command: its commands, flags, exit statuses and JSON keys."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import programs
from installation import Installation, excerpt, read_list, write_list

# The keys under these are names of devices, operators, primitives or files.
TABLES = ("bytes", "operators", "host_fallbacks", "listings")
KINDS = {bool: "boolean", int: "number", float: "number", str: "string"}


def flags_of(sconce: Installation) -> list[str]:
    """Each command, and each of its flags, as --help has them."""
    program = sconce.prefix / "bin/sconce"
    overview = sconce.run(program, "--help", check=True).stdout
    lines = []
    for name in re.findall(r"^  (\w+)  +\S", overview, re.MULTILINE):
        lines.append(name)
        usage = sconce.run(program, name, "--help", check=True).stdout
        for flag, value in re.findall(r"^  (--[\w-]+)( \S)?", usage, re.MULTILINE):
            lines.append(f"{name} {flag}{' VALUE' if value else ''}")
    return lines


def keys_of(value: object, path: str = "") -> Iterator[str]:
    """Such as ".results[].seconds number"."""
    if isinstance(value, dict):
        yield f"{path or '.'} object"
        for key, item in value.items():
            yield from keys_of(item, f"{path}.{'*' if path[1:] in TABLES else key}")
    elif isinstance(value, list):
        yield f"{path or '.'} list"
        for item in value:
            yield from keys_of(item, f"{path}[]")
    else:
        yield f"{path or '.'} {KINDS.get(type(value), 'null')}"


def make_calls(sconce: Installation, release: Path) -> Iterator[tuple[str, str, list[str]]]:
    """For each line of calls.txt: its arguments, what went wrong, and the keys of its JSON."""
    programs.prepare(sconce, release)
    written = sconce.work / "out.json"
    for line in read_list(release / "calls.txt"):
        status, call = line.split(" ", 1)
        written.unlink(missing_ok=True)
        result = sconce.run(sconce.prefix / "bin/sconce", *shlex.split(call))
        if result.returncode != int(status):
            yield call, f"exits with {result.returncode}, not {status}:\n{excerpt(result)}", []
        elif "--json" in call or written.name in call:
            try:
                value = json.loads(result.stdout if "--json" in call else written.read_text())
                yield call, "", sorted(set(keys_of(value)))
            except (json.JSONDecodeError, FileNotFoundError):
                yield call, "no longer writes JSON.", []


def freeze(sconce: Installation, release: Path) -> None:
    write_list(release / "flags.txt", "Commands and their flags.", flags_of(sconce))
    keys = {}
    for call, failure, found in make_calls(sconce, release):
        if failure:
            raise OSError(f"sconce {call} {failure}")
        keys[call] = found
    (release / "keys.json").write_text(json.dumps(keys, indent=1) + "\n")


def check_flags(sconce: Installation, release: Path) -> Iterator[str]:
    present = flags_of(sconce)
    for line in read_list(release / "flags.txt"):
        if line not in present:
            yield f"`sconce {line}` is gone."


def check_calls(sconce: Installation, release: Path) -> Iterator[str]:
    keys = json.loads((release / "keys.json").read_text())
    for call, failure, found in make_calls(sconce, release):
        if failure:
            yield f"`sconce {call}` {failure}"
            continue
        for key in keys.get(call, []):
            if key not in found:
                path, kind = key.split()
                yield f"The JSON of `sconce {call}` has lost {path} ({kind})."
