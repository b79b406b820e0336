// The functions of float32 vectors that only elementwise steps need; see vector_math-inl.h.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_

#include <cmath>

#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

using Mask = hn::Mask<FloatTag>;
inline constexpr hn::RebindToSigned<FloatTag> kInts;

template <typename Function>
HWY_INLINE Floats each_lane(Function function, Floats a, Floats b) {
  HWY_ALIGN float first[kLanes];
  HWY_ALIGN float second[kLanes];
  hn::Store(a, kFloats, first);
  hn::Store(b, kFloats, second);
  for (size_t i = 0; i < kLanes; ++i) first[i] = function(first[i], second[i]);
  return hn::Load(kFloats, first);
}

HWY_INLINE Floats vector_log(Floats x) {
  const Mask is_subnormal = x < splat(0x1p-126F);
  const Floats normal = hn::Abs(hn::IfThenElse(is_subnormal, x * splat(0x1p24F), x));
  // x = m 2^n with m between sqrt(1/2) and sqrt(2), and log(m) = 2 atanh((m - 1) / (m + 1)).
  const auto root_half = hn::Set(kInts, 0x3f3504f3);
  const auto bits = hn::BitCast(kInts, normal) - root_half;
  const Floats m = hn::BitCast(kFloats, hn::And(bits, hn::Set(kInts, 0x7fffff)) + root_half);
  const Floats n = hn::ConvertTo(kFloats, hn::ShiftRight<23>(bits)) -
                   hn::IfThenElseZero(is_subnormal, splat(24));
  const Floats f = m - splat(1);
  const Floats s = f / (m + splat(1));
  const Floats tail = s * s * polynomial(s * s, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3);
  // 2s = f - sf, which keeps the rounding of the division out of the leading term.
  const Floats small = hn::MulAdd(s, tail - f, n * splat(-2.12194440e-4F));
  const Floats result = hn::MulAdd(n, splat(0.693359375F), small + f);  // ln(2) in two parts.
  const Floats edge =
      hn::IfThenElse(x == splat(0), splat(-INFINITY), hn::IfThenElse(x < splat(0), splat(NAN), x));
  return hn::IfThenElse(hn::And(x > splat(0), x < splat(INFINITY)), result, edge);
}

// What rounding 1 + x loses comes back as a first-order correction.
HWY_INLINE Floats vector_log1p(Floats x) {
  const Floats sum = x + splat(1);
  const Floats lost = (x - (sum - splat(1))) / sum;
  return vector_log(sum) + hn::IfThenElseZero(lost == lost, lost);
}

// sin(x + quarters * pi / 2), for |x| small enough that three parts of pi / 2 reduce it exactly.
HWY_INLINE Floats shifted_sine(Floats x, int quarters) {
  const Floats shifted = hn::MulAdd(x, splat(0.636619772F), splat(0x1.8p23F));
  const Floats n = shifted - splat(0x1.8p23F);
  Floats r = hn::MulAdd(n, splat(-0x1.92p0F), x);
  r = hn::MulAdd(n, splat(-0x1.fb4p-12F), r);
  r = hn::MulAdd(n, splat(-0x1.4442d2p-24F), r);
  const Floats z = r * r;
  const Floats sine = r * polynomial(z, 1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6, 1.F);
  const Floats cosine =
      polynomial(z, -1.F / 3628800, 1.F / 40320, -1.F / 720, 1.F / 24, -0.5F, 1.F);
  const auto quadrant = hn::BitCast(kInts, shifted) + hn::Set(kInts, quarters);
  const Mask is_odd = hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kInts, 1)));
  const Floats sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
  return hn::Xor(hn::IfThenElse(is_odd, cosine, sine), sign);
}

template <int kQuarters>
HWY_INLINE Floats sine_of_any_size(Floats x) {
  const Mask is_small = hn::Abs(x) <= splat(8192);
  const Floats fast = shifted_sine(hn::IfThenElseZero(is_small, x), kQuarters);
  if (hn::AllTrue(kFloats, is_small)) return fast;
  const auto exact = [](float a, float) HWY_ATTR { return kQuarters == 0 ? sinf(a) : cosf(a); };
  return hn::IfThenElse(is_small, fast, each_lane(exact, x, x));
}

HWY_INLINE Floats vector_sin(Floats x) { return sine_of_any_size<0>(x); }
HWY_INLINE Floats vector_cos(Floats x) { return sine_of_any_size<1>(x); }

// Past this, erfc is less than half a unit in the last place of 1.
inline constexpr float kErfSaturates = 4;

// A minimax fit for t up to kErfSaturates, weighted so that erf is good to 1e-7 of itself.
HWY_INLINE Floats log_erfc(Floats t) {
  return t * polynomial(t, -2.5420627e-05F, 0.000277476501F, -0.000988106454F, -0.000523657625F,
                        0.0195090541F, -0.102864213F, -0.636611822F, -1.12837927F);
}

HWY_INLINE Floats vector_erf(Floats x) {
  const Floats t = hn::Abs(x);
  const Floats inside = vector_expm1(log_erfc(t));
  return hn::CopySign(hn::IfThenElse(t > splat(kErfSaturates), splat(1), inside), x);
}

HWY_INLINE Floats vector_gelu(Floats x) {
  const Floats t = hn::Abs(x) * splat(0.707106781F);
  const Floats tail =
      hn::IfThenZeroElse(t > splat(kErfSaturates), vector_exp(log_erfc(t)) * splat(0.5F));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_
