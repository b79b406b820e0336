#include <algorithm>

#include "sconce/devices/conformance/suite.h"
#include "sconce/devices/registry.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/model_flags.h"

namespace sconce::cli {
namespace {

constexpr Flag kTest{"--test", "DEVICE", "Run the backend conformance suite on it"};

absl::Status list_devices(bool as_json) {
  std::vector<Value> rows;
  for (const Device device : present_devices()) {
    const std::string description = find_backend(device)->description(std::max(device.index(), 0));
    rows.push_back(Value::dict({{"device", device}, {"description", description}}));
    std::string name = to_string(device);
    name.resize(std::max<size_t>(name.size() + 1, 10), ' ');
    if (!as_json) print_result(name + description);
  }
  if (as_json) return print_json(Value::list(std::move(rows)));
  for (const auto& [name, reason] : internal::absent_drivers()) {
    print_message(concat(name, " is absent: ", reason));
  }
  return absl::OkStatus();
}

absl::Status test_device(std::string_view name, bool as_json) {
  SCONCE_ASSIGN_OR_RETURN(const Device named, Device::parse(name));
  SCONCE_ASSIGN_OR_RETURN(const Device device, resolve_device(named));
  std::vector<Value> rows;
  int failed = 0;
  int staged = 0;
  for (const auto& [check, outcome, reason] : check_backend(device)) {
    failed += outcome == CheckResult::Outcome::kFailed ? 1 : 0;
    staged += outcome == CheckResult::Outcome::kPassedStaged ? 1 : 0;
    rows.push_back(
        Value::dict({{"check", check}, {"outcome", to_string(outcome)}, {"reason", reason}}));
    if (!as_json && !reason.empty()) print_result(concat(outcome, ": ", check, ": ", reason));
  }
  const std::string tally =
      concat(device, " passes ", std::ssize(rows) - failed, " of ", rows.size(), " checks, ",
             staged, " of them staged through the CPU");
  if (as_json) SCONCE_RETURN_IF_ERROR(print_json(Value::list(std::move(rows))));
  if (failed > 0) return failed_precondition(tally);
  if (!as_json) print_result(tally);
  return absl::OkStatus();
}

absl::Status devices(const CommandLine& line) {
  SCONCE_RETURN_IF_ERROR(load_plugins(line));
  const std::optional<std::string_view> tested = line.value(kTest);
  return tested ? test_device(*tested, line.has(kJson)) : list_devices(line.has(kJson));
}

}  // namespace

Command devices_command() {
  return {"devices",
          "",
          0,
          0,
          "Lists the devices that are present, or tests one.",
          {kPlugin, kTest, kJson},
          R"(Examples:
  sconce devices
  sconce devices --test opencl
  sconce devices --plugin libsconce_foo.so --test foo:1)",
          devices};
}

}  // namespace sconce::cli
