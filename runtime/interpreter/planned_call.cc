// The part of the interpreter that records plans and hands calls over to them.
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
                                   int function, Advice& advice, Value& result) {
  if (advice.runner == nullptr) {
    absl::StatusOr<std::unique_ptr<plans::Runner>> runner =
        plans::Runner::create(context, advice.plan);
    if (!runner.ok()) {
      cache.keep(function, advice.key, {.obstacle = std::string(runner.status().message())});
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
  plans::PlanCache& cache = *plans_;
  Advice advice = cache.advise(function, arguments, grad_enabled, plans_at_once_);
  if (advice.kind == Advice::kPlanCallees) return interpret();
  if (advice.kind == Advice::kReplay) {
    if (std::optional<absl::Status> status =
            replay(*this, profiler_, cache, function, advice, result))
      return *status;
  }
  plans_ = nullptr;
  absl::Status status;
  if (advice.kind == Advice::kRecord) {
    plans::Recorder recorder(cache.device(), arguments, cache.state_slots(), profiler_);
    const RuntimeScope watched(&recorder);
    const bool had_grad = grad_enabled;
    observer = recorder_ = &recorder;
    status = interpret();
    observer = profiler_;
    recorder_ = nullptr;
    if (grad_enabled != had_grad) recorder.refuse("it changes the gradient mode");
    if (depth_ > 0 && recorder.is_empty()) recorder.refuse("it computes nothing");
    if (status.ok()) cache.keep(function, advice.key, recorder.finish(result));
  } else {
    status = interpret();
  }
  plans_ = &cache;
  return status;
}

}  // namespace sconce::internal
