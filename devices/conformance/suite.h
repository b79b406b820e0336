// The checks that define a correct backend. `sconce devices --test DEVICE` runs them.
#ifndef SCONCE_DEVICES_CONFORMANCE_SUITE_H_
#define SCONCE_DEVICES_CONFORMANCE_SUITE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/devices/device.h"

namespace sconce {

struct CheckResult {
  enum class Outcome : uint8_t {
    kPassed,
    kPassedStaged,  // The backend declined, and staging through the CPU gave the right answer.
    kFailed,
  };

  std::string name;  // Such as "matmul: batched, float32, strided".
  Outcome outcome;
  std::string reason;  // Empty unless it failed.
};

std::string_view to_string(CheckResult::Outcome outcome);

// Checks the device's memory and copies, and then every primitive over several dtypes and strides.
// A launch must match the CPU's and write nothing but its outputs. The CPU is held to known
// answers, and meta to the CPU's shapes. An absent device gives a single failure.
std::vector<CheckResult> check_backend(Device device);

}  // namespace sconce

#endif  // SCONCE_DEVICES_CONFORMANCE_SUITE_H_
