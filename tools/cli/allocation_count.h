// Counts this program's heap allocations, by replacing operator new.
#ifndef SCONCE_TOOLS_CLI_ALLOCATION_COUNT_H_
#define SCONCE_TOOLS_CLI_ALLOCATION_COUNT_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace sconce::cli {

// Those that any thread makes while `action` runs.
int64_t count_allocations(absl::FunctionRef<void()> action);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_ALLOCATION_COUNT_H_
