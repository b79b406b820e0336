// The elements at given ranks: median, k-th value, mode and quantiles.
#include <algorithm>
#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

constexpr bool kKeepsNan = false;
constexpr bool kSkipsNan = true;

// A tensor seen as rows along the dimension that is reduced.
struct Rows {
  Tensor values;
  Shape result_sizes;
};

// Without `dim` all the elements make one row.
absl::StatusOr<Rows> rows_along(Context& context, const Tensor& x, OptionalDim dim, bool keepdim) {
  Rows rows = {x, Shape(keepdim ? x.dim() : 0, 1)};
  SCONCE_ASSIGN_OR_RETURN(const int64_t d, wrap_dim(dim.value_or(0), x.dim()));
  if (dim && x.dim() > 0) {
    rows.result_sizes = to_shape(x.sizes());
    rows.result_sizes[d] = 1;
    if (!keepdim) rows.result_sizes.erase(rows.result_sizes.begin() + d);
    SCONCE_ASSIGN_OR_RETURN(rows.values, prim::move_dim(context, x, d, -1));
  }
  const int64_t length = dim && x.dim() > 0 ? x.size(d) : x.numel();
  SCONCE_REQUIRE(length > 0, "it needs at least one element to reduce, but the shape is ",
                 x.sizes());
  SCONCE_ASSIGN_OR_RETURN(rows.values,
                          prim::reshape(context, rows.values, {x.numel() / length, length}));
  return rows;
}

// The value and the position that have the given rank in each sorted row.
absl::StatusOr<TensorPair> pick(Context& context, const Rows& rows, const prim::Indexed& sorted,
                                const Tensor& ranks) {
  TensorPair results = {sorted.values, sorted.indices};
  for (Tensor& result : results) {
    SCONCE_ASSIGN_OR_RETURN(result, prim::gather(context, result, 1, ranks));
    SCONCE_ASSIGN_OR_RETURN(result, prim::reshape(context, result, rows.result_sizes));
  }
  return results;
}

// How many elements of each row are not NaN. A sort puts those first.
absl::StatusOr<Tensor> count_numbers(Context& context, const Rows& rows) {
  return sum_of(context, prim::equal(rows.values, rows.values), {1}, true);
}

absl::StatusOr<TensorPair> find_median(Context& context, bool skips_nan, const Tensor& x,
                                       OptionalDim dim, bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, rows_along(context, x, dim, keepdim));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, rows.values, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor numbers, count_numbers(context, rows));
  const Expr middle = trunc_divide(Expr(numbers) - 1, 2);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor ranks,
      prim::evaluate(context, skips_nan
                                  ? middle
                                  : where(Expr(numbers) < rows.values.size(1), numbers, middle)));
  return pick(context, rows, sorted, ranks);
}

template <bool kNan>
absl::StatusOr<TensorPair> median_along(Context& context, const Tensor& x, int64_t dim,
                                        bool keepdim) {
  return find_median(context, kNan, x, dim, keepdim);
}

template <bool kNan>
absl::StatusOr<Tensor> median(Context& context, const Tensor& x) {
  if (x.numel() == 0) {
    return prim::full(context, {}, std::numeric_limits<double>::quiet_NaN(), x.dtype(), x.device());
  }
  SCONCE_ASSIGN_OR_RETURN(const TensorPair found, find_median(context, kNan, x, {}, false));
  return found[0];
}

absl::StatusOr<TensorPair> kthvalue(Context& context, const Tensor& x, int64_t k, int64_t dim,
                                    bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, rows_along(context, x, dim, keepdim));
  SCONCE_REQUIRE(k >= 1 && k <= rows.values.size(1), "k must be from 1 to ", rows.values.size(1),
                 ", but it is ", k);
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed smallest,
                          prim::topk(context, rows.values, k, 1, false));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ranks, prim::full(context, {rows.values.size(0), 1}, k - 1,
                                                         DType::kInt64, x.device()));
  return pick(context, rows, smallest, ranks);
}

// The end of the first longest run in the sorted row.
absl::StatusOr<TensorPair> mode(Context& context, const Tensor& x, int64_t dim, bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, rows_along(context, x, dim, keepdim));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, rows.values, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor starts, prim::search(context, sorted.values, sorted.values));
  SCONCE_ASSIGN_OR_RETURN(const Tensor places,
                          prim::sequence(context, starts.size(1), 0, 1, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor repeats, prim::evaluate(context, Expr(places) - starts));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ranks,
                          prim::reduce(context, prim::Reduce::kArgMax, repeats, {1}, true));
  return pick(context, rows, sorted, ranks);
}

absl::StatusOr<Tensor> at_ranks(Context& context, const Tensor& sorted, const Expr& whole_ranks) {
  SCONCE_ASSIGN_OR_RETURN(Tensor ranks, prim::evaluate(context, whole_ranks.to(DType::kInt64)));
  // In a long row, float32 can round the last rank up.
  SCONCE_RETURN_IF_ERROR(
      prim::evaluate_into(context, prim::minimum(ranks, sorted.size(1) - 1), ranks));
  return prim::gather(context, sorted, 1, ranks);
}

absl::StatusOr<Tensor> at_fractional_ranks(Context& context, const Tensor& sorted,
                                           const Tensor& ranks, std::string_view interpolation) {
  if (interpolation == "lower") return at_ranks(context, sorted, prim::floor(ranks));
  if (interpolation == "higher") return at_ranks(context, sorted, prim::ceil(ranks));
  if (interpolation == "nearest") return at_ranks(context, sorted, prim::round(ranks));
  SCONCE_REQUIRE(interpolation == "linear" || interpolation == "midpoint",
                 "interpolation must be linear, lower, higher, midpoint or nearest, not ",
                 interpolation);
  SCONCE_ASSIGN_OR_RETURN(const Tensor below, at_ranks(context, sorted, prim::floor(ranks)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor above, at_ranks(context, sorted, prim::ceil(ranks)));
  const Expr weight = interpolation == "linear" ? ranks - prim::floor(ranks) : Expr(0.5);
  const Expr gap = Expr(above) - below;
  return prim::evaluate(context,
                        where(weight < 0.5, below + weight * gap, above - (1 - weight) * gap));
}

absl::StatusOr<Tensor> find_quantiles(Context& context, bool skips_nan, const Tensor& x,
                                      const Tensor& q, OptionalDim dim, bool keepdim,
                                      std::string_view interpolation) {
  SCONCE_REQUIRE(x.dtype() == DType::kFloat32 || x.dtype() == DType::kFloat64,
                 "it needs a float32 or float64 tensor, not ", x.dtype());
  SCONCE_REQUIRE(x.numel() > 0, "it needs at least one element, but the shape is ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(Rows rows, rows_along(context, x, dim, keepdim));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, rows.values, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor numbers, count_numbers(context, rows));
  const int64_t last = rows.values.size(1) - 1;
  const Expr among_numbers = q * maximum(Expr(numbers) - 1, 0);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor ranks,
      prim::evaluate(
          context, skips_nan ? among_numbers : where(Expr(numbers) <= last, last, among_numbers)));
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          at_fractional_ranks(context, sorted.values, ranks, interpolation));
  if (q.dim() > 0) rows.result_sizes.insert(rows.result_sizes.begin(), q.size(0));
  SCONCE_ASSIGN_OR_RETURN(result, prim::transpose(context, result, 0, 1));
  return prim::reshape(context, result, rows.result_sizes);
}

constexpr char kOutsideRange[] = "q must be from 0 to 1";

template <bool kNan>
absl::StatusOr<Tensor> quantiles(Context& context, const Tensor& x, const Tensor& q,
                                 OptionalDim dim, bool keepdim, std::string_view interpolation) {
  SCONCE_REQUIRE(q.dim() <= 1 && q.dtype() == x.dtype(),
                 "q must be a number or a vector of the input's dtype, ", x.dtype(), ", but it is ",
                 q);
  SCONCE_RETURN_IF_ERROR(
      require_everywhere(context, logical_and(Expr(q) >= 0, Expr(q) <= 1), kOutsideRange));
  return find_quantiles(context, kNan, x, q, dim, keepdim, interpolation);
}

template <bool kNan>
absl::StatusOr<Tensor> quantile(Context& context, const Tensor& x, double q, OptionalDim dim,
                                bool keepdim, std::string_view interpolation) {
  SCONCE_REQUIRE(q >= 0 && q <= 1, kOutsideRange);
  SCONCE_ASSIGN_OR_RETURN(const Tensor level, prim::full(context, {}, q, x.dtype(), x.device()));
  return find_quantiles(context, kNan, x, level, dim, keepdim, interpolation);
}

constexpr OpDef kOps[] = {
    define_op<median<kKeepsNan>>("aten::median(Tensor self) -> Tensor"),
    define_op<median<kSkipsNan>>("aten::nanmedian(Tensor self) -> Tensor"),
    define_op<median_along<kKeepsNan>>("aten::median.dim(Tensor self, int dim, bool keepdim=False) "
                                       "-> (Tensor values, Tensor indices)"),
    define_op<median_along<kSkipsNan>>("aten::nanmedian.dim(Tensor self, int dim, bool "
                                       "keepdim=False) -> (Tensor values, Tensor indices)"),
    define_op<kthvalue>("aten::kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> "
                        "(Tensor values, Tensor indices)"),
    define_op<mode>("aten::mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, "
                    "Tensor indices)"),

    define_op<quantiles<kKeepsNan>>("aten::quantile(Tensor self, Tensor q, int? dim=None, bool "
                                    "keepdim=False, *, str interpolation=\"linear\") -> Tensor"),
    define_op<quantile<kKeepsNan>>(
        "aten::quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
        "interpolation=\"linear\") -> Tensor"),
    define_op<quantiles<kSkipsNan>>("aten::nanquantile(Tensor self, Tensor q, int? dim=None, bool "
                                    "keepdim=False, *, str interpolation=\"linear\") -> Tensor"),
    define_op<quantile<kSkipsNan>>(
        "aten::nanquantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
        "interpolation=\"linear\") -> Tensor"),
};

}  // namespace

OpDefs quantile_ops() { return kOps; }

}  // namespace sconce::ops
