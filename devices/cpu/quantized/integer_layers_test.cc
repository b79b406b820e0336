// The 8-bit layers against their definition, on every instruction set.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/quantized/integer_kernels.h"
#include "sconce/devices/cpu/quantized/integer_winograd.h"
#include "sconce/devices/cpu/tested_isas.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/quantized.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr prim::IntegerLayer kLayer = {.input = {0.05, 37}, .output = {4, 101}};

// A convolution over two dimensions, or without `taps` a linear layer over `width` rows.
struct Problem {
  int64_t in;
  int64_t out;
  int64_t width;
  int64_t taps = 0;
  int64_t groups = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  bool transposed = false;
  bool has_zero_points = false;
  int highest_input = UINT8_MAX;

  Shape input_sizes() const {
    return taps == 0 ? Shape{width, in} : Shape{2, in, width - 1, width};
  }
  Shape weight_sizes() const {
    if (taps == 0) return {out, in};
    return transposed ? Shape{in, out / groups, taps, taps} : Shape{out, in / groups, taps, taps};
  }
};

// A third of the values are at the ends of the range, where a saturating product would show.
template <typename T>
Tensor random_tensor(Ints sizes, int low, int high) {
  static std::minstd_rand random;
  const Tensor x = *Tensor::empty(sizes, dtype_of<T>());
  const int margin = (high - low) / 4;
  for (T& value : absl::MakeSpan(x.data<T>(), x.numel())) {
    const int drawn = low - margin + static_cast<int>(random() % (high - low + 2 * margin + 1));
    value = static_cast<T>(std::clamp(drawn, low, high));
  }
  return x;
}

// Runs a convolution again as a plan would, if Winograd's algorithm suits it.
class WinogradRepeater final : public Observer {
 public:
  explicit WinogradRepeater(Context& context) : context_(context) { context.observer = this; }

  void on_launch(const Launch& launch, bool staged) override {
    const auto* layer = launch.as<prim::QuantizedConvolution>();
    const Tensor& y = launch.outputs[0];
    if (layer == nullptr || launch.inputs[kWeightZeroPointsInput].defined() ||
        !suits_integer_winograd(*layer, launch.inputs[0].sizes(), y.sizes())) {
      return;
    }
    const Tensor& values = launch.inputs[kIntegerWeightsInput];
    std::vector<Tensor> inputs(launch.inputs.begin(), launch.inputs.end());
    inputs.push_back(*Tensor::empty({transformed_weight_count(values)}, DType::kInt32));
    transform_integer_weights(values, inputs.back().raw_data());
    Launch again = launch;
    again.inputs = inputs;
    const std::string_view bytes(static_cast<const char*>(y.raw_data()), y.storage()->size());
    const std::string direct(bytes);
    std::memset(y.raw_data(), 0x55, bytes.size());
    EXPECT_TRUE(run_quantized_convolution(context_, again).ok());
    EXPECT_TRUE(bytes == direct);
    ++count;
  }

  int count = 0;

 private:
  Context& context_;
};

class Trial {
 public:
  explicit Trial(const Problem& problem)
      : problem_(problem),
        x_(random_tensor<uint8_t>(problem.input_sizes(), 0, problem.highest_input)),
        weights_{random_tensor<int8_t>(problem.weight_sizes(), INT8_MIN, INT8_MAX),
                 random_tensor<float>({problem.out}, 1, 3),
                 problem.has_zero_points ? random_tensor<int32_t>({problem.out}, -9, 9) : Tensor(),
                 random_tensor<float>({problem.out}, -99, 99),
                 problem.groups,
                 problem.transposed},
        packed_(*prim::pack_weights(context_, weights_)) {}

  int winograd_runs() const { return repeater_.count; }

  // Runs it in every way that the CPU has.
  void check() {
    const Tensor channels_last =
        problem_.taps == 0 ? x_ : *prim::contiguous(context_, x_, MemoryFormat::kChannelsLast);
    const std::vector<int32_t> totals = expected_totals(run(x_, DType::kInt32).sizes());
    static ThreadPool threads(3);
    for (const Isa isa : tested_isas()) {
      set_active_isa(isa);
      for (const bool uses_dot : {false, true}) {
        if (uses_dot && isa != Isa::kAvx512 && isa != Isa::kNeon) continue;
        SCOPED_TRACE(
            concat(isa, uses_dot ? " with dot products, " : ", ", x_, " by ", weights_.values));
        allow_dot_instructions(uses_dot);
        context_.threads = nullptr;
        ASSERT_EQ(*run(x_, DType::kInt32).to_vector<int32_t>(), totals);
        context_.threads = &threads;
        ASSERT_EQ(*run(channels_last, DType::kInt32).to_vector<int32_t>(), totals);
        check_scaled(totals, run(x_, DType::kFloat32), run(channels_last, DType::kUInt8));
      }
    }
  }

 private:
  Tensor run(const Tensor& x, DType dtype) {
    const Problem& p = problem_;
    if (p.taps == 0) {
      return *prim::quantized_linear(context_, x, packed_, p.weight_sizes(), kLayer, dtype);
    }
    return *prim::quantized_convolution(
        context_, x, packed_, p.weight_sizes(),
        {{p.stride}, {p.padding}, {p.dilation}, {}, p.groups, p.transposed}, kLayer, dtype);
  }

  // The input position that `tap` joins to an output position, or a negative number.
  int64_t source_of(int64_t position, int64_t tap, int64_t size) const {
    const Problem& p = problem_;
    const int64_t shift = tap * p.dilation - p.padding;
    if (p.transposed && (position - shift) % p.stride != 0) return -1;
    const int64_t source =
        p.transposed ? (position - shift) / p.stride : position * p.stride + shift;
    return source < size ? source : -1;
  }

  int32_t expected_total(int64_t sample, int64_t channel, int64_t row, int64_t column) const {
    const Problem& p = problem_;
    const int64_t taps = std::max<int64_t>(p.taps, 1);
    const int64_t height = p.taps == 0 ? 1 : x_.size(2);
    const int64_t width = p.taps == 0 ? 1 : x_.size(3);
    const int64_t in = p.in / p.groups;
    const int64_t out = p.out / p.groups;
    const int32_t zero_point =
        p.has_zero_points ? weights_.zero_points.data<int32_t>()[channel] : 0;
    const uint8_t* x = x_.data<uint8_t>();
    const int8_t* weights = weights_.values.data<int8_t>();
    int32_t total = 0;
    for (int64_t tap = 0; tap < taps * taps; ++tap) {
      const int64_t i = source_of(row, tap / taps, height);
      const int64_t j = source_of(column, tap % taps, width);
      for (int64_t c = 0; c < in && i >= 0 && j >= 0; ++c) {
        const int64_t source = channel / out * in + c;
        const int64_t pair = p.transposed ? source * out + channel % out : channel * in + c;
        total +=
            (x[((sample * p.in + source) * height + i) * width + j] - kLayer.input.zero_point) *
            (weights[pair * taps * taps + tap] - zero_point);
      }
    }
    return total;
  }

  std::vector<int32_t> expected_totals(Ints sizes) const {
    const int64_t plane = product(sizes.subspan(2));
    const int64_t width = sizes.size() == 2 ? 1 : sizes[3];
    std::vector<int32_t> totals(product(sizes));
    for (int64_t i = 0; i < std::ssize(totals); ++i) {
      totals[i] =
          expected_total(i / plane / sizes[1], i / plane % sizes[1], i % plane / width, i % width);
    }
    return totals;
  }

  void check_scaled(const std::vector<int32_t>& totals, const Tensor& floats,
                    const Tensor& bytes) const {
    const std::vector<float> reals = *floats.to_vector<float>();
    const std::vector<uint8_t> integers = *bytes.to_vector<uint8_t>();
    const int64_t plane = product(floats.sizes().subspan(2));
    for (size_t i = 0; i < totals.size(); ++i) {
      const int64_t channel = i / plane % problem_.out;
      const double want = totals[i] * kLayer.input.scale * weights_.scales.data<float>()[channel] +
                          weights_.bias.data<float>()[channel];
      ASSERT_NEAR(reals[i], want, 1e-4 + 1e-6 * std::abs(want));
      const double steps = want / kLayer.output.scale + kLayer.output.zero_point;
      ASSERT_NEAR(integers[i], std::clamp(steps, 0., 255.), 0.501);
    }
  }

  const Problem problem_;
  Context context_;
  WinogradRepeater repeater_{context_};
  const Tensor x_;
  const prim::IntegerWeights weights_;
  const prim::PackedWeights packed_;
};

TEST(IntegerLayers, LinearAtTheEdgesOfTiles) {
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 23, 24, 25}) {
    for (const int64_t out : {1, 7, 8, 9, 15, 16, 17, 32, 33, 48, 63, 64, 65, 130}) {
      Trial({.in = 1 + (rows + out) % 9, .out = out, .width = rows}).check();
    }
  }
}

TEST(IntegerLayers, LinearInOtherShapes) {
  const Problem problems[] = {
      {.in = 0, .out = 5, .width = 3},
      {.in = 64, .out = 70, .width = 193},
      {.in = 2051, .out = 200, .width = 5},
      {.in = 67, .out = 81, .width = 31, .has_zero_points = true},
      {.in = 68, .out = 81, .width = 31, .highest_input = INT8_MAX},
      {.in = 68, .out = 81, .width = 2, .highest_input = INT8_MAX + 1},
      {.in = 68, .out = 81, .width = 2, .highest_input = INT8_MAX + 2},
  };
  for (const Problem& problem : problems) Trial(problem).check();
}

TEST(IntegerLayers, Convolutions) {
  const Problem problems[] = {
      {.in = 3, .out = 17, .width = 12, .taps = 7, .stride = 2, .padding = 3},
      {.in = 16, .out = 65, .width = 12, .taps = 3, .padding = 1},
      {.in = 8, .out = 24, .width = 9, .taps = 1, .stride = 2},
      {.in = 8, .out = 8, .width = 9, .taps = 3, .dilation = 2},
      {.in = 12, .out = 6, .width = 6, .taps = 2, .groups = 3},
      {.in = 18, .out = 36, .width = 9, .taps = 3, .groups = 2, .padding = 4},
      {.in = 4, .out = 8, .width = 6, .taps = 3, .groups = 4, .padding = 1},
      {.in = 1, .out = 1, .width = 6, .taps = 3},
      {.in = 16, .out = 16, .width = 7, .taps = 3, .groups = 16},
      {.in = 35, .out = 35, .width = 8, .taps = 5, .groups = 35, .stride = 2, .padding = 2},
      {.in = 144, .out = 144, .width = 10, .taps = 3, .groups = 144, .padding = 1},
  };
  for (Problem problem : problems) {
    for (const int variant : {0, 1, 2, 3}) {
      problem.has_zero_points = variant % 2 == 1;
      problem.transposed = variant >= 2;
      Trial(problem).check();
    }
  }
}

TEST(IntegerLayers, WinogradsAlgorithmIsExact) {
  const Problem problems[] = {
      {.in = 32, .out = 16, .width = 7, .taps = 3},
      {.in = 48, .out = 35, .width = 8, .taps = 3, .padding = 1},
      {.in = 32, .out = 17, .width = 29, .taps = 3},
      {.in = 32, .out = 80, .width = 4, .taps = 3, .padding = 2},
      {.in = 32, .out = 24, .width = 5, .taps = 3, .transposed = true},
      {.in = 1824, .out = 16, .width = 5, .taps = 3, .padding = 1},
  };
  for (const Problem& problem : problems) {
    Trial trial(problem);
    trial.check();
    EXPECT_GT(trial.winograd_runs(), 0) << problem.width;
  }
}

TEST(IntegerLayers, FloatInputsAreQuantizedOverTheirOwnRange) {
  Context context;
  for (const int64_t count : {1, 7, 8, 9, 16, 17, 40}) {
    std::vector<int8_t> identity(count * count);
    for (int64_t i = 0; i < count; ++i) identity[i * count + i] = 1;
    const prim::PackedWeights weights = *prim::pack_weights(
        context, {*Tensor::from_vector(identity, {count, count}), *Tensor::full({1}, 1)});
    const Tensor x = random_tensor<float>({3, count}, -20, 107);
    float* values = x.data<float>();
    values[0] = -20;
    const auto run = [&] {
      return *prim::quantized_linear(context, x, weights, {count, count}, {.reduces_range = true},
                                     DType::kFloat32)
                  ->to_vector<float>();
    };
    for (const Isa isa : tested_isas()) {
      set_active_isa(isa);
      values[x.numel() - 1] = 107;  // So the scale is 1, and nothing is lost.
      EXPECT_EQ(run(), *x.to_vector<float>()) << to_string(isa);
      values[x.numel() - 1] = NAN;
      EXPECT_TRUE(std::isnan(run()[0])) << to_string(isa);
    }
  }
}

}  // namespace
}  // namespace sconce::cpu
