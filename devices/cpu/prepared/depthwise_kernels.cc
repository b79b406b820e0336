// Depthwise convolution. A tile is a few neighbouring pixels of one vector of channels, so that an
// input is loaded once for all the taps that meet it.
#include "sconce/devices/cpu/prepared/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using prepared::DepthwiseRow;
using prepared::Output;

template <int kPixels, bool kIsWhole>
HWY_INLINE void finish_pixels(const Output& output, int64_t offset, int64_t pixels,
                              int64_t channels, Floats (&sums)[kPixels]) {
  const int64_t stride = output.stride;
  if (output.early != nullptr) {
    SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) {
      if (p < pixels) sums[p] += load_up_to<kIsWhole>(output.early + offset + p * stride, channels);
    }
  }
  if (is_clamped(output)) {
    const Floats low = splat(output.activation.a);
    const Floats high = splat(output.activation.b);
    SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) {
      sums[p] = at_most(at_least(sums[p], low), high);
    }
  }
  float* y = output.y + offset;
  SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) {
    if (p < pixels) store_up_to<kIsWhole>(sums[p], y, channels);
    y += stride;
    keep_in_register(y);
  }
}

// Whole vectors of kPixels outputs from `first`. Only the kTaps / 2 columns at either end of the
// tile may lie in the padding.
template <int kTaps, int kStride, int kPixels>
void convolve_tile(const DepthwiseRow& row, int64_t first, int64_t channels) {
  constexpr int kSpan = (kPixels - 1) * kStride + kTaps;
  constexpr int kMargin = kTaps / 2;
  const int64_t column = first * kStride - row.padding;
  const int64_t begin = -column;
  const int64_t end = row.inputs - column;
  const int64_t step = row.pixel_stride;
  const Output output = row.output;
  const float* vector_weights = row.weights;
  for (int64_t c = 0; c < channels; c += kWidth, vector_weights += row.weights_per_vector) {
    Floats sums[kPixels];
    const Floats bias = hn::LoadU(kFloats, output.bias + c);
    SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) sums[p] = bias;
    const float* weights = vector_weights;
    for (int64_t line = 0; line < row.line_count; ++line, weights += kTaps * kWidth) {
      Floats taps[kTaps];
      SCONCE_UNROLL for (int t = 0; t < kTaps; ++t) {
        taps[t] = hn::Load(kFloats, weights + t * kWidth);
      }
      const float* x = row.lines[line] + column * step + c;
      SCONCE_UNROLL for (int i = 0; i < kSpan; ++i) {
        if ((i >= kMargin || i >= begin) && (i < kSpan - kMargin || i < end)) [[likely]] {
          Floats input = hn::LoadU(kFloats, x);
          keep_in_register<float>(input);
          SCONCE_UNROLL for (int t = i % kStride; t < kTaps; t += kStride) {
            const int p = (i - t) / kStride;
            if (i >= t && p < kPixels) sums[p] = hn::MulAdd(input, taps[t], sums[p]);
          }
        }
        x += step;
        keep_in_register(x);
      }
    }
    finish_pixels<kPixels, true>(output, first * output.stride + c, kPixels, kWidth, sums);
  }
}

// Any geometry, and the last vector of channels if it is not whole.
template <bool kIsWhole>
void convolve_anywhere(const DepthwiseRow& row, int64_t first, int64_t last, int64_t c) {
  constexpr int kPixels = 8;
  const int64_t channels = row.channels - c;
  const int64_t step = row.stride * row.pixel_stride;
  const int64_t reach = (row.taps - 1) * row.dilation + (kPixels - 1) * row.stride;
  for (; first < last; first += kPixels) {
    Floats sums[kPixels];
    const Floats bias = hn::LoadU(kFloats, row.output.bias + c);
    SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) sums[p] = bias;
    const float* weights = row.weights + c / kWidth * row.weights_per_vector;
    const int64_t start = first * row.stride - row.padding;
    const bool is_inside = start >= 0 && start + reach < row.inputs;
    for (int64_t line = 0; line < row.line_count; ++line) {
      for (int64_t t = 0; t < row.taps; ++t, weights += kWidth) {
        const Floats tap = hn::Load(kFloats, weights);
        const int64_t column = start + t * row.dilation;
        const float* x = row.lines[line] + column * row.pixel_stride + c;
        SCONCE_UNROLL for (int p = 0; p < kPixels; ++p) {
          if (is_inside || static_cast<uint64_t>(column + p * row.stride) < row.inputs) {
            sums[p] = hn::MulAdd(load_up_to<kIsWhole>(x + p * step, channels), tap, sums[p]);
          }
        }
      }
    }
    finish_pixels<kPixels, kIsWhole>(row.output, first * row.output.stride + c, last - first,
                                     channels, sums);
  }
}

using TileKernel = void (*)(const DepthwiseRow&, int64_t, int64_t);
constexpr int kTileWidths[] = {8, 7, 4};

template <int kTaps, int kStride>
constexpr TileKernel kTileKernels[] = {&convolve_tile<kTaps, kStride, kTileWidths[0]>,
                                       &convolve_tile<kTaps, kStride, kTileWidths[1]>,
                                       &convolve_tile<kTaps, kStride, kTileWidths[2]>};

const TileKernel* tile_kernels(const DepthwiseRow& row) {
  if (row.dilation != 1 || row.stride > 2) return nullptr;
  if (row.taps == 3) return row.stride == 1 ? kTileKernels<3, 1> : kTileKernels<3, 2>;
  if (row.taps == 5) return row.stride == 1 ? kTileKernels<5, 1> : kTileKernels<5, 2>;
  return row.taps == 7 && row.stride == 1 ? kTileKernels<7, 1> : nullptr;
}

void convolve(const DepthwiseRow& row) {
  const int64_t whole = row.channels / kWidth * kWidth;
  // Tiles cover the outputs that reach no further into the padding than half their taps.
  const TileKernel* kernels = tile_kernels(row);
  const int64_t margin = row.taps / 2;
  const int64_t halve = row.stride - 1;
  int64_t first = HWY_MAX(row.padding - margin + halve, 0) >> (halve & 1);
  int64_t last = ((row.inputs + margin + row.padding - row.taps) >> (halve & 1)) + 1;
  last = HWY_MIN(last, row.outputs);
  if (kernels == nullptr || last - first < kTileWidths[2]) first = last = 0;
  // The last tile moves back to end with the row, and computes some pixels again.
  for (int64_t next = first; next < last;) {
    const int64_t left = last - next;
    int kind = left % kTileWidths[0] != 0 && left > kTileWidths[2] ? 1 : 0;
    if (left <= kTileWidths[2] || last - first < kTileWidths[1]) kind = 2;
    next = HWY_MIN(next + kTileWidths[kind], last);
    kernels[kind](row, next - kTileWidths[kind], whole);
  }
  if (first > 0 || last < row.outputs) {
    for (int64_t c = 0; c < whole; c += kWidth) {
      convolve_anywhere<true>(row, 0, first, c);
      convolve_anywhere<true>(row, last, row.outputs, c);
    }
  }
  if (whole < row.channels) convolve_anywhere<false>(row, 0, row.outputs, whole);
  if (needs_second_pass(row.output)) activate_rows(row.output, row.outputs, row.channels);
}

}  // namespace

const prepared::DepthwiseKernels& prepared_depthwise_kernels() {
  static constexpr prepared::DepthwiseKernels kKernels = {&convolve};
  return kKernels;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
