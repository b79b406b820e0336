#include "sconce/runtime/c/profile.h"

#include <chrono>
#include <utility>

#include "sconce/runtime/c/handles.h"

namespace sconce::c {
namespace {

class Timeline final : public internal::Profiler {
 public:
  void begin(const Work& work) override {
    open_.emplace_back(concat(work.is_gradient ? "gradient of " : "", work.operator_name), now());
  }

  void end() override {
    if (open_.empty()) return;  // It began before the profile did.
    const auto& [name, start] = open_.back();
    events.push_back(Value::tuple({name, start, now() - start}));
    open_.pop_back();
  }

  void on_launch(const Launch&, bool) override {}

  std::vector<Value> events;

 private:
  using Clock = std::chrono::steady_clock;

  int64_t now() const { return std::chrono::nanoseconds(Clock::now() - origin_).count(); }

  Clock::time_point origin_ = Clock::now();
  std::vector<std::pair<std::string, int64_t>> open_;
};

// It lasts as long as its thread, since an operator may stop the profile of the call that it is in.
Timeline& timeline() {
  thread_local Timeline own;
  return own;
}

thread_local bool is_profiling = false;

}  // namespace

internal::Profiler* thread_profiler() { return is_profiling ? &timeline() : nullptr; }

extern "C" {

void sconce_profile_start() {
  timeline() = Timeline();
  is_profiling = true;
}

SconceValue* sconce_profile_stop() {
  is_profiling = false;
  return give(Value::list(std::exchange(timeline().events, {})));
}

}  // extern "C"

}  // namespace sconce::c
