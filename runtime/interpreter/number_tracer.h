// Lets a recorded call compute on tensors that stand in for its numbers. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_NUMBER_TRACER_H_
#define SCONCE_RUNTIME_INTERPRETER_NUMBER_TRACER_H_

#include "absl/status/status.h"
#include "sconce/runtime/ops/table/operator.h"

namespace sconce::internal {

// Stand-ins live only in the interpreter's registers. Whatever else is given one gets the number.
class NumberTracer {
 public:
  virtual ~NumberTracer() = default;

  // May replace `value` by a stand-in.
  virtual absl::Status after_read(const Value& object, int slot, Value& value) = 0;
  // Leaves a number in the attribute, if it was given a stand-in.
  virtual void after_write(const Value& object, int slot) = 0;

  // Replaces a stand-in by its number, on which the plan then depends.
  virtual void fix(Value& value) = 0;

  virtual absl::Status run(const Operator& op, const ops::Call& call) = 0;
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_NUMBER_TRACER_H_
