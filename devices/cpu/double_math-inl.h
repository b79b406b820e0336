// The exponential, tanh and the logarithm of float64 vectors, for sconce_simd_library sources.
#ifndef SCONCE_DEVICES_CPU_DOUBLE_MATH_INL_H_
#define SCONCE_DEVICES_CPU_DOUBLE_MATH_INL_H_

#include <cmath>

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

using Doubles = Vector<double>;

// ln(2) in two parts, of which the first times any exponent is exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

HWY_INLINE Doubles wide(double value) { return hn::Set(kTag<double>, value); }
HWY_INLINE Vector<uint64_t> word(uint64_t value) { return hn::Set(kTag<uint64_t>, value); }
HWY_INLINE Vector<uint64_t> bits_of(Doubles x) { return hn::BitCast(kTag<uint64_t>, x); }
HWY_INLINE Doubles from_bits(Vector<uint64_t> bits) { return hn::BitCast(kTag<double>, bits); }

// Horner's rule, with the highest coefficient first.
template <typename... Rest>
HWY_INLINE Doubles polynomial(Doubles x, double highest, Rest... rest) {
  Doubles sum = wide(highest);
  ((sum = hn::MulAdd(sum, x, wide(rest))), ...);
  return sum;
}

// 2 / kFirst + 2z / (kFirst + 2) and so on, up to the divisor kLast.
template <int kFirst, int kLast>
HWY_INLINE Doubles atanh_series(Doubles z) {
  if constexpr (kFirst == kLast) {
    return wide(2.0 / kFirst);
  } else {
    return hn::MulAdd(atanh_series<kFirst + 2, kLast>(z), z, wide(2.0 / kFirst));
  }
}

// A number as 2^n (1 + fraction).
struct ScaledDoubles {
  Doubles power;
  Doubles fraction;
};

inline constexpr double kLargestModerateExponent = 708;

// e^x where that is a normal number. Two Chebyshev fits, for the even and the odd terms, halve the
// chain of operations that wait for each other.
HWY_INLINE ScaledDoubles moderate_exp(Doubles x) {
  // The low bits of the sum hold the exponent field of 2^n.
  const Doubles offset = wide(0x1.8p52 + 1023);
  const Doubles shifted = hn::MulAdd(x, wide(1.4426950408889634), offset);
  const Doubles n = shifted - offset;
  const Doubles r = hn::NegMulAdd(n, wide(kLn2Low), hn::NegMulAdd(n, wide(kLn2High), x));
  const Doubles z = r * r;
  const Doubles even =
      polynomial(z, 2.0914685161418067e-09, 2.7557273647451087e-07, 2.480158732554432e-05,
                 0.001388888888888375, 0.04166666666666667, 0.5);
  const Doubles odd = polynomial(z, 2.5105214474751413e-08, 2.7557255406285044e-06,
                                 0.00019841269874815834, 0.008333333333326136, 0.1666666666666667);
  return {from_bits(hn::ShiftLeft<52>(bits_of(shifted))),
          hn::MulAdd(hn::MulAdd(odd, r, even), z, r)};
}

HWY_INLINE Doubles value_of(ScaledDoubles x) { return hn::MulAdd(x.power, x.fraction, x.power); }

// Takes a factor of e^64 out of a result that is near either end of the range.
HWY_NOINLINE inline Doubles extreme_exp(Doubles x) {
  const auto is_tiny = x < wide(-kLargestModerateExponent);
  const auto is_huge = x > wide(kLargestModerateExponent);
  // Masked scores are often far below 0, and an underflow would take the CPU's slow path.
  const auto is_zero = x < wide(-746);
  const Doubles inside =
      hn::IfThenElse(is_tiny, hn::IfThenZeroElse(is_zero, x + wide(64)),
                     hn::IfThenElse(is_huge, hn::Min(x, wide(720)) - wide(64), x));
  const Doubles factor =
      hn::IfThenElse(is_tiny, wide(1.603810890548638e-28),
                     hn::IfThenElse(is_huge, wide(6.235149080811617e27), wide(1)));
  return value_of(moderate_exp(inside)) * hn::IfThenZeroElse(is_zero, factor);
}

HWY_INLINE Doubles double_exp(Doubles x) {
  if (HWY_LIKELY(hn::AllTrue(kTag<double>, hn::Abs(x) <= wide(kLargestModerateExponent))))
    return value_of(moderate_exp(x));
  return extreme_exp(x);
}

// NaN stays.
HWY_INLINE Doubles at_least(Doubles x, double low) {
  return hn::IfThenElse(x < wide(low), wide(low), x);
}

// For an x that is not large.
HWY_INLINE Doubles moderate_expm1(Doubles x) {
  const auto [power, fraction] = moderate_exp(at_least(x, -kLargestModerateExponent));
  return hn::MulAdd(power, fraction, power - wide(1));
}

HWY_INLINE Doubles double_tanh(Doubles x) {
  const Doubles t = moderate_expm1(hn::Abs(x) * wide(-2));
  return hn::CopySign(t / (t + wide(2)), x);
}

struct FloatingParts {
  Doubles exponent;
  Doubles mantissa;  // Within a factor of the root of 2 from 1.
};

// Of a normal, positive number.
HWY_INLINE FloatingParts exponent_and_mantissa(Doubles x) {
  const auto root_half = bits_of(wide(0.7071067811865476));
  const auto bits = bits_of(x) - root_half + bits_of(wide(1));
  return {from_bits(hn::Or(hn::ShiftRight<52>(bits), bits_of(wide(0x1p52)))) - wide(0x1p52 + 1023),
          from_bits(hn::And(bits, word((uint64_t{1} << 52) - 1)) + root_half)};
}

// It follows scaled_log of float32. The first parameter sets the length of the series.
template <int kDegree = 21, bool kToBaseTwo = false>
HWY_INLINE Doubles double_log(Doubles x) {
  const auto is_subnormal = x < wide(0x1p-1022);
  const auto [exponent, m] =
      exponent_and_mantissa(hn::IfThenElse(is_subnormal, x * wide(0x1p54), x));
  const Doubles n = exponent - hn::IfThenElseZero(is_subnormal, wide(54));
  const Doubles f = m - wide(1);
  const Doubles s = f / (m + wide(1));
  const Doubles tail = s * s * atanh_series<3, kDegree>(s * s);
  const Doubles scale = wide(1.4426950408889634);
  const Doubles result =
      kToBaseTwo ? n + hn::MulAdd(f, scale, s * (tail - f) * scale)
                 : hn::MulAdd(n, wide(kLn2High), hn::MulAdd(s, tail - f, n * wide(kLn2Low)) + f);
  const Doubles edge =
      hn::IfThenElse(x == wide(0), wide(-INFINITY), hn::IfThenElse(x < wide(0), wide(NAN), x));
  return hn::IfThenElse(hn::And(x > wide(0), x < wide(INFINITY)), result, edge);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_DOUBLE_MATH_INL_H_
