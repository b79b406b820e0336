#include "sconce/runtime/interpreter/pending_states.h"

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/ir/typing.h"
#include "sconce/runtime/interpreter/interpreter.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/parts.h"

namespace sconce::internal {

namespace {

absl::Status restore_instance(const Value& object) {
  const Operator* method = find_custom_method(object, "__setstate__");
  if (method == nullptr) return absl::OkStatus();
  const std::string where = concat("the __setstate__ of ", object.as_object()->type->name, ": ");
  SCONCE_REQUIRE(method->parameters.size() == 2, where, "it must take one argument");
  const absl::StatusOr<Value> state =
      ir::conform(object.as_object()->slots[0], method->parameters[1].type);
  return annotate(state.ok() ? method->custom({object, *state}).status() : state.status(), where);
}

}  // namespace

absl::Status run_pending_states(const LoadedProgram& program, const Deadline& deadline) {
  Context context;
  program.configure(context);
  std::vector<std::pair<Value, std::string>> pending;  // Inner objects come first.
  bool has_new_tensors = false;
  SCONCE_RETURN_IF_ERROR(
      ir::walk_program(program.program(), [&](const Value& value, const ir::Site& site) {
        if (!value.is_object()) return absl::OkStatus();
        has_new_tensors |= !value.as_object()->type->is_module || value.as_object()->pending_state;
        if (value.as_object()->pending_state) pending.emplace_back(value, site.path);
        SCONCE_RETURN_IF_ERROR(restore_instance(value));
        const auto prepare = linked_parts().prepare_object;
        return prepare == nullptr ? absl::OkStatus() : prepare(context, *value.as_object());
      }));
  for (const auto& [value, path] : pending) {
    ir::Object& object = *value.as_object();
    const Value state = *std::exchange(object.pending_state, std::nullopt);
    Interpreter interpreter(program);
    interpreter.share_deadline(deadline);
    interpreter.forgo_plans();
    SCONCE_RETURN_IF_ERROR(interpreter.call_method(value, "__setstate__", {state}).status());
    for (size_t i = 0; i < object.slots.size(); ++i) {
      const ir::Type& type = *object.type->children[i];
      SCONCE_REQUIRE(
          !object.slots[i].is_none() || is_subtype(*simple_type(ir::TypeKind::kNone), type),
          "the __setstate__ of ", path.empty() ? object.type->name : path,
          " did not set its attribute ", object.type->fields[i].name);
    }
  }
  if (has_new_tensors) program.mark_weights();
  return absl::OkStatus();
}

}  // namespace sconce::internal
