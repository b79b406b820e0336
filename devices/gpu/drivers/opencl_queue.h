#ifndef SCONCE_DEVICES_GPU_DRIVERS_OPENCL_QUEUE_H_
#define SCONCE_DEVICES_GPU_DRIVERS_OPENCL_QUEUE_H_

#include <memory>
#include <vector>

#include "sconce/devices/gpu/drivers/disk_cache.h"
#include "sconce/devices/gpu/drivers/queue.h"

namespace sconce::gpu::opencl {

struct Found {
  std::unique_ptr<Queue> queue;
  bool is_gpu;
  bool is_intel;
};

// The devices of every platform that can run the kernels, GPUs first. If there are none, the error
// says why.
absl::StatusOr<std::vector<Found>> find_devices(const DiskCache& cache);

}  // namespace sconce::gpu::opencl

#endif  // SCONCE_DEVICES_GPU_DRIVERS_OPENCL_QUEUE_H_
