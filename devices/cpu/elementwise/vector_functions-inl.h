// The functions of float32 vectors that only elementwise steps need; see vector_math-inl.h.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_

#include <cmath>

#include "sconce/devices/cpu/double_math-inl.h"
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

using Mask = hn::Mask<FloatTag>;
inline constexpr hn::RebindToSigned<FloatTag> kInts;

// A number as 2^n (1 + fraction), for n from -126 to 127.
struct Scaled {
  Floats power;
  Floats fraction;
};

// Adding this rounds to an integer n, and leaves the exponent field of 2^n in the low bits.
inline constexpr float kRounder = 0x1.8p23F + 127;

HWY_INLINE Floats power_of_rounded(Floats rounded) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, rounded)));
}

// e^x and 2^x where they are normal numbers, at half the cost of vector_exp. Both are minimax fits.
HWY_INLINE Scaled moderate_exp(Floats x) {
  const Floats rounded = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
  const Floats n = rounded - splat(kRounder);
  const Floats r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  const Floats tail =
      polynomial(r, 0.00138825162F, 0.00836651931F, 0.0416671999F, 0.166665436F, 0.499999982F);
  return {power_of_rounded(rounded), hn::MulAdd(tail, r * r, r)};
}

HWY_INLINE Scaled moderate_exp2(Floats x) {
  const Floats rounded = x + splat(kRounder);
  const Floats r = x - (rounded - splat(kRounder));
  return {power_of_rounded(rounded),
          r * polynomial(r, 0.00015469725F, 0.00133908669F, 0.0096180308F, 0.0555035711F,
                         0.240226511F, 0.693147188F)};
}

HWY_INLINE Floats value_of(Scaled x) { return hn::MulAdd(x.power, x.fraction, x.power); }
HWY_INLINE Floats less_one(Scaled x) { return hn::MulAdd(x.power, x.fraction, x.power - splat(1)); }

// NaN stays.
HWY_INLINE Floats at_least(Floats x, float low) {
  return hn::IfThenElse(x < splat(low), splat(low), x);
}

// Unlike vector_exp it keeps subnormal results, whose logarithm or ratio a model may take.
HWY_INLINE Floats full_exp(Floats x) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, hn::Abs(x) <= splat(87)))) return value_of(moderate_exp(x));
  const Mask is_tiny = x < splat(-87);
  const Mask is_huge = x > splat(87);
  const Floats inside = hn::IfThenElse(
      is_tiny, x + splat(32), hn::IfThenElse(is_huge, hn::Min(x, splat(100)) - splat(32), x));
  // Masked scores are often far below 0, and an underflow would take the CPU's slow path.
  const Floats factor = hn::IfThenElse(is_tiny, splat(1.26641655e-14F),  // e^-32
                                       hn::IfThenElse(is_huge, splat(7.89629602e13F), splat(1)));
  return hn::IfThenZeroElse(x < splat(-104), value_of(moderate_exp(at_least(inside, -87)))) *
         factor;
}

HWY_INLINE Floats full_expm1(Floats x) {
  const Floats inside = hn::CopySign(less_one(moderate_exp(at_least(x, -87))), x);
  const Mask is_huge = x > splat(87);
  if (HWY_LIKELY(hn::AllFalse(kFloats, is_huge))) return inside;
  return hn::IfThenElse(is_huge, full_exp(x), inside);
}

HWY_INLINE Floats full_sigmoid(Floats x) { return splat(1) / (splat(1) + full_exp(hn::Neg(x))); }

HWY_INLINE Floats full_tanh(Floats x) {
  const Floats t = less_one(moderate_exp2(at_least(hn::Abs(x) * splat(-2.88539008F), -32)));
  return hn::CopySign(t / (t + splat(2)), x);
}

// The logarithm to the base whose natural logarithm is 1 / `scale`. That of 2 is given in two
// parts, of which the first times any exponent is exact.
HWY_INLINE Floats scaled_log(Floats x, float scale, float two_high, float two_low) {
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
  const Floats small = hn::MulAdd(s * splat(scale), tail - f, n * splat(two_low));
  const Floats result = hn::MulAdd(n, splat(two_high), hn::MulAdd(f, splat(scale), small));
  const Floats edge =
      hn::IfThenElse(x == splat(0), splat(-INFINITY), hn::IfThenElse(x < splat(0), splat(NAN), x));
  return hn::IfThenElse(hn::And(x > splat(0), x < splat(INFINITY)), result, edge);
}

HWY_INLINE Floats vector_log(Floats x) { return scaled_log(x, 1, 0.693359375F, -2.12194440e-4F); }
HWY_INLINE Floats vector_log2(Floats x) { return scaled_log(x, 1.44269504F, 1, 0); }
HWY_INLINE Floats vector_log10(Floats x) {
  return scaled_log(x, 0.434294482F, 0.301025390625F, 4.60503898e-6F);
}

// What rounding 1 + x loses comes back as a first-order correction.
HWY_NOINLINE inline Floats vector_log1p(Floats x) {
  const Floats sum = x + splat(1);
  const Floats lost = (x - (sum - splat(1))) / sum;
  return hn::CopySign(vector_log(sum) + hn::IfThenElseZero(lost == lost, lost), x);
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
float exact_sine(float x, float unused) {
  return kQuarters == 0 ? sinf(x) : cosf(x);
}

template <int kQuarters>
HWY_INLINE Floats sine_of_any_size(Floats x) {
  const Mask is_small = hn::Abs(x) <= splat(HWY_NATIVE_FMA ? 0x1p17F : 0x1p13F);
  const Floats fast = shifted_sine(hn::IfThenElseZero(is_small, x), kQuarters);
  if (hn::AllTrue(kFloats, is_small)) return fast;
  return hn::IfThenElse(is_small, fast, each_lane(exact_sine<kQuarters>, x, x));
}

HWY_INLINE Floats vector_sin(Floats x) { return sine_of_any_size<0>(x); }
HWY_INLINE Floats vector_cos(Floats x) { return sine_of_any_size<1>(x); }
HWY_INLINE Floats vector_tan(Floats x) { return vector_sin(x) / vector_cos(x); }

// A minimax fit.
HWY_INLINE Floats atan_up_to_one(Floats t) {
  const Floats z = t * t;
  return hn::MulAdd(t * z,
                    polynomial(z, 0.0029205115F, -0.0163672078F, 0.0432106965F, -0.0755211651F,
                               0.106659593F, -0.14211044F, 0.199937715F, -0.333331527F),
                    t);
}

HWY_INLINE Floats vector_atan2(Floats y, Floats x) {
  return Arithmetic<float>::atan2<atan_up_to_one>(y, x);
}

HWY_INLINE Floats other_leg(Floats x) { return hn::Sqrt((splat(1) - x) * (splat(1) + x)); }
HWY_INLINE Floats vector_atan(Floats x) { return vector_atan2(x, splat(1)); }
HWY_INLINE Floats vector_asin(Floats x) { return vector_atan2(x, other_leg(x)); }
HWY_INLINE Floats vector_acos(Floats x) { return vector_atan2(other_leg(x), x); }

// e^|x| / 2, which is finite a little further than e^|x| is.
HWY_INLINE Floats half_exp(Floats x) {
  const Mask is_large = hn::Abs(x) > splat(64);
  return vector_exp(hn::Abs(x) - hn::IfThenElseZero(is_large, splat(1))) *
         hn::IfThenElse(is_large, splat(2.71828183F / 2), splat(0.5F));
}

HWY_INLINE Floats vector_cosh(Floats x) {
  const Floats half = half_exp(x);
  return half + splat(0.25F) / half;
}

HWY_INLINE Floats vector_sinh(Floats x) {
  const Floats half = half_exp(x);
  const Floats series =
      x * polynomial(x * x, 1.F / 39916800, 1.F / 362880, 1.F / 5040, 1.F / 120, 1.F / 6, 1.F);
  return hn::IfThenElse(hn::Abs(x) < splat(1), series, hn::CopySign(half - splat(0.25F) / half, x));
}

// log(1 + excess), where 1 + excess is about twice `size` but overflows for a large one.
HWY_INLINE Floats log_of_doubled(Floats size, Floats excess) {
  const Mask is_large = size > splat(0x1p24F);
  return vector_log1p(hn::IfThenElse(is_large, size, excess)) +
         hn::IfThenElseZero(is_large, splat(0.693147181F));
}

HWY_INLINE Floats vector_asinh(Floats x) {
  const Floats excess = hn::Abs(x) + x * x / (splat(1) + hn::Sqrt(hn::MulAdd(x, x, splat(1))));
  return hn::CopySign(log_of_doubled(hn::Abs(x), excess), x);
}

HWY_INLINE Floats vector_acosh(Floats x) {
  const Floats t = x - splat(1);
  return log_of_doubled(x, t + hn::Sqrt(t) * hn::Sqrt(x + splat(1)));
}

HWY_INLINE Floats vector_atanh(Floats x) {
  const Floats t = hn::Abs(x);
  const Floats excess = hn::IfThenElse(t > splat(1), splat(NAN), (t + t) / (splat(1) - t));
  return hn::CopySign(vector_log1p(excess) * splat(0.5F), x);
}

// Past this, erfc is less than half a unit in the last place of 1.
inline constexpr float kErfSaturates = 4;

// A minimax fit for t up to kErfSaturates, weighted so that erf is good to 1e-7 of itself.
HWY_INLINE Floats log2_erfc(Floats t) {
  return t * polynomial(t, -3.66742125e-05F, 0.000400313972F, -0.00142553628F, -0.000755478259F,
                        0.0281456156F, -0.14840169F, -0.918436719F, -1.62790718F);
}

HWY_INLINE Floats vector_erf(Floats x) {
  const Floats t = hn::Abs(x);
  const Floats bounded = hn::IfThenElse(t > splat(kErfSaturates), splat(kErfSaturates), t);
  return hn::CopySign(less_one(moderate_exp2(log2_erfc(bounded))), x);
}

// As upper_tail, for the real-space part of an Ewald sum.
HWY_INLINE Floats vector_erfc(Floats x) {
  const Floats t = hn::IfThenElse(hn::Abs(x) > splat(10.5F), splat(10.5F), hn::Abs(x));
  const Floats excess =
      polynomial((t - splat(2)) / (t + splat(2)), 2.68610928e-05F, -0.000362295492F,
                 -0.00124995839F, 0.00127345517F, 0.00863576043F, -0.00804556518F, -0.0542045392F,
                 0.164053421F, -0.166031403F, -0.0927639115F, 0.276978393F);
  const Floats scaled = (splat(1) + excess) / hn::MulAdd(t, splat(2), splat(1));
  // The square of the leading bits is exact, which the exponential needs.
  const Floats high = hn::BitCast(kFloats, hn::And(hn::BitCast(kInts, t), hn::Set(kInts, -4096)));
  const Floats rest = (high - t) * (high + t);
  const Floats tail =
      full_exp(hn::Neg(high * high)) * hn::MulAdd(scaled, expm1_near_zero(rest), scaled);
  return hn::IfThenElse(x < splat(0), splat(2) - tail, tail);
}

HWY_INLINE Floats vector_gelu(Floats x) {
  const Floats t = hn::Abs(x) * splat(0.707106781F);
  const Floats tail = hn::IfThenZeroElse(t > splat(kErfSaturates),
                                         value_of(moderate_exp2(log2_erfc(t) - splat(1))));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

HWY_INLINE Floats vector_silu(Floats x) { return x / (splat(1) + full_exp(hn::Neg(x))); }

HWY_INLINE Floats vector_elu(Floats x, Floats alpha) {
  return hn::IfThenElse(x > splat(0), x, less_one(moderate_exp(at_least(x, -87))) * alpha);
}

// log1p(exp(x)) is max(x, 0) + 2 atanh(e / (2 + e)) for e = exp(-|x|), by a Chebyshev fit. It
// overflows where the two steps would.
HWY_INLINE Floats vector_softplus(Floats x) {
  const Floats e = full_exp(hn::Neg(hn::Abs(x)));
  const Floats ratio = splat(1) / (splat(2) + e);
  const Floats z = (e * ratio) * (e * ratio);
  const Floats series = polynomial(z, 0.26851498F, 0.282366198F, 0.400075606F, 0.666666403F, 2.F);
  return hn::IfThenElse(x > splat(88.7228317F), splat(INFINITY),
                        hn::MulAdd(e, ratio * series, at_least(x, 0)));
}

// Going through float64 makes the result exact wherever float32 can hold it, as for 10^3.
HWY_NOINLINE inline Floats vector_pow(Floats base, Floats exponent) {
  if (kLanes == 1) return each_lane<float>(std::pow, base, exponent);
  const hn::Rebind<float, hn::ScalableTag<double>> narrow;
  HWY_ALIGN float sizes[kLanes];
  HWY_ALIGN float exponents[kLanes];
  hn::Store(hn::Abs(base), kFloats, sizes);
  hn::Store(exponent, kFloats, exponents);
  for (size_t i = 0; i < kLanes; i += kLanesOf<double>) {
    const Doubles logarithm =
        double_log<13>(hn::PromoteTo(kTag<double>, hn::Load(narrow, sizes + i)));
    const Doubles power =
        double_exp(logarithm * hn::PromoteTo(kTag<double>, hn::Load(narrow, exponents + i)));
    hn::Store(hn::DemoteTo(narrow, power), narrow, sizes + i);
  }
  const auto is_whole = [](Floats x) HWY_ATTR { return Arithmetic<float>::round_inward(x) == x; };
  const auto is_one = hn::Or(exponent == splat(0), hn::Abs(base) == splat(1));
  const Floats size = hn::IfThenElse(is_one, splat(1), hn::Load(kFloats, sizes));
  const auto is_odd = hn::AndNot(is_whole(exponent * splat(0.5F)), is_whole(exponent));
  const auto is_undefined =
      hn::AndNot(is_whole(exponent), hn::And(base<splat(0), base> splat(-INFINITY)));
  return hn::IfThenElse(is_undefined, splat(NAN),
                        hn::IfThenElse(is_odd, hn::CopySign(size, base), size));
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_FUNCTIONS_INL_H_
