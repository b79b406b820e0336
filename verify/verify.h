// Replays cases that were recorded from PyTorch, on any device. See docs/verifying.md.
#ifndef SCONCE_VERIFY_VERIFY_H_
#define SCONCE_VERIFY_VERIFY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/device.h"
#include "sconce/runtime/load_options.h"

namespace sconce::verify {

struct Options {
  LoadOptions load;                 // Its devices are ignored.
  std::optional<double> tolerance;  // Replaces those of the case. See compare.h.
  bool reload = true;               // Also replay each case through a save and a load.
};

// The first operator whose result on a device is not that on `reference`.
struct Divergence {
  Device reference;
  int64_t call = 0;           // From 1.
  std::string operator_name;  // "aten::linear"
  std::string module;         // "encoder.0"; empty for the top one.
  std::string location;       // "code/__torch__.py:12"
  std::string difference;
};

enum class Outcome : uint8_t {
  kPassed,
  kFailed,
  kSkipped,  // It needs values, and the device is meta; or its manifest rules out a reload.
};

struct Result {
  Device device;
  bool is_reloaded = false;
  Outcome outcome = Outcome::kPassed;
  std::string message;  // Why it failed or was skipped.
  std::optional<Divergence> divergence;
  double seconds = 0;
};

// The cases at `path`, sorted: a manifest, or all that are in and under a folder. Returns NotFound
// if there is none.
absl::StatusOr<std::vector<std::string>> find_cases(std::string_view path);

// Gives a result for each device in turn, followed by one for its reload if that is asked for. A
// case that cannot be read fails everywhere. A wrong answer is traced against the first device that
// passed, or else the CPU. Safe to call from any thread.
std::vector<Result> verify_case(std::string_view path, absl::Span<const Device> devices,
                                const Options& options = {});

std::string_view to_string(Outcome outcome);  // "passed", "failed" or "skipped".

// "foo:0" or "foo:0 reloaded".
std::string column_name(const Result& result);

// The message, and then the divergence if there is one.
std::string explain(const Result& result);

}  // namespace sconce::verify

#endif  // SCONCE_VERIFY_VERIFY_H_
