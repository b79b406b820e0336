"""One traced case for each entry of PyTorch's OpInfo table: groups "operators" and "operators_rare".

    operators.py OUT_DIR [NAME...] [--seed N]       NAME is a group, a case, or "group/case"

A case applies its operator to several of the entry's sample inputs and returns every result in one
flat tuple. Tensors arrive as inputs and other arguments are constants. The "about" of case.json
says which sample gave which results. Another seed picks other samples and other values.
"""

import argparse
import collections
import copy
import fnmatch
import io
import itertools
import os
import random
import shutil
import sys
import types
import unittest
import warnings
import zlib
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Tuple

import caselib
import check
import numpy
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

try:
    import expecttest  # noqa: F401
except ImportError:  # PyTorch's test support imports it only for a base class.
    sys.modules["expecttest"] = types.ModuleType("expecttest")
    sys.modules["expecttest"].TestCase = unittest.TestCase

from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

SAMPLES = {
    torch.float32: 8,
    torch.int64: 3,
    torch.bool: 2,
    torch.complex64: 3,
}  # At most, per case.
ATTEMPTS = 60  # Samples tried for each dtype.
LARGEST = 50_000  # Elements in a sample's inputs, and in its results.
MARGIN = 5  # A float64 run must match within the tolerance divided by this.

# Patterns for the names of entries, with "F." for "nn.functional.".
LEFT_OUT = {
    "random": """bernoulli cauchy exponential geometric log_normal multinomial normal* rand* uniform
        *_lowrank F.fractional_max_pool*""",
    "uninitialised": "empty* new_empty* resize_*",
    "answer not unique": """svd linalg.svd linalg.eig linalg.eigh linalg.eigvals qr linalg.qr geqrf
        linalg.ldl_factor* hash_tensor""",
    "needs a GPU": "jiterator_* torch._scaled_mm* *._flash_attention* *._efficient_attention*",
}
RARE = """special.* masked.* sparse.* signal.* linalg.* _[a-z]* torch.ops.* *_backward *.grad *_copy
    F.*_loss F.*binary_cross_entropy* F.kl_div F.max_unpool* F.pdist F.rrelu F.silu.complex
    addbmm addr as_strided_scatter as_strided.partial_views cdouble cfloat chalf cholesky_inverse
    combinations conj_physical corrcoef cov cumulative_trapezoid diagflat digamma fft.hfft* fft.ihfft*
    float_power frexp gcd gradient heaviside histogram* i0 igamma* index_reduce.* kron lcm ldexp lgamma
    logdet lu lu_* matrix_exp mode mvlgamma.* nanmedian nanquantile native_batch_norm nextafter
    nonzero_static norm.nuc ormqr pinverse polygamma.* put renorm sum_to_size to_sparse trapezoid trapz
    triangular_solve unravel_index"""
NOT_RARE = """index_copy F.l1_loss F.mse_loss F.nll_loss _upsample_bilinear2d_aa linalg.cholesky linalg.cross
    linalg.det linalg.diagonal linalg.inv linalg.multi_dot linalg.norm linalg.slogdet linalg.solve
    linalg.solve_triangular linalg.vecdot linalg.vector_norm"""
ALSO_COMPLEX = "fft.* abs angle conj mul real"
WANTS_NON_FINITE = "isfinite isinf isnan isneginf isposinf nan_to_num"
TIE_ORDER_MATTERS = "argsort kthvalue masked.median median mode nanmedian sort topk"
FACTORISES = "linalg.* cholesky* logdet lu lu_solve norm.nuc pinverse triangular_solve"


class Unfit(Exception):
    """The sample would not make a fair test."""


def title(op: OpInfo) -> str:
    return op.full_name.replace("nn.functional.", "F.")


def among(op: OpInfo, patterns: str) -> bool:
    return any(fnmatch.fnmatchcase(title(op), pattern) for pattern in patterns.split())


def case_name(op: OpInfo) -> str:
    group = "operators_rare" if among(op, RARE) and not among(op, NOT_RARE) else "operators"
    # Tensor.T gets a folder of its own even where file names ignore case.
    return f"{group}/{'Tensor.T' if op.name == 'T' else op.full_name}"


class Call:
    """One sample as a function from its tensors to a flat list of tensors."""

    def __init__(self, op: OpInfo, sample: SampleInput) -> None:
        self.op, self.sample = op, sample
        is_size = lambda value: isinstance(value, torch.Size)
        self.parts, self.tree = pytree.tree_flatten(
            (sample.input, sample.args, sample.kwargs), is_size
        )
        self.tensors = fresh([part for part in self.parts if isinstance(part, Tensor)])

    def arguments(self, tensors: Iterator[Any]) -> Tuple[List[Any], Dict[str, Any]]:
        parts = [next(tensors) if isinstance(part, Tensor) else part for part in self.parts]
        first, rest, keywords = pytree.tree_unflatten(parts, self.tree)
        return [first, *rest], keywords

    def __call__(self, tensors: Iterator[Tensor]) -> List[Tensor]:
        positional, keywords = self.arguments(tensors)
        return [
            leaf
            for leaf in pytree.tree_leaves(self.op(*positional, **keywords))
            if leaf is not None
        ]

    def __str__(self) -> str:
        positional, keywords = self.arguments(f"{x.dtype}{list(x.shape)}" for x in self.tensors)
        shown = lambda value: (
            getattr(value, "__name__", type(value).__name__) if callable(value) else value
        )
        words = [f"{shown(value)}" for value in positional] + [
            f"{k}={shown(v)}" for k, v in keywords.items()
        ]
        return ", ".join(words).replace("torch.", "").replace("'", "")


class Samples(nn.Module):
    def __init__(self, calls: Sequence[Call]) -> None:
        super().__init__()
        self.calls = calls

    def forward(self, *tensors: Tensor) -> Tuple[Tensor, ...]:
        remaining = iter(tensors)
        return tuple(result for call in self.calls for result in call(remaining))


def fresh(tensors: Sequence[Tensor]) -> Tuple[Tensor, ...]:
    """Returns copies that share nothing and keep their strides. Some operators write to their inputs."""
    return tuple(
        copy.deepcopy(x.detach()) if x.layout == torch.strided else x.clone() for x in tensors
    )


def run(model: Callable, tensors: Sequence[Tensor]) -> Tuple[Tensor, ...]:
    with torch.jit.optimized_execution(False):
        results = model(*fresh(tensors))
    if not results or not all(isinstance(result, Tensor) for result in results):
        raise Unfit("gives no tensors")
    return tuple(result.detach().resolve_conj().resolve_neg().clone() for result in results)


def archive(calls: Sequence[Call], tensors: Sequence[Tensor]) -> bytes:
    data = io.BytesIO()
    torch.jit.save(torch.jit.trace(Samples(calls), fresh(tensors), check_trace=False), data)
    return data.getvalue()


def require_match(got: Sequence[Tensor], want: Sequence[Tensor], margin: float, why: str) -> None:
    try:
        check.require(len(got) == len(want), why)
        for mine, theirs in zip(got, want):
            tolerance = check.TOLERANCE.get(theirs.dtype, 0.0) / margin
            check.compare(mine.to(theirs.dtype), theirs, why, tolerance, False)
    except check.Mismatch:
        raise Unfit(why) from None


def repeats(values: Tensor) -> bool:
    return values.unique().numel() < values.numel()


def leaves_a_choice(call: Call) -> bool:
    """Tells whether PyTorch's documentation allows this sample more than one answer."""
    op, x, args, keywords = call.op, call.sample.input, call.sample.args, call.sample.kwargs
    if keywords.get("sorted") is False or (op.name == "topk" and args[3:] == (False,)):
        return True
    if among(op, TIE_ORDER_MATTERS):
        gives_indices = among(op, "argsort sort") or args or keywords or op.name == "mode"
        return bool(gives_indices) and not keywords.get("stable") and repeats(x)
    # Two writes to one element may land in either order.
    if op.name == "scatter" and isinstance(args[2], Tensor) and "reduce" not in keywords:
        writes = torch.zeros(x.shape).scatter_add(args[0], args[1], torch.ones(args[1].shape))
    elif op.name == "index_copy":
        writes = torch.zeros(x.shape).index_add(args[0], args[1], torch.ones(args[2].shape))
    elif op.name == "index_put" and not keywords.get("accumulate"):
        writes = torch.zeros(x.shape).index_put(args[0], torch.ones(()), accumulate=True)
    elif op.name == "put" and not args[2]:
        writes = torch.zeros(x.shape).put(args[0], torch.ones(args[0].shape), accumulate=True)
    else:
        return False
    return bool((writes > 1).any())


def require_stable(call: Call, expected: Sequence[Tensor]) -> None:
    """Rejects a sample whose answer depends on rounding more than the tolerance allows."""
    model, wider = (
        Samples([call]),
        {torch.float32: torch.float64, torch.complex64: torch.complex128},
    )
    if among(call.op, FACTORISES):
        nudged = [
            x * (1 + 2e-7 * torch.randn_like(x)) if x.dtype in wider else x for x in call.tensors
        ]
        require_match(run(model, nudged), expected, MARGIN, "ill-conditioned")
    if call.op.name == "nextafter" or any(result.dtype == torch.float64 for result in expected):
        return
    torch.set_default_dtype(torch.float64)
    try:
        exact = run(model, [x.to(wider.get(x.dtype, x.dtype)) for x in call.tensors])
    except (RuntimeError, TypeError):  # A dtype among its arguments ties it to float32.
        return
    finally:
        torch.set_default_dtype(torch.float32)
    require_match(exact, expected, MARGIN, "differs in float64")


def vet(call: Call) -> Tuple[Tensor, ...]:
    """Returns the sample's results, or raises if it is unfit or PyTorch cannot run, trace or reload it."""
    if sum(x.numel() for x in call.tensors) > LARGEST:
        raise Unfit("too large")
    if leaves_a_choice(call):
        raise Unfit("answer not unique")
    eager = run(Samples([call]), call.tensors)
    if sum(x.numel() for x in eager) > LARGEST:
        raise Unfit("too large")
    saved = torch.jit.load(io.BytesIO(archive([call], call.tensors)))
    results = next(saved.graph.outputs()).node().inputs()
    if any(result.node().kind() == "prim::Constant" for result in results):
        raise Unfit("needs Python")
    state = torch.get_rng_state()
    expected = run(saved, call.tensors)
    if not torch.equal(state, torch.get_rng_state()):
        raise Unfit("random")
    if [x.dtype for x in eager] != [x.dtype for x in expected]:
        raise Unfit("differs once traced")
    require_match(eager, expected, MARGIN, "differs once traced")
    require_stable(call, expected)
    return expected


def form(sample: SampleInput) -> str:
    """Returns what tells a sample from others apart from sizes and numbers: its flags and types."""
    kind = lambda value: (
        value if isinstance(value, (bool, str, torch.dtype)) else type(value).__name__
    )
    return repr(pytree.tree_map(kind, (sample.args, sample.kwargs)))


def candidates(op: OpInfo, dtype: torch.dtype) -> List[SampleInput]:
    """Returns samples in random order, but one of each form before a second of any."""
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype, set_seed=False), 2000))
    if (
        among(op, WANTS_NON_FINITE) and dtype.is_floating_point
    ):  # The table's values are all finite.
        for sample, value in itertools.product(samples, (torch.nan, torch.inf, -torch.inf)):
            sample.input[torch.rand(sample.input.shape) < 0.2] = value
    random.shuffle(samples)
    # Tables abound in empty and 0-d tensors, which test little, so larger ones tend to come first.
    is_slight = lambda sample: isinstance(sample.input, Tensor) and sample.input.numel() < 2
    samples.sort(key=lambda sample: random.random() + 0.5 * is_slight(sample))
    turns = collections.defaultdict(itertools.count)
    return sorted(samples, key=lambda sample: next(turns[form(sample)]))[:ATTEMPTS]


def dtypes(op: OpInfo) -> List[torch.dtype]:
    supported = [dtype for dtype in SAMPLES if dtype in op.supported_dtypes("cpu")]
    wants_complex = among(op, ALSO_COMPLEX) or supported == [torch.complex64]
    return [dtype for dtype in supported if wants_complex or not dtype.is_complex]


def generate(root: str, op: OpInfo, seed: int) -> Optional[str]:
    """Writes the entry's case, or returns why it has none."""
    for why, patterns in LEFT_OUT.items():
        if among(op, patterns):
            return why
    calls, lines, count, refusals = [], [], 0, collections.Counter()
    for dtype in dtypes(op):
        for reseed in (random.seed, numpy.random.seed, torch.manual_seed):
            reseed(zlib.crc32(f"{op.full_name} {dtype} {seed}".encode()))
        enough = len(calls) + SAMPLES[dtype]
        for sample in candidates(op, dtype):
            try:
                call = Call(op, sample)
                results = len(vet(call))
            except Exception as failure:
                refusals[" ".join(str(failure).split())[:80]] += 1
                continue
            calls.append(call)
            lines.append(f"[{count}:{count + results}] from ({call})")
            count += results
            if len(calls) == enough:
                break
    if not calls:
        return refusals.most_common(1)[0][0] if refusals else "no samples"

    inputs = [x for call in calls for x in call.tensors]
    data = archive(calls, inputs)
    saved = torch.jit.load(io.BytesIO(data))
    expected = run(saved, inputs)
    require_match(
        run(Samples(calls), inputs), expected, MARGIN, f"{op.full_name} differs once traced"
    )
    if not any(node.kind().startswith("aten::") for node in saved.graph.nodes()):
        return "traces to no operator"
    if not any(result.numel() for result in expected):
        return "gives only empty tensors"
    path = caselib.folder(root, case_name(op))
    with open(os.path.join(path, "model.pt"), "wb") as out:
        out.write(data)
    about = f"{op.full_name}, traced. Results {'; '.join(lines)}."
    caselib.write(path, about, inputs=inputs, expected=expected)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description="Writes conformance cases for single operators.")
    parser.add_argument("out_dir")
    parser.add_argument("names", nargs="*", help='groups, cases or "group/case"; all by default')
    parser.add_argument("--seed", type=int, default=0, help="picks the samples and their values")
    args = parser.parse_intermixed_args()
    spellings = {name: {name, *name.split("/")} for name in map(case_name, op_db)}
    if unknown := set(args.names).difference(*spellings.values()):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)

    written = collections.Counter()
    for op in op_db:
        name = case_name(op)
        if args.names and not spellings[name].intersection(args.names):
            continue
        shutil.rmtree(os.path.join(args.out_dir, name), ignore_errors=True)
        if why := generate(args.out_dir, op, args.seed):
            print(f"left out {name}: {why}", flush=True)
        else:
            written[name.split("/")[0]] += 1
    for group, count in sorted(written.items()):
        print(f"{group}: {count} cases")
    return 0


if __name__ == "__main__":
    sys.exit(main())
