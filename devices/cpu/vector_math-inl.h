// Elementary functions on float32 vectors, for sconce_simd_library sources. They keep NaN, follow
// IEEE at the infinities, and are good to a few units in the last place.
#ifndef SCONCE_DEVICES_CPU_VECTOR_MATH_INL_H_
#define SCONCE_DEVICES_CPU_VECTOR_MATH_INL_H_

#include <cstddef>

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

HWY_INLINE float sum_of_lanes(Floats values) {
  return hn::GetLane(hn::SumOfLanes(kFloats, values));
}

// Horner's rule, with the highest coefficient first.
template <typename... Rest>
HWY_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// e^r - 1 for |r| <= ln(2) / 2, by Taylor's series.
HWY_INLINE Floats expm1_near_zero(Floats r) {
  const Floats tail = polynomial(r, 1.F / 5040, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 0.5F);
  return hn::MulAdd(tail, r * r, r);
}

// Results below the smallest normal number are 0, which also spares the CPU its slow path.
HWY_INLINE Floats vector_exp(Floats x) {
  const hn::RebindToSigned<FloatTag> ints;
  const Floats lowest = splat(-87.3F);
  const Floats highest = splat(89.F);
  const Floats bounded = hn::IfThenElse(x > highest, highest, hn::IfThenZeroElse(x < lowest, x));
  // Adding 1.5 * 2^23 rounds to an integer n, which is then in the low bits.
  const Floats shifted = hn::MulAdd(bounded, splat(1.44269504F), splat(0x1.8p23F));
  const Floats n = shifted - splat(0x1.8p23F);
  Floats r = hn::MulAdd(n, splat(-0.693359375F), bounded);  // ln(2) in two parts.
  r = hn::MulAdd(n, splat(2.12194440e-4F), r);
  // 2^n in two factors, because n can be 128.
  const auto whole = hn::BitCast(ints, shifted) - hn::Set(ints, 0x4b400000);
  const auto half = hn::ShiftRight<1>(whole);
  const auto bias = hn::Set(ints, 127);
  const Floats first = hn::BitCast(kFloats, hn::ShiftLeft<23>(half + bias));
  const Floats second = hn::BitCast(kFloats, hn::ShiftLeft<23>(whole - half + bias));
  return hn::IfThenZeroElse(x < lowest, hn::MulAdd(expm1_near_zero(r), first, first) * second);
}

HWY_INLINE Floats vector_expm1(Floats x) {
  return hn::IfThenElse(hn::Abs(x) < splat(0.34F), expm1_near_zero(x), vector_exp(x) - splat(1));
}

HWY_INLINE Floats vector_sigmoid(Floats x) {
  return splat(1) / (splat(1) + vector_exp(hn::Neg(x)));
}

HWY_INLINE Floats vector_tanh(Floats x) {
  // t = e^y - 1 = 2^n * (e^r - 1) + 2^n - 1. The sum's low bits are the biased exponent of 2^n.
  const Floats y = hn::IfThenElse(hn::Abs(x) > splat(10), splat(10), hn::Abs(x)) * splat(-2);
  const Floats rounder = splat(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(y, splat(1.44269504F), rounder);
  const Floats r = hn::MulAdd(shifted - rounder, splat(-0.693147182F), y);
  const Floats power =
      hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<FloatTag>(), shifted)));
  const Floats t = hn::MulAdd(power, expm1_near_zero(r), power - splat(1));
  return hn::CopySign(t / (t + splat(2)), x);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_VECTOR_MATH_INL_H_
