// Paths such as "layers.0.weight". Internal.
#ifndef SCONCE_RUNTIME_LOAD_ATTRIBUTE_PATH_H_
#define SCONCE_RUNTIME_LOAD_ATTRIBUTE_PATH_H_

#include <string_view>
#include <utility>

#include "sconce/ir/value.h"

namespace sconce::internal {

// The object that has the last attribute of `path`, and that attribute's name. The object is null
// if the path leads nowhere before then.
inline std::pair<const Value*, std::string_view> find_owner(const Value& root,
                                                            std::string_view path) {
  const Value* owner = &root;
  // A name can itself contain a dot, so the whole of the rest is tried first.
  for (size_t dot = 0; owner != nullptr && owner->find(path) == nullptr &&
                       (dot = path.find('.')) != std::string_view::npos;) {
    owner = owner->find(path.substr(0, dot));
    path.remove_prefix(dot + 1);
  }
  return {owner != nullptr && owner->is_object() ? owner : nullptr, path};
}

inline const Value* find_attribute(const Value& root, std::string_view path) {
  const auto [owner, name] = find_owner(root, path);
  return owner == nullptr ? nullptr : owner->find(name);
}

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_ATTRIBUTE_PATH_H_
