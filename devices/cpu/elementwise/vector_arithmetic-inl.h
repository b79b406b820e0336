// Arithmetic, tests and logic on vectors of floats or integers.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_ARITHMETIC_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_ARITHMETIC_INL_H_

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "sconce/devices/cpu/elementwise/step_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

template <typename T>
struct Arithmetic {
  using V = Vector<T>;
  using M = hn::Mask<hn::ScalableTag<T>>;

  static HWY_INLINE V all(T value) { return hn::Set(kTag<T>, value); }
  static HWY_INLINE V one_if(M holds) { return hn::IfThenElseZero(holds, all(1)); }
  static HWY_INLINE V one_unless(M holds) { return hn::IfThenZeroElse(holds, all(1)); }
  static HWY_INLINE M is_zero(V a) { return a == all(0); }
  static HWY_INLINE M at_most(V a, V b) {
    if constexpr (std::is_integral_v<T>) {
      return hn::Not(b < a);
    } else {
      return a <= b;
    }
  }

  static HWY_INLINE V identity(V a) { return a; }
  static HWY_INLINE V zero(V a) { return all(0); }
  static HWY_INLINE V negate(V a) {
    if constexpr (std::is_integral_v<T>) {
      return all(0) - a;
    } else {
      return hn::Neg(a);
    }
  }
  static HWY_INLINE V add(V a, V b) { return a + b; }
  static HWY_INLINE V subtract(V a, V b) { return a - b; }
  static HWY_INLINE V multiply(V a, V b) { return a * b; }
  static HWY_INLINE V magnitude(V a) {
    if constexpr (std::is_integral_v<T>) {
      return hn::IfThenElse(a < all(0), negate(a), a);
    } else {
      return hn::Abs(a);
    }
  }
  static HWY_INLINE V sign(V a) { return one_if(a > all(0)) - one_if(a < all(0)); }
  static HWY_INLINE V where(V a, V b, V c) { return hn::IfThenElse(is_zero(a), c, b); }
  static HWY_INLINE V minimum(V a, V b) {
    return hn::IfThenElse(hn::Or(b < a, hn::Not(b == b)), b, a);
  }
  static HWY_INLINE V maximum(V a, V b) {
    return hn::IfThenElse(hn::Or(a < b, hn::Not(b == b)), b, a);
  }
  static HWY_INLINE V clamp(V a, V b, V c) { return minimum(maximum(a, b), c); }

  static HWY_INLINE V less(V a, V b) { return one_if(a < b); }
  static HWY_INLINE V less_equal(V a, V b) { return one_if(at_most(a, b)); }
  static HWY_INLINE V greater(V a, V b) { return one_if(b < a); }
  static HWY_INLINE V greater_equal(V a, V b) { return one_if(at_most(b, a)); }
  static HWY_INLINE V equal(V a, V b) { return one_if(a == b); }
  static HWY_INLINE V not_equal(V a, V b) { return one_unless(a == b); }
  static HWY_INLINE V logical_not(V a) { return one_if(is_zero(a)); }
  static HWY_INLINE V logical_and(V a, V b) { return one_unless(hn::Or(is_zero(a), is_zero(b))); }
  static HWY_INLINE V logical_or(V a, V b) { return one_unless(hn::And(is_zero(a), is_zero(b))); }

  // For bools, which are true if they are any byte but 0.
  static HWY_INLINE V logical_xor(V a, V b) { return one_if(hn::Xor(is_zero(a), is_zero(b))); }

  // For integers.
  static HWY_INLINE V bit_not(V a) { return hn::Not(a); }
  static HWY_INLINE V bit_and(V a, V b) { return hn::And(a, b); }
  static HWY_INLINE V bit_or(V a, V b) { return hn::Or(a, b); }
  static HWY_INLINE V bit_xor(V a, V b) { return hn::Xor(a, b); }

  // For signed integers. A distance that is negative or too far moves every bit out.
  static constexpr T kLastBit = 8 * sizeof(T) - 1;
  static HWY_INLINE M is_near(V b) { return is_zero(hn::AndNot(all(kLastBit), b)); }
  static HWY_INLINE V shift_left(V a, V b) {
    return hn::IfThenElseZero(is_near(b), hn::Shl(a, hn::And(b, all(kLastBit))));
  }
  static HWY_INLINE V shift_right(V a, V b) {
    return hn::Shr(a, hn::IfThenElse(is_near(b), b, all(kLastBit)));
  }

  // For float and double.
  static HWY_INLINE V divide(V a, V b) { return a / b; }
  static HWY_INLINE V square(V a) { return a * a; }
  static HWY_INLINE V cube(V a) { return a * a * a; }
  static HWY_INLINE V square_root(V a) { return hn::Sqrt(a); }
  static HWY_INLINE V inverse(V a) { return all(1) / a; }
  static HWY_INLINE V inverse_root(V a) { return inverse(hn::Sqrt(a)); }
  static HWY_INLINE V inverse_square(V a) { return inverse(a * a); }
  // Neither b nor c is NaN. On x86 the second operand wins when either is one.
  static HWY_INLINE V clamp_to_numbers(V a, V b, V c) {
    return HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR ? hn::Min(c, hn::Max(b, a)) : clamp(a, b, c);
  }
  static HWY_INLINE V copy_sign(V a, V b) { return hn::CopySign(a, b); }
  static HWY_INLINE V prelu(V a, V b) { return hn::IfThenElse(a > all(0), a, a * b); }
  static HWY_INLINE V is_infinite(V a) { return one_if(hn::Abs(a) == all(INFINITY)); }

#if HWY_TARGET == HWY_SCALAR  // Highway's own lose the sign of a zero.
  static HWY_INLINE V round_down(V a) { return all(std::floor(hn::GetLane(a))); }
  static HWY_INLINE V round_up(V a) { return all(std::ceil(hn::GetLane(a))); }
  static HWY_INLINE V round_inward(V a) { return all(std::trunc(hn::GetLane(a))); }
  static HWY_INLINE V round_to_even(V a) { return all(std::nearbyint(hn::GetLane(a))); }
#else
  static HWY_INLINE V round_down(V a) { return hn::Floor(a); }
  static HWY_INLINE V round_up(V a) { return hn::Ceil(a); }
  static HWY_INLINE V round_inward(V a) { return hn::Trunc(a); }
  static HWY_INLINE V round_to_even(V a) { return hn::Round(a); }
#endif
  static HWY_INLINE V trunc_divide(V a, V b) { return round_inward(a / b); }

  // The angle of the point (x, y), given the arctangent of numbers from 0 to 1.
  template <V (*kArctangent)(V)>
  static HWY_NOINLINE V atan2(V y, V x) {
    const V height = hn::Abs(y);
    const V width = hn::Abs(x);
    const M is_steep = height > width;
    const V ratio =
        hn::IfThenElse(is_steep, width, height) / hn::IfThenElse(is_steep, height, width);
    // Zeros and infinities have no ratio.
    V angle = kArctangent(hn::IfThenElse(height == width, one_if(width > all(0)), ratio));
    angle = hn::IfThenElse(is_steep, all(std::numbers::pi_v<T> / 2) - angle, angle);
    angle =
        hn::IfThenElse(hn::CopySign(all(1), x) < all(0), all(std::numbers::pi_v<T>) - angle, angle);
    return hn::CopySign(angle, y);
  }

  // While the quotient is small, it is right or one too large, and a fused a - qb is exact.
  static HWY_NOINLINE V fmod(V a, V b) {
    const V divisor = hn::Abs(b);
    const V quotient = round_inward(hn::Abs(a) / divisor);
    const M is_easy =
        hn::And(quotient < all(1 / std::numeric_limits<T>::epsilon()), divisor < all(INFINITY));
    if (!HWY_NATIVE_FMA || !hn::AllTrue(kTag<T>, is_easy)) return each_lane<T>(std::fmod, a, b);
    const V rest = hn::NegMulAdd(quotient, divisor, hn::Abs(a));
    return hn::CopySign(rest + hn::IfThenElseZero(rest < all(0), divisor), a);
  }

  static HWY_INLINE M has_wrong_sign(V rest, V divisor) {
    return hn::AndNot(is_zero(rest), hn::Xor(rest < all(0), divisor < all(0)));
  }

  static HWY_INLINE V remainder(V a, V b) {
    const V rest = fmod(a, b);
    return hn::IfThenElse(has_wrong_sign(rest, b), rest + b, rest);
  }

  // Goes by the exact remainder, because the rounded quotient can land on the wrong integer.
  static HWY_INLINE V floor_divide(V a, V b) {
    const V rest = fmod(a, b);
    const V quotient = round_to_even((a - rest) / b) - one_if(has_wrong_sign(rest, b));
    return hn::IfThenElse(is_zero(b), a / b, hn::CopySign(quotient, hn::Xor(a, b)));
  }
};

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_ARITHMETIC_INL_H_
