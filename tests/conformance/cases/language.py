"""Cases for the TorchScript language as it is printed into archives: python language.py OUT_DIR

Each function or module marked @case is one case, named after it and described by its docstring.
"""

import collections
import enum
import math
import re
import sys
import warnings
from typing import Any, Callable, Dict, Final, List, NamedTuple, Optional, Tuple, Union

import torch
import torch.nn.functional as F
from authoring import Group
from torch import Tensor, nn, randn

CASES: List[Tuple[Any, Tuple[Any, ...], Dict[str, Any]]] = []
EXACT = 1e-12  # The tolerance for arithmetic on Python floats.

torch.manual_seed(0)


def case(*inputs: Any, **options: Any) -> Callable[[Any], Any]:
    """Registers a function or module class to script. `options` are those of Group.run."""

    def register(program: Any) -> Any:
        CASES.append((program, inputs, options))
        return program

    return register


# Control flow


@case(randn(4), [-3, 0, 2, 7, 40])
def if_elif_else(x: Tensor, modes: List[int]):
    """Every arm of an if chain, conditional expressions and a tensor as condition."""
    results: List[Tensor] = []
    for mode in modes:
        if mode < 0:
            y, gain = -x, 1.0
        elif mode == 0:
            y, gain = x, 0.5
        elif 0 < mode and mode <= 10:
            y, gain = x * mode, 2.0 if mode % 2 == 0 else 3.0
        else:
            y, gain = x.abs(), 4.0
        if y.sum() > 0:
            y = y + 1
        results.append(y * gain)
    return results


@case(10, 3)
def ranges(n: int, step: int):
    """range with a start, a step, a negative step and no iterations."""
    last = -1
    for i in range(n, n):
        last = i
    up = [i for i in range(2, n, step)]
    down = [i for i in range(n, -n, -step)]
    return last, up, down, [i for i in range(-n)], list(range(step))


@case(27, randn(5))
def while_loops(n: int, x: Tensor):
    """Loops whose length depends on an int and on a tensor's values."""
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    while x.abs().max() > 0.01:
        x = x / 2
    return steps, x


@case(12)
def carried_values(n: int):
    """Loop-carried variables that swap and rotate, so they must be assigned all at once."""
    a, b = 0, 1
    p, q, r = "p", "q", "r"
    left, right = 1.0, 2.0
    for i in range(n + 1):
        a, b = b, a + b
        p, q, r = q, r, p
        if i % 3 == 0:
            left, right = right, left
    return a, b, p + q + r, left, right


@case(30)
def break_and_continue(limit: int):
    """break and continue in nested for and while loops."""
    primes: List[int] = []
    n = 1
    while True:
        n += 1
        if n > limit:
            break
        composite = False
        for p in primes:
            if p * p > n:
                break
            if n % p != 0:
                continue
            composite = True
        if composite:
            continue
        primes.append(n)
    return primes, n


def locate(rows: List[List[int]], wanted: int) -> Tuple[int, int]:
    if wanted < 0:
        return -2, -2
    for i, row in enumerate(rows):
        for j, item in enumerate(row):
            if item == wanted:
                return i, j
    return -1, -1


@case([[1, 2], [], [3, 4, 5]])
def early_return(rows: List[List[int]]):
    """return before, inside and after nested loops, which prints uninitialized values."""
    return [locate(rows, wanted) for wanted in [-1, 1, 5, 9]]


def noted(log: List[str], name: str, result: bool) -> bool:
    log.append(name)
    return result


@case(True, False)
def short_circuit(yes: bool, no: bool):
    """and, or and conditional expressions evaluate only what they need, left to right."""
    log: List[str] = []
    a = noted(log, "a", no) and noted(log, "b", yes)
    b = noted(log, "c", yes) or noted(log, "d", yes)
    c = noted(log, "e", no) or (noted(log, "f", yes) and not noted(log, "g", no))
    d = noted(log, "h", yes) if a else noted(log, "i", no)
    return log, a, b, c, d, yes ^ no, yes & no, yes | no


@case(randn(3, 2), ["a", "b", "c", "d"], {"x": 1, "y": 2})
def iteration(x: Tensor, names: List[str], counts: Dict[str, int]):
    """for over a tensor, a string, a dict, a tuple, zip and enumerate."""
    rows = {name: row * i for i, (name, row) in enumerate(zip(names, x), 1)}
    text = ""
    for letter in "abc":
        text = letter + text
    for key, count in counts.items():
        text += key + str(count)
    for item in (1, 2.5, "z"):
        text += str(item)
    return rows, text, [key for key in counts]


@case([3, 1, 4, 1, 5])
def comprehensions(values: List[int]):
    """Nested list comprehensions and dict comprehensions with repeated keys."""
    table = [[a * b for b in values] for a in range(3)]
    return table, {value: i for i, value in enumerate(values)}, [(v, str(v), v / 2) for v in values]


# Types


def shifted(x: Tensor, bias: Optional[Tensor], scale: Optional[float]) -> Optional[Tensor]:
    if bias is None and scale is None:
        return None
    if bias is not None:
        x = x + bias
    return x if scale is None else x * scale


@case(randn(3), randn(3), None, [4, None, 2])
def optional_refinement(
    x: Tensor, bias: Optional[Tensor], scale: Optional[float], items: List[Optional[int]]
):
    """Optionals narrowed by is None, by assert and across loop iterations."""
    least: Optional[int] = None
    for item in items:
        if item is not None and (least is None or item < least):
            least = item
    assert least is not None
    return shifted(x, bias, scale), shifted(x, None, 2.0), shifted(x, None, scale), least + 1


def describe(value: Union[int, str, Tensor, List[int], None]) -> str:
    if value is None:
        return "none"
    elif isinstance(value, int):
        return "int " + str(value + 1)
    elif isinstance(value, str):
        return "str " + value.upper()
    elif isinstance(value, Tensor):
        return "tensor " + str(value.dim())
    else:
        return "list " + str(len(value))


@case(7, [1, "b", 3])
def union_refinement(value: Union[int, float], mixed: List[Union[int, str]]):
    """Unions narrowed by isinstance."""
    kinds = [
        describe(None),
        describe(3),
        describe("s"),
        describe(torch.ones(2, 2)),
        describe([1, 2]),
    ]
    for item in mixed:
        kinds.append(describe(item))
    return kinds, isinstance(value, float), value, mixed


def weigh(value: Any) -> int:
    if torch.jit.isinstance(value, List[Tensor]):
        return len(value)
    if torch.jit.isinstance(value, Dict[str, int]):
        return value["n"]
    if torch.jit.isinstance(value, Tuple[int, int]):
        return value[0] * value[1]
    if isinstance(value, (int, float)):
        return -1
    return -2


@case(randn(2))
def any_refinement(x: Tensor):
    """Any narrowed to container types at run time."""
    return weigh([x, x]), weigh({"n": 9}), weigh((3, 4)), weigh(1.5), weigh([1, 2]), weigh("s")


@case([5, 3, 8, 3])
def list_methods(values: List[int]):
    """Every list method and operator."""
    kept = values.copy()
    values.append(1)
    values.extend([9, 3])
    values.insert(1, 7)
    values.insert(-100, 0)
    values.remove(3)
    popped = values.pop(), values.pop(0)
    values.reverse()
    values[-1] += 10
    del values[1]
    facts = (
        values.count(3),
        values.index(8),
        8 in values,
        4 not in values,
        values == kept,
        values != kept,
    )
    joined = kept + values * 2
    kept.clear()
    return values, popped, facts, joined, kept, bool(kept), min(values), max(values), sum(values)


@case([0, 1, 2, 3, 4, 5, 6], "abcdefg", 2)
def slices(values: List[int], text: str, k: int):
    """Slices of lists and strings with negative, omitted and out-of-range bounds."""
    lists = [
        values[k:],
        values[:-k],
        values[::k],
        values[::-1],
        values[5:1:-k],
        values[-99:99],
        values[5:k],
    ]
    return lists, [text[k:], text[:-k], text[1::k], text[::-1], text[99:], text[-k]], values[-k]


def push(values: List[int], table: Dict[str, List[int]]) -> None:
    values.append(len(values))
    table["same"] = values


@case([7])
def container_aliasing(values: List[int]):
    """Lists and dicts are references; a literal is a new object each time it is evaluated."""
    alias, copied = values, values[:]
    table: Dict[str, List[int]] = {}
    push(alias, table)
    table["same"].append(-1)
    repeated = [copied] * 2
    repeated[0].append(5)
    alias += [100]
    fresh: List[List[int]] = []
    for i in range(3):
        row = [0]
        row.append(i)
        fresh.append(row)
    return values, copied, table, repeated, fresh


@case([3, -1, 2], [0.5, -2.0, 0.25], ["pear", "Fig", "apple"], [(2, "a"), (1, "z"), (2, "A")])
def sorting(ints: List[int], floats: List[float], words: List[str], pairs: List[Tuple[int, str]]):
    """sort and sorted on numbers, strings and tuples, with any and all."""
    floats.sort(reverse=True)
    pairs.sort()
    return (
        sorted(ints),
        ints,
        floats,
        sorted(words),
        pairs,
        any([i < 0 for i in ints]),
        all([i < 0 for i in ints]),
    )


@case({"b": 2, "a": 1, "c": 3})
def dict_methods(table: Dict[str, int]):
    """Every dict method, and insertion order after overwriting and deleting."""
    kept = table.copy()
    table["b"] = 20
    del table["a"]
    table["a"] = 10
    table.update({"d": 4, "c": 30})
    found = (
        table.get("x"),
        table.get("x", -1),
        table.get("d"),
        table.setdefault("e", 5),
        table.setdefault("b", 0),
    )
    popped = table.pop("d"), table.pop("x", 0)
    views = list(table.keys()), list(table.values()), list(table.items())
    sizes = len(kept), "a" in kept, "x" in kept
    kept.clear()
    return table, found, popped, views, sizes, kept, dict([("k", 1), ("j", 2)])


@case({3: randn(2), -1: randn(1)}, {0.5: "half"})
def dict_key_types(by_int: Dict[int, Tensor], by_float: Dict[float, str]):
    """Dicts keyed by int, float, bool and tensor identity."""
    by_float[2.0] = "two"
    by_tensor = {by_int[3]: "first", by_int[-1]: "second"}
    by_bool = {True: [1], False: [0]}
    return by_int, by_float, by_bool, by_tensor[by_int[-1]], by_int[3].clone() in by_tensor


@case((1, (2.5, "x"), randn(2)), (4, 5, 6), 1)
def tuples(nested: Tuple[int, Tuple[float, str], Tensor], triple: Tuple[int, int, int], i: int):
    """Nested and starred unpacking, indexing, slicing, comparison and tuples of one and none."""
    a, (b, c), x = nested
    head, *rest = triple
    return (
        (a + b, c, x),
        head,
        rest,
        triple[i],
        triple[-1],
        triple[:2],
        (a,),
        (),
        triple == (4, 5, 6),
    )


class Box(NamedTuple):
    corners: Tensor
    label: str
    score: float = 0.5


class Scene(NamedTuple):
    best: Box
    others: List[Box]


@case(randn(3, 4))
class NamedTuples(nn.Module):
    """Named tuples with defaults, nested, held as an attribute and returned."""

    prior: Box

    def __init__(self) -> None:
        super().__init__()
        self.prior = Box(randn(4), "prior", 0.25)

    def forward(self, x: Tensor) -> Tuple[Scene, str, float]:
        scene = Scene(others=[Box(row + self.prior.corners, "row") for row in x], best=self.prior)
        _, label, score = scene.others[1]
        return scene, label + scene[0].label, score + scene.best.score


@case(randn(2, 3), torch.tensor([[1, 2], [3, 4]]))
def tensor_conversions(x: Tensor, counts: Tensor):
    """item, tolist, int, float and bool on tensors, and torch.tensor on lists."""
    floats: List[List[float]] = x.tolist()
    ints: List[int] = counts[1].tolist()
    flags: List[bool] = (x[0] > 0).tolist()
    scalars = (
        counts.sum().item(),
        x[0, 0].item(),
        int(x[0, 1] * 10),
        float(counts[0, 1]),
        bool(counts[0, 0]),
    )
    made = torch.tensor(floats), torch.tensor(ints), torch.tensor(flags), torch.tensor(2.5)
    return floats, ints, flags, scalars, made, len(x), x.shape[::-1], x.dtype == torch.float32


# Strings


@case("  the Quick,brown,,fox\n\njumps \n")
def string_splitting(text: str):
    """split, partition, strip, join and replace."""
    core = text.strip()
    parts = [
        text.split(),
        core.split(","),
        core.split(",", 1),
        core.rsplit(",", 1),
        text.splitlines(),
    ]
    trimmed = [
        text.lstrip(),
        text.rstrip(),
        core.strip("ts"),
        core.replace(",", "; "),
        core.replace(",", "", 2),
    ]
    return (
        parts,
        trimmed,
        "-".join(parts[1]),
        core.partition(","),
        core.rpartition(","),
        list(core[:3]),
    )


@case("banana Split", ["abc", "ABC", "123", "a1", " ", "Ab Cd", ""])
def string_queries(text: str, samples: List[str]):
    """Searching, comparing, classifying, changing case and padding."""
    places = [
        text.find("an"),
        text.find("an", 2),
        text.rfind("an"),
        text.find("z"),
        text.index("S"),
        text.count("a"),
    ]
    tests = [
        text.startswith("ban"),
        text.endswith("it"),
        "nan" in text,
        text < "c",
        text >= "banana",
    ]
    kinds = [
        [s.isalpha(), s.isdigit(), s.isalnum(), s.isspace(), s.islower(), s.isupper()]
        for s in samples
    ]
    cased = [text.upper(), text.lower(), text.capitalize(), text.title(), text.swapcase()]
    padded = [
        text.center(16, "*"),
        text.ljust(14),
        text.rjust(14, "."),
        "42".zfill(5),
        "a\tb".expandtabs(4),
    ]
    return places, tests, kinds, cased, padded, ord(text[0]), chr(len(text) + 65)


@case(-42, 2.5, "name")
def string_formatting(i: int, f: float, s: str):
    """format, f-strings, % and str, and escapes in literals."""
    formatted = ["{} and {}".format(i, s), f"{s}={f}", "%s has %d" % (s, i), "{}".format([i, 1])]
    shown = [str(i), str(f), str(f * 2), str(i < 0), str((i, f)), hex(-i), oct(-i), bin(i)]
    return formatted, shown, "quote \" apostrophe ' slash \\ tab \t line \n bell \a # not a comment"


@case("naïve 猫", {"größe": 1})
class NonAsciiStrings(nn.Module):
    """UTF-8 in literals, attributes, dict keys, arguments and results. len counts bytes."""

    def __init__(self) -> None:
        super().__init__()
        self.labels = ["café", "日本語", "🙂"]
        self.codes = {"猫": 7, "пёс": 8}

    def forward(self, text: str, table: Dict[str, int]):
        table["→"] = self.codes[text.split(" ")[1]]
        return (
            " · ".join(self.labels) + text,
            table,
            len(text),
            text.replace("ï", "i"),
            "größe" in table,
        )


# Numbers


@case([(7, 2), (-7, 2), (7, -2), (-7, -2), (0, 5), (2**62 + 1, 3)], tolerance=EXACT)
def int_division(pairs: List[Tuple[int, int]]):
    """// rounds down, % takes the divisor's sign and / gives a float."""
    return [(a // b, a % b, a / b, divmod(a, b)) for a, b in pairs]


@case(-45, 6, tolerance=EXACT)
def int_operators(a: int, b: int):
    """Bitwise operators, shifts, powers, precedence and the extreme 64-bit literals."""
    bits = [
        a & b,
        a | b,
        a ^ b,
        b << 40,
        a >> 2,
        abs(a),
        min(a, b),
        max(a, b),
        -a - -b * 2,
        (a - b) - (b - a),
    ]
    return bits, b**3, b**-1, 9223372036854775807 + a, -9223372036854775807 - 1 + b


@case([(7.5, 2.0), (-7.5, 2.0), (7.5, -2.0), (1e-3, 3.0)], 3, tolerance=EXACT)
def float_operators(pairs: List[Tuple[float, float]], n: int):
    """Double-precision //, %, powers and mixed int and float arithmetic."""
    same = [(a // b, a % b, a / b, abs(a) ** b, a - b) for a, b in pairs]
    return same, [(a + n, n * a, n / b, a // n, n % b, max(a, n), a < n, b == n) for a, b in pairs]


@case([0.5, 1.5, 2.5, -0.5, -2.7, 1e10], "-17", "2.5e-3", tolerance=EXACT)
def rounding_and_casts(values: List[float], whole: str, real: str):
    """round goes to even, int truncates, and strings parse as numbers."""
    rounded = [(round(v), int(v), math.floor(v), math.ceil(v), bool(v)) for v in values]
    return (
        rounded,
        int(whole),
        float(real),
        float(len(values)),
        int(len(whole) > 1),
        bool(len(whole) - 3),
    )


@case(1.0, tolerance=EXACT)
def float_literals(one: float):
    """Infinities, NaN, negative zero and literals that need all seventeen digits."""
    nan = float("nan") * one
    special = [math.inf * one, -math.inf * one, nan, math.copysign(one, -0.0)]
    digits = [0.1 * one, 1e-300 * one, 1.7976931348623157e308 * one, 1e22 * one, math.pi * one]
    return (
        special,
        digits,
        nan == one,
        nan < one,
        nan >= one,
        math.isfinite(nan),
        0.1 * one + 0.2 == 0.3,
    )


@case(0.7, 12, tolerance=EXACT)
def math_module(x: float, n: int):
    """Functions of the math module."""
    powers = [
        math.sqrt(n),
        math.exp(x),
        math.log(x),
        math.log(n, 2),
        math.log10(x),
        math.log1p(x),
        math.pow(x, n),
    ]
    angles = [
        math.sin(x),
        math.cos(x),
        math.tanh(x),
        math.atan2(x, -1.0),
        math.degrees(x),
        math.acos(x),
    ]
    others = [math.erf(x), math.lgamma(x), math.fabs(-x), math.fmod(-n, 5.0), math.ldexp(x, n)]
    return (
        powers,
        angles,
        others,
        math.gcd(n, 18),
        math.factorial(n),
        math.modf(x + n),
        math.frexp(x * n),
    )


@case(1.5, randn(2))
def complex_numbers(real: float, x: Tensor):
    """Complex literals and arithmetic, alone and with a tensor."""
    z = complex(real, -2.0) * (1 + 2j) + 0.5j
    return z, -z, z == z * z, abs(z), x * z


# Enums, classes and interfaces


class Pooling(enum.Enum):
    MEAN = 1
    MAX = 2
    SUM = 5


class Unit(enum.Enum):
    METRE = "m"
    SECOND = "s"


def pool(x: Tensor, how: Pooling) -> Tensor:
    if how == Pooling.MEAN:
        return x.mean(0)
    return x.amax(0) if how != Pooling.SUM else x.sum(0)


@case(randn(3, 2))
class Enums(nn.Module):
    """Int and string enums as attributes, arguments and constants, and iteration over one."""

    def __init__(self) -> None:
        super().__init__()
        self.how = Pooling.MAX
        self.unit = Unit.SECOND

    def forward(self, x: Tensor):
        every = [(how.name, how.value, pool(x, how)) for how in Pooling]
        return pool(x, self.how), every, self.unit.value, self.unit == Unit.METRE


class RunningMean:
    def __init__(self, first: Tensor) -> None:
        self.total = first.clone()
        self.count = 1

    def add(self, x: Tensor) -> None:
        self.total += x
        self.count += 1

    def value(self) -> Tensor:
        return self.total / self.count

    @staticmethod
    def of_zeros(width: int) -> "RunningMean":
        return RunningMean(torch.zeros(width))


@case(randn(4, 3))
def script_class(x: Tensor):
    """Instances are references, with methods, a static method and mutable fields."""
    first, second = RunningMean(x[0]), RunningMean.of_zeros(3)
    holders = [first, second, first]
    for holder in holders:
        holder.add(x[1])
    return (
        first.value(),
        second.value(),
        first.count,
        holders[2] is first,
        isinstance(first, RunningMean),
    )


class Polynomial:
    def __init__(self, terms: List[int]) -> None:
        self.terms = terms

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, i: int) -> int:
        return self.terms[i] if i < len(self.terms) else 0

    def __setitem__(self, i: int, term: int) -> None:
        self.terms[i] = term

    def __contains__(self, term: int) -> bool:
        return term in self.terms

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial([self[i] + other[i] for i in range(max(len(self), len(other)))])

    def __eq__(self, other: "Polynomial") -> bool:
        return self.terms == other.terms

    def __lt__(self, other: "Polynomial") -> bool:
        return len(self) < len(other)

    def __call__(self, x: int) -> int:
        value = 0
        for term in self.terms[::-1]:
            value = value * x + term
        return value


@case([1, 2, 3], [4])
def class_operators(a: List[int], b: List[int]):
    """Operator methods, including the __lt__ that sort calls."""
    p, q = Polynomial(a), Polynomial(b)
    q[0] = 5
    ordered = [p + q, q, Polynomial([0, 1])]
    ordered.sort()
    return [item.terms for item in ordered], p(10), 2 in p, p == q, len(p)


@case(randn(3))
class ObjectAttributes(nn.Module):
    """Instances of a script class pickled as module state, alone and in a list."""

    history: List[RunningMean]

    def __init__(self) -> None:
        super().__init__()
        self.mean = RunningMean(randn(3))
        self.history = [RunningMean(randn(3)), RunningMean(randn(3))]

    def forward(self, x: Tensor):
        self.mean.add(x)
        self.history.append(self.mean)
        return [item.value() for item in self.history]


@torch.jit.interface
class Stage(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


@case(randn(2, 3), 1, "squash")
class ModuleInterfaces(nn.Module):
    """A submodule typed by an interface, and containers indexed at run time through it."""

    first: Stage

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3, 3)
        self.experts = nn.ModuleList([nn.Linear(3, 2), nn.Linear(3, 4)])
        self.heads = nn.ModuleDict({"clip": nn.ReLU(), "squash": nn.Tanh()})

    def forward(self, x: Tensor, index: int, key: str):
        expert: Stage = self.experts[index]
        head: Stage = self.heads[key]
        return head.forward(expert.forward(self.first.forward(x)))


@torch.jit.interface
class Shape:
    def area(self) -> float:
        pass


class Square:
    def __init__(self, side: float) -> None:
        self.side = side

    def area(self) -> float:
        return self.side * self.side


class Disc:
    def __init__(self, radius: float) -> None:
        self.radius = radius

    def area(self) -> float:
        return math.pi * self.radius**2


@case(1.5)
def class_interface(size: float):
    """Calls dispatched at run time through a class interface."""
    shapes: List[Shape] = []
    shapes.append(Square(size))
    shapes.append(Disc(size))
    return [shape.area() for shape in shapes]


class Temperature:
    def __init__(self, kelvin: float) -> None:
        self.kelvin = kelvin

    @property
    def celsius(self) -> float:
        return self.kelvin - 273.15

    @celsius.setter
    def celsius(self, value: float) -> None:
        self.kelvin = value + 273.15


@case(randn(2))
class Properties(nn.Module):
    """Getters and setters on a module and on a script class."""

    def __init__(self) -> None:
        super().__init__()
        self.radius = 2.0

    @property
    def diameter(self) -> float:
        return self.radius * 2

    @diameter.setter
    def diameter(self, value: float) -> None:
        self.radius = value / 2

    def forward(self, x: Tensor):
        air = Temperature(300.0)
        air.celsius = air.celsius + self.diameter
        self.diameter = 9.0
        return x * self.radius, air.kelvin


class Section:
    def __init__(self, log: List[str], name: str) -> None:
        self.log = log
        self.name = name

    def __enter__(self) -> int:
        self.log.append("enter " + self.name)
        return len(self.log)

    def __exit__(self, kind: Any, value: Any, traceback: Any) -> None:
        self.log.append("exit " + self.name)


@case(randn(3))
def with_blocks(x: Tensor):
    """Nested context managers, one left by continue and break, no_grad and record_function."""
    log: List[str] = []
    with Section(log, "outer") as a, Section(log, "inner") as b:
        x = x * a + b
    for i in range(5):
        with Section(log, str(i)):
            if i == 0:
                continue
            if i == 2:
                break
            log.append("body")
    with torch.no_grad():
        with torch.autograd.profiler.record_function("tail"):
            x = x.exp()
    return x, log


def moments(x: Tensor, power: int = 1) -> Tuple[Tensor, int]:
    return x.pow(power).mean(), power


@case(randn(2, 3))
class ForkAndWait(nn.Module):
    """fork of functions and submodules, with futures kept in a list and waited for twice."""

    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(nn.Linear(3, 2) for _ in range(3))

    def forward(self, x: Tensor):
        futures: List[torch.jit.Future[Tensor]] = []
        for member in self.members:
            futures.append(torch.jit.fork(member, x))
        second = torch.jit.fork(moments, x, power=2)
        return (
            torch.stack([torch.jit.wait(future) for future in futures]),
            second.wait(),
            second.wait()[1],
        )


# Modules and their state


@case(randn(2, 3))
class ModuleContainers(nn.Module):
    """ModuleList, ModuleDict, ParameterList and children whose names are not identifiers."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            collections.OrderedDict([("fc-1", nn.Linear(3, 3)), ("1st", nn.Tanh())])
        )
        self.blocks = nn.ModuleList(nn.Sequential(nn.Linear(3, 3), nn.ReLU()) for _ in range(3))
        self.gains = nn.ParameterList(randn(3) for _ in range(3))
        self.heads = nn.ModuleDict({"wide": nn.Linear(3, 5), "two words": nn.Linear(3, 1)})

    def forward(self, x: Tensor):
        x = self.stem(x)
        for block, gain in zip(self.blocks, self.gains):
            x = x + block(x) * gain
        outputs = {"last": self.blocks[-1](x) * len(self.blocks)}
        for name, head in self.heads.items():
            outputs[name] = head(x)
        return outputs


def halve_input(module: nn.Module, inputs: Tuple[Tensor]) -> Tuple[Tensor]:
    return (inputs[0] / 2,)


def add_input(module: nn.Module, inputs: Tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0]


def square_output(module: nn.Module, inputs: Tuple[Tensor], output: Tensor) -> Tensor:
    return output * output


@case(randn(2, 3))
class Hooks(nn.Module):
    """A submodule's pre-hook and two hooks run when it is called, but not through .forward."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.layer.register_forward_pre_hook(halve_input)
        self.layer.register_forward_hook(add_input)
        self.layer.register_forward_hook(square_output)

    def forward(self, x: Tensor):
        return self.layer(x), self.layer.forward(x)


class Packed(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = randn(3, 3)
        self.restored = 0

    @torch.jit.export
    def __getstate__(self) -> Tuple[Tensor, int, bool]:
        return self.weight.flatten() * 2, self.weight.size(0), self.training

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, int, bool]) -> None:
        self.weight = state[0].view(state[1], -1) / 2
        self.restored = state[1]
        self.training = state[2]

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.restored


@case(randn(2, 3))
class Setstate(nn.Module):
    """Submodules whose attributes exist only after their __setstate__ has run."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(Packed(), nn.Tanh(), Packed())

    def forward(self, x: Tensor):
        return self.layers(x)


@case()
class AttributeTypes(nn.Module):
    """One attribute or constant of each type that is pickled or printed differently."""

    KERNEL: Final[Tuple[int, int]] = (3, 5)
    MODE: Final[str] = "same"
    absent: Optional[Tensor]
    nothing: List[str]
    table: Dict[str, List[Tuple[int, Optional[float]]]]

    def __init__(self) -> None:
        super().__init__()
        self.ints = [0, 255, 256, 65536, -1, 2**31, -(2**31) - 1, 2**63 - 1]
        self.floats = [0.1, -math.inf]
        self.bools = [True, False]
        self.tensors = [
            randn(2),
            torch.tensor(3),
            torch.empty(0, 2),
            torch.tensor([True]),
            randn(2).half(),
        ]
        self.words = [f"word{i}" for i in range(300)] + ["word299", "x" * 300]
        self.table = {"a": [(1, None), (2, 0.5)], "b": []}
        self.absent = None
        self.nothing = []
        self.dtype = torch.float64

    def forward(self):
        lists = self.ints, self.floats, self.bools, self.tensors, self.words, self.nothing
        return (
            lists,
            self.table,
            self.absent,
            self.KERNEL,
            self.MODE,
            torch.ones(1, dtype=self.dtype),
        )


class Memory(nn.Module):
    last: Optional[Tensor]
    seen: List[int]

    def __init__(self) -> None:
        super().__init__()
        self.calls = 10
        self.last = None
        self.seen = []

    def forward(self, x: Tensor) -> Tensor:
        last = self.last
        self.last = x
        self.calls += 1
        self.seen.append(self.calls)
        return x if last is None else x - last


@case(randn(3, 2))
class AttributeMutation(nn.Module):
    """Attributes assigned by a submodule and by its parent, read before and after."""

    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()

    def forward(self, x: Tensor):
        before = self.memory.calls
        changes = [self.memory(row) for row in x]
        self.memory.calls = -before
        changes.append(self.memory(x[0]))
        return before, changes, self.memory.seen


@case(randn(4, 3))
class BufferMutation(nn.Module):
    """Buffers changed in place and rebound, with an earlier alias still held."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("average", randn(3))
        self.register_buffer("steps", torch.tensor(5))
        self.register_buffer("cache", torch.zeros(1, 3), persistent=False)

    def forward(self, x: Tensor):
        average, cache = self.average, self.cache
        for row in x:
            self.average.mul_(0.9).add_(row, alpha=0.1)
            self.steps += 1
            self.cache = torch.cat([self.cache, row[None]])
        return average, cache, self.steps, self.cache


@case(randn(2, 4), 3, method="encode")
class ExportedMethod(nn.Module):
    """A method other than forward, which calls another."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(4, 4)

    def forward(self, x: Tensor):
        return self.encoder(x)

    @torch.jit.export
    def encode(self, x: Tensor, width: int):
        return self.forward(x)[:, :width].sigmoid()


@case(method="labels")
class WithoutForward(nn.Module):
    """A module with no forward, and a method with no arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.names = ["cat", "dog"]

    @torch.jit.export
    def labels(self):
        return {name: i for i, name in enumerate(self.names)}


@case(randn(2, 4), error=["transcribe"], flags=["--method", "transcribe"])
class UnknownMethod(ExportedMethod):
    """Asking for a method that the archive lacks is an error naming it."""


@case(randn(3), 3)
class DefaultArguments(nn.Module):
    """Arguments that the caller leaves out take their defaults."""

    def forward(
        self,
        x: Tensor,
        repeat: int = 1,
        scale: float = -0.5,
        name: str = "out",
        flip: bool = True,
        bias: Optional[Tensor] = None,
        size: Tuple[int, int] = (1, -1),
    ):
        return (x.repeat(repeat) * scale).view(size), name, flip, bias


def affine(
    x: Tensor, scale: float = 2.0, shift: float = 1.0, clip: Optional[float] = None
) -> Tensor:
    return (x * scale + shift).clamp(min=-100.0, max=clip)


@case(randn(2, 3))
def keyword_arguments(x: Tensor):
    """Keyword arguments to functions and operators, in any order."""
    calls = [
        affine(x),
        affine(x, shift=5.0),
        affine(shift=0.0, x=x, scale=3.0),
        affine(x, clip=0.5),
    ]
    return (
        calls,
        torch.add(x, x, alpha=3),
        x.sum(keepdim=True, dim=1, dtype=torch.float64),
        F.softmax(x, dim=0),
    )


@case(randn(2))
def print_and_warn(x: Tensor):
    """print and warnings.warn leave the result alone."""
    print("size", x.size(0), [1.5], None)
    warnings.warn("this model is only a sketch")
    return x + 1 if torch.jit.is_scripting() else x


# Errors


@case(randn(2, 5), error=["width 5 is not a multiple of 2"])
def raise_formatted(x: Tensor):
    """raise reports the message built at run time."""
    if x.size(1) % 2 != 0:
        raise ValueError("width {} is not a multiple of {}".format(x.size(1), 2))
    return x


def require_matrix(x: Tensor) -> int:
    assert x.dim() == 2, f"wanted a matrix, got rank {x.dim()}"
    return x.size(0)


@case([randn(2, 2), randn(1, 2, 2)], error=["wanted a matrix, got rank 3"])
def assert_in_callee(xs: List[Tensor]):
    """An assert fails inside a call, on a loop's second iteration."""
    return [require_matrix(x) for x in xs]


@case(randn(3), error=["wanted a matrix, got rank 1"])
def failure_in_fork(x: Tensor):
    """A failure in forked work surfaces at wait."""
    return torch.jit.wait(torch.jit.fork(require_matrix, x))


@case(randn(2, 2), "sum")
def raise_not_taken(x: Tensor, how: str):
    """A branch that raises, and so defines no result, is harmless until taken."""
    if how == "sum":
        y = x.sum()
    else:
        raise NotImplementedError(how)
    return y, require_matrix(x)


@case([1, 2, 3], -4, error=["out of range"])
def bad_list_index(values: List[int], i: int):
    """Indexing past either end of a list is an error."""
    return values[i]


@case({"cat": 1}, "giraffe", error=["giraffe"])
def missing_key(table: Dict[str, int], key: str):
    """Reading an absent key is an error naming it."""
    return table[key]


@case(7, 0, error=["zero"])
def bad_divisor(a: int, b: int):
    """Integer division by zero is an error, not a signal."""
    return a // b


# Aliasing and storage


@case(randn(3, 4))
def writes_through_views(x: Tensor):
    """In-place operators on views reach the base and every other view."""
    base = x.clone()
    row, column, flat = base[1], base.t()[2], base.view(-1)
    row.mul_(2)
    column += 10
    flat[::5].zero_()
    base.diagonal(1).neg_()
    left, right = base.chunk(2, dim=1)
    left.sub_(right)
    return base, row, column, flat


@case(randn(2, 3))
def views_and_copies(x: Tensor):
    """Which operators alias their input: a later write shows only through those that do."""
    aliases = [
        x.contiguous(),
        x.reshape(6),
        x.detach(),
        x.float(),
        x.flatten(),
        x[None].expand(2, 2, 3),
    ]
    copies = [x.clone(), x.t().contiguous(), x.t().reshape(6), x.double(), x[[0, 1]], x + 0]
    x.add_(100)
    return aliases, copies


@case(randn(3, 4), torch.tensor([2, 0]))
def subscript_assignment(x: Tensor, rows: Tensor):
    """Assignment and augmented assignment through ints, slices, masks and index tensors."""
    x[0] = 1.5
    x[:, 1:3] = torch.arange(2)
    x[..., -1] *= 3
    x[rows] += 1
    x[x < 0] = 0.0
    x[rows, rows] = torch.tensor([7.0, 8.0])
    return x, x[None, 1:, ::2], x[rows][:, -1]


@case(randn(2))
class SharedStorage(nn.Module):
    """Saved tensors that view one storage with different offsets and strides still share it."""

    def __init__(self) -> None:
        super().__init__()
        whole = randn(4, 4)
        self.register_buffer("whole", whole)
        self.register_buffer("corner", whole[2:, 2:])
        self.flipped = whole.t()
        self.stretched = whole[3, 2:3].expand(3)

    def forward(self, x: Tensor):
        self.corner.add_(x)
        return self.whole, self.flipped, self.stretched


@case(torch.tensor([[1, 4, 2]]))
class TiedWeights(nn.Module):
    """One parameter in two modules, and one module in two places."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(6, 3)
        self.head = nn.Linear(3, 6, bias=False)
        self.head.weight = self.embed.weight
        block = nn.Linear(3, 3)
        self.body = nn.Sequential(block, nn.Tanh(), block)

    def forward(self, tokens: Tensor):
        self.embed.weight.data.mul_(0.5)
        return self.head(self.body(self.embed(tokens)))


@case(randn(4, 3))
class TrainMode(nn.Module):
    """Saved in train mode, with one child in eval mode: each keeps its own."""

    def __init__(self) -> None:
        super().__init__()
        self.live = nn.BatchNorm1d(3)
        self.fixed = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout(0.5)).eval()
        self.keep_all = nn.Dropout(0.0)

    def forward(self, x: Tensor):
        y = self.keep_all(self.live(x))
        statistics = self.live.running_mean, self.live.running_var, self.live.num_batches_tracked
        return y, self.fixed(x), statistics, self.training


# Other ways to make an archive


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Dropout()
        )
        self.head = nn.Linear(3, 2)
        self.features(randn(4, 1, 5, 5))  # Gives the norm statistics of its own.
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.embed(x))

    def embed(self, x: Tensor) -> Tensor:
        return self.features(x).mean([2, 3])


def clip_norm(x: Tensor) -> Tensor:
    while x.norm() > 1:
        x = x * 0.5
    return x


def write_built_cases(group: Group) -> None:
    """The cases that take more than torch.jit.script."""
    script, trace = torch.jit.script, torch.jit.trace
    image, offset, clip = [randn(2, 1, 5, 5)], randn(3), script(clip_norm)

    about = "Freezing folds the norm into the convolution and makes the weights constants."
    group.run("frozen", about, torch.jit.freeze(script(Classifier())), image)
    about = "A frozen module keeps a named method."
    frozen = torch.jit.freeze(script(Classifier()), preserved_attrs=["embed"])
    group.run("frozen_method", about, frozen, image, method="embed")
    about = "A frozen module keeps the attributes that it changes."
    group.run(
        "frozen_mutable", about, torch.jit.freeze(script(BufferMutation().eval())), [randn(2, 3)]
    )

    about = "A traced function with a captured tensor and size arithmetic, run on another shape."
    traced = trace(
        lambda x: (x + offset).view(x.size(0) * x.size(1), -1) / x.size(0), randn(2, 2, 3)
    )
    group.run("traced_function", about, traced, [randn(5, 4, 3)])
    about = "A trace that takes a dict and a tuple and returns a dict."
    inputs = ({"a": randn(2), "b": randn(2)}, (randn(2), randn(2)))
    traced = trace(
        lambda d, t: {"sum": d["a"] + t[1], "product": d["b"] * t[0]}, inputs, strict=False
    )
    group.run("traced_containers", about, traced, inputs)
    about = "The second method of trace_module."
    traced = torch.jit.trace_module(Classifier(), {"forward": image[0], "embed": image[0]})
    group.run("traced_method", about, traced, [randn(1, 1, 6, 6)], method="embed")
    about = "A scripted loop keeps its control flow inside a trace."
    group.run(
        "script_in_trace", about, trace(lambda x: clip(x * 4) + 1, torch.zeros(3)), [randn(3)]
    )
    about = "A traced module inside a scripted one."
    group.run(
        "trace_in_script",
        about,
        script(nn.Sequential(trace(Classifier(), image), nn.Softmax(1))),
        image,
    )

    model = script(Classifier())
    about = "Extra files, even ones named like records of the archive, do not affect the model."
    extra = {"config.json": '{"classes": 2}', "data.pkl": b"\xff\x00", "version": "99", "empty": ""}
    group.run("extra_files", about, model, image, lambda file: model.save(file, _extra_files=extra))
    about = "A lite-interpreter .ptl file holds bytecode beside the usual code."
    group.run("lite_interpreter", about, model, image, model._save_for_lite_interpreter)


def main() -> None:
    warnings.simplefilter("ignore")
    group = Group(sys.argv[1], "language")
    for program, inputs, options in CASES:
        torch.manual_seed(0)
        name = re.sub(r"(?<=.)(?=[A-Z])", "_", program.__name__).lower()
        model = torch.jit.script(program() if isinstance(program, type) else program)
        group.run(name, program.__doc__, model, inputs, **options)
    torch.manual_seed(0)
    write_built_cases(group)


if __name__ == "__main__":
    main()
