#ifndef SCONCE_DEVICES_GPU_DRIVERS_NVRTC_H_
#define SCONCE_DEVICES_GPU_DRIVERS_NVRTC_H_

#include <string>
#include <vector>

#include "sconce/devices/gpu/drivers/cuda_api.h"

namespace sconce::gpu::cuda {

// NVIDIA's compiler, which needs neither a GPU nor its driver. Any thread may use it.
class Nvrtc {
 public:
  // The kernels say where they want a fused multiply-add.
  static constexpr const char* kFlag = "--fmad=false";

  // The newest whose code a driver of that major version can load.
  static absl::StatusOr<Nvrtc> open(int driver_version = kNewestVersion);

  const std::string& version() const { return version_; }

  // An architecture is a compute capability times ten, such as 90. The result is a cubin, or PTX
  // for the driver to finish if the compiler does not know that architecture.
  absl::StatusOr<std::string> compile(const std::string& source, const std::string& entry,
                                      int architecture) const;

 private:
  Nvrtc() = default;
  absl::Status check(Code code) const;

  NvrtcApi api_;
  std::string version_;
  std::vector<int> architectures_;  // Ascending.
};

}  // namespace sconce::gpu::cuda

#endif  // SCONCE_DEVICES_GPU_DRIVERS_NVRTC_H_
