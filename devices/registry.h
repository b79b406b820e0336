// The backends of this process. cpu and meta are always there. A GPU's driver is opened when its
// name is first looked up, or when the devices are listed. Safe to call from any thread.
#ifndef SCONCE_DEVICES_REGISTRY_H_
#define SCONCE_DEVICES_REGISTRY_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/devices/backend.h"
#include "sconce/devices/device.h"

namespace sconce {

struct BackendOptions {
  // Lets "privateuseone" name this backend too, like torch.utils.rename_privateuse1_backend.
  bool is_privateuseone = false;
};

// Makes `name`, `name:0` and so on present until the process ends. Returns InvalidArgument if the
// name is malformed or the device count is not from 1 to 128, and AlreadyExists if it is taken. The
// name of a GPU driver is free until that driver has been opened and has found a device.
absl::Status register_backend(std::string_view name, std::unique_ptr<Backend> backend,
                              BackendOptions options = {});

// The name that tensors on `device` report: "cpu" and "meta" have no index, and other devices
// have one. Returns NotFound, naming the devices that are present, if `device` is absent.
absl::StatusOr<Device> resolve_device(Device device);

// Null if no backend has that type.
Backend* find_backend(Device device);

std::vector<Device> present_devices();

namespace internal {

// A backend that costs nothing until it is asked for. If `open` fails, the device is absent.
struct Driver {
  std::string_view name;
  absl::StatusOr<std::unique_ptr<Backend>> (*open)();
};

// None unless //devices/gpu is linked.
absl::Span<const Driver> linked_drivers();

struct AbsentDriver {
  std::string_view name;
  std::string reason;
};

std::vector<AbsentDriver> absent_drivers();

}  // namespace internal

}  // namespace sconce

#endif  // SCONCE_DEVICES_REGISTRY_H_
