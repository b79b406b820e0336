// Tests, logic and operations on bits.
#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;

Expr logical_xor(const Expr& a, const Expr& b) { return not_equal(logical_not(a), logical_not(b)); }

Expr is_finite(const Expr& x) { return logical_and(equal(x, x), logical_not(isinf(x))); }
Expr is_real(const Expr& x) { return logical_not(imag(x)); }
Expr is_positive_infinity(const Expr& x) { return x >= kInfinity; }
Expr is_negative_infinity(const Expr& x) { return x <= -kInfinity; }
Expr has_sign_bit(const Expr& x) { return apply(kCopySign, 1, x) < 0; }

// The magnitudes are tensors of their own because complex formulas have no order.
Formula is_close(Context& context, const Tensor& a, const Tensor& b, double rtol, double atol,
                 bool equal_nan) {
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "self is ", a.dtype(), " but other is ", b.dtype(),
                 "; convert one of them");
  SCONCE_REQUIRE(rtol >= 0 && atol >= 0, "rtol and atol must be at least 0, not ", rtol, " and ",
                 atol);
  const DType dtype = floating_dtype(a.dtype());
  Expr matches = prim::equal(a, b);
  if (equal_nan) matches = logical_or(matches, logical_and(prim::isnan(a), prim::isnan(b)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_exact, prim::evaluate(context, matches));
  if (rtol == 0 && atol == 0) return Expr(is_exact);
  SCONCE_ASSIGN_OR_RETURN(const Tensor distance,
                          prim::evaluate(context, abs(Expr(a) - b).computed_in(dtype)));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor allowed,
      prim::evaluate(context, real(prim::abs(b) * rtol + atol).computed_in(dtype)));
  return logical_or(is_exact, logical_and(is_finite(distance), Expr(distance) <= allowed));
}

constexpr OpDef kOps[] = {
    SCONCE_BINARY(binary<kEqual>, "eq"),
    SCONCE_BINARY(binary<kNotEqual>, "ne"),
    SCONCE_BINARY(binary<kLess>, "lt"),
    SCONCE_BINARY(binary<kLessEqual>, "le"),
    SCONCE_BINARY(binary<kGreater>, "gt"),
    SCONCE_BINARY(binary<kGreaterEqual>, "ge"),
    define_alias("aten::not_equal", "aten::ne"),
    define_alias("aten::less", "aten::lt"),
    define_alias("aten::less_equal", "aten::le"),
    define_alias("aten::greater", "aten::gt"),
    define_alias("aten::greater_equal", "aten::ge"),
    define_op<is_close>("aten::isclose(Tensor self, Tensor other, float rtol=1e-05, float "
                        "atol=1e-08, bool equal_nan=False) -> Tensor"),

    SCONCE_UNARY(prim::isnan, "isnan"),
    SCONCE_UNARY(unary<kIsInf>, "isinf"),
    SCONCE_UNARY(is_finite, "isfinite"),
    SCONCE_UNARY(is_real, "isreal"),
    SCONCE_UNARY(is_positive_infinity, "isposinf"),
    SCONCE_UNARY(is_negative_infinity, "isneginf"),
    SCONCE_UNARY(has_sign_bit, "signbit"),

    SCONCE_UNARY(unary<kLogicalNot>, "logical_not"),
    SCONCE_BINARY(binary<kLogicalAnd>, "logical_and"),
    SCONCE_BINARY(binary<kLogicalOr>, "logical_or"),
    SCONCE_BINARY(logical_xor, "logical_xor"),

    SCONCE_UNARY(unary<kBitNot>, "bitwise_not"),
    SCONCE_BINARY(binary<kBitAnd>, "bitwise_and"),
    SCONCE_BINARY(binary<kBitOr>, "bitwise_or"),
    SCONCE_BINARY(binary<kBitXor>, "bitwise_xor"),
    SCONCE_BINARY(binary<kShiftLeft>, "bitwise_left_shift"),
    SCONCE_BINARY(binary<kShiftRight>, "bitwise_right_shift"),
    define_alias("aten::__and__", "aten::bitwise_and"),
    define_alias("aten::__or__", "aten::bitwise_or"),
    define_alias("aten::__xor__", "aten::bitwise_xor"),
    define_alias("aten::__lshift__", "aten::bitwise_left_shift"),
    define_alias("aten::__rshift__", "aten::bitwise_right_shift"),
    define_alias("aten::__iand__", "aten::bitwise_and_"),
    define_alias("aten::__ior__", "aten::bitwise_or_"),
    define_alias("aten::__ixor__", "aten::bitwise_xor_"),
    define_alias("aten::__ilshift__", "aten::bitwise_left_shift_"),
    define_alias("aten::__irshift__", "aten::bitwise_right_shift_"),
};

}  // namespace

OpDefs comparison_ops() { return kOps; }

}  // namespace sconce::ops
