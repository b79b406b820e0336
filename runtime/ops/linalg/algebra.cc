#include "sconce/runtime/ops/linalg/algebra.h"

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/view.h"

namespace sconce::ops::linalg {

using prim::Expr;

Term Term::then(absl::FunctionRef<Result(Context&, const Tensor&)> step) const {
  return value_.ok() ? Term(*context_, step(*context_, *value_)) : *this;
}

Term Term::then(const Term& other,
                absl::FunctionRef<Result(Context&, const Tensor&, const Tensor&)> step) const {
  return other.value_.ok() ? then([&](Context& context, const Tensor& a) {
    return step(context, a, *other.value_);
  })
                           : other;
}

Term Term::masked(absl::FunctionRef<Expr(const Expr&)> keeps, double otherwise) const {
  return then([&](Context& context, const Tensor& a) -> Result {
    const auto positions = [&](int64_t dim) {
      return Term(context, prim::sequence(context, a.size(dim), 0, 1, DType::kInt64, a.device()));
    };
    const Term is_kept = positions(-2).as_column().map(
        positions(-1), [&](const Expr& row, const Expr& column) { return keeps(row - column); });
    return map(is_kept, [&](const Expr& x, const Expr& mask) { return where(mask, x, otherwise); })
        .value_;
  });
}

Term Term::adjoint() const { return then(linalg::adjoint); }

Term Term::rows(int64_t first, int64_t end) const {
  return then([&](Context& context, const Tensor& a) {
    return prim::narrow(context, a, -2, first, end - first);
  });
}

Term Term::columns(int64_t first, int64_t end) const {
  return then([&](Context& context, const Tensor& a) {
    return prim::narrow(context, a, -1, first, end - first);
  });
}

Term Term::below_diagonal() const {
  return masked([](const Expr& depth) { return depth > 0; });
}

Term Term::on_diagonal() const {
  return masked([](const Expr& depth) { return equal(depth, 0); });
}

Term Term::upper_triangle() const {
  return masked([](const Expr& depth) { return depth <= 0; });
}

Term Term::off_diagonal() const {
  return masked([](const Expr& depth) { return not_equal(depth, 0); });
}

Term Term::with_unit_diagonal() const {
  return masked([](const Expr& depth) { return not_equal(depth, 0); }, 1);
}

Term Term::as_row() const {
  return then([](Context& context, const Tensor& a) { return prim::unsqueeze(context, a, -2); });
}

Term Term::as_column() const {
  return then([](Context& context, const Tensor& a) { return prim::unsqueeze(context, a, -1); });
}

Term Term::diagonal_as_row() const {
  return then([](Context& context, const Tensor& a) {
           return prim::diagonal(context, a, 0, -2, -1);
         })
      .as_row();
}

Term Term::solve(const Term& b) const {
  return then(b, [](Context& context, const Tensor& a, const Tensor& sides) {
    return run_solver(context, solve_general, 0, a, {}, sides);
  });
}

Term Term::solve_triangle(int options, const Term& b) const {
  return then(b, [&](Context& context, const Tensor& a, const Tensor& sides) {
    return run_solver(context, solve_triangular, options, a, {}, sides);
  });
}

Term Term::beside(const Term& right) const {
  return then(right, [](Context& context, const Tensor& a, const Tensor& b) {
    return prim::cat(context, {a, b}, -1);
  });
}

Term Term::above(const Term& bottom) const {
  return then(bottom, [](Context& context, const Tensor& a, const Tensor& b) {
    return prim::cat(context, {a, b}, -2);
  });
}

Term Term::map(absl::FunctionRef<Expr(const Expr&)> formula) const {
  return then(
      [&](Context& context, const Tensor& a) { return prim::evaluate(context, formula(a)); });
}

Term Term::map(const Term& other, absl::FunctionRef<Expr(const Expr&, const Expr&)> formula) const {
  return then(other, [&](Context& context, const Tensor& a, const Tensor& b) {
    return prim::evaluate(context, formula(a, b));
  });
}

Term Term::operator*(const Term& right) const {
  return then(right, [](Context& context, const Tensor& a, const Tensor& b) {
    return prim::matmul(context, a, b);
  });
}

Term Term::operator+(const Term& other) const {
  return map(other, [](const Expr& a, const Expr& b) { return a + b; });
}

Term Term::operator-(const Term& other) const {
  return map(other, [](const Expr& a, const Expr& b) { return a - b; });
}

}  // namespace sconce::ops::linalg
