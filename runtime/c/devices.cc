// The C API's devices.
#include "sconce/devices/gpu/cuda.h"
#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/support/cores.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/runtime/c/handles.h"

namespace sconce::c {
namespace {

SconceStatus* on_device(const char* name, absl::FunctionRef<absl::Status(Device)> action) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(const Device device, read_device(name));
    return action(device);
  });
}

}  // namespace

extern "C" {

SconceValue* sconce_devices() {
  const std::vector<Device> devices = present_devices();
  return give(Value::list({devices.begin(), devices.end()}));
}

int32_t sconce_available_cores() { return default_thread_count(); }

SconceStatus* sconce_load_plugin(const char* path) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(path);
    return load_plugin(path);
  });
}

SconceStatus* sconce_cuda_synchronize(const char* device) {
  return on_device(device, cuda::synchronize);
}

SconceStatus* sconce_cuda_use_stream(const char* device, void* stream) {
  return on_device(device, [stream](Device found) { return cuda::use_stream(found, stream); });
}

SconceStatus* sconce_cuda_allow_tf32(const char* device, bool is_allowed) {
  return on_device(device,
                   [is_allowed](Device found) { return cuda::allow_tf32(found, is_allowed); });
}

SconceStatus* sconce_cuda_release_idle_memory(const char* device) {
  return on_device(device, cuda::release_idle_memory);
}

}  // extern "C"

}  // namespace sconce::c
