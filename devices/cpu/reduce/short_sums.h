#ifndef SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_
#define SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/dtype.h"

namespace sconce::cpu {

// A longer sum would lose digits, since these do not move on to a double.
inline constexpr int64_t kLongestShortSum = 32;

// Sums each plane of a contiguous [planes, rows, columns] into one row, with no cost for each
// plane.
using ShortSums = void (*)(int64_t planes, int64_t rows, int64_t columns, const void* x,
                           void* sums);
SCONCE_DECLARE_FOR_EACH_ISA(ShortSums short_sums(DType dtype))  // It may give null.

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_SHORT_SUMS_H_
