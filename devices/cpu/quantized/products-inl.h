// The ways to multiply bytes and add the products into 32-bit lanes. None of them saturates.
//
// Each takes a quad of unsigned inputs, the same for every lane, and a quad of signed weights for
// each lane. kRows by kVectors is the tile of sums that fits in registers beside the operands.
#ifndef SCONCE_DEVICES_CPU_QUANTIZED_PRODUCTS_INL_H_
#define SCONCE_DEVICES_CPU_QUANTIZED_PRODUCTS_INL_H_

#include <cstdint>
#include <cstring>

#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

using IntTag = hn::ScalableTag<int32_t>;
using Int32s = hn::Vec<IntTag>;
inline constexpr IntTag kInts;

HWY_INLINE Int32s splat_quad(const uint8_t* from) {
  int32_t quad = 0;
  std::memcpy(&quad, from, sizeof(quad));
  return hn::Set(kInts, quad);
}

// Takes its operands as they lie in memory.
struct WholeQuads {
  static HWY_INLINE Int32s inputs(const uint8_t* from) { return splat_quad(from); }
  static HWY_INLINE Int32s weights(const int32_t* from) { return hn::LoadU(kInts, from); }
};

#if HWY_TARGET == HWY_SCALAR

// Adds the products of each lane's two 16-bit halves.
HWY_INLINE Int32s add_pairs(Int32s sum, Int32s a, Int32s b) {
  const int32_t low = static_cast<int16_t>(a.raw) * static_cast<int16_t>(b.raw);
  return sum + hn::Set(kInts, low + (a.raw >> 16) * (b.raw >> 16));
}

struct WideningProduct : WholeQuads {
  static constexpr int kRows = 2;
  static constexpr int kVectors = 2;

  static HWY_INLINE Int32s add(Int32s sum, Int32s x, Int32s w) {
    int32_t total = 0;
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8) {
      total += static_cast<uint8_t>(x.raw >> shift) * static_cast<int8_t>(w.raw >> shift);
    }
    return sum + hn::Set(kInts, total);
  }

  // For lanes that each hold one number, which fits in 16 bits and in `x` is not negative.
  static HWY_INLINE Int32s add_single(Int32s sum, Int32s x, Int32s w) { return sum + x * w; }
};

#else

inline constexpr hn::Repartition<int16_t, IntTag> kShorts;
using Int16s = hn::Vec<decltype(kShorts)>;

// The sum of the products of each lane's two halves.
HWY_INLINE Int32s dot_halves(Int16s a, Int16s b) {
  Int32s other = hn::Zero(kInts);
  const Int32s sum = hn::ReorderWidenMulAccumulate(kInts, a, b, hn::Zero(kInts), other);
  return hn::RearrangeToOddPlusEven(sum, other);
}

HWY_INLINE Int32s add_pairs(Int32s sum, Int32s a, Int32s b) {
  return sum + dot_halves(hn::BitCast(kShorts, a), hn::BitCast(kShorts, b));
}

// Widens the even and the odd bytes to 16 bits.
struct WideningProduct {
  static constexpr int kRows = HWY_TARGET == HWY_AVX2 ? 4 : 6;
  static constexpr int kVectors = 2;

  struct Halves {
    Int16s even;
    Int16s odd;
  };

  static HWY_INLINE Halves inputs(const uint8_t* from) {
    const auto both = hn::BitCast(hn::RebindToUnsigned<decltype(kShorts)>(), splat_quad(from));
    return {hn::And(hn::BitCast(kShorts, both), hn::Set(kShorts, UINT8_MAX)),
            hn::BitCast(kShorts, hn::ShiftRight<8>(both))};
  }
  static HWY_INLINE Halves weights(const int32_t* from) {
    const Int16s both = hn::BitCast(kShorts, hn::LoadU(kInts, from));
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(both)), hn::ShiftRight<8>(both)};
  }
  static HWY_INLINE Int32s add(Int32s sum, Halves x, Halves w) {
    return sum + dot_halves(x.even, w.even) + dot_halves(x.odd, w.odd);
  }

  // For lanes that each hold one number, which fits in 16 bits and in `x` is not negative.
  static HWY_INLINE Int32s add_single(Int32s sum, Int32s x, Int32s w) {
    return add_pairs(sum, x, w);
  }
};

#endif

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// Adds pairs of products in 16 bits, which holds them only if two inputs add up to a byte.
struct SmallProduct : WholeQuads {
  static constexpr int kRows = HWY_TARGET == HWY_AVX2 ? 4 : 6;
  static constexpr int kVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

  static HWY_INLINE Int32s add(Int32s sum, Int32s x, Int32s w) {
#if HWY_TARGET == HWY_AVX2
    const Int16s pairs{_mm256_maddubs_epi16(x.raw, w.raw)};
#else
    const Int16s pairs{_mm512_maddubs_epi16(x.raw, w.raw)};
#endif
    return sum + dot_halves(pairs, hn::Set(kShorts, 1));
  }
};

#endif

#if HWY_TARGET == HWY_AVX3

// VNNI. As assembly, it needs no copy of the kernels for a further instruction set.
struct DotProduct : WholeQuads {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;

  static HWY_INLINE Int32s add(Int32s sum, Int32s x, Int32s w) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
    return sum;
  }
  static HWY_INLINE Int32s add_single(Int32s sum, Int32s x, Int32s w) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
    return sum;
  }
};

#endif

#if HWY_TARGET == HWY_NEON

// Armv8.2's dot product, which takes signed bytes on both sides.
struct CentredDotProduct : WholeQuads {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int32_t kCentre = 128;

  static HWY_INLINE Int32s inputs(const uint8_t* from) {
    return hn::Xor(splat_quad(from),
                   hn::BitCast(kInts, hn::Set(hn::ScalableTag<uint8_t>(), kCentre)));
  }
  static HWY_INLINE Int32s add(Int32s sum, Int32s x, Int32s w) {
    asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(x.raw), "w"(w.raw));
    return sum;
  }
};

#endif

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_QUANTIZED_PRODUCTS_INL_H_
