// The 16-bit floats. They are stored as such, and compute as float.
#ifndef SCONCE_RUNTIME_TORCH_HALF_H_
#define SCONCE_RUNTIME_TORCH_HALF_H_

#include "sconce/runtime/torch/standard.h"

namespace c10 {
namespace bridge {

// A binary floating-point format of 16 bits, which rounds to the nearest and to even.
template <int kFractionBits>
struct Float16 {
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinity = 0x8000 - kOne;
  static constexpr int kLeastExponent = 2 - (0x4000 >> kFractionBits);

  struct from_bits_t {};
  static constexpr from_bits_t from_bits() { return {}; }

  Float16() = default;
  constexpr Float16(uint16_t bits, from_bits_t) : x(bits) {}

  // NOLINTBEGIN(google-explicit-constructor): as in libtorch.
  Float16(float value) : x((std::signbit(value) ? 0x8000 : 0) | magnitude(std::abs(value))) {}
  operator float() const {
    const int biased = (x & 0x7fff) >> kFractionBits;
    const int fraction = x & (kOne - 1);
    float value = std::ldexp(static_cast<float>(biased == 0 ? fraction : kOne + fraction),
                             std::max(biased - 1, 0) + kLeastExponent - kFractionBits);
    if ((x & kInfinity) == kInfinity) value = fraction == 0 ? HUGE_VALF : NAN;
    return (x & 0x8000) != 0 ? -value : value;
  }
  // NOLINTEND(google-explicit-constructor)

  static int magnitude(float value) {
    if (!std::isfinite(value)) return std::isnan(value) ? kInfinity + kOne / 2 : kInfinity;
    const int exponent = value == 0 ? kLeastExponent : std::max(std::ilogb(value), kLeastExponent);
    // The leading one, and a carry out of the fraction, land in the exponent's bits.
    const int rounded = static_cast<int>(std::lrint(std::ldexp(value, kFractionBits - exponent)));
    return std::min((exponent - kLeastExponent) * kOne + rounded, kInfinity);
  }

  uint16_t x;
};

}  // namespace bridge

using Half = bridge::Float16<10>;
using BFloat16 = bridge::Float16<7>;

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_HALF_H_
