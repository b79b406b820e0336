"""Writes the record of a release, around the files that README.md says to write first."""

import argparse
import tempfile
from pathlib import Path

import command
import freeze_declarations
import freeze_libtorch
import installed
import programs
import signatures
from installation import Installation


def main() -> None:
    parser = argparse.ArgumentParser(prog="freeze.sh", description=__doc__)
    parser.add_argument("folder", type=Path, help="the release's folder")
    parser.add_argument("prefix", type=Path, help="where the release is installed")
    parser.add_argument("source", type=Path, help="a checkout of the release")
    args = parser.parse_args()
    if (args.folder / "paths.txt").exists():
        parser.error(f"{args.folder} is frozen already, and a record never changes")

    # The last writes paths.txt, which marks a record as whole.
    for part in (freeze_declarations, freeze_libtorch, signatures, programs, command, installed):
        with tempfile.TemporaryDirectory() as work:
            sconce = Installation(args.prefix.resolve(), args.source.resolve(), Path(work))
            part.freeze(sconce, args.folder.resolve())


if __name__ == "__main__":
    main()
