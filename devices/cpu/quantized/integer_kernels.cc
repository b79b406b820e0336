// A block is computed a strip of columns at a time: tiles of sums go from registers to a buffer in
// the first-level cache, and one routine for each kind of output finishes them from there.
#include "sconce/devices/cpu/quantized/integer_kernels.h"

#include "sconce/devices/cpu/quantized/finisher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

HWY_INLINE const int32_t* weights_of(const IntegerBlock& block, int64_t column) {
  return block.weights + column / kPanel * block.run_count * block.run_steps * kPanel +
         column % kPanel;
}

// The sums of kRows by kVectors from `column` on. Rows past `rows` repeat the last.
template <typename Product, bool kDepthwise, int kRows, int kVectors>
HWY_NOINLINE void sum_tile(const IntegerBlock& block, const uint8_t* const* starts, int64_t rows,
                           int64_t column, int32_t* to) {
  Int32s sums[kRows][kVectors];
  const uint8_t* x[kRows];
  const int32_t* w[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) w[v] = weights_of(block, column + v * kStep);
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    x[r] = starts[HWY_MIN(r, rows - 1)] + (kDepthwise ? column : 0);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kInts);
  }

  // One flat loop, which compilers keep in registers more reliably than two.
  const int64_t run_steps = block.run_steps;
  const int64_t end = block.run_count * run_steps * kPanel;
  const int64_t* run = block.runs;
  int64_t at = 0;
  int64_t run_end = 0;
  for (int64_t step = 0; step < end; step += kPanel, at += kQuad) {
    if (kDepthwise || at == run_end) {
      at = *run++;
      run_end = at + run_steps * kQuad;
    }
    if constexpr (kDepthwise) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        const Int32s weights = hn::LoadU(kInts, w[v] + step);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const Int32s inputs = hn::PromoteTo(kInts, hn::LoadU(kLaneBytes, x[r] + at + v * kStep));
          sums[r][v] = Product::add_single(sums[r][v], inputs, weights);
        }
      }
    } else {
      decltype(Product::weights(nullptr)) weights[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) weights[v] = Product::weights(w[v] + step);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const auto inputs = Product::inputs(x[r] + at);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] = Product::add(sums[r][v], inputs, weights[v]);
      }
    }
  }

#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      hn::Store(sums[r][v], kInts, to + r * kStripColumns + v * kStep);
    }
  }
}

using TileKernel = void (*)(const IntegerBlock&, const uint8_t* const*, int64_t, int64_t, int32_t*);

// The smallest tile that covers as much of `rows` by `columns` as any does.
template <typename Product, bool kDepthwise, int kVectors = Product::kVectors>
TileKernel choose_tile(int64_t rows, int64_t columns) {
  if constexpr (kVectors > 1) {
    if (columns <= (kVectors - 1) * kStep) {
      return choose_tile<Product, kDepthwise, kVectors - 1>(rows, columns);
    }
  }
  constexpr int kRows = Product::kRows;
  if constexpr (!kDepthwise) {
    if (rows == 1) return sum_tile<Product, false, 1, kVectors>;
    if (rows <= kRows / 2) return sum_tile<Product, false, kRows / 2, kVectors>;
  }
  return sum_tile<Product, kDepthwise, kRows, kVectors>;
}

template <typename Product, bool kDepthwise = false>
void multiply(const IntegerBlock& block) {
  static_assert(kBufferRows % Product::kRows == 0);
  HWY_ALIGN Buffer buffer;
  for (int64_t column = 0; column < block.columns; column += kStripColumns) {
    const int64_t columns = HWY_MIN(kStripColumns, block.columns - column);
    const Finisher finisher(block, column, columns);
    for (int64_t row = 0; row < block.row_count; row += kBufferRows) {
      const int64_t rows = HWY_MIN(kBufferRows, block.row_count - row);
      for (int64_t c = 0; c < columns; c += Product::kVectors * kStep) {
        for (int64_t r = 0; r < rows; r += Product::kRows) {
          choose_tile<Product, kDepthwise>(rows - r, columns - c)(
              block, block.rows + row + r, rows - r, column + c, &buffer[r][c]);
        }
      }
      finisher.finish(buffer, row, rows);
    }
  }
}

#if HWY_TARGET == HWY_NEON
// The inputs that the product sees are 128 less, and so must their zero point be.
void multiply_centred(const IntegerBlock& block) {
  if (block.sums == nullptr) return multiply<WideningProduct>(block);
  IntegerBlock centred = block;
  centred.input_zero_point -= CentredDotProduct::kCentre;
  multiply<CentredDotProduct>(centred);
}
#endif

HWY_INLINE Floats load_floats(const float* from, int64_t count) {
  return count >= kStep ? hn::LoadU(kFloats, from) : load_some(from, count);
}

FloatRange find_range(const float* x, int64_t count) {
  Floats min = splat(0);
  Floats max = splat(0);
  Floats poison = splat(0);  // NaN once anything is not finite.
  for (int64_t i = 0; i < count; i += kStep) {
    const Floats values = load_floats(x + i, count - i);
    min = hn::Min(min, values);
    max = hn::Max(max, values);
    poison = hn::MulAdd(values, splat(0), poison);
  }
  const float zero = sum_of_lanes(poison);
  return {hn::GetLane(hn::MinOfLanes(kFloats, min)) + zero,
          hn::GetLane(hn::MaxOfLanes(kFloats, max)) + zero};
}

void quantize(const float* x, int64_t count, float inverse_scale, float zero_point, uint8_t* y) {
  for (int64_t i = 0; i < count; i += kStep) {
    const Floats scaled =
        hn::MulAdd(load_floats(x + i, count - i), splat(inverse_scale), splat(zero_point));
    store_bytes(scaled, splat(0), splat(UINT8_MAX), hn::Zero(kInts), y + i, count - i);
  }
}

bool are_small(const uint8_t* x, int64_t count) {
  const hn::ScalableTag<uint8_t> bytes;
  const int64_t step = hn::Lanes(bytes);
  auto excess = hn::Zero(bytes);
  int64_t i = 0;
  for (; i + step < count; i += step) {
    const auto room = hn::Not(hn::LoadU(bytes, x + i + 1));
    excess = hn::Or(excess, hn::SaturatedSub(hn::LoadU(bytes, x + i), room));
  }
  for (; i + 1 < count; ++i) {
    if (x[i] + x[i + 1] > UINT8_MAX) return false;
  }
  return hn::AllTrue(bytes, excess == hn::Zero(bytes));
}

uint32_t sum(const uint8_t* x, int64_t count) {
  Int32s sums = hn::Zero(kInts);
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) sums += hn::PromoteTo(kInts, hn::LoadU(kLaneBytes, x + i));
  uint32_t total = hn::GetLane(hn::SumOfLanes(kInts, sums));
  for (; i < count; ++i) total += x[i];
  return total;
}

template <typename Product>
constexpr IntegerKernels kernels_with(IntegerKernels::Kernel multiply_small,
                                      IntegerKernels::Kernel multiply_any = multiply<Product>) {
  return {multiply_any,   multiply<Product, true>,
          multiply_small, multiply_tiles,
          find_range,     quantize,
          are_small,      sum};
}

}  // namespace

const IntegerKernels& integer_kernels(bool uses_dot) {
#if HWY_TARGET == HWY_AVX3
  static constexpr IntegerKernels kDotKernels = kernels_with<DotProduct>(nullptr);
  if (uses_dot) return kDotKernels;
#elif HWY_TARGET == HWY_NEON
  static constexpr IntegerKernels kDotKernels =
      kernels_with<WideningProduct>(nullptr, multiply_centred);
  if (uses_dot) return kDotKernels;
#endif
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  static constexpr IntegerKernels kKernels = kernels_with<WideningProduct>(multiply<SmallProduct>);
#else
  static constexpr IntegerKernels kKernels = kernels_with<WideningProduct>(nullptr);
#endif
  return kKernels;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
