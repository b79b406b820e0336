// Uses of the primitives that are too large or too odd for the conformance suite: several tiles,
// sums in slices, rows in parts, long sorts, compiled programs.
#ifndef SCONCE_TESTS_GPU_LARGE_CASES_H_
#define SCONCE_TESTS_GPU_LARGE_CASES_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/devices/device.h"

namespace sconce::test {

// Runs those whose names start with `prefix` on the CPU, and repeats each launch on `device`.
// Describes each that differs or is staged.
std::vector<std::string> check_large_cases(Device device, std::string_view prefix = {});

}  // namespace sconce::test

#endif  // SCONCE_TESTS_GPU_LARGE_CASES_H_
