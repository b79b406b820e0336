#include "sconce/runtime/load/module_tree.h"

#include <set>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::internal {

bool is_module(const Value& value) {
  return value.is_object() && value.as_object()->type->is_module;
}

std::string joined_path(std::string_view path, std::string_view name) {
  return concat(path, path.empty() || name.empty() ? "" : ".", name);
}

Named<Value> module_tree(const Value& root) {
  Named<Value> modules;
  Named<Value> waiting = {{"", root}};
  std::set<const void*> seen;
  while (!waiting.empty()) {
    const auto [path, value] = std::move(waiting.back());
    waiting.pop_back();
    if (!is_module(value) || !seen.insert(value.identity()).second) continue;
    modules.emplace_back(path, value);
    const ir::Object& object = *value.as_object();
    for (size_t i = object.slots.size(); i-- > 0;) {
      if (!is_module(object.slots[i])) continue;
      waiting.emplace_back(joined_path(path, object.type->fields[i].name), object.slots[i]);
    }
  }
  return modules;
}

}  // namespace sconce::internal
