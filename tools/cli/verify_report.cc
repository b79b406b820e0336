#include "sconce/tools/cli/verify_report.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "sconce/devices/status.h"
#include "sconce/tools/cli/escape.h"

namespace sconce::cli {
namespace {

using verify::Outcome;
using verify::Result;

std::string table_line(std::string line, size_t name_width, const CaseResults& row,
                       std::string (*cell)(const Result&)) {
  constexpr size_t kGap = 2;
  size_t column = std::max(name_width, std::string_view("case").size()) + kGap;
  for (const Result& result : row.results) {
    line.resize(column, ' ');
    line += cell(result);
    column += std::max(column_name(result).size(), to_string(Outcome::kSkipped).size()) + kGap;
  }
  return line;
}

Value divergence_fields(const verify::Divergence& at) {
  return Value::dict({{"reference", at.reference},
                      {"call", at.call},
                      {"operator", at.operator_name},
                      {"module", at.module},
                      {"location", at.location},
                      {"difference", at.difference}});
}

std::string junit_counts(absl::Span<const CaseResults> cases) {
  size_t tests = 0;
  double seconds = 0;
  for (const CaseResults& row : cases) {
    tests += row.results.size();
    for (const Result& result : row.results) seconds += result.seconds;
  }
  return absl::StrFormat(R"(tests="%d" failures="%d" errors="0" skipped="%d" time="%.3f")", tests,
                         count_outcome(cases, Outcome::kFailed),
                         count_outcome(cases, Outcome::kSkipped), seconds);
}

std::string junit_test(const std::string& case_name, const Result& result) {
  const std::string start =
      absl::StrFormat(R"(    <testcase classname="%s" name="%s" time="%.3f")", for_xml(case_name),
                      column_name(result), result.seconds);
  if (result.outcome == Outcome::kPassed) return start + "/>\n";
  const std::string_view tag = result.outcome == Outcome::kFailed ? "failure" : "skipped";
  return concat(start, ">\n      <", tag, " message=\"",
                for_xml(result.message.substr(0, result.message.find('\n'))), "\">",
                for_xml(explain(result)), "</", tag, ">\n    </testcase>\n");
}

}  // namespace

int64_t count_outcome(absl::Span<const CaseResults> cases, Outcome outcome) {
  int64_t count = 0;
  for (const CaseResults& row : cases) {
    for (const Result& result : row.results) count += result.outcome == outcome ? 1 : 0;
  }
  return count;
}

std::string table_heading(const CaseResults& first, size_t name_width) {
  return table_line("case", name_width, first, verify::column_name);
}

std::string table_row(const CaseResults& row, size_t name_width) {
  return table_line(for_one_line(row.name), name_width, row, [](const Result& result) {
    const std::string word(to_string(result.outcome));
    return result.outcome == Outcome::kFailed ? absl::AsciiStrToUpper(word) : word;
  });
}

std::string closing_text(absl::Span<const CaseResults> cases) {
  std::string text;
  for (const CaseResults& row : cases) {
    // A reason that several columns in a row share is given once.
    for (auto first = row.results.begin(), last = first; first != row.results.end(); first = last) {
      std::vector<std::string> columns;
      for (; last != row.results.end() && last->message == first->message; ++last) {
        columns.push_back(column_name(*last));
      }
      if (first->outcome == Outcome::kPassed) continue;
      text += concat("\n", for_one_line(row.name), " ", first->outcome, " on ", join(columns, ", "),
                     ":\n  ", absl::StrReplaceAll(explain(*first), {{"\n", "\n  "}}), "\n");
    }
  }
  return concat(text, "\n", count_outcome(cases, Outcome::kPassed), " passed, ",
                count_outcome(cases, Outcome::kFailed), " failed, ",
                count_outcome(cases, Outcome::kSkipped), " skipped");
}

Value json_report(absl::Span<const CaseResults> cases) {
  std::vector<Value> rows;
  for (const CaseResults& row : cases) {
    for (const Result& result : row.results) {
      rows.push_back(Value::dict(
          {{"case", row.name},
           {"device", result.device},
           {"reloaded", result.is_reloaded},
           {"outcome", to_string(result.outcome)},
           {"seconds", result.seconds},
           {"message", result.message},
           {"divergence", result.divergence ? divergence_fields(*result.divergence) : Value()}}));
    }
  }
  return Value::dict({{"passed", count_outcome(cases, Outcome::kPassed)},
                      {"failed", count_outcome(cases, Outcome::kFailed)},
                      {"skipped", count_outcome(cases, Outcome::kSkipped)},
                      {"results", Value::list(std::move(rows))}});
}

std::string junit_report(absl::Span<const CaseResults> cases) {
  std::string xml = concat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
                           "<testsuites name=\"sconce verify\" ", junit_counts(cases), ">\n");
  for (const CaseResults& row : cases) {
    xml += concat("  <testsuite name=\"", for_xml(row.name), "\" ", junit_counts({&row, 1}), ">\n");
    for (const Result& result : row.results) xml += junit_test(row.name, result);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace sconce::cli
