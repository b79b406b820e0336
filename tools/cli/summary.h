// Shows results and sizes to people.
#ifndef SCONCE_TOOLS_CLI_SUMMARY_H_
#define SCONCE_TOOLS_CLI_SUMMARY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/value.h"

namespace sconce::cli {

// A small tensor in full, and a large one by its ends, its range and its mean.
std::string summarize(const Value& value);

std::string format_bytes(uint64_t bytes);  // "44.6 MiB"

// Prints a heading and the indented lines, unless there are none. Past `most`, only their count.
void print_section(std::string_view heading, const std::vector<std::string>& lines,
                   size_t most = SIZE_MAX);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_SUMMARY_H_
