// Lets a formula over batches of matrices read as it does on paper.
#ifndef SCONCE_RUNTIME_OPS_LINALG_ALGEBRA_H_
#define SCONCE_RUNTIME_OPS_LINALG_ALGEBRA_H_

#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/runtime/ops/linalg/matrices.h"

namespace sconce::ops::linalg {

// Matrices, or the first error on the way to them. Each step is computed at once.
class Term {
 public:
  Term(Context& context, absl::StatusOr<Tensor> value)
      : context_(&context), value_(std::move(value)) {}

  const absl::StatusOr<Tensor>& value() const { return value_; }

  Term adjoint() const;
  Term rows(int64_t first, int64_t end) const;
  Term columns(int64_t first, int64_t end) const;

  // Each keeps that part, and has zeros elsewhere.
  Term below_diagonal() const;
  Term on_diagonal() const;
  Term upper_triangle() const;
  Term off_diagonal() const;
  Term with_unit_diagonal() const;

  // Vectors, as matrices of one row or one column.
  Term as_row() const;
  Term as_column() const;
  Term diagonal_as_row() const;

  // inverse(*this) * b. `options` say which triangle is read.
  Term solve(const Term& b) const;
  Term solve_triangle(int options, const Term& b) const;

  Term beside(const Term& right) const;
  Term above(const Term& bottom) const;

  // Element by element, with broadcasting.
  Term map(absl::FunctionRef<prim::Expr(const prim::Expr&)> formula) const;
  Term map(const Term& other,
           absl::FunctionRef<prim::Expr(const prim::Expr&, const prim::Expr&)> formula) const;

  Term operator*(const Term& right) const;  // The matrix product.
  Term operator+(const Term& other) const;
  Term operator-(const Term& other) const;

 private:
  using Result = absl::StatusOr<Tensor>;

  Term then(absl::FunctionRef<Result(Context&, const Tensor&)> step) const;
  Term then(const Term& other,
            absl::FunctionRef<Result(Context&, const Tensor&, const Tensor&)> step) const;
  // `keeps` takes an element's row less its column.
  Term masked(absl::FunctionRef<prim::Expr(const prim::Expr&)> keeps, double otherwise = 0) const;

  Context* context_;
  Result value_;
};

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_ALGEBRA_H_
