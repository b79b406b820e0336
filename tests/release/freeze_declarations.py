"""Turns a release's C and C++ headers into the claims that declarations.py compiles."""

import re
from collections.abc import Iterator
from pathlib import Path

import declarations
import public_headers
from clang.cindex import Cursor, CursorKind, TypeKind
from installation import Installation, write_list
from parsing import ALIASES, CLASSES, header_of, parse, public_declarations, public_members

TEMPLATES = (
    CursorKind.CLASS_TEMPLATE,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
)
METHODS = (CursorKind.CXX_METHOD, CursorKind.CONVERSION_FUNCTION)
MACROS = {
    "SCONCE_VERSION": "USE(SCONCE_VERSION[0])",
    "SCONCE_HAS_FIELD": "USE(SCONCE_HAS_FIELD(SconcePlugin, an<SconcePlugin*>(), name))",
}

# Ends a claim that is kept only if it holds, where the compiler knows better than libclang.
IF_IT_HOLDS = " // ?"


def name_of(cursor: Cursor) -> str:
    """Its name within its namespace."""
    parent = cursor.semantic_parent
    name = cursor.spelling
    return f"{name_of(parent)}::{name}" if parent.kind in CLASSES else name


def spelled(text: str, cursor: Cursor) -> str:
    """A type that `cursor` mentions, as it is written outside of the class."""
    parent = cursor.semantic_parent
    while parent.kind in CLASSES:
        for member in parent.get_children():
            if member.kind in (*CLASSES, *ALIASES, CursorKind.ENUM_DECL):
                text = re.sub(rf"(?<!:)\b{member.spelling}\b", name_of(member), text)
        parent = parent.semantic_parent
    return re.sub(r" ([*&(])", r"\1", text).replace(" noexcept", "")


def type_of(cursor: Cursor) -> str:
    return spelled(cursor.type.spelling, cursor)


def overriding(method: Cursor) -> str:
    """Such as "size, () const -> uint64_t"."""
    result = spelled(method.result_type.spelling, method)
    return f"{method.spelling}, {type_of(method).removeprefix(result)} -> {result}"


def argument_lists(function: Cursor) -> list[str]:
    """What a call passes, from all of the arguments down to only those without a default."""
    parameters = list(function.get_arguments())
    arguments = [f"an<{spelled(each.type.spelling, function)}>()" for each in parameters]
    optional = sum(any(token.spelling == "=" for token in each.get_tokens()) for each in parameters)
    return [", ".join(arguments[: len(arguments) - count]) for count in range(optional + 1)]


def function_claims(function: Cursor) -> Iterator[str]:
    callee = name_of(function)
    if function.kind in METHODS and not function.is_static_method():
        owner = name_of(function.semantic_parent)
        if function.is_virtual_method():
            yield f"VIRTUAL({owner}, {overriding(function)})"
        else:
            yield f"METHOD({owner}, {function.spelling}, {type_of(function)})"
        callee = f"an<{owner}&>().{function.spelling}"
    else:
        yield f"FUNCTION({callee}, {type_of(function)})"
    for arguments in argument_lists(function)[1:]:
        yield f"USE({callee}({arguments}))"


def constructor_claims(constructor: Cursor) -> Iterator[str]:
    owner = constructor.semantic_parent
    if owner.is_abstract_record():
        return
    for arguments in argument_lists(constructor):
        yield f"USE({name_of(owner)}({arguments}))"
    if constructor.is_converting_constructor() and (first := list(constructor.get_arguments())):
        yield f"CONVERTS_TO({name_of(owner)}, {spelled(first[0].type.spelling, constructor)})"


def field_claims(struct: Cursor, fields: list[Cursor]) -> Iterator[str]:
    name = name_of(struct)
    yield f"FIELD_AT({name}, {fields[0].spelling}, 0, {type_of(fields[0])})"
    for previous, field in zip(fields, fields[1:]):
        yield f"FIELD_AFTER({name}, {field.spelling}, {previous.spelling}, {type_of(field)})"
    # This finds a new field that hides in padding.
    values = [
        "{}" if field.type.kind == TypeKind.CONSTANTARRAY else f"an<{type_of(field)}>()"
        for field in fields
    ]
    yield f"USE({name}{{{', '.join(values)}}})"


def pure_methods(cursor: Cursor) -> Iterator[Cursor]:
    for member in cursor.get_children():
        if member.kind == CursorKind.CXX_BASE_SPECIFIER:
            yield from pure_methods(member.type.get_declaration())
        elif member.is_pure_virtual_method():
            yield member


def class_claims(cursor: Cursor) -> Iterator[str]:
    name = name_of(cursor)
    members = public_members(cursor)
    if last := public_headers.FIRST_INTERNAL_MEMBER.get(name):
        members = members[: [member.spelling for member in members].index(last)]
    yield f"TYPE({name})"
    for claim in (f"USE({name}())", f"COPYABLE({name})", f"MOVABLE({name})"):
        yield claim + IF_IT_HOLDS
    if any(member.is_virtual_method() for member in members):
        required = [f"OVERRIDE({overriding(each)})" for each in pure_methods(cursor)]
        yield f"SUBCLASS({name}, {' '.join(required)}){IF_IT_HOLDS}"
    if fields := [member for member in members if member.kind == CursorKind.FIELD_DECL]:
        yield from field_claims(cursor, fields)
    for member in members:
        if member.kind == CursorKind.CXX_BASE_SPECIFIER:
            yield f"BASE({name}, {member.type.spelling})"
        elif not member.is_deleted_method():
            yield from cpp_claims(member)


def cpp_claims(cursor: Cursor) -> Iterator[str]:
    if cursor.kind in CLASSES and cursor.is_definition():
        yield from class_claims(cursor)
    elif cursor.kind in (CursorKind.FUNCTION_DECL, *METHODS):
        yield from function_claims(cursor)
    elif cursor.kind == CursorKind.CONSTRUCTOR:
        yield from constructor_claims(cursor)
    elif cursor.kind in ALIASES:
        meaning = spelled(cursor.underlying_typedef_type.spelling, cursor)
        yield f"ALIAS({name_of(cursor)}, {meaning})"
    elif cursor.kind == CursorKind.VAR_DECL:
        yield f"ALIAS(decltype({name_of(cursor)}), {type_of(cursor)})"
        if cursor.spelling == "kPrimitive":
            value = list(cursor.get_tokens())[-1].spelling
            yield f"static_assert({name_of(cursor)} == Primitive::{value});"
    elif cursor.kind == CursorKind.ENUM_DECL:
        prefix = "" if cursor.is_anonymous() else f"{name_of(cursor)}::"
        for constant in cursor.get_children():
            if constant.kind == CursorKind.ENUM_CONSTANT_DECL:
                yield f"VALUE({prefix}{constant.spelling}, {constant.enum_value})"
    elif cursor.kind in TEMPLATES:
        yield from public_headers.TEMPLATE_USES[name_of(cursor)]


def c_claims(cursor: Cursor) -> Iterator[str]:
    name = cursor.spelling
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        if name in MACROS:
            yield MACROS[name]
        elif not name.endswith("_H_"):
            value = list(cursor.get_tokens())[1].spelling
            yield f"{'AT_LEAST' if name.endswith('MINOR_VERSION') else 'VALUE'}({name}, {value})"
    elif cursor.kind == CursorKind.STRUCT_DECL:
        if cursor.is_definition():
            fields = list(cursor.type.get_fields())
            claim = "AT_LEAST" if fields[0].spelling == "struct_size" else "VALUE"
            yield f"{claim}(sizeof({name}), {cursor.type.get_size()})"
            for field in fields:
                offset = field.get_field_offsetof() // 8
                yield f"FIELD_AT({name}, {field.spelling}, {offset}, {type_of(field)})"
    else:
        yield from cpp_claims(cursor)


def is_for_backends(cursor: Cursor) -> bool:
    return cursor.semantic_parent.spelling == "prim" and (
        cursor.kind == CursorKind.ENUM_DECL
        or cursor.spelling in public_headers.PARTS_OF_PARAMETERS
        or any(member.spelling == "kPrimitive" for member in public_members(cursor))
    )


def write_record(
    sconce: Installation, path: Path, headers: list[str], claims: dict[tuple[str, str], list[str]]
) -> None:
    """`claims` are by header and namespace."""
    lines = ["// Written by freeze.sh. See ../claims.inc."]
    for (header, scope), found in sorted(claims.items()):
        if found and declarations.SECTION + header not in lines:
            lines += ["", declarations.SECTION + header]
        lines += [f"namespace {scope} {{", *found, "}"] if scope and found else found
    path.write_text("\n".join(lines) + "\n")

    code = declarations.code_for(headers, list(declarations.sections_of(path).values()))
    failed = declarations.failed_lines(
        declarations.compile_code(sconce, code, "-fsyntax-only"), path.name
    )
    kept: list[str] = []
    for number, line in enumerate(lines, 1):
        claim = line.removesuffix(IF_IT_HOLDS)
        if number in failed and claim == line:
            raise OSError(f"The release itself fails {line}: {failed[number]}")
        if number not in failed and not (claim.endswith(")") and claim in kept):
            kept.append(claim)
    path.write_text("\n".join(kept) + "\n")


def freeze_api(sconce: Installation, path: Path, headers: list[str]) -> None:
    flags = ["-std=c++20", *sconce.include_flags()]
    unit = parse(sconce, [f"sconce/{header}" for header in headers], flags)
    claims: dict[tuple[str, str], list[str]] = {}
    for scope, cursor in public_declarations(unit):
        header = header_of(cursor)
        found = claims.setdefault((header, scope), [])
        if header in public_headers.C:
            found += c_claims(cursor)
        elif scope and (not header.startswith("devices/prim/") or is_for_backends(cursor)):
            found += cpp_claims(cursor)
    write_record(sconce, path, headers, claims)


def freeze(sconce: Installation, release: Path) -> None:
    freeze_api(sconce, release / "c_api.inc", public_headers.C)
    headers = public_headers.INSTALLED + public_headers.ONLY_IN_BAZEL
    freeze_api(sconce, release / "cpp_api.inc", headers)

    sections = declarations.sections_of(release / "cpp_api.inc")
    lines = []
    for header in sorted(headers):
        code = declarations.code_for([header], [])
        included = declarations.compile_code(sconce, code, "-M").stdout
        lines.append(f"{header}: {' '.join(name for name in sections if f'/{name}' in included)}")
    comment = "Each public C++ header, and the sections of cpp_api.inc that it offers by itself."
    write_list(release / "headers.txt", comment, lines)
    comment = "The public headers that Bazel offers, and that are not installed."
    write_list(release / "bazel_headers.txt", comment, public_headers.ONLY_IN_BAZEL)
