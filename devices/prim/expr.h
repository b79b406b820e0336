// Elementwise formulas. An Expr only describes one; evaluate() runs it as a single primitive:
//
//   prim::evaluate(context, where(Expr(x) > 0, x, alpha * expm1(x)))
//
// Operands broadcast. The whole formula has one operand dtype: PyTorch's promotion of its tensors
// and numbers, made floating if any step needs that. Steps are computed at least as widely as that
// dtype and rounded once, at the end. The result has that dtype too, except that it is bool when
// the last step is a test, and real when the last step is abs, angle, real or imag. A test inside a
// formula gives 0 or 1. A 0-dimensional CPU tensor may stand beside tensors of any device.
#ifndef SCONCE_DEVICES_PRIM_EXPR_H_
#define SCONCE_DEVICES_PRIM_EXPR_H_

#include <concepts>

#include "sconce/devices/context.h"

namespace sconce::prim {

class Expr {
 public:
  // NOLINTBEGIN(google-explicit-constructor): operands convert implicitly.
  Expr(const Tensor& tensor);
  Expr(Scalar number);
  template <typename T>
  requires std::integral<T> || std::floating_point<T> Expr(T number) : Expr(Scalar(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // These two count on the outermost Expr only.
  Expr computed_in(DType dtype) const;  // Replaces the operand dtype.
  Expr to(DType dtype) const;           // Replaces the result's dtype.

  // The operand dtype.
  DType dtype() const;

  // Internal: the node is private to this primitive.
  explicit Expr(Ref<const RefCounted> node) : node_(std::move(node)) {}
  const RefCounted* node() const { return node_.get(); }

 private:
  Ref<const RefCounted> node_;
};

// A new tensor, whose dimensions lie in memory in the order of the operands'.
absl::StatusOr<Tensor> evaluate(Context& context, const Expr& formula);

// Writes into `out`, which may be or overlap an operand. The operands must broadcast to its shape,
// and can_cast() must allow its dtype.
absl::Status evaluate_into(Context& context, const Expr& formula, const Tensor& out);

// Arithmetic, for every dtype. Integers wrap; dividing them by zero is an error.
Expr operator-(const Expr& x);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr floor_divide(const Expr& a, const Expr& b);
Expr trunc_divide(const Expr& a, const Expr& b);
Expr remainder(const Expr& a, const Expr& b);  // Has the sign of b.
Expr fmod(const Expr& a, const Expr& b);       // Has the sign of a.
Expr pow(const Expr& a, const Expr& b);
Expr minimum(const Expr& a, const Expr& b);  // NaN wins, here and in maximum and clamp.
Expr maximum(const Expr& a, const Expr& b);
Expr clamp(const Expr& x, const Expr& low, const Expr& high);
Expr where(const Expr& condition, const Expr& a, const Expr& b);
Expr abs(const Expr& x);
Expr sign(const Expr& x);
Expr floor(const Expr& x);
Expr ceil(const Expr& x);
Expr trunc(const Expr& x);
Expr round(const Expr& x);  // Halves go to even.
Expr conj(const Expr& x);
Expr real(const Expr& x);
Expr imag(const Expr& x);

// Integers and bool.
Expr operator~(const Expr& x);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator<<(const Expr& a, const Expr& b);
Expr operator>>(const Expr& a, const Expr& b);

// Tests.
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr not_equal(const Expr& a, const Expr& b);
Expr logical_not(const Expr& x);
Expr logical_and(const Expr& a, const Expr& b);
Expr logical_or(const Expr& a, const Expr& b);
Expr isnan(const Expr& x);
Expr isinf(const Expr& x);

// These make the operand dtype floating.
Expr operator/(const Expr& a, const Expr& b);
Expr sqrt(const Expr& x);
Expr rsqrt(const Expr& x);
Expr exp(const Expr& x);
Expr expm1(const Expr& x);
Expr log(const Expr& x);
Expr log1p(const Expr& x);
Expr sin(const Expr& x);
Expr cos(const Expr& x);
Expr tanh(const Expr& x);
Expr sigmoid(const Expr& x);
Expr log_sigmoid(const Expr& x);
Expr erf(const Expr& x);
Expr gelu(const Expr& x);
Expr lgamma(const Expr& x);
Expr angle(const Expr& x);
Expr atan2(const Expr& y, const Expr& x);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_EXPR_H_
