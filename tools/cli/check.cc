#include <map>
#include <set>

#include "sconce/devices/registry.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/runtime/interpreter/error_report.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/load/bind_weights.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/read_program.h"
#include "sconce/tools/cli/inputs.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/missing_gradients.h"
#include "sconce/tools/cli/model_flags.h"
#include "sconce/tools/cli/program_facts.h"
#include "sconce/tools/cli/summary.h"
#include "sconce/tools/cli/watchdog.h"

namespace sconce::cli {
namespace {

constexpr size_t kMostLines = 20;

class FallbackCounter final : public internal::Profiler {
 public:
  void begin(const Work& work) override {
    if (work.kernel.empty()) operator_ = work.operator_name;
  }
  void end() override {}
  void on_launch(const Launch& launch, bool staged) override {
    if (staged) ++counts[concat(operator_, " (", launch.primitive, ")")];
  }

  std::map<std::string, int> counts;

 private:
  std::string_view operator_;
};

struct Findings {
  RemapReport remap;
  std::map<std::string, uint64_t> bytes;
  std::vector<std::string> missing;
  std::vector<std::string> without_gradient;
  std::vector<std::string> unbound;
  std::map<std::string, int> fallbacks;
  std::set<std::string> obstacles;  // Why it would not run.
};

// Fills in what can be known without placing anything.
absl::Status examine(const CommandLine& line, const DeviceRequest& request, Findings& findings) {
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<const ByteSource> source,
                          open_file(line.operands()[0]));
  const ir::SchemaTable& schemas = internal::OperatorTable::instance();
  SCONCE_ASSIGN_OR_RETURN(const ir::Program program,
                          internal::read_program(source, file_limits(line)));
  const absl::StatusOr<DeviceRequest> resolved = internal::resolve_request(request);
  if (!resolved.ok()) findings.obstacles.emplace(resolved.status().message());
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped remapped,
                          ir::remap_devices(program, resolved.value_or(request), schemas));
  findings.remap = remapped.report;
  SCONCE_ASSIGN_OR_RETURN(findings.bytes, bytes_by_device(remapped.program));
  findings.missing = internal::list_unsupported(*program.code);
  findings.without_gradient = list_missing_gradients(*program.code);
  if (request.device != Device::meta()) findings.unbound = internal::unbound_weights(program);
  if (has_inputs(line)) return absl::OkStatus();  // The call shows which of these matter.

  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped survey,
                          ir::remap_devices(remapped.program, {}, schemas));
  for (const Placement& placement : survey.placements) {
    const absl::Status presence = resolve_device(placement.device).status();
    if (!presence.ok()) findings.obstacles.emplace(presence.message());
  }
  if (!findings.missing.empty()) {
    findings.obstacles.emplace(
        "it uses what Sconce lacks. Give inputs to see if a call reaches that");
  }
  if (!findings.unbound.empty() && !line.has(kWeights)) {
    findings.obstacles.emplace("some weights were saved on meta. Give them with --weights");
  }
  return absl::OkStatus();
}

absl::Status try_out(const CommandLine& line, const LoadOptions& options, Findings& findings) {
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_module(line, options));
  findings.unbound.clear();
  if (!module.device().is_meta()) findings.unbound = module.unbound_weights();
  if (!has_inputs(line)) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> calls, read_calls(line, module));
  FallbackCounter counter;
  absl::Status status;
  for (size_t i = 0; i < calls.size() && status.ok(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(std::vector<Value> arguments,
                            place_arguments(calls[i], module.device()));
    const Watchdog watchdog(options);
    status = internal::run_method(module.program(), module.object(), method_name(line),
                                  std::move(arguments), {}, &counter)
                 .status();
    if (line.has(kCalls)) status = annotate(status, concat("call ", i + 1, ": "));
  }
  findings.fallbacks = std::move(counter.counts);
  return status;
}

absl::Status print_as_json(const Findings& findings) {
  std::vector<Value> rewrites;
  for (const auto& [from, to] : findings.remap.rewrites) {
    std::vector<std::pair<Value, Value>> fields = placement_fields(from);
    fields.emplace_back("to", to);
    rewrites.push_back(Value::dict(std::move(fields)));
  }
  return print_json(Value::dict(
      {{"runs", findings.obstacles.empty()},
       {"obstacles", Value::list({findings.obstacles.begin(), findings.obstacles.end()})},
       {"missing", string_list(findings.missing)},
       {"without_gradient", string_list(findings.without_gradient)},
       {"rewrites", Value::list(std::move(rewrites))},
       {"device_tests", string_list(findings.remap.device_tests)},
       {"unbound_weights", string_list(findings.unbound)},
       {"host_fallbacks", Value::dict({findings.fallbacks.begin(), findings.fallbacks.end()})},
       {"bytes", Value::dict({findings.bytes.begin(), findings.bytes.end()})}}));
}

void print_as_text(const CommandLine& line, const Findings& findings) {
  print_result(!findings.obstacles.empty() ? "It would not run."
               : has_inputs(line)
                   ? "It runs."
                   : "It would run. Give inputs to try a call and see CPU fallbacks.");
  std::vector<std::string> memory;
  for (const auto& [device, bytes] : findings.bytes)
    memory.push_back(concat(device, ": ", format_bytes(bytes)));
  print_section("Memory for weights", memory);
  std::vector<std::string> in_data;
  std::vector<std::string> in_code;
  for (const auto& [from, to] : findings.remap.rewrites) {
    (from.kind <= Placement::Kind::kTensorConstant ? in_data : in_code)
        .push_back(concat(from.kind, " ", from.where, ": ", from.device, " -> ", to));
  }
  print_section("Tensors moved", in_data, kMostLines);
  print_section("Devices rewritten", in_code, kMostLines);
  print_section("Code that tests the device, and may take another branch",
                findings.remap.device_tests, kMostLines);
  print_section("Weights without data", findings.unbound, kMostLines);
  print_section("Not supported, and an error if reached", findings.missing);
  print_section("No gradient, and an error if the model takes one through it",
                findings.without_gradient);
  std::vector<std::string> fallbacks;
  for (const auto& [what, count] : findings.fallbacks)
    fallbacks.push_back(concat(what, " x ", count));
  print_section("Staged through the CPU", fallbacks);
}

absl::Status check(const CommandLine& line) {
  SCONCE_ASSIGN_OR_RETURN(const LoadOptions options, load_options(line));
  Findings findings;
  SCONCE_RETURN_IF_ERROR(examine(line, options.devices, findings));
  if (findings.obstacles.empty() && (has_inputs(line) || line.has(kWeights))) {
    const absl::Status status = try_out(line, options, findings);
    if (is_wrong_call(status)) return status;
    if (!status.ok()) findings.obstacles.emplace(status.message());
  }
  if (line.has(kJson)) {
    SCONCE_RETURN_IF_ERROR(print_as_json(findings));
  } else {
    print_as_text(line, findings);
  }
  if (findings.obstacles.empty()) return absl::OkStatus();
  const std::vector<std::string> obstacles(findings.obstacles.begin(), findings.obstacles.end());
  return failed_precondition(join(obstacles, "\n"));
}

}  // namespace

Command check_command() {
  return {"check",
          "MODEL [INPUT...]",
          1,
          SIZE_MAX,
          "Says whether a model would run on a device, and what moving it changes.",
          with_model_flags({kInputs, kCalls, kMethod, kJson}),
          R"(Without inputs or weights it reads no tensor data and runs nothing. With inputs, as for
`sconce run`, it makes the calls and lists what the device hands back to the CPU. It exits with 1
if the model would not run.

Examples:
  sconce check traced_on_gpu.pt --device cpu
  sconce check model.pt rand:1x3x224x224 --plugin libsconce_foo.so --device foo)",
          check};
}

}  // namespace sconce::cli
