#include "sconce/devices/device.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "absl/strings/ascii.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/mutex.h"

namespace sconce {
namespace {

constexpr std::string_view kKnownTypes[] = {
    "cpu",    "meta",   "cuda",  "xpu",    "hpu",           "mps", "hip",  "xla", "mtia",
    "maia",   "ipu",    "lazy",  "vulkan", "opencl",        "ve",  "fpga", "ort", "mlc",
    "mkldnn", "opengl", "ideep", "msnpu",  "privateuseone",
};
constexpr size_t kMaxTypes = 256;
constexpr size_t kMaxNameLength = 64;

// Gives each type name a byte. Entries are written once, before their number is handed out.
class TypeNames {
 public:
  static TypeNames& instance() {
    static auto* const names = new TypeNames;
    return *names;
  }

  std::string_view name(uint8_t type) const { return names_[type]; }

  absl::StatusOr<uint8_t> intern(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const size_t at = std::find(names_.begin(), names_.begin() + count_, name) - names_.begin();
    if (at == kMaxTypes) {
      return resource_exhausted("cannot name the device type '", name, "': this process has seen ",
                                kMaxTypes, " device types already, which is the limit");
    }
    if (at == count_) names_[count_++] = name;
    return static_cast<uint8_t>(at);
  }

 private:
  TypeNames() {
    for (std::string_view name : kKnownTypes) names_[count_++] = name;
  }

  Mutex mutex_;
  std::array<std::string, kMaxTypes> names_;
  size_t count_ = 0;
};

bool is_type_name(std::string_view name) {
  const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || c == '_'; };
  return !name.empty() && name.size() <= kMaxNameLength &&
         std::all_of(name.begin(), name.end(), is_letter);
}

bool is_index(std::string_view digits) {
  return !digits.empty() && std::all_of(digits.begin(), digits.end(), absl::ascii_isdigit) &&
         (digits[0] != '0' || digits.size() == 1);
}

}  // namespace

absl::StatusOr<Device> Device::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const bool indexed = colon != std::string_view::npos;
  const std::string_view name = text.substr(0, colon);
  const std::string_view digits = indexed ? text.substr(colon + 1) : "";
  SCONCE_REQUIRE(is_type_name(name) && (!indexed || is_index(digits)), "'", text,
                 "' is not a device. Write a name of letters, then optionally a colon and an "
                 "index, such as cpu or cuda:0");
  int index = indexed ? 0 : kNoIndex;
  for (const char digit : digits) {
    index = index * 10 + (digit - '0');
    SCONCE_REQUIRE(index <= kMaxIndex, "the index of the device '", text,
                   "' is too large; the last index is ", kMaxIndex);
  }
  SCONCE_ASSIGN_OR_RETURN(const uint8_t type, TypeNames::instance().intern(name));
  return Device(type, index);
}

absl::StatusOr<Device> Device::with_index(int64_t index) const {
  SCONCE_REQUIRE(index >= kNoIndex && index <= kMaxIndex, "the device index ", index,
                 " is out of range; it must be from 0 to ", kMaxIndex);
  return Device(type_, static_cast<int>(index));
}

std::string_view Device::type() const { return TypeNames::instance().name(type_); }

std::string to_string(Device device) {
  if (!device.has_index()) return std::string(device.type());
  return concat(device.type(), ":", device.index());
}

}  // namespace sconce
