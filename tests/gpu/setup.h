#ifndef SCONCE_TESTS_GPU_SETUP_H_
#define SCONCE_TESTS_GPU_SETUP_H_

#include <memory>
#include <string_view>

#include "sconce/devices/gpu/drivers/disk_cache.h"
#include "sconce/devices/gpu/gpu.h"

namespace sconce::test {

// $SCONCE_TEST_DEVICE, or else opencl:0. It must be present.
Device tested_device();

// Whether $SCONCE_TEST_ALL asks for the variants that take long to compile.
bool tests_all();

// Registers a backend of one device under `name`.
Device register_gpu(std::string_view name, std::unique_ptr<gpu::Queue> queue,
                    gpu::Tuning tuning = {});

// Another queue on the tested device.
std::unique_ptr<gpu::Queue> new_queue(
    const gpu::DiskCache& cache = gpu::DiskCache::from_environment());

}  // namespace sconce::test

#endif  // SCONCE_TESTS_GPU_SETUP_H_
