#include "sconce/runtime/prepared/rehearsal.h"

#include <algorithm>
#include <tuple>

#include "sconce/devices/status.h"
#include "sconce/ir/passes/effects.h"
#include "sconce/runtime/interpreter/interpreter.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/load/state_snapshot.h"
#include "sconce/runtime/prepared/changing_numbers.h"

namespace sconce::internal {
namespace {

// State is often empty at first and settles within a few calls.
constexpr int kCallsToSettle = 4;
constexpr int kMostRounds = 3;

}  // namespace

absl::StatusOr<GuardCheck> GuardCheck::of(std::shared_ptr<const plans::Plan> plan) {
  GuardCheck check;
  check.holders_.resize(plan->guard.variables.size());
  for (Tensor& holder : check.holders_) {
    const plans::Guard::Variable& variable = plan->guard.variables[check.found_.size()];
    check.found_.push_back(&holder);
    if (!variable.holds_number) continue;
    SCONCE_ASSIGN_OR_RETURN(holder, Tensor::empty({}, variable.form.dtype));
  }
  check.plan_ = std::move(plan);
  return check;
}

bool GuardCheck::holds(absl::Span<const Value> arguments) {
  return plan_->guard.check(arguments, absl::MakeSpan(found_)).kind ==
         plans::Guard::Verdict::kHolds;
}

absl::StatusOr<plans::Recorder::Outcome> Rehearsal::record(const std::vector<Value>& arguments,
                                                           Numbers numbers) {
  SCONCE_ASSIGN_OR_RETURN(
      const Value given,
      copy_to_device(Value::tuple({arguments.data() + 1, arguments.data() + 1 + given_}),
                     Device::cpu()));
  std::vector<Value> copies = arguments;
  std::ranges::copy(given.items(), copies.begin() + 1);
  const MemoryBudget::Scope charged(program_.budget());
  Interpreter interpreter(program_);
  interpreter.grad_enabled = true;
  Value result;
  return interpreter.record(copies, state_, result, [&](plans::Recorder& recorder) {
    ChangingNumbers tracer(recorder, counters_);
    if (numbers == Numbers::kChanging) {
      interpreter.trace_numbers(&tracer);
      for (size_t i = 1; i <= given_; ++i)
        SCONCE_RETURN_IF_ERROR(tracer.vary_argument(i, copies[i]));
    }
    SCONCE_ASSIGN_OR_RETURN(result, interpreter.call(function_, copies));
    return recorder.compact_state(interpreter);
  });
}

absl::StatusOr<std::vector<GuardCheck>> Rehearsal::go_through_stages(
    const std::vector<Value>& arguments, Numbers numbers, int calls) {
  std::vector<GuardCheck> stages;
  const auto has_plan = [&] {
    return std::ranges::any_of(stages, [&](GuardCheck& stage) { return stage.holds(arguments); });
  };
  for (int call = 0; call < calls && !has_plan(); ++call) {
    SCONCE_ASSIGN_OR_RETURN(plans::Recorder::Outcome outcome, record(arguments, numbers));
    state_.insert(outcome.state.begin(), outcome.state.end());
    if (!outcome.obstacle.empty()) return failed_precondition(outcome.obstacle);
    if (outcome.plan == nullptr) continue;
    SCONCE_ASSIGN_OR_RETURN(stages.emplace_back(), GuardCheck::of(std::move(outcome.plan)));
  }
  if (has_plan()) return stages;
  return failed_precondition(
      "its state does not settle: a shape in it, or a number that decides one or a branch, keeps "
      "changing");
}

absl::StatusOr<std::vector<GuardCheck>> Rehearsal::find_plans(const std::vector<Value>& arguments,
                                                              Numbers numbers) {
  const bool has_state = ir::changes_state(*program_.program().code, function_, arguments[0]);
  SCONCE_ASSIGN_OR_RETURN(const auto snapshot, StateSnapshot::take(program_.program(), has_state));
  program_.planner()->warm_up();
  const auto knowledge = [this] {
    return std::tuple(state_.size(), counters_.size(),
                      program_.planner()->lineage().exact_layers());
  };
  // A round that finds out which attributes are state, or which layers must be exact, is repeated.
  for (int round = 1;; ++round) {
    const auto before = knowledge();
    absl::StatusOr<std::vector<GuardCheck>> stages =
        go_through_stages(arguments, numbers, has_state ? kCallsToSettle : 1);
    SCONCE_RETURN_IF_ERROR(snapshot.restore());
    if (knowledge() == before || round == kMostRounds) return stages;
  }
}

}  // namespace sconce::internal
