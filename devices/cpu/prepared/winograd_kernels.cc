// The transforms of Winograd's convolution with three taps, for tiles of 2 or 4 outputs a side.
// Tiles of 2 interpolate at 0, 1, -1 and infinity. Tiles of 4 take 0, infinity and plus and minus
// the square roots of 1/2 and 2, which lose fewer digits than 1 and 2 would.
#include "sconce/devices/cpu/prepared/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using prepared::Output;

constexpr float kRoot = 1.41421356237F;

HWY_INLINE void spread_inputs(const Floats (&d)[4], Floats (&to)[4]) {
  to[0] = d[0] - d[2];
  to[1] = d[2] + d[1];
  to[2] = d[2] - d[1];
  to[3] = d[3] - d[1];
}

HWY_INLINE void spread_inputs(const Floats (&d)[6], Floats (&to)[6]) {
  const Floats inner_even = hn::NegMulAdd(splat(2), d[2], d[4]);
  const Floats inner_odd = hn::NegMulAdd(splat(2), d[1], d[3]);
  const Floats outer_even = hn::NegMulAdd(splat(0.5F), d[2], d[4]);
  const Floats outer_odd = hn::NegMulAdd(splat(0.5F), d[1], d[3]);
  to[0] = hn::NegMulAdd(splat(2.5F), d[2], d[0] + d[4]);
  to[1] = hn::MulAdd(splat(kRoot / 2), inner_odd, inner_even);
  to[2] = hn::NegMulAdd(splat(kRoot / 2), inner_odd, inner_even);
  to[3] = hn::MulAdd(splat(kRoot), outer_odd, outer_even);
  to[4] = hn::NegMulAdd(splat(kRoot), outer_odd, outer_even);
  to[5] = hn::NegMulAdd(splat(2.5F), d[3], d[1] + d[5]);
}

HWY_INLINE void spread_taps(const Floats (&g)[3], Floats (&to)[4]) {
  to[0] = g[0];
  to[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
  to[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
  to[3] = g[2];
}

HWY_INLINE void spread_taps(const Floats (&g)[3], Floats (&to)[6]) {
  const Floats inner = hn::MulAdd(splat(0.5F), g[2], g[0]);
  const Floats outer = hn::MulAdd(splat(2), g[2], g[0]);
  to[0] = g[0];
  to[1] = hn::MulAdd(splat(kRoot / 2), g[1], inner) / splat(-1.5F);
  to[2] = hn::NegMulAdd(splat(kRoot / 2), g[1], inner) / splat(-1.5F);
  to[3] = hn::MulAdd(splat(kRoot), g[1], outer) / splat(6);
  to[4] = hn::NegMulAdd(splat(kRoot), g[1], outer) / splat(6);
  to[5] = g[2];
}

HWY_INLINE void gather_sums(const Floats (&m)[4], Floats (&to)[2]) {
  to[0] = m[0] + m[1] + m[2];
  to[1] = m[1] - m[2] + m[3];
}

HWY_INLINE void gather_sums(const Floats (&m)[6], Floats (&to)[4]) {
  const Floats inner_even = m[1] + m[2];
  const Floats inner_odd = m[1] - m[2];
  const Floats outer_even = m[3] + m[4];
  const Floats outer_odd = m[3] - m[4];
  to[0] = m[0] + inner_even + outer_even;
  to[1] = hn::MulAdd(splat(kRoot), outer_odd, inner_odd * splat(kRoot / 2));
  to[2] = hn::MulAdd(splat(2), outer_even, inner_even * splat(0.5F));
  to[3] = hn::MulAdd(splat(2 * kRoot), outer_odd, hn::MulAdd(splat(kRoot / 4), inner_odd, m[5]));
}

// Applies a transform down the columns and then along the rows of a square.
template <int kFrom, int kTo, void (*kTransform)(const Floats (&)[kFrom], Floats (&)[kTo]),
          typename Load, typename Store>
HWY_INLINE void transform_square(Load load, Store store) {
  Floats halfway[kTo][kFrom];
  SCONCE_UNROLL for (int x = 0; x < kFrom; ++x) {
    Floats column[kFrom];
    Floats transformed[kTo];
    SCONCE_UNROLL for (int y = 0; y < kFrom; ++y) column[y] = load(y, x);
    kTransform(column, transformed);
    SCONCE_UNROLL for (int y = 0; y < kTo; ++y) halfway[y][x] = transformed[y];
  }
  SCONCE_UNROLL for (int y = 0; y < kTo; ++y) {
    Floats row[kTo];
    kTransform(halfway[y], row);
    SCONCE_UNROLL for (int x = 0; x < kTo; ++x) store(y, x, row[x]);
  }
}

template <int kSide>
void transform_weights(const float* taps, int64_t count, float* to) {
  for (int64_t i = 0; i < count; i += kWidth) {
    transform_square<3, kSide, spread_taps>(
        [&](int y, int x) HWY_ATTR { return hn::LoadU(kFloats, taps + (y * 3 + x) * count + i); },
        [&](int y, int x, Floats value)
            HWY_ATTR { hn::StoreU(value, kFloats, to + (y * kSide + x) * count + i); });
  }
}

template <int kSide, bool kIsWhole>
HWY_INLINE void transform_input_vector(const float* const* pixels, int64_t c, int64_t left,
                                       float* to, int64_t stride) {
  transform_square<kSide, kSide, spread_inputs>(
      [&](int y, int x) HWY_ATTR { return load_up_to<kIsWhole>(pixels[y * kSide + x] + c, left); },
      [&](int, int, Floats value) HWY_ATTR {
        hn::StoreU(value, kFloats, to);
        to += stride;
        keep_in_register(to);
      });
}

template <int kSide>
void transform_inputs(const float* const* pixels, int64_t channels, float* to, int64_t stride) {
  int64_t c = 0;
  for (; c + kWidth <= channels; c += kWidth) {
    transform_input_vector<kSide, true>(pixels, c, kWidth, to + c, stride);
  }
  if (c < channels) transform_input_vector<kSide, false>(pixels, c, channels - c, to + c, stride);
}

template <int kSide, bool kIsWhole>
HWY_INLINE void transform_output_vector(const prepared::WinogradTile& tile, int64_t c) {
  const Output& output = tile.output;
  const int64_t left = tile.channels - c;
  const Floats bias = hn::LoadU(kFloats, output.bias + c);
  const Floats low = splat(is_clamped(output) ? output.activation.a : -__builtin_inff());
  const Floats high = splat(is_clamped(output) ? output.activation.b : __builtin_inff());
  const float* sums = tile.sums + c;
  transform_square<kSide, kSide - 2, gather_sums>(
      [&](int y, int x)
          HWY_ATTR { return hn::LoadU(kFloats, sums + (y * kSide + x) * tile.stride); },
      [&](int y, int x, Floats value) HWY_ATTR {
        if (y >= tile.height || x >= tile.width) return;
        const int64_t at = y * tile.line_stride + x * output.stride + c;
        value += bias;
        if (output.early != nullptr) value += load_up_to<kIsWhole>(output.early + at, left);
        store_up_to<kIsWhole>(at_most(at_least(value, low), high), output.y + at, left);
      });
}

template <int kSide>
void transform_outputs(const prepared::WinogradTile& given) {
  const prepared::WinogradTile tile = given;  // Stores to y cannot alias a copy.
  int64_t c = 0;
  for (; c + kWidth <= tile.channels; c += kWidth) transform_output_vector<kSide, true>(tile, c);
  if (c < tile.channels) transform_output_vector<kSide, false>(tile, c);
  for (int64_t y = 0; y < tile.height && needs_second_pass(tile.output); ++y) {
    Output line = tile.output;
    line.y += y * tile.line_stride;
    if (line.late != nullptr) line.late += y * tile.line_stride;
    activate_rows(line, tile.width, tile.channels);
  }
}

template <int kSide>
constexpr prepared::WinogradKernels kKernels = {
    kSide - 2, &transform_weights<kSide>, &transform_inputs<kSide>, &transform_outputs<kSide>};

}  // namespace

const prepared::WinogradKernels& prepared_winograd_kernels(int64_t tile) {
  return tile == 2 ? kKernels<4> : kKernels<6>;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
