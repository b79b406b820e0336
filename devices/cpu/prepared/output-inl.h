// What the kernels share for finishing their sums.
#ifndef SCONCE_DEVICES_CPU_PREPARED_OUTPUT_INL_H_
#define SCONCE_DEVICES_CPU_PREPARED_OUTPUT_INL_H_

#include <cstdint>

#include "sconce/devices/cpu/prepared/kernels.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

inline constexpr int64_t kWidth = kLanes;

// These keep a NaN in x. On x86 the second operand wins when either is one.
HWY_INLINE Floats at_least(Floats x, Floats low) {
  if constexpr (HWY_ARCH_X86 && kWidth > 1) return hn::Max(low, x);
  return hn::IfThenElse(x < low, low, x);
}

HWY_INLINE Floats at_most(Floats x, Floats high) {
  if constexpr (HWY_ARCH_X86 && kWidth > 1) return hn::Min(high, x);
  return hn::IfThenElse(x > high, high, x);
}

// With kIsWhole, `count` is taken to be at least a vector.
template <bool kIsWhole = false>
HWY_INLINE Floats load_up_to(const float* from, int64_t count) {
  if (kIsWhole || kWidth == 1 || count >= kWidth) return hn::LoadU(kFloats, from);
  return load_some(from, count);
}

template <bool kIsWhole = false>
HWY_INLINE void store_up_to(Floats values, float* to, int64_t count) {
  if (kIsWhole || kWidth == 1 || count >= kWidth) return hn::StoreU(values, kFloats, to);
  store_some(values, to, count);
}

// Sums are clamped while they are in registers. Anything else takes a pass over the cached result.
HWY_INLINE bool is_clamped(const prepared::Output& output) {
  return output.activation.kind == Activation::Kind::kClamp;
}

HWY_INLINE bool needs_second_pass(const prepared::Output& output) {
  return output.late != nullptr || output.activation.kind > Activation::Kind::kClamp;
}

// y = activation(y) + late, in place, for a y that is already clamped if it should be.
void activate_rows(const prepared::Output& output, int64_t pixels, int64_t channels);

// Stops the compiler from deriving `pointer` from others, at the cost of a register for each.
template <typename T>
HWY_INLINE void keep_in_register(T*& pointer) {
  asm("" : "+r"(pointer));
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_PREPARED_OUTPUT_INL_H_
