// The vectorised sums and extremes of lines of integers.
#ifndef SCONCE_DEVICES_CPU_REDUCE_INTEGER_FOLDS_H_
#define SCONCE_DEVICES_CPU_REDUCE_INTEGER_FOLDS_H_

#include "sconce/devices/cpu/reduce/line_kernels.h"

namespace sconce::cpu {

enum class IntegerFold : uint8_t { kSum, kMin, kMax };  // A sum wraps.

// T is int32_t or int64_t.
SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> void fold_integers(IntegerFold fold,
                                                                     const Lines& lines, const T* x,
                                                                     T* results))

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_INTEGER_FOLDS_H_
