#ifndef SCONCE_RUNTIME_CUSTOM_OPERATOR_H_
#define SCONCE_RUNTIME_CUSTOM_OPERATOR_H_

#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/ir/value.h"

namespace sconce {

// Gets an argument for each parameter, of the schema's type and with defaults filled in. Returns
// the result, a tuple of several, or None for none. Any thread that runs a module may call it.
// Tensors are on the module's device: to_vector() reads them anywhere, and to_device() in
// move_value.h puts a result there.
using OperatorFunction = std::function<absl::StatusOr<Value>(absl::Span<const Value> arguments)>;

// Makes an operator known to modules that are loaded afterwards, until the process ends:
//
//   register_operator("mine::scale(Tensor x, float by=2.) -> Tensor", scale);
//
// It comes before any built-in overload of that name. Returns InvalidArgument for a malformed
// schema, and AlreadyExists if the application has registered that overload before.
absl::Status register_operator(std::string_view schema, OperatorFunction function);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_CUSTOM_OPERATOR_H_
