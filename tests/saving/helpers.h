// What the saving tests share.
#ifndef SCONCE_TESTS_SAVING_HELPERS_H_
#define SCONCE_TESTS_SAVING_HELPERS_H_

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sconce/devices/plugin/load_plugin.h"
#include "sconce/ir/value.h"
#include "sconce/tests/support/compare.h"

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__), absl::OkStatus())

namespace sconce::test {

// Ends the test program, showing the error, if there is no value.
template <typename T>
T must(absl::StatusOr<T> result) {
  return std::move(result).value();
}

inline Device device(std::string_view name) { return must(Device::parse(name)); }

inline Device foo(int index = 0) {
  EXPECT_OK(load_plugin("examples/foo_device/libsconce_foo.so"));
  return must(device("foo").with_index(index));
}

inline Tensor floats(const std::vector<float>& values, Ints sizes) {
  return must(Tensor::from_vector(values, sizes));
}

inline std::string fixture(const std::string& name) { return "tests/saving/fixtures/" + name; }

// A new, empty folder, with a slash at its end.
inline std::string scratch_folder() {
  std::string pattern = testing::TempDir() + "savingXXXXXX";
  return std::string(::mkdtemp(pattern.data())) + '/';
}

inline std::string contents(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline bool has(absl::string_view text, absl::string_view part) {
  return text.find(part) != absl::string_view::npos;
}

}  // namespace sconce::test

#endif  // SCONCE_TESTS_SAVING_HELPERS_H_
