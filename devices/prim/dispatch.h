// The one way from an operator to a backend.
#ifndef SCONCE_DEVICES_PRIM_DISPATCH_H_
#define SCONCE_DEVICES_PRIM_DISPATCH_H_

#include <type_traits>

#include "sconce/devices/context.h"
#include "sconce/devices/launch.h"
#include "sconce/devices/status.h"

namespace sconce::prim {

// Checks that the tensors share a device and runs `launch` there, through the CPU if the backend
// declines it, unless the context's queue takes it for later. Then counts the change to each output
// and tells the observer.
absl::Status dispatch(Context& context, const Launch& launch);

template <typename P>
absl::Status launch(Context& context, const P& parameters, Tensors inputs, Tensors outputs) {
  static_assert(std::is_trivially_copyable_v<P>);
  return dispatch(context, {P::kPrimitive, &parameters, sizeof(P), inputs, outputs, false});
}

// For a primitive that also reads its outputs, or writes only part of them.
template <typename P>
absl::Status launch_update(Context& context, const P& parameters, Tensors inputs, Tensors outputs) {
  static_assert(std::is_trivially_copyable_v<P>);
  return dispatch(context, {P::kPrimitive, &parameters, sizeof(P), inputs, outputs, true});
}

// Returns an error that names both devices, or the unbound weight, unless they are the same.
absl::Status check_same_device(const Tensor& a, const Tensor& b);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_DISPATCH_H_
