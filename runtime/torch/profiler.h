// libtorch's profiler, on Sconce's own. It times the operators of the thread that turns it on.
#ifndef SCONCE_RUNTIME_TORCH_PROFILER_H_
#define SCONCE_RUNTIME_TORCH_PROFILER_H_

#include "sconce/runtime/torch/handle.h"
#include "sconce/runtime/torch/utilities.h"

namespace c10::bridge {

// In nanoseconds, from the start of the profile.
struct Timing {
  std::string name;
  int64_t start;
  int64_t duration;
};

// Adds the scopes that the program names to the operators that Sconce times.
class Profile {
 public:
  static Profile& current() {
    static thread_local Profile profile;
    return profile;
  }

  void start() {
    scopes_.clear();
    began_ = std::chrono::steady_clock::now();
    sconce_profile_start();
  }
  int64_t elapsed() const {
    return began_ ? std::chrono::nanoseconds(std::chrono::steady_clock::now() - *began_).count()
                  : 0;
  }
  void end_scope(std::string name, int64_t start) {
    if (began_) scopes_.push_back({std::move(name), start, elapsed() - start});
  }
  std::vector<Timing> stop() {
    began_.reset();
    std::vector<Timing> timings = std::exchange(scopes_, {});
    const Handle operators(sconce_profile_stop());
    for (size_t i = 0; i < operators.size(); ++i) {
      const Handle each = operators.item(i);
      timings.push_back({each.item(0).string(), sconce_value_as_int(each.item(1).get()),
                         sconce_value_as_int(each.item(2).get())});
    }
    return timings;
  }

 private:
  optional<std::chrono::steady_clock::time_point> began_;
  std::vector<Timing> scopes_;
};

class NamedScope {
 public:
  explicit NamedScope(std::string name) : name_(std::move(name)) {}
  NamedScope(const NamedScope&) = delete;
  NamedScope& operator=(const NamedScope&) = delete;
  ~NamedScope() { Profile::current().end_scope(std::move(name_), start_); }

 private:
  std::string name_;
  const int64_t start_ = Profile::current().elapsed();
};

}  // namespace c10::bridge

#define RECORD_USER_SCOPE(name) const ::c10::bridge::NamedScope recorded_scope(name)
#define RECORD_FUNCTION(name, ...) RECORD_USER_SCOPE(name)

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
  explicit KinetoEvent(c10::bridge::Timing timing) : timing_(std::move(timing)) {}

  std::string name() const { return timing_.name; }
  uint64_t startNs() const { return timing_.start; }
  uint64_t durationNs() const { return timing_.duration; }
  uint64_t endNs() const { return startNs() + durationNs(); }

 private:
  c10::bridge::Timing timing_;
};

class SCONCE_TORCH_TAG ProfilerResult {
 public:
  explicit ProfilerResult(const std::vector<c10::bridge::Timing>& timings)
      : events_(timings.begin(), timings.end()) {}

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
  c10::bridge::Profile::current().start();
}
inline std::unique_ptr<ProfilerResult> disableProfiler() {
  return std::make_unique<ProfilerResult>(c10::bridge::Profile::current().stop());
}

class SCONCE_TORCH_TAG RecordProfile {
 public:
  explicit RecordProfile(std::string path) : path_(std::move(path)) {
    c10::bridge::Profile::current().start();
  }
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
