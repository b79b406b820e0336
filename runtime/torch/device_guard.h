// Guards that make a device the current one.
#ifndef SCONCE_RUNTIME_TORCH_DEVICE_GUARD_H_
#define SCONCE_RUNTIME_TORCH_DEVICE_GUARD_H_

#include "sconce/runtime/torch/tensor.h"

namespace c10 {

// Only CUDA has a current device: the one that kCUDA without an index means.
class SCONCE_TORCH_TAG DeviceGuard {
 public:
  explicit DeviceGuard(const Device& device) : original_(now(device)), current_(original_) {
    reset_device(device);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (original_.is_cuda()) bridge::current_cuda_index() = original_.index();
  }

  void reset_device(const Device& device) {
    TORCH_CHECK(device.type() == original_.type(), "a guard of ", original_, " cannot move to ",
                device);
    if (device.is_cuda() && device.has_index()) {
      TORCH_CHECK(static_cast<size_t>(device.index()) < at::getNumGPUs(), "there is no device ",
                  device);
      bridge::current_cuda_index() = device.index();
    }
    current_ = now(device);
  }
  void set_index(DeviceIndex index) { reset_device({original_.type(), index}); }
  Device original_device() const { return original_; }
  Device current_device() const { return current_; }

 private:
  static Device now(const Device& device) {
    return device.is_cuda() ? Device(kCUDA, bridge::current_cuda_index()) : device;
  }

  const Device original_;
  Device current_;
};

class SCONCE_TORCH_TAG OptionalDeviceGuard {
 public:
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(const optional<Device>& device) {
    if (device) reset_device(*device);
  }

  void reset_device(const Device& device) {
    if (guard_) return guard_->reset_device(device);
    guard_.emplace(device);
  }
  void reset() { guard_.reset(); }
  optional<Device> original_device() const {
    return guard_ ? optional(guard_->original_device()) : nullopt;
  }
  optional<Device> current_device() const {
    return guard_ ? optional(guard_->current_device()) : nullopt;
  }

 private:
  optional<DeviceGuard> guard_;
};

}  // namespace c10

namespace at {

inline optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? optional(tensor.device()) : nullopt;
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_DEVICE_GUARD_H_
