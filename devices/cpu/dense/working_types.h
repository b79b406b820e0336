// Brings launches of any dtype to the few that the dense kernels compute in.
#ifndef SCONCE_DEVICES_CPU_DENSE_WORKING_TYPES_H_
#define SCONCE_DEVICES_CPU_DENSE_WORKING_TYPES_H_

#include <cstdint>

#include "sconce/devices/context.h"
#include "sconce/devices/cpu/dense/matrix.h"

namespace sconce::cpu {

using Kernel = absl::Status (*)(Context& context, const Launch& launch);

struct TypedKernels {
  Kernel float32;
  Kernel float64;
  // Only for sums of products, whose inputs are {factor, factor, optional addend}. It takes int64.
  Kernel integer = nullptr;
};

// Narrow dtypes are widened, and the results rounded once. A complex sum of products becomes four
// real ones, whose outputs are laid out as the launch's own.
absl::Status run_typed(Context& context, const Launch& launch, const TypedKernels& kernels);

// The elements of a tensor as a kernel for T sees them; int64 is seen as unsigned, which wraps.
template <typename T>
T* elements_of(const Tensor& tensor) {
  return static_cast<T*>(tensor.raw_data());
}

// The last two dimensions of a tensor.
template <typename T>
Matrix<T> matrix_of(const Tensor& tensor) {
  return {elements_of<T>(tensor), tensor.stride(-2), tensor.stride(-1)};
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_WORKING_TYPES_H_
