// Reductions, sorting, normalization and softmax against their definitions.
#include "sconce/devices/prim/reduce.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/reduce/kernel_checks.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Normalize;
using prim::Reduce;
using Line = std::vector<double>;

constexpr double kEpsilon = 1e-3;

// Shapes [outer, length, inner] whose lines along dimension 1 are rows or columns, at the edges of
// vectors, tiles, stretches and the pieces that threads share.
std::vector<Shape> line_shapes() {
  std::vector<Shape> shapes = {
      {257, 3, 1}, {2, 33, 257}, {3, 2049, 1}, {1, 131075, 1}, {40, 500, 1}};
  for (const int64_t size : kEdgeSizes) {
    shapes.push_back({3, size, 1});
    shapes.push_back({size, 6, 1});
    shapes.push_back({2, 3, size});
    shapes.push_back({1, size, 19});
  }
  return shapes;
}

// Replaces each line along dimension 1 with what `change` makes of it.
Line map_lines(const Tensor& x, absl::FunctionRef<Line(Line)> change) {
  const Line all = numbers_of(x);
  const int64_t length = x.size(1);
  const int64_t inner = x.size(2);
  Line results;
  for (int64_t i = 0; i < x.size(0) * inner; ++i) {
    Line line(length);
    for (int64_t j = 0; j < length; ++j)
      line[j] = all[(i / inner * length + j) * inner + i % inner];
    line = change(line);
    results.resize(x.size(0) * line.size() * inner);
    for (size_t j = 0; j < line.size(); ++j) {
      results[(i / inner * line.size() + j) * inner + i % inner] = line[j];
    }
  }
  return results;
}

double mean_of(const Line& line) {
  return std::accumulate(line.begin(), line.end(), 0.0) / line.size();
}

double mean_square(const Line& line, double center) {
  double sum = 0;
  for (const double x : line) sum += (x - center) * (x - center);
  return sum / line.size();
}

// Stable, with NaN as the largest.
Line order_of(const Line& line, bool descending) {
  Line order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    if (descending) std::swap(a, b);
    return line[a] < line[b] || (std::isnan(line[b]) && !std::isnan(line[a]));
  });
  return order;
}

TEST(ReduceTest, SumsMatchTheirDefinitions) {
  for (const Shape& shape : line_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape, 10);
    expect_everywhere([&](Context& c) { return prim::reduce(c, Reduce::kMean, x, {1}); },
                      map_lines(x, [](Line line) { return Line{mean_of(line)}; }));
    expect_everywhere(
        [&](Context& c) { return prim::moments(c, x, {1}, 0, false)->variance; },
        map_lines(x, [](Line line) { return Line{mean_square(line, mean_of(line))}; }));
    expect_everywhere([&](Context& c) { return prim::vector_norm(c, x, 2, {1}); },
                      map_lines(x, [](Line line) {
                        return Line{std::sqrt(mean_square(line, 0) * line.size())};
                      }));
  }
}

TEST(ReduceTest, FindsTheFirstExtremeOrNan) {
  for (const Shape& shape : line_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape, -3);
    expect_everywhere(
        [&](Context& c) { return prim::reduce(c, Reduce::kMin, x, {1}); },
        map_lines(x, [](Line line) { return Line{*std::min_element(line.begin(), line.end())}; }),
        0);
    x.data<float>()[x.numel() - 1] = NAN;
    expect_everywhere([&](Context& c) { return prim::reduce(c, Reduce::kArgMax, x, {1}); },
                      map_lines(x, [](Line line) { return Line{order_of(line, true)[0]}; }), 0);
  }
}

TEST(ReduceTest, FoldsIntegers) {
  for (const Shape& shape : line_shapes()) {
    for (const DType dtype : {DType::kInt32, DType::kInt64}) {
      SCOPED_TRACE(concat(shape, dtype));
      Context context;
      const Tensor x = *prim::evaluate(context, (prim::Expr(noise(shape)) * 1e9).to(dtype));
      const auto expect = [&](Reduce::Op op, double (*fold)(const Line&)) {
        expect_everywhere([&](Context& c) { return prim::reduce(c, op, x, {1}); },
                          map_lines(x, [fold](Line line) { return Line{fold(line)}; }), 0);
      };
      expect(Reduce::kMin, [](const Line& line) { return std::ranges::min(line); });
      expect(Reduce::kMax, [](const Line& line) { return std::ranges::max(line); });
      expect(Reduce::kArgMax, [](const Line& line) { return order_of(line, true)[0]; });
      if (dtype == DType::kInt64)
        expect(Reduce::kSum,
               [](const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); });
    }
  }
}

TEST(SortTest, KeepsEqualElementsInOrder) {
  for (const Shape& shape : line_shapes()) {
    const Tensor x = noise(shape);
    for (int64_t i = 0; i < x.numel(); i += 2)
      x.data<float>()[i] = std::round(x.data<float>()[i] * 3);
    x.data<float>()[x.numel() / 2] = -NAN;
    for (const bool descending : {false, true}) {
      const Line order = map_lines(x, [&](Line line) { return order_of(line, descending); });
      for (const int64_t k : {shape[1], shape[1] / 3, std::min<int64_t>(shape[1], 2)}) {
        SCOPED_TRACE(concat(shape, " k=", k, " descending=", descending));
        Line firsts;
        for (size_t i = 0; i < order.size(); ++i) {
          if (i / shape[2] % shape[1] < k) firsts.push_back(order[i]);
        }
        expect_everywhere([&](Context& c) { return prim::topk(c, x, k, 1, descending)->indices; },
                          firsts, 0);
      }
    }
  }
}

Line log_softmax(Line line) {
  const double peak = *std::max_element(line.begin(), line.end());
  double sum = 0;
  for (const double x : line) sum += std::exp(x - peak);
  for (double& x : line) x = x - peak - std::log(sum);
  return line;
}

TEST(SoftmaxTest, MatchesItsDefinition) {
  for (const Shape& shape : line_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape, -200);
    x.data<float>()[0] = -INFINITY;
    if (shape[0] > 2) x.data<float>()[x.numel() - 1] = NAN;
    Line want = map_lines(x, log_softmax);
    expect_everywhere([&](Context& c) { return prim::softmax(c, x, 1, prim::Softmax::kLog); },
                      want);
    for (double& each : want) each = std::exp(each);
    expect_everywhere([&](Context& c) { return prim::softmax(c, x, 1); }, want, 1e-6);
  }
}

// Standardises each run of `size` elements. Element i has weight and bias number i / plane % count.
Line standardised(const Tensor& x, int64_t size, const prim::Affine& affine, int64_t plane,
                  bool centers = true) {
  Line all = numbers_of(x);
  for (auto first = all.begin(); first != all.end(); first += size) {
    const Line set(first, first + size);
    const double mean = centers ? mean_of(set) : 0;
    const double deviation = std::sqrt(mean_square(set, mean) + kEpsilon);
    std::transform(set.begin(), set.end(), first,
                   [&](double each) { return (each - mean) / deviation; });
  }
  for (size_t i = 0; i < all.size(); ++i) {
    const int64_t own = i / plane % affine.weight.numel();
    all[i] = all[i] * affine.weight.data<float>()[own] + affine.bias.data<float>()[own];
  }
  return all;
}

TEST(NormalizeTest, RowsMatchTheirDefinition) {
  for (const Shape& shape : line_shapes()) {
    if (shape[2] > 1) continue;
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape, 2);
    const prim::Affine affine = {noise({shape[1]}), noise({shape[1]})};
    for (const Normalize::Kind kind : {Normalize::kRows, Normalize::kRootMeanSquare}) {
      expect_everywhere(
          [&](Context& c) {
            return prim::normalize(c, {kind, shape[1], kEpsilon}, x, affine)->values;
          },
          standardised(x, shape[1], affine, 1, kind == Normalize::kRows), 2e-5);
    }
  }
}

TEST(NormalizeTest, GroupsMatchTheirDefinitionInBothLayouts) {
  for (const int64_t size : kEdgeSizes) {
    for (const Shape& shape :
         {Shape{2, 6, size, 1}, Shape{2, 3 * size, 5, 7}, Shape{1, 9 * size, 8, 9}}) {
      const Tensor x = noise(shape, 2);
      const prim::Affine affine = {noise({shape[1]}), noise({shape[1]})};
      const int64_t plane = shape[2] * shape[3];
      for (const int64_t channels : {int64_t{3}, shape[1] / 3, shape[1]}) {
        SCOPED_TRACE(concat(shape, " in groups of ", channels));
        const Line want = standardised(x, channels * plane, affine, plane);
        for (const Tensor& input : {x, with_channels_last(x)}) {
          const Normalize groups = {Normalize::kGroups, channels, kEpsilon};
          expect_everywhere(
              [&](Context& c) { return prim::normalize(c, groups, input, affine)->values; }, want,
              2e-5);
        }
      }
    }
  }
}

TEST(NormalizeTest, ChannelsMatchTheirDefinitionInBothLayouts) {
  for (const int64_t size : kEdgeSizes) {
    for (const Shape& shape :
         {Shape{2, 3, size, 1}, Shape{3, size, 2, 2}, Shape{2, 5 * size, 9, 9}}) {
      SCOPED_TRACE(concat(shape));
      const Tensor x = noise(shape);
      const Tensor mean = noise({shape[1]});
      const Tensor variance = noise({shape[1]}, 2);
      const prim::Affine affine = {noise({shape[1]}), noise({shape[1]})};
      Line want = numbers_of(x);
      for (size_t i = 0; i < want.size(); ++i) {
        const auto own = [&](const Tensor& t) {
          return t.data<float>()[i / (shape[2] * shape[3]) % shape[1]];
        };
        want[i] = (want[i] - own(mean)) / std::sqrt(own(variance) + kEpsilon) * own(affine.weight) +
                  own(affine.bias);
      }
      for (const Tensor& input : {x, with_channels_last(x)}) {
        expect_everywhere(
            [&](Context& c) {
              return prim::normalize_channels(c, input, mean, variance, affine, kEpsilon);
            },
            want);
      }
    }
  }
}

}  // namespace
}  // namespace sconce::cpu
