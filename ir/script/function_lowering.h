#ifndef SCONCE_IR_SCRIPT_FUNCTION_LOWERING_H_
#define SCONCE_IR_SCRIPT_FUNCTION_LOWERING_H_

#include <vector>

#include "sconce/ir/script/definitions.h"

namespace sconce::ir {

// Builds the graph of the function with this number. A statement that this runtime cannot do turns
// the rest of its block into a trap, and is added to `unsupported`.
absl::Status lower_function(Definitions& definitions, int number,
                            std::vector<Unsupported>& unsupported);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_FUNCTION_LOWERING_H_
