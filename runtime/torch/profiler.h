// libtorch's profiler, on Sconce's own. It times the operators of the thread that turns it on.
#ifndef SCONCE_RUNTIME_TORCH_PROFILER_H_
#define SCONCE_RUNTIME_TORCH_PROFILER_H_

#include "sconce/runtime/torch/handle.h"

namespace torch::profiler::impl {

enum class ActivityType { CPU, CUDA };
enum class ProfilerState { CPU, KINETO };

struct SCONCE_TORCH_TAG ExperimentalConfig {};

// Only times are recorded, whatever else is asked for.
struct SCONCE_TORCH_TAG ProfilerConfig {
  explicit ProfilerConfig(ProfilerState /*state*/, bool /*shapes*/ = false, bool /*memory*/ = false,
                          bool /*stack*/ = false, bool /*flops*/ = false, bool /*modules*/ = false,
                          ExperimentalConfig /*more*/ = {}) {}
};

}  // namespace torch::profiler::impl

namespace torch::autograd::profiler {

using torch::profiler::impl::ActivityType;
using torch::profiler::impl::ProfilerConfig;
using torch::profiler::impl::ProfilerState;

class SCONCE_TORCH_TAG KinetoEvent {
 public:
  explicit KinetoEvent(c10::bridge::Handle event) : event_(std::move(event)) {}

  std::string name() const { return event_.item(0).string(); }
  uint64_t startNs() const { return sconce_value_as_int(event_.item(1).get()); }
  uint64_t durationNs() const { return sconce_value_as_int(event_.item(2).get()); }
  uint64_t endNs() const { return startNs() + durationNs(); }

 private:
  c10::bridge::Handle event_;
};

class SCONCE_TORCH_TAG ProfilerResult {
 public:
  explicit ProfilerResult(const c10::bridge::Handle& events) {
    for (size_t i = 0; i < events.size(); ++i) events_.emplace_back(events.item(i));
  }

  const std::vector<KinetoEvent>& events() const { return events_; }

  // In Chrome's trace event format.
  void save(const std::string& path) const {
    std::ofstream out(path);
    out.imbue(std::locale::classic());
    out << std::fixed << R"({"traceEvents": [)";
    for (const KinetoEvent& event : events_) {
      out << (&event == events_.data() ? "\n" : ",\n")
          << R"({"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1, "name": )"
          << std::quoted(event.name()) << R"(, "ts": )"
          << static_cast<double>(event.startNs()) / 1e3 << R"(, "dur": )"
          << static_cast<double>(event.durationNs()) / 1e3 << '}';
    }
    TORCH_CHECK((out << "\n]}\n").flush().good(), "cannot write ", path);
  }

 private:
  std::vector<KinetoEvent> events_;
};

inline void prepareProfiler(const ProfilerConfig&, const std::set<ActivityType>&) {}
inline void enableProfiler(const ProfilerConfig&, const std::set<ActivityType>&) {
  sconce_profile_start();
}
inline std::unique_ptr<ProfilerResult> disableProfiler() {
  return std::make_unique<ProfilerResult>(c10::bridge::Handle(sconce_profile_stop()));
}

class SCONCE_TORCH_TAG RecordProfile {
 public:
  explicit RecordProfile(std::string path) : path_(std::move(path)) { sconce_profile_start(); }
  RecordProfile(const RecordProfile&) = delete;
  RecordProfile& operator=(const RecordProfile&) = delete;
  ~RecordProfile() {
    try {
      disableProfiler()->save(path_);
    } catch (const c10::Error& error) {
      TORCH_WARN(error.what());
    }
  }

 private:
  std::string path_;
};

}  // namespace torch::autograd::profiler

#endif  // SCONCE_RUNTIME_TORCH_PROFILER_H_
