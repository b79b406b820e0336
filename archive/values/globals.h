// The allowlist: every global that a pickle may name, and what Sconce builds in its place.
#ifndef SCONCE_ARCHIVE_VALUES_GLOBALS_H_
#define SCONCE_ARCHIVE_VALUES_GLOBALS_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// A call in a pickle. Among its arguments a storage is a tensor of one dimension.
struct GlobalCall {
  absl::Span<const Value> arguments;
  Value state;  // None unless the pickle sets one.
  bool is_big_endian = false;
  absl::Span<const Value> tensor_table;

  // None past the last argument.
  const Value& operator[](size_t index) const;
};

// The value of a global that is not called: the code of a dtype or quantization scheme, else its
// name. Returns PermissionDenied, naming the global, unless it is on the list.
absl::StatusOr<Value> global_value(std::string_view name);

// Containers come back without the types that the jit dialect tags them with.
absl::StatusOr<Value> call_global(std::string_view name, const GlobalCall& call);

// The elements of a storage class such as "torch.FloatStorage". An untyped storage holds uint8.
std::optional<DType> storage_class_dtype(std::string_view name);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_GLOBALS_H_
