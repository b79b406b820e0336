#include "sconce/devices/cpu/prepared/prepared.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/tested_isas.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/float16.h"

namespace sconce::cpu {
namespace {

using Kind = Activation::Kind;
using Residual = Epilogue::Residual;
using Floats = std::vector<float>;

// Floats that start as NaN and end at an unreadable page, with a margin of NaN before them.
class Guarded {
 public:
  explicit Guarded(int64_t count)
      : count_(count), bytes_((count * sizeof(float) / kPage + 3) * kPage) {
    start_ = static_cast<float*>(
        mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    end_ = start_ + (bytes_ - kPage) / sizeof(float);
    std::fill(start_, end_, NAN);
    mprotect(end_, kPage, PROT_NONE);
  }
  explicit Guarded(const Floats& values) : Guarded(std::ssize(values)) {
    std::copy(values.begin(), values.end(), data());
  }
  ~Guarded() {
    EXPECT_TRUE(std::all_of(start_, data(), [](float x) { return std::isnan(x); }));
    munmap(start_, bytes_);
  }

  float* data() const { return end_ - count_; }

 private:
  static constexpr size_t kPage = 16 << 10;
  int64_t count_;
  size_t bytes_;
  float* start_;
  float* end_;
};

double activate(const Activation& f, double x) {
  switch (f.kind) {
    case Kind::kNone:
      return x;
    case Kind::kClamp:
      return std::clamp<double>(x, f.a, f.b);
    case Kind::kPrelu:
      return x > 0 ? x : f.a * x;
    case Kind::kElu:
      return x > 0 ? x : f.a * std::expm1(x);
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kSilu:
      return x / (1 + std::exp(-x));
    case Kind::kGelu:
      return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case Kind::kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
  }
  return x;
}

int64_t output_count(const Layer& layer) {
  return layer.batch * layer.height.outputs * layer.width.outputs * layer.out_channels;
}

Floats reference(const Layer& layer, const Floats& x, const Floats& gate, const Floats& residual) {
  Context context;
  const Floats weights =
      *prim::to_dtype(context, layer.weight, DType::kFloat32)->to_vector<float>();
  const Layer::Axis& h = layer.height;
  const Layer::Axis& w = layer.width;
  const Layer::Strides& strides = layer.x_strides;
  const Epilogue& epilogue = layer.epilogue;
  const int64_t depth = layer.in_channels / layer.groups;
  Floats y(output_count(layer));
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t out = i % layer.out_channels;
    const int64_t pixel = i / layer.out_channels;
    const int64_t image = pixel / w.outputs / h.outputs;
    const int64_t first = out / (layer.out_channels / layer.groups) * depth;
    double sum = 0;
    for (int64_t tap = 0; tap < h.taps * w.taps; ++tap) {
      const int64_t row =
          pixel / w.outputs % h.outputs * h.stride + tap / w.taps * h.dilation - h.padding;
      const int64_t column = pixel % w.outputs * w.stride + tap % w.taps * w.dilation - w.padding;
      if (row < 0 || row >= h.inputs || column < 0 || column >= w.inputs) continue;
      const float* input =
          &x[image * strides.batch + row * strides.height + column * strides.width];
      for (int64_t c = 0; c < depth; ++c) {
        sum += double{input[(first + c) * strides.channel]} *
               weights[(out * depth + c) * h.taps * w.taps + tap] *
               (layer.is_gated ? gate[image * depth + c] : 1);
      }
    }
    if (!epilogue.scale.empty()) sum *= epilogue.scale[out];
    if (!epilogue.bias.empty()) sum += epilogue.bias[out];
    if (epilogue.residual == Residual::kBeforeActivation) sum += residual[i];
    Activation activation = epilogue.activation;
    if (!epilogue.slopes.empty()) activation.a = epilogue.slopes[out];
    sum = activate(activation, sum);
    if (epilogue.residual == Residual::kAfterActivation) sum += residual[i];
    y[i] = static_cast<float>(sum);
  }
  return y;
}

Floats in_pairs(const Floats& x) {
  std::vector<uint16_t> halves(x.size());
  std::ranges::transform(x, halves.begin(), bfloat16_from_float);
  Floats pairs(x.size() / 2);
  std::memcpy(pairs.data(), halves.data(), pairs.size() * sizeof(float));
  return pairs;
}

Layer::Axis axis(int64_t inputs, int64_t taps = 1, int64_t stride = 1, int64_t dilation = 1,
                 int64_t before = 0, int64_t after = 0) {
  const int64_t outputs = (inputs + before + after - (taps - 1) * dilation - 1) / stride + 1;
  return {inputs, std::max<int64_t>(outputs, 1), taps, stride, dilation, before};
}

Layer::Axis same(int64_t inputs, int64_t taps, int64_t stride = 1) {
  return axis(inputs, taps, stride, 1, taps / 2, taps / 2);
}

class PreparedTest : public testing::Test {
 protected:
  void TearDown() override { set_active_isa(original_); }

  int64_t pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  int64_t up_to(int64_t most) { return 1 + static_cast<int64_t>(random_() % most); }

  Floats noise(int64_t count, float size = 1.7F) {
    Floats values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-size, size)(random_);
    return values;
  }

  // With channels innermost, and a random epilogue and layout of the weight.
  Layer layer_of(int64_t batch, int64_t in, int64_t out, int64_t groups, Layer::Axis h,
                 Layer::Axis w) {
    Layer layer = {batch, in, out, groups, h, w};
    const int64_t depth = in / groups * h.taps * w.taps;
    const Shape sizes = {out, in / groups, h.taps, w.taps};
    layer.weight = *Tensor::from_vector(noise(out * depth, 1.7F / std::sqrt(depth)), sizes);
    if (up_to(3) == 1) {
      const Shape strides = {1, out, w.taps * out * in / groups, out * in / groups};
      layer.weight = *Tensor::view_of(layer.weight.storage(), DType::kFloat32, sizes, strides, 0);
    }
    layer.x_strides = {h.inputs * w.inputs * in, w.inputs * in, in, 1};
    if (up_to(2) == 1) layer.epilogue.scale = noise(out);
    if (up_to(4) > 1) layer.epilogue.bias = noise(out);
    layer.epilogue.residual = static_cast<Residual>(up_to(3) - 1);
    layer.epilogue.activation = {static_cast<Kind>(pick({0, 0, 1, 1, 1, 2, 3, 4, 5, 6, 7, 8})),
                                 -0.25F, up_to(2) == 1 ? 1.5F : INFINITY};
    if (layer.epilogue.activation.kind == Kind::kPrelu && up_to(2) == 1) {
      layer.epilogue.slopes = noise(out, 0.9F);
    }
    return layer;
  }

  Layer in_any_layout(Layer layer) {
    const int64_t c = layer.in_channels;
    const int64_t h = layer.height.inputs;
    const int64_t w = layer.width.inputs;
    const Layer::Strides layouts[] = {layer.x_strides,
                                      {c * h * w, w, 1, h * w},
                                      {(c + 3) * (w + 1) * h, (c + 3) * (w + 1), c + 3, 1},
                                      {2 * c * h * w, 2, 2 * h, 2 * h * w}};
    layer.x_strides = layouts[pick({0, 0, 0, 1, 2, 3})];
    return layer;
  }

  // Returns the names of the algorithms that ran.
  std::string expect_reference(const std::vector<Layer>& chain, Floats x = {},
                               double tolerance = 5e-5) {
    const Layer& first = chain.front();
    const Layer::Strides& strides = first.x_strides;
    if (x.empty()) {
      x = noise((first.batch - 1) * strides.batch + (first.height.inputs - 1) * strides.height +
                (first.width.inputs - 1) * strides.width +
                (first.in_channels - 1) * strides.channel + 1);
    }
    const Floats gate = noise(first.batch * first.in_channels);
    const Floats residual = noise(output_count(chain.back()));
    if (first.has_bfloat16_x) {
      for (float& value : x) value = float_from_bfloat16(bfloat16_from_float(value));
    }
    Floats want = x;
    for (const Layer& layer : chain) want = reference(layer, want, gate, residual);
    if (first.has_bfloat16_x) x = in_pairs(x);
    const Guarded guarded_x(x), guarded_gate(gate), guarded_residual(residual);
    std::string names;
    for (const Isa isa : tested_isas()) {
      set_active_isa(isa);
      if (first.has_bfloat16_x ? !has_bfloat16_products() : !takes_weights_of(first.weight.dtype()))
        continue;
      ThreadPool* pools[] = {nullptr, &two_, &three_};
      ThreadPool* pool = pools[up_to(3) - 1];
      const auto prepared = prepare_layers(chain, pool);
      if (!prepared.ok()) ADD_FAILURE() << prepared.status();
      if (!prepared.ok()) continue;
      const Guarded y(std::ssize(want));
      const Guarded scratch(static_cast<int64_t>((*prepared)->scratch_bytes() + 63) / 64 * 16);
      (*prepared)->run(pool,
                       {guarded_x.data(), guarded_residual.data(), guarded_gate.data(), y.data()},
                       scratch.data());
      names += concat((*prepared)->name(), " ");
      for (size_t i = 0; i < want.size(); ++i) {
        const float got = y.data()[i];
        if (std::isnan(want[i]) ? std::isnan(got)
                                : std::abs(got - want[i]) <= tolerance * (1 + std::abs(want[i]))) {
          continue;
        }
        ADD_FAILURE() << concat(names, "on ", isa, " with ", thread_count(pool), " threads, ",
                                first.batch, "x", first.height.inputs, "x", first.width.inputs,
                                " by ", first.weight, ": element ", i, " is ", got, ", not ",
                                want[i]);
        break;
      }
    }
    return names;
  }

  const Isa original_ = active_isa();
  std::mt19937 random_;
  ThreadPool two_{2};
  ThreadPool three_{3};
};

TEST_F(PreparedTest, LinearLayersAtEveryTileEdge) {
  for (int64_t rows = 1; rows <= 17; ++rows) {
    for (const int64_t out : {1, 7, 8, 15, 16, 17, 32, 33, 48, 63, 64, 65, 100}) {
      expect_reference({in_any_layout(layer_of(1, up_to(40), out, 1, axis(1), axis(rows)))});
    }
  }
}

TEST_F(PreparedTest, LinearLayersLargerThanTheCache) {
  expect_reference({layer_of(1, 3001, 150, 1, axis(1), axis(1))});
  for (const int64_t out : {256, 272, 300, 528})
    expect_reference({in_any_layout(layer_of(1, 1100, out, 1, axis(1), axis(1)))});
  expect_reference({layer_of(1, 2100, 70, 1, axis(1), axis(50))});
  expect_reference({layer_of(2, 20, 24, 1, axis(1), axis(1500))});
  expect_reference({layer_of(1, 520, 530, 1, axis(1), axis(131))});
}

TEST_F(PreparedTest, WeightsOf16Bits) {
  for (int i = 0; i < 40; ++i) {
    const int64_t taps = pick({1, 3});
    const int64_t groups = pick({1, 1, 2});
    Layer layer = layer_of(up_to(2), groups * up_to(40), groups * up_to(70), groups,
                           same(up_to(12), taps), same(up_to(20), taps));
    Context context;
    layer.weight =
        *prim::to_dtype(context, layer.weight, i % 2 == 0 ? DType::kFloat16 : DType::kBFloat16);
    expect_reference({in_any_layout(layer)});
  }
}

TEST_F(PreparedTest, PairsOfBfloat16) {
  const auto any_axis = [&](int64_t most) {
    return axis(up_to(most), up_to(3), up_to(2), up_to(2), up_to(3) - 1, up_to(3) - 1);
  };
  const auto expect_in_pairs = [&](Layer layer) {
    Context context;
    layer.weight = *prim::to_dtype(context, layer.weight, DType::kBFloat16);
    layer.has_bfloat16_x = true;
    expect_reference({layer});
  };
  for (int i = 0; i < 100; ++i) {
    const int64_t groups = pick({1, 1, 2, 5});
    Layer layer = layer_of(up_to(2), groups * 2 * pick({1, up_to(40)}),
                           groups * pick({1, up_to(70)}), groups, any_axis(12), any_axis(20));
    const int64_t pixel = layer.in_channels + pick({0, 0, 6});
    const int64_t line = layer.width.inputs * pixel + pick({0, 0, 2});
    layer.x_strides = {layer.height.inputs * line, line, pixel, 1};
    expect_in_pairs(layer);
  }
  expect_in_pairs(layer_of(1, 3002, 300, 1, axis(1), axis(1)));
  expect_in_pairs(layer_of(1, 4200, 70, 1, axis(1), axis(50)));
}

TEST_F(PreparedTest, GatedLayers) {
  for (int i = 0; i < 40; ++i) {
    Layer layer = layer_of(up_to(3), up_to(70), up_to(70), 1, axis(up_to(9), 1, up_to(2)),
                           axis(up_to(20), 1, up_to(2), 1, pick({0, 0, 1})));
    layer.is_gated = true;
    expect_reference({in_any_layout(layer)});
  }
}

TEST_F(PreparedTest, ConvolutionsOfAnyGeometry) {
  const auto any_axis = [&](int64_t most) {
    return axis(up_to(most), up_to(4), up_to(3), pick({1, 1, 2, 5}), up_to(4) - 1, up_to(4) - 1);
  };
  for (int i = 0; i < 200; ++i) {
    const int64_t groups = pick({1, 1, 2, 3});
    const bool is_flat = up_to(4) == 1;
    expect_reference(
        {in_any_layout(layer_of(up_to(3), groups * up_to(20), groups * up_to(40), groups,
                                is_flat ? axis(1) : any_axis(14), any_axis(is_flat ? 300 : 20)))});
  }
}

TEST_F(PreparedTest, DepthwiseConvolutions) {
  const auto any_axis = [&](int64_t most) {
    const int64_t taps = pick({1, 2, 3, 3, 3, 5, 5, 7, 9});
    if (up_to(2) == 1) return same(up_to(most), taps, up_to(2));
    return axis(up_to(most), taps, up_to(3), pick({1, 1, 1, 2}), up_to(7) - 1, up_to(7) - 1);
  };
  for (int i = 0; i < 300; ++i) {
    const int64_t channels = pick({2, 8, 16, 19, 32, 40, 80});
    expect_reference({in_any_layout(
        layer_of(up_to(2), channels, channels, channels, any_axis(8), any_axis(40)))});
  }
}

TEST_F(PreparedTest, WinogradConvolutions) {
  const auto any_axis = [&] {
    return axis(8 + up_to(20), 3, 1, pick({1, 1, 1, 2, 3}), up_to(3) - 1, up_to(3) - 1);
  };
  std::string names;
  for (int i = 0; i < 20; ++i) {
    names += expect_reference({in_any_layout(layer_of(
        up_to(2), pick({16, 21, 32}), pick({16, 35, 48, 70}), 1, any_axis(), any_axis()))});
  }
  names += expect_reference({layer_of(1, 96, 128, 1, same(10, 3), same(9, 3))});
  EXPECT_NE(names.find("winograd2"), std::string::npos);
  EXPECT_NE(names.find("winograd4"), std::string::npos);
}

TEST_F(PreparedTest, Chains) {
  for (int i = 0; i < 12; ++i) {
    const int64_t wide = pick({64, 72, 83});
    const int64_t taps = pick({1, 1, 3});
    std::vector<Layer> chain = {
        layer_of(2, up_to(5), wide, 1, same(30, taps), same(40, taps)),
        layer_of(2, wide, wide, wide, same(30, pick({3, 5}), i % 3 == 0 ? 1 : up_to(2)),
                 same(40, pick({3, 5}), i % 3 == 0 ? 1 : up_to(2)))};
    chain.push_back(layer_of(2, wide, up_to(20), 1, axis(chain[1].height.outputs),
                             axis(chain[1].width.outputs)));
    if (i % 3 == 0) chain.erase(chain.begin());
    if (i % 3 == 1) chain.pop_back();
    for (size_t j = 0; j + 1 < chain.size(); ++j) chain[j].epilogue.residual = Residual::kNone;
    chain[0] = in_any_layout(chain[0]);
    EXPECT_TRUE(expect_reference(chain).starts_with("chain"));
  }
}

TEST_F(PreparedTest, ActivationsAreAccurateAndKeepNan) {
  Floats x = {NAN, 0, 1e-20F, -1e-20F, 90, -90, 200, -200, 1e30F, -1e30F};
  for (int i = -1500; i < 1500; ++i) x.push_back(static_cast<float>(i) / 100);
  for (int kind = 0; kind <= static_cast<int>(Kind::kHardSwish); ++kind) {
    Layer layer = layer_of(1, 1, 1, 1, axis(1), axis(std::ssize(x)));
    layer.weight = *Tensor::full({1, 1, 1, 1}, 1.0);
    layer.epilogue = {.activation = {static_cast<Kind>(kind), -0.5F, 2}};
    expect_reference({layer}, x, 4e-7);
  }
}

TEST_F(PreparedTest, NoticesAChangedWeightOrScale) {
  Layer layer = layer_of(1, 20, 20, 1, axis(1), axis(3));
  const auto keeps_the_cache = prepare_layers({layer}, nullptr);
  layer.epilogue.scale = noise(20);
  expect_reference({layer});
  const auto keeps_it_too = prepare_layers({layer}, nullptr);
  ASSERT_TRUE(layer.weight.storage()->write(0, noise(400).data(), 400 * sizeof(float)).ok());
  expect_reference({layer});
}

TEST_F(PreparedTest, RefusesAWeightOfAnotherShape) {
  Layer layer = layer_of(1, 4, 6, 1, axis(1), axis(3));
  layer.in_channels = 5;
  EXPECT_EQ(prepare_layers({layer}, nullptr).status().code(), absl::StatusCode::kInvalidArgument);
}

}  // namespace
}  // namespace sconce::cpu
