// The exponential and the logarithm of float64 vectors, and the float32 power that needs them.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_

#include <cmath>

#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"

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

constexpr double factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }

// The terms of degree kFirst to kLast of the series for e^r, divided by r^kFirst.
template <int kFirst, int kLast>
HWY_INLINE Doubles exp_series(Doubles r) {
  constexpr double kCoefficient = 1 / factorial(kFirst);
  if constexpr (kFirst == kLast) {
    return wide(kCoefficient);
  } else {
    return hn::MulAdd(exp_series<kFirst + 1, kLast>(r), r, wide(kCoefficient));
  }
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

// Both follow their float32 namesakes. The parameter sets the length of the series.
template <int kDegree = 13>
HWY_INLINE Doubles double_exp(Doubles x) {
  const Doubles bounded =
      hn::IfThenElse(x > wide(710), wide(710), hn::IfThenElse(x < wide(-746), wide(-746), x));
  // The low bits of the sum hold n plus twice the exponent's bias.
  const Doubles offset = wide(0x1p52 + 2046);
  const Doubles shifted = hn::MulAdd(bounded, wide(1.4426950408889634), offset);
  const Doubles n = shifted - offset;
  const Doubles r = hn::NegMulAdd(n, wide(kLn2Low), hn::NegMulAdd(n, wide(kLn2High), bounded));
  const auto biased = hn::And(bits_of(shifted), word(0xfff));
  const auto half = hn::ShiftRight<1>(biased);
  return exp_series<0, kDegree>(r) * from_bits(hn::ShiftLeft<52>(half)) *
         from_bits(hn::ShiftLeft<52>(biased - half));
}

template <int kDegree = 21>
HWY_INLINE Doubles double_log(Doubles x) {
  const auto is_subnormal = x < wide(0x1p-1022);
  const Doubles normal = hn::IfThenElse(is_subnormal, x * wide(0x1p54), x);
  const auto root_half = bits_of(wide(0.7071067811865476));
  const auto bits = bits_of(normal) - root_half + bits_of(wide(1));
  const Doubles m = from_bits(hn::And(bits, word((uint64_t{1} << 52) - 1)) + root_half);
  const Doubles n = from_bits(hn::Or(hn::ShiftRight<52>(bits), bits_of(wide(0x1p52)))) -
                    hn::IfThenElse(is_subnormal, wide(0x1p52 + 1023 + 54), wide(0x1p52 + 1023));
  const Doubles f = m - wide(1);
  const Doubles s = f / (m + wide(1));
  const Doubles tail = s * s * atanh_series<3, kDegree>(s * s);
  const Doubles result =
      hn::MulAdd(n, wide(kLn2High), hn::MulAdd(s, tail - f, n * wide(kLn2Low)) + f);
  const Doubles edge =
      hn::IfThenElse(x == wide(0), wide(-INFINITY), hn::IfThenElse(x < wide(0), wide(NAN), x));
  return hn::IfThenElse(hn::And(x > wide(0), x < wide(INFINITY)), result, edge);
}

HWY_INLINE Doubles double_sigmoid(Doubles x) {
  return wide(1) / (wide(1) + double_exp(hn::Neg(x)));
}

HWY_INLINE Doubles double_tanh(Doubles x) {
  const Doubles y = hn::Abs(x) * wide(-2);
  const Doubles t =
      hn::IfThenElse(y > wide(-0.5), y * exp_series<1, 14>(y), double_exp(y) - wide(1));
  return hn::CopySign(t / (t + wide(2)), x);
}

// Going through float64 makes the result exact wherever float32 can hold it, as for 10^3.
HWY_NOINLINE inline Floats vector_pow(Floats base, Floats exponent) {
  if (kLanes == 1) return each_lane<float>(std::pow, base, exponent);
  const hn::Rebind<float, hn::ScalableTag<double>> narrow;
  HWY_ALIGN float sizes[kLanes];
  HWY_ALIGN float exponents[kLanes];
  hn::Store(hn::Abs(base), kFloats, sizes);
  hn::Store(exponent, kFloats, exponents);
  for (size_t i = 0; i < kLanes; i += kWidth<double>) {
    const Doubles logarithm =
        double_log<13>(hn::PromoteTo(kTag<double>, hn::Load(narrow, sizes + i)));
    const Doubles power =
        double_exp<9>(logarithm * hn::PromoteTo(kTag<double>, hn::Load(narrow, exponents + i)));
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

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_
