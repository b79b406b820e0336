// The flags that say how a model is loaded.
#ifndef SCONCE_TOOLS_CLI_MODEL_FLAGS_H_
#define SCONCE_TOOLS_CLI_MODEL_FLAGS_H_

#include <vector>

#include "sconce/runtime/load_options.h"
#include "sconce/runtime/module.h"
#include "sconce/tools/cli/command.h"

namespace sconce::cli {

inline constexpr Flag kDevice{"--device", "DEVICE", "Put everything there: cpu, meta, foo:1"};
inline constexpr Flag kMap{"--map", "FROM=TO", "Move only what is on FROM; may be repeated", true};
inline constexpr Flag kPlugin{"--plugin", "LIB", "Load a device plug-in; may be repeated", true};
inline constexpr Flag kWeights{"--weights", "FILE", "Bind a state_dict or safetensors file"};
inline constexpr Flag kThreads{"--threads", "N",
                               "CPU threads; by default the cores that it may use"};
inline constexpr Flag kNoPlans{"--no-plans", "", "Interpret every call, however often it recurs"};
inline constexpr Flag kNoWinograd{"--no-winograd", "",
                                  "Keep sums that are exactly zero or whole so"};
inline constexpr Flag kMaxCache{"--max-cache", "BYTES", "Limit what is kept only to save time"};
inline constexpr Flag kBfloat16{"--bfloat16", "", "Multiply in bfloat16, if the CPU can"};
inline constexpr Flag kMmap{"--mmap", "", "Map the model's file and use its weights in place"};
inline constexpr Flag kStrict{"--strict", "", "Refuse to stage work through the CPU"};
inline constexpr Flag kTimeout{"--timeout", "SECONDS",
                               "Give up on a load or a call after this long"};
inline constexpr Flag kMaxMemory{"--max-memory", "BYTES",
                                 "A budget for the model's data; may end in K, M or G"};
inline constexpr Flag kSeed{"--seed", "N", "Seed the model's random operators and rand: inputs"};
inline constexpr Flag kEval{"--eval", "", "Leave training mode, if the model was saved in it"};
inline constexpr Flag kNoChecksums{"--no-checksums", "", "Accept a file that was edited in place"};
inline constexpr Flag kJson{"--json", "", "Print JSON"};

// `own`, then every flag that load_module reads.
std::vector<Flag> with_model_flags(std::vector<Flag> own);

archive::Limits file_limits(const CommandLine& line);

absl::Status load_plugins(const CommandLine& line);

// From --device and --map. The devices need not be present.
absl::StatusOr<DeviceRequest> device_request(const CommandLine& line);

// Loads the plug-ins too. The model's own output goes to standard error.
absl::StatusOr<LoadOptions> load_options(const CommandLine& line);

// Loads the first operand, binds its weights and seeds it.
absl::StatusOr<Module> load_module(const CommandLine& line, const LoadOptions& options);

// A wrong_call if `output` names the file of the model or of its weights, by any path.
absl::Status check_spares_model(const CommandLine& line, const Flag& output);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_MODEL_FLAGS_H_
