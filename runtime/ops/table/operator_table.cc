#include "sconce/runtime/ops/table/operator_table.h"

#include <algorithm>
#include <climits>

#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/table/parts.h"

namespace sconce::internal {
namespace {

// An override for this very overload wins over one for the whole name.
Operator::Function find_override(const DefinitionIndex& overrides, const ir::Schema& schema) {
  Operator::Function found = nullptr;
  for (const ops::OpDef* candidate : overrides.named(schema.name)) {
    if (candidate->schema == concat(schema.name, ".", schema.overload)) return candidate->invoke;
    if (candidate->schema == schema.name) found = candidate->invoke;
  }
  return found;
}

}  // namespace

const Operator* find_custom_method(const Value& object, std::string_view name) {
  const std::string& type = object.as_object()->type->name;
  if (!ir::is_builtin_class_name(type)) return nullptr;
  for (const ir::Schema* schema :
       OperatorTable::instance().overloads(concat("classes::", name), INT_MAX)) {
    const auto* method = static_cast<const Operator*>(schema);
    if (method->custom && !method->parameters.empty() && method->parameters[0].type->name == type)
      return method;
  }
  return nullptr;
}

OperatorTable& OperatorTable::instance() {
  static auto* const table = new OperatorTable;
  return *table;
}

OperatorTable::OperatorTable()
    : definitions_(linked_parts().operators),
      sparse_overrides_(linked_parts().sparse_overrides),
      quantized_overrides_(linked_parts().quantized_overrides) {}

std::vector<const ir::Schema*> OperatorTable::overloads(std::string_view name,
                                                        int file_version) const {
  const std::lock_guard lock(mutex_);
  std::vector<const ir::Schema*> schemas;
  for (const Operator* candidate : find(std::string(name))) {
    if (candidate->below_version == 0 || file_version < candidate->below_version) {
      schemas.push_back(candidate);
    }
  }
  return schemas;
}

const ir::ScriptedOperator* OperatorTable::scripted(std::string_view name) const {
  if (linked_parts().scripted_operators == nullptr) return nullptr;
  const ops::ScriptedOperators& all = linked_parts().scripted_operators();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

absl::Status OperatorTable::add(Operator custom) {
  const std::lock_guard lock(mutex_);
  for (const Operator* other : find(custom.name)) {
    if (other->custom && other->overload == custom.overload) {
      return make_error(absl::StatusCode::kAlreadyExists,
                        {ir::signature(*other),
                         " is registered already; give this one another "
                         "overload name, as in ",
                         custom.name, ".other"});
    }
  }
  Operators& overloads = by_name_[custom.name];
  const auto is_custom = [](const Operator* other) { return static_cast<bool>(other->custom); };
  overloads.insert(std::find_if_not(overloads.begin(), overloads.end(), is_custom),
                   &operators_.emplace_back(std::move(custom)));
  return absl::OkStatus();
}

const OperatorTable::Operators& OperatorTable::find(const std::string& name) const {
  if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
  Operators found;
  add_defined(name, found);
  add_derived(name, found);
  // Unknown names are not kept, so files cannot make the table grow.
  static const auto* const none = new Operators;
  if (found.empty()) return *none;
  std::stable_partition(found.begin(), found.end(),
                        [](const Operator* candidate) { return candidate->below_version > 0; });
  return by_name_[name] = std::move(found);
}

void OperatorTable::add_defined(const std::string& name, Operators& out) const {
  for (const ops::OpDef* definition : definitions_.named(name)) {
    if (definition->alias_of != nullptr) {
      const Operators& targets = find(definition->alias_of);
      out.insert(out.end(), targets.begin(), targets.end());
      continue;
    }
    // A test parses every built-in schema.
    absl::StatusOr<ir::Schema> schema = ir::parse_schema(definition->schema);
    if (!schema.ok()) continue;
    Operator& defined = operators_.emplace_back(Operator{*std::move(schema)});
    defined.function = definition->invoke;
    defined.below_version = definition->below_version;
    defined.sees = definition->sees;
    const auto generator = std::ranges::find(defined.parameters, "generator", &ir::Parameter::name);
    if (generator != defined.parameters.end())
      defined.generator_at = static_cast<int>(generator - defined.parameters.begin());
    defined.for_sparse = find_override(sparse_overrides_, defined);
    defined.for_quantized = find_override(quantized_overrides_, defined);
    out.push_back(&defined);
  }
}

void OperatorTable::add_derived(const std::string& name, Operators& out) const {
  const auto derive_all = [&](Operators bases, Operator::Variant variant) {
    for (const Operator* base : bases) {
      std::optional<Operator> derived = derive(*base, variant);
      if (derived) out.push_back(&operators_.emplace_back(*std::move(derived)));
    }
  };
  if (name.ends_with("_") && !name.ends_with("__")) {
    const std::string base = name.substr(0, name.size() - 1);
    for (const ops::OpDef* definition : definitions_.named(base)) {
      // An alias shares the in-place forms that were written by hand, too.
      if (definition->alias_of != nullptr) add_defined(concat(definition->alias_of, "_"), out);
    }
    derive_all(find(base), Operator::Variant::kInPlace);
  }
  constexpr std::string_view kCopy = "_copy";
  if (name.ends_with(kCopy) && out.empty()) {
    Operators views;
    add_defined(name.substr(0, name.size() - kCopy.size()), views);
    derive_all(views, Operator::Variant::kCopy);
  }
  Operators own = out;
  std::erase_if(own, [&name](const Operator* candidate) { return candidate->name != name; });
  derive_all(own, Operator::Variant::kOut);
}

}  // namespace sconce::internal
