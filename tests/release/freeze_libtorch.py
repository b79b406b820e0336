"""Lists the names that a release's libtorch headers offer, for libtorch_names.py."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import Cursor, CursorKind
from installation import Installation, write_list
from libtorch_names import Name, missing_names
from parsing import CLASSES, parse, public_declarations, public_members

# Each of these namespaces also offers what is in those before it.
NESTED = ["c10", "at", "torch"]


def is_named(cursor: Cursor) -> bool:
    is_special = cursor.kind in (CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR)
    return cursor.kind.is_declaration() and cursor.spelling.isidentifier() and not is_special


def arguments_of(template: Cursor) -> str:
    """A class template's members are looked for in one instance."""
    samples = {
        CursorKind.TEMPLATE_TYPE_PARAMETER: "int64_t",
        CursorKind.TEMPLATE_NON_TYPE_PARAMETER: "2",
    }
    arguments = [samples[each.kind] for each in template.get_children() if each.kind in samples]
    return ",".join(arguments)


def names_within(scope: str, cursor: Cursor) -> Iterator[Name]:
    inner = f"{scope}::{cursor.spelling}"
    if cursor.kind == CursorKind.ENUM_DECL:
        for constant in filter(is_named, cursor.get_children()):
            yield "enumerator", inner if cursor.is_scoped_enum() else scope, constant.spelling
    elif cursor.kind in (*CLASSES, CursorKind.CLASS_TEMPLATE):
        if cursor.kind == CursorKind.CLASS_TEMPLATE:
            inner += f"<{arguments_of(cursor)}>"
        for member in public_members(cursor):
            is_operator = member.kind == CursorKind.CXX_METHOD and " " not in member.spelling
            if (is_named(member) or is_operator) and "PARAMETER" not in member.kind.name:
                yield "member", inner, member.spelling
                yield from names_within(inner, member)


def candidates(unit: Cursor) -> Iterator[Name]:
    for scope, cursor in public_declarations(unit):
        if cursor.kind == CursorKind.MACRO_DEFINITION and not cursor.spelling.startswith("SCONCE"):
            yield "macro", "", cursor.spelling
        elif scope and scope != "std" and is_named(cursor):
            if cursor.semantic_parent.kind in (*CLASSES, CursorKind.CLASS_TEMPLATE):
                continue
            kind = "namespace" if cursor.kind == CursorKind.NAMESPACE_ALIAS else "name"
            first, separator, rest = scope.partition("::")
            for outer in NESTED[NESTED.index(first) :] if first in NESTED else [first]:
                yield kind, outer + separator + rest, cursor.spelling
            yield from names_within(scope, cursor)


def wrapped(head: str, words: list[str]) -> list[str]:
    return textwrap.wrap(
        " ".join(sorted(words)),
        100,
        initial_indent=f"{head}: ",
        subsequent_indent=f"{head}: ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def lines_for(names: set[Name]) -> list[str]:
    scopes: dict[tuple[str, str], list[str]] = {}
    for kind, scope, name in sorted(names):
        scopes.setdefault((kind, name), []).append(scope)
    rows: dict[str, list[str]] = {}
    for (kind, name), found in scopes.items():
        for scope in ["|".join(found)] if kind == "name" else found:
            rows.setdefault(f"{kind} {scope}".strip(), []).append(name)
    return [line for head in sorted(rows) for line in wrapped(head, rows[head])]


def freeze(sconce: Installation, release: Path) -> None:
    flags = ["-std=c++17", *sconce.flags("sconce-torch", "--cflags")]
    names = sorted(set(candidates(parse(sconce, ["torch/torch.h"], flags))))
    in_script = set(names) - set(missing_names(sconce, "torch/script.h", names))
    unusable = set(missing_names(sconce, "torch/torch.h", names))
    for _, scope, name in sorted(unusable):
        print(f"Left out, since a program cannot name it: {scope}::{name}")

    folder = sconce.prefix / "include/sconce-torch"
    others = {str(path.relative_to(folder)) for path in folder.rglob("*.h")} - {"torch/script.h"}
    lines = [*lines_for(in_script), "headers: torch/script.h", ""]
    lines += lines_for(set(names) - in_script - unusable) + wrapped("headers", list(others))
    comment = "A line of headers offers every name above it. See USES in ../libtorch_names.py."
    write_list(release / "libtorch_names.txt", comment, lines)
