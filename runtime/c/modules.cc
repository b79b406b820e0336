// The C API's modules, and the options that load them.
#include <sstream>

#include "sconce/ir/containers.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/c/profile.h"
#include "sconce/runtime/gradients.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/load/module_tree.h"

struct SconceOptions : sconce::LoadOptions {};
struct SconceModule : sconce::Module {};

namespace sconce::c {
namespace {

using ExtraFiles = std::map<std::string, std::string>;

SconceStatus* deliver_module(SconceModule** out, absl::FunctionRef<absl::StatusOr<Module>()> make) {
  return deliver<SconceModule>(out, [make]() -> absl::StatusOr<SconceModule*> {
    SCONCE_ASSIGN_OR_RETURN(Module module, make());
    return new SconceModule{std::move(module)};
  });
}

LoadOptions read_options(const SconceOptions* options) {
  return options == nullptr ? SconceOptions() : *options;
}

std::function<void(std::string_view)> read_sink(SconceSink sink, void* context) {
  if (sink == nullptr) return nullptr;
  return [sink, context](std::string_view text) { sink(context, std::string(text).c_str()); };
}

absl::StatusOr<ExtraFiles> read_extra_files(const SconceValue* dict) {
  SCONCE_ASSIGN_OR_RETURN(const KeywordArguments entries, read_keywords(dict));
  ExtraFiles files;
  for (const auto& [name, contents] : entries) {
    SCONCE_REQUIRE(contents.is_string(), "the extra file ", name, " must be a string");
    files[name] = contents.as_string();
  }
  return files;
}

template <typename Entries>
SconceValue* give_dict(const Entries& entries) {
  return give(Value::dict({entries.begin(), entries.end()}));
}

const char* role_of(const ir::Field& field, const Value& slot) {
  if (internal::is_module(slot)) return "module";
  if (!slot.is_tensor() || field.role == ir::Field::Role::kAttribute) return "attribute";
  return field.role == ir::Field::Role::kParameter ? "parameter" : "buffer";
}

absl::StatusOr<const ir::Function*> find_method(const Module& module, std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const int function,
                          internal::require_method(module.program(), module.object(), name));
  return module.program().routine(function).function;
}

bool accepts(const Module& module, std::string_view method, std::vector<Value> arguments,
             const KeywordArguments& keywords) {
  const absl::StatusOr<const ir::Function*> function = find_method(module, method);
  arguments.insert(arguments.begin(), module.object());
  return function.ok() && internal::check_call(**function, arguments, keywords).ok();
}

SconceStatus* run(const SconceModule* module, const char* method,
                  const SconceValue* const* arguments, size_t count, const SconceValue* keywords,
                  bool runs_hooks, SconceValue** out) {
  bool has_run = false;
  SconceStatus* const status = deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(method);
    SCONCE_ASSIGN_OR_RETURN(std::vector<Value> positional, read_values(arguments, count));
    SCONCE_ASSIGN_OR_RETURN(const KeywordArguments named, read_keywords(keywords));
    absl::StatusOr<Value> result =
        runs_hooks ? module->call(std::move(positional))
                   : internal::run_method(module->program(), module->object(), method,
                                          std::move(positional), named, thread_profiler());
    has_run = result.ok() || accepts(*module, method, *read_values(arguments, count), named);
    return result;
  });
  if (status != nullptr) status->is_from_model = has_run;
  return status;
}

}  // namespace

extern "C" {

SconceOptions* sconce_options_new() { return new SconceOptions; }
void sconce_options_free(SconceOptions* options) { delete options; }

SconceStatus* sconce_options_set_device(SconceOptions* options, const char* device) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(options);
    SCONCE_ASSIGN_OR_RETURN(options->devices.device, read_optional_device(device));
    return absl::OkStatus();
  });
}

SconceStatus* sconce_options_add_map(SconceOptions* options, const char* from, const char* to) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(options);
    SCONCE_ASSIGN_OR_RETURN(const Device source, read_device(from));
    SCONCE_ASSIGN_OR_RETURN(const Device target, read_device(to));
    options->devices.map.emplace_back(source, target);
    return absl::OkStatus();
  });
}

void sconce_options_set_threads(SconceOptions* options, int32_t threads) {
  if (options != nullptr) options->threads = threads;
}

void sconce_options_set_plans(SconceOptions* options, bool plans) {
  if (options != nullptr) options->plans = plans;
}

void sconce_options_set_strict(SconceOptions* options, bool strict) {
  if (options != nullptr) options->strict = strict;
}

void sconce_options_set_timeout(SconceOptions* options, double seconds) {
  if (options != nullptr) options->timeout = std::chrono::duration<double>(seconds);
}

void sconce_options_set_winograd(SconceOptions* options, bool winograd) {
  if (options != nullptr) options->winograd = winograd;
}

void sconce_options_set_checksums(SconceOptions* options, bool checks) {
  if (options != nullptr) options->file_limits.checks_checksums = checks;
}

void sconce_options_set_max_cache_bytes(SconceOptions* options, uint64_t bytes) {
  if (options != nullptr) options->max_cache_bytes = bytes;
}

void sconce_options_set_max_memory(SconceOptions* options, uint64_t bytes) {
  if (options != nullptr) options->max_memory = bytes;
}

void sconce_options_on_print(SconceOptions* options, SconceSink sink, void* context) {
  if (options != nullptr) options->on_print = read_sink(sink, context);
}

void sconce_options_on_warning(SconceOptions* options, SconceSink sink, void* context) {
  if (options != nullptr) options->on_warning = read_sink(sink, context);
}

SconceStatus* sconce_module_load(const char* path, const SconceOptions* options,
                                 SconceModule** out) {
  return deliver_module(out, [&]() -> absl::StatusOr<Module> {
    SCONCE_REQUIRE_POINTER(path);
    return jit_load(std::string_view(path), read_options(options));
  });
}

SconceStatus* sconce_module_load_memory(const void* bytes, size_t size,
                                        const SconceOptions* options, SconceModule** out) {
  return deliver_module(out, [&]() -> absl::StatusOr<Module> {
    SCONCE_REQUIRE_POINTER(bytes);
    return jit_load(view_memory(bytes, size), read_options(options));
  });
}

void sconce_module_free(SconceModule* module) { delete module; }

SconceStatus* sconce_module_run(const SconceModule* module, const char* method,
                                const SconceValue* const* arguments, size_t count,
                                const SconceValue* keywords, SconceValue** out) {
  return run(module, method, arguments, count, keywords, false, out);
}

SconceStatus* sconce_module_forward(const SconceModule* module, const SconceValue* const* arguments,
                                    size_t count, SconceValue** out) {
  return sconce_module_run(module, "forward", arguments, count, nullptr, out);
}

SconceStatus* sconce_module_call(const SconceModule* module, const SconceValue* const* arguments,
                                 size_t count, SconceValue** out) {
  return run(module, "forward", arguments, count, nullptr, true, out);
}

SconceStatus* sconce_module_attribute(const SconceModule* module, const char* name,
                                      SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(name);
    return module->attribute(name);
  });
}

SconceStatus* sconce_module_set_attribute(SconceModule* module, const char* name,
                                          const SconceValue* value) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(name);
    return module->set_attribute(name, unwrap(value));
  });
}

SconceStatus* sconce_module_submodule(const SconceModule* module, const char* name,
                                      SconceModule** out) {
  return deliver_module(out, [&]() -> absl::StatusOr<Module> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(name);
    return module->submodule(name);
  });
}

SconceValue* sconce_module_type(const SconceModule* module) {
  return module == nullptr ? nullptr : give(module->type_name());
}

SconceValue* sconce_module_methods(const SconceModule* module) {
  if (module == nullptr) return nullptr;
  const std::vector<std::string> names = module->method_names();
  return give(Value::list({names.begin(), names.end()}));
}

SconceStatus* sconce_module_arguments(const SconceModule* module, const char* method,
                                      SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(method);
    SCONCE_ASSIGN_OR_RETURN(const ir::Function* function, find_method(*module, method));
    std::vector<std::pair<Value, Value>> types;
    for (const ir::Parameter& parameter : absl::MakeSpan(function->schema.parameters).subspan(1)) {
      types.emplace_back(parameter.name, to_string(*parameter.type));
    }
    return Value::dict(std::move(types));
  });
}

SconceStatus* sconce_module_result_and_defaults(const SconceModule* module, const char* method,
                                                SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(method);
    SCONCE_ASSIGN_OR_RETURN(const ir::Function* function, find_method(*module, method));
    std::vector<std::pair<Value, Value>> defaults;
    for (const ir::Parameter& parameter : function->schema.parameters) {
      if (parameter.default_value) defaults.emplace_back(parameter.name, *parameter.default_value);
    }
    return Value::tuple(
        {to_string(*function->schema.results[0].type), Value::dict(std::move(defaults))});
  });
}

SconceStatus* sconce_module_code_devices(const SconceModule* module, const char* method,
                                         SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(method);
    SCONCE_ASSIGN_OR_RETURN(const ir::Function* function, find_method(*module, method));
    std::vector<Value> places;
    ir::for_each_node(function->body, [&](const ir::Node& node) {
      if (node.kind == ir::NodeKind::kConstant && node.constant.is_device())
        places.push_back(
            Value::tuple({ir::constant_site(*function, node.line).path, node.constant}));
    });
    return Value::list(std::move(places));
  });
}

SconceStatus* sconce_module_set_code_device(SconceModule* module, const char* place,
                                            const char* from, const char* to) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(place);
    SCONCE_ASSIGN_OR_RETURN(const Device source, read_device(from));
    SCONCE_ASSIGN_OR_RETURN(const Device target, read_device(to));
    const auto choose = [source, target, where = std::string(place)](const Placement& placement) {
      const bool is_meant = placement.kind == Placement::Kind::kLiteral &&
                            placement.where == where && placement.device == source;
      return is_meant ? std::optional(target) : std::nullopt;
    };
    return module->top().to(DeviceRequest{.choose = choose});
  });
}

bool sconce_module_changes_state(const SconceModule* module, const char* method) {
  return module == nullptr || method == nullptr || module->changes_state(method).value_or(true);
}

SconceValue* sconce_module_fields(const SconceModule* module) {
  const Value self = module == nullptr ? Value() : module->object();
  if (!self.is_object()) return nullptr;
  const ir::Object& object = *self.as_object();
  std::vector<std::pair<Value, Value>> fields;
  for (size_t i = 0; i < object.slots.size(); ++i) {
    const ir::Field& field = object.type->fields[i];
    fields.emplace_back(field.name, role_of(field, object.slots[i]));
  }
  return give_dict(fields);
}

SconceValue* sconce_module_parameters(const SconceModule* module) {
  return module == nullptr ? nullptr : give_dict(module->named_parameters());
}

SconceValue* sconce_module_buffers(const SconceModule* module) {
  return module == nullptr ? nullptr : give_dict(module->named_buffers());
}

SconceValue* sconce_module_extra_files(const SconceModule* module) {
  return module == nullptr ? nullptr : give_dict(module->extra_files());
}

SconceValue* sconce_module_device(const SconceModule* module) {
  return module == nullptr ? nullptr : give(module->device());
}

SconceValue* sconce_module_require_gradients(const SconceModule* module, bool required) {
  return module == nullptr ? nullptr : give_dict(require_parameter_gradients(*module, required));
}

void sconce_module_train(SconceModule* module, bool on) {
  if (module != nullptr) module->train(on);
}

bool sconce_module_is_training(const SconceModule* module) {
  return module != nullptr && module->is_training();
}

void sconce_module_seed(SconceModule* module, uint64_t seed) {
  if (module != nullptr) module->seed(seed);
}

SconceStatus* sconce_module_set_threads(SconceModule* module, int32_t threads) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    return module->set_threads(threads);
  });
}

SconceStatus* sconce_module_to(SconceModule* module, const char* device) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_ASSIGN_OR_RETURN(const Device target, read_device(device));
    return module->to(target);
  });
}

SconceStatus* sconce_module_bind_weights(SconceModule* module, const char* path,
                                         const char* device) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(path);
    SCONCE_ASSIGN_OR_RETURN(const std::optional<Device> target, read_optional_device(device));
    return module->bind_weights(std::string_view(path), target);
  });
}

SconceStatus* sconce_module_clone(const SconceModule* module, SconceModule** out) {
  return deliver_module(out, [&]() -> absl::StatusOr<Module> {
    SCONCE_REQUIRE_POINTER(module);
    return module->clone();
  });
}

SconceStatus* sconce_module_shallow_copy(const SconceModule* module, SconceModule** out) {
  return deliver_module(out, [&]() -> absl::StatusOr<Module> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_ASSIGN_OR_RETURN(auto program, module->program().shallow_copy(module->object()));
    return Module(std::move(program));
  });
}

SconceStatus* sconce_module_save(const SconceModule* module, const char* path,
                                 const SconceValue* extra_files) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_REQUIRE_POINTER(path);
    SCONCE_ASSIGN_OR_RETURN(const ExtraFiles files, read_extra_files(extra_files));
    return module->save(path, files);
  });
}

SconceStatus* sconce_module_save_memory(const SconceModule* module, const SconceValue* extra_files,
                                        SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(module);
    SCONCE_ASSIGN_OR_RETURN(const ExtraFiles files, read_extra_files(extra_files));
    std::ostringstream stream;
    SCONCE_RETURN_IF_ERROR(module->save(stream, files));
    return std::move(stream).str();
  });
}

}  // extern "C"
}  // namespace sconce::c
