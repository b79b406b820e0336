// c10::Device, and the functions that ask which devices are present.
#ifndef SCONCE_RUNTIME_TORCH_DEVICE_H_
#define SCONCE_RUNTIME_TORCH_DEVICE_H_

#include "sconce/runtime/torch/handle.h"

namespace c10 {

// Any other device that Sconce has, such as a plug-in's, is PrivateUse1 under its own name.
enum class DeviceType : int8_t {
  CPU = 0,
  CUDA = 1,
  OPENCL = 4,
  HIP = 6,
  XLA = 9,
  Vulkan = 10,
  Metal = 11,
  XPU = 12,
  MPS = 13,
  Meta = 14,
  PrivateUse1 = 20,
};
using DeviceIndex = int8_t;

inline constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kHIP = DeviceType::HIP, kXLA = DeviceType::XLA, kXPU = DeviceType::XPU;
inline constexpr DeviceType kVulkan = DeviceType::Vulkan, kMetal = DeviceType::Metal;
inline constexpr DeviceType kMPS = DeviceType::MPS, kMeta = DeviceType::Meta;
inline constexpr DeviceType kPrivateUse1 = DeviceType::PrivateUse1;

namespace bridge {

inline constexpr std::pair<DeviceType, std::string_view> kDeviceNames[] = {
    {kCPU, "cpu"},
    {kCUDA, "cuda"},
    {DeviceType::OPENCL, "opencl"},
    {kHIP, "hip"},
    {kXLA, "xla"},
    {kVulkan, "vulkan"},
    {kMetal, "metal"},
    {kXPU, "xpu"},
    {kMPS, "mps"},
    {kMeta, "meta"},
    {kPrivateUse1, "privateuseone"},
};

inline size_t count_devices(std::string_view type) {
  const Handle present(sconce_devices());
  size_t count = 0;
  for (size_t i = 0; i < present.size(); ++i) {
    const std::string name = present.item(i).shown();
    count += name.substr(0, name.find(':')) == type ? 1 : 0;
  }
  return count;
}

// What a CUDA device without an index means on this thread.
inline DeviceIndex& current_cuda_index() {
  thread_local DeviceIndex index = 0;
  return index;
}

template <typename T>
using IfText = std::enable_if_t<std::is_convertible_v<const T&, std::string_view>>;

}  // namespace bridge

inline std::string DeviceTypeName(DeviceType type, bool is_lower_case = false) {
  std::string name;
  for (const auto& entry : bridge::kDeviceNames) {
    if (entry.first == type) name = entry.second;
  }
  for (char& letter : name) letter = is_lower_case ? letter : static_cast<char>(letter - 'a' + 'A');
  return name;
}

inline std::ostream& operator<<(std::ostream& out, DeviceType type) {
  return out << DeviceTypeName(type, true);
}

class Device {
 public:
  using Type = DeviceType;

  // NOLINTBEGIN(google-explicit-constructor): as in libtorch.
  Device(DeviceType type, DeviceIndex index = -1)
      : type_(type), index_(index), name_(DeviceTypeName(type, true)) {}

  template <typename Text, typename = bridge::IfText<Text>>
  Device(const Text& text)
      : Device(bridge::Handle::from(sconce_device, std::string(text).c_str())) {
    TORCH_CHECK(name_ == DeviceTypeName(type_, true) || bridge::count_devices(name_) > 0,
                "there is no type of device named '", name_,
                "'. If a plug-in supplies it, call sconce_load_plugin first");
  }
  // NOLINTEND(google-explicit-constructor)

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ >= 0; }
  void set_index(DeviceIndex index) { index_ = index; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_meta() const { return type_ == kMeta; }
  bool is_mps() const { return type_ == kMPS; }
  bool is_xpu() const { return type_ == kXPU; }
  bool is_privateuseone() const { return type_ == kPrivateUse1; }
  std::string str() const { return has_index() ? name_ + ":" + std::to_string(index_) : name_; }

  friend bool operator==(const Device& a, const Device& b) {
    return a.name_ == b.name_ && a.index_ == b.index_;
  }
  friend bool operator!=(const Device& a, const Device& b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& out, const Device& device) {
    return out << device.str();
  }

  // Internal.
  explicit Device(const bridge::Handle& device) : name_(device.shown()) {
    if (const size_t colon = name_.find(':'); colon != std::string::npos) {
      index_ = static_cast<DeviceIndex>(std::stoi(name_.substr(colon + 1)));
      name_.resize(colon);
    }
    for (const auto& entry : bridge::kDeviceNames) {
      if (entry.second == name_) type_ = entry.first;
    }
  }
  std::string resolved() const {
    const bool is_current = is_cuda() && !has_index() && bridge::current_cuda_index() > 0;
    return is_current ? Device(kCUDA, bridge::current_cuda_index()).str() : str();
  }
  bridge::Handle handle() const { return bridge::Handle::from(sconce_device, resolved().c_str()); }

 private:
  DeviceType type_ = kPrivateUse1;
  DeviceIndex index_ = -1;
  std::string name_;
};

}  // namespace c10

namespace at {

inline size_t getNumGPUs() { return bridge::count_devices("cuda"); }
inline bool hasCUDA() { return getNumGPUs() > 0; }
inline bool hasMPS() { return bridge::count_devices("mps") > 0; }

}  // namespace at

namespace torch::cuda {

inline size_t device_count() { return getNumGPUs(); }
inline bool is_available() { return hasCUDA(); }
inline bool cudnn_is_available() { return false; }

inline void synchronize(int64_t index = -1) {
  TORCH_CHECK(is_available(), "No CUDA GPUs are available");
  bridge::check(
      sconce_cuda_synchronize(Device(kCUDA, static_cast<DeviceIndex>(index)).resolved().c_str()));
}

}  // namespace torch::cuda

namespace torch::mps {
inline bool is_available() { return hasMPS(); }
}  // namespace torch::mps

namespace torch::xpu {
inline size_t device_count() { return bridge::count_devices("xpu"); }
inline bool is_available() { return device_count() > 0; }
}  // namespace torch::xpu

template <>
struct std::hash<c10::Device> {
  size_t operator()(const c10::Device& device) const {
    return std::hash<std::string>()(device.str());
  }
};

#endif  // SCONCE_RUNTIME_TORCH_DEVICE_H_
