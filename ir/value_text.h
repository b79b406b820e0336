// to_string(Value), with tensors shown in some other way. Internal.
#ifndef SCONCE_IR_VALUE_TEXT_H_
#define SCONCE_IR_VALUE_TEXT_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "sconce/ir/value.h"

namespace sconce::ir {

std::string to_string(const Value& value, absl::FunctionRef<std::string(const Tensor&)> show);

}  // namespace sconce::ir

#endif  // SCONCE_IR_VALUE_TEXT_H_
