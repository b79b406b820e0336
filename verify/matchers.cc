#include "sconce/verify/matchers.h"

#include <algorithm>
#include <ostream>

#include "absl/strings/ascii.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/verify/compare.h"

namespace sconce::verify {
namespace {

bool is_ok(const absl::Status& status, std::ostream* explanation) {
  if (explanation != nullptr) *explanation << status.message();
  return status.ok();
}

absl::Status check_case(std::string_view path, std::string_view name, const Options& options) {
  SCONCE_ASSIGN_OR_RETURN(const Device named, Device::parse(name));
  SCONCE_ASSIGN_OR_RETURN(const Device device, resolve_device(named));
  for (const Result& result : verify_case(path, {device}, options)) {
    SCONCE_REQUIRE(result.outcome != Outcome::kFailed, "which fails on ", column_name(result), ": ",
                   explain(result));
  }
  return absl::OkStatus();
}

}  // namespace

bool PassesOn::MatchAndExplain(std::string_view path, std::ostream* explanation) const {
  return is_ok(check_case(path, device_, options_), explanation);
}

void PassesOn::DescribeTo(std::ostream* out) const {
  *out << "is a case that passes on " << device_;
}

void PassesOn::DescribeNegationTo(std::ostream* out) const {
  *out << "is no case that passes on " << device_;
}

bool IsCloseTo::MatchAndExplain(const absl::StatusOr<Value>& got, std::ostream* explanation) const {
  return is_ok(answer_.status(), explanation) && is_ok(got.status(), explanation) &&
         is_ok(compare_values(*got, *answer_, {.tolerance = tolerance_, .allows_meta = false}),
               explanation);
}

void IsCloseTo::DescribeTo(std::ostream* out) const {
  *out << "is close to " << (answer_.ok() ? sconce::to_string(*answer_) : "a missing answer");
}

void IsCloseTo::DescribeNegationTo(std::ostream* out) const {
  *out << "is anything but what ";
  DescribeTo(out);
}

std::vector<std::string> cases_in(std::string_view folder) {
  return find_cases(folder).value_or(std::vector{std::string(folder)});
}

std::string CaseName::of(std::string_view path, size_t index) {
  std::string name = concat(path.substr(path.rfind('/') + 1), "_", index);
  std::replace_if(
      name.begin(), name.end(), [](uint8_t letter) { return !absl::ascii_isalnum(letter); }, '_');
  return name;
}

}  // namespace sconce::verify
