// What libtorch sets for the whole process: threads, the seed, and its optimizer's switches.
#ifndef SCONCE_RUNTIME_TORCH_SETTINGS_H_
#define SCONCE_RUNTIME_TORCH_SETTINGS_H_

#include "sconce/runtime/torch/operator_call.h"

#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 10
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.10.0"

namespace c10::bridge {

// Sconce keeps these for each module, so a module catches up with them when it is next called.
struct Settings {
  std::atomic<int> threads{0};  // 0 is one for each core.
  std::atomic<int> interop_threads{0};
  std::atomic<uint64_t> seedings{0};
  std::atomic<uint64_t> next_module_seed{0};

  std::mutex mutex;  // For the rest.
  std::mt19937 engine{std::random_device()()};
  optional<double> spare_normal;
};

inline Settings& settings() {
  static Settings shared;
  return shared;
}

inline int or_every_core(int threads) { return threads > 0 ? threads : sconce_available_cores(); }

// A guard that has nothing to do here.
struct IdleGuard {
  template <typename... Ignored>
  explicit IdleGuard(const Ignored&...) {}
  ~IdleGuard() {}  // Not trivial, so that a guard is never an unused variable.
};

}  // namespace c10::bridge

namespace at {

inline void set_num_threads(int count) {
  TORCH_CHECK(count > 0, "Expected positive number of threads");
  bridge::settings().threads = count;
}
inline int get_num_threads() { return bridge::or_every_core(bridge::settings().threads); }
inline void init_num_threads() {}

// Forked work runs at once, so this number is only remembered.
inline void set_num_interop_threads(int count) {
  TORCH_CHECK(count > 0, "Expected positive number of threads");
  bridge::settings().interop_threads = count;
}
inline int get_num_interop_threads() {
  return bridge::or_every_core(bridge::settings().interop_threads);
}

// Runs on the calling thread.
template <typename Body>
void parallel_for(int64_t begin, int64_t end, int64_t /*grain*/, const Body& body) {
  if (begin < end) body(begin, end);
}

inline void manual_seed(uint64_t seed) {
  bridge::Settings& settings = bridge::settings();
  const std::lock_guard lock(settings.mutex);
  settings.engine.seed(static_cast<uint32_t>(seed));
  settings.spare_normal.reset();
  bridge::run("aten::manual_seed", {seed});
  settings.next_module_seed = seed + 1;
  ++settings.seedings;
}

using AutoNonVariableTypeMode = bridge::IdleGuard;

// Switches of libraries that Sconce does not use.
enum class QEngine : uint8_t { NoQEngine, FBGEMM, QNNPACK, ONEDNN, X86 };
struct Context {
  void setAllowTF32CuBLAS(bool) {}
  void setAllowTF32CuDNN(bool) {}
  void setBenchmarkCuDNN(bool) {}
  void setDeterministicCuDNN(bool) {}
  void setUserEnabledCuDNN(bool) {}
  void setUserEnabledMkldnn(bool) {}
  void setDeterministicAlgorithms(bool, bool) {}
  void setQEngine(QEngine) {}
};
inline Context& globalContext() {
  static Context context;
  return context;
}

}  // namespace at

namespace torch::cuda {

inline void manual_seed(uint64_t /*seed*/) {}  // torch::manual_seed reaches every device.
inline void manual_seed_all(uint64_t /*seed*/) {}

}  // namespace torch::cuda

// Switches of libtorch's own executor. Programs set them for speed, and they change no result.
namespace torch::jit {

enum class FusionBehavior : uint8_t { STATIC, DYNAMIC };
using FusionStrategy = std::vector<std::pair<FusionBehavior, size_t>>;
using GraphOptimizerEnabledGuard = bridge::IdleGuard;

inline FusionStrategy setFusionStrategy(const FusionStrategy& strategy) { return strategy; }
inline void setGraphExecutorOptimize(bool) {}
inline void setTensorExprFuserEnabled(bool) {}
inline void overrideCanFuseOnCPU(bool) {}
inline void overrideCanFuseOnGPU(bool) {}

#define SCONCE_SWITCH(T, name, initial)   \
  inline std::atomic<T>& name() {         \
    static std::atomic<T> value{initial}; \
    return value;                         \
  }
SCONCE_SWITCH(bool, getProfilingMode, true)
SCONCE_SWITCH(bool, getExecutorMode, true)
SCONCE_SWITCH(size_t, getNumProfiledRuns, 1)
#undef SCONCE_SWITCH

}  // namespace torch::jit

#endif  // SCONCE_RUNTIME_TORCH_SETTINGS_H_
