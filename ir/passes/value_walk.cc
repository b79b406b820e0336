#include "sconce/ir/passes/value_walk.h"

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/graph.h"

namespace sconce::ir {
namespace {

constexpr uint64_t kBytesPerCopy = 96;

bool has_children(const Value& value) {
  return value.is_list() || value.is_tuple() || value.is_dict() || value.is_object() ||
         value.as_future() != nullptr;
}

// Only these can be or hold a tensor, a device or an object.
bool matters(const Value& value) {
  return value.is_tensor() || value.is_device() || has_children(value);
}

absl::Status too_deep(const Site& site) {
  return resource_exhausted("the value at ", site.path.substr(0, 80), " nests more than ",
                            kMaxValueDepth, " deep");
}

// Every site inside copies its parent's path, so a long key must not be multiplied.
std::string shortened(std::string path) {
  constexpr size_t kLongestPath = 2048;
  return path.size() <= kLongestPath ? path : path.substr(0, kLongestPath) + "...";
}

using Step = absl::FunctionRef<absl::Status(Value& child, const Site& site)>;

absl::Status for_each_slot(Object& object, const Site& site, Step step) {
  for (size_t i = 0; i < object.slots.size(); ++i) {
    if (!matters(object.slots[i])) continue;
    const Field& field = object.type->fields[i];
    const std::string path =
        site.path.empty() ? field.name : shortened(concat(site.path, ".", field.name));
    SCONCE_RETURN_IF_ERROR(step(object.slots[i], {path, field.role, site.is_constant,
                                                  site.is_slot && object.type->is_module}));
  }
  if (!object.pending_state) return absl::OkStatus();
  return step(*object.pending_state,
              {concat(site.path, "(state)"), Field::Role::kAttribute, site.is_constant});
}

// Calls `step` on each child that matters. A dict's are in `entries`, since keys cannot be changed
// in place.
absl::Status for_each_child(const Value& parent, std::vector<std::pair<Value, Value>>& entries,
                            const Site& site, Step step) {
  const auto inside = [&](Value& child, const Value& key) {
    if (!matters(child)) return absl::OkStatus();
    return step(child, {shortened(concat(site.path, "[", key, "]")), Field::Role::kAttribute,
                        site.is_constant});
  };
  if (parent.is_object()) return for_each_slot(*parent.as_object(), site, step);
  if (parent.as_future() != nullptr) return inside(parent.as_future()->result, "result");
  for (auto& [key, item] : entries) {
    SCONCE_RETURN_IF_ERROR(inside(item, key));
    SCONCE_RETURN_IF_ERROR(inside(key, "key"));
  }
  if (parent.is_dict()) return absl::OkStatus();
  std::vector<Value>& items = parent.is_list() ? parent.as_list()->items : parent.as_tuple()->items;
  for (size_t i = 0; i < items.size(); ++i) SCONCE_RETURN_IF_ERROR(inside(items[i], i));
  return absl::OkStatus();
}

std::vector<std::pair<Value, Value>> entries_of(const Value& value) {
  return {value.entries().begin(), value.entries().end()};
}

Value shallow_copy(const Value& value) {
  if (value.is_list()) return make_ref<List>(*value.as_list());
  if (value.is_tuple()) return make_ref<Tuple>(*value.as_tuple());
  if (value.is_dict()) return make_ref<Dict>(*value.as_dict());
  if (value.is_object()) return make_ref<Object>(*value.as_object());
  return make_ref<Future>(*value.as_future());
}

// These take a Code or a const Code, and hand `step` its values with the same constness.
template <typename B, typename F>
absl::Status for_each_constant_node(B& block, const Function& function, F step) {
  for (auto& node : block.nodes) {
    // A device that stands by itself is code, not data: see remap_devices.
    if (node.kind == NodeKind::kConstant && matters(node.constant) && !node.constant.is_device()) {
      SCONCE_RETURN_IF_ERROR(step(node.constant, constant_site(function, node.line)));
    }
    for (auto& inner : node.blocks) {
      SCONCE_RETURN_IF_ERROR(for_each_constant_node(inner, function, step));
    }
  }
  return absl::OkStatus();
}

template <typename C, typename F>
absl::Status for_each_used_constant(C& code, F step) {
  const auto site = [](std::string path) {
    return Site{std::move(path), Field::Role::kAttribute, true};
  };
  for (auto& function : code.functions) {
    for (auto& parameter : function.schema.parameters) {
      if (!parameter.default_value || !matters(*parameter.default_value)) continue;
      SCONCE_RETURN_IF_ERROR(
          step(*parameter.default_value, site(concat("the default of ", parameter.name, " in ",
                                                     short_name(function.schema.name, 2)))));
    }
    SCONCE_RETURN_IF_ERROR(for_each_constant_node(function.body, function, step));
  }
  for (auto& [class_name, definition] : code.classes) {
    for (auto& [name, value] : definition.constants) {
      if (!matters(value)) continue;
      SCONCE_RETURN_IF_ERROR(step(value, site(concat(short_name(class_name), ".", name))));
    }
  }
  return absl::OkStatus();
}

// Adds the entries of CONSTANTS that only the code behind a trap uses, and keeps the others in step
// with their uses.
template <typename C, typename F>
absl::Status for_each_constant(C& code, F step) {
  std::unordered_map<const void*, Value> used;
  SCONCE_RETURN_IF_ERROR(for_each_used_constant(code, [&](auto& value, const Site& site) {
    const void* identity = value.identity();
    absl::Status status = step(value, site);
    if (identity != nullptr) used[identity] = value;
    return status;
  }));
  for (size_t i = 0; i < code.constants.size(); ++i) {
    auto& value = code.constants[i];
    if (const auto known = used.find(value.identity()); known != used.end()) {
      if constexpr (!std::is_const_v<C>) value = known->second;
    } else if (matters(value)) {
      SCONCE_RETURN_IF_ERROR(
          step(value, {concat("CONSTANTS.c", i), Field::Role::kAttribute, true}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValueVisitor::walk(const Value& value, const Site& site, Visit visit, int depth) {
  if (!has_children(value)) return visit(value, site);
  if (depth > kMaxValueDepth) return too_deep(site);
  const bool has_one_holder =
      depth > 0 && static_cast<const RefCounted*>(value.identity())->is_unique();
  if (!has_one_holder && !seen_.insert(value.identity()).second) return absl::OkStatus();
  std::vector<std::pair<Value, Value>> entries = entries_of(value);
  SCONCE_RETURN_IF_ERROR(for_each_child(value, entries, site, [&](Value& child, const Site& at) {
    return walk(child, at, visit, depth + 1);
  }));
  return visit(value, site);
}

absl::StatusOr<Value> ValueRewriter::rewrite(const Value& value, const Site& site, Replace replace,
                                             int depth) {
  if (value.is_device()) return replace(value, site);
  if (value.is_tensor()) {
    SCONCE_ASSIGN_OR_RETURN(Value replaced, replace(value, site));
    return copies_.try_emplace(value.identity(), std::move(replaced)).first->second;
  }
  if (!has_children(value)) return value;
  if (depth > kMaxValueDepth) return too_deep(site);
  if (const auto known = copies_.find(value.identity()); known != copies_.end()) {
    return known->second;
  }
  SCONCE_RETURN_IF_ERROR(growth_.add(kBytesPerCopy + value.items().size() * sizeof(Value)));
  Value copy = copies_[value.identity()] = shallow_copy(value);
  std::vector<std::pair<Value, Value>> entries = entries_of(value);
  SCONCE_RETURN_IF_ERROR(for_each_child(copy, entries, site, [&](Value& child, const Site& at) {
    SCONCE_ASSIGN_OR_RETURN(child, rewrite(child, at, replace, depth + 1));
    return absl::OkStatus();
  }));
  if (Dict* dict = copy.as_dict()) {
    dict->clear();
    for (auto& [key, item] : entries) dict->set(std::move(key), std::move(item));
  }
  return copy;
}

Site root_site() { return {"", Field::Role::kAttribute, false, true}; }

Site constant_site(const Function& function, int line) {
  return {concat(short_name(function.schema.name, 2), " (code/", function.file, ":", line, ")"),
          Field::Role::kAttribute, true};
}

absl::Status walk_program(const Program& program, ValueVisitor::Visit visit) {
  ValueVisitor visitor;
  SCONCE_RETURN_IF_ERROR(visitor.walk(program.root, root_site(), visit));
  return for_each_constant(*program.code, [&](const Value& value, const Site& site) {
    return visitor.walk(value, site, visit);
  });
}

absl::StatusOr<Program> rewrite_program(const Program& program, ValueRewriter::Replace replace) {
  ValueRewriter rewriter;
  Program result = program;
  SCONCE_ASSIGN_OR_RETURN(result.root, rewriter.rewrite(program.root, root_site(), replace));
  const auto code = std::make_shared<Code>(*program.code);
  SCONCE_RETURN_IF_ERROR(for_each_constant(*code, [&](Value& value, const Site& site) {
    SCONCE_ASSIGN_OR_RETURN(value, rewriter.rewrite(value, site, replace));
    return absl::OkStatus();
  }));
  result.code = code;
  return result;
}

}  // namespace sconce::ir
