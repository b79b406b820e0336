// Powers of float64 vectors. The exponential magnifies the logarithm's error, so both carry about
// ten more bits than a double has. They rely on a fused multiply-add.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_POWER_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_POWER_INL_H_

#include <cmath>

#include "sconce/devices/cpu/double_math-inl.h"
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

// The sum of the two, of which `low` is far smaller.
struct SplitDoubles {
  Doubles high;
  Doubles low;
};

// `large` is zero, or no smaller than `small`.
HWY_INLINE SplitDoubles exact_sum(Doubles large, Doubles small) {
  const Doubles sum = large + small;
  return {sum, (large - sum) + small};
}

HWY_INLINE SplitDoubles exact_product(Doubles a, Doubles b) {
  Doubles product = a * b;
  keep_in_register<double>(product);  // Or the compiler might fuse it with a later sum.
  return {product, hn::MulSub(a, b, product)};
}

// For a normal, positive x = 2^n m, it is n ln(2) + 2 atanh(s), where s = (m - 1) / (m + 1).
HWY_INLINE SplitDoubles split_log(Doubles x) {
  const auto [n, m] = exponent_and_mantissa(x);
  const Doubles f = m - wide(1);
  const SplitDoubles divisor = exact_sum(wide(2), f);
  const Doubles inverse = wide(1) / divisor.high;
  const Doubles s = exact_product(f, inverse).high;
  const Doubles lost = hn::NegMulAdd(s, divisor.low, hn::NegMulAdd(s, divisor.high, f)) * inverse;
  const SplitDoubles square = exact_product(s, s);
  const SplitDoubles cube = exact_product(square.high, s);
  const SplitDoubles term = exact_product(cube.high, wide(2.0 / 3));
  constexpr double kRestOfTwoThirds = 0x1.5555555555555p-55;
  const Doubles series =
      hn::MulAdd(square.high, atanh_series<5, 25>(square.high), wide(kRestOfTwoThirds));
  Doubles rest = hn::MulAdd(hn::MulAdd(square.low, s, cube.low), wide(2.0 / 3), term.low);
  rest = hn::MulAdd(lost + lost, hn::MulAdd(square.high, square.high + wide(1), wide(1)), rest);
  rest = hn::MulAdd(cube.high, series, rest);
  const SplitDoubles leading = exact_sum(s + s, term.high);
  const SplitDoubles total = exact_sum(n * wide(kLn2High), leading.high);
  return exact_sum(total.high, hn::MulAdd(n, wide(kLn2Low), total.low + leading.low + rest));
}

// Rounds once, at the end. The result must be a normal number.
HWY_INLINE Doubles split_exp(SplitDoubles x) {
  const Doubles offset = wide(0x1.8p52 + 1023);  // As in moderate_exp.
  const Doubles shifted = hn::MulAdd(x.high, wide(1.4426950408889634), offset);
  const Doubles n = shifted - offset;
  // Where the first is the smaller, both are too small for their rounding to matter.
  const SplitDoubles r =
      exact_sum(hn::NegMulAdd(n, wide(kLn2High), x.high), hn::NegMulAdd(n, wide(kLn2Low), x.low));
  const SplitDoubles half_square = exact_product(r.high, r.high * wide(0.5));
  const Doubles series = polynomial(r.high, 2.0 / 87178291200, 2.0 / 6227020800, 2.0 / 479001600,
                                    2.0 / 39916800, 2.0 / 3628800, 2.0 / 362880, 2.0 / 40320,
                                    2.0 / 5040, 2.0 / 720, 2.0 / 120, 2.0 / 24, 2.0 / 6);
  const SplitDoubles linear = exact_sum(wide(1), r.high);
  const SplitDoubles quadratic = exact_sum(linear.high, half_square.high);
  const Doubles rest =
      hn::MulAdd(r.low, quadratic.high, linear.low + quadratic.low + half_square.low);
  return (quadratic.high + hn::MulAdd(half_square.high * r.high, series, rest)) *
         from_bits(hn::ShiftLeft<52>(bits_of(shifted)));
}

// The library has what is rare: results or exponents that are huge, subnormal numbers and NaN.
HWY_NOINLINE inline Doubles double_pow(Doubles base, Doubles exponent) {
  constexpr double kLargestExponent = 256;
  const auto is_whole = [](Doubles x) HWY_ATTR { return Arithmetic<double>::round_inward(x) == x; };
  const auto is_zero = hn::And(base == wide(0), exponent > wide(0));
  const Doubles size = hn::IfThenElse(is_zero, wide(1), hn::Abs(base));
  const SplitDoubles logarithm = split_log(size);
  SplitDoubles product = exact_product(logarithm.high, exponent);
  product.low = hn::MulAdd(logarithm.low, exponent, product.low);
  const auto is_normal = hn::And(size >= wide(0x1p-1022), size < wide(INFINITY));
  const auto is_moderate = hn::And(hn::Abs(exponent) <= wide(kLargestExponent),
                                   hn::Abs(product.high) <= wide(kLargestModerateExponent));
  const auto is_real = hn::Or(base >= wide(0), is_whole(exponent));
  if (HWY_UNLIKELY(!hn::AllTrue(kTag<double>, hn::And(hn::And(is_normal, is_moderate), is_real))))
    return each_lane<double>(std::pow, base, exponent);
  const Doubles power = hn::IfThenZeroElse(is_zero, split_exp(product));
  const auto is_odd = hn::AndNot(is_whole(exponent * wide(0.5)), is_whole(exponent));
  return hn::IfThenElse(is_odd, hn::CopySign(power, base), power);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_POWER_INL_H_
