// Counting the elements or points that fall in each bin.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

using Limits = absl::Span<const double>;
using OptionalLimits = const std::optional<std::vector<double>>&;
using Histogram = std::pair<Tensor, std::vector<Tensor>>;  // The counts and each axis's edges.

// The outer edges, as tensors without dimensions: `limits`, or if that is empty the extremes of
// `x`. Equal ones each move out by `margin`.
absl::StatusOr<TensorPair> outer_edges(Context& context, const Tensor& x, Limits limits,
                                       double margin) {
  TensorPair ends;
  for (const int i : {0, 1}) {
    SCONCE_ASSIGN_OR_RETURN(
        ends[i],
        limits.empty() && x.numel() > 0
            ? prim::reduce(context, i == 0 ? prim::Reduce::kMin : prim::Reduce::kMax, x)
            : prim::full(context, {}, limits.empty() ? i : limits[i], x.dtype(), x.device()));
  }
  const Expr low = ends[0];
  const Expr high = ends[1];
  SCONCE_RETURN_IF_ERROR(require_everywhere(
      context, logical_and(low <= high, logical_not(logical_or(isinf(low), isinf(high)))),
      "the range must be finite and not reversed; give one that is"));
  SCONCE_ASSIGN_OR_RETURN(ends[0], prim::evaluate(context, low - equal(low, high) * margin));
  SCONCE_ASSIGN_OR_RETURN(ends[1], prim::evaluate(context, high + equal(low, high) * margin));
  return ends;
}

absl::Status check_bins(int64_t bins) {
  SCONCE_REQUIRE(bins > 0 && bins < INT32_MAX,
                 "there must be at least one bin, and fewer than 2^31, not ", bins);
  return absl::OkStatus();
}

// Adds each weight, or 1, to the bin of its place, unless that is `bins`.
absl::StatusOr<Tensor> tally(Context& context, const Tensor& places, int64_t bins, DType dtype,
                             OptionalTensor weights) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts,
                          prim::full(context, {bins + 1}, 0, dtype, places.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor amounts,
                          weights ? prim::reshape(context, *weights, places.sizes())
                                  : prim::full(context, {}, 1, dtype, places.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, counts, 0, places, amounts));
  return prim::narrow(context, counts, 0, 0, bins);
}

absl::StatusOr<Tensor> histc(Context& context, const Tensor& input, int64_t bins, double min,
                             double max) {
  SCONCE_RETURN_IF_ERROR(check_bins(bins));
  const DType dtype = is_integer(input.dtype()) ? DType::kFloat64 : compute_dtype(input.dtype());
  SCONCE_REQUIRE(is_floating(dtype), "it needs real numbers, not ", dtype);
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::to_dtype(context, input, dtype));
  const double limits[] = {min, max};
  SCONCE_ASSIGN_OR_RETURN(const TensorPair ends,
                          outer_edges(context, x, min == max ? Limits() : limits, 1));
  const Expr place = floor((Expr(x) - ends[0]) * bins / (Expr(ends[1]) - ends[0]));
  const Expr inside = logical_and(Expr(x) >= ends[0], Expr(x) <= ends[1]);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor places,
      prim::evaluate(context, where(inside, minimum(place, bins - 1), bins).to(DType::kInt64)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts, tally(context, places, bins, DType::kInt64, {}));
  return prim::to_dtype(context, counts, input.dtype());
}

// Each half counts from its own end, so that both ends are exact.
absl::StatusOr<Tensor> even_edges(Context& context, const Tensor& x, int64_t bins, Limits limits) {
  SCONCE_RETURN_IF_ERROR(check_bins(bins));
  SCONCE_ASSIGN_OR_RETURN(const TensorPair ends, outer_edges(context, x, limits, 0.5));
  SCONCE_ASSIGN_OR_RETURN(const Tensor i,
                          prim::sequence(context, bins + 1, 0, 1, x.dtype(), x.device()));
  const Expr step = (Expr(ends[1]) - ends[0]) / bins;
  return prim::evaluate(context, where(Expr(i) < (bins + 1) / 2, ends[0] + step * i,
                                       ends[1] - step * (bins - Expr(i))));
}

// The bin of each value, or -1. The last bin includes its right edge.
absl::StatusOr<Tensor> find_bins(Context& context, const Tensor& values, const Tensor& edges) {
  SCONCE_REQUIRE(edges.dim() == 1 && edges.size(0) > 1 && edges.dtype() == values.dtype(),
                 "bin edges must be a vector of at least two ", values.dtype(), ", not ", edges);
  SCONCE_ASSIGN_OR_RETURN(const Tensor first, prim::select(context, edges, 0, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor last, prim::select(context, edges, 0, -1));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor fits,
      prim::evaluate(context, logical_and(Expr(values) >= first, Expr(values) <= last)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor passed, prim::search(context, edges, values, true));
  return prim::evaluate(context,
                        prim::where(fits, prim::minimum(passed, edges.size(0) - 1), 0) - 1);
}

absl::StatusOr<Tensor> to_density(Context& context, const Tensor& counts, Tensors edges) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor total, prim::reduce(context, prim::Reduce::kSum, counts));
  Expr density = Expr(counts) / total;
  for (size_t d = 0; d < edges.size(); ++d) {
    Shape sizes(edges.size() - d, 1);
    sizes[0] = edges[d].size(0);
    SCONCE_ASSIGN_OR_RETURN(const Tensor along, prim::reshape(context, edges[d], sizes));
    SCONCE_ASSIGN_OR_RETURN(const Tensor left, prim::slice(context, along, 0, 0, -1));
    SCONCE_ASSIGN_OR_RETURN(const Tensor right, prim::slice(context, along, 0, 1, sizes[0]));
    density = density / (Expr(right) - left);
  }
  return prim::evaluate(context, density);
}

absl::Status check_points(const Tensor& points, size_t axes) {
  SCONCE_REQUIRE(is_floating(points.dtype()), "it needs a floating tensor, not ", points.dtype());
  SCONCE_REQUIRE(points.dim() >= 2 && points.size(-1) == axes, "bins for ", axes,
                 " axes need points of shape [..., ", axes, "], not ", points.sizes());
  return absl::OkStatus();
}

absl::StatusOr<Tensor> count_between(Context& context, const Tensor& points, Tensors edges,
                                     OptionalTensor weights, bool density) {
  SCONCE_RETURN_IF_ERROR(check_points(points, edges.size()));
  const Ints batch = points.sizes().first(points.dim() - 1);
  SCONCE_REQUIRE(
      !weights || (weights->numel() == product(batch) && weights->dtype() == points.dtype()),
      "there must be one ", points.dtype(), " weight for each point, but they are ", *weights);
  Shape sizes;
  SCONCE_ASSIGN_OR_RETURN(const Tensor places,
                          prim::full(context, batch, 0, DType::kInt64, points.device()));
  for (const Tensor& along : edges) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::select(context, points, -1, sizes.size()));
    SCONCE_ASSIGN_OR_RETURN(const Tensor bin, find_bins(context, values, along));
    sizes.push_back(along.size(0) - 1);
    const Expr place = where(prim::minimum(places, bin) < 0, -1, Expr(places) * sizes.back() + bin);
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, place, places));
  }
  SCONCE_ASSIGN_OR_RETURN(const int64_t bins, count_elements(sizes));
  SCONCE_RETURN_IF_ERROR(check_bins(bins));
  SCONCE_RETURN_IF_ERROR(
      prim::evaluate_into(context, where(Expr(places) < 0, bins, places), places));
  SCONCE_ASSIGN_OR_RETURN(Tensor counts, tally(context, places, bins, points.dtype(), weights));
  SCONCE_ASSIGN_OR_RETURN(counts, prim::view(context, counts, sizes));
  return density ? to_density(context, counts, edges) : counts;
}

absl::StatusOr<std::vector<Tensor>> edges_for(Context& context, const Tensor& points, Ints bins,
                                              OptionalLimits range) {
  SCONCE_RETURN_IF_ERROR(check_points(points, bins.size()));
  SCONCE_REQUIRE(!range || range->size() == 2 * bins.size(), "range must have ", 2 * bins.size(),
                 " numbers, two for each axis, not ", range->size());
  std::vector<Tensor> edges(bins.size());
  for (size_t d = 0; d < bins.size(); ++d) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::select(context, points, -1, d));
    SCONCE_ASSIGN_OR_RETURN(
        edges[d],
        even_edges(context, values, bins[d], range ? Limits(*range).subspan(2 * d, 2) : Limits()));
  }
  return edges;
}

absl::StatusOr<Histogram> histogram_by_counts(Context& context, const Tensor& points, Ints bins,
                                              OptionalLimits range, OptionalTensor weights,
                                              bool density) {
  SCONCE_ASSIGN_OR_RETURN(std::vector<Tensor> edges, edges_for(context, points, bins, range));
  SCONCE_ASSIGN_OR_RETURN(Tensor counts, count_between(context, points, edges, weights, density));
  return Histogram(std::move(counts), std::move(edges));
}

absl::StatusOr<Tensor> counts_by_counts(Context& context, const Tensor& points, Ints bins,
                                        OptionalLimits range, OptionalTensor weights,
                                        bool density) {
  SCONCE_ASSIGN_OR_RETURN(const Histogram histogram,
                          histogram_by_counts(context, points, bins, range, weights, density));
  return histogram.first;
}

absl::StatusOr<Histogram> histogram_by_count(Context& context, const Tensor& points, int64_t bins,
                                             OptionalLimits range, OptionalTensor weights,
                                             bool density) {
  const int64_t axes = points.dim() > 0 ? std::min<int64_t>(points.size(-1), kMaxRank) : 1;
  return histogram_by_counts(context, points, Shape(axes, bins), range, weights, density);
}

absl::StatusOr<Histogram> histogram_by_edges(Context& context, const Tensor& points, Tensors edges,
                                             const Value& range, OptionalTensor weights,
                                             bool density) {
  SCONCE_ASSIGN_OR_RETURN(Tensor counts, count_between(context, points, edges, weights, density));
  return Histogram(std::move(counts), {edges.begin(), edges.end()});
}

absl::StatusOr<TensorPair> flat_by_count(Context& context, const Tensor& x, int64_t bins,
                                         OptionalLimits range, OptionalTensor weights,
                                         bool density) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor points, prim::reshape(context, x, {x.numel(), 1}));
  SCONCE_ASSIGN_OR_RETURN(const Histogram histogram,
                          histogram_by_counts(context, points, {bins}, range, weights, density));
  return TensorPair{histogram.first, histogram.second[0]};
}

absl::StatusOr<TensorPair> flat_by_edges(Context& context, const Tensor& x, const Tensor& edges,
                                         OptionalTensor weights, bool density) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor points, prim::reshape(context, x, {x.numel(), 1}));
  SCONCE_ASSIGN_OR_RETURN(Tensor counts,
                          count_between(context, points, {&edges, 1}, weights, density));
  SCONCE_ASSIGN_OR_RETURN(Tensor copy, prim::clone(context, edges));
  return TensorPair{std::move(counts), std::move(copy)};
}

constexpr OpDef kOps[] = {
    define_op<histc>(
        "aten::histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor"),
    define_op<flat_by_edges>("aten::histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? "
                             "weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)"),
    define_op<flat_by_count>(
        "aten::histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? "
        "weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)"),
    define_op<histogram_by_counts>(
        "aten::histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None, bool "
        "density=False) -> (Tensor hist, Tensor[] bin_edges)"),
    define_op<histogram_by_count>(
        "aten::histogramdd.int_bins(Tensor self, int bins, float[]? range=None, Tensor? "
        "weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)"),
    define_op<histogram_by_edges>(
        "aten::histogramdd.TensorList_bins(Tensor self, Tensor(a)[] bins, float[]? range=None, "
        "Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)"),
    define_op<edges_for>("aten::_histogramdd_bin_edges(Tensor self, int[] bins, *, float[]? "
                         "range=None, Tensor? weight=None, bool density=False) -> Tensor[]"),
    define_op<counts_by_counts>(
        "aten::_histogramdd_from_bin_cts(Tensor self, int[] bins, *, float[]? range=None, Tensor? "
        "weight=None, bool density=False) -> Tensor"),
    define_op<count_between>("aten::_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, "
                             "Tensor? weight=None, bool density=False) -> Tensor"),
};

}  // namespace

OpDefs histogram_ops() { return kOps; }

}  // namespace sconce::ops
