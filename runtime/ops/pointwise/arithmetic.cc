// Sums, products, quotients and powers.
#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;

bool is_one(Scalar number) { return number.to_double() == 1 && number.imag() == 0; }
bool is_whole(DType dtype) { return floating_dtype(dtype) != dtype; }

// A factor such as `alpha` takes no part in promotion.
Formula with_factor(const Expr& formula, Scalar factor, DType dtype) {
  SCONCE_REQUIRE(factor.is_int() || can_cast(factor.dtype(), dtype), "a factor of type ",
                 factor.dtype(), " cannot scale a tensor of ", dtype, "; convert the tensor first");
  return formula.computed_in(dtype);
}

Formula add_scaled(Opcode opcode, const Expr& a, const Expr& b, Scalar alpha) {
  Expr plain = apply(opcode, a, b);
  if (is_one(alpha)) return plain;
  return with_factor(apply(opcode, a, b * alpha), alpha, plain.dtype());
}

Formula add(const Expr& a, const Expr& b, Scalar alpha) { return add_scaled(kAdd, a, b, alpha); }

Formula subtract(const Expr& a, const Expr& b, Scalar alpha) {
  return add_scaled(kSubtract, a, b, alpha);
}

Formula subtract_from(const Expr& a, const Expr& b, Scalar alpha) { return subtract(b, a, alpha); }

Formula add_relu(const Expr& a, const Expr& b, Scalar alpha) {
  SCONCE_ASSIGN_OR_RETURN(const Expr sum, add(a, b, alpha));
  return maximum(sum, 0).computed_in(sum.dtype());
}

Formula divide(const Expr& a, const Expr& b, const std::optional<std::string_view>& rounding) {
  if (!rounding) return a / b;
  if (*rounding == "floor") return floor_divide(a, b);
  SCONCE_REQUIRE(*rounding == "trunc", "rounding_mode must be None, 'trunc' or 'floor', not '",
                 *rounding, "'");
  return trunc_divide(a, b);
}

Expr divide_as_in_c(const Expr& a, const Expr& b) {
  return is_whole((a * b).dtype()) ? trunc_divide(a, b) : a / b;
}

absl::StatusOr<Tensor> divide_as_in_c_into(Context& context, const Tensor& a, const Tensor& b,
                                           const Tensor& out) {
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(a.sizes(), b.sizes()));
  const Expr quotient = is_whole(out.dtype()) ? divide_as_in_c(a, b) : Expr(a) / b;
  Tensor room = out;
  if (out.sizes() != Ints(sizes)) {
    SCONCE_ASSIGN_OR_RETURN(room, prim::empty(context, sizes, out.dtype(), out.device()));
  }
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, quotient, room));
  if (!room.is_same(out)) rebind(out, room);
  return out;
}

Formula power_of_tensor(const Tensor& x, Scalar exponent) {
  SCONCE_REQUIRE(!exponent.is_int() || exponent.to_int() >= 0 || !is_whole(x.dtype()),
                 "integers cannot be raised to a negative integer power; convert them first");
  return prim::pow(x, exponent);
}

absl::StatusOr<Tensor> power_of_number(Context& context, Scalar base, const Tensor& exponent) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor power, prim::evaluate(context, prim::pow(base, exponent)));
  return prim::contiguous(context, power);
}

Expr float_power(const Expr& a, const Expr& b) {
  const Expr power = pow(a, b);
  return power.computed_in(promote_types(power.dtype(), DType::kFloat64));
}

Expr square(const Expr& x) { return pow(x, 2); }
Expr reciprocal(const Expr& x) { return 1 / x; }

// PyTorch rounds the power to the dtype of a floating exponent before it multiplies.
Formula scale_by_power_of_two(Context& context, const Tensor& x, const Tensor& exponent) {
  const Expr power = prim::pow(2.0, exponent);
  if (is_whole(exponent.dtype()) || exponent.dim() == 0) return x * power;
  SCONCE_ASSIGN_OR_RETURN(const Tensor factor, prim::evaluate(context, power));
  return Expr(x) * factor;
}

absl::StatusOr<Tensor> positive(const Tensor& x) {
  SCONCE_REQUIRE(x.dtype() != DType::kBool, "a bool tensor has no sign; convert it first");
  return x;
}

Expr least_common_multiple(const Expr& a, const Expr& b) {
  const Expr divisor = apply(kGcd, a, b);
  return abs(trunc_divide(a, divisor + logical_not(divisor)) * b);
}

Formula add_product(const Expr& x, const Expr& a, const Expr& b, Scalar value) {
  Expr plain = x + a * b;
  if (is_one(value)) return plain;
  return (x + value * a * b).computed_in(plain.dtype());
}

Formula add_quotient(const Expr& x, const Expr& a, const Expr& b, Scalar value) {
  SCONCE_REQUIRE(!is_whole((a * b).dtype()), "tensor1 and tensor2 are both integers; convert one");
  return (x + value * a / b).computed_in((x + a * b).dtype());
}

// Starting from the nearer end makes the weights 0 and 1 exact.
Formula interpolate(const Tensor& start, const Tensor& end, const Value& weight) {
  if (!Unbox<Expr>::accepts(weight)) return wrong_arguments();
  SCONCE_REQUIRE(start.dtype() == end.dtype() && !is_whole(start.dtype()),
                 "self and end must have one floating dtype, not ", start.dtype(), " and ",
                 end.dtype());
  const Expr w = Unbox<Expr>::get(weight);
  const Expr span = -Expr(start) + end;
  const Expr forward = start + span * w;
  const Expr backward = span * (w - 1) + end;
  if (is_complex(start.dtype())) return forward.computed_in(start.dtype());
  if (weight.is_tensor()) return where(abs(w) < 0.5, forward, backward).computed_in(start.dtype());
  const bool is_near_start = std::abs(weight.as_scalar().to_double()) < 0.5;
  return (is_near_start ? forward : backward).computed_in(start.dtype());
}

constexpr OpDef kOps[] = {
    define_op<add>("aten::add.Tensor(Operand self, Operand other, Scalar alpha=1) -> Tensor"),
    define_op<subtract>("aten::sub.Tensor(Operand self, Operand other, Scalar alpha=1) -> Tensor"),
    define_op<subtract_from>(
        "aten::rsub.Tensor(Operand self, Operand other, Scalar alpha=1) -> Tensor"),
    define_op<add_relu>(
        "aten::_add_relu.Tensor(Operand self, Operand other, Scalar alpha=1) -> Tensor"),
    SCONCE_BINARY(binary<kMultiply>, "mul"),
    SCONCE_UNARY(unary<kNegate>, "neg"),
    define_op<positive>("aten::positive(Tensor(a) self) -> Tensor(a)"),
    define_alias("aten::subtract", "aten::sub"),
    define_alias("aten::multiply", "aten::mul"),
    define_alias("aten::negative", "aten::neg"),

    SCONCE_BINARY(binary<kDivide>, "div"),
    define_op<divide>(
        "aten::div.Tensor_mode(Operand self, Operand other, *, str? rounding_mode) -> Tensor"),
    define_upgrader<divide_as_in_c>("aten::div.Tensor_0_3(Tensor self, Operand other) -> Tensor",
                                    4),
    define_upgrader<divide_as_in_c_into>(
        "aten::div.out_0_3(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)", 4),
    define_op<divide>(
        "aten::divide.Tensor(Operand self, Operand other, *, str? rounding_mode=None) -> Tensor"),
    SCONCE_BINARY(binary<kDivide>, "true_divide"),
    SCONCE_BINARY(binary<kFloorDivide>, "floor_divide"),
    // It truncated until PyTorch 1.13, but only the oldest files show that they are from before.
    define_upgrader<binary<kTruncDivide>>(
        "aten::floor_divide.Tensor_0_2(Operand self, Operand other) -> Tensor", 3),
    SCONCE_BINARY(binary<kRemainder>, "remainder"),
    SCONCE_BINARY(binary<kFmod>, "fmod"),
    SCONCE_UNARY(reciprocal, "reciprocal"),
    SCONCE_BINARY(binary<kGcd>, "gcd"),
    SCONCE_BINARY(least_common_multiple, "lcm"),

    define_op<binary<kPow>>("aten::pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor"),
    define_op<power_of_tensor>("aten::pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor"),
    define_op<power_of_number>("aten::pow.Scalar(Scalar self, Tensor exponent) -> Tensor"),
    define_op<float_power>("aten::float_power(Operand self, Operand exponent) -> Tensor"),
    SCONCE_UNARY(square, "square"),
    define_op<scale_by_power_of_two>("aten::ldexp.Tensor(Tensor self, Tensor other) -> Tensor"),

    define_op<add_product>(
        "aten::addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor"),
    define_op<add_quotient>(
        "aten::addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor"),
    define_op<interpolate>("aten::lerp(Tensor self, Tensor end, Operand weight) -> Tensor"),
};

}  // namespace

OpDefs arithmetic_ops() { return kOps; }

}  // namespace sconce::ops
