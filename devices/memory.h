#ifndef SCONCE_DEVICES_MEMORY_H_
#define SCONCE_DEVICES_MEMORY_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "sconce/devices/abseil.h"

namespace sconce {

// Bytes on one type of device. Any thread may call any method, and each copy has finished when it
// returns. Sconce never asks for zero bytes, and keeps every range inside its block.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // Returns a handle, which Sconce only passes back, or ResourceExhausted.
  virtual absl::StatusOr<void*> allocate(int index, size_t bytes) = 0;
  virtual void release(int index, void* handle, size_t bytes) = 0;

  virtual absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                                      size_t bytes) = 0;
  virtual absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                                    size_t bytes) = 0;
};

// The CPU's memory. Its handles are pointers, aligned to 64 bytes.
DeviceMemory& host_memory();

// Returns to the system the freed blocks that host_memory() keeps for reuse.
void trim_host_memory();

}  // namespace sconce

#endif  // SCONCE_DEVICES_MEMORY_H_
