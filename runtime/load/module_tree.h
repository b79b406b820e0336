// The modules under a module. Internal.
#ifndef SCONCE_RUNTIME_LOAD_MODULE_TREE_H_
#define SCONCE_RUNTIME_LOAD_MODULE_TREE_H_

#include <string>
#include <string_view>

#include "sconce/runtime/named.h"

namespace sconce::internal {

bool is_module(const Value& value);

// With a dot between them, unless one is empty.
std::string joined_path(std::string_view path, std::string_view name);

// `root` and the modules under it, parents first, each once.
Named<Value> module_tree(const Value& root);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_MODULE_TREE_H_
