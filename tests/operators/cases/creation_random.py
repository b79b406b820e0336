"""Random operators. Draws are summed up as facts that fail for a vanishing share of seeds."""

import math

import torch
from authoring import Case, case, channels_last, floats, ints, strided, uniform

COUNT = 40000


def moments(draw: str, mean: float, deviation: float) -> Case:
    """`draw` turns x, which holds ones, into a sample with that mean and standard deviation."""
    return case(
        f"x = one.repeat({COUNT}); y = ({draw}).double(); "
        f"(y.mean() - m).abs() < 0.04 * s, (y.std() - s).abs() < 0.06 * s",
        one=torch.ones(1),
        m=float(mean),
        s=float(deviation),
    )


CASES = [
    moments("torch.rand_like(x)", 0.5, math.sqrt(1 / 12)),
    moments("torch.rand(x.shape, dtype=torch.float16)", 0.5, math.sqrt(1 / 12)),
    moments("torch.randn(x.shape)", 0, 1),
    moments("torch.randn_like(x, dtype=torch.complex64).imag", 0, math.sqrt(0.5)),
    moments("torch.randint(-2, 5, x.shape)", 1, 2),
    moments("torch.randint_like(x, 7)", 3, 2),
    moments("x.random_(3, 10)", 6, 2),
    moments("x.byte().random_()", 127.5, 73.9),
    moments("x.uniform_(-3.0, 9.0)", 3, math.sqrt(12)),
    moments("x.normal_(2.0, 3.0)", 2, 3),
    moments("torch.normal(x, x * 2)", 1, 2),
    moments("torch.normal(x, 0.5)", 1, 0.5),
    moments("torch.normal(-4.0, x)", -4, 1),
    moments("torch.normal(1.0, 5.0, x.shape)", 1, 5),
    moments("x.log_normal_(1.0, 0.5).log()", 1, 0.5),
    moments("x.exponential_(4.0)", 0.25, 0.25),
    moments("(x.cauchy_(1.0, 2.0) / 2 - 0.5).atan()", 0, math.pi / math.sqrt(12)),
    moments("x.geometric_(0.25)", 4, math.sqrt(12)),
    moments("torch.bernoulli(x * 0.2)", 0.2, 0.4),
    moments("x.long().bernoulli_()", 0.5, 0.5),
    moments("x.to(torch.bool).bernoulli_(x * 0.9)", 0.9, 0.3),
    moments("torch.poisson(x * 4)", 4, 2),
    moments("torch.poisson(x * 900)", 900, 30),
    moments("torch.binomial(x * 100, x * 0.2)", 20, 4),
    moments("torch._standard_gamma(x * 0.64)", 0.64, 0.8),
    moments("torch._sample_dirichlet(x.view(-1, 2))[:, 0]", 0.5, math.sqrt(1 / 12)),
    moments("torch.multinomial(x[:3].cumsum(0) - 1, 40000, True)", 5 / 3, math.sqrt(2 / 9)),
    moments("torch.multinomial(torch.stack([x, x * 4], 1), 1)", 0.8, 0.4),
    moments("torch.multinomial(torch.stack([x, x * 4], 1), 2)[:, 0]", 0.8, 0.4),
    case("p = torch.randperm(n); p.sort()[0], (p != p.sort()[0]).any()", n=30),
    case("torch.multinomial(w, 2).sort()[0]", w=torch.tensor([[0.0, 1, 0, 3], [2, 0, 1, 0]])),
    case(
        "torch.manual_seed(n); a = torch.rand(9); b = torch.rand(9); torch.manual_seed(n); "
        "(a == torch.rand(9)).all(), (a == b).all()",
        n=5,
    ),
    *[
        case(
            "torch.rand_like(x), torch.randn_like(x), torch.randint_like(x, 1, 4), x.bernoulli(), "
            "x.bernoulli(0.5), torch.normal(x), torch.poisson(x), x.clone().exponential_()",
            x=x,
            shape_only=True,
        )
        for x in (uniform(), uniform(0, 2), channels_last(uniform(2, 3, 2, 2)))
    ],
    case("x.uniform_(), x.normal_(), x.random_(5)", x=strided(floats(2, 3)), shape_only=True),
    case("torch.randperm(n, dtype=torch.int16), torch.randint(3, [n])", n=0, shape_only=True),
    case("torch.rand([2], out=x)", x=floats(0).double(), shape_only=True),
    case("torch.randint(n, n, [2])", n=3, error="empty"),
    case("x.random_(0, 300)", x=ints(2, dtype=torch.int8), error="overflows"),
    case("torch.rand_like(x)", x=ints(2), error="floating"),
    case("torch.normal(x, -x)", x=uniform(2), error="std"),
    case("torch.bernoulli(x + 1)", x=uniform(2), error="between 0 and 1"),
    case("torch.multinomial(x - 0.5, 1)", x=torch.tensor([0.0, 9.0]), error="probabilities"),
    case("torch.multinomial(x * 0, 1)", x=uniform(2), error="probabilities"),
    case("torch.multinomial(x, 3)", x=uniform(2), error="replacement"),
]
