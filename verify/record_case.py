#!/usr/bin/env python3
"""Records what PyTorch answers for a TorchScript model, as a case for `sconce verify`.

This one file needs only PyTorch, so copy it to wherever that is. From Python:

    record_case("cases/policy", torch.jit.script(model), [Call(x), Call(y, method="act")])
"""

import argparse
import enum
import io
import json
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Optional, Union

import torch

MANIFEST_VERSION = 1


class Call:
    """One call. With `raises` it should fail, with those words in its message."""

    def __init__(
        self,
        *inputs: Any,
        method: str = "forward",
        keywords: Optional[Mapping[str, Any]] = None,
        raises: str = "",
        tolerance: Optional[float] = None,
    ) -> None:
        self.inputs, self.method, self.keywords = inputs, method, dict(keywords or {})
        self.raises, self.tolerance = raises, tolerance


def plain(value: Any, is_answer: bool) -> Any:
    """What a checkpoint can hold without naming a class. Inputs keep their views and marks."""
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().clone() if is_answer else value
    if isinstance(value, enum.Enum) and is_answer:
        return value.value
    if isinstance(value, (list, tuple)):
        items = [plain(item, is_answer) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return {key: plain(item, is_answer) for key, item in value.items()}
    if value is None or type(value) in (bool, int, float, complex, str, torch.device):
        return value
    raise ValueError(
        f"a case cannot hold a value of type {type(value).__name__}. "
        "Record a method that takes and gives tensors, numbers, strings and their containers"
    )


def saved(value: Any) -> bytes:
    stream = io.BytesIO()
    torch.save(value, stream)
    return stream.getvalue()


def answers_of(archive: bytes, calls: Sequence[Call], device: str) -> list[Any]:
    """Runs a copy of the model on copies of the inputs, as Sconce will."""
    model = torch.jit.load(io.BytesIO(archive), map_location=device)
    answers: list[Any] = []
    for number, call in enumerate(calls, 1):
        copy = io.BytesIO(saved(plain((call.inputs, call.keywords), is_answer=False)))
        inputs, keywords = torch.load(copy, map_location=device)
        if not hasattr(model, call.method):
            raise ValueError(f"call {number}: the model has no method {call.method!r}")
        try:
            with torch.jit.optimized_execution(False):
                answer = getattr(model, call.method)(*inputs, **keywords)
        except (RuntimeError, torch.jit.Error) as error:
            if not call.raises or call.raises not in str(error):
                raise ValueError(f"call {number} fails in PyTorch: {error}") from error
            answer = None
        else:
            if call.raises:
                raise ValueError(f"call {number} should raise {call.raises!r}, but it returns")
        answers.append(plain(answer, is_answer=True))
    return answers


def draws_random_numbers(before: torch.Tensor) -> bool:
    return not torch.equal(before, torch.get_rng_state())


def field(name: str, value: Union[str, float, None]) -> list[str]:
    """A line in protobuf's text format, unless the value is absent."""
    if value is None or value == "":
        return []
    if not isinstance(value, str):
        return [f"{name}: {json.dumps(value)}"]
    printable = {ord("\\"): "\\\\", ord('"'): '\\"'} | {code: f"\\{code:03o}" for code in range(32)}
    return [f'{name}: "{value.translate(printable)}"']


def record_case(
    folder: Union[str, Path],
    model: Union[torch.jit.ScriptModule, str, Path],
    calls: Sequence[Union[Call, tuple[Any, ...]]],
    *,
    description: str = "",
    tolerance: Optional[float] = None,
    reload: bool = True,
    device: str = "cpu",
) -> None:
    """Writes the case into `folder`, or raises ValueError before writing anything.

    `model` is a scripted or traced module, or the path of one. `calls` are made in turn on one copy
    of it on `device`, and a tuple stands for the arguments of forward.
    """
    if not isinstance(model, (str, Path, torch.jit.ScriptModule)):
        raise ValueError("the model is not TorchScript. Pass it through torch.jit.script or trace")
    if not calls or not all(isinstance(call, (Call, tuple)) for call in calls):
        raise ValueError("give a list of calls, such as [Call(x)] or [(x,), (y,)]")
    sequence = [call if isinstance(call, Call) else Call(*call) for call in calls]
    for each in [tolerance, *(call.tolerance for call in sequence)]:
        if each is not None and not 0 <= each < math.inf:
            raise ValueError(f"a tolerance is a number from 0 up, not {each}")
    archive = Path(model).read_bytes() if isinstance(model, (str, Path)) else model.save_to_buffer()
    generator = torch.get_rng_state()
    answers = answers_of(archive, sequence, device)
    if draws_random_numbers(generator):
        print(
            "warning: the model draws random numbers, and Sconce draws others. "
            "If that is dropout, call eval() before saving it",
            file=sys.stderr,
        )

    files = {"model.pt": archive}
    lines = [
        "# proto-message: sconce.verify.stored.Manifest",
        *field("version", MANIFEST_VERSION),
        *field("description", description),
        *field("recorded_with", f"PyTorch {torch.__version__} on {device}"),
        *field("model", "model.pt"),
        *field("tolerance", tolerance),
        *field("reload", None if reload else False),
    ]
    for number, (call, answer) in enumerate(zip(sequence, answers), 1):
        parts = {"inputs": call.inputs, "keywords": call.keywords}
        parts = {name: plain(part, is_answer=False) for name, part in parts.items() if part}
        parts |= {} if call.raises else {"answer": answer}
        fields = field("method", call.method)
        for name, part in parts.items():
            files[f"{number}.{name}.pt"] = saved(part)
            fields += field(name, f"{number}.{name}.pt")
        fields += field("raises", call.raises) + field("tolerance", call.tolerance)
        lines += ["calls {", *(f"  {line}" for line in fields), "}"]
    files["case.textproto"] = "".join(f"{line}\n" for line in lines).encode()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        Path(folder, name).write_bytes(contents)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("model", help="a TorchScript archive")
    parser.add_argument("folder", help="where to write the case")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--inputs", help="a torch.save file of the tuple of arguments")
    source.add_argument("--calls", help="a list of such tuples, run in turn on one module")
    parser.add_argument("--method", default="forward")
    parser.add_argument("--device", default="cpu", help="where PyTorch runs the model")
    parser.add_argument("--tolerance", type=float)
    parser.add_argument("--description", default="")
    args = parser.parse_args()
    try:
        given = torch.load(args.inputs or args.calls, map_location="cpu", weights_only=True)
        if args.calls and not isinstance(given, (list, tuple)):
            raise ValueError(f"{args.calls} must hold a list of argument tuples")
        calls = [
            Call(*(each if isinstance(each, (list, tuple)) else [each]), method=args.method)
            for each in (given if args.calls else [given])
        ]
        options = {name: vars(args)[name] for name in ("description", "tolerance", "device")}
        record_case(args.folder, args.model, calls, **options)
    except (OSError, ValueError, RuntimeError) as error:
        print(f"record_case.py: {error}", file=sys.stderr)
        return 1
    print(f"Recorded. Check it with: sconce verify {args.folder}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
