#include "sconce/ir/printer/saved_sources.h"

#include "sconce/devices/status.h"
#include "sconce/ir/printer/device_edits.h"
#include "sconce/ir/printer/retired_operators.h"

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

}  // namespace

absl::StatusOr<Sources> saved_sources(const Program& program, const SchemaTable& schemas) {
  Sources sources = *program.code->sources;
  for (auto& [file, text] : sources) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';  // PyTorch's parser needs it.
  }
  for (const DeviceRequest& request : program.code->remaps) {
    if (request.choose) SCONCE_RETURN_IF_ERROR(refuse_computed_devices(*program.code));
    SCONCE_RETURN_IF_ERROR(remap_source(sources, request, schemas, program.version));
  }
  SCONCE_RETURN_IF_ERROR(respell_retired_operators(sources, program.version));
  return sources;
}

}  // namespace sconce::ir
