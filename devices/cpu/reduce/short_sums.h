#ifndef SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_
#define SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_

#include "sconce/devices/cpu/reduce/line_kernels.h"
#include "sconce/devices/dtype.h"

namespace sconce::cpu {

// A longer sum would lose digits, since these do not move on to a double.
inline constexpr int64_t kLongestShortSum = 32;

// Sums the columns of `planes` small planes, which start `plane_step` elements apart, with no cost
// for each plane. The sums are contiguous.
using ShortSums = void (*)(Lines columns, int64_t planes, int64_t plane_step, const void* x,
                           void* sums);
SCONCE_DECLARE_FOR_EACH_ISA(ShortSums short_sums(DType dtype))  // It may give null.

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_
