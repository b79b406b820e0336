// Operators that choose between values: by a mask, by size, or by kind of number.
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/creation/number_range.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;

// Masks were uint8 until PyTorch 1.2.
absl::Status check_mask(const Tensor& mask) {
  SCONCE_REQUIRE(mask.dtype() == DType::kBool || mask.dtype() == DType::kUInt8,
                 "the condition or mask must be bool, not ", mask.dtype());
  return absl::OkStatus();
}

Formula choose(const Tensor& condition, const Expr& a, const Expr& b) {
  SCONCE_RETURN_IF_ERROR(check_mask(condition));
  Expr choice = where(condition, a, b);
  if (condition.dtype() == DType::kBool) return choice;
  return choice.computed_in((a * b).dtype());
}

Formula masked(const Tensor& x, const Tensor& mask, const Value& value) {
  if (!Unbox<Expr>::accepts(value)) return wrong_arguments();
  SCONCE_RETURN_IF_ERROR(check_mask(mask));
  if (value.is_tensor()) {
    SCONCE_REQUIRE(value.as_tensor().dim() == 0, "value must have no dimensions, but is ",
                   value.as_tensor());
  } else {
    SCONCE_RETURN_IF_ERROR(check_fits(value.as_scalar(), x.dtype()));
  }
  return where(mask, Unbox<Expr>::get(value), x).computed_in(x.dtype());
}

absl::StatusOr<Tensor> masked_fill(Context& context, const Tensor& x, const Tensor& mask,
                                   const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Expr formula, masked(x, mask, value));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(x.sizes(), mask.sizes()));
  return evaluate_contiguous(context, formula, sizes, x);
}

absl::StatusOr<Tensor> masked_fill_in_place(Context& context, const Tensor& x, const Tensor& mask,
                                            const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Expr formula, masked(x, mask, value));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula, x));
  return x;
}

Formula clamp_between(const Tensor& x, const Value& low, const Value& high) {
  using Bound = Unbox<std::optional<Expr>>;
  if (!Bound::accepts(low) || !Bound::accepts(high)) return wrong_arguments();
  SCONCE_REQUIRE(!low.is_none() || !high.is_none(), "min and max cannot both be None");
  Expr formula = low.is_none()    ? minimum(x, *Bound::get(high))
                 : high.is_none() ? maximum(x, *Bound::get(low))
                                  : clamp(x, *Bound::get(low), *Bound::get(high));
  for (const Value* bound : {&low, &high}) {
    if (!bound->is_int() || !is_integer(x.dtype())) continue;
    SCONCE_RETURN_IF_ERROR(check_fits(bound->as_scalar(), formula.dtype()));
  }
  return formula;
}

Formula clamp_min(const Tensor& x, const Value& low) { return clamp_between(x, low, Value()); }
Formula clamp_max(const Tensor& x, const Value& high) { return clamp_between(x, Value(), high); }

template <Opcode kExtreme>
Expr extreme_ignoring_nan(const Expr& a, const Expr& b) {
  return where(isnan(a), b, where(isnan(b), a, apply(kExtreme, a, b)));
}

Expr heaviside(const Expr& x, const Expr& at_zero) {
  return where(logical_not(x), at_zero, x > false);
}

using Replacement = const std::optional<double>&;

Formula nan_to_num(Context& context, const Tensor& x, Replacement nan, Replacement positive,
                   Replacement negative) {
  if (is_complex(x.dtype())) {
    SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::evaluate(context, x));
    SCONCE_ASSIGN_OR_RETURN(const Tensor parts, prim::view_as_real(context, result));
    SCONCE_ASSIGN_OR_RETURN(const Expr finite, nan_to_num(context, parts, nan, positive, negative));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, finite, parts));
    return Expr(result);
  }
  if (!is_floating(x.dtype())) return Expr(x);
  const double largest = largest_finite(x.dtype());
  const Expr value = x;
  if (!positive && !negative)
    return where(equal(value, value), clamp(value, -largest, largest), nan.value_or(0));
  const Expr at_infinity =
      where(value > 0, positive.value_or(largest), negative.value_or(-largest));
  return where(isnan(value), nan.value_or(0), where(isinf(value), at_infinity, value));
}

constexpr OpDef kOps[] = {
    define_op<choose>("aten::where.self(Tensor condition, Operand self, Operand other) -> Tensor"),
    define_alias("aten::_s_where", "aten::where"),
    define_op<masked_fill>("aten::masked_fill(Tensor self, Tensor mask, Operand value) -> Tensor"),
    define_op<masked_fill_in_place>(
        "aten::masked_fill_(Tensor(a!) self, Tensor mask, Operand value) -> Tensor(a!)"),

    define_op<clamp_between>(
        "aten::clamp(Tensor self, Operand? min=None, Operand? max=None) -> Tensor"),
    define_op<clamp_min>("aten::clamp_min(Tensor self, Operand min) -> Tensor"),
    define_op<clamp_max>("aten::clamp_max(Tensor self, Operand max) -> Tensor"),
    define_alias("aten::clip", "aten::clamp"),
    SCONCE_BINARY(binary<kMinimum>, "minimum"),
    SCONCE_BINARY(binary<kMaximum>, "maximum"),
    SCONCE_BINARY(extreme_ignoring_nan<kMinimum>, "fmin"),
    SCONCE_BINARY(extreme_ignoring_nan<kMaximum>, "fmax"),

    define_op<heaviside>("aten::heaviside(Tensor self, Tensor values) -> Tensor"),
    define_op<nan_to_num>("aten::nan_to_num(Tensor self, float? nan=None, float? posinf=None, "
                          "float? neginf=None) -> Tensor"),
};

}  // namespace

OpDefs selection_ops() { return kOps; }

}  // namespace sconce::ops
