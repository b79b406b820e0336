// What the operators of this folder share. Most return a formula rather than a tensor, so that
// their in-place forms write straight into their first argument.
#ifndef SCONCE_RUNTIME_OPS_POINTWISE_FORMULA_H_
#define SCONCE_RUNTIME_OPS_POINTWISE_FORMULA_H_

#include <limits>

#include "sconce/devices/prim/elementwise.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

using prim::Opcode;
using Formula = absl::StatusOr<Expr>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Opcode kOpcode>
Expr unary(const Expr& x) {
  return prim::apply(kOpcode, x);
}

template <Opcode kOpcode>
Expr binary(const Expr& a, const Expr& b) {
  return prim::apply(kOpcode, a, b);
}

absl::Status check_floating(const Tensor& x);

// `formula`, for an operator that refuses `x` unless it is real and floating.
Formula for_floating(const Tensor& x, const Expr& formula);

// For the operators whose result in PyTorch is contiguous, whatever their operands are.
absl::StatusOr<Tensor> evaluate_contiguous(Context& context, const Expr& formula, Ints sizes,
                                           const Tensor& like);

}  // namespace sconce::ops

#define SCONCE_UNARY(function, name) define_op<function>("aten::" name "(Tensor self) -> Tensor")
#define SCONCE_BINARY(function, name) \
  define_op<function>("aten::" name ".Tensor(Operand self, Operand other) -> Tensor")

#endif  // SCONCE_RUNTIME_OPS_POINTWISE_FORMULA_H_
