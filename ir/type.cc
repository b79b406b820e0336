#include "sconce/ir/type.h"

#include <algorithm>
#include <array>

#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

constexpr std::string_view kSimpleNames[] = {"Any",     "NoneType", "bool", "int",    "float",
                                             "complex", "number",   "str",  "Device", "Tensor"};

Ref<Type> make_type(TypeKind kind, std::vector<TypePtr> children = {}) {
  Ref<Type> type = make_ref<Type>();
  type->kind = kind;
  type->children = std::move(children);
  return type;
}

bool children_all(const Type& a, const Type& b, bool (*holds)(const Type&, const Type&)) {
  return std::equal(a.children.begin(), a.children.end(), b.children.begin(), b.children.end(),
                    [holds](const TypePtr& x, const TypePtr& y) { return holds(*x, *y); });
}

std::string subscripted(std::string_view name, const std::vector<TypePtr>& children) {
  std::vector<std::string> names;
  names.reserve(children.size());
  for (const TypePtr& child : children) names.push_back(to_string(*child));
  return concat(name, "[", names.empty() ? "()" : join(names, ", "), "]");
}

}  // namespace

int Type::find_field(std::string_view field_name) const {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name == field_name) return static_cast<int>(i);
  }
  return -1;
}

const TypePtr& simple_type(TypeKind kind) {
  static const auto* const types = [] {
    auto* all = new std::array<TypePtr, std::size(kSimpleNames)>;
    for (size_t i = 0; i < all->size(); ++i) (*all)[i] = make_type(static_cast<TypeKind>(i));
    return all;
  }();
  return (*types)[static_cast<size_t>(kind)];
}

TypePtr list_of(TypePtr element) { return make_type(TypeKind::kList, {std::move(element)}); }

TypePtr dict_of(TypePtr key, TypePtr value) {
  return make_type(TypeKind::kDict, {std::move(key), std::move(value)});
}

TypePtr tuple_of(std::vector<TypePtr> items) {
  return make_type(TypeKind::kTuple, std::move(items));
}

TypePtr future_of(TypePtr result) { return make_type(TypeKind::kFuture, {std::move(result)}); }

TypePtr optional_of(TypePtr type) {
  return union_of({std::move(type), simple_type(TypeKind::kNone)});
}

TypePtr union_of(const std::vector<TypePtr>& alternatives) {
  constexpr size_t kMostAlternatives = 64;  // Each is compared with every other.
  std::vector<TypePtr> kept;
  const auto keep = [&kept](const TypePtr& type) {
    const auto covers = [&type](const TypePtr& other) { return is_subtype(*type, *other); };
    if (std::any_of(kept.begin(), kept.end(), covers)) return;
    std::erase_if(kept, [&type](const TypePtr& other) { return is_subtype(*other, *type); });
    kept.push_back(type);
    if (kept.size() > kMostAlternatives) kept = {simple_type(TypeKind::kAny)};
  };
  for (const TypePtr& type : alternatives) {
    if (type->kind != TypeKind::kUnion) {
      keep(type);
      continue;
    }
    for (const TypePtr& child : type->children) keep(child);
  }
  if (kept.size() == 1) return kept[0];
  return make_type(TypeKind::kUnion, std::move(kept));
}

TypePtr named_type(TypeKind kind, std::string name) {
  Ref<Type> type = make_type(kind);
  type->name = std::move(name);
  return type;
}

TypePtr builtin_class(std::string name) {
  Ref<Type> type = make_type(TypeKind::kClass, {simple_type(TypeKind::kAny)});
  type->name = std::move(name);
  type->fields.push_back({"state"});
  return type;
}

bool is_builtin_class_name(std::string_view name) {
  return name.starts_with("__torch__.torch.classes.");
}

bool same_type(const Type& a, const Type& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind || a.name != b.name) return false;
  if (a.kind == TypeKind::kUnion) return is_subtype(a, b) && is_subtype(b, a);
  return !a.name.empty() || children_all(a, b, same_type);
}

bool is_subtype(const Type& from, const Type& to) {
  if (&from == &to || to.kind == TypeKind::kAny) return true;
  if (from.kind == TypeKind::kUnion) {
    return std::all_of(from.children.begin(), from.children.end(),
                       [&to](const TypePtr& type) { return is_subtype(*type, to); });
  }
  switch (to.kind) {
    case TypeKind::kUnion:
      return std::any_of(to.children.begin(), to.children.end(),
                         [&from](const TypePtr& type) { return is_subtype(from, *type); });
    case TypeKind::kNumber:
      return from.kind >= TypeKind::kInt && from.kind <= TypeKind::kNumber;
    case TypeKind::kInterface:  // A missing method is found when it is called.
      return from.kind == TypeKind::kClass || from.kind == TypeKind::kInterface;
    case TypeKind::kTuple:
    case TypeKind::kFuture:
      return from.kind == to.kind && children_all(from, to, is_subtype);
    default:
      return same_type(from, to);
  }
}

std::string to_string(const Type& type) {
  if (!type.name.empty()) return type.name;
  switch (type.kind) {
    case TypeKind::kList:
      return subscripted("List", type.children);
    case TypeKind::kDict:
      return subscripted("Dict", type.children);
    case TypeKind::kTuple:
      return subscripted("Tuple", type.children);
    case TypeKind::kFuture:
      return subscripted("Future", type.children);
    case TypeKind::kUnion: {
      std::vector<TypePtr> rest = type.children;
      std::erase(rest, simple_type(TypeKind::kNone));
      const bool is_optional = rest.size() == 1 && type.children.size() == 2;
      return is_optional ? subscripted("Optional", rest) : subscripted("Union", type.children);
    }
    default:
      return std::string(kSimpleNames[static_cast<size_t>(type.kind)]);
  }
}

}  // namespace sconce::ir
