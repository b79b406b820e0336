// The sum of two quantized tensors in one pass. It rounds as its steps would one by one.
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

void add_bytes(const ByteSum& shared, const uint8_t* a, const uint8_t* b, uint8_t* to,
               int64_t count) {
  using A = Arithmetic<float>;
  constexpr hn::RebindToSigned<FloatTag> kIntegers;
  constexpr hn::Rebind<uint8_t, FloatTag> kBytes;
  const ByteSum sum = shared;  // No store can change a copy.
  const auto value_at = [&](const uint8_t* from, const ByteSum::Term& term) HWY_ATTR {
    const Floats steps = hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, hn::LoadU(kBytes, from)));
    Floats value = (steps - splat(term.zero_point)) * splat(term.scale);
    keep_in_register<float>(value);  // Or the compiler would fuse it with the sum.
    return value;
  };
  const auto add = [&](const uint8_t* first, const uint8_t* second, uint8_t* result) HWY_ATTR {
    const Floats total = value_at(first, sum.terms[0]) + value_at(second, sum.terms[1]);
    const Floats steps = A::round_to_even(total * splat(sum.factor)) + splat(sum.zero_point);
    const Floats bounded = A::clamp_to_numbers(steps, splat(sum.lowest), splat(sum.highest));
    const auto integers = hn::ConvertTo(kIntegers, bounded);
    hn::StoreU(hn::TruncateTo(kBytes, hn::BitCast(hn::RebindToUnsigned<FloatTag>(), integers)),
               kBytes, result);
  };
  const size_t rest = static_cast<size_t>(count) % kLanes;
  const int64_t whole = count - static_cast<int64_t>(rest);
  for (int64_t i = 0; i < whole; i += kLanes) add(a + i, b + i, to + i);
  if (rest == 0) return;
  uint8_t tails[2][kLanes] = {};
  std::memcpy(tails[0], a + whole, rest);
  std::memcpy(tails[1], b + whole, rest);
  add(tails[0], tails[1], tails[0]);
  std::memcpy(to + whole, tails[0], rest);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
