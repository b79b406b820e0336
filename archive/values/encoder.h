// Turns a Value into a pickle, in either of PyTorch's dialects.
#ifndef SCONCE_ARCHIVE_VALUES_ENCODER_H_
#define SCONCE_ARCHIVE_VALUES_ENCODER_H_

#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "sconce/archive/values/tensor_encoder.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// Gives what an object's __getstate__ returns, or nothing if its attributes are its state.
using GetState = std::function<absl::StatusOr<std::optional<Value>>(const Value& object)>;

// Reads no tensor's bytes. Only Dialect::kScript has objects. `get_state`, which may be null, is
// not asked about one whose state is still pending.
absl::StatusOr<EncodedValue> encode(const Value& value, Dialect dialect,
                                    const GetState& get_state = nullptr);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_ENCODER_H_
