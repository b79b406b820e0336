// What a `with torch.autocast(...)` block does to the operators inside it. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_AUTOCAST_H_
#define SCONCE_RUNTIME_INTERPRETER_AUTOCAST_H_

#include <map>
#include <string>
#include "absl/functional/function_ref.h"
#include "sconce/ir/graph.h"
#include "sconce/runtime/ops/call.h"

namespace sconce::internal {

// What the host has turned on for all of this thread's calls, by type of device.
std::map<std::string, DType, std::less<>>& thread_autocast();

// Gives `run` the call with its tensors cast as PyTorch's compiler would have them. `entered` is
// the objects of the `with` blocks that are open, of which none need be autocast's.
absl::Status run_with_autocast(const ir::Code& code, absl::Span<const Value> entered,
                               const ir::Schema& op, ops::Call call,
                               absl::FunctionRef<absl::Status(const ops::Call&)> run);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_AUTOCAST_H_
