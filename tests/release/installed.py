"""Installed files, and the C symbols of the libraries."""

from collections.abc import Iterator
from pathlib import Path

from installation import Installation, read_list, write_list

LIBRARIES = {"lib/libsconce.so.0": "--dynamic", "lib/libsconce.a": "--extern-only"}


def symbols_of(sconce: Installation, library: str) -> set[str]:
    listing = sconce.run(
        "nm", "--defined-only", LIBRARIES[library], sconce.prefix / library, check=True
    )
    rows = [line.split() for line in listing.stdout.splitlines()]
    # A default version, after @@, satisfies a program that asks for none.
    return {row[2].partition("@@")[0] for row in rows if len(row) == 3 and row[1] in "TWi"}


def freeze(sconce: Installation, release: Path) -> None:
    files = [path for path in sconce.prefix.rglob("*") if path.is_file()]
    paths = sorted(str(path.relative_to(sconce.prefix)) for path in files)
    write_list(
        release / "paths.txt",
        "Installed files. The public headers are in headers.txt and libtorch_names.txt.",
        [path for path in paths if not path.startswith("include/")],
    )
    symbols = sorted(symbols_of(sconce, "lib/libsconce.so.0"))
    write_list(release / "symbols.txt", "Both libraries define these.", symbols)


def check_paths(sconce: Installation, release: Path) -> Iterator[str]:
    for path in read_list(release / "paths.txt"):
        if not (sconce.prefix / path).is_file():
            yield f"{path} is no longer installed."


def check_symbols(sconce: Installation, release: Path) -> Iterator[str]:
    for library in LIBRARIES:
        for symbol in sorted(set(read_list(release / "symbols.txt")) - symbols_of(sconce, library)):
            yield f"{library} no longer exports {symbol}."
