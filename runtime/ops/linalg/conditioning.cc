// What depends on the sizes of singular values: norms, condition numbers, ranks, pseudo-inverses
// and least squares.
#include <algorithm>
#include <cmath>
#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/linalg/singular_values.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops::linalg {
namespace {

using OptionalDType = const std::optional<DType>&;
using OptionalDouble = const std::optional<double>&;
using prim::Reduce;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

absl::StatusOr<Tensor> norm_by_order(Context& context, const Tensor& x, double order, Ints dims,
                                     bool keepdim, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor a, prim::to_dtype(context, x, dtype.value_or(x.dtype())));
  return matrix_norm(context, a, order, dims, keepdim);
}

absl::StatusOr<Tensor> norm_by_name(Context& context, const Tensor& x, std::string_view name,
                                    Ints dims, bool keepdim, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor a, prim::to_dtype(context, x, dtype.value_or(x.dtype())));
  return named_matrix_norm(context, a, name, dims, keepdim);
}

absl::StatusOr<Tensor> nuclear_norm_over(Context& context, const Tensor& x, Ints dims,
                                         bool keepdim) {
  return named_matrix_norm(context, x, "nuc", dims, keepdim);
}

absl::StatusOr<Tensor> nuclear_norm(Context& context, const Tensor& x, bool keepdim) {
  return nuclear_norm_over(context, x, {-2, -1}, keepdim);
}

// The norm of each matrix times that of its inverse, which for a singular one is infinite.
absl::StatusOr<Expr> condition_in(Context& context, const Tensor& a,
                                  absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> norm) {
  SCONCE_ASSIGN_OR_RETURN(const auto inverted, invert(context, a, false));
  const auto& [inverse, info] = inverted;
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_singular, prim::evaluate(context, Expr(info) > 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor each,
                          prim::view(context, is_singular, joined(info.sizes(), {1, 1})));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, prim::where(each, 0, inverse), inverse));
  SCONCE_ASSIGN_OR_RETURN(const Tensor own, norm(a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor other, norm(inverse));
  return prim::where(is_singular, kInfinity, Expr(own) * other);
}

absl::StatusOr<Expr> cond(Context& context, const Tensor& a, OptionalDouble given) {
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  const double order = given.value_or(2);
  if (a.numel() == 0) return prim::full(context, batch_of(a), 0, real_dtype(a.dtype()), a.device());
  if (std::abs(order) != 2) {
    return condition_in(context, a, [&](const Tensor& x) {
      return matrix_norm(context, x, order, {-2, -1}, false);
    });
  }
  SCONCE_ASSIGN_OR_RETURN(const auto factors, svd(context, a, Vectors::kNone));
  SCONCE_ASSIGN_OR_RETURN(const Tensor largest, prim::select(context, factors[1], -1, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor smallest, prim::select(context, factors[1], -1, -1));
  return order > 0 ? Expr(largest) / smallest : Expr(smallest) / largest;
}

absl::StatusOr<Expr> cond_by_name(Context& context, const Tensor& a, std::string_view name) {
  return condition_in(context, a, [&](const Tensor& x) {
    return named_matrix_norm(context, x, name, {-2, -1}, false);
  });
}

// Singular values count as zero up to the larger of the two. Each is None, a number, or a tensor
// with one for each matrix.
struct Tolerance {
  Value absolute;
  Value relative;  // To the largest value.
  bool is_hermitian;
};

absl::StatusOr<Expr> tolerance_for_values(Context& context, const Value& given,
                                          const Expr& otherwise) {
  if (given.is_none()) return otherwise;
  if (Unbox<double>::accepts(given)) return Expr(Unbox<double>::get(given));
  if (!Unbox<Tensor>::accepts(given)) return wrong_arguments();
  const Tensor& each = given.as_tensor();
  SCONCE_REQUIRE(!is_complex(each.dtype()), "a tolerance must be real, not ", each);
  return each.dim() == 0 ? each : prim::unsqueeze(context, each, -1);
}

// `a` is u * diag(values) * vh, and `kept` marks the values that count.
struct Spectrum {
  Tensor u;
  Tensor values;
  Tensor vh;
  Tensor kept;
};

absl::StatusOr<Tensor> mark_kept(Context& context, const Tensor& a, const Tensor& values,
                                 const Tolerance& tolerance) {
  if (values.size(-1) == 0) return prim::to_dtype(context, values, DType::kBool);
  const double epsilon = values.dtype() == DType::kFloat32 ? std::numeric_limits<float>::epsilon()
                                                           : std::numeric_limits<double>::epsilon();
  const double rounding = epsilon * static_cast<double>(std::max(a.size(-2), a.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(const Expr absolute,
                          tolerance_for_values(context, tolerance.absolute, 0));
  SCONCE_ASSIGN_OR_RETURN(
      const Expr relative,
      tolerance_for_values(context, tolerance.relative, prim::where(absolute > 0, 0, rounding)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor largest,
                          prim::vector_norm(context, values, kInfinity, {-1}, true));
  return prim::evaluate(context, prim::abs(values) > prim::maximum(absolute, relative * largest));
}

absl::StatusOr<Spectrum> spectrum_of(Context& context, const Tensor& a, const Tolerance& tolerance,
                                     Vectors vectors) {
  Spectrum spectrum;
  if (tolerance.is_hermitian) {
    const bool wants_vectors = vectors != Vectors::kNone;
    SCONCE_ASSIGN_OR_RETURN(const auto pairs, eigh(context, a, false, wants_vectors));
    spectrum = {pairs[1], pairs[0]};
    SCONCE_ASSIGN_OR_RETURN(spectrum.vh, wants_vectors ? adjoint(context, spectrum.u) : Tensor());
  } else {
    SCONCE_ASSIGN_OR_RETURN(const auto factors, svd(context, a, vectors));
    spectrum = {factors[0], factors[1], factors[2]};
  }
  SCONCE_ASSIGN_OR_RETURN(spectrum.kept, mark_kept(context, a, spectrum.values, tolerance));
  return spectrum;
}

absl::StatusOr<Tensor> pseudo_inverse(Context& context, const Tensor& a, const Spectrum& spectrum) {
  SCONCE_ASSIGN_OR_RETURN(
      Tensor scales,
      prim::evaluate(context, prim::where(spectrum.kept, 1 / Expr(spectrum.values), 0)));
  SCONCE_ASSIGN_OR_RETURN(scales, prim::unsqueeze(context, scales, -2));
  SCONCE_ASSIGN_OR_RETURN(Tensor v, adjoint(context, spectrum.vh));
  SCONCE_ASSIGN_OR_RETURN(v, prim::evaluate(context, Expr(v) * scales));
  SCONCE_ASSIGN_OR_RETURN(const Tensor uh, adjoint(context, spectrum.u));
  SCONCE_ASSIGN_OR_RETURN(const Tensor inverse, prim::matmul(context, v, uh));
  if (!is_tracked(inverse)) return inverse;
  // The factors have no gradient where singular values are equal or zero, but their product has.
  SCONCE_ASSIGN_OR_RETURN(const Tensor result,
                          prim::empty(context, inverse.sizes(), inverse.dtype(), inverse.device()));
  SCONCE_RETURN_IF_ERROR(
      run_routine(context, adopt_pseudo_inverse, 0, {a, detached(inverse)}, {result}));
  return result;
}

absl::StatusOr<Tensor> pinv(Context& context, const Tensor& a, const Value& absolute,
                            const Value& relative, bool is_hermitian) {
  SCONCE_ASSIGN_OR_RETURN(
      const Spectrum spectrum,
      spectrum_of(context, a, {absolute, relative, is_hermitian}, Vectors::kReduced));
  return pseudo_inverse(context, a, spectrum);
}

absl::StatusOr<Tensor> pinv_by_ratio(Context& context, const Tensor& a, const Value& relative,
                                     bool is_hermitian) {
  return pinv(context, a, Value(), relative, is_hermitian);
}

absl::StatusOr<Tensor> pinverse(Context& context, const Tensor& a, const Value& relative) {
  return pinv(context, a, Value(), relative, false);
}

absl::StatusOr<Tensor> rank(Context& context, const Tensor& a, const Value& absolute,
                            const Value& relative, bool is_hermitian) {
  SCONCE_ASSIGN_OR_RETURN(
      const Spectrum spectrum,
      spectrum_of(context, a, {absolute, relative, is_hermitian}, Vectors::kNone));
  return prim::reduce(context, Reduce::kSum, spectrum.kept, {-1});
}

absl::StatusOr<Tensor> rank_above(Context& context, const Tensor& a, const Value& absolute,
                                  bool is_hermitian) {
  return rank(context, a, absolute, absolute.is_none() ? Value() : Value(0.0), is_hermitian);
}

absl::StatusOr<Tensor> default_rank(Context& context, const Tensor& a, bool is_hermitian) {
  return rank(context, a, Value(), Value(), is_hermitian);
}

absl::StatusOr<Tensor> squared_residuals(Context& context, const Tensor& a, const Tensor& x,
                                         const Tensor& b) {
  SCONCE_ASSIGN_OR_RETURN(Tensor errors, prim::matmul(context, a, x));
  SCONCE_ASSIGN_OR_RETURN(errors, prim::evaluate(context, prim::abs(Expr(errors) - b)));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(errors) * errors, errors));
  return prim::reduce(context, Reduce::kSum, errors, {-2});
}

// LAPACK's drivers give residuals for tall matrices, and those with ranks only if all are full.
absl::StatusOr<bool> gives_residuals(Context& context, const Tensor& a, std::string_view driver,
                                     const Tensor& kept) {
  if (a.size(-2) <= a.size(-1) || driver == "gelsy") return false;
  if (driver == "gels") return true;
  SCONCE_ASSIGN_OR_RETURN(const Tensor all, prim::reduce(context, Reduce::kAll, kept));
  SCONCE_ASSIGN_OR_RETURN(const Scalar is_full, prim::item(context, all));
  return is_full.to_bool();
}

// Every driver finds the solution of least norm. They differ in which other results they give.
absl::StatusOr<std::array<Tensor, 4>> lstsq(Context& context, const Tensor& a, const Tensor& sides,
                                            OptionalDouble ratio,
                                            const std::optional<std::string_view>& given_driver) {
  const std::string_view driver = given_driver.value_or("gelsy");
  const bool gives_values = driver == "gelsd" || driver == "gelss";
  SCONCE_REQUIRE(gives_values || driver == "gels" || driver == "gelsy",
                 "the driver must be gels, gelsy, gelsd or gelss, not '", driver, "'");
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  const bool are_vectors = holds_vectors(a, sides);
  SCONCE_ASSIGN_OR_RETURN(const Tensor b,
                          are_vectors ? prim::unsqueeze(context, sides, -1) : sides);
  SCONCE_RETURN_IF_ERROR(check_right_side(a, b));
  SCONCE_ASSIGN_OR_RETURN(const Shape batch, broadcast_shapes(batch_of(a), batch_of(b)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor each,
                          prim::expand(context, a, joined(batch, a.sizes().last(2))));
  const Tolerance tolerance{.relative = driver == "gels"       ? Value(0.0)
                                        : ratio && *ratio >= 0 ? Value(*ratio)
                                                               : Value()};
  SCONCE_ASSIGN_OR_RETURN(const Spectrum spectrum,
                          spectrum_of(context, each, tolerance, Vectors::kReduced));
  SCONCE_ASSIGN_OR_RETURN(Tensor x, pseudo_inverse(context, a, spectrum));
  SCONCE_ASSIGN_OR_RETURN(x, prim::matmul(context, x, b));

  std::array<Tensor, 4> results;
  auto& [solution, residuals, ranks, values] = results;
  SCONCE_ASSIGN_OR_RETURN(solution, are_vectors ? prim::select(context, x, -1, 0) : x);
  SCONCE_ASSIGN_OR_RETURN(const bool has_residuals,
                          gives_residuals(context, a, driver, spectrum.kept));
  SCONCE_ASSIGN_OR_RETURN(residuals, has_residuals ? squared_residuals(context, a, x, b)
                                                   : nothing_like(context, spectrum.values));
  SCONCE_ASSIGN_OR_RETURN(ranks, prim::reduce(context, Reduce::kSum, spectrum.kept, {-1}));
  SCONCE_ASSIGN_OR_RETURN(ranks, driver == "gels" ? nothing_like(context, ranks) : ranks);
  SCONCE_ASSIGN_OR_RETURN(values,
                          gives_values ? spectrum.values : nothing_like(context, spectrum.values));
  return results;
}

constexpr OpDef kOps[] = {
    define_op<norm_by_order>(
        "aten::linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, "
        "*, ScalarType? dtype=None) -> Tensor"),
    define_op<norm_by_name>(
        "aten::linalg_matrix_norm.str_ord(Tensor self, str ord=\"fro\", int[] dim=[-2, -1], "
        "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<nuclear_norm>("aten::nuclear_norm(Tensor self, bool keepdim=False) -> Tensor"),
    define_op<nuclear_norm_over>(
        "aten::nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor"),
    define_op<cond>("aten::linalg_cond(Tensor self, Scalar? p=None) -> Tensor"),
    define_op<cond_by_name>("aten::linalg_cond.p_str(Tensor self, str p) -> Tensor"),

    define_op<pinv>("aten::linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, "
                    "float? rtol=None, bool hermitian=False) -> Tensor"),
    define_op<pinv>("aten::linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, "
                    "Tensor? rtol=None, bool hermitian=False) -> Tensor"),
    define_op<pinv_by_ratio>(
        "aten::linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor"),
    define_op<pinv_by_ratio>("aten::linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, "
                             "bool hermitian=False) -> Tensor"),
    define_op<pinverse>("aten::pinverse(Tensor self, float rcond=1e-15) -> Tensor"),

    define_op<rank>("aten::linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, "
                    "float? rtol=None, bool hermitian=False) -> Tensor"),
    define_op<rank>("aten::linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, "
                    "Tensor? rtol=None, bool hermitian=False) -> Tensor"),
    define_op<rank_above>(
        "aten::linalg_matrix_rank(Tensor self, float? tol, bool hermitian=False) -> Tensor"),
    define_op<rank_above>("aten::linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, "
                          "bool hermitian=False) -> Tensor"),
    define_op<default_rank>("aten::matrix_rank(Tensor self, bool symmetric=False) -> Tensor"),
    define_op<rank_above>(
        "aten::matrix_rank.tol(Tensor self, float tol, bool symmetric=False) -> Tensor"),

    define_op<lstsq>(
        "aten::linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) "
        "-> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)"),
};

}  // namespace

OpDefs conditioning_ops() { return kOps; }

}  // namespace sconce::ops::linalg
