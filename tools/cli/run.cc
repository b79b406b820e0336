#include "sconce/archive/write.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tools/cli/inputs.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/model_flags.h"
#include "sconce/tools/cli/summary.h"
#include "sconce/tools/cli/watchdog.h"

namespace sconce::cli {
namespace {

constexpr Flag kOutput{"--output", "FILE", "Write the result: .npy, .json, else a torch.save file"};

absl::Status write_result(const Value& result, std::string_view path) {
  if (path.ends_with(".json")) {
    SCONCE_ASSIGN_OR_RETURN(const std::string text, to_json(result));
    return archive::write_text(text + "\n", path);
  }
  if (!path.ends_with(".npy")) return archive::write_checkpoint(result, path);
  SCONCE_REQUIRE(result.is_tensor(), "a .npy file holds one tensor, but the result is ",
                 to_string(result).substr(0, 200), ". Write a .pt or .json file");
  return archive::write_npy(result.as_tensor(), path);
}

absl::Status run(const CommandLine& line) {
  SCONCE_RETURN_IF_ERROR(check_spares_model(line, kOutput));
  SCONCE_ASSIGN_OR_RETURN(const LoadOptions options, load_options(line));
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_module(line, options));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> calls, read_calls(line, module));
  const Device device = module.device();
  std::vector<Value> results;
  for (const Value& call : calls) {
    SCONCE_ASSIGN_OR_RETURN(std::vector<Value> arguments, place_arguments(call, device));
    const Watchdog watchdog(options);
    const absl::StatusOr<Value> result = module.run_method(method_name(line), std::move(arguments));
    if (!result.ok()) {
      return annotate(result.status(),
                      line.has(kCalls) ? concat("call ", results.size() + 1, ": ") : "");
    }
    // A copy, since a later call may change what this one returned.
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(),
                            copy_to_device(*result, device.is_meta() ? device : Device::cpu()));
  }
  const Value result = line.has(kCalls) ? Value::list(std::move(results)) : results[0];
  if (const std::optional<std::string_view> path = line.value(kOutput)) {
    return write_result(result, *path);
  }
  print_result(summarize(result));
  return absl::OkStatus();
}

}  // namespace

Command run_command() {
  return {"run",
          "MODEL [INPUT...]",
          1,
          SIZE_MAX,
          "Runs a method of a model and shows or saves the result.",
          with_model_flags({kInputs, kCalls, kMethod, kOutput}),
          R"(Inputs are moved to the model's device. An INPUT is one of:
  x.npy, x.pt               a NumPy or torch.save file
  x.json, 3, '[[0.5, 1]]'   JSON; a list is a tensor where one is wanted, and may end in :DTYPE
  rand:1x3x224x224          uniform in [0, 1); rand:1x16:int64 gives digits

Examples:
  sconce run model.pt rand:1x3x224x224
  sconce run traced_on_gpu.pt photo.npy --device cpu --output logits.npy
  sconce run policy.pt '[[0, 1]]:float32' --method act
  sconce run model.pt rand:8x3x224x224 --device meta)",
          run};
}

}  // namespace sconce::cli
