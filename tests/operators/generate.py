"""Records PyTorch's answers to cases/FAMILY.py in fixtures/FAMILY.pt.gz.

Usage: python tests/operators/generate.py [FAMILY...]
"""

import ast
import copy
import dataclasses
import gzip
import importlib
import io
import math
import multiprocessing
import sys
import textwrap
import types
import typing
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from authoring import Case, Typed

HERE = Path(__file__).resolve().parent
MAX_FIXTURE_BYTES = 500_000
NAMES = vars(typing) | {
    "torch": torch,
    "Tensor": torch.Tensor,
    "F": torch.nn.functional,
    "math": math,
    "ValueError": ValueError,
}

# An instance of __torch__.Printed without attributes, and an empty tuple.
PRINTED_RECORDS = {
    "data.pkl": b"\x80\x02c__torch__\nPrinted\n)\x81}b.",
    "constants.pkl": b"\x80\x02).",
}


def annotation(value: Any) -> str:
    if isinstance(value, Typed):
        return value.annotation
    if value is None:
        return "Optional[Tensor]"
    if isinstance(value, list):
        return f"List[{max(map(annotation, value), key=len, default='int')}]"
    if isinstance(value, tuple):
        return f"Tuple[{', '.join(map(annotation, value))}]"
    if isinstance(value, dict):
        key, item = next(iter(value.items()))
        return f"Dict[{annotation(key)}, {annotation(item)}]"
    if isinstance(value, torch.Tensor):
        return "Tensor"
    return "Device" if isinstance(value, torch.device) else type(value).__name__


def signature(name: str, case: Case, receiver: str = "self") -> str:
    parameters = [f"{key}: {annotation(value)}" for key, value in case.inputs.items()]
    return f"def {name}({', '.join([receiver, *parameters])})"


def map_tensors(value: Any, function: Callable[[torch.Tensor], Any]) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: map_tensors(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_tensors(item, function) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def tensors_in(value: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    map_tensors(value, found.append)
    return found


def snapshot(x: torch.Tensor) -> torch.Tensor:
    """A copy with the same strides."""
    if x.layout != torch.strided:
        return x.detach().clone()
    return copy.deepcopy(x.detach().resolve_conj().resolve_neg())


def fresh_inputs(case: Case) -> list[Any]:
    """Copies that share storage with each other as the originals do."""
    inputs = [each.value if isinstance(each, Typed) else each for each in case.inputs.values()]
    memo: dict[int, Any] = {}
    return map_tensors(
        inputs, lambda x: copy.deepcopy(x, memo) if x.layout == torch.strided else x.clone()
    )


def aliased_input(result: torch.Tensor, inputs: list[torch.Tensor]) -> int:
    """The position of the first input that shares the storage of `result`, or -1."""
    if result.layout != torch.strided or result.is_conj() or result.is_neg():
        return -1
    for position, x in enumerate(inputs):
        if x.layout == torch.strided and torch._C._is_alias_of(result, x):
            return position
    return -1


def pack(records: dict[str, bytes]) -> bytes:
    """A zip without dates or compression, since the fixture is compressed as a whole."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in records.items():
            archive.writestr(zipfile.ZipInfo(f"a/{name}"), content)
    return buffer.getvalue()


def repack(saved: bytes) -> bytes:
    """Drops the records that hold the author's paths or differ from run to run."""
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        records = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    dropped = ("debug_pkl", "serialization_id", "traced_inputs", ".format_version", "_alignment")
    return pack({k: v for k, v in records.items() if not any(word in k for word in dropped)})


def archive_of_module(module: Any) -> bytes:
    if isinstance(module, bytes):
        return repack(module)
    buffer = io.BytesIO()
    torch.jit.save(torch.jit.script(module), buffer)
    return repack(buffer.getvalue())


def archive_of_printed(case: Case) -> bytes:
    *lines, last = textwrap.dedent(case.name).strip().splitlines()
    body = "\n".join([*lines, "return " + last.removeprefix("return ")])
    head = signature("forward", case, "self: __torch__.Printed")
    source = f"class Printed(Module):\n  __parameters__ = []\n  {head} -> Any:\n"
    source += textwrap.indent(body, "    ") + "\n"
    version = f"{case.version}\n".encode()
    return pack({"version": version, "code/__torch__.py": source.encode(), **PRINTED_RECORDS})


def archive_of_snippets(snippets: dict[str, Case]) -> bytes:
    module = torch.jit.script(torch.nn.Module())
    resolve = torch._jit_internal.createResolutionCallbackFromEnv(types.SimpleNamespace(**NAMES))
    for method, case in snippets.items():
        tree = ast.parse(textwrap.dedent(case.name).strip())
        if isinstance(tree.body[-1], ast.Expr):
            tree.body[-1] = ast.Return(tree.body[-1].value)
        source = f"{signature(method, case)}:\n{textwrap.indent(ast.unparse(tree), '  ')}\n"
        try:
            module._c._define(module._concrete_type, source, resolve)
        except RuntimeError as failure:
            raise SystemExit(f"PyTorch cannot compile {case.name!r}:{failure}") from None
    return archive_of_module(module)


def record(case: Case, run: Callable[..., Any]) -> dict[str, Any]:
    """Everything that the replay needs of one case, but for where its code is."""
    checks = dataclasses.asdict(case.checks)
    checks["on_cpu"] = [name in case.checks.on_cpu for name in case.inputs]
    entry = {"name": case.name, "inputs": fresh_inputs(case), **checks}
    refused = case.checks.error is not None
    if refused and case.version is not None:
        return entry
    inputs = fresh_inputs(case)
    try:
        result = run(*inputs)
    except Exception as failure:
        if refused:
            return entry
        raise RuntimeError(f"PyTorch refuses {case.name!r}: {str(failure)[-400:]}") from None
    if refused:
        raise RuntimeError(f"PyTorch does not refuse {case.name!r}")
    given = tensors_in(inputs)
    entry["aliases"] = [aliased_input(x, given) for x in tensors_in(result)]
    entry["result"], entry["inputs_after"] = map_tensors((result, given), snapshot)
    if case.checks.shape_only:
        for x in tensors_in((entry["result"], entry["inputs_after"])):
            if x.layout == torch.strided:
                x.untyped_storage().fill_(0)
    return entry


def runner(case: Case, archive: bytes) -> Callable[..., Any]:
    if callable(case.answer):
        return case.answer
    if case.answer is not None:
        return lambda *_: case.answer
    return lambda *inputs: torch.jit.load(io.BytesIO(archive))(*inputs)


def record_all(cases: list[Case]) -> dict[str, Any]:
    snippets = {f"m{i}": c for i, c in enumerate(cases) if c.module is None and c.version is None}
    archives = [archive_of_snippets(snippets)]
    scripted = torch.jit.load(io.BytesIO(archives[0]))
    entries, failures = [], []
    for i, case in enumerate(cases):
        if f"m{i}" in snippets:
            where, run = {"archive": 0, "method": f"m{i}"}, getattr(scripted, f"m{i}")
        else:
            whole = case.module is not None
            archives.append(archive_of_module(case.module) if whole else archive_of_printed(case))
            where = {"archive": len(archives) - 1, "method": "forward"}
            run = runner(case, archives[-1])
        try:
            entries.append(where | record(case, run))
        except RuntimeError as failure:
            failures.append(str(failure))
    if failures:
        raise SystemExit("\n".join(failures))
    as_tensors = [torch.frombuffer(bytearray(each), dtype=torch.uint8) for each in archives]
    return {"archives": as_tensors, "cases": entries}


def generate(family: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cases = list(importlib.import_module(f"cases.{family}").CASES)
    buffer = io.BytesIO()
    with torch.jit.optimized_execution(False), torch.no_grad():
        torch.save(record_all(cases), buffer)
    fixture = gzip.compress(repack(buffer.getvalue()), mtime=0)
    if len(fixture) > MAX_FIXTURE_BYTES:
        raise SystemExit(f"{family} needs {len(fixture)} bytes; use smaller tensors or split it")
    (HERE / "fixtures" / f"{family}.pt.gz").write_bytes(fixture)
    print(f"{family}: {len(cases)} cases, {len(fixture) // 1000} kB")


def main() -> int:
    failed = False
    for family in sys.argv[1:] or sorted(path.stem for path in HERE.glob("cases/*.py")):
        # PyTorch numbers classes across a process, so each family gets one of its own.
        process = multiprocessing.get_context("fork").Process(target=generate, args=(family,))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
