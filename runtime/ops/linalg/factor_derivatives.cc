#include "sconce/runtime/ops/linalg/factor_derivatives.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/ops/linalg/algebra.h"

namespace sconce::ops::linalg {
namespace {

using prim::Expr;

Expr times(const Expr& a, const Expr& b) { return a * b; }
Expr over(const Expr& a, const Expr& b) { return a / b; }
Expr real_part(const Expr& x) { return prim::real(x); }

Term or_zeros(Context& context, const Tensor& gradient, const Tensor& of) {
  return {context, gradient.defined()
                       ? gradient
                       : prim::full(context, of.sizes(), 0, of.dtype(), of.device())};
}

absl::Status give(const Term& gradient, Tensor& result) {
  SCONCE_ASSIGN_OR_RETURN(result, gradient.value());
  return absl::OkStatus();
}

// x * inverse(adjoint(triangle)), for an upper one.
Term divide_by_adjoint(const Term& x, const Term& triangle) {
  return triangle.solve_triangle(kUpper, x.adjoint()).adjoint();
}

// Between each two values, the later less the earlier. The diagonal is 1, for use as a divisor.
Term gaps_of(const Term& values) {
  return (values.as_row() - values.as_column()).with_unit_diagonal();
}

Term permutation_of(Context& context, const Tensor& lu, const Tensor& pivots) {
  absl::StatusOr<Tensor> matrix = new_matrices(context, lu, lu.size(-2), lu.size(-2));
  const absl::Status status = matrix.ok()
                                  ? run_routine(context, unpack_pivots, 0, {lu, pivots}, {*matrix})
                                  : matrix.status();
  return {context, status.ok() ? std::move(matrix) : status};
}

}  // namespace

// The square corner has the usual formula. What lies beside or below it solves one of its
// triangles.
absl::Status of_lu(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results) {
  const Tensor& packed = launch.outputs[0];
  const int64_t m = packed.size(-2);
  const int64_t n = packed.size(-1);
  const int64_t k = shorter_side(packed);
  const Term lu(context, packed);
  const Term slopes = or_zeros(context, g[0], packed);
  const Term corner = lu.rows(0, k).columns(0, k);
  const Term lower_adjoint = corner.below_diagonal().with_unit_diagonal().adjoint();
  const Term upper = corner.upper_triangle();

  const Term right = lower_adjoint.solve_triangle(kUpper, slopes.rows(0, k).columns(k, n));
  const Term bottom = divide_by_adjoint(slopes.rows(k, m).columns(0, k), upper);
  const Term own = slopes.rows(0, k).columns(0, k);
  const Term of_lower = (own - right * lu.rows(0, k).columns(k, n).adjoint()).below_diagonal();
  const Term of_upper = (own - lu.rows(k, m).columns(0, k).adjoint() * bottom).upper_triangle();
  const Term middle =
      (lower_adjoint * of_lower).below_diagonal() + (of_upper * upper.adjoint()).upper_triangle();
  const Term square = divide_by_adjoint(lower_adjoint.solve_triangle(kUpper, middle), upper);
  return give(permutation_of(context, packed, launch.outputs[1]) *
                  (m > n ? square.above(bottom) : square.beside(right)),
              results[0]);
}

absl::Status of_lu_solution(Context& context, const Launch& launch, Tensors g,
                            absl::Span<Tensor> results) {
  const Tensor& pivots = launch.inputs[1];
  const auto options = static_cast<int>(launch.as<prim::HostRoutine>()->ints[0]);
  const Term lu(context, launch.inputs[0]);
  const Term x(context, launch.outputs[0]);
  const Term of_sides(context, run_solver(context, solve_with_lu, options ^ kAdjoint,
                                          launch.inputs[0], pivots, g[0]));
  const Term outer = (options & kAdjoint) != 0 ? x * of_sides.adjoint() : of_sides * x.adjoint();
  const Term of_product =
      (permutation_of(context, launch.inputs[0], pivots).adjoint() * outer).map([](const Expr& e) {
        return -e;
      });
  const Term of_lower = of_product * lu.upper_triangle().adjoint();
  const Term of_upper = lu.below_diagonal().with_unit_diagonal().adjoint() * of_product;
  SCONCE_RETURN_IF_ERROR(give(of_sides, results[2]));
  return give(of_lower.below_diagonal() + of_upper.upper_triangle(), results[0]);
}

// The columns past the square are adjoint(Q) times those of A.
absl::Status of_qr(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results) {
  const Tensor& a = launch.inputs[0];
  const int64_t n = a.size(-1);
  const int64_t k = shorter_side(a);
  Tensor orthogonal = launch.outputs[0];
  if (launch.outputs[1].size(-2) > k)
    return unimplemented(
        "the complete QR of a tall matrix has no gradient. Use the mode 'reduced'");
  if (!orthogonal.defined()) {
    SCONCE_ASSIGN_OR_RETURN(orthogonal, new_matrices(context, a, a.size(-2), k));
    SCONCE_ASSIGN_OR_RETURN(const Tensor again, new_matrices(context, a, k, n));
    SCONCE_RETURN_IF_ERROR(run_routine(context, split_qr, 0, {a}, {orthogonal, again}));
  }
  const Term q(context, orthogonal);
  const Term r = Term(context, launch.outputs[1]).columns(0, k);
  const Term of_r = or_zeros(context, g[1], launch.outputs[1]).upper_triangle();
  const Term of_q = or_zeros(context, g[0], orthogonal) +
                    Term(context, a).columns(k, n) * of_r.columns(k, n).adjoint();
  const Term mixed = r * of_r.columns(0, k).adjoint() - of_q.adjoint() * q;
  const Term hermitian = mixed.below_diagonal() + mixed.below_diagonal().adjoint() +
                         mixed.on_diagonal().map(real_part);
  return give(divide_by_adjoint(of_q + q * hermitian, r).beside(q * of_r.columns(k, n)),
              results[0]);
}

// As in PyTorch, the vectors past the shorter side count as constants.
absl::Status of_svd(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results) {
  const Tensor& a = launch.inputs[0];
  const int64_t k = shorter_side(a);
  std::array<Tensor, 3> factors = {launch.outputs[0], launch.outputs[1], launch.outputs[2]};
  if (!factors[0].defined()) {
    SCONCE_ASSIGN_OR_RETURN(factors, svd(context, a, Vectors::kReduced));
  }
  const Term u = Term(context, factors[0]).columns(0, k);
  const Term s(context, factors[1]);
  const Term vh = Term(context, factors[2]).rows(0, k);
  const Term through_values = u.map(or_zeros(context, g[1], factors[1]).as_row(), times) * vh;
  // The rest divides by the gaps between the values, which may be zero.
  if (!g[0].defined() && !g[2].defined()) return give(through_values, results[0]);

  const Term of_u = or_zeros(context, g[0], factors[0]).columns(0, k);
  const Term of_vh = or_zeros(context, g[2], factors[2]).rows(0, k);
  const Term left = u.adjoint() * of_u;
  const Term right = vh * of_vh.adjoint();
  const Term left_turn = left - left.adjoint();
  const Term turns =
      left_turn.map(s.as_row(), times) + (right - right.adjoint()).map(s.as_column(), times);
  Term middle = turns.off_diagonal()
                    .map(gaps_of(s), over)
                    .map((s.as_row() + s.as_column()).with_unit_diagonal(), over);
  if (is_complex(a.dtype()))
    middle = middle + left_turn.on_diagonal().map(s.as_row() + s.as_row(), over);
  Term sum = through_values + u * middle * vh;
  if (a.size(-2) > k) sum = sum + (of_u - u * left).map(s.as_row(), over) * vh;
  if (a.size(-1) > k) sum = sum + u * (of_vh - right.adjoint() * vh).map(s.as_column(), over);
  return give(sum, results[0]);
}

absl::Status of_pseudo_inverse(Context& context, const Launch& launch, Tensors g,
                               absl::Span<Tensor> results) {
  const Term a(context, launch.inputs[0]);
  const Term p(context, launch.outputs[0]);
  const Term turned = Term(context, g[0]).adjoint();
  const Term left = turned * p * p.adjoint();
  const Term right = p.adjoint() * p * turned;
  return give(left - a * (p * left) + right - right * p * a - (p * turned * p).adjoint(),
              results[0]);
}

absl::Status of_general_eigenproblem(Context& context, const Launch& launch, Tensors g,
                                     absl::Span<Tensor> results) {
  const Tensor& a = launch.inputs[0];
  std::array<Tensor, 2> found = {launch.outputs[0], launch.outputs[1]};
  if (!found[1].defined()) {
    SCONCE_ASSIGN_OR_RETURN(found[0], new_batch(context, a, {a.size(-1)}, found[0].dtype()));
    SCONCE_ASSIGN_OR_RETURN(found[1],
                            new_batch(context, a, {a.size(-1), a.size(-1)}, found[0].dtype()));
    SCONCE_RETURN_IF_ERROR(run_routine(context, general_eigen, 0, {a}, found));
  }
  const Term v(context, found[1]);
  Term middle =
      (or_zeros(context, {}, found[1]) + or_zeros(context, g[0], found[0]).as_row()).on_diagonal();
  if (g[1].defined()) {
    const Term turning = v.adjoint() * Term(context, g[1]);
    // The vectors have length 1, so nothing moves along them.
    const Term along = v.adjoint() * v.map(turning.diagonal_as_row().map(real_part), times);
    middle = middle + (turning - along)
                          .off_diagonal()
                          .map(gaps_of(Term(context, found[0])),
                               [](const Expr& x, const Expr& gap) { return x / prim::conj(gap); });
  }
  const Term slope = v.adjoint().solve(middle * v.adjoint());
  return give(is_complex(a.dtype()) ? slope : slope.map(real_part), results[0]);
}

}  // namespace sconce::ops::linalg
