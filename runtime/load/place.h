// Gives deferred tensors their memory. Internal.
#ifndef SCONCE_RUNTIME_LOAD_PLACE_H_
#define SCONCE_RUNTIME_LOAD_PLACE_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/context.h"
#include "sconce/ir/placement.h"
#include "sconce/ir/value.h"

namespace sconce {

// Copies each deferred storage that `values` reach onto its device, once. Checks first that all of
// those devices are present.
absl::Status place_storages(Context& context, absl::Span<const Value> values);

// The same for a model's, which are placed together and stay. Asks `may_go_on`, from any thread,
// before each.
absl::Status place_weights(Context& context, absl::Span<const Value> values,
                           absl::FunctionRef<absl::Status()> may_go_on);

// Like to_device, but the result shares no storage with `value`.
absl::StatusOr<Value> copy_to_device(const Value& value, Device device);

// The items of `call`, a tuple from a file, on `device` and shared with no other call. Tensors that
// were saved as requiring gradients do so again.
absl::StatusOr<std::vector<Value>> place_arguments(const Value& call, Device device);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_LOAD_PLACE_H_
