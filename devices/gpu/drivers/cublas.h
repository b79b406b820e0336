#ifndef SCONCE_DEVICES_GPU_DRIVERS_CUBLAS_H_
#define SCONCE_DEVICES_GPU_DRIVERS_CUBLAS_H_

#include <optional>

#include "sconce/devices/gpu/drivers/cuda_api.h"
#include "sconce/devices/gpu/drivers/queue.h"

namespace sconce::gpu::cuda {

// cuBLAS on one device, whose context must be current in every call.
class Cublas {
 public:
  // Gives nothing if it is not installed or does not start.
  static std::optional<Cublas> open(int driver_version);

  // Whether the product is floating and its matrices lie as BLAS needs.
  static bool takes(const Product& product, int architecture);

  absl::Status multiply(const Product& product, Handle stream, bool allows_tf32);

 private:
  Cublas() = default;

  BlasApi api_;
  Handle handle_ = nullptr;
  Handle stream_ = nullptr;
};

}  // namespace sconce::gpu::cuda

#endif  // SCONCE_DEVICES_GPU_DRIVERS_CUBLAS_H_
