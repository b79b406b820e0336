// Primitives in which each thread makes one element of an image from a window of another.
#include "sconce/devices/gpu/images.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/resample.h"

namespace sconce::gpu {
namespace {

using prim::Pool;

bool is_global_average(const Pool& pool, const Tensor& y) {
  return pool.kind == Pool::Kind::kAverage && pool.adaptive && pool.divisor == 0 &&
         product(y.sizes().subspan(2)) == 1 && is_floating(y.dtype());
}

// In T, as the primitive defines it.
template <typename T>
T step_along(const prim::Resample& resample, double scale, int64_t from, int64_t to) {
  if (resample.align_corners) return to > 1 ? static_cast<T>(from - 1) / static_cast<T>(to - 1) : 0;
  return scale > 0 ? static_cast<T>(std::min(1 / scale, 0x1p62))
                   : static_cast<T>(from) / static_cast<T>(to);
}

}  // namespace

Axes three_axes(Ints values, int64_t missing) {
  Axes axes = {missing, missing, missing};
  std::copy_backward(values.begin(), values.end(), axes.end());
  return axes;
}

void pass_images(Call& call, const Tensor& x, const Tensor& y) {
  call.tensor("x", x)
      .index("x_sample", x.stride(0))
      .index("x_channel", x.stride(1))
      .indices("x_sizes", three_axes(x.sizes().subspan(2), 1))
      .indices("x_steps", three_axes(x.strides().subspan(2), 0))
      .tensor("y", y)
      .divisor("channels", y.size(1))
      .divisors("y_sizes", three_axes(y.sizes().subspan(2), 1));
  call.choice("IS_CHANNELS_LAST", !y.is_contiguous());
}

absl::Status run_pool(Gpu& gpu, const Launch& launch) {
  const Pool& pool = *launch.as<Pool>();
  const Tensor& x = launch.inputs[0];
  const Tensor& y = launch.outputs[0];
  if (is_global_average(pool, y)) return run(gpu, prim::Reduce{prim::Reduce::kMean}, {x}, {y});

  const auto axes = [&](int64_t Pool::Axis::*member) {
    Shape values;
    for (int64_t d = 0; d < x.dim() - 2; ++d) values.push_back(pool.axes[d].*member);
    return three_axes(values, Pool::Axis().*member);
  };
  const bool is_max = pool.kind == Pool::Kind::kMax;
  const Scalar lowest = is_floating(x.dtype()) ? Scalar(-HUGE_VAL) : Scalar(INT64_MIN);
  const Tensor positions = launch.outputs.size() > 1 ? launch.outputs[1] : Tensor();
  Call call(gpu, "pool", x.dtype(), x.numel());
  pass_images(call, x, y);
  return call.buffer("positions", positions)
      .has("positions", positions)
      .choices("TAPS", axes(&Pool::Axis::kernel))
      .choices("STRIDE", axes(&Pool::Axis::stride))
      .choices("PADDING", axes(&Pool::Axis::padding))
      .choices("DILATION", axes(&Pool::Axis::dilation))
      .choice("IS_MAX", is_max)
      .choice("IS_ADAPTIVE", pool.adaptive)
      .choice("COUNTS_PADDING", pool.counts_padding)
      .number("start", is_max ? lowest : 0)
      .number("divisor", pool.divisor)
      .run_threads(y.numel());
}

absl::Status run_resample(Gpu& gpu, const Launch& launch) {
  const prim::Resample& resample = *launch.as<prim::Resample>();
  const Tensor& x = launch.inputs[0];
  const Tensor& y = launch.outputs[0];
  Scalar steps[3];
  for (int64_t d = 2; d < x.dim(); ++d) {
    const double scale = resample.scales[d - 2];
    steps[3 - x.dim() + d] = x.dtype() == DType::kFloat64
                                 ? step_along<double>(resample, scale, x.size(d), y.size(d))
                                 : step_along<float>(resample, scale, x.size(d), y.size(d));
  }
  Call call(gpu, "resample", x.dtype(), y.numel());
  pass_images(call, x, y);
  return call.numbers("steps", steps)
      .choice("FILTER", static_cast<int64_t>(resample.filter))
      .index("aligns", resample.align_corners)
      .choice("ANTIALIAS", resample.antialias)
      .run_threads(y.numel());
}

absl::Status run_grid_sample(Gpu& gpu, const Launch& launch) {
  const prim::GridSample& sample = *launch.as<prim::GridSample>();
  const Tensor& grid = launch.inputs[1];
  const Tensor& y = launch.outputs[0];
  const int64_t axes = y.dim() - 2;
  const Axes steps = three_axes(grid.strides().subspan(1, axes), 0);
  Call call(gpu, "grid_sample", y.dtype());
  pass_images(call, launch.inputs[0], y);
  return call.tensor("grid", grid)
      .indices("grid_steps", {grid.stride(0), steps[0], steps[1], steps[2], grid.stride(-1)})
      .index("axes", axes)
      .index("filter", static_cast<int64_t>(sample.filter))
      .index("padding", static_cast<int64_t>(sample.padding))
      .index("aligns", sample.align_corners)
      .run_threads(y.numel());
}

}  // namespace sconce::gpu
