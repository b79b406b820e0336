// Which numbers a dtype can hold.
#ifndef SCONCE_RUNTIME_OPS_CREATION_NUMBER_RANGE_H_
#define SCONCE_RUNTIME_OPS_CREATION_NUMBER_RANGE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "sconce/devices/scalar.h"

namespace sconce::ops {

struct WholeRange {
  int64_t lowest;
  int64_t highest;
};

// The run of whole numbers that `dtype` holds without a gap, as far as int64 reaches.
WholeRange whole_range(DType dtype);

// For a floating dtype with arithmetic.
double largest_finite(DType dtype);

// Refuses a number that would change beyond rounding if it were stored as `dtype`. As in PyTorch,
// a small negative number may wrap into an unsigned dtype. One too large for a float is infinite.
absl::Status check_fits(Scalar number, DType dtype);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_CREATION_NUMBER_RANGE_H_
