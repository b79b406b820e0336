// The operators that are written in TorchScript, in the *.script files beside this one. Internal.
//
// An operator belongs here if it only combines others. It then costs nothing until a program calls
// it, and `convert` can give PyTorch the same definition. It has one signature, and no in-place or
// out= form. Its parameters need PyTorch's names only where a call may use them as keywords.
//
// The language is what archives hold, and Python's operators but for `and`, `or` and `**`. A
// function has one `return`, and no empty line. Only `if x is None` and `if x is not None` narrow a
// type.
#ifndef SCONCE_RUNTIME_OPS_SCRIPTED_LIBRARY_H_
#define SCONCE_RUNTIME_OPS_SCRIPTED_LIBRARY_H_

#include <map>
#include <string>

#include "absl/types/span.h"
#include "sconce/ir/schema.h"

namespace sconce::ops {

using ScriptedOperators = std::map<std::string, ir::ScriptedOperator, std::less<>>;

const ScriptedOperators& scripted_operators();

// The text of each file. The build generates this function.
absl::Span<const std::string_view> script_files();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SCRIPTED_LIBRARY_H_
