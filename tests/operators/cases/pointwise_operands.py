"""Operators of several operands: promotion, broadcasting, layouts and old meanings."""

import itertools
import math

import torch
from authoring import (
    Case,
    bools,
    case,
    channels_last,
    floats,
    ints,
    printed,
    strided,
    typed,
    uniform,
    values,
)

UINT8, INT8, INT32, INT64, HALF, FLOAT, DOUBLE, COMPLEX, BOOL, BFLOAT = (
    0,
    1,
    3,
    4,
    5,
    6,
    7,
    9,
    11,
    15,
)
DTYPES = {
    UINT8: torch.uint8,
    INT8: torch.int8,
    INT32: torch.int32,
    INT64: torch.int64,
    HALF: torch.float16,
    FLOAT: torch.float32,
    DOUBLE: torch.float64,
    COMPLEX: torch.complex64,
    BOOL: torch.bool,
    BFLOAT: torch.bfloat16,
}
PAIRS = [(code, code) for code in DTYPES]
PAIRS += [(UINT8, INT8), (INT32, HALF), (HALF, BFLOAT), (BOOL, INT64), (DOUBLE, COMPLEX)]
EDGES = torch.tensor([0.0, 1.5, -2.0, math.inf, -math.inf, math.nan])

WITH_NUMBERS = """
    add sub mul div true_divide floor_divide remainder fmod pow float_power copysign xlogy eq ne lt
    le gt ge clamp_min clamp_max bitwise_and bitwise_or bitwise_xor bitwise_left_shift
    bitwise_right_shift
"""
TENSORS_ONLY = """
    atan2 hypot ldexp gcd lcm heaviside nextafter igamma igammac logical_and logical_or logical_xor
"""
WITHOUT_IN_PLACE = """
    rsub minimum maximum fmin fmax logaddexp logaddexp2 isclose special.xlog1py special.zeta complex
    polar
"""
ALIASES = """
    subtract multiply divide not_equal less less_equal greater greater_equal arctan2 special.xlogy
    special.gammainc special.gammaincc
"""
POLYNOMIALS = [
    *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    "laguerre_polynomial_l",
    "legendre_polynomial_p",
]


def takes(name: str, *operands: object) -> bool:
    try:
        eval(f"torch.{name}")(*operands)
    except (RuntimeError, TypeError):
        return False
    return True


def on_tensors(name: str) -> list[Case]:
    a, b = uniform(2, 1, low=2, high=7), uniform(2, low=1, high=4)
    pairs = [(p, q) for p, q in PAIRS if takes(name, a.to(DTYPES[p]), b.to(DTYPES[q]))]
    code = f"[torch.{name}(a.to(d[0]), b.to(d[1])) for d in dtypes]"
    made = []
    if name == "ldexp":
        # The power of two is rounded to complex64, so this complex128 has only that accuracy.
        pairs.remove((DOUBLE, COMPLEX))
        mixed = "y = torch.ldexp(a, b); y.dtype, y.to(b.dtype)"
        made.append(case(mixed, a=a.double(), b=b.to(torch.complex64)))
    made.append(case(code, a=a, b=b, dtypes=pairs))
    if takes(name, a, b) and "gamma" not in name and "zeta" not in name:
        made.append(case(f"torch.{name}(x[:, None], x)", x=EDGES))
    return made


def on_numbers(name: str) -> list[Case]:
    x = uniform(3, low=1, high=7)
    made = []
    for number in (3, 2.5):
        codes = [code for code, dtype in DTYPES.items() if takes(name, x.to(dtype), number)]
        if codes:
            code = f"[torch.{name}(x.to(d), n) for d in dtypes]"
            made.append(case(code, x=x, n=number, dtypes=codes))
    return made


def in_place(name: str) -> Case:
    dtype = torch.float64 if takes(name, floats(1), floats(1)) else torch.int32
    a, b = ints(2, 3, low=2, dtype=dtype), ints(3, low=1, high=5, dtype=dtype)
    return case(f"a.{name}_(b)", a=strided(a), b=b)


NEGATIVE = {"a": torch.tensor([-7, 7, -7, 7, 6, 0]), "b": torch.tensor([2, -2, -2, 2, -3, 5])}
QUOTIENTS = (
    "a // b, a % b, torch.fmod(a, b), torch.div(a, b, rounding_mode='trunc'), "
    "torch.div(a, b, rounding_mode='floor'), torch.div(a, b, rounding_mode=None), "
    "torch.div(a, -2, rounding_mode='floor'), torch.remainder(5, b)"
)
IMAGE = floats(2, 3, 2, 2)
LAYOUTS = [IMAGE, channels_last(IMAGE), strided(IMAGE), floats(3, 1, 1), floats()]

CASES = [
    *[c for n in (WITH_NUMBERS + TENSORS_ONLY + WITHOUT_IN_PLACE).split() for c in on_tensors(n)],
    *[c for name in WITH_NUMBERS.split() for c in on_numbers(name)],
    *[in_place(name) for name in (WITH_NUMBERS + TENSORS_ONLY).split()],
    case(", ".join(f"torch.{name}(a, b)" for name in ALIASES.split()), a=uniform(2), b=uniform(2)),
    *[
        case(
            f"torch.special.{name}(x, n), torch.special.{name}(x, 3), torch.special.{name}(0.3, n)",
            x=uniform(5, low=-1.2, high=1.2),
            n=torch.tensor([-1, 0, 1, 2, 7]),
        )
        for name in POLYNOMIALS
    ],
    # Promotion, broadcasting and layouts.
    *[
        case("a + b, a * n, a < b", a=values(3, dtype=p), b=values(dtype=q), n=True)
        for p, q in itertools.product(
            (torch.bool, torch.uint8, torch.float16), (torch.int64, torch.float64)
        )
    ],
    case("x * n, x.double() + n, x.long() - n", x=floats(3), n=1 + 2j),
    case("x * 100 + 100, x == 300, x << 7, x >> 9, x.abs(), x.pow(5)", x=ints(6, dtype=torch.int8)),
    case("x + 1, x * 3, x > x - 1", x=torch.tensor([2**62 + 1, -(2**63) + 1])),
    case("x == 0.1, x.half() == 0.1, x.to(torch.bfloat16) <= 0.1", x=torch.tensor([0.1, 0.2])),
    case("x % 0.3, x.fmod(0.3)", x=torch.tensor([-3.0, 25.5], dtype=torch.float16)),
    *[case("a + b, torch.where(a > 0, b, a)", a=a, b=b) for a in LAYOUTS[:3] for b in LAYOUTS],
    case("a + b", a=floats(0, 1), b=floats(3)),
    case("a + b", a=floats(2), b=floats(3), error="[2]"),
    case("a.add_(b)", a=floats(3), b=floats(2, 3), error="cannot be stored"),
    case("a.mul_(0.5)", a=ints(3), error="cannot be stored"),
    case("a.mul_(b)", a=floats(3, dtype=torch.float16), b=floats(3, dtype=torch.float64)),
    case("a.add_(a).mul_(a[0].clone())", a=floats(2, 2)),
    case("torch.add(a, b, out=a), torch.lt(a, b, out=c)", a=floats(3), b=floats(3), c=bools(0)),
    # Arithmetic.
    case("2 + x, 2 - x, 2.5 * x, 3 / x, 2**x, 2 < x, 1.5 >= x, 3 == x", x=ints(4, low=1)),
    case("torch.add(a, b, alpha=2), torch.sub(a, 1, 3), torch.rsub(a, b, alpha=-2)", **NEGATIVE),
    case("a.add(b, alpha=0.5), a.sub_(b, alpha=1.5)", a=floats(3), b=ints(3)),
    case("torch.add(a, b, alpha=0.5)", **NEGATIVE, error="factor"),
    case("a - b", a=bools(2), b=bools(2), error="bool"),
    case("torch._add_relu(a, b, alpha=2)", a=floats(5), b=floats(5)),
    case(QUOTIENTS, **NEGATIVE),
    case(QUOTIENTS, a=NEGATIVE["a"] * 0.75, b=NEGATIVE["b"] * 0.1),
    case("a // b", a=ints(2), b=torch.tensor([1, 0]), error="ZeroDivisionError"),
    case("torch.div(a, b, rounding_mode=m)", **NEGATIVE, m="up", error="rounding_mode"),
    case("[x**p for p in powers]", x=floats(8), powers=[0.0, 1.0, 2.0, 3.0, 0.5, -0.5, -1.0, -2.0]),
    case("x**p", x=ints(2), p=-1, error="negative"),
    case("a**b, 2.0**b, torch.lcm(a, b), torch.gcd(a, b)", **NEGATIVE),
    case("a &= b; a |= 8; a ^= b; a <<= 2; a >>= 1; a, a & 3, a | b, a ^ 1", **NEGATIVE),
    case("a & b, a | True, a ^ b, ~a", a=bools(6), b=bools(6)),
    case(
        "x.addcmul(a, b, value=0.5), x.addcdiv(a, b, value=-2), x.addcmul_(a, b), x.addcdiv_(a, b)",
        x=floats(2, 3),
        a=floats(3),
        b=uniform(2, 1),
    ),
    case("torch.addcmul(a, a, b, value=3)", **NEGATIVE),
    case("torch.addcdiv(a, a, b)", **NEGATIVE, error="integers"),
    *[
        case("a.lerp(b, 0.25), a.lerp(b, 1), a.lerp_(b, w)", a=a, b=a.flip(0), w=a * 0.7)
        for a in (floats(4), floats(4, dtype=torch.complex64), floats(4, dtype=torch.float16))
    ],
    case("torch.nextafter(x, y) - x", x=torch.tensor([1.0, -1.0, 0.5]), y=floats(2, 1) * 9),
    case("torch.nextafter(x, y) > 0", x=torch.zeros(2), y=torch.tensor([1.0, -1.0])),
    case("a.isclose(a * 1.01, 0.1, 0.0), a.isclose(a, equal_nan=True)", a=EDGES),
    # Choices.
    case(
        "torch.where(c, a, b), torch.where(c, 1, b), torch.where(c, a, 0.5), torch.where(c, 1, 2), "
        "torch.where(c, 1.5, 2), a.where(c, b)",
        c=bools(2, 3),
        a=ints(3, dtype=torch.int32),
        b=floats(2, 1, dtype=torch.float16),
    ),
    case("torch.where(c, a, a[0])", c=bools(3).byte(), a=ints(3, dtype=torch.int8)),
    case("torch.where(a, a, a)", a=floats(2), error="bool"),
    *[
        case("x.masked_fill(m, 1.5), x.masked_fill(m, v), x.masked_fill_(m, 0)", x=x, m=m, v=v)
        for x in (strided(floats(2, 3)), ints(2, 3), bools(2, 3))
        for m, v in [(bools(3), floats(dtype=torch.float64) * 9)]
    ],
    case("x.masked_fill(m, float('-inf'))", x=floats(3), m=bools(2, 3)),
    case("x.masked_fill(m, 300)", x=ints(3, dtype=torch.int8), m=bools(3), error="overflows"),
    case("x.masked_fill(m, x)", x=floats(3), m=bools(3), error="no dimensions"),
    case("x.clamp(-1, 2), x.clamp(max=0.5), x.clip(min=0), x.clamp(3, 1), x.clamp_(0)", x=ints(6)),
    case("x.clamp(a, b), x.clamp(max=b), x.clamp_(min=a)", x=EDGES, a=floats(6), b=floats(2, 1)),
    case("x.clamp(n, n)", x=floats(2), n=typed("Optional[float]", None), error="None"),
    # Old files.
    printed("torch.div(a, b), torch.div(a, 2), torch.div(a, 2.), torch.div_(a, b)", **NEGATIVE),
    printed("torch.div(a, b, out=c)", **NEGATIVE, c=torch.zeros(6)),
    printed("torch.div(a, b, out=c)", **NEGATIVE, c=ints(0)),
    printed('torch.div(a, b, rounding_mode="floor"), torch.floor_divide(a, b)', **NEGATIVE),
    printed("torch.div(a, b)", version=4, **NEGATIVE),
    printed(
        "torch.floor_divide(a, b)",
        version=2,
        answer=lambda a, b: torch.div(a, b, rounding_mode="trunc"),
        **NEGATIVE,
    ),
    printed(
        "torch.masked_fill(x, m, 0.)",
        version=1,
        answer=lambda x, m: x.masked_fill(m.bool(), 0),
        x=floats(4),
        m=bools(4).byte(),
    ),
]
