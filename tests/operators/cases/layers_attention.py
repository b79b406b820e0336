"""Scaled dot-product attention, and the fused operators of nn.Transformer."""

import torch
from authoring import bools, case, floats, module_case, strided, typed
from torch import Tensor, nn

BATCH, HEADS, QUERIES, KEYS, FEATURES = 2, 2, 3, 5, 8
PADDING = torch.arange(KEYS) >= torch.tensor([[4], [2]])
FUTURE = torch.ones(KEYS, KEYS, dtype=torch.bool).triu(1)


def attend(options="", q=(2, 4, 3, 6), k=(2, 4, 5, 6), v=None, dtype=torch.float32, **rest):
    operands = {"q": q, "k": k, "v": v or k}
    return case(
        f"F.scaled_dot_product_attention(q, k, v, {options})",
        **{name: floats(*sizes, dtype=dtype) for name, sizes in operands.items()},
        **rest,
    )


def projections():
    sizes = [(3 * FEATURES, FEATURES), (3 * FEATURES,), (FEATURES, FEATURES), (FEATURES,)]
    return [floats(*each) / 3 for each in sizes]


def multihead(operands, options, pick="", **rest):
    return case(
        f"torch._native_multi_head_attention({operands}, {FEATURES}, {HEADS}, "
        f"p[0], p[1], p[2], p[3], {options}){pick}",
        x=floats(BATCH, KEYS, FEATURES),
        p=typed("List[Tensor]", projections()),
        **rest,
    )


def encoder_layer(uses_gelu, norm_first, mask="None, None", nested=False, **rest):
    sizes = [(FEATURES,)] * 4 + [(12, FEATURES), (12,), (FEATURES, 12), (FEATURES,)]
    x = "torch._nested_tensor_from_mask(x, m)" if nested else "x"
    return case(
        f"torch._transformer_encoder_layer_fwd({x}, {FEATURES}, {HEADS}, p[0], p[1], p[2], p[3], "
        f"{uses_gelu}, {norm_first}, 1e-5, {', '.join(f'p[{i}]' for i in range(4, 12))}, {mask})"
        + ".to_padded_tensor(0.0, x.size())"
        * nested,
        x=floats(BATCH, KEYS, FEATURES),
        p=typed("List[Tensor]", projections() + [floats(*each) for each in sizes]),
        **rest,
    )


class Encoder(nn.Module):
    """Its inference path turns a padded batch into a nested tensor."""

    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(FEATURES, HEADS, 12, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2).requires_grad_(False).eval()

    def forward(self, x: Tensor, padding: Tensor):
        return self.encoder(x, src_key_padding_mask=padding)


ENCODER = torch.jit.script(Encoder().eval())
SOURCE = floats(BATCH, KEYS, FEATURES)

CASES = [
    attend(),
    attend("scale=0.3, is_causal=True"),
    attend("is_causal=True", q=(1, 1, 110, 4), k=(1, 1, 100, 4)),
    attend("m", m=bools(3, 5)),
    attend("m", m=torch.zeros(2, 1, 3, 1, dtype=torch.bool)),
    attend("m", m=floats(2, 1, 1, 5)),
    attend("m", m=strided(floats(4, 3, 5))),
    attend("enable_gqa=True", k=(2, 2, 5, 6)),
    attend("enable_gqa=True", k=(2, 2, 5, 6), v=(2, 1, 5, 3)),
    attend(k=(1, 1, 5, 6)),
    attend(q=(2, 1, 3, 6)),
    attend(v=(2, 4, 5, 2)),
    attend(q=(3, 6), k=(5, 6)),
    attend("m", q=(2, 3, 6), k=(2, 5, 6), m=bools(2, 3, 5)),
    attend("m", q=(2, 2, 2, 3, 6), k=(2, 1, 5, 6), m=floats(2, 1, 3, 5)),
    attend(k=(2, 4, 0, 6)),
    attend(q=(2, 4, 0, 6)),
    *[attend("m", dtype=d, m=bools(3, 5)) for d in (torch.float64, torch.float16, torch.bfloat16)],
    attend("dropout_p=0.5", shape_only=True),
    attend("dropout_p=1.0"),
    case("x = x.transpose(1, 2); F.scaled_dot_product_attention(x, x, x)", x=floats(2, 5, 3, 4)),
    attend(k=(2, 4, 5, 7), error="fit"),
    attend(k=(2, 3, 5, 6), error="broadcast"),
    attend("enable_gqa=True", k=(2, 3, 5, 6), error="heads"),
    attend("m", m=bools(3, 5).long(), error="mask"),
    *[
        case(
            f"torch._scaled_dot_product_attention_math(q, k, k, {options})",
            q=floats(4, 3, 6),
            k=floats(heads, 5, 6),
            m=floats(3, 5),
        )
        for options, heads in (("m", 4), ("is_causal=True, enable_gqa=True", 2))
    ],
    multihead("x, x, x", "None, False", "[0]"),
    multihead("x, x, x", "m, True, True, 1", m=PADDING),
    multihead("x, x, x", "m, True, False, 0", m=FUTURE),
    multihead("x, x, x", "m, False, True, 2", "[0]", m=bools(BATCH, HEADS, KEYS, KEYS) | FUTURE),
    multihead("x, x * 2, x + 1", "None"),
    encoder_layer(False, False),
    encoder_layer(True, True),
    encoder_layer(True, False, "m, 1", m=PADDING),
    encoder_layer(False, True, "m, 0", m=FUTURE.float() * -1e9),
    # nn.TransformerEncoder itself nests only on the device types that it knows.
    module_case("padded encoder", ENCODER, x=SOURCE, padding=PADDING, cpu_only=True),
    encoder_layer(False, False, nested=True, m=~PADDING),
    module_case("encoder with gaps", ENCODER, x=SOURCE, padding=PADDING.flip(1)),
    case(
        "torch._nested_tensor_from_mask(x, m).to_padded_tensor(2.0)",
        x=SOURCE,
        m=~PADDING,
        needs_data=True,
    ),
    case("torch._nested_tensor_from_mask(x, m).size(0)", x=SOURCE, m=PADDING, error="padding"),
]
