// Tells a profiler of work that happens apart from the operator that caused it. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_PROFILE_FEED_H_
#define SCONCE_RUNTIME_INTERPRETER_PROFILE_FEED_H_

#include <vector>

#include "sconce/devices/plan/planner.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/runtime/interpreter/profiler.h"

namespace sconce::internal {

class ProfileFeed final : public plan::StretchListener, public Tape::Watcher {
 public:
  explicit ProfileFeed(Profiler& profiler) : profiler_(profiler) {}

  void enter(const ir::Function& function, int line) {
    function_ = &function;
    line_ = line;
  }

  void begin_operator(const Profiler::Work& work) {
    open_.push_back(work);
    profiler_.begin(work);
  }
  void end_operator() {
    open_.pop_back();
    profiler_.end();
  }

  void begin_gradient(std::string_view name) override {
    begin_operator({.operator_name = name,
                    .self = open_.empty() ? nullptr : open_.back().self,
                    .is_gradient = true});
  }
  void end_gradient() override { end_operator(); }

  int current_origin() override {
    origins_.push_back(open_.empty() ? Profiler::Work{"the call"} : open_.back());
    return static_cast<int>(origins_.size() - 1);
  }

  void on_stretch_end(size_t launches, std::string_view reason) override {
    profiler_.on_stretch_end(launches, reason, function_, line_);
    running_ = std::exchange(origins_, {});
  }

  void begin_step(const Executable::StepInfo& step) override {
    Profiler::Work work = running_[step.origin];
    work.kernel = step.kernel;
    work.flops = step.flops;
    profiler_.begin(work);
  }
  void end_step() override { profiler_.end(); }

 private:
  Profiler& profiler_;
  const ir::Function* function_ = nullptr;
  int line_ = 0;
  std::vector<Profiler::Work> open_;
  std::vector<Profiler::Work> origins_;  // Of the launches that wait.
  std::vector<Profiler::Work> running_;  // Of those of the stretch that runs.
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_PROFILE_FEED_H_
