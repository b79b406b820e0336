// The floats of 16 bits, for sconce_simd_library sources.
#ifndef SCONCE_DEVICES_CPU_HALF_FORMATS_INL_H_
#define SCONCE_DEVICES_CPU_HALF_FORMATS_INL_H_

#include <cmath>

#include "sconce/devices/cpu/vector_math-inl.h"
#include "sconce/devices/support/float16.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

// These two move the lanes of one vector, or a single element, between float32 and a format.
struct BFloat16Format {
  using Element = uint16_t;
  static constexpr hn::Rebind<uint16_t, FloatTag> kHalves{};
  static constexpr hn::RebindToSigned<FloatTag> kWords{};
  static float load(Element from) { return float_from_bfloat16(from); }
  static Element store(float from) { return bfloat16_from_float(from); }
  static HWY_INLINE Floats load_lanes(const Element* from) {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, hn::LoadU(kHalves, from))));
  }
  static HWY_INLINE void store_lanes(Floats from, Element* to) {
    const hn::RebindToUnsigned<FloatTag> words;
    const auto bits = hn::BitCast(words, hn::IfThenElse(from == from, from, splat(NAN)));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(bits + odd + hn::Set(words, 0x7fff));
    hn::StoreU(hn::DemoteTo(kHalves, hn::BitCast(kWords, rounded)), kHalves, to);
  }
};

// Where the hardware has no conversion, Highway's own neither rounds nor keeps infinities.
struct Float16Format {
  using Element = uint16_t;
  static float load(Element from) { return float_from_float16(from); }
  static Element store(float from) { return float16_from_float(from); }
#if HWY_TARGET != HWY_SCALAR
  static constexpr hn::Rebind<hwy::float16_t, FloatTag> kHalves{};
  static HWY_INLINE Floats load_lanes(const Element* from) {
    return hn::PromoteTo(kFloats,
                         hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(from)));
  }
  static HWY_INLINE void store_lanes(Floats from, Element* to) {
    hn::StoreU(hn::DemoteTo(kHalves, from), kHalves, reinterpret_cast<hwy::float16_t*>(to));
  }
#endif
};

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_HALF_FORMATS_INL_H_
