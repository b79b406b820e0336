#ifndef SCONCE_DEVICES_DEVICE_H_
#define SCONCE_DEVICES_DEVICE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/devices/abseil.h"

namespace sconce {

// A device type, such as cpu, cuda or a vendor's own name, and an optional index from 0 to 127.
// A Device only names a place: it need not be present on this machine.
class Device {
 public:
  static constexpr int kNoIndex = -1;
  static constexpr int kMaxIndex = 127;

  constexpr Device() = default;  // The CPU.
  static constexpr Device cpu() { return {kCpu, kNoIndex}; }
  static constexpr Device meta() { return {kMeta, kNoIndex}; }

  // Parses "name" or "name:index". A name is letters and '_'; an index has no sign and no leading
  // zero. Returns InvalidArgument for anything else.
  static absl::StatusOr<Device> parse(std::string_view text);

  // This type with another index, or with none. Returns InvalidArgument if it is out of range.
  absl::StatusOr<Device> with_index(int64_t index) const;
  constexpr Device without_index() const { return {type_, kNoIndex}; }

  std::string_view type() const;
  constexpr int index() const { return index_; }
  constexpr bool has_index() const { return index_ != kNoIndex; }
  constexpr bool is_cpu() const { return type_ == kCpu; }
  constexpr bool is_meta() const { return type_ == kMeta; }
  constexpr bool has_type_of(Device other) const { return type_ == other.type_; }

  // Compares spellings: "cuda" and "cuda:0" differ, as in PyTorch.
  constexpr bool operator==(const Device& other) const = default;

 private:
  static constexpr uint8_t kCpu = 0;
  static constexpr uint8_t kMeta = 1;

  constexpr Device(uint8_t type, int index) : type_(type), index_(static_cast<int8_t>(index)) {}

  uint8_t type_ = kCpu;
  int8_t index_ = kNoIndex;
};

std::string to_string(Device device);

}  // namespace sconce

#endif  // SCONCE_DEVICES_DEVICE_H_
