// Compares the dense kernels with plain loops, at the edges of their tiles and blocks.
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/tested_isas.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using Numbers = std::vector<double>;

class DenseTest : public testing::TestWithParam<DType> {
 protected:
  void TearDown() override { set_active_isa(usual_isa_); }

  int64_t pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  Tensor random(Ints sizes, double bound = 1) {
    Numbers values(product(sizes));
    for (double& value : values) value = std::uniform_real_distribution(-bound, bound)(engine_);
    return *prim::to_dtype(context_, *Tensor::from_vector(values, sizes), GetParam());
  }

  // The same values: as they are, with two dimensions exchanged in memory, or with gaps.
  Tensor in_any_layout(const Tensor& x) {
    Shape sizes = to_shape(x.sizes());
    Tensor room;
    if (const int64_t layout = pick({0, 1, 2}); layout == 0) {
      return x;
    } else if (layout == 1) {
      std::swap(sizes[x.dim() - 2], sizes[x.dim() - 1]);
      room = *prim::transpose(context_, *Tensor::empty(sizes, x.dtype()), -2, -1);
    } else {
      sizes.back() *= 2;
      room = *Tensor::full(sizes, std::nan(""), x.dtype());
      room = *prim::slice(context_, room, -1, 1, INT64_MAX, 2);
    }
    EXPECT_TRUE(prim::copy(context_, room, x).ok());
    return room;
  }

  Numbers numbers(const Tensor& x) {
    if (!x.defined()) return {};
    return *prim::to_dtype(context_, x, DType::kFloat64)->to_vector<double>();
  }

  // Runs `compute` on every instruction set, with one thread and with several.
  void expect(const Numbers& want, absl::FunctionRef<absl::StatusOr<Tensor>()> compute) {
    double squares = 0;
    for (const double value : want) squares += value * value;
    const double tolerance = (GetParam() == DType::kFloat32 ? 5e-5 : 1e-12) *
                             (1 + std::sqrt(squares / static_cast<double>(want.size())));
    for (const Isa isa : tested_isas()) {
      set_active_isa(isa);
      for (ThreadPool* pool : {static_cast<ThreadPool*>(nullptr), &pool_}) {
        context_.threads = pool;
        const absl::StatusOr<Tensor> result = compute();
        context_.threads = nullptr;
        ASSERT_TRUE(result.ok()) << result.status();
        const Numbers got = numbers(*result);
        ASSERT_EQ(got.size(), want.size());
        size_t i = 0;
        while (i < want.size() && std::abs(got[i] - want[i]) <= tolerance) ++i;
        ASSERT_EQ(i, want.size()) << got[i] << " is not " << want[i] << " with " << to_string(isa)
                                  << " on " << thread_count(pool) << " thread(s)";
        // The next result may reuse this memory, and must not find the answer in it.
        ASSERT_TRUE(prim::fill(context_, *result, std::nan("")).ok());
      }
    }
  }

  void check_matmul(int64_t count, int64_t rows, int64_t columns, int64_t depth);
  void check_convolution(Ints input_sizes, Ints weight_sizes,
                         const prim::ConvolutionOptions& options);

  Context context_;

 private:
  const Isa usual_isa_ = active_isa();
  ThreadPool pool_{3};
  std::mt19937 engine_{1};
};

INSTANTIATE_TEST_SUITE_P(, DenseTest, testing::Values(DType::kFloat32, DType::kFloat64),
                         [](const auto& info) { return std::string(to_string(info.param)); });

void DenseTest::check_matmul(int64_t count, int64_t rows, int64_t columns, int64_t depth) {
  const Tensor a = in_any_layout(random({count, rows, depth}));
  const Tensor b = in_any_layout(random({pick({1, count}), depth, columns}));
  const Tensor addend = in_any_layout(random({pick({1, rows}), pick({1, columns})}));
  SCOPED_TRACE(concat(a, a.strides(), " @ ", b, b.strides(), " + ", addend, addend.strides()));
  const Numbers left = numbers(a);
  const Numbers right = numbers(*prim::expand(context_, b, {count, depth, columns}));
  Numbers want = numbers(*prim::expand(context_, addend, {count, rows, columns}));
  for (int64_t row = 0; row < count * rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const double* line = &right[(row / rows * depth + k) * columns];
      for (int64_t c = 0; c < columns; ++c)
        want[row * columns + c] += left[row * depth + k] * line[c];
    }
  }
  expect(want, [&] { return prim::matmul(context_, a, b, addend); });
}

TEST_P(DenseTest, MultipliesAtTileEdges) {
  for (const int64_t rows : {1, 2, 3, 5, 6, 7, 8, 9, 13, 16, 49}) {
    for (const int64_t columns : {1, 2, 7, 8, 15, 16, 17, 32, 47, 48, 64, 65, 81, 130}) {
      check_matmul(pick({1, 1, 3}), rows, columns, pick({1, 3, 16, 17, 40, 100}));
    }
  }
}

TEST_P(DenseTest, MultipliesAcrossBlocks) {
  for (int turn = 0; turn < 3; ++turn) {
    check_matmul(1, 70, 67, 1601);
    check_matmul(1, 20, 1100, 130);
    check_matmul(1, 55, 800, 1024);
    check_matmul(2, 530, 40, 60);
    check_matmul(1, 1, 300, 900);
    check_matmul(1, 90, 2, 4200);
    check_matmul(1, 3, 18, 5 * 4096);
    check_matmul(1, 200, 20, 70);
    check_matmul(1, 5000, 3, 3);
    check_matmul(1500, 3, 4, 3);
  }
}

// The values are small integers, so no sum is rounded.
TEST_P(DenseTest, MultipliesFewRowsByLarge16BitMatrices) {
  const auto integers = [&](Ints sizes) {
    return *prim::to_dtype(context_, *prim::to_dtype(context_, random(sizes, 1.5), DType::kInt8),
                           GetParam());
  };
  const DType narrow = GetParam() == DType::kFloat32 ? DType::kFloat16 : DType::kBFloat16;
  const auto narrowed = [&](const Tensor& x) {
    return in_any_layout(*prim::to_dtype(context_, x, narrow));
  };
  for (int turn = 0; turn < 12; ++turn) {
    const int64_t columns = pick({257, 384, 500});
    const Tensor a = integers({pick({1, 2}), pick({1, 5}), 300});
    const Tensor b = integers({300, columns});
    const Tensor addend = integers({1, columns});
    const Tensor operands[] = {narrowed(a), narrowed(b), narrowed(addend)};
    expect(numbers(*prim::matmul(context_, a, b, addend)),
           [&] { return prim::matmul(context_, operands[0], operands[1], operands[2]); });
  }
}

// Steps through the positions of `sizes` in row-major order. Returns false after the last.
bool advance(Shape& position, Ints sizes) {
  for (size_t d = sizes.size(); d-- > 0;) {
    if (++position[d] < sizes[d]) return true;
    position[d] = 0;
  }
  return false;
}

// The pairs of a tap, and of the positions that it joins on the narrow and the wide side.
std::vector<std::array<int64_t, 3>> list_joins(const prim::Convolution& parameters, Ints taps,
                                               Ints narrow, Ints wide) {
  std::vector<std::array<int64_t, 3>> joins;
  Shape tap(taps.size(), 0);
  Shape position(taps.size(), 0);
  for (int64_t t = 0; t < product(taps); ++t, advance(tap, taps)) {
    for (int64_t p = 0; p < product(narrow); ++p, advance(position, narrow)) {
      int64_t other = 0;
      for (size_t d = 0; d < taps.size() && other >= 0; ++d) {
        const int64_t at = position[d] * parameters.stride[d] + tap[d] * parameters.dilation[d] -
                           parameters.padding[d];
        other = at >= 0 && at < wide[d] ? other * wide[d] + at : -1;
      }
      if (other >= 0) joins.push_back({t, p, other});
    }
  }
  return joins;
}

void DenseTest::check_convolution(Ints input_sizes, Ints weight_sizes,
                                  const prim::ConvolutionOptions& options) {
  SCOPED_TRACE(concat(input_sizes, " by ", weight_sizes, " stride ", options.stride, " padding ",
                      options.padding, options.extra_padding, " dilation ", options.dilation,
                      " groups ", options.groups, options.transposed ? " transposed" : ""));
  const auto [parameters, sizes] = *prim::convolution_geometry(input_sizes, weight_sizes, options);
  Tensor x = random(input_sizes);
  const Tensor weight = random(weight_sizes);
  const Tensor bias = pick({0, 1}) == 0 ? Tensor() : random({sizes[1]});
  const Ints inputs = input_sizes.subspan(2);
  const Ints outputs = Ints(sizes).subspan(2);
  const bool transposed = options.transposed;
  const auto joins = list_joins(parameters, weight_sizes.subspan(2), transposed ? inputs : outputs,
                                transposed ? outputs : inputs);

  const auto [xs, weights, biases] = std::tuple(numbers(x), numbers(weight), numbers(bias));
  const int64_t ins = input_sizes[1] / options.groups;
  const int64_t outs = sizes[1] / options.groups;
  Numbers want(product(sizes));
  for (int64_t plane = 0; plane < sizes[0] * sizes[1]; ++plane) {
    const int64_t out = plane % sizes[1];
    double* y = &want[plane * product(outputs)];
    if (bias.defined()) std::fill_n(y, product(outputs), biases[out]);
    for (int64_t in = 0; in < ins; ++in) {
      const double* from = &xs[(plane / outs * ins + in) * product(inputs)];
      const int64_t filter =
          transposed ? (out / outs * ins + in) * outs + out % outs : out * ins + in;
      const double* taps = &weights[filter * product(weight_sizes.subspan(2))];
      for (const auto& [tap, narrow, wide] : joins) {
        y[transposed ? wide : narrow] += taps[tap] * from[transposed ? narrow : wide];
      }
    }
  }
  x = x.dim() == 4 && pick({0, 1, 2}) == 0
          ? *prim::contiguous(context_, x, MemoryFormat::kChannelsLast)
          : in_any_layout(x);
  expect(want, [&] { return prim::convolution(context_, x, weight, bias, options); });
}

TEST_P(DenseTest, ConvolvesWithAnyGeometry) {
  for (int checked = 0; checked < 400;) {
    const bool transposed = pick({0, 0, 1}) == 1;
    const int64_t groups = pick({1, 1, 2, 5});
    const int64_t ins = pick({1, 1, 3, groups < 5 ? 16 : 2});
    const int64_t outs = pick({1, 1, 2, 7});
    Shape input = {pick({1, 2, 4}), groups * ins};
    Shape weight = transposed ? Shape{groups * ins, outs} : Shape{groups * outs, ins};
    Shape stride;
    Shape padding;
    Shape dilation;
    Shape extra;
    for (int64_t rest = pick({1, 2, 2, 3}); rest > 0; --rest) {
      input.push_back(rest == 1 ? pick({1, 5, 15, 16, 17, 35}) : pick({1, 2, 4, 7}));
      weight.push_back(pick({1, 2, 3, 3, 5}));
      stride.push_back(pick({1, 1, 1, 2, 2, 3}));
      padding.push_back(pick({0, 1, 1, 2, 4}));
      dilation.push_back(pick({1, 1, 1, 2, 6}));
      extra.push_back(pick({0, 0, 1}));
    }
    const prim::ConvolutionOptions options = {stride, padding, dilation, extra, groups, transposed};
    if (!prim::convolution_geometry(input, weight, options).ok()) continue;
    check_convolution(input, weight, options);
    ++checked;
  }
}

TEST_P(DenseTest, ConvolvesLayersOfRealModels) {
  for (const int64_t size : {1, 7, 14, 17, 33}) {
    for (const int64_t stride : {1, 2}) {
      for (const int64_t taps : {3, 5, 7}) {
        check_convolution({2, 9, size + 2, size}, {9, 1, taps, taps},
                          {.stride = {stride}, .padding = {taps / 2}, .groups = 9});
      }
      check_convolution({1, 20, size, size}, {19, 20, 1, 1}, {.stride = {stride}});
    }
  }
  check_convolution({1, 3, 40, 70}, {8, 3, 7, 7}, {.stride = {2}, .padding = {3}});
  check_convolution({1, 3, 48, 48}, {20, 3, 16, 16}, {.stride = {16}});
  check_convolution({1, 100, 7, 7}, {13, 100, 3, 3}, {.padding = {1}});
  check_convolution({1, 16, 600}, {12, 16, 3}, {.dilation = {64}});
  check_convolution({1, 1, 3000}, {10, 1, 256}, {.stride = {64}});
}

TEST_P(DenseTest, ConvolvesManyChannels) {
  check_convolution({1, 5, 14, 14}, {400, 5, 3, 3}, {.padding = {1}});
  check_convolution({2, 33, 13, 18}, {35, 33, 3, 3}, {.padding = {1, 2}});
  check_convolution({17, 20, 2, 3}, {30, 20, 3, 3}, {.padding = {1}});
  check_convolution({9, 40, 2, 2}, {30, 40, 1, 1}, {});
  check_convolution({20, 8, 7, 7}, {5, 8, 7, 7}, {});
  check_convolution({1, 16, 23, 21}, {16, 90, 4, 4},
                    {.stride = {2}, .padding = {1}, .transposed = true});
  check_convolution({1, 20, 9}, {20, 1, 128}, {.stride = {32}, .transposed = true});
}

// softmax(scores) @ values, for one query.
void append_weighted(const Numbers& scores, const double* values, int64_t width, Numbers& out) {
  double total = 0;
  for (const double score : scores) total += std::exp(score);
  for (int64_t c = 0; c < width; ++c) {
    double sum = 0;
    for (size_t k = 0; k < scores.size(); ++k) sum += std::exp(scores[k]) * values[k * width + c];
    out.push_back(total == 0 ? 0 : sum / total);
  }
}

TEST_P(DenseTest, AttendsAtPanelEdges) {
  constexpr int64_t kHeads = 4;
  for (const int64_t queries : {1, 1, 2, 4, 15, 16, 17, 64, 65, 101}) {
    for (const int64_t keys : {1, 9, 96, 97, 200}) {
      const int64_t depth = pick({1, 8, 33});
      const int64_t width = pick({1, 7, 16, 32});
      const int64_t key_heads = pick({1, 2, kHeads});
      const prim::Attention parameters = {0.7, pick({0, 1}) == 1};
      // Few queries have a kernel of their own, for contiguous features.
      const auto lay_out = [&](const Tensor& x) { return queries <= 4 ? x : in_any_layout(x); };
      const Tensor query = in_any_layout(random({1, kHeads, queries, depth}));
      const Tensor key = lay_out(random({1, key_heads, keys, depth}));
      const Tensor value = lay_out(random({1, key_heads, keys, width}));
      const Tensor mask = in_any_layout(random({pick({1, queries}), keys}, 4));
      const Tensor hidden = *prim::slice(context_, mask, 1, 0, pick({0, 1, 100}));
      ASSERT_TRUE(prim::fill(context_, hidden, -std::numeric_limits<double>::infinity()).ok());
      SCOPED_TRACE(concat(query, key, value, mask, parameters.causal ? " causal" : ""));

      const auto [qs, ks, vs] = std::tuple(numbers(query), numbers(key), numbers(value));
      const Numbers offsets = numbers(*prim::expand(context_, mask, {queries, keys}));
      Numbers want;
      for (int64_t row = 0; row < kHeads * queries; ++row) {
        const int64_t first_key = row / queries / (kHeads / key_heads) * keys;
        Numbers scores;
        for (int64_t k = 0; k < keys && (!parameters.causal || k <= row % queries); ++k) {
          double sum = 0;
          for (int64_t d = 0; d < depth; ++d)
            sum += qs[row * depth + d] * ks[(first_key + k) * depth + d];
          scores.push_back(sum * parameters.scale + offsets[row % queries * keys + k]);
        }
        append_weighted(scores, &vs[first_key * width], width, want);
      }
      expect(want, [&] { return prim::attention(context_, query, key, value, mask, parameters); });
    }
  }
}

Numbers transform(const Numbers& matrix, const Numbers& x, Numbers sums) {
  for (size_t i = 0; i < matrix.size(); ++i) sums[i / x.size()] += matrix[i] * x[i % x.size()];
  return sums;
}

// Returns h, and updates c.
Numbers take_step(prim::Cell cell, const double* x, const Numbers& r, const Numbers& h,
                  Numbers& c) {
  const size_t units = r.size() / gate_count(cell);
  Numbers next(units);
  for (size_t u = 0; u < units; ++u) {
    const auto sum = [&](size_t gate) { return x[gate * units + u] + r[gate * units + u]; };
    const auto sigmoid = [&](size_t gate) { return 1 / (1 + std::exp(-sum(gate))); };
    if (cell == prim::Cell::kLstm) {
      c[u] = sigmoid(1) * c[u] + sigmoid(0) * std::tanh(sum(2));
      next[u] = sigmoid(3) * std::tanh(c[u]);
    } else if (cell == prim::Cell::kGru) {
      const double fresh = std::tanh(x[2 * units + u] + sigmoid(0) * r[2 * units + u]);
      next[u] = std::lerp(fresh, h[u], sigmoid(1));
    } else {
      next[u] = cell == prim::Cell::kTanh ? std::tanh(sum(0)) : std::max(sum(0), 0.0);
    }
  }
  return next;
}

TEST_P(DenseTest, RecursWithEveryCell) {
  using enum prim::Cell;
  for (const prim::Cell cell : {kTanh, kRelu, kGru, kLstm, kLstm}) {
    for (const int64_t units : {1, 15, 16, 17, 70, 210}) {
      const int64_t steps = pick({1, 3, 45});
      const int64_t batch = units > 100 ? pick({1, 2}) : pick({1, 2, 9});
      const int64_t width = cell == kLstm ? pick({units, units / 2 + 2}) : units;
      const int64_t gates = gate_count(cell) * units;
      const double bound = 1 / std::sqrt(units);
      std::vector<prim::RecurrentPass> passes(pick({1, 2}));
      SCOPED_TRACE(concat(passes.size(), " x ", Shape{steps, batch, gates, units, width}));
      Numbers want(steps * batch * passes.size() * width);
      for (size_t p = 0; p < passes.size(); ++p) {
        const auto& pass = passes[p] = {in_any_layout(random({steps, batch, gates})),
                                        in_any_layout(random({gates, width}, bound)),
                                        random({gates}),
                                        width == units ? Tensor() : random({width, units}, bound),
                                        in_any_layout(random({batch, width})),
                                        cell == kLstm ? random({batch, units}) : Tensor(),
                                        pick({0, 1}) == 1};
        const auto [xs, weight, bias, projection] =
            std::tuple(numbers(pass.gates), numbers(pass.weight), numbers(pass.bias),
                       numbers(pass.projection));
        for (int64_t row = 0; row < batch; ++row) {
          Numbers h = numbers(*prim::select(context_, pass.hidden, 0, row));
          Numbers c =
              numbers(cell == kLstm ? *prim::select(context_, pass.cell, 0, row) : Tensor());
          for (int64_t step = 0; step < steps; ++step) {
            const int64_t at = (pass.reverse ? steps - 1 - step : step) * batch + row;
            h = take_step(cell, &xs[at * gates], transform(weight, h, bias), h, c);
            if (width != units) h = transform(projection, h, Numbers(width));
            std::copy(h.begin(), h.end(), &want[(at * passes.size() + p) * width]);
          }
        }
      }
      expect(want, [&]() -> absl::StatusOr<Tensor> {
        SCONCE_ASSIGN_OR_RETURN(const auto result, prim::recurrent(context_, cell, passes));
        return result.output;
      });
    }
  }
}

}  // namespace
}  // namespace sconce::cpu
