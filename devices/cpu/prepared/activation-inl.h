// Activations in as few instructions as leave an error near 1e-7 of max(|x|, 1).
#ifndef SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_INL_H_
#define SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_INL_H_

#include "sconce/devices/cpu/prepared/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

inline constexpr float kLog2OfE = 1.44269504F;

// 2^x, by minimax fits to the fraction.
HWY_INLINE Floats power_of_two(Floats x) {
#if HWY_TARGET == HWY_AVX3
  constexpr int kRoundDown = 1;
  const Floats fraction{_mm512_reduce_ps(x.raw, kRoundDown)};
  const Floats factor = polynomial(fraction, 0.00186714452F, 0.00901699972F, 0.055799935F,
                                   0.240164444F, 0.693151312F, 1.F);
  return Floats{_mm512_maskz_scalef_ps(0xffff, factor.raw, x.raw)};
#else
  const hn::RebindToUnsigned<FloatTag> bits;
  const Floats bounded = at_most(at_least(x, splat(-127)), splat(128));
  // Adding 1.5 * 2^23 rounds, and leaves the biased exponent in the low bits.
  const Floats shifted = bounded + splat(0x1.8p23F + 127);
  const Floats fraction = bounded - (shifted - splat(0x1.8p23F + 127));
  return polynomial(fraction, 0.00132647352F, 0.00967151753F, 0.0555073377F, 0.24022242F,
                    0.693146978F, 1.F) *
         hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
#endif
}

HWY_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  return factor / (splat(1) + power_of_two(x * splat(-kLog2OfE)));
}

// x (1 - Q(x)), with a minimax fit to the logarithm of the normal distribution's tail Q.
HWY_INLINE Floats quick_gelu(Floats x) {
  const Floats t = at_most(hn::Abs(x), splat(6));
  const Floats log_tail = polynomial(t, 2.38624967e-05F, -0.000689346772F, 0.00782351525F,
                                     -0.0530276739F, -0.459041515F, -1.15112185F, -1.F);
  // Far out it is exactly 0, as in the plain kernel, so minus infinity gives NaN.
  const Floats tail = hn::IfThenElseZero(t < splat(6), power_of_two(log_tail));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

template <Activation::Kind kKind>
HWY_INLINE Floats activated(Floats x, Floats a) {
  using enum Activation::Kind;
  if constexpr (kKind == kPrelu) return hn::IfThenElse(x > splat(0), x, a * x);
  if constexpr (kKind == kElu) return hn::IfThenElse(x > splat(0), x, a * vector_expm1(x));
  if constexpr (kKind == kSigmoid) return times_sigmoid(splat(1), x);
  if constexpr (kKind == kTanh) return vector_tanh(x);
  if constexpr (kKind == kSilu) return times_sigmoid(x, x);
  if constexpr (kKind == kGelu) return quick_gelu(x);
  if constexpr (kKind == kHardSwish) {
    return x * at_most(at_least(hn::MulAdd(x, splat(1.F / 6), splat(0.5F)), splat(0)), splat(1));
  }
  return x;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_PREPARED_ACTIVATION_INL_H_
