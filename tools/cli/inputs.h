// The arguments that a command line gives to a method.
#ifndef SCONCE_TOOLS_CLI_INPUTS_H_
#define SCONCE_TOOLS_CLI_INPUTS_H_

#include <string_view>
#include <vector>

#include "sconce/runtime/load/place.h"
#include "sconce/runtime/module.h"
#include "sconce/tools/cli/command.h"

namespace sconce::cli {

inline constexpr Flag kInputs{"--inputs", "FILE", "A torch.save file of the tuple of arguments"};
inline constexpr Flag kCalls{"--calls", "FILE", "A list of such tuples, run in turn on one module"};
inline constexpr Flag kMethod{"--method", "NAME", "Call this method instead of forward"};

std::string_view method_name(const CommandLine& line);

// Whether any arguments are given: operands after the model, --inputs or --calls.
bool has_inputs(const CommandLine& line);

// A tuple of arguments for each call. The tensors may still be in their files: see place_arguments.
absl::StatusOr<std::vector<Value>> read_calls(const CommandLine& line, const Module& module);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_INPUTS_H_
