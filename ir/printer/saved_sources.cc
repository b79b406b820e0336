#include "sconce/ir/printer/saved_sources.h"

#include "sconce/devices/status.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/printer/device_edits.h"
#include "sconce/ir/printer/retired_operators.h"
#include "sconce/ir/printer/source_editor.h"
#include "sconce/ir/script/expression_lowering.h"

namespace sconce::ir {
namespace {

absl::Status refuse_computed_devices(const Code& code) {
  absl::Status status;
  for (const Function& function : code.functions) {
    for_each_node(function.body, [&](const Node& node) {
      if (node.kind != NodeKind::kPlaceDevice || !status.ok()) return;
      status = failed_precondition(
          "cannot save: ", code.location(function, node.line), " computes a device while it runs, ",
          "and a file cannot hold the callback that places it. Use a device or a map instead");
    });
  }
  return status;
}

// Gives the archive the definition of each operator that a PyTorch for the CPU lacks, and then of
// each such that those call.
absl::Status spell_out_foreign_operators(Sources& sources, const SchemaTable& schemas) {
  SourceEditor editor(sources);
  std::map<const ScriptedOperator*, std::string> added;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    SCONCE_RETURN_IF_ERROR(editor.edit_calls([&](const CallSite& site) {
      const ScriptedOperator* scripted = schemas.scripted(operator_name(site.callee));
      if (scripted == nullptr || scripted->is_in_pytorch) return;
      const std::string_view text = scripted->definition.substr(std::string_view("def ").size());
      const size_t bracket = text.find('(');
      std::string& function = added[scripted];
      if (function.empty())
        function = editor.add_function(text.substr(0, bracket), text.substr(bracket));
      editor.replace(site, function + "(_all)");
      has_changed = true;
    }));
  }
  return absl::OkStatus();
}

bool leaves_cuda_for_cpu(const Code& code) {
  Device device = *Device::parse("cuda");
  for (const DeviceRequest& request : code.remaps)
    device = decide(request, {Placement::Kind::kMove, "", device});
  return device.is_cpu();
}

}  // namespace

absl::StatusOr<Sources> saved_sources(const Program& program, const SchemaTable& schemas) {
  Sources sources = *program.code->sources;
  for (auto& [file, text] : sources) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';  // PyTorch's parser needs it.
  }
  if (leaves_cuda_for_cpu(*program.code))
    SCONCE_RETURN_IF_ERROR(spell_out_foreign_operators(sources, schemas));
  for (const DeviceRequest& request : program.code->remaps) {
    if (request.choose) SCONCE_RETURN_IF_ERROR(refuse_computed_devices(*program.code));
    SCONCE_RETURN_IF_ERROR(remap_source(sources, request, schemas, program.version));
  }
  SCONCE_RETURN_IF_ERROR(respell_retired_operators(sources, program.version));
  return sources;
}

}  // namespace sconce::ir
