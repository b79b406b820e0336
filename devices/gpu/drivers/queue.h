// All that the GPU backend asks of a driver.
#ifndef SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_
#define SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/gpu/drivers/libraries.h"

namespace sconce::gpu {

// Every kernel runs in groups of this many threads.
inline constexpr int kGroupSize = 256;

// A compiled kernel, which lasts as long as the process.
using Kernel = void*;

enum class Dialect : uint8_t { kOpenCl, kCuda };

struct Traits {
  std::string description;
  Dialect dialect = Dialect::kOpenCl;
  uint64_t memory_bytes = 0;
  bool has_double = false;
  bool has_wide_atomics = false;
  bool has_tensor_cores = false;  // Those of warps.cl.
};

// Records a queue's launches without running them, so that one launch can then run them all.
class Graphs {
 public:
  using Graph = void*;

  virtual absl::Status begin_capture() = 0;
  virtual absl::StatusOr<Graph> end_capture() = 0;
  virtual absl::Status launch_graph(Graph graph) = 0;
  virtual void destroy_graph(Graph graph) = 0;  // It may still be queued.

 protected:
  ~Graphs() = default;
};

// One device, which does what it is given in order. One thread may use it at a time. Nothing is set
// up on the device before the first call that needs it.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual const Traits& traits() const = 0;

  // Returns ResourceExhausted if there is no room.
  virtual absl::StatusOr<Address> allocate(size_t bytes) = 0;
  // Kernels that are still queued may be using the block.
  virtual void release(Address block) = 0;

  // These wait for all that was queued before them, and for themselves. Any thread may call them,
  // even while another uses the queue.
  virtual absl::Status write(Address to, const void* from, size_t bytes) = 0;
  virtual absl::Status read(Address from, void* to, size_t bytes) = 0;
  virtual absl::Status wait() = 0;

  // Host memory that lasts as long as the queue, or null, and a write from it that does not wait.
  virtual char* allocate_staging(size_t bytes) { return nullptr; }
  virtual absl::Status start_write(Address to, const char* staged, size_t bytes) {
    return write(to, staged, bytes);
  }

  // Returns FailedPrecondition if the device cannot run it in groups of kGroupSize.
  virtual absl::StatusOr<Kernel> compile(const std::string& source, const std::string& entry) = 0;

  // The kernel takes each of `buffers`, and then one struct whose bytes are `parameters`.
  virtual absl::Status launch(Kernel kernel, int64_t groups, absl::Span<const Address> buffers,
                              absl::Span<const char> parameters) = 0;

  // Null where there are none.
  virtual Libraries* libraries() { return nullptr; }
  virtual Graphs* graphs() { return nullptr; }
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_
