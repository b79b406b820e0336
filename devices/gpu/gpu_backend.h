#ifndef SCONCE_DEVICES_GPU_GPU_BACKEND_H_
#define SCONCE_DEVICES_GPU_GPU_BACKEND_H_

#include <memory>
#include <utility>
#include <vector>

#include "sconce/devices/backend.h"
#include "sconce/devices/gpu/gpu.h"

namespace sconce::gpu {

// Several GPUs under one name. Two backends may share one, as opencl and xpu do.
class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(std::vector<std::shared_ptr<Gpu>> gpus) : gpus_(std::move(gpus)) {}

  int device_count() const override { return static_cast<int>(gpus_.size()); }
  std::string description(int index) const override { return gpus_[index]->traits().description; }

  absl::StatusOr<void*> allocate(int index, size_t bytes) override;
  void release(int index, void* handle, size_t bytes) override;
  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override;
  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override;

  bool supports(const Launch& launch) const override;
  absl::Status run(Context& context, int index, const Launch& launch) override;

  bool has_plans() const override { return true; }
  absl::StatusOr<std::shared_ptr<Executable>> compile(Context& context,
                                                      const Recording& recording) override;

 private:
  const std::vector<std::shared_ptr<Gpu>> gpus_;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_GPU_BACKEND_H_
