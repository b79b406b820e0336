#include "sconce/tests/gpu/setup.h"

#include "sconce/devices/gpu/drivers/cuda_queue.h"
#include "sconce/devices/gpu/drivers/opencl_queue.h"
#include "sconce/devices/gpu/gpu_backend.h"
#include "sconce/devices/registry.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {

Device tested_device() {
  const char* name = std::getenv("SCONCE_TEST_DEVICE");
  return must(resolve_device(device(name == nullptr ? "opencl" : name)));
}

bool tests_all() { return std::getenv("SCONCE_TEST_ALL") != nullptr; }

Device register_gpu(std::string_view name, std::unique_ptr<gpu::Queue> queue, gpu::Tuning tuning) {
  const Device first = must(device(name).with_index(0));
  std::vector gpus = {std::make_shared<gpu::Gpu>(std::move(queue), first, tuning)};
  EXPECT_TRUE(succeeds(register_backend(name, std::make_unique<gpu::GpuBackend>(std::move(gpus)))));
  return first;
}

std::unique_ptr<gpu::Queue> new_queue(const gpu::DiskCache& cache) {
  const Device tested = tested_device();
  if (tested.type() == "cuda")
    return std::move(must(gpu::cuda::find_devices(cache))[tested.index()]);
  return std::move(must(gpu::opencl::find_devices(cache))[tested.index()].queue);
}

}  // namespace sconce::test
