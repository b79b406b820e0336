#ifndef SCONCE_DEVICES_CONTEXT_H_
#define SCONCE_DEVICES_CONTEXT_H_

#include <atomic>
#include <cstdint>

#include "sconce/devices/launch.h"

namespace sconce {

class LaunchQueue;
class Tape;
class ThreadPool;

// Sees everything that the prim:: layer does during a call.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void before_launch(const Launch& launch) {}
  // After a primitive has run; `staged` tells that it went through the CPU.
  virtual void on_launch(const Launch& launch, bool staged) {}
  virtual void on_view(const Tensor& base, const Tensor& view) {}
  // The host has read the tensor's values, so what follows may depend on them.
  virtual void on_read(const Tensor& tensor) {}
};

// A counter-based source of randomness: a kernel derives each value from the seed and its position,
// so results depend on neither the device nor the number of threads.
struct RandomState {
  std::atomic<uint64_t> seed{0};
  std::atomic<uint64_t> position{0};
};

// What primitives need during one call. It belongs to one thread.
struct Context {
  ThreadPool* threads = nullptr;  // Null for none.
  RandomState* random = nullptr;
  Observer* observer = nullptr;
  Tape* tape = nullptr;
  bool grad_enabled = true;
  bool allows_bfloat16 = false;
  bool forbids_host_fallback = false;
  int64_t host_fallbacks = 0;
  LaunchQueue* queue = nullptr;  // Internal.
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_CONTEXT_H_
