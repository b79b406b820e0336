// A block is computed a strip of columns at a time: tiles of sums go from registers to a buffer in
// the first-level cache, and one routine for each kind of output finishes them from there.
#include "sconce/devices/cpu/quantized/integer_kernels.h"

#include <cstring>

#include "sconce/devices/cpu/quantized/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using Output = IntegerBlock::Output;

constexpr int64_t kPanel = 16;
constexpr int64_t kQuad = 4;
constexpr int64_t kStep = kLanes;
constexpr int64_t kStripColumns = 64;
constexpr int64_t kBufferRows = 24;  // A whole number of every tile.
constexpr hn::Rebind<uint8_t, IntTag> kLaneBytes;

using Buffer = int32_t[kBufferRows][kStripColumns];

template <typename Tag, typename T>
HWY_INLINE void store_lanes(Tag tag, hn::Vec<Tag> values, T* to, int64_t count) {
  if (count >= kStep) return hn::StoreU(values, tag, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN T lanes[kLanes];
  hn::StoreU(values, tag, lanes);
  std::memcpy(to, lanes, count * sizeof(T));
#else
  hn::BlendedStore(values, hn::FirstN(tag, count), tag, to);
#endif
}

// Rounds `values`, clamped to [low, high], to even, and adds `zero_point`. The result must fit.
HWY_INLINE void store_bytes(Floats values, Floats low, Floats high, Int32s zero_point, uint8_t* to,
                            int64_t count) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  const Floats shifted = hn::Min(hn::Max(values, low), high) + splat(0x1.8p23F);
  const Int32s integers = hn::BitCast(kInts, shifted) + zero_point;
#if HWY_TARGET == HWY_AVX3
  const hn::Vec<decltype(kLaneBytes)> bytes{_mm512_maskz_cvtepi32_epi8(0xffff, integers.raw)};
#else
  const auto bytes =
      hn::TruncateTo(kLaneBytes, hn::BitCast(hn::RebindToUnsigned<IntTag>(), integers));
#endif
  store_lanes(kLaneBytes, bytes, to, count);
}

// What turns the sums of a strip's columns into results.
class Finisher {
 public:
  Finisher(const IntegerBlock& block, int64_t column, int64_t count)
      : block_(block), column_(column), count_(count) {
    for (int64_t c = 0; c < count; c += kStep) {
      const int64_t at = column + c;
      const Int32s sums =
          block.sums == nullptr ? hn::Zero(kInts) : hn::LoadU(kInts, block.sums + at);
      hn::Store(sums * hn::Set(kInts, block.input_zero_point), kInts, excess_ + c);
      if (block.kind == Output::kInt32) continue;
      const Floats scale = hn::LoadU(kFloats, block.scales + at) * splat(block.input_scale);
      const Floats bias = block.bias == nullptr ? splat(0) : hn::LoadU(kFloats, block.bias + at);
      // For bytes, this is the order in which PyTorch's x86 engine rounds.
      const bool is_float = block.kind == Output::kFloat32;
      hn::Store(is_float ? scale : scale / splat(block.output_scale), kFloats, factors_ + c);
      hn::Store(is_float ? bias : bias / scale, kFloats, shifts_ + c);
    }
  }

  void finish(Buffer& buffer, int64_t row, int64_t rows) const {
    if (block_.zero_points != nullptr) remove_zero_points(buffer, row, rows);
    if (block_.kind == Output::kUInt8) return store_as<uint8_t>(buffer, row, rows);
    if (block_.kind == Output::kFloat32) return store_as<float>(buffer, row, rows);
    store_as<int32_t>(buffer, row, rows);
  }

 private:
  void remove_zero_points(Buffer& buffer, int64_t row, int64_t rows) const {
    for (int64_t c = 0; c < count_; c += kStep) {
      const Int32s zero_points = hn::LoadU(kInts, block_.zero_points + column_ + c);
      for (int64_t r = 0; r < rows; ++r) {
        const Int32s excess = zero_points * hn::Set(kInts, block_.row_sums[row + r]);
        hn::Store(hn::Load(kInts, &buffer[r][c]) - excess, kInts, &buffer[r][c]);
      }
    }
  }

  template <typename T>
  void store_as(const Buffer& buffer, int64_t row, int64_t rows) const {
    const int64_t stride = block_.output_stride;
    const bool relu = block_.relu;
    const Int32s zero_point = hn::Set(kInts, block_.output_zero_point);
    const Floats low = splat(relu ? 0.F : static_cast<float>(-block_.output_zero_point));
    const Floats high = splat(static_cast<float>(UINT8_MAX - block_.output_zero_point));
    for (int64_t c = 0; c < count_; c += kStep) {
      const int64_t count = count_ - c;
      const Int32s excess = hn::Load(kInts, excess_ + c);
      const Floats factor = hn::Load(kFloats, factors_ + c);
      const Floats shift = hn::Load(kFloats, shifts_ + c);
      T* to = static_cast<T*>(block_.output) + row * stride + column_ + c;
      for (int64_t r = 0; r < rows; ++r, to += stride) {
        const Int32s total = hn::Load(kInts, &buffer[r][c]) - excess;
        if constexpr (sizeof(T) == 1) {
          store_bytes((hn::ConvertTo(kFloats, total) + shift) * factor, low, high, zero_point, to,
                      count);
        } else if constexpr (hwy::IsFloat<T>()) {
          const Floats y = hn::MulAdd(hn::ConvertTo(kFloats, total), factor, shift);
          store_lanes(kFloats, relu ? hn::IfThenZeroElse(y < splat(0), y) : y, to, count);
        } else {
          store_lanes(kInts, total, to, count);
        }
      }
    }
  }

  const IntegerBlock& block_;
  const int64_t column_;
  const int64_t count_;
  HWY_ALIGN int32_t excess_[kStripColumns];
  HWY_ALIGN float factors_[kStripColumns] = {};
  HWY_ALIGN float shifts_[kStripColumns] = {};
};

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

HWY_INLINE Floats load_floats(const float* from, int64_t count) {
  return count >= kStep ? hn::LoadU(kFloats, from) : load_first(from, count);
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
  auto bits = hn::Zero(bytes);
  int64_t i = 0;
  for (; i + step <= count; i += step) bits = hn::Or(bits, hn::LoadU(bytes, x + i));
  for (; i < count; ++i) bits = hn::Or(bits, hn::Set(bytes, x[i]));
  return hn::AllFalse(bytes, hn::TestBit(bits, hn::Set(bytes, 0x80)));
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
constexpr IntegerKernels kernels_with(IntegerKernels::Kernel multiply_small) {
  return {multiply<Product>,
          multiply<Product, true>,
          multiply_small,
          find_range,
          quantize,
          are_small,
          sum};
}

}  // namespace

const IntegerKernels& integer_kernels(bool uses_dot) {
#if HWY_TARGET == HWY_AVX3
  static constexpr IntegerKernels kDotKernels = kernels_with<DotProduct>(nullptr);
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
