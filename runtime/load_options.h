#ifndef SCONCE_RUNTIME_LOAD_OPTIONS_H_
#define SCONCE_RUNTIME_LOAD_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "sconce/archive/limits.h"
#include "sconce/ir/placement.h"

namespace sconce {

struct LoadOptions {
  DeviceRequest devices;

  // CPU threads for a call, the caller's included: 1 starts none. 0 means one for each core
  // that the process may use, by its affinity, its cgroup's quota and OMP_NUM_THREADS. All modules
  // draw on one pool of workers.
  int threads = 0;

  // Lets calls after the first run as plans: fused, and on the CPU with packed weights, where they
  // are several times faster. They differ only in rounding.
  bool plans = true;

  // Lets plans multiply float32 weights in bfloat16, where the CPU has instructions for that.
  // Results then have about two correct digits.
  bool bfloat16 = false;

  // Makes it an error, rather than a detour through the CPU, when a device declines a primitive.
  bool strict = false;

  // Receive the model's own print() lines and warnings, on the calling thread. Each warning comes
  // once. Without them those are dropped.
  std::function<void(std::string_view)> on_print;
  std::function<void(std::string_view)> on_warning;

  // Bytes of tensor data, on any device, that the module and its clones may hold at once: weights,
  // plans, working memory, and results that are still alive. Strings and lists must fit in as well,
  // and so must the file's code and pickles while they are read.
  std::optional<uint64_t> max_memory;

  // These end the load, and then each call, with DeadlineExceeded or Cancelled. They are looked at
  // between operators and within long ones, and `should_stop` may be called from any thread.
  std::optional<std::chrono::duration<double>> timeout;
  std::function<bool()> should_stop;

  // Real models stay far below these. Passing one is ResourceExhausted.
  archive::Limits file_limits;
  int max_call_depth = 400;                            // Calls and blocks together.
  uint64_t max_container_bytes = uint64_t{256} << 20;  // Strings, lists, dicts and objects.

  // Lets plans compute 3 x 3 convolutions by Winograd's algorithm, which is up to twice as fast but
  // leaves rounding noise where a sum would be exactly zero or whole. Results that the model itself
  // compares, rounds or indexes with never use it. Turn it off if the application does so.
  bool winograd = true;

  // Bytes that the module and its clones may keep only to save time: plans, weights computed from
  // other weights, and packed weights that do not replace their originals. These also give way
  // whenever max_memory is short.
  std::optional<uint64_t> max_cache_bytes;
};

}  // namespace sconce

#endif  // SCONCE_RUNTIME_LOAD_OPTIONS_H_
