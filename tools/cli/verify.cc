#include "sconce/verify/verify.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "sconce/archive/write.h"
#include "sconce/devices/registry.h"
#include "sconce/tools/cli/escape.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/model_flags.h"
#include "sconce/tools/cli/verify_report.h"
#include "sconce/tools/cli/watchdog.h"

namespace sconce::cli {
namespace {

constexpr Flag kDevices{"--devices", "A,B",
                        "Where to run; by default all that are present but meta"};
constexpr Flag kTolerance{"--tolerance", "T", "Replace the cases' own tolerances"};
constexpr Flag kNoReload{"--no-reload", "", "Leave out the replay through a save and a load"};
constexpr Flag kJunit{"--junit", "FILE", "Also write the results as JUnit XML"};
constexpr Flag kShard{"--shard", "I/N", "Run only the Ith of every N cases, counting from 1"};

absl::StatusOr<std::vector<Device>> chosen_devices(const CommandLine& line) {
  std::vector<Device> devices;
  const std::optional<std::string_view> list = line.value(kDevices);
  if (!list) {
    devices = present_devices();
    std::erase(devices, Device::meta());
    return devices;
  }
  for (const absl::string_view name : absl::StrSplit(to_absl(*list), ',')) {
    SCONCE_ASSIGN_OR_RETURN(const Device named,
                            Device::parse(to_std(absl::StripAsciiWhitespace(name))));
    SCONCE_ASSIGN_OR_RETURN(const Device device, resolve_device(named));
    if (std::count(devices.begin(), devices.end(), device) == 0) devices.push_back(device);
  }
  return devices;
}

absl::StatusOr<std::vector<std::string>> chosen_cases(const CommandLine& line) {
  const std::string_view shard = line.value(kShard).value_or("1/1");
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(to_absl(shard), absl::MaxSplits('/', 1));
  size_t index = 0;
  size_t count = 0;
  if (!absl::SimpleAtoi(parts.first, &index) || !absl::SimpleAtoi(parts.second, &count) ||
      index < 1 || index > count) {
    return wrong_call(
        concat("--shard takes I/N with I from 1 to N, such as 2/4, not '", shard, "'"));
  }
  std::set<std::string> seen;
  std::vector<std::string> cases;
  for (const std::string_view operand : line.operands()) {
    SCONCE_ASSIGN_OR_RETURN(const std::vector<std::string> found, verify::find_cases(operand));
    for (const std::string& path : found) {
      if (seen.insert(path).second && (seen.size() - 1) % count == index - 1) cases.push_back(path);
    }
  }
  return cases;
}

absl::StatusOr<verify::Options> chosen_options(const CommandLine& line) {
  verify::Options options{.reload = !line.has(kNoReload)};
  if (const std::optional<std::string_view> text = line.value(kTolerance)) {
    double& tolerance = options.tolerance.emplace();
    if (!absl::SimpleAtod(to_absl(*text), &tolerance) || !std::isfinite(tolerance) ||
        tolerance < 0) {
      return wrong_call(concat("--tolerance takes a number from 0 up, not '", *text, "'"));
    }
  }
  SCONCE_ASSIGN_OR_RETURN(options.load, load_options(line));
  return options;
}

absl::Status verify_cases(const CommandLine& line) {
  SCONCE_ASSIGN_OR_RETURN(verify::Options options, chosen_options(line));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<std::string> paths, chosen_cases(line));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Device> devices, chosen_devices(line));
  size_t name_width = 0;
  for (const std::string& path : paths)
    name_width = std::max(name_width, for_one_line(path).size());

  std::vector<CaseResults> cases;
  for (const std::string& path : paths) {
    // A case is many loads and calls, and each has the whole timeout.
    const Watchdog watchdog(options.load);
    if (options.load.timeout) options.load.should_stop = watchdog.restarter();
    cases.push_back({path, verify::verify_case(path, devices, options)});
    if (line.has(kJson)) continue;
    if (cases.size() == 1) print_result(table_heading(cases[0], name_width));
    print_result(table_row(cases.back(), name_width));
    std::fflush(stdout);
  }
  if (line.has(kJson)) {
    SCONCE_RETURN_IF_ERROR(print_json(json_report(cases)));
  } else {
    print_result(closing_text(cases));
  }
  if (const std::optional<std::string_view> path = line.value(kJunit)) {
    SCONCE_RETURN_IF_ERROR(archive::write_text(junit_report(cases), *path));
  }
  const int64_t failed = count_outcome(cases, verify::Outcome::kFailed);
  if (failed == 0) return absl::OkStatus();
  return failed_precondition(failed, failed == 1 ? " check" : " checks", " failed");
}

}  // namespace

Command verify_command() {
  return {
      "verify",
      "CASE...",
      1,
      SIZE_MAX,
      "Replays recorded cases on devices, and compares with PyTorch's answers.",
      {kDevices, kTolerance, kNoReload, kJson, kJunit, kShard, kPlugin, kThreads, kNoPlans, kStrict,
       kTimeout, kMaxMemory},
      R"(A CASE is a manifest, or a folder to search for case.textproto files. record_case.py writes
them. For a wrong answer it names the first operator and module at which the device parts from
one that passed, or from the CPU. It exits with 1 if any check fails.

Examples:
  sconce verify cases
  sconce verify cases/policy --plugin libsconce_foo.so --devices cpu,foo,meta
  sconce verify cases --shard 2/4 --junit results.xml)",
      verify_cases};
}

}  // namespace sconce::cli
