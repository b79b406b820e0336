#ifndef SCONCE_IR_PRINTER_RETIRED_OPERATORS_H_
#define SCONCE_IR_PRINTER_RETIRED_OPERATORS_H_

#include "sconce/ir/graph.h"

namespace sconce::ir {

// Respells the calls that today's PyTorch would refuse or misread. Those that its own upgraders
// handle, such as div and full, are left to them.
absl::Status respell_retired_operators(Sources& sources, int file_version);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PRINTER_RETIRED_OPERATORS_H_
