// Tells from code alone where a gradient may be missing.
#ifndef SCONCE_TOOLS_CLI_MISSING_GRADIENTS_H_
#define SCONCE_TOOLS_CLI_MISSING_GRADIENTS_H_

#include <string>
#include <vector>

#include "sconce/ir/graph.h"

namespace sconce::cli {

// Each operator that has no gradient, with the place of its first call. It is empty unless the code
// takes gradients.
std::vector<std::string> list_missing_gradients(const ir::Code& code);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_MISSING_GRADIENTS_H_
