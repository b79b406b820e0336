"""Operators on numbers, strings, containers and devices, and the properties of tensors."""

import enum
import math
import warnings
from typing import List

import torch
from authoring import bools, case, channels_last, floats, ints, module_case, printed, strided, typed

EXACT = 1e-14
LARGEST = 2**63 - 1
SMALLEST = -(2**63)


def number(value):
    return typed("number", value)


ARITHMETIC = "a + b, a - b, a * b, a / b, a // b, a % b, min(a, b), max(a, b), -a, abs(a)"
ORDER = "a == b, a != b, a < b, a <= b, a > b, a >= b"
PAIRS = [(7, 2), (-7, 2), (7, -2), (-6, -2), (7.5, -2), (-7, 2.5), (-7.5, -2.5), (3, 3.0)]
REAL_FUNCTIONS = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh atanh".split()
ONLY_REAL_FUNCTIONS = "expm1 log1p erf erfc gamma lgamma fabs degrees radians floor ceil".split()

NUMBERS = [
    *[case(f"{ARITHMETIC}, {ORDER}, divmod(a, b)", a=a, b=b, tolerance=EXACT) for a, b in PAIRS],
    *[case(f"{ARITHMETIC}, {ORDER}", a=number(a), b=number(b), tolerance=EXACT) for a, b in PAIRS],
    case(ORDER, a=LARGEST, b=LARGEST - 1),
    case(ORDER, a=math.nan, b=1.0),
    case("a + b, -a - b - b, a * a, -c, abs(c)", a=LARGEST, b=1, c=SMALLEST),
    case("a / b, a // b, a % b", a=1.0, b=0.0),
    case("a ** b, b ** -a, c ** a", a=2, b=3, c=-1.5, tolerance=EXACT),
    case("a & b, a | b, a ^ b, a << b, a >> b, math.gcd(a, b), math.factorial(b)", a=-45, b=6),
    case("a & b, a | b, a ^ b, not a, a == b, a != b", a=True, b=False),
    case("z + n, x - z, z * z, z / z, z ** x, -z, abs(z), z == z, z != x", z=1 - 2j, n=2, x=0.5),
    case("[i for i in range(a, b, c)], [i for i in range(b, a, -c)]", a=-3, b=10, c=4),
    *[
        case(", ".join(f"math.{f}(x)" for f in REAL_FUNCTIONS + ONLY_REAL_FUNCTIONS), x=x)
        for x in (0.3, 1, number(0.5))
    ],
    case(", ".join(f"torch.{f}(z)" for f in [*REAL_FUNCTIONS, "acosh", "angle"]), z=0.3 + 0.4j),
    case(
        "math.log(a, b), math.atan2(a, b), math.copysign(a, -b), math.fmod(-a, b), "
        "math.remainder(a, b), math.ldexp(a, b), math.frexp(a), math.modf(-a), math.acosh(a), "
        "torch.polar(a, b)",
        a=7.25,
        b=2,
        tolerance=EXACT,
    ),
    case(
        "[(math.isnan(x), math.isinf(x), math.isfinite(x)) for x in l]", l=[0.0, math.inf, math.nan]
    ),
    case("[round(x) for x in l]", l=[0.5, 1.5, -2.5, 2.6]),
    case("a // b", a=1, b=0, error="zero"),
    case("divmod(a, b)", a=1.0, b=0.0, error="zero"),
    case("[i for i in range(1, 2, a)]", a=0, error="zero"),
    case("math.factorial(a)", a=-1, error="factorial"),
    printed("torch.remainder(a, 0)", a=1, error="zero"),
    printed("(torch.floordiv(a, -1), torch.remainder(a, -1))", a=SMALLEST, answer=(SMALLEST, 0)),
    printed("torch.__range_length(a, b, 1)", a=SMALLEST, b=LARGEST, answer=LARGEST),
    printed("torch.__round_to_zero_floordiv(a, 2)", a=-7),
]

WORDS = ["abc", "ABC", "123", "a1", "1a", " \t", "Ab Cd", "Ab cd", "a_b", "", "aB 1c"]
KINDS = "alpha digit alnum space lower upper title decimal numeric printable identifier".split()
SEARCHES = "find rfind count startswith endswith".split()

STRINGS = [
    case(f"[[{', '.join(f's.is{kind}()' for kind in KINDS)}] for s in l]", l=WORDS),
    case("[[s.upper(), s.lower(), s.title(), s.swapcase(), s.capitalize()] for s in l]", l=WORDS),
    *[
        case(", ".join(f"s.{f}(p, a, b)" for f in SEARCHES), s="banana", p=p, a=a, b=b)
        for p, a, b in [("an", 0, -1), ("an", 2, 4), ("na", -4, -2), ("a", 4, 2), ("b", -99, 99)]
    ],
    case("s.index(p), s.rindex(p), p in s, len(s), s + p, s[-1], list(p)", s="banana", p="an"),
    case(ORDER, a="ab", b="b"),
    case("s.split(), s.split(p), s.split(p, 1), s.rsplit(p, 2), s.rsplit()", s=" a,,b c,\n", p=","),
    case("s.splitlines(), s.splitlines(True)", s="a\r\nb\n\nc\x0bd\n"),
    *[case("s.partition(p), s.rpartition(p)", s="a--b--c", p=p) for p in ("--", "x")],
    case("s.strip(), s.lstrip(), s.rstrip(), s.strip(p), p.strip(p)", s=" \txax \n", p="x \t\n"),
    case("s.replace(p, p + p), s.replace(p, '', 2), s.replace('', p, 2)", s="banana", p="a"),
    *[
        case("s.center(n, '*'), s.ljust(n), s.rjust(n, '.'), s.zfill(n)", s=s, n=n)
        for s, n in [("ab", 5), ("abc", 6), ("-1", 4), ("abc", 2)]
    ],
    case("s.expandtabs(), s.expandtabs(3), s.expandtabs(0), s.join([s, s])", s="a\tbcd\t"),
    case("'{} {}{}'.format(a, b, c), str(b), str((a,))", a=1, b=[2.0, 0.1], c={"k": True}),
    case("'%d %i %s %c%c %e %E %f%%' % (n, x, x, n, s, x, x, x)", n=65, x=-2.5, s="z"),
    case("[(hex(n), oct(n), bin(n)) for n in l], ord(s), chr(l[2])", l=[0, -42, 97], s="A"),
    case("int(a), float(b), float(c)", a="-17", b="2.5e-3", c="inf"),
    case("hash(s) == hash(s + ''), hash(n), hash((n, n))", s="a", n=7),
    case("s.index('z')", s="a", error="not found"),
    case("s[1]", s="a", error="out of range"),
    case("s.split('')", s="a", error="empty separator"),
    case("s.format(1)", s="{}{}", error="too few"),
    case("s % (1, 2)", s="%d", error="too many"),
    case("s % 'a'", s="%d", error="cannot format"),
    case("int(s)", s="1.5", error="invalid literal"),
    case("s.ljust(3, 'ab')", s="a", error="one character"),
    printed("torch.ljust(s, n)", s="a", n=LARGEST, error="too long"),
    printed("torch.expandtabs(s, n)", s="\t", n=LARGEST, error="too long"),
    printed('(torch.count(s, ""), torch.replace(s, "", "-"))', s="ab", answer=(3, "-a-b-")),
]


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Ranked:
    def __init__(self, rank: int):
        self.rank = rank

    def __lt__(self, other: "Ranked") -> bool:
        return self.rank < other.rank


class Objects(torch.nn.Module):
    def forward(self, ranks: List[int], x: torch.Tensor):
        items = [Ranked(rank) for rank in ranks]
        items.sort(reverse=True)
        colour = Colour.RED if ranks[0] > 0 else Colour.BLUE
        warnings.warn("unheard", stacklevel=2)
        with torch.no_grad(), torch.autograd.profiler.record_function("range"):
            later = torch.jit.fork(torch.neg, x)
            enabled = torch.is_grad_enabled()
        with torch.autocast("cpu", enabled=False):
            y = later.wait()
        return [i.rank for i in items], colour.name, colour.value, colour == Colour.BLUE, enabled, y


BOUNDS = [None, -99, -2, 0, 3, 99]

CONTAINERS = [
    *[
        case(
            "[[(l[a:b:n], s[a:b:n]) for a in bounds] for b in bounds]",
            l=[0, 1, 2, 3, 4],
            s="abcde",
            bounds=typed("List[Optional[int]]", BOUNDS),
            n=n,
        )
        for n in (1, 2, -1, -3)
    ],
    case(
        """
        l.append(4); l.extend(l.copy()); l.insert(-1, 7); l.insert(99, 8); l.insert(-99, 9)
        l.remove(1); l.reverse(); l[-2] = 0; del l[0]; l += [5]; l *= 2
        l.pop(), l.pop(1), l.count(4), l.index(2), 7 in l, l + l, 2 * l, l * -1, list(l)
        """,
        l=[1, 2],
    ),
    case("m = l[:]; l.clear(); l, m, l == m, l != m, min(l, m), max(l, m)", l=[1.5]),
    *[
        case("sorted(l), min(l), max(l), sum(l), any(l), all(l)", l=items)
        for items in ([3, -1, 0, 2, 2], [0.5, -2.0], [True, False])
    ],
    case("l.sort(reverse=True); l, any(l), 'a' in l", l=["b", "", "B", "ab"]),
    case("l.sort(); l", l=[(n * 7 % 5, str(n)) for n in range(37)]),
    case("sum(l), sum(z)", l=typed("List[float]", []), z=[1j, 2 + 1j]),
    case(
        "sorted(l), l.index(l[1] + 0), l.count(l[0]), l == l",
        l=[floats(1), floats(1), floats(1)],
        needs_data=True,
    ),
    case(
        """
        e = d.copy(); d['c'] = 3; d['a'] = 0; del d['b']; d.update({'z': 9, 'c': 4})
        found = d.get('x'), d.get('a'), d.get('x', 5), d.setdefault('y', 6), d.setdefault('a', 7)
        gone = d.pop('c'), d.pop('x', 8), d.popitem()
        found, gone, d.keys(), d.values(), d.items(), len(d), 'a' in d, dict(e), dict(e.items())
        """,
        d={"a": 1, "b": 2},
    ),
    case("d = {x: 1}; d[y] = 2; n = d[x]; d.clear(); n, len(d)", x=floats(1), y=floats(1)),
    case(
        "a is None, b is not None, x is x, x is x + 0",
        a=None,
        b=typed("Optional[int]", 1),
        x=floats(1),
    ),
    case("l[i]", l=[1], i=-2, error="out of range"),
    case("l.pop()", l=[], error="empty"),
    case("min(l)", l=[], error="empty"),
    case("l.remove(2); l", l=[1], error="not in list"),
    case("l[::n]", l=[1], n=0, error="zero"),
    case("d['giraffe']", d={"a": 1}, error="giraffe"),
    printed("torch.mul(l, n)", l=[1, 2], n=LARGEST, error="too long"),
    printed("torch.slice(l, None, None, n)", l=[1, 2], n=SMALLEST, answer=[2]),
    printed("(torch.select(l, -1), torch._pair(3))", l=[1, 2], answer=(2, [3, 3])),
    printed("torch.list_with_default([2], l)", l=[1, 5], answer=[2]),
    printed("ops.prim.unchecked_unwrap_optional(n)", n=typed("Optional[int]", 1), answer=1),
    printed("torch._unwrap_optional(x)", x=None, error="None"),
    module_case("objects", Objects(), ranks=[2, 5, 3], x=floats(2)),
]

TENSORS = [
    *[
        case(
            "x.size(), x.size(-1), x.stride(), x.stride(0), x.dim(), x.numel(), len(x), x.dtype, "
            "x.storage_offset(), x.element_size(), x.is_contiguous(), x.layout, x.is_signed(), "
            "x.is_floating_point(), x.is_complex(), x.is_sparse, x.is_quantized, x.is_nested, "
            "x.is_contiguous(memory_format=torch.channels_last), x.is_same_size(x[:1])",
            x=x,
        )
        for x in (floats(2, 3), strided(bools(2, 3)), channels_last(ints(2, 3, 2, 2)))
    ],
    case(
        "x.device, x.is_cpu, x.is_cuda, x.is_meta, x.get_device(), x.device.type, x.device.index",
        x=floats(1),
        cpu_only=True,
    ),
    case(
        "d = torch.device(s, n); d.type, d.index, d == torch.device(s)", s="xpu", n=1, cpu_only=True
    ),
    case("x.requires_grad, x.data, x.is_leaf, x.is_set_to(x), abs(x)", x=floats(2)),
    case("x.requires_grad_().requires_grad", x=floats(2)),
    case("x.requires_grad_()", x=ints(2), error="floating"),
    case("x.size(2)", x=floats(2, 2), error="range"),
    case("len(x)", x=floats(), error="0-dim"),
    *[
        case("x.item(), int(x), float(x), bool(x)", x=x, needs_data=True)
        for x in (floats(1) * 9, ints(), bools(1, 1), floats(dtype=torch.float16))
    ],
    case(
        "complex(x, n), complex(n, 2.5), z.item()",
        x=floats(),
        n=1,
        z=floats(dtype=torch.cfloat),
        needs_data=True,
    ),
    case("int(x), float(n), bool(x), int(b), float(b)", x=-2.7, n=3, b=True),
    case("l[i]", l=[4, 5], i=torch.tensor(1), needs_data=True),
    case("bool(x)", x=floats(2), error="one element"),
    case("int(x)", x=torch.tensor(math.nan), error="fit"),
    printed("annotate(int, x)", x=floats(), error="cannot stand"),
    *[
        case(f"l: {kind} = x.tolist(); l", x=x, needs_data=True)
        for kind, x in [
            ("List[List[float]]", strided(floats(2, 3))),
            ("List[List[int]]", ints(2, 0)),
            ("List[bool]", bools(3)),
            ("int", ints(dtype=torch.int8)),
        ]
    ],
    case("l: List[int] = x.tolist(); l", x=floats(2), error="annotation"),
    *[
        case("torch.tensor(v), torch.as_tensor(v, dtype=torch.float64)", v=v)
        for v in (1, 2.5, True, [[1, 2], [3, 4]], [0.5], [False], typed("List[List[int]]", [[]]))
    ],
    case("torch.tensor(v)", v=[1j]),
    case("torch.as_tensor(x), torch.as_tensor(x, dtype=torch.int32)", x=floats(3)),
    case("torch.tensor(v)", v=[[1], [2, 3]], error="length"),
    case("torch._shape_as_tensor(x)", x=floats(2, 3), any_layout=True),
    printed("(ops.prim.NumToTensor(n), ops.prim.NumToTensor(x))", n=3, x=0.1),
    case(
        "torch.result_type(x, 1.5), torch.result_type(x, x), torch.promote_types(0, 1), "
        "torch.can_cast(x.dtype, 6), torch.can_cast(6, x.dtype), torch._C._infer_size(l, [3, 1])",
        x=ints(2),
        l=[2],
    ),
    case("torch._assert_async(x); 1", x=torch.tensor(False), error="AssertionError"),
    case("if n > 0: raise ValueError('too big')\nn", n=1, error="ValueError: too big"),
    case("print(n, [n]); n", n=1),
]

CASES = NUMBERS + STRINGS + CONTAINERS + TENSORS
