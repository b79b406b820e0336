// The static types of TorchScript. Internal.
#ifndef SCONCE_IR_TYPE_H_
#define SCONCE_IR_TYPE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/devices/ref.h"

namespace sconce::ir {

enum class TypeKind : uint8_t {
  kAny,
  kNone,
  kBool,
  kInt,
  kFloat,
  kComplex,
  kNumber,
  kString,
  kDevice,
  kTensor,
  kList,    // children: the element.
  kDict,    // children: the key and the value.
  kTuple,   // children: the items. A named tuple also has a name and fields.
  kUnion,   // children: two or more alternatives. Optional[T] is the union of T and None.
  kFuture,  // children: the result. Await[T] is one too.
  kClass,   // children: the attributes' types, in slot order, beside their fields.
  kInterface,
  kEnum,      // children: the type of the members' values.
  kOpaque,    // A type that only has a name, such as Generator.
  kVariable,  // In a schema: stands for any one type.
};

struct Field {
  enum class Role : uint8_t { kAttribute, kParameter, kBuffer };
  std::string name;
  Role role = Role::kAttribute;
};

struct Type;
using TypePtr = Ref<const Type>;

// Immutable once shared. Classes, interfaces and enums are the same type if their names are equal.
struct Type final : RefCounted {
  TypeKind kind = TypeKind::kAny;
  std::vector<TypePtr> children;
  std::string name;
  std::vector<Field> fields;
  bool is_module = false;

  // The position of the field with this name, or -1.
  int find_field(std::string_view field_name) const;
};

// One of the kinds from kAny to kTensor.
const TypePtr& simple_type(TypeKind kind);

TypePtr list_of(TypePtr element);
TypePtr dict_of(TypePtr key, TypePtr value);
TypePtr tuple_of(std::vector<TypePtr> items);
TypePtr future_of(TypePtr result);
TypePtr optional_of(TypePtr type);
// Flattens unions and drops repeats; a single alternative is returned as it is.
TypePtr union_of(const std::vector<TypePtr>& alternatives);
TypePtr named_type(TypeKind kind, std::string name);

// A class that the runtime supplies, under "__torch__.torch.classes.". Its one slot holds its
// state, as files store it.
TypePtr builtin_class(std::string name);
bool is_builtin_class_name(std::string_view name);

bool same_type(const Type& a, const Type& b);

// Whether a value of type `from` can stand, unchanged, where `to` is wanted.
bool is_subtype(const Type& from, const Type& to);

// As TorchScript prints it: "Dict[str, Optional[Tensor]]".
std::string to_string(const Type& type);

}  // namespace sconce::ir

#endif  // SCONCE_IR_TYPE_H_
