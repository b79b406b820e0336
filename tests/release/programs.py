"""Builds and runs the programs that were written against a release, and opens what it saved."""

import difflib
import shutil
from collections.abc import Iterator
from pathlib import Path

from installation import Installation, excerpt

C_HEADERS = ["sconce/runtime/c/sconce.h", "sconce/devices/plugin/sconce_plugin.h"]

# By the ending of a program's name: its compiler's flags and its pkg-config package.
LANGUAGES = {
    ".c.frozen": (["gcc", "-std=c99", "-pedantic-errors", "-x", "c"], "sconce-c"),
    ".cc.frozen": (["g++", "-std=c++20", "-x", "c++"], "sconce"),
    ".torch.frozen": (["g++", "-std=c++17", "-x", "c++"], "sconce-torch"),
}


def released_headers(sconce: Installation, release: Path) -> list[str]:
    """With these flags a C program is the binary that the release's users have."""
    folder = sconce.work / "released"
    for header in C_HEADERS:
        (folder / header).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(release / f"{Path(header).name}.frozen", folder / header)
    return ["-I", str(folder)]


def build_plugin(sconce: Installation, release: Path, headers: list[str] | None = None) -> None:
    headers = headers or released_headers(sconce, release)
    compiler = ["gcc", "-std=c11", "-shared", "-fPIC", *headers, "-x", "c"]
    sconce.run(*compiler, release / "plugin.c.frozen", "-o", "plugin.so", check=True)


def output_of(sconce: Installation, source: Path, headers: list[str]) -> str:
    compiler, package = LANGUAGES["".join(source.suffixes)]
    flags = sconce.flags(package, "--cflags", "--libs")
    built = sconce.run(*compiler, *headers, source, "-x", "none", *flags, "-o", "program")
    if built.returncode != 0:
        raise OSError(f"{source.name} no longer builds:\n{excerpt(built)}")
    result = sconce.run("./program")
    if result.returncode != 0:
        raise OSError(f"{source.name} fails:\n{excerpt(result)}")
    return result.stdout


def expected_of(source: Path) -> Path:
    return source.with_name(source.name.partition(".")[0] + ".expected")


def check_program(sconce: Installation, source: Path, headers: list[str]) -> Iterator[str]:
    try:
        got = output_of(sconce, source, headers).splitlines()
    except OSError as error:
        yield str(error)
        return
    want = expected_of(source).read_text().splitlines()
    if difference := list(difflib.unified_diff(want, got, n=0, lineterm=""))[2:14]:
        yield "\n".join([f"{source.name} prints something else:", *difference])


def prepare(sconce: Installation, release: Path) -> None:
    shutil.copytree(release / "saved", sconce.work, dirs_exist_ok=True)
    build_plugin(sconce, release)


def freeze(sconce: Installation, release: Path) -> None:
    for header in C_HEADERS:
        shutil.copyfile(sconce.prefix / "include" / header, release / f"{Path(header).name}.frozen")
    prepare(sconce, release)
    for source in [*release.glob("programs/*.frozen"), release / "show_saved.c.frozen"]:
        expected_of(source).write_text(output_of(sconce, source, []))


def check_programs(sconce: Installation, release: Path) -> Iterator[str]:
    prepare(sconce, release)
    for source in sorted(release.glob("programs/*.frozen")):
        yield from check_program(sconce, source, [])
    for source in sorted(release.glob("programs/*.c.frozen")):
        for failure in check_program(sconce, source, released_headers(sconce, release)):
            yield f"With the release's headers, {failure}"
    build_plugin(sconce, release, sconce.flags("sconce-c", "--cflags"))


def check_saved(sconce: Installation, release: Path) -> Iterator[str]:
    prepare(sconce, release)
    headers = released_headers(sconce, release)
    yield from check_program(sconce, release / "show_saved.c.frozen", headers)
    # The plug-in's device is named "old".
    verify = ["verify", "cases", "--plugin", "./plugin.so", "--devices", "cpu,old"]
    result = sconce.run(sconce.prefix / "bin/sconce", *verify)
    if result.returncode != 0:
        output = (result.stdout + result.stderr).strip()
        yield f"`sconce {' '.join(verify)}` exits with {result.returncode}:\n{output}"
