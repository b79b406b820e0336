// Vectors of any element type, for this folder's sconce_simd_library sources.
#ifndef SCONCE_DEVICES_CPU_DENSE_LANES_INL_H_
#define SCONCE_DEVICES_CPU_DENSE_LANES_INL_H_

#include <cstdint>

#include "hwy/highway.h"

// An array of vectors stays in registers only if every loop over it is unrolled.
#define SCONCE_UNROLL _Pragma("GCC unroll 16")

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

// These touch `count` elements, from none to a whole vector. The other lanes load as 0.
template <typename T>
HWY_INLINE Vector<T> load_some(const T* from, int64_t count) {
  if constexpr (kHasMaskedMemory) {
    return hn::MaskedLoad(hn::FirstN(kTag<T>, count), kTag<T>, from);
  } else {
    if (count == kLanesOf<T>) return hn::LoadU(kTag<T>, from);
    HWY_ALIGN T lanes[kLanesOf<T>] = {};
    for (int64_t i = 0; i < count; ++i) lanes[i] = from[i];
    return hn::Load(kTag<T>, lanes);
  }
}

template <typename T>
HWY_INLINE void store_some(Vector<T> values, T* to, int64_t count) {
  if constexpr (kHasMaskedMemory) {
    hn::BlendedStore(values, hn::FirstN(kTag<T>, count), kTag<T>, to);
  } else {
    if (count == kLanesOf<T>) return hn::StoreU(values, kTag<T>, to);
    HWY_ALIGN T lanes[kLanesOf<T>];
    hn::Store(values, kTag<T>, lanes);
    for (int64_t i = 0; i < count; ++i) to[i] = lanes[i];
  }
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_DENSE_LANES_INL_H_
