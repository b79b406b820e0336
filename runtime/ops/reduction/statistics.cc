// Variance, standard deviation, covariance and correlation.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

constexpr bool kVariance = false;
constexpr bool kDeviation = true;

using OptionalScalar = const std::optional<Scalar>&;

absl::StatusOr<TensorPair> spread_and_mean(Context& context, bool takes_root, const Tensor& x,
                                           Ints dims, double correction, bool keepdim) {
  // A variance can overflow 16 bits where its root does not.
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor wide,
      prim::to_dtype(context, x, takes_root ? compute_dtype(x.dtype()) : x.dtype()));
  SCONCE_ASSIGN_OR_RETURN(prim::Moments moments,
                          prim::moments(context, wide, dims, correction, keepdim));
  if (takes_root) {
    const Expr variance = moments.variance;
    const Expr root = where(equal(variance, 0), 0, sqrt(variance));  // Flat at 0, as in PyTorch.
    SCONCE_ASSIGN_OR_RETURN(moments.variance,
                            prim::evaluate(context, root.to(real_dtype(x.dtype()))));
    SCONCE_ASSIGN_OR_RETURN(moments.mean, prim::to_dtype(context, moments.mean, x.dtype()));
  }
  return TensorPair{std::move(moments.variance), std::move(moments.mean)};
}

absl::StatusOr<Tensor> without_mean(absl::StatusOr<TensorPair> both) {
  if (!both.ok()) return both.status();
  return std::move(both->front());
}

template <bool kRoot>
absl::StatusOr<TensorPair> both_corrected(Context& context, const Tensor& x, OptionalInts dims,
                                          OptionalScalar correction, bool keepdim) {
  return spread_and_mean(context, kRoot, x, dims_or_all(dims), correction.value_or(1).to_double(),
                         keepdim);
}

template <bool kRoot>
absl::StatusOr<TensorPair> both_over(Context& context, const Tensor& x, OptionalInts dims,
                                     bool unbiased, bool keepdim) {
  return spread_and_mean(context, kRoot, x, dims_or_all(dims), unbiased ? 1 : 0, keepdim);
}

template <bool kRoot>
absl::StatusOr<TensorPair> both_whole(Context& context, const Tensor& x, bool unbiased) {
  return both_over<kRoot>(context, x, std::nullopt, unbiased, false);
}

template <bool kRoot>
absl::StatusOr<Tensor> spread_corrected(Context& context, const Tensor& x, OptionalInts dims,
                                        OptionalScalar correction, bool keepdim) {
  return without_mean(both_corrected<kRoot>(context, x, dims, correction, keepdim));
}

template <bool kRoot>
absl::StatusOr<Tensor> spread_over(Context& context, const Tensor& x, OptionalInts dims,
                                   bool unbiased, bool keepdim) {
  return without_mean(both_over<kRoot>(context, x, dims, unbiased, keepdim));
}

template <bool kRoot>
absl::StatusOr<Tensor> spread_whole(Context& context, const Tensor& x, bool unbiased) {
  return without_mean(both_whole<kRoot>(context, x, unbiased));
}

// The weights of the observations, which are the columns of `rows`; ones if none are given.
absl::StatusOr<Tensor> observation_weights(Context& context, const Tensor& rows,
                                           OptionalTensor given) {
  const DType dtype = real_dtype(rows.dtype());
  if (!given) return prim::full(context, {rows.size(1)}, 1, dtype, rows.device());
  SCONCE_REQUIRE(given->dim() <= 1 && given->numel() == rows.size(1),
                 "weights must be a vector with one value for each of the ", rows.size(1),
                 " observations, but their shape is ", given->sizes());
  SCONCE_RETURN_IF_ERROR(
      require_everywhere(context, Expr(*given) >= 0, "weights must not be negative"));
  return prim::to_dtype(context, *given, dtype);
}

absl::StatusOr<Tensor> covariance_of_rows(Context& context, const Tensor& rows, int64_t correction,
                                          const Tensor& frequencies, const Tensor& importances) {
  const Expr weights = Expr(frequencies) * importances;
  SCONCE_ASSIGN_OR_RETURN(const Tensor total, sum_of(context, weights));
  if (rows.size(1) > 0) {
    SCONCE_RETURN_IF_ERROR(
        require_everywhere(context, prim::not_equal(total, 0), "the weights sum to zero"));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor sums, sum_of(context, weights * rows, {1}, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor centered,
                          prim::evaluate(context, rows - Expr(sums) / total));
  SCONCE_ASSIGN_OR_RETURN(Tensor columns, prim::evaluate(context, conj(weights * centered)));
  SCONCE_ASSIGN_OR_RETURN(columns, prim::transpose(context, columns, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor products, prim::matmul(context, centered, columns));
  SCONCE_ASSIGN_OR_RETURN(const Tensor importance, sum_of(context, weights * importances));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor freedom,
      prim::evaluate(context, maximum(total - Expr(importance) / total * correction, 0)));
  return prim::evaluate(context, Expr(products) / freedom);
}

absl::StatusOr<Tensor> cov(Context& context, const Tensor& x, int64_t correction,
                           OptionalTensor fweights, OptionalTensor aweights) {
  SCONCE_REQUIRE(x.dim() <= 2 && x.dtype() != DType::kBool,
                 "it needs numbers in at most 2 dimensions, not ", x);
  SCONCE_REQUIRE(!fweights || is_integer(fweights->dtype()), "fweights must be integers, not ",
                 fweights->dtype());
  SCONCE_REQUIRE(!aweights || is_floating(aweights->dtype()), "aweights must be floating, not ",
                 aweights->dtype());
  SCONCE_ASSIGN_OR_RETURN(Tensor rows, prim::to_dtype(context, x, floating_dtype(x.dtype())));
  if (x.dim() < 2) {
    SCONCE_ASSIGN_OR_RETURN(rows, prim::reshape(context, rows, {1, x.numel()}));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor frequencies, observation_weights(context, rows, fweights));
  SCONCE_ASSIGN_OR_RETURN(const Tensor importances, observation_weights(context, rows, aweights));
  SCONCE_ASSIGN_OR_RETURN(const Tensor matrix,
                          covariance_of_rows(context, rows, correction, frequencies, importances));
  return prim::squeeze(context, matrix, {0, 1});
}

absl::StatusOr<Tensor> corrcoef(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor matrix, cov(context, x, 1, {}, {}));
  if (matrix.dim() == 0) return prim::evaluate(context, Expr(matrix) / matrix);
  SCONCE_ASSIGN_OR_RETURN(Tensor row, prim::diagonal(context, matrix, 0, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(row, prim::evaluate(context, prim::sqrt(row)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, row, 1));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::evaluate(context, Expr(matrix) / column / row));
  // Rounding can carry a coefficient just past 1.
  SCONCE_ASSIGN_OR_RETURN(const Tensor parts, is_complex(result.dtype())
                                                  ? prim::view_as_real(context, result)
                                                  : result);
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, prim::clamp(parts, -1, 1), parts));
  return result;
}

constexpr OpDef kOps[] = {
    define_op<spread_whole<kVariance>>("aten::var(Tensor self, bool unbiased=True) -> Tensor"),
    define_op<spread_over<kVariance>>("aten::var.dim(Tensor self, int[1]? dim, bool unbiased=True, "
                                      "bool keepdim=False) -> Tensor"),
    define_op<spread_corrected<kVariance>>(
        "aten::var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> Tensor"),
    define_op<both_whole<kVariance>>(
        "aten::var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)"),
    define_op<both_over<kVariance>>("aten::var_mean.dim(Tensor self, int[1]? dim, bool "
                                    "unbiased=True, bool keepdim=False) -> (Tensor, Tensor)"),
    define_op<both_corrected<kVariance>>(
        "aten::var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> (Tensor, Tensor)"),
    define_op<spread_whole<kDeviation>>("aten::std(Tensor self, bool unbiased=True) -> Tensor"),
    define_op<spread_over<kDeviation>>("aten::std.dim(Tensor self, int[1]? dim, bool "
                                       "unbiased=True, bool keepdim=False) -> Tensor"),
    define_op<spread_corrected<kDeviation>>(
        "aten::std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> Tensor"),
    define_op<both_whole<kDeviation>>(
        "aten::std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)"),
    define_op<both_over<kDeviation>>("aten::std_mean.dim(Tensor self, int[1]? dim, bool "
                                     "unbiased=True, bool keepdim=False) -> (Tensor, Tensor)"),
    define_op<both_corrected<kDeviation>>(
        "aten::std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool "
        "keepdim=False) -> (Tensor, Tensor)"),
    define_op<cov>("aten::cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? "
                   "aweights=None) -> Tensor"),
    define_op<corrcoef>("aten::corrcoef(Tensor self) -> Tensor"),
};

}  // namespace

OpDefs statistic_ops() { return kOps; }

}  // namespace sconce::ops
