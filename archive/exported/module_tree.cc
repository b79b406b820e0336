#include "sconce/archive/exported/module_tree.h"

#include "absl/strings/str_split.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/printer/source_text.h"

namespace sconce::archive::exported {
namespace {

using Role = ir::Field::Role;

std::string class_name(size_t module) {
  return module == 0 ? "ExportedProgram" : concat("Module", module);
}

}  // namespace

std::string ModuleTree::add(std::string_view path, Role role, const Tensor& tensor,
                            CodeWriter& code) {
  const std::vector<std::string> names =
      absl::StrSplit(to_absl(path), absl::MaxSplits('.', ir::kMaxValueDepth / 2));
  size_t module = 0;
  std::string variable = "self";
  for (const std::string& name : names) {
    const bool is_last = &name == &names.back();
    const auto [position, is_new] =
        modules_[module].positions.try_emplace(name, modules_[module].members.size());
    if (is_new) {
      variable =
          code.assign(name, concat("getattr(", variable, ", ", ir::string_literal(name), ")"));
      modules_[module].members.push_back(is_last ? Member{{name, role}, tensor, 0, variable}
                                                 : Member{{name}, {}, modules_.size(), variable});
    }
    const Member found = modules_[module].members[position->second];
    if (is_new && !is_last) modules_.emplace_back();
    if (name == "training" || is_last != found.tensor.defined()) {
      code.fail(damaged(concat("the name ", printable(path), " clashes with another")));
      break;
    }
    module = found.module;
    variable = found.variable;
  }
  return variable;
}

std::string ModuleTree::declarations() const {
  std::string text;
  for (size_t module = modules_.size(); module-- > 0;) {
    std::string parameters, buffers, annotations;
    for (const Member& member : modules_[module].members) {
      const std::string name = ir::string_literal(member.field.name);
      if (member.field.role != Role::kAttribute)
        (member.field.role == Role::kBuffer ? buffers : parameters) += name + ", ";
      annotations += concat(
          "  __annotations__[", name, "] = ",
          member.tensor.defined() ? "Tensor" : concat(kCodePrefix, class_name(member.module)),
          '\n');
    }
    text += concat("class ", class_name(module), "(Module):\n  __parameters__ = [", parameters,
                   "]\n  __buffers__ = [", buffers, "]\n  __annotations__ = []\n", annotations,
                   "  __annotations__[\"training\"] = bool\n");
  }
  return text;
}

absl::StatusOr<Value> ModuleTree::instantiate(ir::Compiler& compiler) const {
  std::vector<Value> objects(modules_.size());
  for (size_t module = modules_.size(); module-- > 0;) {
    SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr type,
                            compiler.parse_type(concat(kCodePrefix, class_name(module))));
    objects[module] = ir::make_object(type);
    std::vector<Value>& slots = objects[module].as_object()->slots;
    slots.clear();
    for (const Member& member : modules_[module].members)
      slots.push_back(member.tensor.defined() ? Value(member.tensor) : objects[member.module]);
    slots.emplace_back(false);  // The mode is fixed in the graph, so nothing reads `training`.
    if (slots.size() != type->fields.size()) return damaged("a weight has an impossible name");
  }
  return objects[0];
}

}  // namespace sconce::archive::exported
