// Inverses, determinants and square systems of equations.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops::linalg {
namespace {

TensorPair checked_inverse(Context& context, const Tensor& a) { return invert(context, a, true); }

// The determinant, and if `splits` its sign and the logarithm of its size.
TensorTriple determinants(Context& context, const Tensor& a, bool splits) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  std::array<Tensor, 3> results;
  SCONCE_ASSIGN_OR_RETURN(results[splits ? 1 : 0], new_batch(context, a, {}, a.dtype()));
  if (splits) {
    SCONCE_ASSIGN_OR_RETURN(results[2], new_batch(context, a, {}, real_dtype(a.dtype())));
  }
  SCONCE_RETURN_IF_ERROR(run_routine(context, determinant, 0, {a}, results));
  return results;
}

TensorTriple det(Context& context, const Tensor& a) { return determinants(context, a, false); }

TensorPair slogdet(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const auto results, determinants(context, a, true));
  return std::array{results[1], results[2]};
}

absl::StatusOr<Expr> logdet(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const auto parts, slogdet(context, a));
  return prim::log(parts[0]) + parts[1];
}

// The `info` of `a` alone, whose batch the other side of the equations may have widened.
absl::StatusOr<Tensor> own_info(Context& context, const Tensor& a, const Tensor& widened) {
  if (widened.sizes() == batch_of(a)) return widened;
  SCONCE_ASSIGN_OR_RETURN(Tensor info, new_batch(context, a, {}, DType::kInt32));
  SCONCE_RETURN_IF_ERROR(run_routine(context, factor_lu, 0, {a}, {{}, {}, info}));
  return info;
}

absl::StatusOr<Tensor> solve_left(Context& context, const Tensor& a, const Tensor& b, bool checks,
                                  Tensor* info) {
  return run_solver(context, solve_general, checks ? kChecks : 0, a, {}, b, info);
}

TensorPair solve(Context& context, const Tensor& a, const Tensor& b, bool left, bool checks) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  Tensor x;
  Tensor info;
  if (holds_vectors(a, b)) {
    SCONCE_REQUIRE(left, "with left=False, B must be matrices, not ", b);
    SCONCE_ASSIGN_OR_RETURN(x, prim::unsqueeze(context, b, -1));
    SCONCE_ASSIGN_OR_RETURN(x, solve_left(context, a, x, checks, &info));
    SCONCE_ASSIGN_OR_RETURN(x, prim::select(context, x, -1, 0));
    SCONCE_ASSIGN_OR_RETURN(x, column_major(context, x));
  } else if (left) {
    SCONCE_ASSIGN_OR_RETURN(x, solve_left(context, a, b, checks, &info));
  } else {
    SCONCE_ASSIGN_OR_RETURN(const Tensor system, transposed(context, a));
    SCONCE_ASSIGN_OR_RETURN(x, transposed(context, b));
    SCONCE_ASSIGN_OR_RETURN(x, solve_left(context, system, x, checks, &info));
    SCONCE_ASSIGN_OR_RETURN(x, transposed(context, x));
  }
  SCONCE_ASSIGN_OR_RETURN(info, own_info(context, a, info));
  return std::array{x, info};
}

TensorPair checked_solve(Context& context, const Tensor& a, const Tensor& b, bool left) {
  return solve(context, a, b, left, true);
}

TensorPair solve_and_factor(Context& context, const Tensor& b, const Tensor& a) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, solve_left(context, a, b, true, nullptr));
  SCONCE_ASSIGN_OR_RETURN(const Tensor each,
                          prim::expand(context, a, joined(batch_of(x), a.sizes().last(2))));
  SCONCE_ASSIGN_OR_RETURN(const Tensor lu, new_matrices(context, each, a.size(-1), a.size(-1)));
  // Only the gradient reads them.
  SCONCE_ASSIGN_OR_RETURN(const Tensor pivots,
                          new_batch(context, each, {a.size(-1)}, DType::kInt32));
  SCONCE_RETURN_IF_ERROR(run_routine(context, factor_lu, 0, {each}, {lu, pivots, {}}));
  return std::array{x, lu};
}

absl::StatusOr<Tensor> substitute(Context& context, const Tensor& a, const Tensor& b, bool upper,
                                  bool left, bool has_unit_diagonal) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  if (left) {
    const int options = (upper ? kUpper : 0) | (has_unit_diagonal ? kUnitDiagonal : 0);
    return run_solver(context, solve_triangular, options, a, {}, b);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor system, transposed(context, a));
  SCONCE_ASSIGN_OR_RETURN(Tensor x, transposed(context, b));
  SCONCE_ASSIGN_OR_RETURN(x, substitute(context, system, x, !upper, true, has_unit_diagonal));
  SCONCE_ASSIGN_OR_RETURN(x, transposed(context, x));
  return column_major(context, x);
}

TensorPair triangular_solve(Context& context, const Tensor& b, const Tensor& a, bool upper,
                            bool transposes, bool has_unit_diagonal) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor system, transposes ? transposed(context, a) : a);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor x, substitute(context, system, b, upper != transposes, true, has_unit_diagonal));
  SCONCE_ASSIGN_OR_RETURN(const Tensor copies, new_matrices(context, x, a.size(-1), a.size(-1)));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, copies, a));
  return std::array{x, copies};
}

absl::StatusOr<Tensor> cholesky_solve(Context& context, const Tensor& b, const Tensor& factor,
                                      bool upper) {
  SCONCE_RETURN_IF_ERROR(check_square(factor));
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, adjoint(context, factor));
  SCONCE_ASSIGN_OR_RETURN(const Tensor halfway,
                          run_solver(context, solve_triangular, 0, upper ? turned : factor, {}, b));
  return run_solver(context, solve_triangular, kUpper, upper ? factor : turned, {}, halfway);
}

absl::StatusOr<Tensor> cholesky_inverse(Context& context, const Tensor& factor, bool upper) {
  SCONCE_RETURN_IF_ERROR(check_square(factor));
  SCONCE_ASSIGN_OR_RETURN(const Tensor eye,
                          identity_like(context, factor, factor.size(-1), factor.size(-1)));
  return cholesky_solve(context, eye, factor, upper);
}

absl::Status check_pivots(const Tensor& factors, const Tensor& pivots) {
  SCONCE_RETURN_IF_ERROR(check_square(factors));
  SCONCE_REQUIRE(
      is_integer(pivots.dtype()) && pivots.sizes() == factors.sizes().first(factors.dim() - 1),
      "the factors ", factors, " need an integer pivot for each row, not ", pivots);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> lu_solve(Context& context, const Tensor& lu, const Tensor& pivots,
                                const Tensor& b, bool left, bool with_adjoint) {
  SCONCE_RETURN_IF_ERROR(check_pivots(lu, pivots));
  if (left) return run_solver(context, solve_with_lu, with_adjoint ? kAdjoint : 0, lu, pivots, b);
  SCONCE_ASSIGN_OR_RETURN(Tensor x, adjoint(context, b));
  SCONCE_ASSIGN_OR_RETURN(x, lu_solve(context, lu, pivots, x, true, !with_adjoint));
  return adjoint(context, x);
}

absl::StatusOr<Tensor> lu_solve_for(Context& context, const Tensor& b, const Tensor& lu,
                                    const Tensor& pivots) {
  return lu_solve(context, lu, pivots, b, true, false);
}

absl::StatusOr<Tensor> ldl_solve(Context& context, const Tensor& ld, const Tensor& pivots,
                                 const Tensor& b, bool is_hermitian) {
  SCONCE_RETURN_IF_ERROR(check_pivots(ld, pivots));
  return run_solver(context, solve_with_ldl, is_hermitian ? kHermitian : 0, ld, pivots, b);
}

// `a` with its first `rank` dimensions as the rows, and the others as the columns.
absl::StatusOr<Tensor> as_square(Context& context, const Tensor& a, int64_t rank) {
  const int64_t rows = product(a.sizes().first(rank));
  SCONCE_REQUIRE(rows == product(a.sizes().subspan(rank)), "the first ", rank, " sizes of ", a,
                 " must have the same product as the others");
  return prim::reshape(context, a, {rows, rows});
}

absl::StatusOr<Tensor> tensorinv(Context& context, const Tensor& a, int64_t rank) {
  SCONCE_REQUIRE(rank > 0 && rank <= a.dim(), "ind must be from 1 to ", a.dim(), ", not ", rank);
  SCONCE_ASSIGN_OR_RETURN(const Tensor square, as_square(context, a, rank));
  SCONCE_ASSIGN_OR_RETURN(const auto inverse, invert(context, square, true));
  return prim::reshape(context, inverse[0], joined(a.sizes().subspan(rank), a.sizes().first(rank)));
}

absl::StatusOr<Tensor> tensorsolve(Context& context, const Tensor& a, const Tensor& b,
                                   OptionalInts moved) {
  SCONCE_REQUIRE(b.dim() <= a.dim(), b, " has more dimensions than ", a);
  SCONCE_ASSIGN_OR_RETURN(const Shape last, wrap_dims(moved ? Ints(*moved) : Ints(), a.dim()));
  Shape order;
  for (int64_t d = 0; d < a.dim(); ++d) {
    if (std::count(last.begin(), last.end(), d) == 0) order.push_back(d);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor system, prim::permute(context, a, joined(order, last)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor square, as_square(context, system, b.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor flat, prim::reshape(context, b, {b.numel()}));
  SCONCE_ASSIGN_OR_RETURN(const auto solution, checked_solve(context, square, flat, true));
  return prim::reshape(context, solution[0], system.sizes().subspan(b.dim()));
}

constexpr OpDef kOps[] = {
    define_op<invert>("aten::linalg_inv_ex(Tensor A, *, bool check_errors=False) "
                      "-> (Tensor inverse, Tensor info)"),
    define_leading<checked_inverse>("aten::linalg_inv(Tensor A) -> Tensor"),
    define_leading<checked_inverse>("aten::inverse(Tensor self) -> Tensor"),

    define_leading<det>("aten::linalg_det(Tensor A) -> Tensor"),
    define_leading<det>("aten::det(Tensor self) -> Tensor"),
    define_op<slogdet>("aten::linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)"),
    define_op<slogdet>("aten::slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)"),
    define_op<logdet>("aten::logdet(Tensor self) -> Tensor"),

    define_op<solve>("aten::linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, "
                     "bool check_errors=False) -> (Tensor result, Tensor info)"),
    define_leading<checked_solve>(
        "aten::linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor"),
    define_op<solve_and_factor>(
        "aten::solve(Tensor self, Tensor A) -> (Tensor solution, Tensor LU)"),
    define_alias("aten::gesv", "aten::solve"),
    define_op<substitute>("aten::linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, "
                          "bool left=True, bool unitriangular=False) -> Tensor"),
    define_op<triangular_solve>(
        "aten::triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, "
        "bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)"),
    define_alias("aten::trtrs", "aten::triangular_solve"),
    define_op<cholesky_solve>(
        "aten::cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor"),
    define_op<cholesky_solve>("aten::potrs(Tensor self, Tensor input2, bool upper=True) -> Tensor"),
    define_op<cholesky_inverse>("aten::cholesky_inverse(Tensor self, bool upper=False) -> Tensor"),
    define_op<cholesky_inverse>("aten::potri(Tensor self, bool upper=True) -> Tensor"),
    define_op<lu_solve>("aten::linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, "
                        "bool left=True, bool adjoint=False) -> Tensor"),
    define_op<lu_solve_for>(
        "aten::lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor"),
    define_op<ldl_solve>("aten::linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, "
                         "bool hermitian=False) -> Tensor"),

    define_op<tensorinv>("aten::linalg_tensorinv(Tensor self, int ind=2) -> Tensor"),
    define_op<tensorsolve>(
        "aten::linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor"),
};

}  // namespace

OpDefs solving_ops() { return kOps; }

}  // namespace sconce::ops::linalg
