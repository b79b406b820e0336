#ifndef SCONCE_TESTS_RUNTIME_HELPERS_H_
#define SCONCE_TESTS_RUNTIME_HELPERS_H_

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/jit_load.h"

namespace sconce::test {

inline std::string fixture(std::string_view name) {
  return concat("tests/runtime/fixtures/", name, ".pt");
}

template <typename T>
T must(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::fputs(concat("unexpected error: ", result.status().message(), "\n").c_str(), stderr);
  std::abort();
}

inline Device device(std::string_view name) { return must(Device::parse(name)); }

inline Tensor floats(const std::vector<float>& values, Ints sizes) {
  return must(Tensor::from_vector(values, sizes));
}

inline std::vector<float> values_of(const Value& value) {
  return must(value.as_tensor().to_vector<float>());
}

inline testing::AssertionResult succeeds(const absl::Status& status) {
  return status.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << status;
}

inline testing::AssertionResult fails_with(const absl::Status& status,
                                           const std::vector<std::string_view>& words) {
  for (const std::string_view word : words) {
    if (to_std(status.message()).find(word) == std::string_view::npos) {
      return testing::AssertionFailure() << status << " lacks " << word;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sconce::test

#endif  // SCONCE_TESTS_RUNTIME_HELPERS_H_
