// Singular value and eigenvalue decompositions, and the matrix exponential.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops::linalg {
namespace {

TensorTriple linalg_svd(Context& context, const Tensor& a, bool is_full) {
  return svd(context, a, is_full ? Vectors::kFull : Vectors::kReduced);
}

absl::StatusOr<Tensor> svdvals(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const auto factors, svd(context, a, Vectors::kNone));
  return factors[1];
}

absl::StatusOr<Tensor> zero_squares(Context& context, const Tensor& a, int64_t side) {
  return prim::full(context, joined(batch_of(a), {side, side}), 0, a.dtype(), a.device());
}

// torch.svd gives V rather than Vh, and zeros for vectors that are not wanted.
TensorTriple svd_with_v(Context& context, const Tensor& a, bool is_reduced, bool wants_vectors) {
  SCONCE_ASSIGN_OR_RETURN(auto factors, wants_vectors ? linalg_svd(context, a, !is_reduced)
                                                      : svd(context, a, Vectors::kNone));
  auto& [u, values, v] = factors;
  if (!wants_vectors) {
    SCONCE_ASSIGN_OR_RETURN(u, zero_squares(context, a, a.size(-2)));
    SCONCE_ASSIGN_OR_RETURN(v, zero_squares(context, a, a.size(-1)));
  }
  SCONCE_ASSIGN_OR_RETURN(v, adjoint(context, v));
  return factors;
}

template <bool kWantsVectors>
TensorPair eigh_of_triangle(Context& context, const Tensor& a, std::string_view triangle) {
  const bool upper = triangle == "U" || triangle == "u";
  SCONCE_REQUIRE(upper || triangle == "L" || triangle == "l", "UPLO must be 'L' or 'U', not '",
                 triangle, "'");
  return eigh(context, a, upper, kWantsVectors);
}

TensorPair symeig(Context& context, const Tensor& a, bool wants_vectors, bool upper) {
  SCONCE_ASSIGN_OR_RETURN(auto results, eigh(context, a, upper, wants_vectors));
  if (!wants_vectors) {
    SCONCE_ASSIGN_OR_RETURN(results[1], nothing_like(context, a));
  }
  return results;
}

template <bool kWantsVectors>
TensorPair eig(Context& context, const Tensor& a) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  const int64_t n = a.size(-1);
  const DType dtype = complex_dtype(a.dtype());
  std::array<Tensor, 2> results;
  SCONCE_ASSIGN_OR_RETURN(results[0], new_batch(context, a, {n}, dtype));
  if (kWantsVectors) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor rows, new_batch(context, a, {n, n}, dtype));
    SCONCE_ASSIGN_OR_RETURN(results[1], transposed(context, rows));
  }
  SCONCE_RETURN_IF_ERROR(run_routine(context, general_eigen, 0, {a}, results));
  return results;
}

// The removed torch.eig. For a real matrix each value is two numbers, and two conjugate vectors are
// given as the real and the imaginary part of the first.
TensorPair eig_in_real_numbers(Context& context, const Tensor& a, bool wants_vectors) {
  SCONCE_REQUIRE(a.dim() == 2, "expected one matrix, not ", a);
  SCONCE_ASSIGN_OR_RETURN(auto results,
                          wants_vectors ? eig<true>(context, a) : eig<false>(context, a));
  auto& [values, vectors] = results;
  if (!wants_vectors) {
    SCONCE_ASSIGN_OR_RETURN(vectors, nothing_like(context, a));
  }
  if (is_complex(a.dtype())) return results;
  SCONCE_ASSIGN_OR_RETURN(values, prim::view_as_real(context, values));
  if (!wants_vectors) return results;
  SCONCE_ASSIGN_OR_RETURN(const Tensor imaginary, prim::select(context, values, 1, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_second, prim::evaluate(context, Expr(imaginary) < 0));
  const Expr packed = prim::where(is_second, -prim::imag(vectors), vectors);
  SCONCE_ASSIGN_OR_RETURN(vectors, prim::evaluate(context, prim::real(packed)));
  return results;
}

absl::StatusOr<Tensor> matrix_exp(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor a, prim::to_dtype(context, x, compute_dtype(x.dtype())));
  SCONCE_RETURN_IF_ERROR(check_square(a));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, x.sizes(), x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(run_routine(context, exponential, 0, {a}, {result}));
  return result;
}

constexpr OpDef kOps[] = {
    define_op<linalg_svd>("aten::linalg_svd(Tensor A, bool full_matrices=True, *, "
                          "str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)"),
    define_op<svdvals>("aten::linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor"),
    define_op<svd_with_v>("aten::svd(Tensor self, bool some=True, bool compute_uv=True) "
                          "-> (Tensor U, Tensor S, Tensor V)"),

    define_op<eigh_of_triangle<true>>("aten::linalg_eigh(Tensor self, str UPLO=\"L\") "
                                      "-> (Tensor eigenvalues, Tensor eigenvectors)"),
    define_leading<eigh_of_triangle<false>>(
        "aten::linalg_eigvalsh(Tensor self, str UPLO=\"L\") -> Tensor"),
    define_op<symeig>("aten::symeig(Tensor self, bool eigenvectors=False, bool upper=True) "
                      "-> (Tensor eigenvalues, Tensor eigenvectors)"),
    define_op<eig<true>>(
        "aten::linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)"),
    define_leading<eig<false>>("aten::linalg_eigvals(Tensor self) -> Tensor"),
    define_alias("aten::_linalg_eigvals", "aten::linalg_eigvals"),
    define_op<eig_in_real_numbers>("aten::eig(Tensor self, bool eigenvectors=False) "
                                   "-> (Tensor eigenvalues, Tensor eigenvectors)"),

    define_op<matrix_exp>("aten::linalg_matrix_exp(Tensor self) -> Tensor"),
    define_alias("aten::matrix_exp", "aten::linalg_matrix_exp"),
};

}  // namespace

OpDefs spectrum_ops() { return kOps; }

}  // namespace sconce::ops::linalg
