// Relates values to types. Internal.
#ifndef SCONCE_IR_TYPING_H_
#define SCONCE_IR_TYPING_H_

#include "absl/status/statusor.h"
#include "sconce/ir/type.h"
#include "sconce/ir/value.h"

namespace sconce::ir {

// The narrowest type of `value`. An untyped container is judged by its contents.
TypePtr type_of(const Value& value);

// TorchScript's isinstance. Typed containers are judged by their types, untyped ones by contents.
bool is_instance(const Value& value, const Type& type);

enum class Conversions : uint8_t {
  kNone,
  kAsPython,  // int to float, str to Device, and between lists and tuples, as a Python caller may.
};

// Checks a value from outside the program against `type`, and returns it with its containers typed
// and its named tuples named. Lists and dicts are typed in place, so they keep their identity.
// Returns InvalidArgument, saying what was expected and found, if it does not fit.
absl::StatusOr<Value> conform(const Value& value, const TypePtr& type,
                              Conversions conversions = Conversions::kNone);

}  // namespace sconce::ir

#endif  // SCONCE_IR_TYPING_H_
