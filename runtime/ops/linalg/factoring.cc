// LU, Cholesky, LDL and QR.
#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops::linalg {
namespace {

// The packed factors, the pivots and `info`.
TensorTriple factor_with_pivots(Context& context, Routine routine, int options, const Tensor& a) {
  std::array<Tensor, 3> results;
  SCONCE_ASSIGN_OR_RETURN(results[0], new_matrices(context, a, a.size(-2), a.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(results[1], new_batch(context, a, {shorter_side(a)}, DType::kInt32));
  SCONCE_ASSIGN_OR_RETURN(results[2], new_batch(context, a, {}, DType::kInt32));
  SCONCE_RETURN_IF_ERROR(run_routine(context, routine, options, {a}, results));
  return results;
}

TensorTriple lu_factor(Context& context, const Tensor& a, bool pivots, bool checks) {
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  SCONCE_REQUIRE(pivots, "LU without pivoting is not supported; pass pivot=True");
  return factor_with_pivots(context, factor_lu, checks ? kChecks : 0, a);
}

TensorTriple checked_lu_factor(Context& context, const Tensor& a, bool pivots) {
  return lu_factor(context, a, pivots, true);
}

TensorTriple unchecked_lu_factor(Context& context, const Tensor& a, bool pivots) {
  return lu_factor(context, a, pivots, false);
}

absl::StatusOr<Tensor> below_diagonal(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor columns,
                          prim::sequence(context, a.size(-1), 0, 1, DType::kInt64, a.device()));
  SCONCE_ASSIGN_OR_RETURN(Tensor rows,
                          prim::sequence(context, a.size(-2), 0, 1, DType::kInt64, a.device()));
  SCONCE_ASSIGN_OR_RETURN(rows, prim::unsqueeze(context, rows, 1));
  return prim::evaluate(context, Expr(columns) < rows);
}

// The first `rows` rows of `a` with zeros below the diagonal.
absl::StatusOr<Tensor> upper_part(Context& context, const Tensor& a, int64_t rows) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor top, prim::narrow(context, a, -2, 0, rows));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_below, below_diagonal(context, top));
  SCONCE_ASSIGN_OR_RETURN(Tensor part, new_matrices(context, a, rows, a.size(-1)));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, prim::where(is_below, 0, top), part));
  return part;
}

absl::StatusOr<Tensor> unit_lower_part(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, transposed(context, a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor part, upper_part(context, turned, shorter_side(a)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::diagonal(context, part, 0, -2, -1));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, line, 1));
  return transposed(context, part);
}

TensorTriple lu_unpack(Context& context, const Tensor& lu, const Tensor& pivots, bool wants_factors,
                       bool wants_permutation) {
  SCONCE_RETURN_IF_ERROR(check_matrices(lu));
  std::array<Tensor, 3> results;
  auto& [permutation, lower, upper] = results;
  for (Tensor& result : results) {
    SCONCE_ASSIGN_OR_RETURN(result, nothing_like(context, lu));
  }
  if (wants_permutation) {
    SCONCE_REQUIRE(is_integer(pivots.dtype()) &&
                       pivots.sizes() == Ints(joined(batch_of(lu), {shorter_side(lu)})),
                   "the pivots ", pivots, " do not belong to the factors ", lu);
    SCONCE_ASSIGN_OR_RETURN(permutation,
                            new_batch(context, lu, {lu.size(-2), lu.size(-2)}, lu.dtype()));
    SCONCE_RETURN_IF_ERROR(run_routine(context, unpack_pivots, 0, {lu, pivots}, {permutation}));
  }
  if (wants_factors) {
    SCONCE_ASSIGN_OR_RETURN(lower, unit_lower_part(context, lu));
    SCONCE_ASSIGN_OR_RETURN(upper, upper_part(context, lu, shorter_side(lu)));
    SCONCE_ASSIGN_OR_RETURN(upper, prim::contiguous(context, upper));
  }
  return results;
}

TensorTriple lu(Context& context, const Tensor& a, bool pivots) {
  SCONCE_ASSIGN_OR_RETURN(const auto packed, lu_factor(context, a, pivots, false));
  return lu_unpack(context, packed[0], packed[1], true, true);
}

TensorTriple ldl_factor(Context& context, const Tensor& a, bool is_hermitian, bool checks) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  return factor_with_pivots(context, factor_ldl,
                            (is_hermitian ? kHermitian : 0) | (checks ? kChecks : 0), a);
}

TensorTriple checked_ldl_factor(Context& context, const Tensor& a, bool is_hermitian) {
  return ldl_factor(context, a, is_hermitian, true);
}

// The upper factor of a matrix is the transposed lower factor of its transpose.
TensorPair cholesky(Context& context, const Tensor& a, bool upper, bool checks) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor factor, new_matrices(context, a, a.size(-1), a.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor info, new_batch(context, a, {}, DType::kInt32));
  SCONCE_ASSIGN_OR_RETURN(const Tensor source, upper ? transposed(context, a) : a);
  SCONCE_ASSIGN_OR_RETURN(const Tensor lower, upper ? transposed(context, factor) : factor);
  SCONCE_RETURN_IF_ERROR(
      run_routine(context, factor_cholesky, checks ? kChecks : 0, {source}, {lower, info}));
  return std::array{factor, info};
}

TensorPair checked_cholesky(Context& context, const Tensor& a, bool upper) {
  return cholesky(context, a, upper, true);
}

absl::StatusOr<Tensor> multiply_by_q(Context& context, const Tensor& reflectors, const Tensor& tau,
                                     const Tensor& b, bool left, bool with_adjoint) {
  SCONCE_RETURN_IF_ERROR(check_matrices(reflectors));
  SCONCE_REQUIRE(tau.dtype() == reflectors.dtype() && tau.dim() == reflectors.dim() - 1 &&
                     tau.sizes().first(tau.dim() - 1) == batch_of(reflectors) &&
                     tau.size(-1) <= shorter_side(reflectors),
                 "tau ", tau, " does not fit the reflectors ", reflectors);
  if (left) return run_solver(context, multiply_q, with_adjoint ? kAdjoint : 0, reflectors, tau, b);
  SCONCE_ASSIGN_OR_RETURN(Tensor x, adjoint(context, b));
  SCONCE_ASSIGN_OR_RETURN(x, multiply_by_q(context, reflectors, tau, x, true, !with_adjoint));
  SCONCE_ASSIGN_OR_RETURN(x, adjoint(context, x));
  return column_major(context, x);
}

absl::StatusOr<Tensor> first_columns_of_q(Context& context, const Tensor& reflectors,
                                          const Tensor& tau, int64_t columns) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor eye,
                          identity_like(context, reflectors, reflectors.size(-2), columns));
  return multiply_by_q(context, reflectors, tau, eye, true, false);
}

absl::StatusOr<Tensor> householder_product(Context& context, const Tensor& reflectors,
                                           const Tensor& tau) {
  SCONCE_RETURN_IF_ERROR(check_matrices(reflectors));
  SCONCE_REQUIRE(reflectors.size(-2) >= reflectors.size(-1), "the reflectors ", reflectors,
                 " have more columns than rows");
  return first_columns_of_q(context, reflectors, tau, reflectors.size(-1));
}

TensorPair qr(Context& context, const Tensor& a, std::string_view mode) {
  SCONCE_REQUIRE(mode == "reduced" || mode == "complete" || mode == "r",
                 "the mode must be 'reduced', 'complete' or 'r', not '", mode, "'");
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  const int64_t inner = mode == "complete" ? a.size(-2) : shorter_side(a);
  SCONCE_ASSIGN_OR_RETURN(const Tensor q, mode == "r"
                                              ? nothing_like(context, a)
                                              : new_matrices(context, a, a.size(-2), inner));
  SCONCE_ASSIGN_OR_RETURN(const Tensor r, new_matrices(context, a, inner, a.size(-1)));
  SCONCE_RETURN_IF_ERROR(run_routine(context, split_qr, 0, {a}, {mode == "r" ? Tensor() : q, r}));
  return std::array{q, r};
}

TensorPair qr_by_flag(Context& context, const Tensor& a, bool is_reduced) {
  return qr(context, a, is_reduced ? "reduced" : "complete");
}

// For a wide matrix: the solution of least norm, and the packed LQ factors.
TensorPair underdetermined_by_qr(Context& context, const Tensor& b, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor tall, transposed(context, a));
  SCONCE_ASSIGN_OR_RETURN(const auto packed, householder_qr(context, tall));
  SCONCE_ASSIGN_OR_RETURN(const Tensor lq, transposed(context, packed[0]));
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::narrow(context, lq, -1, 0, a.size(-2)));
  SCONCE_ASSIGN_OR_RETURN(x, run_solver(context, solve_triangular, 0, x, {}, b));
  SCONCE_ASSIGN_OR_RETURN(x, prim::pad(context, x, {0, 0, 0, a.size(-1) - a.size(-2)}));
  SCONCE_ASSIGN_OR_RETURN(x, multiply_by_q(context, packed[0], packed[1], x, true, false));
  return std::array{x, lq};
}

// The removed torch.lstsq. Below the solution lie rows whose squares add up to the residuals.
TensorPair least_squares_by_qr(Context& context, const Tensor& sides, const Tensor& a) {
  SCONCE_REQUIRE(a.dim() == 2 && is_floating(a.dtype()), "expected one real matrix, not ", a);
  SCONCE_ASSIGN_OR_RETURN(const Tensor b,
                          sides.dim() == 1 ? prim::unsqueeze(context, sides, 1) : sides);
  if (a.size(0) < a.size(1)) return underdetermined_by_qr(context, b, a);
  SCONCE_ASSIGN_OR_RETURN(const auto packed, householder_qr(context, a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor x,
                          multiply_by_q(context, packed[0], packed[1], b, true, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor r, prim::narrow(context, packed[0], -2, 0, a.size(1)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor top, prim::narrow(context, x, -2, 0, a.size(1)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor solved,
                          run_solver(context, solve_triangular, kUpper, r, {}, top));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, top, solved));
  return std::array{x, packed[0]};
}

constexpr OpDef kOps[] = {
    define_op<lu_factor>("aten::linalg_lu_factor_ex(Tensor A, *, bool pivot=True, "
                         "bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)"),
    define_leading<checked_lu_factor, 2>(
        "aten::linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)"),
    define_op<unchecked_lu_factor>(
        "aten::_lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) "
        "-> (Tensor LU, Tensor pivots, Tensor info)"),
    define_op<lu_unpack>("aten::lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, "
                         "bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)"),
    define_op<lu>(
        "aten::linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)"),

    define_op<ldl_factor>("aten::linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, "
                          "bool check_errors=False) -> (Tensor LD, Tensor pivots, Tensor info)"),
    define_leading<checked_ldl_factor, 2>("aten::linalg_ldl_factor(Tensor self, *, "
                                          "bool hermitian=False) -> (Tensor LD, Tensor pivots)"),

    define_op<cholesky>("aten::linalg_cholesky_ex(Tensor self, *, bool upper=False, "
                        "bool check_errors=False) -> (Tensor L, Tensor info)"),
    define_leading<checked_cholesky>(
        "aten::linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor"),
    define_leading<checked_cholesky>("aten::cholesky(Tensor self, bool upper=False) -> Tensor"),
    define_leading<checked_cholesky>("aten::potrf(Tensor self, bool upper=True) -> Tensor"),

    define_op<qr>("aten::linalg_qr(Tensor A, str mode=\"reduced\") -> (Tensor Q, Tensor R)"),
    define_op<qr_by_flag>("aten::qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)"),
    define_op<householder_qr>("aten::geqrf(Tensor self) -> (Tensor a, Tensor tau)"),
    define_op<householder_product>(
        "aten::linalg_householder_product(Tensor input, Tensor tau) -> Tensor"),
    define_op<householder_product>("aten::orgqr(Tensor self, Tensor input2) -> Tensor"),
    define_op<multiply_by_q>("aten::ormqr(Tensor self, Tensor input2, Tensor input3, "
                             "bool left=True, bool transpose=False) -> Tensor"),
    define_op<least_squares_by_qr>(
        "aten::lstsq(Tensor self, Tensor A) -> (Tensor solution, Tensor QR)"),
    define_alias("aten::gels", "aten::lstsq"),
};

}  // namespace

OpDefs factoring_ops() { return kOps; }

}  // namespace sconce::ops::linalg
