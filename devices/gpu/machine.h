// The GPUs of this machine. Each driver is opened on first use, from any thread.
#ifndef SCONCE_DEVICES_GPU_MACHINE_H_
#define SCONCE_DEVICES_GPU_MACHINE_H_

#include <memory>
#include <vector>

#include "sconce/devices/gpu/gpu.h"

namespace sconce::gpu {

using Gpus = std::vector<std::shared_ptr<Gpu>>;

// Each has a cuda::StreamQueue. If there are none, the error says why.
const absl::StatusOr<Gpus>& cuda_gpus();

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_MACHINE_H_
