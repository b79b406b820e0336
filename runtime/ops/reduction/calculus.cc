// Differences, derivatives and integrals of sampled values.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

// Each element but the last along `dim`, and the one that follows it.
absl::StatusOr<TensorPair> neighbours(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(Tensor earlier, prim::slice(context, x, dim, 0, -1));
  SCONCE_ASSIGN_OR_RETURN(Tensor later, prim::slice(context, x, dim, 1, INT64_MAX));
  return TensorPair{std::move(earlier), std::move(later)};
}

absl::StatusOr<Tensor> differences(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const TensorPair pair, neighbours(context, x, dim));
  const Expr later = pair[1];
  return prim::evaluate(context,
                        x.dtype() == DType::kBool ? not_equal(later, pair[0]) : later - pair[0]);
}

absl::StatusOr<Tensor> diff(Context& context, const Tensor& x, int64_t order, int64_t dim,
                            OptionalTensor prepend, OptionalTensor append) {
  SCONCE_REQUIRE(x.dim() > 0, "it needs at least one dimension");
  SCONCE_REQUIRE(order >= 0, "n must not be negative, but it is ", order);
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  if (order == 0) return prim::clone(context, x);
  std::vector<Tensor> parts = {x};
  if (prepend) parts.insert(parts.begin(), *prepend);
  if (append) parts.push_back(*append);
  SCONCE_ASSIGN_OR_RETURN(Tensor result, parts.size() > 1 ? prim::cat(context, parts, dim) : x);
  if (result.numel() == 0 || result.is_meta()) {  // Only the shape changes, however high the order.
    SCONCE_ASSIGN_OR_RETURN(result, prim::slice(context, result, dim, order - 1, result.size(dim)));
    order = 1;
  }
  do {
    SCONCE_ASSIGN_OR_RETURN(result, differences(context, result, dim));
  } while (--order > 0 && result.size(dim) > 0);
  return result;
}

// The distances between the points `x`, shaped to broadcast along `dim` of `y`.
absl::StatusOr<Tensor> steps_along(Context& context, const Tensor& x, const Tensor& y,
                                   int64_t dim) {
  SCONCE_REQUIRE(x.dtype() != DType::kBool, "coordinates cannot be bool");
  SCONCE_REQUIRE(x.dim() != 1 || x.size(0) == y.size(dim), "there are ", x.size(0),
                 " coordinates for ", y.size(dim), " values along dimension ", dim);
  Shape sizes(std::max<int64_t>(y.dim() - x.dim(), 0), 1);
  sizes.insert(x.dim() == 1 ? sizes.begin() + dim : sizes.end(), x.sizes().begin(),
               x.sizes().end());
  SCONCE_ASSIGN_OR_RETURN(const Tensor points, prim::reshape(context, x, sizes));
  return differences(context, points, dim);
}

absl::StatusOr<int64_t> integration_dim(const Tensor& y, int64_t dim) {
  SCONCE_REQUIRE(y.dim() > 0 && y.dtype() != DType::kBool,
                 "it needs numbers in at least one dimension, not ", y);
  return wrap_dim(dim, y.dim());
}

absl::StatusOr<Tensor> integrate(Context& context, bool cumulative, const Tensor& y,
                                 const Expr& widths, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const TensorPair sides, neighbours(context, y, dim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor areas,
                          prim::evaluate(context, (Expr(sides[0]) + sides[1]) * widths / 2));
  if (!cumulative) return prim::reduce(context, prim::Reduce::kSum, areas, {dim});
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sums,
                          prim::scan(context, prim::Scan::kSum, areas, dim));
  return sums.values;
}

template <bool kCumulative>
absl::StatusOr<Tensor> trapezoid_by_step(Context& context, const Tensor& y, double dx,
                                         int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(dim, integration_dim(y, dim));
  return integrate(context, kCumulative, y, dx, dim);
}

template <bool kCumulative>
absl::StatusOr<Tensor> trapezoid_by_points(Context& context, const Tensor& y, const Tensor& x,
                                           int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(dim, integration_dim(y, dim));
  if (!kCumulative && y.size(dim) == 0) return prim::reduce(context, prim::Reduce::kSum, y, {dim});
  SCONCE_ASSIGN_OR_RETURN(const Tensor widths, steps_along(context, x, y, dim));
  return integrate(context, kCumulative, y, widths, dim);
}

// Estimates a derivative from the slopes between neighbours: inside, that of the parabola through
// three points; at each end the same, or with `edge_order` 1 just the slope.
absl::StatusOr<Tensor> derivative(Context& context, const Tensor& y, const Tensor& steps,
                                  int64_t dim, int64_t edge_order) {
  SCONCE_ASSIGN_OR_RETURN(const TensorPair values, neighbours(context, y, dim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor slopes,
                          prim::evaluate(context, (Expr(values[1]) - values[0]) / steps));
  SCONCE_ASSIGN_OR_RETURN(const TensorPair slope, neighbours(context, slopes, dim));
  SCONCE_ASSIGN_OR_RETURN(const TensorPair step, neighbours(context, steps, dim));
  const Expr bend = (Expr(slope[1]) - slope[0]) / (Expr(step[0]) + step[1]);
  Tensor parts[] = {slopes, Tensor(), slopes};
  SCONCE_ASSIGN_OR_RETURN(parts[1], prim::evaluate(context, slope[0] + bend * step[0]));
  if (edge_order == 2) {
    SCONCE_ASSIGN_OR_RETURN(parts[0], prim::evaluate(context, slope[0] - bend * step[0]));
    SCONCE_ASSIGN_OR_RETURN(parts[2], prim::evaluate(context, slope[1] + bend * step[1]));
  }
  SCONCE_ASSIGN_OR_RETURN(parts[0], prim::slice(context, parts[0], dim, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(parts[2], prim::slice(context, parts[2], dim, -1, INT64_MAX));
  return prim::cat(context, parts, dim);
}

// `spacing` is a vector of coordinates, one distance, or None for 1.
absl::StatusOr<Tensor> steps_from(Context& context, const Value& spacing, const Tensor& y,
                                  int64_t dim) {
  if (Unbox<Tensor>::accepts(spacing)) {
    SCONCE_REQUIRE(spacing.as_tensor().dim() == 1, "coordinates must be a vector, not ",
                   spacing.as_tensor());
    return steps_along(context, spacing.as_tensor(), y, dim);
  }
  SCONCE_REQUIRE(spacing.is_none() || spacing.is_number(),
                 "spacing must be numbers or plain tensors");
  const Scalar step = spacing.is_none() ? 1 : spacing.as_scalar();
  Shape sizes(y.dim(), 1);
  sizes[dim] = y.size(dim) - 1;
  return prim::full(context, sizes, step, floating_dtype(Promotion().add(y).add(step).result()),
                    y.device());
}

// `spacing` is as above, or a list with one for each dimension. `dim` is None, one or a list.
absl::StatusOr<std::vector<Tensor>> gradient(Context& context, const Tensor& y,
                                             const Value& spacing, const Value& dim,
                                             int64_t edge_order) {
  SCONCE_REQUIRE(edge_order == 1 || edge_order == 2, "edge_order must be 1 or 2, not ", edge_order);
  SCONCE_REQUIRE(y.dtype() != DType::kBool && y.dtype() != DType::kUInt8,
                 "it needs signed numbers, not ", y.dtype());
  Shape dims = dim.is_int() ? Shape{dim.as_int()} : Unbox<Shape>::get(dim);
  for (int64_t d = 0; dim.is_none() && d < y.dim(); ++d) dims.push_back(d);
  SCONCE_ASSIGN_OR_RETURN(dims, wrap_dims(dims, y.dim()));
  SCONCE_REQUIRE(!spacing.is_list() || spacing.items().size() == dims.size(), "there are ",
                 spacing.items().size(), " spacings for ", dims.size(), " dimensions");
  std::vector<Tensor> results;
  for (const int64_t d : dims) {
    SCONCE_REQUIRE(y.dim() > 0 && y.size(d) > edge_order, "dimension ", d, " needs more than ",
                   edge_order, " elements, but the shape is ", y.sizes());
    const Value& own = spacing.is_list() ? spacing.items()[results.size()] : spacing;
    SCONCE_ASSIGN_OR_RETURN(const Tensor steps, steps_from(context, own, y, d));
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(), derivative(context, y, steps, d, edge_order));
  }
  return results;
}

absl::StatusOr<std::vector<Tensor>> unit_gradient(Context& context, const Tensor& y,
                                                  const Value& dim, int64_t edge_order) {
  return gradient(context, y, Value(), dim, edge_order);
}

constexpr OpDef kOps[] = {
    define_op<diff>("aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? "
                    "append=None) -> Tensor"),
    define_op<trapezoid_by_points<false>>(
        "aten::trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor"),
    define_op<trapezoid_by_step<false>>(
        "aten::trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"),
    define_alias("aten::trapz", "aten::trapezoid"),
    define_op<trapezoid_by_points<true>>(
        "aten::cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor"),
    define_op<trapezoid_by_step<true>>(
        "aten::cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"),

    define_op<gradient>("aten::gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? "
                        "dim=None, int edge_order=1) -> Tensor[]"),
    define_op<gradient>("aten::gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int "
                        "edge_order=1) -> Tensor[]"),
    define_op<unit_gradient>(
        "aten::gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]"),
    define_op<gradient>("aten::gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? "
                        "dim=None, int edge_order=1) -> Tensor[]"),
    define_op<gradient>("aten::gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] "
                        "dim, int edge_order=1) -> Tensor[]"),
    define_op<gradient>("aten::gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? "
                        "dim=None, int edge_order=1) -> Tensor[]"),
    define_op<gradient>("aten::gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, "
                        "int edge_order=1) -> Tensor[]"),
};

}  // namespace

OpDefs calculus_ops() { return kOps; }

}  // namespace sconce::ops
