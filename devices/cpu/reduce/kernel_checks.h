// Compares float32 kernels with plain loops in double.
#ifndef SCONCE_DEVICES_CPU_REDUCE_KERNEL_CHECKS_H_
#define SCONCE_DEVICES_CPU_REDUCE_KERNEL_CHECKS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/context.h"

namespace sconce::cpu {

// Sizes below, at and above the width of each vector, and of a few of them.
inline constexpr int64_t kEdgeSizes[] = {1,  2,  3,  4,  5,  7,  8,  9, 15,
                                         16, 17, 31, 32, 33, 63, 64, 65};

// Contiguous values from -1 to 1, or that plus `center`.
Tensor noise(Ints sizes, float center = 0);

// The same values, with dimension 1 innermost.
Tensor with_channels_last(const Tensor& x);

// In row-major order. A complex number gives two.
std::vector<double> numbers_of(const Tensor& x);

// Expects `compute` to give `want` on every instruction set that the CPU has, with and without
// threads. The tolerance is absolute below 1 and relative above.
void expect_everywhere(absl::FunctionRef<absl::StatusOr<Tensor>(Context&)> compute,
                       const std::vector<double>& want, double tolerance = 1e-5);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_KERNEL_CHECKS_H_
