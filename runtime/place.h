// Gives deferred tensors their memory. Internal.
#ifndef SCONCE_RUNTIME_PLACE_H_
#define SCONCE_RUNTIME_PLACE_H_

#include "absl/status/statusor.h"
#include "sconce/devices/context.h"
#include "sconce/ir/placement.h"
#include "sconce/ir/value.h"

namespace sconce {

// Copies each deferred storage that `values` reach onto its device, once. Checks first that all of
// those devices are present.
absl::Status place_storages(Context& context, absl::Span<const Value> values);

// Like to_device, but the result shares no storage with `value`.
absl::StatusOr<Value> copy_to_device(const Value& value, Device device);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_PLACE_H_
