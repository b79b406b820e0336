// Makes the numbers of a recorded call variables of its plan. Internal.
#ifndef SCONCE_RUNTIME_PREPARED_CHANGING_NUMBERS_H_
#define SCONCE_RUNTIME_PREPARED_CHANGING_NUMBERS_H_

#include <map>
#include <set>
#include <unordered_map>

#include "sconce/runtime/interpreter/number_tracer.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce::internal {

// Each number is stood in for by a tensor of one element. Arithmetic on it, and its use as an
// operand beside tensors, become steps of the plan. Any other use, as a size or in a condition,
// fixes the numbers that it came from: the plan then holds only for their present values.
class ChangingNumbers final : public NumberTracer {
 public:
  // Of the attributes, floats are variables, and so are the ints in `counters`, to which this
  // adds those that the call assigns.
  ChangingNumbers(plans::Recorder& recorder, std::set<plans::SlotKey>& counters)
      : recorder_(recorder), counters_(counters) {}

  // Replaces argument `index` by a stand-in, if it is a number.
  absl::Status vary_argument(size_t index, Value& argument);

  absl::Status after_read(const Value& object, int slot, Value& value) override;
  void after_write(const Value& object, int slot) override;
  void fix(Value& value) override;
  absl::Status run(const Operator& op, const ops::Call& call) override;

 private:
  struct StandIn {
    Tensor tensor;
    Value number;
    std::set<int> sources;  // Variables of the guard.
  };

  const StandIn* find(const Value& value) const;
  Value add(StandIn stand_in);
  absl::Status vary(Value& number, absl::FunctionRef<int(const Tensor&)> add_variable);
  absl::Status trace_arithmetic(const Operator& op, const ops::Call& call);
  std::optional<DType> operand_dtype(const ops::Call& call) const;

  plans::Recorder& recorder_;
  std::set<plans::SlotKey>& counters_;
  std::unordered_map<const void*, StandIn> stand_ins_;  // By the tensor's identity.
  std::map<plans::SlotKey, Value> attributes_;          // What a read gives, once it is known.
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_PREPARED_CHANGING_NUMBERS_H_
