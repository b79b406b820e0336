// What the fuzzers run. Each takes any bytes, and must return. See tools/fuzz.sh.
#ifndef SCONCE_TESTS_ROBUSTNESS_FUZZ_TARGETS_H_
#define SCONCE_TESTS_ROBUSTNESS_FUZZ_TARGETS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/ir/schema.h"

namespace sconce::test {

// An input that starts with this is a zip in a form that survives insertions: each record is this
// mark, its name, a newline and its contents. Any other input is a file as it is.
inline constexpr std::string_view kRecordMark = "\n@@@@";
std::string file_of(std::string_view input);

// These two need only the loader.
absl::Status fuzz_file(std::string_view input, const ir::SchemaTable& schemas);
absl::Status fuzz_script(std::string_view source, const ir::SchemaTable& schemas);

// Loads a model, calls each method until it runs as a plan, and saves it.
absl::Status fuzz_run(std::string_view input, double seconds = 0.2);

// The input is an operator's name, a newline, and bytes that choose its overload and arguments.
// Returns the results and the arguments.
absl::StatusOr<Value> fuzz_operator(std::string_view input, double seconds = 0.05);

}  // namespace sconce::test

#endif  // SCONCE_TESTS_ROBUSTNESS_FUZZ_TARGETS_H_
