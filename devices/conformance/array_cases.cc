// Copies, formulas, reductions and indexing. Sizes are odd and pass a vector's width, to reach the
// edges of tiles.
#include <cmath>

#include "sconce/devices/conformance/cases.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"

namespace sconce::conformance {
namespace {

using enum Primitive;
using prim::Expr;
using prim::Opcode;
using prim::Reduce;
using prim::Scan;

Result updated(const Tensor& x, const absl::Status& status) {
  return status.ok() ? Result(x) : status;
}

Result positions(const absl::StatusOr<prim::Indexed>& result) {
  return result.ok() ? Result(result->indices) : result.status();
}

Result values_of(const absl::StatusOr<prim::Indexed>& result) {
  return result.ok() ? Result(result->values) : result.status();
}

Tensor with_nan_and_infinities(Trial& t) {
  return t.listed({4, 5}, {1, NAN, -INFINITY, 0, 2, INFINITY, -1, 3, 0.5, -2, 3});
}

Result copy_into(Trial& t, Ints from_sizes) {
  const Tensor to = t.values({3, 5, 19});
  return updated(to, prim::copy(t.context, to, t.values(from_sizes)));
}

Result cast(Trial& t) {
  constexpr DType kTargets[] = {DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                                DType::kInt64,   DType::kUInt8,   DType::kBool};
  SCONCE_ASSIGN_OR_RETURN(const Tensor to,
                          prim::empty(t.context, {5, 19}, kTargets[t.variant], t.device()));
  return updated(to, prim::copy(t.context, to, t.values({5, 19}, 0, 2)));
}

Result draw_with_parameters(Trial& t) {
  const auto distribution = t.choice<prim::Distribution>(3);
  if (distribution != prim::Distribution::kBinomial) {
    return prim::random_sample(t.context, distribution, {t.values({5, 19}, 0.5, 30)});
  }
  return prim::random_sample(t.context, distribution,
                             {t.counting({5, 19}), t.values({5, 19}, 0, 1)});
}

Result reduce_each_way(Trial& t, Reduce::Op op) {
  const double spread = op == Reduce::kProd ? 0.125 : 2;
  const Tensor x = t.values({3, 5, 37}, 1 - spread, 1 + spread);
  for (const Shape& dims : {Shape{0}, Shape{0, 2}, Shape{}}) {
    SCONCE_RETURN_IF_ERROR(prim::reduce(t.context, op, x, dims).status());
  }
  return prim::reduce(t.context, op, x, {2});
}

Result scan_each_way(Trial& t, Scan::Op op) {
  const Tensor x = t.values({5, 19}, 0.5, 1.5);
  SCONCE_RETURN_IF_ERROR(prim::scan(t.context, op, x, 0).status());
  return values_of(prim::scan(t.context, op, x, 1));
}

Result scatter_rows(Trial& t) {
  const Tensor x = t.values({11, 19});
  const auto combine = t.choice<prim::Combine>();
  // A device may keep any one of several values that are assigned to one place.
  const int64_t rows = combine == prim::Combine::kAssign ? 8 : 17;
  const Tensor values = t.values({rows, 19});
  return updated(x, prim::index_update(t.context, x, 0, t.indices({rows}, 11), values, combine));
}

absl::Status copy_first_element(Context& context, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  Scalar::load(x.dtype(), x.raw_data()).store(x.dtype(), launch.outputs[0].raw_data());
  return absl::OkStatus();
}

Result run_host_routine(Trial& t) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor out, prim::empty(t.context, {}, t.dtype(), t.device()));
  const prim::HostRoutine routine = {"first", copy_first_element};
  return updated(out, prim::launch(t.context, routine, {t.counting({2, 3})}, {out}));
}

constexpr Case kCases[] = {
    {kCopy, "known", kNumbers,
     [](Trial& t) -> Result {
       SCONCE_ASSIGN_OR_RETURN(const Tensor x,
                               prim::transpose(t.context, t.counting({2, 3}), 0, 1));
       return prim::clone(t.context, x, MemoryFormat::kContiguous);
     },
     "1 4 2 5 3 6"},
    {kCopy, "plain", kEveryKind,
     [](Trial& t) {
       return copy_into(t, {3, 5, 19});
     }},
    {kCopy, "broadcast", kRealNumbers,
     [](Trial& t) {
       return copy_into(t, {5, 1});
     }},
    {kCopy, "to float32|to float16|to bfloat16|to int64|to uint8|to bool", kRealNumbers, cast},

    {kFill, "known", kNumbers,
     [](Trial& t) { return prim::full(t.context, {3}, 7, t.dtype(), t.device()); }, "7 7 7"},
    {kFill, "in place", kEveryKind,
     [](Trial& t) {
       const Tensor x = t.values({3, 5, 19});
       return updated(x, prim::fill(t.context, x, 3));
     }},

    {kSequence, "known", kRealNumbers,
     [](Trial& t) { return prim::sequence(t.context, 4, 9, -2, t.dtype(), t.device()); },
     "9 7 5 3"},
    {kSequence, "fractions", kFloats,
     [](Trial& t) { return prim::sequence(t.context, 301, -1.5, 0.01, t.dtype(), t.device()); }},

    {kRandom, "uniform", kFloats,
     [](Trial& t) { return prim::random_uniform(t.context, {301}, t.dtype(), t.device()); }},
    {kRandom, "normal", kFloats,
     [](Trial& t) { return prim::random_normal(t.context, {301}, t.dtype(), t.device()); }},
    {kRandom, "integers", kRealNumbers,
     [](Trial& t) {
       return prim::random_integers(t.context, {301}, 3, 99, t.dtype(), t.device());
     }},
    {kRandom, "poisson|gamma|binomial", kWideFloats, draw_with_parameters},

    {kElementwise, "known", kNumbers,
     [](Trial& t) {
       return prim::evaluate(t.context, Expr(t.counting({2, 3})) * 2 - t.counting({3}));
     },
     "1 2 3 7 8 9"},
    {kElementwise, "broadcast", kEveryKind,
     [](Trial& t) {
       const Tensor x = t.values({3, 1, 19});
       return prim::evaluate(t.context, Expr(x) * t.values({5, 1}));
     }},
    {kElementwise, "in place", kNumbers,
     [](Trial& t) {
       const Tensor x = t.values({3, 5, 19});
       return updated(x, prim::evaluate_into(t.context, Expr(x) * 3 + t.values({19}), x));
     }},
    {kElementwise, "long formula", kFloats,
     [](Trial& t) {
       const Expr x = t.values({67, 67});
       return prim::evaluate(t.context, where(x > 0, tanh(x) * x + 1, exp(x) / (x * x + 2)));
     }},
    {kElementwise, "mixed dtypes", kFloats,
     [](Trial& t) {
       return prim::evaluate(t.context, Expr(t.values({5, 19})) + t.indices({19}, 5));
     }},
    {kElementwise, "NaN and infinities", kFloats,
     [](Trial& t) {
       return prim::evaluate(t.context, clamp(Expr(with_nan_and_infinities(t)), -1, 1));
     }},

    {kReduce, "known", kNumbers,
     [](Trial& t) {
       return prim::reduce(t.context, Reduce::kSum, t.counting({2, 3}), {1});
     },
     "6 15"},
    {kReduce, "sum", kEveryKind, [](Trial& t) { return reduce_each_way(t, Reduce::kSum); }},
    {kReduce, "mean|prod", kFloats,
     [](Trial& t) { return reduce_each_way(t, t.choice<Reduce::Op>(Reduce::kMean)); }},
    {kReduce, "min|max|argmin|argmax|any|all", kRealNumbers,
     [](Trial& t) { return reduce_each_way(t, t.choice<Reduce::Op>(Reduce::kMin)); }},
    {kReduce, "long sum", kFloats,
     [](Trial& t) {
       return prim::reduce(t.context, Reduce::kSum, t.values({2, 9001}, 0, 1), {1});
     }},
    {kReduce, "NaN and infinities", kFloats,
     [](Trial& t) {
       return prim::reduce(t.context, Reduce::kArgMax, with_nan_and_infinities(t), {1});
     },
     "1 0 2 1"},
    {kReduce, "variance", kFloats,
     [](Trial& t) -> Result {
       SCONCE_ASSIGN_OR_RETURN(const prim::Moments moments,
                               prim::moments(t.context, t.values({3, 5, 37}), {0, 2}, 1, false));
       return moments.variance;
     }},
    {kReduce, "0-norm|1-norm|2-norm|3-norm", kFloats,
     [](Trial& t) {
       return prim::vector_norm(t.context, t.values({5, 37}), t.variant, {1});
     }},

    {kScan, "known", kNumbers,
     [](Trial& t) {
       return values_of(prim::scan(t.context, Scan::kSum, t.counting({2, 3}), 1));
     },
     "1 3 6 4 9 15"},
    {kScan, "sum|prod|logsumexp", kFloats,
     [](Trial& t) { return scan_each_way(t, t.choice<Scan::Op>()); }},
    {kScan, "min|max", kRealNumbers,
     [](Trial& t) { return scan_each_way(t, t.choice<Scan::Op>(Scan::kMin)); }},

    {kSort, "known", kRealNumbers,
     [](Trial& t) {
       return positions(prim::sort(t.context, t.listed({5}, {3, 1, 3, 0, 2}), 0));
     },
     "3 1 4 0 2"},
    {kSort, "ascending|descending", kRealNumbers,
     [](Trial& t) {
       return positions(prim::sort(t.context, t.values({3, 301}), 1, t.variant == 1));
     }},
    {kSort, "top 4", kRealNumbers,
     [](Trial& t) {
       return positions(prim::topk(t.context, t.values({37, 5}), 4, 0));
     }},
    {kSort, "NaN and infinities", kFloats,
     [](Trial& t) { return positions(prim::sort(t.context, with_nan_and_infinities(t), 1)); }},

    {kSearch, "known", kRealNumbers,
     [](Trial& t) {
       return prim::search(t.context, t.counting({4}), t.listed({3}, {0, 2, 9}));
     },
     "0 1 4"},
    {kSearch, "left|right", kRealNumbers,
     [](Trial& t) {
       return prim::search(t.context, t.counting({3, 5}), t.values({3, 19}, 0, 4), t.variant == 1);
     }},

    {kGather, "known", kNumbers,
     [](Trial& t) {
       return prim::index_select(t.context, t.counting({3, 2}), 0, t.indices({2}, 3));
     },
     "5 6 1 2"},
    {kGather, "elements", kEveryKind,
     [](Trial& t) {
       return prim::gather(t.context, t.values({5, 19}), 1, t.indices({4, 23}, 19));
     }},
    {kGather, "two indices apart", kRealNumbers,
     [](Trial& t) {
       return prim::index(t.context, t.values({3, 5, 19}),
                          {t.indices({4, 1}, 3), Tensor(), t.indices({6}, 19)});
     }},

    {kScatter, "known", kNumbers,
     [](Trial& t) {
       const Tensor x = t.counting({3});
       return updated(x, prim::index_add(t.context, x, 0, t.indices({4}, 3), t.counting({4})));
     },
     "3 5 8"},
    {kScatter, "assign|add|multiply|min|max", kRealNumbers, scatter_rows},

    {kCompact, "known", kRealNumbers,
     [](Trial& t) {
       return prim::first_nonzero(t.context, t.listed({2, 2}, {0, 4, 5, 0}), 3, -1);
     },
     "0 1 1 0 -1 -1"},
    {kCompact, "cut short", kEveryKind,
     [](Trial& t) {
       return prim::first_nonzero(t.context, t.values({3, 5, 37}), 200, -1);
     }},

    {kHostRoutine, "known", kNumbers, run_host_routine, "1"},
};

}  // namespace

absl::Span<const Case> array_cases() { return kCases; }

Result apply_one_step(Trial& t) {
  const auto opcode = t.choice<Opcode>();
  const prim::OpcodeTraits& traits = prim::traits_of(opcode);
  // Clear of poles and branch cuts, where the last bit of an operand decides the result.
  const bool needs_fraction = traits.has(prim::OpcodeTraits::kMakesFloating);
  const Expr a = opcode == Opcode::kAcosh || opcode == Opcode::kZeta ? t.values({5, 19}, 1.25, 4)
                 : needs_fraction ? t.values({5, 19}, 0.125, 0.875)
                                  : t.values({5, 19});
  if (traits.arity == 1) return prim::evaluate(t.context, prim::apply(opcode, a));
  const bool takes_order =
      opcode == Opcode::kPolygamma || (opcode >= Opcode::kBesselJ && opcode <= Opcode::kBesselK);
  const Expr b = takes_order ? Expr(1) : Expr(t.values({5, 19}, 0.25, 1.75));
  if (traits.arity == 2) return prim::evaluate(t.context, prim::apply(opcode, a, b));
  return prim::evaluate(t.context, prim::apply(opcode, a, b, 1));
}

}  // namespace sconce::conformance
