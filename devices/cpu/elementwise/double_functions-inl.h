// The functions of float64 vectors that only elementwise steps need. They rely on a fused
// multiply-add.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_

#include <cmath>
#include <numbers>

#include "sconce/devices/cpu/double_math-inl.h"
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

HWY_INLINE Doubles double_expm1(Doubles x) {
  const Doubles inside = hn::CopySign(moderate_expm1(x), x);
  const auto is_huge = x > wide(kLargestModerateExponent);
  if (HWY_LIKELY(hn::AllFalse(kTag<double>, is_huge))) return inside;
  return hn::IfThenElse(is_huge, extreme_exp(x), inside);
}

HWY_INLINE Doubles double_sigmoid(Doubles x) {
  return wide(1) / (wide(1) + double_exp(hn::Neg(x)));
}
HWY_INLINE Doubles double_silu(Doubles x) { return x / (wide(1) + double_exp(hn::Neg(x))); }

HWY_INLINE Doubles double_elu(Doubles x, Doubles alpha) {
  return hn::IfThenElse(x > wide(0), x, moderate_expm1(x) * alpha);
}

// e^|x| / 2, which is finite a little further than e^|x| is.
HWY_INLINE Doubles half_exp(Doubles x) {
  const auto is_large = hn::Abs(x) > wide(512);
  return double_exp(hn::Abs(x) - hn::IfThenElseZero(is_large, wide(1))) *
         hn::IfThenElse(is_large, wide(std::numbers::e / 2), wide(0.5));
}

HWY_INLINE Doubles double_cosh(Doubles x) {
  const Doubles half = half_exp(x);
  return half + wide(0.25) / half;
}

HWY_INLINE Doubles double_sinh(Doubles x) {
  const Doubles t = moderate_expm1(hn::Abs(x));
  const Doubles near = (t + t / (t + wide(1))) * wide(0.5);
  const auto is_far = hn::Abs(x) > wide(20);
  if (HWY_LIKELY(hn::AllFalse(kTag<double>, is_far))) return hn::CopySign(near, x);
  return hn::CopySign(hn::IfThenElse(is_far, half_exp(x), near), x);
}

HWY_INLINE Doubles double_log2(Doubles x) { return double_log<21, true>(x); }

// What rounding 1 + x loses comes back as a first-order correction.
HWY_INLINE Doubles double_log1p(Doubles x) {
  const Doubles sum = x + wide(1);
  const Doubles lost = (x - (sum - wide(1))) / sum;
  return hn::CopySign(double_log(sum) + hn::IfThenElseZero(lost == lost, lost), x);
}

// As vector_softplus.
HWY_INLINE Doubles double_softplus(Doubles x) {
  const Doubles e = double_exp(hn::Neg(hn::Abs(x)));
  const Doubles ratio = wide(1) / (wide(2) + e);
  const Doubles z = (e * ratio) * (e * ratio);
  const Doubles w = z * z;
  const Doubles even = polynomial(w, 0.07492143795550767, 0.11734279061303197, 0.1538454396486055,
                                  0.2222222219823677, 0.39999999999999525, 2.0);
  const Doubles odd = polynomial(w, 0.1563057780092285, 0.10845178394880015, 0.13335178631449257,
                                 0.18181819897962714, 0.285714285716001, 0.6666666666666666);
  return hn::IfThenElse(x > wide(709.782712893384), wide(INFINITY),
                        hn::MulAdd(e, ratio * hn::MulAdd(odd, z, even), at_least(x, 0)));
}

template <int kQuarters>
double exact_double_sine(double x, double unused) {
  return kQuarters == 0 ? std::sin(x) : std::cos(x);
}

// sin(x + kQuarters * pi / 2). The three parts of pi / 2 are positive, which keeps the sign of a
// zero.
template <int kQuarters>
HWY_INLINE Doubles double_sine(Doubles x) {
  if (HWY_UNLIKELY(!hn::AllTrue(kTag<double>, hn::Abs(x) <= wide(0x1p30))))
    return each_lane(exact_double_sine<kQuarters>, x, x);
  const Doubles shifted = hn::MulAdd(x, wide(2 / std::numbers::pi), wide(0x1.8p52));
  const Doubles n = shifted - wide(0x1.8p52);
  Doubles r = hn::NegMulAdd(n, wide(0x1.921fb54442d18p0), x);
  r = hn::NegMulAdd(n, wide(0x1.1a62633145c06p-54), r);
  r = hn::NegMulAdd(n, wide(0x1.c1cd129024e08p-107), r);
  const Doubles z = r * r;
  const Doubles sine =
      r * polynomial(z, -7.577738978312821e-13, 1.6058345370270727e-10, -2.505210472368801e-08,
                     2.7557319213348057e-06, -0.00019841269841253058, 0.008333333333333321,
                     -0.16666666666666666, 1.0);
  const Doubles cosine = polynomial(z, 1.0 / 20922789888000, -1.0 / 87178291200, 1.0 / 479001600,
                                    -1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1.0);
  const auto quadrant = bits_of(shifted) + word(kQuarters);
  const auto is_odd = hn::RebindMask(kTag<double>, hn::TestBit(quadrant, word(1)));
  return hn::Xor(hn::IfThenElse(is_odd, cosine, sine),
                 from_bits(hn::ShiftLeft<63>(hn::ShiftRight<1>(quadrant))));
}

HWY_INLINE Doubles double_tan(Doubles x) { return double_sine<0>(x) / double_sine<1>(x); }

HWY_INLINE Doubles atan_up_to_one(Doubles t) {
  const Doubles z = t * t;
  const Doubles series = polynomial(
      z, -1.1832505417555692e-05, 0.0001368724853148122, -0.0007518472526973822,
      0.002622977891906089, -0.006575683344151699, 0.012756172907694298, -0.020238706986393514,
      0.027567942297344678, -0.033750132001619734, 0.03872640214042632, -0.04308119655330471,
      0.04752086773576656, -0.05261265735709454, 0.05882074956371294, -0.06666636435777692,
      0.07692305354678655, -0.09090908969557403, 0.11111111107234799, -0.14285714285648404,
      0.19999999999999554, -0.3333333333333333);
  return hn::MulAdd(t * z, series, t);
}

HWY_INLINE Doubles double_atan2(Doubles y, Doubles x) {
  return Arithmetic<double>::atan2<atan_up_to_one>(y, x);
}

HWY_INLINE Doubles other_leg(Doubles x) { return hn::Sqrt((wide(1) - x) * (wide(1) + x)); }
HWY_INLINE Doubles double_atan(Doubles x) { return double_atan2(x, wide(1)); }
HWY_INLINE Doubles double_asin(Doubles x) { return double_atan2(x, other_leg(x)); }
HWY_INLINE Doubles double_acos(Doubles x) { return double_atan2(other_leg(x), x); }

// erfc(|x|). With t = |x|, (1 + 2t) exp(t^2) erfc(t) is nearly flat in (t - 4) / (t + 4), and has a
// Chebyshev fit up to where erfc underflows.
HWY_NOINLINE inline Doubles upper_tail(Doubles x) {
  const Doubles t = hn::IfThenElse(hn::Abs(x) > wide(28), wide(28), hn::Abs(x));
  const Doubles excess = polynomial(
      (t - wide(4)) / (t + wide(4)), -8.906208663934622e-09, -9.456271524915692e-09,
      1.0181247475149971e-07, 5.883230632914435e-08, -8.187662562915786e-07, 3.0994402010831546e-07,
      5.706827475068264e-06, -1.1232086023404734e-05, -2.4398609353512906e-05,
      0.00015062567141369432, -0.00019925669640425623, -0.0007577743061693371, 0.005031969952329153,
      -0.016197733895959854, 0.03716751554242076, -0.06633036582729279, 0.09373283499798463,
      -0.10103906603558063, 0.06809705425470212, 0.015379652102606133, -0.13962111684056255,
      0.23299511862555256);
  const Doubles square = t * t;
  const Doubles scaled = (wide(1) + excess) / hn::MulAdd(t, wide(2), wide(1));
  // The exponential would magnify what rounding the square loses.
  return hn::MulAdd(scaled, hn::NegMulAdd(t, t, square), scaled) * double_exp(hn::Neg(square));
}

HWY_INLINE Doubles double_erfc(Doubles x) {
  const Doubles tail = upper_tail(x);
  return hn::IfThenElse(x < wide(0), wide(2) - tail, tail);
}

HWY_INLINE Doubles double_erf(Doubles x) {
  const Doubles excess =
      polynomial(x * x, -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                 1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                 -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777,
                 0.11283791670945006, -0.37612638903183543, 0.12837916709551256);
  return hn::IfThenElse(hn::Abs(x) < wide(1), hn::MulAdd(x, excess, x),
                        hn::CopySign(wide(1) - upper_tail(x), x));
}

HWY_INLINE Doubles double_gelu(Doubles x) {
  return x * wide(0.5) * double_erfc(x * wide(-1 / std::numbers::sqrt2));
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_DOUBLE_FUNCTIONS_INL_H_
