// The functions of <cmath>: rounding, exponentials, trigonometry and the parts of a float.
#include <cmath>
#include <numbers>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;
using std::numbers::pi;

Formula round_to_decimals(const Tensor& x, int64_t decimals) {
  if (decimals == 0) return prim::round(x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return for_floating(
      x, decimals > 0 ? round(Expr(x) * scale) / scale : round(Expr(x) / scale) * scale);
}

Formula fraction(const Tensor& x) { return for_floating(x, x - prim::trunc(x)); }

Formula sign_of_real(const Tensor& x) {
  SCONCE_REQUIRE(!is_complex(x.dtype()), "a complex number has no sign; use sgn");
  return prim::sign(x);
}

Expr power_of_two(const Expr& x) { return pow(2.0, x); }
Expr to_radians(const Expr& x) { return x * (pi / 180); }
Expr to_degrees(const Expr& x) { return x * (180 / pi); }

Expr sinc(const Expr& x) {
  const Expr turned = x * pi;
  return where(logical_not(x), 1, sin(turned) / turned);
}

// log(base^a + base^b) / log(base)
Formula log_of_sum(Context& context, const Tensor& a, const Tensor& b, double log_of_base) {
  Expr rises = Expr(a) < b;
  if (is_complex(rises.dtype())) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor first, prim::evaluate(context, prim::real(a)));
    SCONCE_ASSIGN_OR_RETURN(const Tensor second, prim::evaluate(context, prim::real(b)));
    SCONCE_ASSIGN_OR_RETURN(rises, prim::evaluate(context, Expr(first) < second));
  }
  const Expr larger = where(rises, b, a);
  const Expr smaller = where(rises, a, b);
  const Expr gap = where(logical_and(equal(smaller, larger), isinf(larger)), 0, smaller - larger);
  if (log_of_base == 1) return larger + log1p(exp(gap));
  return larger + log1p(exp(gap * log_of_base)) / log_of_base;
}

Formula log_add_exp(Context& context, const Tensor& a, const Tensor& b) {
  return log_of_sum(context, a, b, 1);
}

Formula log_add_exp2(Context& context, const Tensor& a, const Tensor& b) {
  return log_of_sum(context, a, b, std::numbers::ln2);
}

absl::StatusOr<std::pair<Expr, Expr>> split_float(const Tensor& x) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  return std::pair(apply(kMantissa, x), apply(kExponent, x).to(DType::kInt32));
}

// Floats of one sign are in the order of their bits, so the neighbour is one integer away.
Formula next_after(Context& context, const Expr& from, const Expr& toward) {
  const Expr outward = equal(from<toward, from> 0);
  const DType dtype = outward.dtype();
  SCONCE_REQUIRE(is_floating(dtype), "it needs floating tensors, not ", dtype);
  const size_t size = element_size(dtype);
  const DType bits_dtype = size == 2 ? DType::kInt16 : size == 4 ? DType::kInt32 : DType::kInt64;

  const Expr is_zero = logical_not(from);
  const Expr stays = logical_not(logical_or(from<toward, from> toward));
  const Expr start = where(stays, where(isnan(from), from, toward),
                           where(is_zero, apply(kCopySign, from, toward), from));
  const Expr step = where(stays, 0, where(logical_or(is_zero, outward), 1, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor steps, prim::evaluate(context, step.to(bits_dtype)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, prim::evaluate(context, start));
  SCONCE_ASSIGN_OR_RETURN(const Tensor bits,
                          prim::reinterpret(context, result, bits_dtype, result.sizes(),
                                            result.strides(), result.storage_offset()));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(bits) + steps, bits));
  return Expr(result);
}

constexpr OpDef kOps[] = {
    SCONCE_UNARY(unary<kAbs>, "abs"),
    SCONCE_UNARY(sign_of_real, "sign"),
    SCONCE_UNARY(unary<kSign>, "sgn"),
    SCONCE_BINARY(binary<kCopySign>, "copysign"),
    define_alias("aten::absolute", "aten::abs"),
    define_op<unary<kAbs>>("prim::abs(Tensor x) -> Tensor"),

    SCONCE_UNARY(unary<kFloor>, "floor"),
    SCONCE_UNARY(unary<kCeil>, "ceil"),
    SCONCE_UNARY(unary<kTrunc>, "trunc"),
    SCONCE_UNARY(fraction, "frac"),
    define_op<round_to_decimals>("aten::round(Tensor self, *, int decimals=0) -> Tensor"),
    define_alias("aten::fix", "aten::trunc"),
    define_alias("aten::special_round", "aten::round"),

    SCONCE_UNARY(unary<kSqrt>, "sqrt"),
    SCONCE_UNARY(prim::rsqrt, "rsqrt"),
    SCONCE_UNARY(unary<kExp>, "exp"),
    SCONCE_UNARY(power_of_two, "exp2"),
    SCONCE_UNARY(unary<kExpm1>, "expm1"),
    SCONCE_UNARY(unary<kLog>, "log"),
    SCONCE_UNARY(unary<kLog2>, "log2"),
    SCONCE_UNARY(unary<kLog10>, "log10"),
    SCONCE_UNARY(unary<kLog1p>, "log1p"),
    define_op<log_add_exp>("aten::logaddexp(Tensor self, Tensor other) -> Tensor"),
    define_op<log_add_exp2>("aten::logaddexp2(Tensor self, Tensor other) -> Tensor"),
    define_alias("aten::special_exp2", "aten::exp2"),
    define_alias("aten::special_expm1", "aten::expm1"),
    define_alias("aten::special_log1p", "aten::log1p"),

    SCONCE_UNARY(unary<kSin>, "sin"),
    SCONCE_UNARY(unary<kCos>, "cos"),
    SCONCE_UNARY(unary<kTan>, "tan"),
    SCONCE_UNARY(unary<kAsin>, "asin"),
    SCONCE_UNARY(unary<kAcos>, "acos"),
    SCONCE_UNARY(unary<kAtan>, "atan"),
    SCONCE_UNARY(unary<kSinh>, "sinh"),
    SCONCE_UNARY(unary<kCosh>, "cosh"),
    SCONCE_UNARY(unary<kTanh>, "tanh"),
    SCONCE_UNARY(unary<kAsinh>, "asinh"),
    SCONCE_UNARY(unary<kAcosh>, "acosh"),
    SCONCE_UNARY(unary<kAtanh>, "atanh"),
    SCONCE_BINARY(binary<kAtan2>, "atan2"),
    SCONCE_BINARY(binary<kHypot>, "hypot"),
    SCONCE_UNARY(sinc, "sinc"),
    SCONCE_UNARY(to_radians, "deg2rad"),
    SCONCE_UNARY(to_degrees, "rad2deg"),
    define_alias("aten::arcsin", "aten::asin"),
    define_alias("aten::arccos", "aten::acos"),
    define_alias("aten::arctan", "aten::atan"),
    define_alias("aten::arcsinh", "aten::asinh"),
    define_alias("aten::arccosh", "aten::acosh"),
    define_alias("aten::arctanh", "aten::atanh"),
    define_alias("aten::arctan2", "aten::atan2"),
    define_alias("aten::special_sinc", "aten::sinc"),

    define_op<split_float>("aten::frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)"),
    SCONCE_BINARY(next_after, "nextafter"),
};

}  // namespace

OpDefs elementary_ops() { return kOps; }

}  // namespace sconce::ops
