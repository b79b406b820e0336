// Pooling and resizing against their definitions, in both layouts.
#include <algorithm>
#include <cmath>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/reduce/kernel_checks.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Pool;
using prim::Resample;

struct Tap {
  int64_t position;
  double weight;
};

// What output `i` reads along an axis, given its input and output sizes.
using FindTaps = absl::FunctionRef<std::vector<Tap>(int64_t i, int64_t input, int64_t output)>;

// Images whose width or channels are at the edge of a vector, and one that threads share.
std::vector<Shape> image_shapes() {
  std::vector<Shape> shapes = {{2, 20, 40, 50}};
  for (const int64_t size : kEdgeSizes) {
    shapes.push_back({1, 2, 5, size + 4});
    shapes.push_back({2, size, 6, 5});
  }
  return shapes;
}

double fold(const float* plane, int64_t width, const std::vector<Tap>& rows,
            const std::vector<Tap>& columns, bool takes_maximum) {
  double result = takes_maximum ? -INFINITY : 0;
  for (const Tap& row : rows) {
    for (const Tap& column : columns) {
      const double value = plane[row.position * width + column.position];
      if (!takes_maximum) {
        result += value * row.weight * column.weight;
      } else if (value > result || std::isnan(value)) {
        result = value;
      }
    }
  }
  return result;
}

std::vector<double> fold_windows(const Tensor& x, Ints sizes, bool takes_maximum, FindTaps taps) {
  std::vector<double> results;
  for (int64_t plane = 0; plane < x.size(0) * x.size(1); ++plane) {
    for (int64_t i = 0; i < sizes[0] * sizes[1]; ++i) {
      results.push_back(fold(x.data<float>() + plane * x.stride(1), x.size(3),
                             taps(i / sizes[1], x.size(2), sizes[0]),
                             taps(i % sizes[1], x.size(3), sizes[1]), takes_maximum));
    }
  }
  return results;
}

void expect_pooled(const Tensor& x, const Pool& pool, Ints sizes, FindTaps taps) {
  const std::vector<double> want = fold_windows(x, sizes, pool.kind == Pool::Kind::kMax, taps);
  for (const Tensor& input : {x, with_channels_last(x)}) {
    expect_everywhere([&](Context& c) { return prim::pool(c, input, pool, sizes); }, want);
  }
}

TEST(PoolTest, SlidingWindowsMatchTheirDefinition) {
  constexpr Pool::Axis kAxes[] = {{2, 2}, {3, 2, 1}, {3, 1, 1},   {5, 1, 2},
                                  {3, 3}, {2, 5},    {2, 1, 1, 3}};
  for (const Shape& shape : image_shapes()) {
    const Tensor x = noise(shape, -2);
    x.data<float>()[x.numel() / 3] = NAN;
    for (const Pool::Axis& axis : kAxes) {
      SCOPED_TRACE(concat(shape, " kernel ", axis.kernel, " stride ", axis.stride));
      const auto taps = [&](int64_t i, int64_t input, int64_t) {
        std::vector<Tap> inside;
        for (int64_t k = 0; k < axis.kernel; ++k) {
          const int64_t position = i * axis.stride - axis.padding + k * axis.dilation;
          if (position >= 0 && position < input) inside.push_back({position, 0});
        }
        for (Tap& tap : inside) tap.weight = 1.0 / inside.size();
        return inside;
      };
      for (const Pool::Kind kind : {Pool::Kind::kMax, Pool::Kind::kAverage}) {
        const Pool pool = {.kind = kind, .axes = {axis, axis}};
        expect_pooled(x, pool, *prim::pooled_sizes(x, pool, true), taps);
      }
    }
  }
}

TEST(PoolTest, MaximaOfBytesAreThoseOfFloats) {
  constexpr Pool::Axis kAxes[] = {{2, 2}, {3, 2, 1}, {5, 1, 2}, {6, 1, 3}, {2, 5}, {2, 1, 1, 3}};
  Context context;
  for (const Shape& shape : {Shape{2, 16, 6, 7}, Shape{1, 17, 5, 9}, Shape{3, 48, 41, 50}}) {
    const Tensor x = noise(shape, 1);
    for (float& value : absl::MakeSpan(x.data<float>(), x.numel())) value = std::floor(value * 127);
    const Tensor bytes = with_channels_last(*prim::to_dtype(context, x, DType::kUInt8));
    for (const Pool::Axis& down : kAxes) {
      for (const Pool::Axis& across : kAxes) {
        SCOPED_TRACE(concat(shape, " kernel ", down.kernel, " by ", across.kernel));
        const Pool pool = {.axes = {down, across}};
        const Shape sizes = *prim::pooled_sizes(x, pool, true);
        expect_everywhere([&](Context& c) { return prim::pool(c, bytes, pool, sizes); },
                          numbers_of(*prim::pool(context, x, pool, sizes)), 0);
      }
    }
  }
}

TEST(PoolTest, AdaptiveWindowsMatchTheirDefinition) {
  const auto taps = [](int64_t i, int64_t input, int64_t output) {
    const int64_t first = i * input / output;
    const int64_t end = ((i + 1) * input + output - 1) / output;
    std::vector<Tap> inside;
    for (int64_t at = first; at < end; ++at) inside.push_back({at, 1.0 / (end - first)});
    return inside;
  };
  for (const Shape& shape : image_shapes()) {
    for (const Shape& sizes : {Shape{1, 1}, Shape{2, 3}, Shape{7, 17}}) {
      SCOPED_TRACE(concat(shape, " to ", sizes));
      for (const Pool::Kind kind : {Pool::Kind::kMax, Pool::Kind::kAverage}) {
        expect_pooled(noise(shape), {.kind = kind, .adaptive = true}, sizes, taps);
      }
    }
  }
}

TEST(PoolTest, IndicesNameTheFirstMaximumOrTheLastNan) {
  const Pool pool = {.axes = {{3, 2}, {2, 1}}};
  for (const Shape& shape : image_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape);
    for (float& value : absl::MakeSpan(x.data<float>(), x.numel())) {
      value = value > 0.8 ? NAN : std::round(value * 2);
    }
    const Shape sizes = *prim::pooled_sizes(x, pool, false);
    std::vector<double> want;
    for (int64_t i = 0; i < shape[0] * shape[1] * product(sizes); ++i) {
      const float* plane = x.data<float>() + i / product(sizes) * x.stride(1);
      const int64_t corner = i / sizes[1] % sizes[0] * 2 * shape[3] + i % sizes[1];
      int64_t best = corner;
      for (int64_t k = 0; k < 6; ++k) {
        const int64_t at = corner + k / 2 * shape[3] + k % 2;
        if (plane[at] > plane[best] || std::isnan(plane[at])) best = at;
      }
      want.push_back(best);
    }
    for (const Tensor& input : {x, with_channels_last(x)}) {
      expect_everywhere(
          [&](Context& c) { return prim::pool_with_indices(c, input, pool, sizes)->second; }, want,
          0);
    }
  }
}

std::vector<Tap> nearest_taps(int64_t i, int64_t input, int64_t output) {
  const float step = static_cast<float>(input) / static_cast<float>(output);
  return {{static_cast<int64_t>(step * static_cast<float>(i)), 1}};
}

std::vector<Tap> linear_taps(int64_t i, int64_t input, int64_t output) {
  const double center = std::max((i + 0.5) * input / output - 0.5, 0.0);
  const auto below = static_cast<int64_t>(center);
  return {{below, below + 1 - center}, {std::min(below + 1, input - 1), center - below}};
}

TEST(ResampleTest, MatchesItsDefinition) {
  const std::pair<Resample::Filter, FindTaps> filters[] = {
      {Resample::Filter::kNearest, nearest_taps}, {Resample::Filter::kLinear, linear_taps}};
  for (const Shape& shape : image_shapes()) {
    const Tensor x = noise(shape);
    for (const Shape& sizes :
         {Shape{2 * shape[2], 2 * shape[3]}, Shape{3, shape[3] / 3}, Shape{17, 23}}) {
      SCOPED_TRACE(concat(shape, " to ", sizes));
      for (const auto& filter : filters) {
        const std::vector<double> want = fold_windows(x, sizes, false, filter.second);
        for (const Tensor& input : {x, with_channels_last(x)}) {
          expect_everywhere(
              [&](Context& c) { return prim::resample(c, input, {filter.first}, sizes); }, want,
              3e-5);
        }
      }
    }
  }
}

}  // namespace
}  // namespace sconce::cpu
