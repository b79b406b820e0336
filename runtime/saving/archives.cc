#include "sconce/runtime/saving/archives.h"

#include <algorithm>
#include <map>

#include "sconce/archive/write.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/ir/printer/source_text.h"
#include "sconce/ir/typing.h"
#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/load/loaded_program.h"

namespace sconce {
namespace {

using Role = ir::Field::Role;

bool is_declared_by_code(const ir::Type& type) {
  return !type.name.empty() ||
         std::any_of(type.children.begin(), type.children.end(),
                     [](const ir::TypePtr& child) { return is_declared_by_code(*child); });
}

std::string names_with_role(const ir::Type& type, Role role) {
  std::string names;
  for (const ir::Field& field : type.fields) {
    if (field.role == role) names += ir::string_literal(field.name) + ", ";
  }
  return names;
}

// A key need not be an identifier, so every attribute is declared in the form for those.
std::string declaration_of(const ir::Type& type) {
  std::string text = concat("class Module(Module):\n  __parameters__ = [",
                            names_with_role(type, Role::kParameter), "]\n  __buffers__ = [",
                            names_with_role(type, Role::kBuffer), "]\n  __annotations__ = []\n");
  for (size_t i = 0; i < type.fields.size(); ++i) {
    text += concat("  __annotations__[", ir::string_literal(type.fields[i].name),
                   "] = ", *type.children[i], '\n');
  }
  return text;
}

template <typename Source>
absl::Status load_top_module(Source& source, std::optional<Device> device, Value& top) {
  LoadOptions options;
  options.devices.device = device;
  options.threads = 1;
  SCONCE_ASSIGN_OR_RETURN(const Module module, jit_load(source, options));
  top = module.program().program().root;
  return absl::OkStatus();
}

}  // namespace

struct OutputArchive::Entry {
  ir::Field field;
  Value value;
  std::optional<OutputArchive> nested;
};

// libtorch saves an archive as a module that has attributes and no methods.
class OutputArchive::ModuleBuilder {
 public:
  absl::Status save(const OutputArchive& top, const archive::Destination& destination) {
    SCONCE_ASSIGN_OR_RETURN(parts_.root, build(top, 0));
    return archive::write_script_archive(parts_, destination);
  }

 private:
  absl::StatusOr<Value> build(const OutputArchive& from, int depth) {
    SCONCE_REQUIRE(depth < ir::kMaxValueDepth, "archives are nested too deeply");
    const std::string package = depth == 0 ? "" : concat("___torch_mangle_", nested_count_++);
    const Ref<ir::Type> type = make_ref<ir::Type>();
    type->kind = ir::TypeKind::kClass;
    type->name = concat("__torch__.", package, depth == 0 ? "" : ".", "Module");
    const Ref<ir::Object> object = make_ref<ir::Object>();
    object->type = type;
    for (const Entry* entry : latest_entries(from)) {
      Value& value = object->slots.emplace_back(entry->value);
      if (entry->nested) {
        SCONCE_ASSIGN_OR_RETURN(value, build(*entry->nested, depth + 1));
      } else {
        SCONCE_RETURN_IF_ERROR(check_plain(*entry));
      }
      type->fields.push_back(entry->field);
      type->children.push_back(ir::type_of(value));
    }
    parts_.sources[concat("__torch__", depth == 0 ? "" : "/", package, ".py")] =
        declaration_of(*type);
    return Value(object);
  }

  static std::vector<const Entry*> latest_entries(const OutputArchive& from) {
    std::vector<const Entry*> entries;
    std::map<std::string_view, size_t> positions;
    for (const std::shared_ptr<const Entry>& entry : from.entries_) {
      const size_t position =
          positions.try_emplace(entry->field.name, entries.size()).first->second;
      if (position == entries.size()) entries.emplace_back();
      entries[position] = entry.get();
    }
    return entries;
  }

  static absl::Status check_plain(const Entry& entry) {
    const auto check = [&entry](const Value& part, const ir::Site&) {
      const ir::TypePtr type = ir::type_of(part);
      SCONCE_REQUIRE(!is_declared_by_code(*type), "cannot save '", entry.field.name, "': the type ",
                     *type, " needs its model's code. Write its parts, or use Module::save");
      return absl::OkStatus();
    };
    return ir::ValueVisitor().walk(entry.value, {}, check);
  }

  archive::ScriptArchive parts_;
  int nested_count_ = 0;
};

void OutputArchive::put(Entry entry) {
  entries_.push_back(std::make_shared<const Entry>(std::move(entry)));
}

void OutputArchive::write(std::string_view key, const Tensor& tensor, bool is_buffer) {
  if (!tensor.defined()) return write(key, Value());
  put({{std::string(key), is_buffer ? Role::kBuffer : Role::kParameter}, tensor});
}

void OutputArchive::write(std::string_view key, const Value& value) {
  put({{std::string(key)}, value});
}

void OutputArchive::write(std::string_view key, const OutputArchive& nested) {
  put({{std::string(key)}, Value(), nested});
}

absl::Status OutputArchive::save_to(std::string_view path) const {
  return as_guest([&] { return ModuleBuilder().save(*this, path); });
}

absl::Status OutputArchive::save_to(std::ostream& stream) const {
  return as_guest([&] { return ModuleBuilder().save(*this, stream); });
}

absl::Status InputArchive::load_from(std::string_view path, std::optional<Device> device) {
  return load_top_module(path, device, module_);
}

absl::Status InputArchive::load_from(std::istream& stream, std::optional<Device> device) {
  return load_top_module(stream, device, module_);
}

std::vector<std::string> InputArchive::keys() const {
  std::vector<std::string> names;
  if (!module_.is_object()) return names;
  for (const ir::Field& field : module_.as_object()->type->fields) names.push_back(field.name);
  return names;
}

absl::Status InputArchive::read(std::string_view key, Value& value) const {
  constexpr size_t kMostKeysShown = 20;
  if (!module_.is_object())
    return failed_precondition("the archive is empty: call load_from first");
  if (const Value* found = module_.find(key)) {
    value = *found;
    return absl::OkStatus();
  }
  const std::vector<std::string> names = keys();
  return not_found("the archive has no key '", key,
                   "'. It has: ", join(absl::MakeSpan(names).subspan(0, kMostKeysShown), ", "),
                   names.size() > kMostKeysShown ? ", ..." : "");
}

absl::Status InputArchive::read(std::string_view key, Tensor& tensor) const {
  Value value;
  SCONCE_RETURN_IF_ERROR(read(key, value));
  SCONCE_REQUIRE(value.is_tensor(), "'", key, "' holds ", *ir::type_of(value), ", not a tensor");
  if (tensor.defined()) {
    rebind(tensor, value.as_tensor());
  } else {
    tensor = value.as_tensor();
  }
  return absl::OkStatus();
}

absl::Status InputArchive::read(std::string_view key, InputArchive& nested) const {
  Value value;
  SCONCE_RETURN_IF_ERROR(read(key, value));
  SCONCE_REQUIRE(value.is_object() && value.as_object()->type->is_module, "'", key, "' holds ",
                 *ir::type_of(value), ", not an archive");
  nested.module_ = std::move(value);
  return absl::OkStatus();
}

}  // namespace sconce
