"""Compiles a release's claims about its C and C++ headers. claims.inc says what they mean."""

import re
from collections.abc import Iterator
from pathlib import Path

from installation import HERE, Installation, Result, excerpt, read_list

SECTION = "// Declared in "
COMPILER = ["g++", "-std=c++20", "-Werror=narrowing", "-Wno-invalid-offsetof"]
# An error is then reported at the claim, and not in its macro.
COMPILER.append("-ftrack-macro-expansion=0")

# Parsed once, since they would take most of the time for each header.
PRECOMPILED = """atomic chrono concepts functional map memory optional string vector
    absl/container/inlined_vector.h absl/status/statusor.h absl/types/span.h""".split()


def sections_of(record: Path) -> dict[str, str]:
    """The claims about each header of the release, as code that keeps their line numbers."""
    sections: dict[str, str] = {}
    for number, line in enumerate(record.read_text().splitlines(), 1):
        if line.startswith(SECTION):
            header = line.removeprefix(SECTION)
            sections[header] = f'#line {number} "{record.name}"\n'
        if sections:
            sections[header] += line + "\n"
    return sections


def headers_of(release: Path) -> dict[str, list[str]]:
    """Each public C++ header, with the sections that it offered."""
    rows = [line.split(":") for line in read_list(release / "headers.txt")]
    return {header: offered.split() for header, offered in rows}


def code_for(headers: list[str], sections: list[str]) -> str:
    includes = "".join(f'#include "sconce/{header}"\n' for header in headers)
    return f'{includes}#include "{HERE / "claims.inc"}"\n{"".join(sections)}'


def compile_code(sconce: Installation, code: str, *flags: str) -> Result:
    return sconce.run(*COMPILER, *sconce.include_flags(), "-x", "c++", "-", *flags, text=code)


def failed_lines(result: Result, name: str) -> dict[int, str]:
    """The first error on each line of the file `name`."""
    pattern = rf"^{re.escape(name)}:(\d+):(?:\d+:)? +(?:error: |(?=required from here))(.*)"
    found = re.findall(pattern, result.stderr, re.MULTILINE)
    return {int(number): error for number, error in reversed(found)}


def check_headers(
    sconce: Installation, record: Path, headers: dict[str, list[str]], *flags: str
) -> Iterator[str]:
    sections = sections_of(record)
    lines = record.read_text().splitlines()
    reported: set[int] = set()
    # Those that offer least come first, so that a loss is reported at the header that declared it.
    for header, offered in sorted(headers.items(), key=lambda item: len(item[1])):
        code = code_for([header], [sections[name] for name in offered])
        result = compile_code(sconce, code, "-fsyntax-only", *flags)
        failed = failed_lines(result, record.name)
        if result.returncode != 0 and not failed:
            yield f"sconce/{header} is gone, or does not compile alone:\n{excerpt(result)}"
        for number in sorted(failed.keys() - reported):
            place = f"{record.name}:{number}"
            yield f"sconce/{header} no longer offers {lines[number - 1]}\n{place}: {failed[number]}"
        reported |= failed.keys()


def check_c(sconce: Installation, release: Path) -> Iterator[str]:
    record = release / "c_api.inc"
    yield from check_headers(sconce, record, {header: [header] for header in sections_of(record)})


def check_definitions(sconce: Installation, release: Path) -> Iterator[str]:
    """A function that is still declared may have left the library."""
    sections = sections_of(release / "cpp_api.inc")
    headers = headers_of(release)
    only_in_bazel = read_list(release / "bazel_headers.txt")
    installed = [header for header in headers if header not in only_in_bazel]
    offered = dict.fromkeys(name for header in installed for name in headers[header])
    code = code_for(installed, [sections[name] for name in offered]) + "int main() {}\n"
    libraries = sconce.flags("sconce", "--libs")
    result = compile_code(sconce, code, "-DCLAIMS_ARE_LINKED", "-x", "none", *libraries)
    missing = sorted(set(re.findall(r"undefined reference to `(.*)'", result.stderr)))
    for name in missing:
        yield f"lib/libsconce.a no longer defines {name}."
    if result.returncode != 0 and not missing:
        yield f"A program that uses the whole C++ API no longer builds:\n{excerpt(result)}"


def check_cpp(sconce: Installation, release: Path) -> Iterator[str]:
    (sconce.work / "common.h").write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
    sconce.run(*COMPILER, *sconce.include_flags(), "-x", "c++-header", "common.h", check=True)
    record = release / "cpp_api.inc"
    failures = list(check_headers(sconce, record, headers_of(release), "-include", "common.h"))
    yield from failures or check_definitions(sconce, release)
