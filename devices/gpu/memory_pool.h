#ifndef SCONCE_DEVICES_GPU_MEMORY_POOL_H_
#define SCONCE_DEVICES_GPU_MEMORY_POOL_H_

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "sconce/devices/gpu/drivers/queue.h"

namespace sconce::gpu {

// Keeps freed blocks for reuse. The queue works in order, so a block can be handed out again while
// kernels that use it are still waiting. One thread may use it at a time.
class MemoryPool {
 public:
  explicit MemoryPool(Queue& queue) : queue_(queue) {}

  absl::StatusOr<Address> allocate(size_t bytes);
  void release(Address block, size_t bytes);

  void trim();  // Gives the idle blocks back.

 private:
  Queue& queue_;
  std::unordered_map<size_t, std::vector<Address>> idle_;  // By size.
  size_t idle_bytes_ = 0;
  size_t used_bytes_ = 0;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_MEMORY_POOL_H_
