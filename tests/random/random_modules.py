"""Writes the source of a random module and of a series of calls to it, from a seed."""

from __future__ import annotations

import math
import random
import textwrap
from typing import Any, Callable, NamedTuple, Sequence

import torch
import torch.nn.functional as F

Shape = tuple[int, ...]

CALLS = 10
STEADY_CALLS = 4
RESIZED_CALLS = 6
REWEIGH = 7  # The value of the argument `n` at which a module changes its own weights.
MOST_ELEMENTS = 400_000

PRELUDE = """\
from typing import Dict, List, Optional
import torch
import torch.nn.functional as F
from torch import Tensor, nn

inf = float("inf")


def values(shape, special=None):
    t = torch.randn(shape)
    if special is not None and t.numel():
        t.view(-1)[torch.randint(t.numel(), (2,))] = float(special)
    return t


def shifted(t, by):
    return torch.cat([torch.zeros(by), t.flatten()])[by:].view(t.shape)


def transposed(t):
    return t.transpose(0, -1).contiguous().transpose(0, -1)


def channels_last(t):
    return t.movedim(1, -1).contiguous().movedim(-1, 1) if t.dim() > 2 else t


def strided(t):
    return torch.stack([t, t], -1)[..., 1]


def expanded(t):
    return t[:1].expand(t.shape)


def overlapping(t):
    flat = torch.cat([t.flatten(), torch.ones(3)])
    return flat[: t.numel()].view(t.shape), flat[3:].view(t.shape)


def twice(t, as_view):
    return t, t.view(t.shape) if as_view else t

"""

ACTIVATIONS = [
    "torch.relu({})", "F.relu6({})", "F.gelu({})", "F.gelu({}, approximate='tanh')", "F.silu({})",
    "F.hardswish({})", "F.hardsigmoid({})", "F.mish({})", "torch.tanh({})", "torch.sigmoid({})",
    "F.elu({})", "F.elu({}, 0.3)", "F.selu({})", "F.celu({}, 2.0)", "F.leaky_relu({}, -0.5)",
    "F.leaky_relu({}, 0.0)", "F.leaky_relu({}, 3.0)", "F.hardtanh({}, -0.25, 0.5)",
    "F.softplus({}, 2.0, 1.0)", "{}.clamp(min=0.5)", "{}.clamp(max=-0.1)", "{}.clamp(1.0, -1.0)",
    "{0} * torch.sigmoid({0})", "{0} * torch.sigmoid(1.702 * {0})",
    "{0} * F.relu6({0} + 3.0) / 6.0",
    "{0} * ({0} + 3.0).clamp(0.0, 6.0) / 6.0", "{}.abs()", "-{}", "{0} * {0}", "{0} + {0}",
    "{} * -2.0", "{} * 0.0", "{} / 3.0", "1.5 - {}", "{} - 0.25", "{} * s", "{} + n",
    "torch.nan_to_num({}, 0.5, 2.0, -2.0)", "torch.fmax({}, torch.tensor(0.0))",
    "torch.maximum(torch.tensor(0.0), {})", "torch.minimum({}, torch.tensor(0.5))",
    "F.dropout({}, 0.5, False)", "torch.relu_({})", "{}.sigmoid_()", "{}.mul_(0.5)",
]  # fmt: skip
BINARY = [
    "{} + {}", "{} - {}", "{} * {}", "torch.add({}, {}, alpha=-2)", "torch.rsub({}, {})",
    "{} / ({}.abs() + 1)", "torch.maximum({}, {})", "torch.minimum({}, {})",
    "torch.lerp({}, {}, 0.25)", "torch.addcmul({0}, {0}, {1}, value=0.5)",
]  # fmt: skip


def broadcast_shape(rng: random.Random, shape: Sequence[int]) -> Shape:
    """A shape that broadcasts to `shape`; often one value for each index of one dimension."""
    if shape and rng.random() < 0.6:
        kept = rng.choice([1 % len(shape), len(shape) - 1, rng.randrange(len(shape))])
        return (shape[kept],) + (1,) * (len(shape) - 1 - kept)
    return tuple(rng.choice([1, size]) for size in shape[rng.randint(0, len(shape)) :])


class Builder:
    """Writes a module a line at a time, and runs each line to learn its shapes."""

    def __init__(self, rng: random.Random, shape: Shape) -> None:
        self.rng = rng
        self.module = torch.nn.Module()
        self.init: list[str] = []
        self.body: list[str] = []
        self.weights: list[str] = []
        self.names = ["x", "y"]
        self.scope: dict[str, Any] = {
            "torch": torch, "F": F, "nn": torch.nn, "inf": math.inf, "self": self.module, "n": 2,
            "s": 0.5, "flag": True, "x": torch.randn(shape), "y": torch.randn(shape),
        }  # fmt: skip
        self.attributes = 0

    def declare(self, statement: str) -> str:
        name = f"a{self.attributes}"
        self.attributes += 1
        self.init.append(statement.replace("NAME", name))
        exec(self.init[-1], self.scope)
        return f"self.{name}"

    def weight(self, shape: Sequence[int], scale: float = 1.0, positive: bool = False) -> str:
        alike = [w for w in self.weights if self.value(w).shape == tuple(shape)]
        if alike and not positive and self.rng.random() < 0.3:
            return self.rng.choice(alike)  # Tied.
        text = f"torch.rand({tuple(shape)}) + 0.5" if positive else f"torch.randn({tuple(shape)})"
        text = f"(({text}) * {scale:.4f})"
        if len(shape) > 1 and self.rng.random() < 0.2:
            text += ".transpose(0, -1).contiguous().transpose(0, -1)"
        forms = [f"self.NAME = nn.Parameter({text})", f"self.register_buffer('NAME', {text})"]
        name = self.declare(self.rng.choice(forms))
        if not positive:
            self.weights.append(name)
        return name

    def value(self, text: str) -> torch.Tensor:
        return eval(text, self.scope)

    def do(self, statement: str) -> None:
        exec(statement, self.scope)
        self.body.extend(statement.split("\n"))

    def let(self, expression: str) -> str:
        name = f"t{len(self.body)}"
        result = self.value(expression)
        if result.numel() > MOST_ELEMENTS:
            raise ValueError("too large")
        self.scope[name] = result
        self.body.append(f"{name} = {expression}")
        self.names.append(name)
        return name

    def pick(self, test: Callable[[torch.Tensor], bool] = lambda t: True) -> tuple[str, Shape]:
        """Mostly the newest tensor that suits, so that chains form which a plan can fuse."""
        fits = [name for name in self.names if test(self.scope[name])]
        name = fits[-1] if self.rng.random() < 0.75 else self.rng.choice(fits)
        return name, tuple(self.scope[name].shape)

    def floats(self, *ranks: int) -> tuple[str, Shape]:
        return self.pick(lambda t: t.dtype == torch.float32 and (not ranks or t.dim() in ranks))

    def partner(self, shape: Shape) -> str:
        alike = [name for name in self.names if self.scope[name].shape == shape]
        if alike and self.rng.random() < 0.55:
            return self.rng.choice(alike)
        return self.weight(broadcast_shape(self.rng, shape))

    def activate(self) -> None:
        form = self.rng.choice(ACTIVATIONS)
        name, _ = self.floats()
        self.let(form.format(name))

    def combine(self) -> None:
        name, shape = self.pick()
        operands = [name, self.partner(shape)]
        self.rng.shuffle(operands)
        self.let(self.rng.choice(BINARY).format(*operands))

    def view(self) -> None:
        name, shape = self.pick(lambda t: t.dim() > 0)
        rng, d = self.rng, self.rng.randrange(len(shape))
        order = rng.sample(range(len(shape)), len(shape))
        self.let(name + rng.choice([
            f".transpose({d}, -1)", f".permute({order})", ".flatten(2)", ".flatten(0, 1)",
            f".reshape({[shape[i] for i in order]})", f".narrow({d}, 1, {shape[d] - 1})",
            f".select({d}, -1)", "[..., ::2]", "[:, 1:]", "[..., 1:-1, 1:-1]", f".unsqueeze({d})",
            f".chunk(2, {d})[-1]", f".unfold({d}, 2, 1)", ".diagonal(0, -1, -2)", ".contiguous()",
            ".contiguous(memory_format=torch.channels_last)", ".clone()", ".detach()",
            f".unflatten({d}, [2, -1])", f"[:1].expand({list(shape)})", f".flip({d})",
            f".roll(n, {d})", ".movedim(1, -1)", ".movedim(-1, 1)", "[..., :n]",
        ]))  # fmt: skip

    def write(self) -> None:
        name, shape = self.pick(lambda t: t.dim() > 0)
        target = name + self.rng.choice(["", "", "[..., :1]", "[:, ::2]", "[-1]", "[..., 1:]"])
        # PyTorch leaves a write undefined if its source overlaps it, so sources are fresh.
        source = f"({self.partner(tuple(self.value(target).shape))} * 0.5)"
        self.do(self.rng.choice([
            f"{target}.add_({source})", f"{target}.copy_({source})", f"{target}.mul_({source})",
            f"{target}.zero_()", f"{target}.fill_(s)", f"{target}.clamp_(-0.5, 0.5)",
            f"{target}.relu_()", f"{target}.neg_()", f"{name}[..., 0] = 2.0",
            f"torch.add({name} * 2, {name} * 3, out={name})",
        ]))  # fmt: skip

    def keep_state(self) -> None:
        name, shape = self.floats()
        state = self.declare(f"self.register_buffer('NAME', torch.randn({shape}))")
        kind = self.rng.randrange(7)
        if kind == 0:
            self.let(f"{name} + {state}")
            self.do(f"{state} = {name}")
        elif kind == 1:
            self.do(f"{state}.mul_(0.5).add_({name})")
            self.let(state)
        elif kind == 2:
            old = self.let(state)
            self.do(f"{state} = torch.tanh({old} + {name})")
        elif kind == 3:
            joined = self.let(f"torch.cat([{state}, {name}], -1)")
            self.do(f"{state} = {joined}[..., {shape[-1]}:]")
        elif kind == 4:
            other = self.declare(f"self.register_buffer('NAME', torch.randn({shape}))")
            self.do(f"{state}, {other} = {other}, {state}")
            self.let(f"{state} * {name}")
        elif kind == 5:
            step = self.declare("self.NAME = 0")
            self.do(f"{step} = ({step} + 1) % {self.rng.choice([1, 2, 3])}")
            self.do(f"{state}[{step} % {shape[0]}] = {name}[0]")
            self.let(f"{state} + {step}")
        else:
            history = self.declare(f"self.NAME = [torch.randn({shape}), torch.randn({shape})]")
            self.let(f"{history}[0] - {name}")
            self.do(self.rng.choice([
                f"{history} = [{history}[1], {name}]", f"{history}.reverse()",
                f"{history}[0] = {name} * 2", f"{history}[1].add_({name} * 2)",
                f"{history}.append({name})\n{history}.pop(0)",
            ]))  # fmt: skip

    def pad(self) -> None:
        name, shape = self.floats(3, 4)
        rng, spatial = self.rng, len(shape) - 2
        if rng.random() < 0.7:
            amounts = [rng.choice([0, 1, 1, 2, 5, -1]) for _ in range(2 * spatial)]
            mode = rng.choice(["", "", "", ", value=1.0", ", 'reflect'", ", 'circular'"])
            self.let(f"F.pad({name}, {amounts}{mode})")
        else:
            canvas = self.let(f"torch.zeros({[*shape[:2], *(size + 2 for size in shape[2:])]})")
            source = name + rng.choice(["", "[..., :1]", "[:1]", "[:, :1]"])
            self.do(f"{canvas}[:, :{', 1:-1' * spatial}] = {source}")
        self.convolve()

    def convolve(self) -> None:
        name, shape = self.floats(3, 4)
        rng, channels, spatial = self.rng, shape[1], len(shape) - 2
        groups = rng.choice([1, 1, 1, channels, channels, 2])
        outputs = rng.choice([1, 3, 8, 16, 17, 32, 40, channels]) if groups == 1 else 0
        outputs = outputs or groups * rng.choice([1, 1, 1, 2])
        usual = rng.random() < 0.5
        taps = [rng.choice([1, 3, 3])] * spatial
        stride, dilation, padding = [1] * spatial, [1] * spatial, [size // 2 for size in taps]
        if not usual:
            taps = [rng.choice([1, 2, 3, 3, 3, 5, 7]) for _ in taps]
            stride = [rng.choice([1, 1, 2, 3]) for _ in taps]
            dilation = [rng.choice([1, 1, 2, 3]) for _ in taps]
            padding = [rng.choice([0, 1, 2, 4]) for _ in taps]
        scale = 1 / math.sqrt(max(1, channels // groups * math.prod(taps)))
        bias = rng.choice(["None", self.weight([outputs])])
        if rng.random() < 0.08:
            weight = self.weight([channels, outputs // groups, *taps], scale)
            self.let(f"F.conv_transpose{spatial}d({name}, {weight}, {bias}, {stride}, {padding}, "
                     f"{[0] * spatial}, {groups}, {dilation})")  # fmt: skip
            return
        weight = self.weight([outputs, channels // groups, *taps], scale)
        self.let(f"F.conv{spatial}d({name}, {weight}, {bias}, {stride}, {padding}, {dilation}, "
                 f"{groups})")  # fmt: skip

    def gate(self) -> None:
        name, shape = self.floats(3, 4)
        self.let(f"{name} * {name}.mean({list(range(2, len(shape)))}, True).sigmoid()")
        self.convolve()

    def multiply(self) -> None:
        name, shape = self.floats(1, 2, 3, 4, 5)
        rng, depth = self.rng, shape[-1]
        width = rng.choice([1, 2, 7, 16, 33, depth, depth, 300 if depth > 200 else 8])
        scale = 1 / math.sqrt(max(1, depth))
        weight = self.weight([width, depth], scale)
        addend = self.partner((*shape[:-1], width))
        self.let(rng.choice([
            lambda: f"F.linear({name}, {weight}, {self.weight([width])})",
            lambda: f"F.linear({name}, {weight}, {self.weight([width])})",
            lambda: f"F.linear({name}, {weight})",
            lambda: f"F.linear({name}, {weight}[1:])",
            lambda: f"F.linear({name}, {weight} * s)",
            lambda: f"F.linear({name}, {weight}, {addend})",
            lambda: f"{name} @ {weight}[0]",
            lambda: f"{weight} @ {name}.transpose(-1, -2)",
            lambda: f"{name} @ {self.weight([*shape[-3:-2], depth, width], scale)}",
            lambda: f"torch.addmm({addend}, {name}, {weight}.t(), beta={rng.choice([0, 1, -2])}, "
                    f"alpha={rng.choice([1, 0.5])})",
            lambda: f"torch.baddbmm({addend}, {name}, {weight}.t().expand({shape[0]}, -1, -1))",
            lambda: f"torch.einsum('...i,oi->o...', [{name}, {weight}])",
        ])())  # fmt: skip

    def normalize(self) -> None:
        name, shape = self.floats(2, 3, 4)
        rng, channels = self.rng, [shape[1]]
        affine = ", ".join(rng.choice(["None", self.weight(channels)]) for _ in range(2))
        mean, variance = self.weight(channels, 0.3, True), self.weight(channels, 1, True)
        self.let(rng.choice([
            f"F.batch_norm({name}, {mean}, {variance}, {affine}, False, 0.1, 0.001)",
            f"F.batch_norm({name}, {mean}, {variance}, {affine}, False, 0.1, 0.5)",
            f"F.batch_norm({name}, {mean}, {variance}, {affine}, {rng.random() < 0.3})",
            f"F.group_norm({name}, {rng.choice([1, 2, shape[1]])}, {affine}, 0.01)",
            f"F.instance_norm({name}, None, None, {affine}, True, 0.1, 0.01)",
            f"F.layer_norm({name}, {list(shape[rng.choice([1, -1]):])}, None, None, 0.01)",
            f"F.prelu({name}, {self.weight(rng.choice([channels, [1]]))})",
            f"F.{rng.choice(['softmax', 'log_softmax'])}({name}, {rng.randrange(len(shape))})",
        ]))  # fmt: skip

    def resample(self) -> None:
        name, shape = self.floats(3, 4)
        rank = len(shape) - 2
        self.let(self.rng.choice([
            f"F.max_pool{rank}d({name}, 3, 2, 1, 1, True)",
            f"F.max_pool{rank}d({name}, 2, 1, 0, 2)",
            f"F.avg_pool{rank}d({name}, 3, 2, 1, True, False)", f"F.pixel_shuffle({name}, 2)",
            f"F.adaptive_avg_pool{rank}d({name}, {[3] * rank})", f"F.pixel_unshuffle({name}, 2)",
            f"F.interpolate({name}, scale_factor=2.0)", f"F.glu({name}, 1)",
            f"F.interpolate({name}, [5, 9], mode='bilinear')", f"torch.channel_shuffle({name}, 2)",
            f"torch.cat([{name}, {self.partner(shape)}], {self.rng.randrange(len(shape))})",
        ]))  # fmt: skip

    def reduce(self) -> None:
        name, shape = self.pick(lambda t: t.dim() > 0)
        d, keep = self.rng.randrange(len(shape)), self.rng.random() < 0.7
        self.let(name + self.rng.choice([
            f".sum([{d}], {keep})", f".mean([{d}], {keep})", f".amax([{d}], {keep})",
            f".cumsum({d})", f".logsumexp([{d}], {keep})", f".sort({d})[0]", ".tril()",
            f".index_select({d}, torch.arange({shape[d]}).flip(0))",
        ]))  # fmt: skip

    def attend(self) -> None:
        query, shape = self.floats(2, 3, 4, 5)
        rng = self.rng
        alike = [name for name in self.names if self.scope[name].shape == shape]
        cut = rng.choice(["", "", "[..., 1:, :]", "[:1]"])
        key, value = (rng.choice(alike) + cut for _ in range(2))
        size = (*shape[:-1], self.value(key).shape[-2])
        noise = self.weight(broadcast_shape(rng, size))
        hidden = rng.choice([
            f"({noise} > 0.3)", f"torch.ones({list(size[-2:])}, dtype=torch.bool).triu(1)",
            f"(x.flatten()[:{size[-1]}] > 0)", f"(y.flatten()[:{size[-2]}, None] > 1)",
        ])  # fmt: skip
        if rng.random() < 0.2:
            option = rng.choice(["", ", is_causal=True", f", ~{hidden}", f", {noise}", ", scale=s"])
            self.let(f"F.scaled_dot_product_attention({query}, {key}, {value}{option})")
            return
        scores = f"({query} @ {key}.transpose(-1, -2))"
        for _ in range(rng.randint(0, 3)):
            filler = rng.choice(["float('-inf')", "-1e9", "-10000.0", "0.0", "2.0"])
            scores = rng.choice([
                f"({scores} * 0.25)", f"({scores} / 3.0)", f"({scores} * s)", f"(0.3 * {scores})",
                f"({scores} + {noise})", f"torch.add({scores}, {noise}, alpha=2)",
                f"{scores}.masked_fill({hidden}, {filler})",
                f"{scores}.masked_fill_({hidden}, {filler})",
                f"torch.where({hidden}, {scores}, {filler})", f"{scores}.div_(2.0)",
            ])  # fmt: skip
        self.let(f"{scores}.softmax({rng.choice([-1, -1, -1, -2])}) @ {value}")

    def recur(self) -> None:
        name, shape = self.floats(3)
        rng = self.rng
        layer = self.declare(
            f"self.NAME = nn.{rng.choice(['LSTM', 'GRU'])}({shape[2]}, "
            f"{rng.choice([1, 5, 16, 70])}, "
            f"{rng.randint(1, 2)}, {rng.random() < 0.7}, {rng.random() < 0.5}, 0.0, "
            f"{rng.random() < 0.5})"
        )
        self.let(f"{layer}({name})[0]")
        self.weights.append(f"{layer}.weight_hh_l0")

    def convert(self) -> None:
        name, _ = self.pick()
        self.let(self.rng.choice([
            f"{name}.double()", f"{name}.float()", f"({name}.double() * 0.1).float()",
            f"{name}.to(torch.float32, copy=flag)", "(x > y).float()", "(x > 0) * y",
            "x.half().float()",
            "x.to(torch.bfloat16).float() + y", "(x.nan_to_num(0.0, 0.0, 0.0) * 3).long() * y",
            f"torch.where(x > 0, {name}, 0.0)", "y[x > 0].sum() + x",
        ]))  # fmt: skip

    def branch(self) -> None:
        name, _ = self.floats()
        test = self.rng.choice(
            ["flag", "n > 2", "s > 1", "x is y", "x.is_contiguous()", "bool(y.sum() > 0)"]
        )
        self.let(f"{name} * 2 if {test} else {name}")


Move = Callable[[Builder], None]
B = Builder
EVERYWHERE: list[Move] = [B.activate, B.activate, B.combine, B.combine, B.view, B.write]
FAMILIES: dict[str, list[Move]] = {
    "aliasing": [*EVERYWHERE, B.view, B.view, B.write, B.write, B.keep_state, B.keep_state,
                 B.reduce, B.convert, B.branch, B.multiply],
    "images": [*EVERYWHERE, *[B.convolve] * 5, B.pad, B.gate, B.normalize, B.normalize, B.resample,
               B.multiply, B.keep_state, B.reduce],
    "large images": [B.activate, B.combine, *[B.convolve] * 6, B.pad, B.gate, B.normalize],
    "sequences": [*EVERYWHERE, *[B.multiply] * 4, *[B.attend] * 3, B.normalize, B.recur, B.convert,
                  B.keep_state],
    "large weights": [B.activate, B.combine, *[B.multiply] * 4, B.normalize],
}  # fmt: skip


class Family(NamedTuple):
    """One that is drawn only when asked for."""

    name: str
    input_shape: Callable[[random.Random], Shape]
    first_move: Move
    moves: list[Move]


def input_shape(rng: random.Random, family: str) -> Shape:
    choose = rng.choice
    if family == "images":
        spatial = [choose([1, 2, 5, 8, 13, 20]) for _ in range(choose([1, 2, 2]))]
        return (choose([1, 1, 2, 3]), choose([1, 3, 4, 6, 8, 16, 17, 32]), *spatial)
    if family == "large images":
        return (choose([1, 2]), choose([16, 24, 32, 40]), choose([33, 48]), choose([41, 64]))
    if family == "sequences":
        batch = [choose([1, 2, 3]) for _ in range(choose([0, 1, 1, 2]))]
        return (*batch, choose([1, 4, 7, 16, 70]), choose([1, 4, 8, 16, 33]))
    if family == "large weights":
        return (choose([1, 3, 40]), choose([256, 300, 513]))
    return tuple(choose([0] + [1, 2, 3, 4, 5, 9, 17] * 4) for _ in range(rng.randint(1, 4)))


def call_sources(rng: random.Random, shape: Shape) -> list[str]:
    """The arguments of each call, as source text."""
    layouts = [
        "{}",
        "{}",
        "{}",
        "transposed({})",
        "channels_last({})",
        "strided({})",
        "shifted({}, BY)",
    ]

    def pair() -> str:
        if rng.random() < 0.2:
            return rng.choice(
                ["*overlapping(VALUES)", "*twice(VALUES, False)", "*twice(VALUES, True)"]
            )
        x, y = rng.choice(layouts), rng.choice([*layouts, "expanded({})"])
        return f"{x.format('VALUES')}, {y.format('VALUES')}"

    usual = {"pair": pair(), "n": "2", "s": "0.5", "flag": "True", "special": "None"}
    calls = []
    for index in range(CALLS + RESIZED_CALLS):
        call, sizes = dict(usual), list(shape)
        if index >= CALLS:
            axis = rng.choice([0, len(shape) - 1, max(len(shape) - 2, 0)])
            sizes[axis] = rng.choice([1, 2, sizes[axis] + 1, sizes[axis] + 6, 2 * sizes[axis] + 3])
        if index >= STEADY_CALLS and rng.random() < 0.7:
            key, value = rng.choice([
                ("pair", pair()), ("pair", pair()), ("n", "3"), ("n", str(REWEIGH)),
                ("n", str(REWEIGH)),
                ("s", rng.choice(["-1.5", "0.0", "2.0"])), ("flag", "False"),
                ("special", rng.choice(["'nan'", "'inf'", "'-inf'", "'-0.0'", "200"])),
            ])  # fmt: skip
            call[key] = value
        tensors = call["pair"].replace("VALUES", f"values({tuple(sizes)}, {call['special']})")
        calls.append(
            f"({tensors.replace('BY', str(index))}, {call['n']}, {call['s']}, {call['flag']})"
        )
    return calls


DIFFERENTIATE = """\
x = x.detach().clone().requires_grad_(True)
energy = self.body(x * 1, y, n, s, flag)[0].sin().sum() + x.sum()
slope = torch.autograd.grad([energy], [x])[0]
assert slope is not None
return [energy.detach(), slope]"""


def generate(seed: int, gradients: bool, asked: Family | None = None) -> tuple[str, str]:
    """Returns the family and the source text of a case."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    family = asked.name if asked else rng.choices(list(FAMILIES), [6, 7, 1, 5, 1])[0]
    shape = asked.input_shape(rng) if asked else input_shape(rng, family)
    builder = Builder(rng, shape)
    if asked:
        asked.first_move(builder)
    wanted = len(builder.body) + rng.randint(2, 6 if family.startswith("large") else 12)
    for _ in range(10 * wanted):
        if len(builder.body) >= wanted:
            break
        move = rng.choice(asked.moves if asked else FAMILIES[family])
        if gradients and move is Builder.keep_state:
            continue  # State would carry one call's history into the next.
        try:
            move(builder)
        except (RuntimeError, IndexError, ValueError, TypeError, AssertionError, ZeroDivisionError):
            continue  # The move did not suit the tensors at hand.
    outputs = [builder.names[-1], *rng.sample(builder.names, rng.choice([0, 0, 1, 2]))]
    if builder.weights and rng.random() < 0.1:
        outputs.append(rng.choice(builder.weights) + rng.choice(["", ".flatten()"]))
    reweigh = [
        rng.choice([f"{w}.data.mul_(-0.5)", f"{w}.detach().flatten()[:1].add_(1.0)"])
        for w in rng.sample(builder.weights, min(2, len(builder.weights)))
    ]
    call = "self.body({}, n, s, flag)".format
    forward = rng.choice([
        f"return {call('x, y')}", f"return {call('x, y')}", f"return {call('x, y')} + [x, y]",
        f"return {call('x, y')} + {call('y, x')}",
        f"if bool(x.sum() > 0):\n    return {call('x, y')} + [x]\nreturn {call('y, x')}",
    ])  # fmt: skip
    forward = DIFFERENTIATE if gradients else forward
    signature = "(self, x: Tensor, y: Tensor, n: int, s: float, flag: bool) -> List[Tensor]:"

    def block(lines: Sequence[str], depth: int = 2) -> str:
        return textwrap.indent("\n".join(lines), "    " * depth)

    return family, "\n".join([
        PRELUDE, "class Model(nn.Module):", "    def __init__(self):",
        block(["super().__init__()", f"torch.manual_seed({seed})", *builder.init]), "",
        f"    def body{signature}", block([*builder.body, f"return [{', '.join(outputs)}]"]), "",
        f"    def forward{signature}", block([f"if n == {REWEIGH}:"]),
        block(reweigh or ["pass"], 3),
        block([forward]), "", "", "def calls():", f"    torch.manual_seed({seed})", "    return [",
        block([f"{text}," for text in call_sources(rng, shape)]), "    ]", "",
    ])  # fmt: skip
