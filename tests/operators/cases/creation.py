"""Factories, copies and conversions."""

import torch
from authoring import bools, case, channels_last, floats, ints, printed, strided, uniform, values

CODES = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 15]
REAL = [0, 1, 2, 3, 4, 5, 6, 7, 15]
IMAGE = floats(2, 3, 2, 2)
LAYOUTS = [IMAGE, channels_last(IMAGE), strided(IMAGE), floats(3, 1, 1).expand(2, 3, 2, 2)]
SOURCES = [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float16, torch.complex64]
FLOAT8 = [torch.float8_e5m2, torch.float8_e4m3fn, torch.float8_e5m2fnuz, torch.float8_e4m3fnuz]
FLOAT8_EDGES = [
    17.0,
    19.0,
    247.0,
    248.0,
    464.0,
    465.0,
    61439.0,
    61440.0,
    2**-10,
    -torch.inf,
    torch.nan,
]
CASTS = ["Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"]
WINDOWS = ["hann", "hamming", "blackman", "bartlett", "kaiser"]

CASES = [
    case("torch.zeros(s), torch.ones(s), torch.full(s, 7), torch.full(s, 0.5)", s=[2, 3]),
    case("torch.zeros(s), torch.full(s, True), torch.full(s, 1j), torch.ones(0, 2)", s=[]),
    case(
        "[torch.full([2], 3, dtype=d) for d in ds], [torch.eye(2, dtype=d) for d in ds]", ds=CODES
    ),
    case("torch.scalar_tensor(n), torch.scalar_tensor(n, dtype=torch.int8)", n=3),
    case("torch.eye(n, 2), torch.eye(2, n), torch.eye(0), torch.eye(n, 0)", n=3),
    case("torch.zeros(s)", s=[2, -1], error="negative"),
    case("torch.full([2], n, dtype=torch.int8)", n=200, error="overflows"),
    case("torch.ones([2], out=x), torch.full([3], 2.5, out=y)", x=ints(0), y=floats(3).double()),
    case("torch.arange(3, out=x), torch.eye(2, out=y)", x=floats(0), y=bools(2, 2)),
    case(
        "torch.empty(s), torch.empty(s, memory_format=torch.channels_last), "
        "torch.empty_strided([2, 3], [1, 4]), torch.empty_permuted(s, [2, 0, 3, 1])",
        s=[2, 3, 4, 5],
        shape_only=True,
    ),
    *[
        case(
            "torch.zeros_like(x), torch.ones_like(x, dtype=torch.int8), torch.full_like(x, 2), "
            "torch.ones_like(x, memory_format=torch.channels_last), x.clone(), x.contiguous(), "
            "x.contiguous(memory_format=torch.channels_last), x.double(), x.float(), "
            "x.to(torch.float32, copy=True), x.to(memory_format=torch.channels_last), "
            "x.to(torch.int32, memory_format=torch.contiguous_format)",
            x=x,
        )
        for x in LAYOUTS
    ],
    case("x.new_zeros([2]), x.new_ones([1, 2], dtype=torch.bool), x.new_full([2], 2.5)", x=ints(1)),
    case(
        "x.new_empty([2]), x.new_empty_strided([2, 2], [1, 2]), torch.empty_like(x)",
        x=strided(ints(2, 3)),
        shape_only=True,
    ),
    printed("torch.full([2], 7), torch.full([2], True), torch.full([2], 7, dtype=4)", version=4),
    # Ranges.
    *[
        case("torch.arange(a, b, s), torch.arange(a, b, s, dtype=torch.float64)", a=a, b=b, s=s)
        for a, b, s in [(0, 5, 2), (5, -3, -3), (1, 1, 1), (0, 1, 0.3), (-1.5, 2, 1), (1, 1.3, 0.1)]
    ],
    case("[torch.arange(1, n, dtype=d) for d in ds], torch.arange(n + 0.5)", n=4, ds=REAL),
    case("torch.arange(a, a + 3), torch.arange(0.5, 4.5, 2, dtype=torch.int64)", a=2**60 + 1),
    case("torch.arange(0, 3, s)", s=0, error="step"),
    case("torch.arange(3, 0, s)", s=1, error="step"),
    case("torch.range(1, n), torch.range(0, 1, 0.25), torch.range(n, 1, dtype=torch.int64)", n=1),
    case("torch._dim_arange(x, -1)", x=floats(2, 3)),
    *[case("torch.linspace(-1, 2.5, n), torch.logspace(-1, 2, n, 3.0)", n=n) for n in (0, 1, 2, 7)],
    case("[torch.linspace(0, 9.5, 5, dtype=d) for d in ds]", ds=[*REAL, 9]),
    case("torch.logspace(0, 3, n, dtype=torch.int64), torch.linspace(1j, 2, n)", n=4),
    case("torch.linspace(a, b, 4), torch.logspace(a, 1, 3)", a=floats(), b=ints()),
    case("torch.linspace(0, 1, n)", n=-1, error="steps"),
    printed("torch.linspace(0, 1), torch.logspace(0, 1, None)", version=7),
    *[
        case(
            f"[torch.{name}_window(n) for n in ns], [torch.{name}_window(n, False) for n in ns], "
            f"torch.{name}_window(5, dtype=torch.float64)",
            ns=[0, 1, 2, 7],
        )
        for name in WINDOWS
    ],
    case("torch.hamming_window(n, True, 0.6, 0.3), torch.kaiser_window(n, False, 2.0)", n=6),
    *[
        case(
            "[torch.tril_indices(r, c, k) for k in ks], [torch.triu_indices(r, c, k) for k in ks]",
            r=rows,
            c=columns,
            ks=[-9, -2, 0, 1, 9],
        )
        for rows, columns in [(3, 5), (5, 2), (0, 2), (2, 0)]
    ],
    case("torch.tril_indices(n, n, dtype=torch.int32)", n=2),
    # Conversions and copies.
    *[case("[x.to(d) for d in ds]", x=values(3, dtype=dtype), ds=CODES) for dtype in SOURCES],
    case("[x.to(d) for d in ds]", x=strided(uniform(2, 3, high=99, dtype=torch.float64)), ds=CODES),
    *[
        case(
            "x.float(), x.to(torch.bfloat16).to(x.dtype).double(), y.to(x.dtype).float()",
            x=torch.arange(256, dtype=torch.uint8).view(dtype),
            y=torch.cat([floats(40) * 2.0 ** torch.arange(-20, 20), torch.tensor(FLOAT8_EDGES)]),
            tolerance=0.0,
        )
        for dtype in FLOAT8
    ],
    case(
        "x.long(), x.int(), x.to(torch.bool), x.half()", x=torch.tensor([-2.7, -0.2, 0.0, 2.7, 1e5])
    ),
    case("x.char(), x.byte(), x.short(), x.int(), x.double()", x=torch.tensor([-129, 2**40 + 300])),
    case(
        "x.to(y), x.type_as(y), x.type_as(x), x.to(x.device), x.to(x, copy=True)",
        x=ints(2),
        y=floats(),
    ),
    case("x.to(x.device, torch.int32), x.to(dtype=torch.half, device=x.device)", x=floats(2)),
    case("torch.ops.aten._to_copy(x), torch.ops.aten._to_copy(x, dtype=torch.int64)", x=floats(2)),
    case("x.cpu(), x.to('cpu', torch.float64)", x=floats(2), cpu_only=True),
    case(", ".join(f"torch._cast_{name}(x)" for name in CASTS), x=uniform(2, high=9)),
    case("x.to(torch.float64).to_dense()", x=floats(2, 2).relu().to_sparse(), cpu_only=True),
    case("x.copy_(y), y.copy_(y[0].clone())", x=strided(ints(2, 3)), y=floats(3) * 5),
    case("x[0] = 2; x[1] = 0.5; x[:, 1] = y; x", x=floats(2, 3), y=ints(2)),
    case("x.copy_(y)", x=floats(3), y=floats(2), error="[2]"),
    case("x.expand(2, 3).copy_(x + 1)", x=floats(3), error="clone it first"),
    case("x.fill_(2.7), y.fill_(x[0, 0]), y[1:].zero_()", x=strided(ints(2, 3)), y=floats(3)),
    case(
        "torch.fill(x, 1), torch.ops.aten.zero(x), torch.ops.aten.copy(x, x[0])", x=floats(2, 3).t()
    ),
    case("x.fill_(x)", x=floats(2), error="no dimensions"),
]
