"""Operators that PyTorch has only on a GPU, or only with another package, beside what they mean."""

import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from authoring import case, floats, ints, printed, uniform

CASES = []


def means(code, answer, **inputs):
    CASES.append(printed(code, version=10, answer=answer, any_layout=True, **inputs))


CONV = {"x": floats(2, 4, 5, 6), "w": floats(4, 2, 3, 3), "b": floats(4)}
SETTINGS = "[1, 0], [2, 1], [1, 2], 2"  # Padding, stride, dilation and groups.


def convolved(x, w, b):
    return F.conv2d(x, w, b, (2, 1), (1, 0), (1, 2), 2)


means(
    f"torch.cudnn_convolution(x, w, {SETTINGS}, False, False, True)",
    lambda x, w, b: convolved(x, w, None),
    **CONV,
)
means(f"torch.miopen_convolution(x, w, b, {SETTINGS}, False, False)", convolved, **CONV)
means(f"torch._mps_convolution(x, w, b, {SETTINGS})", convolved, **CONV)
for vendor in ("cudnn", "miopen"):
    means(
        f"torch.{vendor}_convolution_relu(x, w, b, [2, 1], [1, 0], [1, 2], 2)",
        lambda *a: convolved(*a).relu(),
        **CONV,
    )
    means(
        f"torch.{vendor}_convolution_add_relu(x, w, z, 0.5, b, [2, 1], [1, 0], [1, 2], 2)",
        lambda x, w, b, z: (convolved(x, w, b) + 0.5 * z).relu(),
        **CONV,
        z=floats(2, 4, 3, 2),
    )
    means(
        f"torch.{vendor}_batch_norm(x, w, b, m, v, False, 0.1, 1e-3)[0]",
        lambda x, w, b, m, v: F.batch_norm(x, m, v, w, b, eps=1e-3),
        x=floats(2, 3, 4),
        w=floats(3),
        b=floats(3),
        m=floats(3),
        v=uniform(3),
    )
means(
    "torch.cudnn_convolution_transpose(x, w, [1, 0], [1, 0], [2, 1], [1, 2], 2, "
    "False, False, True)",
    lambda x, w, b: F.conv_transpose2d(x, w, None, (2, 1), (1, 0), (1, 0), 2, (1, 2)),
    **CONV,
)
means(
    "torch.cudnn_grid_sampler(x, g)",
    lambda x, g: F.grid_sample(x, g, align_corners=True),
    x=CONV["x"],
    g=floats(2, 2, 3, 2),
)
means(
    "torch.cudnn_affine_grid_generator(t, 2, 1, 3, 4)",
    lambda t: F.affine_grid(t, [2, 1, 3, 4], True),
    t=floats(2, 2, 3),
)
means("ops.cuda.synchronize()\nx", lambda x: x, x=floats(2))

QKV = {"q": floats(1, 2, 4, 8), "k": floats(1, 2, 4, 8), "v": floats(1, 2, 4, 8)}
means(
    "torch._scaled_dot_product_flash_attention(q, k, v, 0., True, False, scale=0.3)[0]",
    lambda *a: F.scaled_dot_product_attention(*a, is_causal=True, scale=0.3),
    **QKV,
)
for kernel in ("efficient", "cudnn"):
    means(
        f"torch._scaled_dot_product_{kernel}_attention(q, k, v, bias, False)[0]",
        F.scaled_dot_product_attention,
        **QKV,
        bias=floats(1, 2, 4, 4),
    )


def cell_inputs(gates):
    return {
        "x": floats(2, 3),
        "h": floats(2, 4),
        "c": floats(2, 4),
        "wi": floats(gates * 4, 3),
        "wh": floats(gates * 4, 4),
        "bi": floats(gates * 4),
        "bh": floats(gates * 4),
    }


PRODUCTS = "torch.linear(x, wi), torch.linear(h, wh)"
means(
    f"a, b, _0 = torch._thnn_fused_lstm_cell({PRODUCTS}, c, bi, bh)\n(a, b)",
    lambda x, h, c, *w: torch.lstm_cell(x, (h, c), *w),
    **cell_inputs(4),
)
means(
    f"torch._thnn_fused_gru_cell({PRODUCTS}, h, bi, bh)[0]",
    lambda x, h, c, *w: torch.gru_cell(x, h, *w),
    **cell_inputs(3),
)
for kind, gates, layer in (
    (0, 1, torch.rnn_relu),
    (1, 1, torch.rnn_tanh),
    (2, 4, torch.lstm),
    (3, 3, torch.gru),
):
    means(
        f"torch._cudnn_rnn(x, [wi, wh, bi, bh], 4, None, h, c, {kind}, 4, 0, 1, False, 0., "
        "False, False, annotate(List[int], []), None)[0]",
        lambda x, h, c, *w, f=layer: f(
            x, (h, c) if f is torch.lstm else h, w, True, 1, 0.0, False, False, False
        )[0],
        **cell_inputs(gates) | {"x": floats(3, 2, 3), "h": floats(1, 2, 4), "c": floats(1, 2, 4)},
    )

SOURCE, GROUPS, STARTS = floats(5, 2), torch.tensor([0, 0, 2, 2, 2]), torch.tensor([0, 2, 2, 5])
for name, reduction in (("sum", "sum"), ("mean", "mean"), ("min", "amin"), ("max", "amax")):

    def reduced(x, _, how=reduction):
        return torch.zeros(3, 2).scatter_reduce(
            0, GROUPS[:, None].expand(5, 2), x, how, include_self=False
        )

    first = "[0]" if name in ("min", "max") else ""
    means(
        f"ops.torch_scatter.scatter_{name}(x, i, 0, None, None){first}",
        reduced,
        x=SOURCE,
        i=GROUPS,
        needs_data=True,
    )
    means(
        f"ops.torch_scatter.segment_{name}_coo(x, i, None, 3){first}", reduced, x=SOURCE, i=GROUPS
    )
    means(f"ops.torch_scatter.segment_{name}_csr(x, i, None){first}", reduced, x=SOURCE, i=STARTS)
means(
    "ops.torch_scatter.scatter_max(x, i, 0, None, 3)[1]",
    torch.tensor([1, 3, 2]),
    x=torch.tensor([1.0, 4.0, 2.0]),
    i=torch.tensor([0, 0, 2]),
)
means(
    "ops.torch_scatter.gather_csr(x, i, None)",
    lambda x, _: x[GROUPS],
    x=floats(3, 2),
    i=STARTS,
    needs_data=True,
)

LEVELS = ints(3, 4, low=-100, high=100, dtype=torch.int8)
for call, inputs in (
    ("quantize_per_tensor(x, 0.02, 3, -100, 100, torch.int8)", {"x": floats(3, 4)}),
    ("dequantize_per_tensor(x, 0.02, 3, -128, 127, torch.int8)", {"x": LEVELS}),
    (
        "quantize_per_channel(x, s, z, 0, -128, 127, torch.int8)",
        {"x": floats(3, 4), "s": uniform(3) / 20, "z": ints(3)},
    ),
    (
        "dequantize_per_channel(x, s, z, 1, -128, 127, torch.int8)",
        {"x": LEVELS, "s": uniform(4), "z": ints(4)},
    ),
    (
        "quantize_per_token(x, s, z, -128, 127, torch.int8)",
        {"x": floats(3, 4), "s": uniform(3, 1) / 20, "z": ints(3, 1)},
    ),
    (
        "dequantize_per_channel_group(x, s, z, -128, 127, torch.int8, 2, torch.float32)",
        {"x": LEVELS, "s": uniform(3, 2), "z": ints(3, 2)},
    ),
    ("choose_qparams(x, -128, 127, 1e-7, torch.int8)", {"x": floats(3, 4)}),
    ("choose_qparams_symmetric(x, -128, 127, 1e-7, torch.int8)", {"x": floats(3, 4)}),
    ("choose_qparams_per_token_asymmetric(x, torch.int8)", {"x": floats(3, 4)}),
):
    CASES.append(case("torch.ops.quantized_decomposed." + call, any_layout=True, **inputs))

for call, inputs in (
    ("_scaled_dot_product_flash_attention_for_cpu(q, k, v, 0., True)", QKV),
    ("_transform_bias_rescale_qkv(x, b, 2)", {"x": floats(2, 3, 12), "b": floats(12)}),
    ("slow_conv_transpose2d(x, w, [3, 3], None, [2, 1], [1, 0])", CONV),
    ("_native_batch_norm_legit_functional(x, b, b, b, b.abs(), True, 0.1, 1e-5)", CONV),
    ("_linalg_det(x)[0]", {"x": floats(3, 3)}),
    ("_saturate_weight_to_fp16(x * 1e5)", {"x": floats(3, 4)}),
    ("view_copy(x, [2, 6])", {"x": floats(3, 4)}),
    ("view_copy(x, torch.int16)", {"x": floats(3, 4)}),
    (
        "_weight_int4pack_mm_for_cpu(x, torch._convert_weight_to_int4pack_for_cpu(w, 2), 32, s)",
        {
            "x": floats(2, 64),
            "w": ints(16, 64, low=0, high=16, dtype=torch.int32),
            "s": floats(2, 16, 2),
        },
    ),
):
    CASES.append(case("torch.ops.aten." + call, any_layout=True, **inputs))
