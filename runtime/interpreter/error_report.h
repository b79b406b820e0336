// Words the failures of a running program. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_ERROR_REPORT_H_
#define SCONCE_RUNTIME_INTERPRETER_ERROR_REPORT_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/graph.h"
#include "sconce/ir/program.h"

namespace sconce::internal {

// Appends one call to the TorchScript stack trace, which lists the innermost first: the module's
// path if `self` is one of the program's, the function, and its source line.
absl::Status add_trace_entry(const absl::Status& status, const ir::Program& program,
                             const ir::Function& function, int line, const ir::Object* self);

// One line for each thing in the code that this runtime lacks, with where it is first used.
std::vector<std::string> list_unsupported(const ir::Code& code);

// For having reached `what`. It lists everything else that is missing too.
absl::Status unsupported_error(const ir::Code& code, std::string_view what);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_ERROR_REPORT_H_
