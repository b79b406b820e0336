"""Random graph networks, with enough edges that plans run them a block of rows at a time."""

from __future__ import annotations

import random

from random_modules import Builder, Family, Shape


def input_shape(rng: random.Random) -> Shape:
    return rng.choice([97, 128, 200]), rng.choice([16, 24, 32, 45])


def connect(builder: Builder) -> None:
    edges = f"x.size(0) * {builder.rng.choice([24, 31, 40])} + {builder.rng.choice([0, 0, 5])}"
    builder.do(f"senders = torch.arange({edges}) * 7919 % x.size(0)")
    builder.do("receivers = (senders * senders + torch.arange(senders.size(0)) // 9) % x.size(0)")
    gather(builder)


def with_rows_of(builder: Builder, example: str, *ranks: int) -> tuple[str, Shape]:
    rows = len(builder.value(example))
    return builder.pick(lambda t: t.is_floating_point() and t.dim() in ranks and len(t) == rows)


def gather(builder: Builder) -> None:
    name, _ = with_rows_of(builder, "x", 1, 2, 3)
    form = builder.rng.choice(["{}[{}]", "{}.index_select(0, {})", "{0}[{1}] - {0}[senders]"])
    builder.let(form.format(name, builder.rng.choice(["senders", "receivers"])))


def scatter(builder: Builder) -> None:
    name, shape = with_rows_of(builder, "senders", 1, 2, 3)
    table = f"{name}.new_zeros([x.size(0)] + list({name}.shape[1:]))"
    spread = f"receivers.view({[-1] + [1] * (len(shape) - 1)}).expand_as({name})"
    builder.let(builder.rng.choice([
        f"{table}.index_add_(0, receivers, {name})",
        f"({table} + 1).index_add(0, senders, {name}, alpha=0.1)",
        f"{table}.scatter_add(0, {spread}, {name})",
        f"{table}.scatter_reduce(0, {spread}, {name}, 'mean')",
        f"{table}.index_put([receivers], {name}, True)",
    ]) + " * 0.03")  # fmt: skip


def rework_rows(builder: Builder) -> None:
    name, _ = with_rows_of(builder, "senders", 2)
    builder.let(builder.rng.choice([
        "{0}[:, :5, None] * {0}[:, None, -7:]", "{0} * {0}.sum(1, keepdim=True).tanh()",
        "torch.cat([{0}[:, 3:], {0}[:, :3].cos()], 1)", "{0}.softmax(1)", "{0} - {0}.mean(0)",
        "{0}.reshape(-1, 4).tanh().reshape({0}.size(0), -1)", "{0}.unflatten(1, [4, -1])",
        "{0} + {0}.flip(0)", "{0} / ({0}.norm(2, 1, True) + 1)", "{0}[1:] + {0}[:-1]",
        "{0}.double().sin().float()", "{0} * {0}[receivers]", "{0}.t().tanh().t()",
    ]).format(name))  # fmt: skip


def transform(builder: Builder) -> None:
    name, shape = with_rows_of(builder, builder.rng.choice(["x", "senders", "senders"]), 2, 3)
    width = builder.rng.choice([1, 5, 16, 33, 48])
    weight = builder.weight([width, shape[-1]], shape[-1] ** -0.5)
    bias = builder.rng.choice(["None", builder.weight([width])])
    builder.let(f"F.linear({name}, {weight}, {bias})")


def contract(builder: Builder) -> None:
    name, _ = with_rows_of(builder, "senders", 3)
    builder.let(builder.rng.choice([
        "{0} @ {0}.transpose(1, 2) * 0.2", "{0}.transpose(1, 2).flatten(1)", "{0}.sum(1)",
        "torch.einsum('eij,ej->ei', {0}, {0}[:, 0])", "{0}.flatten(1)", "{0} * {0}.mean(2, True)",
    ]).format(name))  # fmt: skip


GRAPHS = Family(
    "graphs",
    input_shape,
    connect,
    [*[gather, scatter, rework_rows, contract, Builder.activate, transform] * 2,
     Builder.combine, Builder.write, Builder.view],
)  # fmt: skip
