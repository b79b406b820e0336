// Holds a device to the CPU, one launch at a time.
#ifndef SCONCE_DEVICES_CONFORMANCE_REPLAY_H_
#define SCONCE_DEVICES_CONFORMANCE_REPLAY_H_

#include "absl/status/statusor.h"
#include "sconce/devices/launch.h"

namespace sconce::conformance {

// Runs `launch`, whose tensors are on the CPU, on copies of them: once there and once on `device`.
// The outputs must agree, and every other byte in and around the operands must stay as it was.
// Returns whether the device declined, so that the launch was staged.
absl::StatusOr<bool> replay_on(Device device, const Launch& launch);

// Compares the elements of two CPU tensors of one shape, as closely as the dtype of `got` allows.
absl::Status compare_elements(const Tensor& got, const Tensor& want);

}  // namespace sconce::conformance

#endif  // SCONCE_DEVICES_CONFORMANCE_REPLAY_H_
