"""Exports small models with the running PyTorch, into fixtures/RELEASE.

Beside each NAME.pt2, NAME.calls.pt lists (arguments, keywords, result). Where the call must fail,
the result is {"error": words}. The calls of one file follow each other on one module.
"""

import collections
import copy
import io
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn, randn
from torch.export import Dim, ExportedProgram, export

RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])
FOLDER = Path(__file__).resolve().parent / "fixtures" / "{}.{}".format(*RELEASE)
Pair = collections.namedtuple("Pair", "low high")
Call = tuple[Any, ...]


def as_module(function: Callable[..., Any]) -> nn.Module:
    return type("Model", (nn.Module,), {"forward": staticmethod(function)})()


def save(program: ExportedProgram, path: Path) -> None:
    """Without the folders of this machine, which stack traces name."""
    saved = io.BytesIO()
    torch.export.save(program, saved, extra_files={"note.txt": "kept"})
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(path, "w") as kept:
        for name in whole.namelist():
            data = whole.read(name)
            if name.endswith(".json"):
                data = re.sub(rb'File \\"[^"]*/', rb'File \\"', data)
            if "sample_inputs" not in name and "example_inputs" not in name:
                kept.writestr(zipfile.ZipInfo(name), data)


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return tuple(plain(item) for item in value) if isinstance(value, tuple) else value


def write(
    name: str,
    model: nn.Module,
    *calls: Call,
    refused: Sequence[tuple[Call, list[str]]] = (),
    keywords: dict[str, Tensor] | None = None,
    lowered: bool = False,
    **options: Any,
) -> None:
    keywords = keywords or {}
    program = export(copy.deepcopy(model), copy.deepcopy(calls[0]), keywords, **options)
    save(program.run_decompositions() if lowered else program, FOLDER / f"{name}.pt2")
    with torch.no_grad():
        results = [copy.deepcopy(plain(model(*copy.deepcopy(call), **keywords))) for call in calls]
    answers = [(plain(call), keywords, results[i]) for i, call in enumerate(calls)]
    answers += [(call, keywords, {"error": words}) for call, words in refused]
    torch.save(answers, FOLDER / f"{name}.calls.pt")


class Layers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv1d(2, 4, 3, padding=1), nn.BatchNorm1d(4), nn.GELU())
        self.register_buffer("shift", randn(4, 1), persistent=False)
        self.scale = randn(4, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        y = self.body(x) * self.scale + self.shift + torch.arange(x.size(2))
        values, places = y.max(1)
        first, second = y.chunk(2, 1)
        masked = first.masked_fill(second > 0, float("-inf"))
        return (
            values.reshape(x.size(0) * x.size(2)),
            places,
            masked,
            y.div(2, rounding_mode="floor"),
        )


class Counter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", torch.ones(3))

    def forward(self, x: Tensor) -> Tensor:
        self.total.add_(x)
        return self.total * 2


class Tied(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.head = nn.Embedding(9, 4), nn.Linear(4, 9, bias=False)
        self.head.weight = self.words.weight

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.no_grad():
            states = self.words(tokens).tanh()
        return self.head(states)


class Nested(nn.Module):
    def forward(self, batch: dict[str, Any], pair: Call, times: int, *, offset: Tensor) -> Any:
        total = batch["a"] + batch['odd "key"\n'][0] * times
        return {"total": total + offset, "parts": [pair[0].relu(), (pair[1] * 2,)]}


class Branch(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cond(x.sum() > 0, lambda v: v.sin(), lambda v: v.cos(), [x])


def write_for_every_release() -> None:
    sizes = {"x": {0: Dim("batch", max=8), 2: Dim("length", min=4, max=64)}}
    refused = [
        ((randn(9, 2, 5),), ["is 9", "at most 8"]),
        ((randn(2, 2, 3),), ["is 3", "at least 4"]),
        ((randn(2, 7, 5),), ["is 7", "for 2"]),
        ((randn(2, 5),), ["number of dimensions", "is 2", "for 3"]),
    ]
    for lowered in (False, True):
        suffix = "_lowered" * lowered
        calls = [(randn(2, 2, 5),), (randn(3, 2, 7),)]
        write(
            "layers" + suffix,
            Layers().eval(),
            *calls,
            refused=refused,
            lowered=lowered,
            dynamic_shapes=sizes,
        )
        write("counter" + suffix, Counter(), *[(randn(3),) for _ in range(4)], lowered=lowered)
    write("branch", Branch(), (torch.ones(3),), (-torch.ones(3),))
    call = ({"a": randn(2), 'odd "key"\n': [randn(2)]}, (randn(2), randn(3)), 3)
    write(
        "nested",
        Nested(),
        call,
        keywords={"offset": randn(2)},
        refused=[((*call[:2], 4), ["is 4", "for 3"])],
    )


def loops(x: Tensor) -> tuple[Tensor, ...]:
    from torch._higher_order_ops import map as map_rows
    from torch._higher_order_ops import scan

    count, grown = torch.while_loop(
        lambda i, v: v.abs().sum() < 50, lambda i, v: (i + 1, v * 2), (torch.tensor(0), x)
    )
    last, history = scan(lambda carry, row: (carry + row, carry * 2), x[0].clone(), x)
    return count, grown[grown > 0], last, history, map_rows(lambda row, y: row * y, x, last)


def related_sizes(a: Tensor, b: Tensor, c: Tensor) -> Pair:
    return Pair(a[1:] + b + c.view(-1, 2).sum(1), torch.sym_max(a.size(0), 5) // 2 + a.size(0) ** 2)


def numbers(x: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
    count = lengths.sum().item()
    torch._check(count >= 0)
    torch._check(count <= 4)
    return x.narrow(0, 0, count) * (x.size(0) / 2), x.view(torch.int32), x.to(torch.float64)


def mixed(x: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = x @ x.T
    return y, y.float() + x @ x.T


def write_for_the_newest() -> None:
    torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="generate.Pair")
    write("tied", Tied(), (torch.tensor([[3, 0, 8]]),))
    write("loops", as_module(loops), (randn(3, 2),), (randn(3, 2) * 40,))
    write("mixed", as_module(mixed), (torch.randint(-3, 4, (2, 4)) + 0.001,))
    write(
        "numbers",
        as_module(numbers),
        (randn(4), torch.tensor([1, 2])),
        refused=[((randn(4), torch.tensor([4, 2])), ["<= 4"])],
    )
    n = Dim("n", max=9)
    refused = [
        ((randn(4), randn(5), randn(6)), ["is 5", "means 3"]),
        ((randn(4), randn(3), randn(7)), ["is 7", "means 6"]),
    ]
    calls = [(randn(size + 1), randn(size), randn(2 * size)) for size in (3, 6)]
    write(
        "related_sizes",
        as_module(related_sizes),
        *calls,
        refused=refused,
        dynamic_shapes=[{0: n + 1}, {0: n}, {0: 2 * n}],
    )
    write(
        "guarded",
        as_module(lambda x: x.view(-1, 3) * 2),
        (randn(12),),
        (randn(9),),
        refused=[((randn(8),), ["% 3"])],
        dynamic_shapes=[{0: Dim.AUTO}],
        prefer_deferred_runtime_asserts_over_guards=False,
    )


def main() -> int:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_for_every_release()
    if RELEASE >= (2, 10):
        write_for_the_newest()
    return 0


if __name__ == "__main__":
    sys.exit(main())
