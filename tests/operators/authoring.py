"""The vocabulary of cases/*.py: three kinds of case, and seeded tensors to feed them."""

from dataclasses import dataclass, field, fields
from typing import Any

import torch


@dataclass(frozen=True)
class Checks:
    """What a case asks of Sconce. README.md explains each field."""

    error: str | None = None
    tolerance: float | None = None
    needs_data: bool = False
    shape_only: bool = False
    any_layout: bool = False
    cpu_only: bool = False
    on_cpu: tuple[str, ...] = ()


@dataclass(frozen=True)
class Typed:
    """An input whose TorchScript type cannot be told from its value."""

    annotation: str
    value: Any


@dataclass(frozen=True)
class Case:
    name: str  # The code, unless the case is a module.
    inputs: dict[str, Any] = field(default_factory=dict)
    checks: Checks = Checks()
    module: Any = None
    version: int | None = None
    answer: Any = None


def _make(name: str, keywords: dict[str, Any], **rest: Any) -> Case:
    checks = {each.name for each in fields(Checks)}
    inputs = {key: value for key, value in keywords.items() if key not in checks}
    asked = Checks(**{key: value for key, value in keywords.items() if key in checks})
    return Case(name, inputs, asked, **rest)


def case(code: str, /, **keywords: Any) -> Case:
    """TorchScript code whose last expression is the result. Keywords are inputs or checks."""
    return _make(code, keywords)


def module_case(name: str, module: Any, /, *, answer: Any = None, **keywords: Any) -> Case:
    """Calls a whole module: an nn.Module, a scripted or traced one, or the bytes of an archive."""
    return _make(name, keywords, module=module, answer=answer)


def printed(code: str, /, *, version: int = 3, answer: Any = None, **keywords: Any) -> Case:
    """Code as an archive of that file version holds it.

    `answer` is the result, or a function of the inputs that gives it. Without one, PyTorch runs
    the archive.
    """
    return _make(code, keywords, version=version, answer=answer)


def typed(annotation: str, value: Any) -> Typed:
    return Typed(annotation, value)


def floats(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Standard normal values of a floating or complex dtype."""
    return torch.randn(sizes, dtype=torch.complex128 if dtype.is_complex else None).to(dtype)


def uniform(
    *sizes: int, low: float = 0.1, high: float = 0.9, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    return (torch.rand(sizes, dtype=torch.float64) * (high - low) + low).to(dtype)


def ints(
    *sizes: int, low: int = -9, high: int = 10, dtype: torch.dtype = torch.int64
) -> torch.Tensor:
    """Whole numbers from `low` up to but not including `high`, in any dtype."""
    return torch.randint(low, high, sizes).to(dtype)


def bools(*sizes: int) -> torch.Tensor:
    return ints(*sizes, low=0, high=2, dtype=torch.bool)


def values(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Whichever of floats, ints and bools suits `dtype`."""
    if dtype.is_floating_point or dtype.is_complex:
        return floats(*sizes, dtype=dtype)
    if dtype == torch.bool:
        return bools(*sizes)
    return ints(*sizes, low=-9 if dtype.is_signed else 0, dtype=dtype)


def strided(x: torch.Tensor) -> torch.Tensor:
    """The same values at an offset, with gaps, and with the dimensions reversed in memory."""
    order = list(reversed(range(x.dim())))
    room = torch.zeros((*reversed(x.shape), 2), dtype=x.dtype)
    return room[..., 1].permute(order).copy_(x)


def channels_last(x: torch.Tensor) -> torch.Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1)
