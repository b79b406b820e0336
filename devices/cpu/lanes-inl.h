// Vectors of any element type, for sconce_simd_library sources.
#ifndef SCONCE_DEVICES_CPU_LANES_INL_H_
#define SCONCE_DEVICES_CPU_LANES_INL_H_

#include <cstdint>
#include <cstring>

#include "hwy/highway.h"

// An array of vectors stays in registers only if every loop over it is unrolled.
#define SCONCE_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
inline constexpr hn::ScalableTag<T> kTag;
template <typename T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <typename T>
inline constexpr int64_t kLanesOf = hn::MaxLanes(kTag<T>);

inline constexpr bool kHasMaskedMemory = !HWY_MEM_OPS_MIGHT_FAULT;

// Stops the compiler from loading `values` again for each use, or looking into how they were made.
template <typename T>
HWY_INLINE void keep_in_register(Vector<T>& values) {
#if HWY_ARCH_X86
  asm("" : "+v"(values.raw));
#elif HWY_ARCH_ARM_A64
  asm("" : "+w"(values.raw));
#else
  asm("" : "+m"(values.raw));
#endif
}

// Copies fewer elements than a vector holds, in pieces whose sizes the compiler knows.
template <typename T>
HWY_INLINE void copy_few(const T* from, int64_t count, T* to) {
  SCONCE_UNROLL for (int64_t piece = kLanesOf<T> / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to, from, piece * sizeof(T));
    from += piece;
    to += piece;
  }
}

// AMD does not promise that the lanes which AVX2's mask leaves out cannot fault. They cannot if
// they share a page with one that is read.
template <typename T>
HWY_INLINE bool can_load_with_mask(const T* from, int64_t count) {
  constexpr uintptr_t kSmallestPage = 4096;
  return kHasMaskedMemory ||
         (HWY_TARGET == HWY_AVX2 && count > 0 &&
          reinterpret_cast<uintptr_t>(from) % kSmallestPage <= kSmallestPage - sizeof(Vector<T>));
}

template <typename T>
HWY_NOINLINE void pad_with_zeros(const T* from, int64_t count, T* lanes) {
  for (int64_t i = 0; i < kLanesOf<T>; ++i) lanes[i] = i < count ? from[i] : 0;
}

// These touch `count` elements of 4 or 8 bytes, from none to a whole vector. The other lanes load
// as 0.
template <typename T>
HWY_INLINE Vector<T> load_some(const T* from, int64_t count) {
  if (!kHasMaskedMemory && count == kLanesOf<T>) return hn::LoadU(kTag<T>, from);
  if (HWY_LIKELY(can_load_with_mask(from, count)))
    return hn::MaskedLoad(hn::FirstN(kTag<T>, count), kTag<T>, from);
  HWY_ALIGN T lanes[kLanesOf<T>];
  pad_with_zeros(from, count, lanes);
  return hn::Load(kTag<T>, lanes);
}

template <typename T>
HWY_INLINE void store_some(Vector<T> values, T* to, int64_t count) {
  if constexpr (kHasMaskedMemory) {
    hn::BlendedStore(values, hn::FirstN(kTag<T>, count), kTag<T>, to);
  } else {
    if (count == kLanesOf<T>) return hn::StoreU(values, kTag<T>, to);
    HWY_ALIGN T lanes[kLanesOf<T>];
    hn::Store(values, kTag<T>, lanes);
    copy_few(lanes, count, to);
  }
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_LANES_INL_H_
