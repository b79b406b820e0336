// What `inspect` and `check` both report about a program that is read but not placed.
#ifndef SCONCE_TOOLS_CLI_PROGRAM_FACTS_H_
#define SCONCE_TOOLS_CLI_PROGRAM_FACTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sconce/ir/placement.h"
#include "sconce/ir/program.h"

namespace sconce::cli {

// The size of the storages on each device, each counted once.
absl::StatusOr<std::map<std::string, uint64_t>> bytes_by_device(const ir::Program& program);

Value string_list(const std::vector<std::string>& strings);

// The fields "kind", "where" and "device".
std::vector<std::pair<Value, Value>> placement_fields(const Placement& placement);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_PROGRAM_FACTS_H_
