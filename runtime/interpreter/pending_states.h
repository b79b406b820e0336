// The last stage of a load, and the first that runs code. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_PENDING_STATES_H_
#define SCONCE_RUNTIME_INTERPRETER_PENDING_STATES_H_

#include "sconce/runtime/load/loaded_program.h"

namespace sconce::internal {

// Makes the __setstate__ calls that reading left pending.
absl::Status run_pending_states(const LoadedProgram& program, const Deadline& deadline);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_PENDING_STATES_H_
