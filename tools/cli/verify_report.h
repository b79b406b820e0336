// The results of `sconce verify`, for people and for CI.
#ifndef SCONCE_TOOLS_CLI_VERIFY_REPORT_H_
#define SCONCE_TOOLS_CLI_VERIFY_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "sconce/ir/value.h"
#include "sconce/verify/verify.h"

namespace sconce::cli {

struct CaseResults {
  std::string name;
  std::vector<verify::Result> results;  // Every case has the same columns.
};

int64_t count_outcome(absl::Span<const CaseResults> cases, verify::Outcome outcome);

// The table is printed as the cases finish, so it is told how wide their names are.
std::string table_heading(const CaseResults& first, size_t name_width);
std::string table_row(const CaseResults& row, size_t name_width);

// Why each check failed or was skipped, and then the totals.
std::string closing_text(absl::Span<const CaseResults> cases);

Value json_report(absl::Span<const CaseResults> cases);

// A suite for each case, with a test for each column.
std::string junit_report(absl::Span<const CaseResults> cases);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_VERIFY_REPORT_H_
