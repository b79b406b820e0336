#ifndef SCONCE_RUNTIME_MOVE_VALUE_H_
#define SCONCE_RUNTIME_MOVE_VALUE_H_

#include "absl/status/statusor.h"
#include "sconce/devices/device.h"
#include "sconce/ir/value.h"

namespace sconce {

// `value` with all of its tensors on `device`: how inputs get to a module and results come back.
// Containers are copied, tensors that are there already are not, and views stay views. Tensors on
// meta have no data to move, and stay. Returns NotFound if the device is absent.
absl::StatusOr<Value> to_device(const Value& value, Device device);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_MOVE_VALUE_H_
