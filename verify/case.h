// Reads the manifest of a recorded case. Internal.
#ifndef SCONCE_VERIFY_CASE_H_
#define SCONCE_VERIFY_CASE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace sconce::verify::internal {

inline constexpr std::string_view kManifestName = "case.textproto";

// Paths are ready to open, and empty where the manifest has none.
struct Call {
  std::string method;
  std::string inputs;
  std::string keywords;
  std::string answer;
  std::string raises;
  std::optional<double> tolerance;  // Its own, or else the case's.
};

struct Case {
  std::string model;
  std::string weights;
  bool reloads = true;
  std::vector<Call> calls;
};

// `path` is a manifest or its folder. Errors name the manifest.
absl::StatusOr<Case> read_case(std::string_view path);

}  // namespace sconce::verify::internal

#endif  // SCONCE_VERIFY_CASE_H_
