#include "sconce/devices/prim/expr.h"

#include "sconce/devices/prim/expr_graph.h"

namespace sconce::prim {
namespace {

using enum Opcode;

template <typename... Operands>
Expr make_step(Opcode opcode, const Operands&... operands) {
  auto* step = new ExprNode;
  step->opcode = opcode;
  ((step->operands[step->arity++] = Ref<const ExprNode>(&node_of(operands))), ...);
  return Expr(Ref<const RefCounted>(step));
}

template <typename T>
Ref<const RefCounted> copy_with(const ExprNode& original, T ExprNode::*member, const T& value) {
  auto* node = new ExprNode(original);
  node->*member = value;
  return Ref<const RefCounted>(node);
}

}  // namespace

Expr::Expr(const Tensor& tensor) : node_(new ExprNode(tensor)) {}
Expr::Expr(Scalar number) : node_(new ExprNode(number)) {}

Expr Expr::computed_in(DType dtype) const {
  return Expr(copy_with(node_of(*this), &ExprNode::operand_dtype, std::optional(dtype)));
}

Expr Expr::to(DType dtype) const {
  return Expr(copy_with(node_of(*this), &ExprNode::result_dtype, std::optional(dtype)));
}

DType Expr::dtype() const { return ExprGraph(node_of(*this)).operand_dtype(); }

Expr apply(Opcode opcode, const Expr& a) { return make_step(opcode, a); }
Expr apply(Opcode opcode, const Expr& a, const Expr& b) { return make_step(opcode, a, b); }
Expr apply(Opcode opcode, const Expr& a, const Expr& b, const Expr& c) {
  return make_step(opcode, a, b, c);
}

Expr operator-(const Expr& x) { return apply(kNegate, x); }
Expr abs(const Expr& x) { return apply(kAbs, x); }
Expr sign(const Expr& x) { return apply(kSign, x); }
Expr floor(const Expr& x) { return apply(kFloor, x); }
Expr ceil(const Expr& x) { return apply(kCeil, x); }
Expr trunc(const Expr& x) { return apply(kTrunc, x); }
Expr round(const Expr& x) { return apply(kRound, x); }
Expr conj(const Expr& x) { return apply(kConj, x); }
Expr real(const Expr& x) { return apply(kReal, x); }
Expr imag(const Expr& x) { return apply(kImag, x); }
Expr operator~(const Expr& x) { return apply(kBitNot, x); }
Expr logical_not(const Expr& x) { return apply(kLogicalNot, x); }
Expr isinf(const Expr& x) { return apply(kIsInf, x); }
Expr sqrt(const Expr& x) { return apply(kSqrt, x); }
Expr exp(const Expr& x) { return apply(kExp, x); }
Expr expm1(const Expr& x) { return apply(kExpm1, x); }
Expr log(const Expr& x) { return apply(kLog, x); }
Expr log1p(const Expr& x) { return apply(kLog1p, x); }
Expr sin(const Expr& x) { return apply(kSin, x); }
Expr cos(const Expr& x) { return apply(kCos, x); }
Expr tanh(const Expr& x) { return apply(kTanh, x); }
Expr sigmoid(const Expr& x) { return apply(kSigmoid, x); }
Expr erf(const Expr& x) { return apply(kErf, x); }
Expr gelu(const Expr& x) { return apply(kGelu, x); }
Expr lgamma(const Expr& x) { return apply(kLgamma, x); }
Expr angle(const Expr& x) { return apply(kAngle, x); }
Expr isnan(const Expr& x) { return not_equal(x, x); }
Expr rsqrt(const Expr& x) { return 1 / sqrt(x); }

Expr operator+(const Expr& a, const Expr& b) { return apply(kAdd, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return apply(kSubtract, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return apply(kMultiply, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return apply(kDivide, a, b); }
Expr floor_divide(const Expr& a, const Expr& b) { return apply(kFloorDivide, a, b); }
Expr trunc_divide(const Expr& a, const Expr& b) { return apply(kTruncDivide, a, b); }
Expr remainder(const Expr& a, const Expr& b) { return apply(kRemainder, a, b); }
Expr fmod(const Expr& a, const Expr& b) { return apply(kFmod, a, b); }
Expr pow(const Expr& a, const Expr& b) { return apply(kPow, a, b); }
Expr minimum(const Expr& a, const Expr& b) { return apply(kMinimum, a, b); }
Expr maximum(const Expr& a, const Expr& b) { return apply(kMaximum, a, b); }
Expr operator&(const Expr& a, const Expr& b) { return apply(kBitAnd, a, b); }
Expr operator|(const Expr& a, const Expr& b) { return apply(kBitOr, a, b); }
Expr operator^(const Expr& a, const Expr& b) { return apply(kBitXor, a, b); }
Expr operator<<(const Expr& a, const Expr& b) { return apply(kShiftLeft, a, b); }
Expr operator>>(const Expr& a, const Expr& b) { return apply(kShiftRight, a, b); }
Expr operator<(const Expr& a, const Expr& b) { return apply(kLess, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return apply(kLessEqual, a, b); }
Expr operator>(const Expr& a, const Expr& b) { return apply(kGreater, a, b); }
Expr operator>=(const Expr& a, const Expr& b) { return apply(kGreaterEqual, a, b); }
Expr equal(const Expr& a, const Expr& b) { return apply(kEqual, a, b); }
Expr not_equal(const Expr& a, const Expr& b) { return apply(kNotEqual, a, b); }
Expr logical_and(const Expr& a, const Expr& b) { return apply(kLogicalAnd, a, b); }
Expr logical_or(const Expr& a, const Expr& b) { return apply(kLogicalOr, a, b); }
Expr atan2(const Expr& y, const Expr& x) { return apply(kAtan2, y, x); }

Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return apply(kClamp, x, low, high); }
Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  return apply(kWhere, condition, a, b);
}

// Both branches are smooth, so its derivatives are right at 0 too.
Expr log_sigmoid(const Expr& x) {
  const Expr is_negative = x < 0;
  return where(is_negative, x, 0) - log1p(exp(where(is_negative, x, -x)));
}

}  // namespace sconce::prim
