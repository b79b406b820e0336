// One call of an operator.
#ifndef SCONCE_RUNTIME_OPS_CALL_H_
#define SCONCE_RUNTIME_OPS_CALL_H_

#include <string_view>

#include "sconce/devices/context.h"
#include "sconce/ir/value.h"

namespace sconce::ops {

// What operators need of the running program, beside what primitives need.
class CallContext : public Context {
 public:
  virtual ~CallContext() = default;

  // Runs a method of a script object, such as the __lt__ that a sort needs.
  virtual absl::StatusOr<Value> call_method(const Value& object, std::string_view name,
                                            absl::Span<const Value> arguments) = 0;
  virtual bool has_method(const Value& object, std::string_view name) const = 0;

  // The model's own output, which goes to the application's sink.
  virtual void print(std::string_view line) = 0;
  virtual void warn(std::string_view message) = 0;
};

struct Call {
  CallContext& context;
  absl::Span<const Value* const> arguments;  // One for each parameter, defaults included.
  Value* results;                            // One for each result; they start as None.

  // Where an in-place or out= variant wants the result. A formula is evaluated straight into it.
  const Tensor* destination = nullptr;

  // In a sparse or quantized override: the operator that it stands in for.
  absl::Status (*plain)(const Call& call) = nullptr;
};

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_CALL_H_
