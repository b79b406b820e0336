"""The arguments of Bazel macros and of record_case.py. Python parses both languages."""

import ast
from collections.abc import Iterator
from pathlib import Path

from installation import Installation, read_list, write_list

RECORDER = "share/sconce/record_case.py"
PUBLIC = {
    "third_party/repositories.bzl": ["sconce_dependencies", "sconce_offline_toolchain_stubs"],
    "tools/embed/embedded.bzl": ["sconce_embedded_binary"],
    "verify/defs.bzl": ["sconce_verify_test"],
    RECORDER: ["Call", "record_case"],
}


def tree_of(sconce: Installation, file: str) -> ast.Module:
    return ast.parse(((sconce.prefix if file == RECORDER else sconce.source) / file).read_text())


def functions_in(tree: ast.Module | ast.ClassDef) -> dict[str, ast.arguments]:
    """A class stands for its constructor."""
    found = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node.args
        elif isinstance(node, ast.ClassDef) and (made := functions_in(node).get("__init__")):
            found[node.name] = made
    return found


def flags_in(tree: ast.Module) -> list[str]:
    return sorted(
        argument.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument"
        for argument in node.args
        if isinstance(argument, ast.Constant)
        and isinstance(argument.value, str)
        and argument.value.startswith("--")
    )


def defaults_of(arguments: ast.arguments) -> dict[str, str | None]:
    required = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    return {
        argument.arg: ast.unparse(default) if default else None
        for argument, default in zip(arguments.args + arguments.kwonlyargs, defaults)
    }


def changes(old: ast.arguments, new: ast.arguments) -> Iterator[str]:
    was, now = defaults_of(old), defaults_of(new)
    for name, default in was.items():
        if name not in now:
            yield f"has lost the argument {name}"
        elif default is not None and now[name] != default:
            yield f"no longer has the default {name}={default}"
    for name, default in now.items():
        if name not in was and default is None:
            yield f"requires a new argument, {name}"
    if [each.arg for each in old.args] != [each.arg for each in new.args[: len(old.args)]]:
        yield "no longer has its arguments in the same positions"
    if (old.vararg and not new.vararg) or (old.kwarg and not new.kwarg):
        yield "no longer takes further arguments"


def freeze(sconce: Installation, release: Path) -> None:
    lines = []
    for file, names in PUBLIC.items():
        tree = tree_of(sconce, file)
        for name in names:
            arguments = functions_in(tree)[name]
            for node in ast.walk(arguments):
                if isinstance(node, ast.arg):
                    node.annotation = None
            lines.append(f"{file} {name}({ast.unparse(arguments)})")
        lines += [f"{file} {flag}" for flag in flags_in(tree)]
    write_list(release / "signatures.txt", "A file, and one of its functions or flags.", lines)


def check(sconce: Installation, release: Path) -> Iterator[str]:
    for line in read_list(release / "signatures.txt"):
        file, entry = line.split(" ", 1)
        tree = tree_of(sconce, file)
        if entry.startswith("--"):
            if entry not in flags_in(tree):
                yield f"{file} has lost the flag {entry}."
            continue
        [(name, old)] = functions_in(ast.parse(f"def {entry}: pass")).items()
        new = functions_in(tree).get(name)
        for change in changes(old, new) if new else ["is gone"]:
            yield f"{name} of {file} {change}."
