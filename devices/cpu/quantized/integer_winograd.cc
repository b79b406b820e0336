#include "sconce/devices/cpu/quantized/integer_winograd.h"

#include <array>

#include "sconce/devices/cpu/quantized/integer_kernels.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kPanel = prim::PackedWeights::kPanel;
constexpr int64_t kQuad = prim::PackedWeights::kQuad;
constexpr int64_t kTaps = 9;

// The transforms give four times each total, which must fit in 32 bits.
constexpr int64_t kMostChannels = INT32_MAX / (4 * kTaps * UINT8_MAX * -INT8_MIN);
constexpr int64_t kLeastChannels = 32;
constexpr int64_t kLeastOutputs = 36;  // With fewer, reading the larger weights costs too much.

using Pairs = std::array<int16_t, 2 * kPanel>;

// Twice the usual matrix, which has halves in it.
std::array<Pairs, 4> transform(const Pairs& a, const Pairs& b, const Pairs& c) {
  std::array<Pairs, 4> points;
  for (size_t i = 0; i < a.size(); ++i) {
    points[0][i] = static_cast<int16_t>(2 * a[i]);
    points[1][i] = static_cast<int16_t>(a[i] + b[i] + c[i]);
    points[2][i] = static_cast<int16_t>(a[i] - b[i] + c[i]);
    points[3][i] = static_cast<int16_t>(2 * c[i]);
  }
  return points;
}

Pairs widen(const int8_t* quads) {
  Pairs pairs;
  for (int64_t i = 0; i < kPanel; ++i) {
    pairs[2 * i] = int16_t{quads[kQuad * i]};
    pairs[2 * i + 1] = int16_t{quads[kQuad * i + 1]};
  }
  return pairs;
}

}  // namespace

bool suits_integer_winograd(const prim::QuantizedConvolution& layer, Ints x_sizes, Ints y_sizes) {
  if (x_sizes.size() != 4 || layer.groups != 1) return false;
  for (int d = 0; d < 2; ++d) {
    if (layer.taps[d] != 3 || layer.stride[d] != 1 || layer.dilation[d] != 1) return false;
  }
  const int64_t channels = x_sizes[1];
  return channels % kPanel == 0 && channels >= kLeastChannels && channels <= kMostChannels &&
         y_sizes[1] >= kPanel && y_sizes[2] > 1 && y_sizes[3] > 1 &&
         y_sizes[0] * y_sizes[2] * y_sizes[3] >= kLeastOutputs && !uses_dot_instructions();
}

int64_t transformed_weight_count(const Tensor& values) {
  return values.numel() / kTaps * 2 * TileBlock::kPoints;
}

void transform_integer_weights(const Tensor& values, void* to) {
  const int64_t pairs = values.size(2) / kTaps * 2;
  const int64_t tap_bytes = pairs * 2 * kPanel;
  for (int64_t panel = 0; panel < values.size(1); ++panel) {
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int8_t* first = static_cast<const int8_t*>(values.raw_data()) +
                            panel * kTaps * tap_bytes + pair / 2 * kQuad * kPanel + pair % 2 * 2;
      const auto tap = [&](int64_t index) { return widen(first + index * tap_bytes); };
      const std::array<Pairs, 4> lines[] = {transform(tap(0), tap(1), tap(2)),
                                            transform(tap(3), tap(4), tap(5)),
                                            transform(tap(6), tap(7), tap(8))};
      Pairs* out = static_cast<Pairs*>(to) + panel * TileBlock::kPoints * pairs + pair;
      for (int64_t j = 0; j < 4; ++j) {
        const std::array<Pairs, 4> column = transform(lines[0][j], lines[1][j], lines[2][j]);
        for (int64_t i = 0; i < 4; ++i) out[(4 * i + j) * pairs] = column[i];
      }
    }
  }
}

}  // namespace sconce::cpu
