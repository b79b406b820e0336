// Sampling an image at computed points.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {
namespace {

using prim::GridSample;

absl::StatusOr<Tensor> grid_sampler(Context& context, const Tensor& x, const Tensor& grid,
                                    int64_t interpolation_mode, int64_t padding_mode,
                                    bool align_corners) {
  SCONCE_REQUIRE(interpolation_mode >= 0 && interpolation_mode <= 2,
                 "interpolation_mode must be 0 (bilinear), 1 (nearest) or 2 (bicubic), not ",
                 interpolation_mode);
  SCONCE_REQUIRE(padding_mode >= 0 && padding_mode <= 2,
                 "padding_mode must be 0 (zeros), 1 (border) or 2 (reflection), not ",
                 padding_mode);
  return prim::grid_sample(context, x, grid,
                           {static_cast<GridSample::Filter>(interpolation_mode),
                            static_cast<GridSample::Padding>(padding_mode), align_corners});
}

// start + i * step along dimension `dim` of a tensor like `like`, whose other sizes are 1.
absl::StatusOr<Tensor> ramp(Context& context, const Tensor& like, int64_t rank, int64_t dim,
                            int64_t count, double start, double step) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor values,
                          prim::sequence(context, count, start, step, like.dtype(), like.device()));
  Shape sizes(rank, 1);
  sizes[dim] = count;
  return prim::view(context, values, sizes);
}

// The homogeneous coordinates of every element of an image, from its last dimension to its first.
absl::StatusOr<Tensor> identity_grid(Context& context, const Tensor& like, Ints sizes,
                                     bool align_corners) {
  const int64_t rank = sizes.size();
  std::vector<Tensor> coordinates;
  for (int64_t d = rank - 1; d >= 0; --d) {
    const auto last = static_cast<double>(sizes[d] - 1);
    const double step = last > 0 ? 2 / (align_corners ? last : last + 1) : 0;
    SCONCE_ASSIGN_OR_RETURN(const Tensor along,
                            ramp(context, like, rank, d, sizes[d], -step * last / 2, step));
    SCONCE_ASSIGN_OR_RETURN(coordinates.emplace_back(), prim::expand(context, along, sizes));
  }
  SCONCE_ASSIGN_OR_RETURN(coordinates.emplace_back(),
                          prim::full(context, sizes, 1, like.dtype(), like.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor grid, prim::stack(context, coordinates, -1));
  return prim::reshape(context, grid, {product(sizes), rank + 1});
}

absl::StatusOr<Tensor> affine_grid(Context& context, const Tensor& theta, Ints size,
                                   bool align_corners) {
  SCONCE_REQUIRE(size.size() == 4 || size.size() == 5, "size must have 4 or 5 values, not ", size);
  SCONCE_RETURN_IF_ERROR(count_elements(size).status());
  const int64_t rank = size.size() - 2;
  const Shape expected = {size[0], rank, rank + 1};
  SCONCE_REQUIRE(is_floating(theta.dtype()) && theta.sizes() == Ints(expected), "for size ", size,
                 " theta must be floating and of shape ", expected, ", but it is ", theta);
  SCONCE_ASSIGN_OR_RETURN(const Tensor points,
                          identity_grid(context, theta, size.subspan(2), align_corners));
  SCONCE_ASSIGN_OR_RETURN(const Tensor transposed, prim::transpose(context, theta, 1, 2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor moved, prim::matmul(context, points, transposed));
  Shape sizes = to_shape(size);
  sizes.erase(sizes.begin() + 1);
  sizes.push_back(rank);
  return prim::view(context, moved, sizes);
}

// Where each tap of a deformable convolution reads, as a grid [batch * offset groups, taps, output
// pixels, 2]. `offsets` is [batch * offset groups, kernel height and width, 2, output height and
// width].
absl::StatusOr<Tensor> deformed_grid(Context& context, const Tensor& x, const Tensor& offsets,
                                     const prim::Pool& windows) {
  Tensor coordinates[2];
  for (int64_t d = 0; d < 2; ++d) {
    const prim::Pool::Axis& axis = windows.axes[d];
    SCONCE_ASSIGN_OR_RETURN(const Tensor offset, prim::select(context, offsets, 3, d));
    SCONCE_ASSIGN_OR_RETURN(const Tensor tap,
                            ramp(context, x, 4, d, axis.kernel, 0.5 - axis.padding, axis.dilation));
    SCONCE_ASSIGN_OR_RETURN(const Tensor corner,
                            ramp(context, x, 4, d + 2, offset.size(d + 3), 0, axis.stride));
    SCONCE_ASSIGN_OR_RETURN(
        coordinates[1 - d],
        prim::evaluate(context, (Expr(corner) + tap + offset) * 2 / x.size(d + 2) - 1));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor grid, prim::stack(context, coordinates, -1));
  return prim::reshape(context, grid,
                       {grid.size(0), grid.size(1) * grid.size(2), grid.size(3) * grid.size(4), 2});
}

absl::Status check_deformation(const Tensor& x, const Tensor& weight, const Tensor& offset,
                               const prim::Pool& windows, int64_t offset_groups) {
  SCONCE_REQUIRE(offset_groups > 0 && x.size(1) > 0 && x.size(1) % offset_groups == 0, "the ",
                 x.size(1), " channels do not split into ", offset_groups, " offset groups");
  Shape expected = {x.size(0), offset_groups * 2 * weight.size(2) * weight.size(3)};
  for (int64_t d = 0; d < 2; ++d) {
    const auto& [kernel, stride, padding, dilation] = windows.axes[d];
    SCONCE_REQUIRE(std::min({kernel, stride, dilation}) > 0 && padding >= 0 &&
                       std::max({kernel, stride, padding, dilation, x.size(d + 2)}) <= INT32_MAX,
                   "kernel sizes, strides and dilations must be positive, padding must not be "
                   "negative, and all must fit 32 bits");
    const int64_t room = x.size(d + 2) + 2 * padding - dilation * (kernel - 1) - 1;
    SCONCE_REQUIRE(room >= 0, "the kernel does not fit an input of shape ", x.sizes());
    expected.push_back(room / stride + 1);
  }
  SCONCE_REQUIRE(offset.sizes() == Ints(expected), "offset must have shape ", expected, ", not ",
                 offset.sizes());
  return absl::OkStatus();
}

// What each tap reads, as [batch * offset groups, channels of one, taps, output pixels].
absl::StatusOr<Tensor> deformed_columns(Context& context, const Tensor& input, const Tensor& offset,
                                        const prim::Pool& windows, int64_t offset_groups) {
  const int64_t images = input.size(0) * offset_groups;
  const DType dtype = compute_dtype(input.dtype());  // 16 bits cannot hold a position.
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::to_dtype(context, input, dtype));
  SCONCE_ASSIGN_OR_RETURN(
      x, prim::reshape(context, x, {images, x.size(1) / offset_groups, x.size(2), x.size(3)}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor offsets,
                          prim::reshape(context, offset,
                                        {images, windows.axes[0].kernel, windows.axes[1].kernel, 2,
                                         offset.size(2), offset.size(3)}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor grid, deformed_grid(context, x, offsets, windows));
  SCONCE_ASSIGN_OR_RETURN(const Tensor columns, prim::grid_sample(context, x, grid, {}));
  return prim::to_dtype(context, columns, input.dtype());
}

absl::StatusOr<Tensor> deform_conv2d(Context& context, const Tensor& x, const Tensor& weight,
                                     const Tensor& offset, const Tensor& mask, const Tensor& bias,
                                     int64_t stride_h, int64_t stride_w, int64_t pad_h,
                                     int64_t pad_w, int64_t dilation_h, int64_t dilation_w,
                                     int64_t groups, int64_t offset_groups, bool use_mask) {
  SCONCE_REQUIRE(x.dim() == 4 && weight.dim() == 4 && groups > 0 && x.size(1) % groups == 0 &&
                     weight.size(0) % groups == 0 && weight.size(1) == x.size(1) / groups,
                 "a weight of shape ", weight.sizes(), " in ", groups,
                 " groups does not suit an input of shape ", x.sizes());
  SCONCE_RETURN_IF_ERROR(
      count_elements({x.size(0), x.size(1), 2, weight.size(2), weight.size(3)}).status());
  const prim::Pool windows = {.axes = {{weight.size(2), stride_h, pad_h, dilation_h},
                                       {weight.size(3), stride_w, pad_w, dilation_w}}};
  SCONCE_RETURN_IF_ERROR(check_deformation(x, weight, offset, windows, offset_groups));
  SCONCE_ASSIGN_OR_RETURN(Tensor columns,
                          deformed_columns(context, x, offset, windows, offset_groups));
  const int64_t pixels = columns.size(3);
  if (use_mask) {
    SCONCE_ASSIGN_OR_RETURN(
        const Tensor factors,
        prim::reshape(context, mask, {columns.size(0), 1, columns.size(2), pixels}));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(columns) * factors, columns));
  }
  const int64_t depth = product(weight.sizes().subspan(1));
  const int64_t filters = weight.size(0) / groups;
  SCONCE_ASSIGN_OR_RETURN(columns,
                          prim::reshape(context, columns, {x.size(0), groups, depth, pixels}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows,
                          prim::reshape(context, weight, {groups, filters, depth}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor addend, prim::reshape(context, bias, {groups, filters, 1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, prim::matmul(context, rows, columns, addend));
  return prim::view(context, result, {x.size(0), weight.size(0), offset.size(2), offset.size(3)});
}

// Until torchvision 0.9 there was no mask.
absl::StatusOr<Tensor> unmasked_deform_conv2d(Context& context, const Tensor& x,
                                              const Tensor& weight, const Tensor& offset,
                                              const Tensor& bias, int64_t stride_h,
                                              int64_t stride_w, int64_t pad_h, int64_t pad_w,
                                              int64_t dilation_h, int64_t dilation_w,
                                              int64_t groups, int64_t offset_groups) {
  return deform_conv2d(context, x, weight, offset, {}, bias, stride_h, stride_w, pad_h, pad_w,
                       dilation_h, dilation_w, groups, offset_groups, false);
}

// Until PyTorch 1.2 there was no align_corners, and the corners were always aligned.
constexpr OpDef kOps[] = {
    define_op<grid_sampler>(
        "aten::grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, "
        "bool align_corners=True) -> Tensor"),
    define_alias("aten::grid_sampler_2d", "aten::grid_sampler"),
    define_alias("aten::grid_sampler_3d", "aten::grid_sampler"),
    define_alias("aten::_grid_sampler_2d_cpu_fallback", "aten::grid_sampler"),
    define_op<affine_grid>(
        "aten::affine_grid_generator(Tensor theta, int[] size, bool align_corners=True) -> Tensor"),
    define_op<deform_conv2d>(
        "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, "
        "Tensor bias, int stride_h, int stride_w, int pad_h, int pad_w, int dilation_h, "
        "int dilation_w, int groups, int offset_groups, bool use_mask) -> Tensor"),
    define_op<unmasked_deform_conv2d>(
        "torchvision::deform_conv2d.unmasked(Tensor input, Tensor weight, Tensor offset, Tensor "
        "bias, int stride_h, int stride_w, int pad_h, int pad_w, int dilation_h, int dilation_w, "
        "int groups, int offset_groups) -> Tensor"),
};

}  // namespace

OpDefs warping_ops() { return kOps; }

}  // namespace sconce::ops
