#ifndef SCONCE_TESTS_ROBUSTNESS_HELPERS_H_
#define SCONCE_TESTS_ROBUSTNESS_HELPERS_H_

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {

inline std::string contents_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline absl::StatusOr<Module> load_bytes(const std::string& bytes, LoadOptions options = {}) {
  options.threads = 1;
  return jit_load(view_memory(bytes.data(), bytes.size()), options);
}

// An input for the methods of the fixture "planned", which differs with `number`.
inline Tensor image(int number, int64_t batch = 1) {
  std::vector<float> values(batch * 8 * 6 * 6);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i + number));
  return floats(values, {batch, 8, 6, 6});
}

inline std::string random_bytes(int seed, size_t count) {
  std::mt19937 random(seed);
  std::string bytes(count, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// tools/soak.sh asks for the long form of each test.
inline int sized(int quick, int soaking) {
  return std::getenv("SCONCE_SOAK") == nullptr ? quick : soaking;
}

}  // namespace sconce::test

#endif  // SCONCE_TESTS_ROBUSTNESS_HELPERS_H_
