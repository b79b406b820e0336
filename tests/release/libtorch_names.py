"""The include paths and names of the libtorch headers."""

from collections.abc import Iterator
from pathlib import Path

from declarations import failed_lines
from installation import Installation, excerpt, read_list

# A kind of name, the namespace or class that it is in, and the name.
Name = tuple[str, str, str]

# Code that compiles only if the name is there, however it got there.
USES = {
    "macro": "#ifndef {name}\n#error\n#endif",
    "namespace": "namespace use_{number} = ::{scope}::{name};",
    "name": "namespace use_{number} {{ using ::{scope}::{name}; }}",
    "member": "struct use_{number} : ::{scope} {{ using ::{scope}::{name}; }};",
    "enumerator": "constexpr auto use_{number} = ::{scope}::{name};",
}
LINES_FOR_A_USE = 4


def missing_names(sconce: Installation, header: str, names: list[Name]) -> list[Name]:
    code = f"#include <{header}>\n"
    for number, (kind, scope, name) in enumerate(names, 1):
        code += f'#line {number * LINES_FOR_A_USE} "uses"\n'
        code += USES[kind].format(number=number, scope=scope, name=name) + "\n"
    flags = sconce.flags("sconce-torch", "--cflags")
    result = sconce.run("g++", "-std=c++17", "-fsyntax-only", *flags, "-x", "c++", "-", text=code)
    failed = sorted({line // LINES_FOR_A_USE for line in failed_lines(result, "uses")})
    if result.returncode != 0 and not failed:
        raise OSError(f"<{header}> does not compile:\n{excerpt(result)}")
    return [names[number - 1] for number in failed]


def headers_of(release: Path) -> dict[str, list[Name]]:
    headers: dict[str, list[Name]] = {}
    names: list[Name] = []
    for line in read_list(release / "libtorch_names.txt"):
        head, _, words = line.partition(": ")
        kind, _, scopes = head.partition(" ")
        if kind == "headers":
            headers |= {header: list(names) for header in words.split()}
        else:
            names += [(kind, scope, name) for scope in scopes.split("|") for name in words.split()]
    return headers


def check(sconce: Installation, release: Path) -> Iterator[str]:
    compiled = set()
    reported: set[Name] = set()
    for header, names in headers_of(release).items():
        path = sconce.prefix / "include/sconce-torch" / header
        if not path.is_file():
            yield f"<{header}> is gone."
            continue
        # Most are copies of one line, and each would take seconds.
        if (key := (path.read_text(), len(names))) in compiled:
            continue
        compiled.add(key)
        missing = missing_names(sconce, header, names)
        for _, scope, name in sorted(set(missing) - reported):
            yield f"<{header}> no longer offers {scope + '::' if scope else ''}{name}."
        reported.update(missing)
