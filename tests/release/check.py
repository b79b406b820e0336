"""Checks an installed Sconce against the record of every release."""

import argparse
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import command
import declarations
import installed
import labels
import libtorch_names
import programs
import signatures
from installation import HERE, Installation

PROGRAMS_WORK = "a program written against a release keeps working in every later one"
FILES_OPEN = "what was stored with a release opens, whole, in every later one"

# Each part gives a message for each thing that it misses.
Part = Callable[[Installation, Path], Iterator[str]]
PARTS: dict[str, tuple[Part, str]] = {
    "paths": (installed.check_paths, PROGRAMS_WORK),
    "symbols": (installed.check_symbols, PROGRAMS_WORK),
    "c": (declarations.check_c, PROGRAMS_WORK),
    "cpp": (declarations.check_cpp, PROGRAMS_WORK),
    "libtorch": (libtorch_names.check, PROGRAMS_WORK),
    "flags": (command.check_flags, PROGRAMS_WORK),
    "calls": (command.check_calls, PROGRAMS_WORK),
    "programs": (programs.check_programs, PROGRAMS_WORK),
    "saved": (programs.check_saved, FILES_OPEN),
    "signatures": (signatures.check, PROGRAMS_WORK),
    "labels": (labels.check, PROGRAMS_WORK),
}
MOST_SHOWN = 20


def passes(name: str, prefix: Path, source: Path, release: Path) -> bool:
    part, promise = PARTS[name]
    with tempfile.TemporaryDirectory() as work:
        try:
            failures = list(part(Installation(prefix, source, Path(work)), release))
        except OSError as error:
            failures = [str(error)]
    print(f"{release.name}: {name} {'FAILED' if failures else 'passed'}", flush=True)
    for failure in failures[:MOST_SHOWN]:
        print("  " + textwrap.indent(failure, "    ").lstrip())
    if len(failures) > MOST_SHOWN:
        print(f"  And {len(failures) - MOST_SHOWN} more.")
    if failures:
        print(f"  This breaks the promise that {promise}.")
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(prog="check.sh", description=__doc__)
    parser.add_argument("prefix", type=Path, help="where Sconce is installed")
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
    parser.add_argument("--source", type=Path, default=HERE.parents[1], help="its checkout")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.parts if name not in PARTS]:
        parser.error(f"there is no part named {unknown[0]}. Choose from {', '.join(PARTS)}")
    if not args.prefix.is_dir():
        parser.error(f"{args.prefix} is no folder. Install Sconce there with tools/install.sh")
    releases = sorted(path.parent for path in HERE.glob("*/paths.txt"))
    if not releases:
        parser.error(f"there is no record of a release in {HERE}")

    outcomes = [
        passes(name, args.prefix.resolve(), args.source.resolve(), release)
        for release in releases
        for name in args.parts or PARTS
    ]
    if not all(outcomes):
        print("Restore what went, beside its successor if it has one. A record never changes.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
