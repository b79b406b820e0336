// The part of the interpreter that hands a call to its plan, or else runs it in stretches.
#include "sconce/devices/support/host_access.h"
#include "sconce/runtime/interpreter/interpreter.h"
#include "sconce/runtime/plans/plan_cache.h"

namespace sconce::internal {
namespace {

using Advice = plans::PlanCache::Advice;

class StepProfiler final : public Executable::Listener {
 public:
  StepProfiler(Profiler* profiler, const plans::Plan& plan) : profiler_(profiler), plan_(plan) {}

  void begin_step(const Executable::StepInfo& step) override {
    const plans::Origin& origin = plan_.origins[step.origin];
    profiler_->begin({origin.name, origin.self, step.kernel, step.flops});
  }
  void end_step() override { profiler_->end(); }

 private:
  Profiler* profiler_;
  const plans::Plan& plan_;
};

// Gives nothing if the interpreter should make the call after all. It explains a failure better.
std::optional<absl::Status> replay(Context& context, Profiler* profiler, plans::PlanCache& cache,
                                   Advice advice, Value& result) {
  if (advice.runner == nullptr) {
    absl::StatusOr<std::unique_ptr<plans::Runner>> runner =
        plans::Runner::create(context, advice.plan);
    if (!runner.ok()) {
      cache.keep(advice.key, {.obstacle = std::string(runner.status().message())});
      return std::nullopt;
    }
    advice.runner = *std::move(runner);
  }
  StepProfiler listener(profiler, *advice.plan);
  const absl::Status status =
      advice.runner->run(context, advice.found, profiler == nullptr ? nullptr : &listener);
  const bool is_final = status.ok() || advice.runner->has_written();
  if (status.ok()) result = advice.runner->take_result();
  cache.give_back(advice.key, std::move(advice.runner));
  return is_final ? std::optional(status) : std::nullopt;
}

}  // namespace

absl::Status Interpreter::run_with_plans(int function, absl::Span<const Value> arguments,
                                         Value& result,
                                         absl::FunctionRef<absl::Status()> interpret) {
  plan::Planner& planner = *program_.planner();
  plans::PlanCache* const cache = program_.plans();
  Advice advice = {Advice::kInterpret};
  // A plan knows nothing of the host's autocast, or of a seed that the model's code has set since.
  if (cache != nullptr && !host_autocasts_ && !program_.generator().is_seeded()) {
    advice = cache->advise({function, arguments, grad_enabled, planner.lineage().exact_layers()});
  }
  const uint64_t key = advice.key;
  const Advice::Kind kind = advice.kind;
  if (kind == Advice::kReplay) {
    if (std::optional<absl::Status> status =
            replay(*this, profiler_, *cache, std::move(advice), result))
      return *status;
  }
  if (kind != Advice::kRecord)
    return planner.run(*this, profile_feed_ ? &*profile_feed_ : nullptr, interpret);

  SCONCE_ASSIGN_OR_RETURN(plans::Recorder::Outcome outcome,
                          record(arguments, cache->state_slots(), result,
                                 [&](plans::Recorder&) { return interpret(); }));
  cache->keep(key, std::move(outcome));
  return absl::OkStatus();
}

absl::StatusOr<plans::Recorder::Outcome> Interpreter::record(
    absl::Span<const Value> arguments, std::set<plans::SlotKey> state, const Value& result,
    absl::FunctionRef<absl::Status(plans::Recorder&)> work) {
  plan::Planner& planner = *program_.planner();
  plans::Recorder::Outcome outcome;
  SCONCE_RETURN_IF_ERROR(planner.run(*this, profile_feed_ ? &*profile_feed_ : nullptr, [&] {
    const auto recorder = std::make_shared<plans::Recorder>(program_.plans()->device(), arguments,
                                                            std::move(state), *this);
    if (program_.budget() != nullptr) program_.budget()->enlist(recorder);
    const RuntimeScope watched(recorder.get());
    const bool had_grad = grad_enabled;
    observer = recorder_ = recorder.get();
    absl::Status status = work(*recorder);
    observer = profiler_;
    recorder_ = nullptr;
    status.Update(queue->flush("the call ends"));
    if (grad_enabled != had_grad) recorder->refuse("it changes the gradient mode");
    if (status.ok())
      outcome = recorder->finish(result, planner.lineage(), program_.options().winograd);
    return status;
  }));
  return outcome;
}

}  // namespace sconce::internal
