"""Loss functions."""

import math

import torch
from authoring import case, floats, ints, strided, uniform

PAIR = {"x": floats(3, 4), "y": floats(3, 4)}
SIGNS = ints(3, 4, low=0, high=2) * 2 - 1
PROBABILITIES = torch.tensor([[0, 1, 0.3, 0.9], [1, 0, 0, 0.5], [0.2, 0.6, 1, 0.1]])
WEIGHT = uniform(4)
FRAMES = floats(7, 3, 4).log_softmax(2)
LABELS = torch.tensor([[1, 1, 2], [3, 2, 3], [2, 0, 0]])


def each_reduction(call, **keywords):
    """The call, whose last argument is left open, with each of the three reductions."""
    code = ", ".join(f"{call}, reduction='{how}')" for how in ("none", "mean", "sum"))
    return case(code, **keywords)


POINTWISE = [
    *[
        each_reduction(f"F.{name}(x, y", **inputs)
        for name in ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
        for inputs in (
            PAIR,
            {"x": strided(floats(2, 3)), "y": floats(3)},
            {"x": floats(0), "y": floats(0)},
            {"x": floats(5, dtype=torch.float16), "y": floats(5, dtype=torch.float16)},
        )
    ],
    case(
        "F.smooth_l1_loss(x, y, beta=0.3), F.smooth_l1_loss(x, y, beta=0.0), "
        "F.huber_loss(x, y, delta=2.0)",
        **PAIR,
    ),
    case("F.huber_loss(x, y, delta=0.0)", **PAIR, error="delta"),
    each_reduction("F.soft_margin_loss(x, y", x=floats(3, 4), y=SIGNS.float()),
    each_reduction(
        "F.binary_cross_entropy(x, y, w", x=PROBABILITIES, y=PROBABILITIES.flip(0), w=WEIGHT
    ),
    case("F.binary_cross_entropy(x * 9, x)", x=PROBABILITIES, error="probabilities"),
    each_reduction("F.binary_cross_entropy_with_logits(x, y", x=floats(3, 4) * 60, y=PROBABILITIES),
    each_reduction(
        "F.binary_cross_entropy_with_logits(x, y, w, pos_weight=w * 3",
        x=floats(3, 4),
        y=PROBABILITIES,
        w=WEIGHT,
    ),
    each_reduction("F.kl_div(x, y", x=floats(3, 4), y=PROBABILITIES),
    case("F.kl_div(x, y, reduction='batchmean', log_target=True)", **PAIR),
    each_reduction("F.poisson_nll_loss(x, y, full=True", x=floats(3, 4), y=PROBABILITIES * 5),
    case("F.poisson_nll_loss(x, x, False)", x=PROBABILITIES),
    each_reduction("F.margin_ranking_loss(x, y, s, 0.5", s=SIGNS, **PAIR),
    each_reduction("F.hinge_embedding_loss(x, s, 0.5", x=floats(3, 4), s=SIGNS),
    each_reduction("F.cosine_embedding_loss(x, y, s, 0.1", s=torch.tensor([1, -1, -1]), **PAIR),
    case("F.cosine_embedding_loss(x[0], y[0], s)", s=torch.tensor(1.0), **PAIR),
    each_reduction("F.triplet_margin_loss(x, y, z", z=floats(3, 4), **PAIR),
    case("F.triplet_margin_loss(x, y, z, 2.0, 1.0, swap=True)", z=floats(3, 4), **PAIR),
]

CLASSES = [
    *[
        each_reduction(
            call, x=floats(*sizes), t=ints(*sizes[:-1][:1], *sizes[2:], low=0, high=4), w=WEIGHT
        )
        for call in (
            "F.nll_loss(x, t",
            "F.nll_loss(x, t, w, ignore_index=1",
            "F.cross_entropy(x, t, w, ignore_index=2, label_smoothing=0.2",
        )
        for sizes in ((4,), (6, 4), (2, 4, 3), (2, 4, 2, 3), (0, 4))
    ],
    each_reduction(
        "F.nll_loss(x, t", x=torch.tensor([[-math.inf, -1.0]] * 2), t=torch.tensor([-100, 1])
    ),
    case(
        "F.cross_entropy(x, t)", x=floats(2, 3, dtype=torch.float16), t=torch.tensor([-100, -100])
    ),
    case("torch._C._nn.nll_loss_nd(x, t.byte())", x=floats(2, 3), t=torch.tensor([2, 0])),
    case("F.nll_loss(x, t)", x=floats(2, 3), t=torch.tensor([0, 3]), error="out of range"),
    case("F.nll_loss(x, t)", x=floats(2, 3), t=torch.tensor([0]), error="target"),
    *[
        each_reduction("F.cross_entropy(x, x.abs(), w, label_smoothing=0.1", x=x, w=WEIGHT)
        for x in (floats(4), floats(3, 4), floats(2, 4, 3))
    ],
    each_reduction("F.multi_margin_loss(x, t", x=floats(3, 4), t=torch.tensor([0, 3, 1])),
    each_reduction("F.multi_margin_loss(x, t, 2, 0.5, w", x=floats(4), t=torch.tensor(2), w=WEIGHT),
    each_reduction(
        "F.multilabel_margin_loss(x, t",
        x=floats(3, 4),
        t=torch.tensor([[3, 0, -1, 1], [-1, 1, 2, 3], [1, 1, 2, 0]]),
    ),
    each_reduction("F.multilabel_margin_loss(x, t", x=floats(3), t=torch.tensor([2, -1, 0])),
    each_reduction("F.multilabel_soft_margin_loss(x, y", x=floats(3, 4), y=PROBABILITIES.round()),
]

SEQUENCES = [
    *[
        each_reduction(
            "F.ctc_loss(x, t, frames, labels, zero_infinity=zero",
            x=FRAMES,
            t=t,
            frames=torch.tensor(frames),
            labels=torch.tensor(labels),
            zero=zero,
            needs_data=True,
        )
        for t, frames, labels, zero in (
            (LABELS, [7, 5, 6], [3, 3, 1], False),
            (LABELS.flatten()[:5].int(), [7, 7, 2], [3, 2, 0], False),
            (LABELS, [3, 0, 0], [3, 1, 0], False),
            (LABELS, [3, 7, 7], [3, 2, 1], True),
        )
    ],
    case("torch.ctc_loss(x, t, [7, 6, 5], [2, 2, 2], 3, 0)", x=FRAMES.double(), t=LABELS % 3),
    case("torch.ctc_loss(x[:, 0], t[0], [7], [3], 0, 0)", x=FRAMES, t=LABELS),
    case("torch.ctc_loss(x, t, [8, 6, 5], [2, 2, 2])", x=FRAMES, t=LABELS, error="input length"),
    case("torch.ctc_loss(x, t, [7, 6, 5], [2, 4, 2])", x=FRAMES, t=LABELS, error="target length"),
]

CASES = POINTWISE + CLASSES + SEQUENCES
