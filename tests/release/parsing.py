"""Reads headers with libclang."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Index, TranslationUnit
from installation import Installation

CLASSES = (CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL)
ALIASES = (CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPEDEF_DECL)
INTERNAL_NAMESPACES = {"internal", "ir", "ops", "gradients", "plans", "bridge"}


def parse(sconce: Installation, headers: list[str], flags: list[str]) -> Cursor:
    resources = sconce.run("clang", "-print-resource-dir", check=True).stdout.strip()
    code = "".join(f"#include <{header}>\n" for header in headers)
    unit = Index.create().parse(
        "all.cc",
        [*flags, "-isystem", f"{resources}/include"],
        [("all.cc", code)],
        TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    if errors := [str(each) for each in unit.diagnostics if each.severity >= each.Error]:
        raise OSError("\n".join(errors))
    return unit.cursor


def header_of(cursor: Cursor) -> str:
    """Such as "devices/tensor.h". It is empty for a header that is not Sconce's."""
    path = cursor.location.file.name if cursor.location.file else ""
    found = re.fullmatch(r".*/(?:include|checkout)/sconce(?:-torch)?/(.*)", path)
    return found[1] if found else ""


@functools.cache
def lines_of(path: str) -> list[str]:
    return Path(path).read_text().splitlines()


def is_marked_internal(cursor: Cursor, is_member: bool) -> bool:
    """The mark lasts to the end of a class's section, and elsewhere to a blank line."""
    start = r" ?(public:|private:|protected:|class |struct |#)" if is_member else "$"
    mark = r" +// Internal" if is_member else "// Internal"
    for line in reversed(lines_of(cursor.location.file.name)[: cursor.location.line]):
        if re.match(mark, line):
            return True
        if re.match(start, line):
            break
    return False


def public_declarations(parent: Cursor, scope: str = "") -> Iterator[tuple[str, Cursor]]:
    """All that is directly in a public namespace, with that namespace as a program spells it."""
    for cursor in parent.get_children():
        if not header_of(cursor):
            continue
        if cursor.kind == CursorKind.NAMESPACE:
            is_inline = next(cursor.get_tokens()).spelling == "inline"
            if cursor.spelling not in INTERNAL_NAMESPACES:
                inner = scope if is_inline else f"{scope}::{cursor.spelling}".lstrip(":")
                yield from public_declarations(cursor, inner)
        elif cursor.kind == CursorKind.LINKAGE_SPEC:
            yield from public_declarations(cursor, scope)
        elif not is_marked_internal(cursor, is_member=False):
            yield scope, cursor


def public_members(parent: Cursor) -> list[Cursor]:
    return [
        cursor
        for cursor in parent.get_children()
        if cursor.access_specifier == AccessSpecifier.PUBLIC
        and cursor.kind != CursorKind.CXX_ACCESS_SPEC_DECL
        and not is_marked_internal(cursor, is_member=True)
    ]
