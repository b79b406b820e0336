// Finds the plans that a prepared call goes through. Internal.
#ifndef SCONCE_RUNTIME_PREPARED_REHEARSAL_H_
#define SCONCE_RUNTIME_PREPARED_REHEARSAL_H_

#include <memory>
#include <set>
#include <vector>

#include "sconce/runtime/load/loaded_program.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce::internal {

// A plan's guard, with room for what a check of it finds.
class GuardCheck {
 public:
  static absl::StatusOr<GuardCheck> of(std::shared_ptr<const plans::Plan> plan);

  GuardCheck() = default;
  GuardCheck(GuardCheck&&) = default;  // A copy would point at this one's holders.
  GuardCheck& operator=(GuardCheck&&) = default;

  bool holds(absl::Span<const Value> arguments);
  const std::shared_ptr<const plans::Plan>& plan() const { return plan_; }
  absl::Span<const Tensor* const> found() const { return found_; }

 private:
  std::shared_ptr<const plans::Plan> plan_;
  std::vector<Tensor> holders_;  // By variable, for those that are numbers.
  std::vector<const Tensor*> found_;
};

// Calls one function on copies of its arguments, and puts the module's state back afterwards.
class Rehearsal {
 public:
  enum class Numbers : uint8_t { kConstant, kChanging };

  // The caller gives the `given` arguments after self, and the rest are defaults.
  Rehearsal(const LoadedProgram& program, int function, size_t given)
      : program_(program), function_(function), given_(given) {}

  // One for each stage that the state goes through until it settles. Fails as the call does, or
  // with FailedPrecondition if it has no such plans.
  absl::StatusOr<std::vector<GuardCheck>> find_plans(const std::vector<Value>& arguments,
                                                     Numbers numbers);

 private:
  absl::StatusOr<std::vector<GuardCheck>> go_through_stages(const std::vector<Value>& arguments,
                                                            Numbers numbers, int calls);
  absl::StatusOr<plans::Recorder::Outcome> record(const std::vector<Value>& arguments,
                                                  Numbers numbers);

  const LoadedProgram& program_;
  const int function_;
  const size_t given_;
  std::set<plans::SlotKey> state_;
  std::set<plans::SlotKey> counters_;
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_PREPARED_REHEARSAL_H_
