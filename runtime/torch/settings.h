// What libtorch sets for the whole process: threads, the seed, and its optimizer's switches.
#ifndef SCONCE_RUNTIME_TORCH_SETTINGS_H_
#define SCONCE_RUNTIME_TORCH_SETTINGS_H_

#include "sconce/runtime/torch/generator.h"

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

  // Those of libtorch's executor, which are only remembered.
  std::atomic<bool> profiles{true}, has_executor{true}, optimizes{true}, fuses{true};
  std::atomic<size_t> profiled_runs{1};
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

// These run on the calling thread.
template <typename Body>
void parallel_for(int64_t begin, int64_t end, int64_t /*grain*/, const Body& body) {
  if (begin < end) body(begin, end);
}
template <typename T, typename Body, typename Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t /*grain*/, T identity, const Body& body,
                  const Combine& /*combine*/) {
  return begin < end ? body(begin, end, identity) : identity;
}
inline int get_thread_num() { return 0; }
inline bool in_parallel_region() { return false; }

inline std::string get_parallel_info() {
  return c10::str("Sconce's threads: ", get_num_threads(), '\n');
}
inline std::string show_config() {
  return "Sconce, with the names of libtorch " TORCH_VERSION "\n";
}

inline void manual_seed(uint64_t seed) {
  bridge::Settings& settings = bridge::settings();
  detail::getDefaultCPUGenerator().set_current_seed(seed);
  bridge::run("aten::manual_seed", {seed});
  settings.next_module_seed = seed + 1;
  ++settings.seedings;
}

enum class QEngine : uint8_t { NoQEngine, FBGEMM, QNNPACK, ONEDNN, X86 };

// Sconce uses none of libtorch's libraries.
inline bool hasMKL() { return false; }
inline bool hasMKLDNN() { return false; }
inline bool hasOpenMP() { return false; }
inline bool hasLAPACK() { return true; }  // The factorizations are there.

struct Context {
  static bool hasCUDA() { return at::hasCUDA(); }
  static bool hasMPS() { return at::hasMPS(); }
  static bool hasMKL() { return at::hasMKL(); }
  static bool hasMKLDNN() { return at::hasMKLDNN(); }
  static bool hasOpenMP() { return at::hasOpenMP(); }
  static bool hasLAPACK() { return at::hasLAPACK(); }
  static bool hasCuDNN() { return false; }
  static bool hasMAGMA() { return false; }

  void setAllowTF32CuBLAS(bool on) {
    for (size_t i = 0; i < getNumGPUs(); ++i)
      bridge::check(sconce_cuda_allow_tf32(c10::str("cuda:", i).c_str(), on));
    allows_tf32_ = on;
  }
  bool allowTF32CuBLAS() const { return allows_tf32_; }
  void setFloat32MatmulPrecision(const std::string& level) {
    setAllowTF32CuBLAS(level != "highest");
  }
  static bool setFlushDenormal(bool /*on*/) { return false; }  // False says that it cannot be done.

  // The rest choose among libtorch's kernels, and are only remembered.
  void setAllowTF32CuDNN(bool on) { cudnn_allows_tf32_ = on; }
  bool allowTF32CuDNN() const { return cudnn_allows_tf32_; }
  void setBenchmarkCuDNN(bool on) { cudnn_benchmarks_ = on; }
  bool benchmarkCuDNN() const { return cudnn_benchmarks_; }
  void setDeterministicCuDNN(bool on) { cudnn_is_deterministic_ = on; }
  bool deterministicCuDNN() const { return cudnn_is_deterministic_; }
  void setUserEnabledCuDNN(bool on) { wants_cudnn_ = on; }
  bool userEnabledCuDNN() const { return wants_cudnn_; }
  void setUserEnabledMkldnn(bool on) { wants_mkldnn_ = on; }
  bool userEnabledMkldnn() const { return wants_mkldnn_; }
  void setDeterministicAlgorithms(bool on, bool /*only_warns*/) { is_deterministic_ = on; }
  bool deterministicAlgorithms() const { return is_deterministic_; }
  void setQEngine(QEngine engine) { engine_ = engine; }
  QEngine qEngine() const { return engine_; }
  static const std::vector<QEngine>& supportedQEngines() {
    static const std::vector<QEngine> engines = {QEngine::QNNPACK, QEngine::ONEDNN, QEngine::X86,
                                                 QEngine::FBGEMM};
    return engines;
  }

 private:
  std::atomic<bool> allows_tf32_{false}, cudnn_allows_tf32_{true}, cudnn_benchmarks_{false},
      cudnn_is_deterministic_{false}, wants_cudnn_{true}, wants_mkldnn_{true},
      is_deterministic_{false};
  std::atomic<QEngine> engine_{QEngine::X86};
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
inline std::atomic<bool>& getProfilingMode() { return bridge::settings().profiles; }
inline std::atomic<bool>& getExecutorMode() { return bridge::settings().has_executor; }
inline std::atomic<size_t>& getNumProfiledRuns() { return bridge::settings().profiled_runs; }
inline size_t getBailoutDepth() { return 0; }
inline void setGraphExecutorOptimize(bool on) { bridge::settings().optimizes = on; }
inline bool getGraphExecutorOptimize() { return bridge::settings().optimizes; }
inline void setTensorExprFuserEnabled(bool on) { bridge::settings().fuses = on; }
inline bool tensorExprFuserEnabled() { return bridge::settings().fuses; }
inline void overrideCanFuseOnCPU(bool) {}
inline void overrideCanFuseOnGPU(bool) {}

namespace fuser::cuda {
inline bool setEnabled(bool) { return false; }
inline bool isEnabled() { return false; }
}  // namespace fuser::cuda

}  // namespace torch::jit

#endif  // SCONCE_RUNTIME_TORCH_SETTINGS_H_
