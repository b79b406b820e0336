"""Functions of one tensor: every dtype that PyTorch takes, edge values, in place and out=."""

import math
from collections.abc import Callable

import torch
from authoring import Case, case, channels_last, floats, ints, strided, uniform

DTYPES = {
    0: torch.uint8,
    1: torch.int8,
    3: torch.int32,
    4: torch.int64,
    5: torch.float16,
    6: torch.float32,
    7: torch.float64,
    11: torch.bool,
    15: torch.bfloat16,
}
EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -2.5, math.inf, -math.inf, math.nan]

ELEMENTARY = """
    abs neg sign sgn floor ceil trunc round frac reciprocal square sqrt rsqrt exp exp2 expm1 log
    log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sinc deg2rad
    rad2deg erf erfc erfinv lgamma digamma i0 logit sigmoid relu selu celu nan_to_num logical_not
"""
WITHOUT_IN_PLACE = """
    isnan isinf isfinite isreal isposinf isneginf signbit angle real conj conj_physical positive
    resolve_conj resolve_neg bitwise_not hardshrink
"""
ACTIVATIONS = "relu6 hardtanh leaky_relu elu gelu silu mish hardsigmoid hardswish softplus"
ACTIVATIONS += " softshrink log_sigmoid"
SPECIAL = """
    erfcx ndtr log_ndtr ndtri entr i0e i1 i1e bessel_j0 bessel_j1 bessel_y0 bessel_y1
    modified_bessel_i0 modified_bessel_i1 modified_bessel_k0 modified_bessel_k1
    scaled_modified_bessel_k0 scaled_modified_bessel_k1 spherical_bessel_j0 airy_ai
"""
ALIASES = """
    absolute negative fix arcsin arccos arctan arcsinh arccosh arctanh special.erf special.erfc
    special.erfinv special.exp2 special.expm1 special.log1p special.expit special.logit
    special.gammaln special.psi special.digamma special.i0 special.sinc special.round
"""
# PyTorch's own series for these are good to about 1e-7, even in float64.
ROUGH = ("bessel_j", "bessel_y", "airy_ai")


def takes(function: Callable[..., torch.Tensor], x: torch.Tensor) -> bool:
    try:
        function(x)
    except (RuntimeError, TypeError):
        return False
    return True


def cases_of(call: str) -> list[Case]:
    function = eval(call)
    x = torch.cat([uniform(3), uniform(3, low=1, high=6)]).double()
    codes = [code for code, dtype in DTYPES.items() if takes(function, x.to(dtype))]
    checks = {"tolerance": 2e-5} if any(word in call for word in ROUGH) else {}
    made = [case(f"[{call}(x.to(d)) for d in dtypes]", x=x, dtypes=codes, **checks)]
    if takes(function, x):
        edges = torch.cat([torch.tensor(EDGES), floats(6) * 3])
        if call.endswith("gelu"):  # At infinity PyTorch's answer depends on its kernel.
            edges = edges[~edges.isposinf()]
        made.append(case(f"{call}(x), {call}(x.double())", x=edges, **checks))
    z = floats(4, dtype=torch.complex128)
    if takes(function, z):
        made.append(case(f"{call}(z), {call}(z.to(torch.complex64))", z=z))
    return made


CALLS = [
    *(f"torch.{name}" for name in (ELEMENTARY + WITHOUT_IN_PLACE).split()),
    *(f"torch._C._nn.{name}" for name in ACTIVATIONS.split()),
    *(f"torch.special.{name}" for name in SPECIAL.split()),
]

CASES = [
    *[each for call in CALLS for each in cases_of(call)],
    *[case(f"torch.ops.aten.{name}_(x)", x=strided(uniform(2, 2))) for name in ELEMENTARY.split()],
    case(", ".join(f"torch.{name}(x)" for name in ALIASES.split()), x=uniform(3)),
    case("x.absolute_().arctan_().negative_()", x=floats(3)),
    case("torch.exp(x, out=y)", x=floats(2, 3), y=torch.zeros(0)),
    case("torch.sqrt(x, out=y)", x=ints(3, low=0), y=torch.zeros(3, dtype=torch.float64)),
    case("torch.abs(z, out=y)", z=floats(3, dtype=torch.complex64), y=torch.zeros(3)),
    case("abs(x), -x, ~x", x=ints(4)),
    case("x.sqrt_()", x=ints(3, low=0), error="cannot be stored"),
    case("x.expand(2, 3).exp_()", x=floats(3), error="clone it first"),
    case("-x", x=ints(3, dtype=torch.bool), error="bool"),
    case("F.gelu(x)", x=ints(3), error="floating"),
    case("x.floor()", x=floats(3, dtype=torch.complex64), error="complex64"),
    case("~x", x=floats(3), error="float32"),
    *[
        case("x.relu(), x.tanh(), x.isnan(), F.logsigmoid(x), F.hardswish(x)", x=x)
        for x in (floats(), floats(2, 0), strided(floats(2, 3)), channels_last(floats(2, 3, 2, 2)))
    ],
    *[case("x.round(decimals=n)", x=floats(5) * 300, n=n) for n in (0, 2, -2)],
    case("x.logit(0.2), x.logit_(0.1)", x=uniform(6, low=-0.2, high=1.2)),
    case("x.nan_to_num(1.0, 2.0, -3.0), x.half().nan_to_num()", x=torch.tensor(EDGES)),
    case("torch.complex(x, x.flip(0)).nan_to_num(1.0, 2.0, 3.0)", x=torch.tensor(EDGES)),
    case("torch.frexp(x), torch.frexp(x.half())", x=torch.tensor([0, 1, -0.3, 1e-6, 900])),
    *[case("torch.polygamma(n, x), x.polygamma_(n)", n=n, x=floats(5) * 3) for n in (0, 1, 2, 5)],
    *[case("x.mvlgamma(p), x.mvlgamma_(p)", p=p, x=uniform(2, 3, low=3, high=9)) for p in (1, 4)],
    case("z.real, z.imag, z.real.add_(1), z.conj_physical_()", z=floats(3, dtype=torch.complex64)),
    case("x.imag", x=floats(2), error="imaginary"),
]
