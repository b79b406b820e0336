// What a backend must get right besides its results: memory, copies and refusals.
#ifndef SCONCE_DEVICES_CONFORMANCE_DEVICE_CHECKS_H_
#define SCONCE_DEVICES_CONFORMANCE_DEVICE_CHECKS_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "sconce/devices/context.h"

namespace sconce::conformance {

struct DeviceCheck {
  std::string_view name;
  absl::Status (*run)(Context& context, Device device);  // On any device but meta.
};

absl::Span<const DeviceCheck> device_checks();

}  // namespace sconce::conformance

#endif  // SCONCE_DEVICES_CONFORMANCE_DEVICE_CHECKS_H_
