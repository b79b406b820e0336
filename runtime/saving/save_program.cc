#include "sconce/runtime/saving/save_program.h"

#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/printer/saved_sources.h"
#include "sconce/runtime/interpreter/interpreter.h"
#include "sconce/runtime/module.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce {
namespace {

absl::StatusOr<std::optional<Value>> get_state(const internal::LoadedProgram& program,
                                               const Value& object) {
  if (object.as_object()->native != nullptr) {
    const internal::Operator* method = internal::find_custom_method(object, "__getstate__");
    SCONCE_REQUIRE(method != nullptr, "cannot save an object of ", object.as_object()->type->name,
                   ", which has no __getstate__");
    return method->custom({object});
  }
  if (program.find_method(object, "__getstate__") < 0 ||
      program.find_method(object, "__setstate__") < 0) {
    return std::optional<Value>();
  }
  internal::Interpreter interpreter(program);
  interpreter.forgo_plans();
  SCONCE_ASSIGN_OR_RETURN(Value state, interpreter.call_method(object, "__getstate__", {}));
  return std::optional<Value>(std::move(state));
}

absl::Status save_module(const internal::LoadedProgram& loaded, const Value& object,
                         const std::map<std::string, std::string>& extra,
                         const archive::Destination& destination) {
  SCONCE_REQUIRE(object.is_object(), "cannot save a submodule that its parent no longer has");
  ir::Program program = loaded.program();
  program.root = object;
  for (const auto& [name, bytes] : extra) program.extra_files[name] = bytes;
  if (loaded.device().is_meta()) {
    // Code that named meta could not run once the weights are bound again.
    SCONCE_ASSIGN_OR_RETURN(
        ir::Remapped runnable,
        ir::remap_devices(program, {Device::cpu()}, internal::OperatorTable::instance()));
    program = std::move(runnable.program);
  }
  return internal::save_program(program, destination,
                                [&loaded](const Value& part) { return get_state(loaded, part); });
}

}  // namespace

absl::Status internal::save_program(const ir::Program& program,
                                    const archive::Destination& destination,
                                    archive::GetState get_state) {
  SCONCE_ASSIGN_OR_RETURN(ir::Sources sources,
                          ir::saved_sources(program, OperatorTable::instance()));
  return archive::write_script_archive({program.root, std::move(sources), program.code->constants,
                                        program.extra_files, program.version, std::move(get_state)},
                                       destination);
}

absl::Status Module::save(std::string_view path,
                          const std::map<std::string, std::string>& extra) const {
  return as_guest([&] { return save_module(*program_, object(), extra, path); });
}

absl::Status Module::save(std::ostream& stream,
                          const std::map<std::string, std::string>& extra) const {
  return as_guest([&] { return save_module(*program_, object(), extra, stream); });
}

}  // namespace sconce
