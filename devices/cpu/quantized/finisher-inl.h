// Turns the 32-bit sums of an 8-bit layer into its results.
#ifndef SCONCE_DEVICES_CPU_QUANTIZED_FINISHER_INL_H_
#define SCONCE_DEVICES_CPU_QUANTIZED_FINISHER_INL_H_

#include <cstring>

#include "sconce/devices/cpu/quantized/integer_kernels.h"
#include "sconce/devices/cpu/quantized/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

inline constexpr int64_t kPanel = 16;
inline constexpr int64_t kQuad = 4;
inline constexpr int64_t kStep = kLanes;
inline constexpr int64_t kStripColumns = 64;
inline constexpr int64_t kBufferRows = 24;  // A whole number of every tile.
inline constexpr hn::Rebind<uint8_t, IntTag> kLaneBytes;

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
  using Output = IntegerBlock::Output;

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

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_QUANTIZED_FINISHER_INL_H_
