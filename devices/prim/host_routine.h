#ifndef SCONCE_DEVICES_PRIM_HOST_ROUTINE_H_
#define SCONCE_DEVICES_PRIM_HOST_ROUTINE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "sconce/devices/context.h"

namespace sconce::prim {

// Work that fits no other primitive, such as a factorization: a function that takes CPU tensors.
// Launching it like a primitive stages it on other devices and skips it on meta.
struct HostRoutine {
  static constexpr Primitive kPrimitive = Primitive::kHostRoutine;
  const char* name;
  absl::Status (*function)(Context& context, const Launch& launch);
  int64_t ints[8];  // The function's own arguments.
  double reals[4];

  // Null if it has none. From the gradients of the outputs, of which some are undefined, it
  // computes those of the inputs, with primitives. It leaves the gradient of a constant undefined.
  absl::Status (*derivative)(Context& context, const Launch& launch, Tensors gradients,
                             absl::Span<Tensor> results) = nullptr;
};

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_HOST_ROUTINE_H_
