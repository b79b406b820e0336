// The TorchScript types that IValue::type() gives and generic containers take.
#ifndef SCONCE_RUNTIME_TORCH_TYPE_H_
#define SCONCE_RUNTIME_TORCH_TYPE_H_

#include "sconce/runtime/torch/utilities.h"

namespace c10 {

class QualifiedName {
 public:
  explicit QualifiedName(std::string whole) : whole_(std::move(whole)) {}

  const std::string& qualifiedName() const { return whole_; }
  std::string name() const { return whole_.substr(whole_.rfind('.') + 1); }

 private:
  std::string whole_;
};

class Type;

enum class TypeKind {
  AnyType,
  NoneType,
  BoolType,
  IntType,
  FloatType,
  ComplexType,
  NumberType,
  StringType,
  DeviceObjType,
  TensorType,
  ListType,
  DictType,
  TupleType,
  OptionalType,
  UnionType,
  FutureType,
  ClassType
};

using TypePtr = std::shared_ptr<const Type>;

class Type {
 public:
  explicit Type(std::string annotation) : annotation_(std::move(annotation)) {}

  // As Python code has it: "List[Optional[int]]".
  std::string annotation_str() const { return annotation_; }
  std::string repr_str() const { return annotation_; }
  optional<QualifiedName> name() const { return QualifiedName(annotation_); }

  // As a schema has it: "int?[]".
  std::string str() const {
    std::string text;
    std::vector<const char*> closers;
    for (size_t at = 0; at < annotation_.size();) {
      const size_t mark = std::min(annotation_.find_first_of("[], ", at), annotation_.size());
      const std::string word = annotation_.substr(at, mark - at);
      if (mark == annotation_.size() || annotation_[mark] != '[') {
        text += word;
      } else if (word == "List" || word == "Optional") {
        closers.push_back(word == "List" ? "[]" : "?");
      } else {
        text += word == "Tuple" ? "(" : word + "(";
        closers.push_back(")");
      }
      if (annotation_[mark] == ',' || annotation_[mark] == ' ') text += annotation_[mark];
      if (annotation_[mark] == ']' && !closers.empty()) {
        text += closers.back();
        closers.pop_back();
      }
      at = mark + 1;
    }
    return text;
  }

  // Whatever a model's code names is a ClassType, be it a class, an enum or a named tuple.
  TypeKind kind() const {
    constexpr std::string_view kNames[] = {
        "Any",    "NoneType", "bool", "int",  "float", "complex",  "number", "str",
        "Device", "Tensor",   "List", "Dict", "Tuple", "Optional", "Union",  "Future"};
    const std::string head = annotation_.substr(0, annotation_.find('['));
    return static_cast<TypeKind>(std::find(std::begin(kNames), std::end(kNames), head) -
                                 std::begin(kNames));
  }

  std::vector<TypePtr> containedTypes() const {
    std::vector<TypePtr> parts;
    size_t start = annotation_.find('[') + 1;
    for (size_t at = start, depth = 1; start > 0 && at < annotation_.size(); ++at) {
      depth += annotation_[at] == '[' ? 1 : 0;
      depth -= annotation_[at] == ']' ? 1 : 0;
      if (depth > (annotation_[at] == ',' ? 1 : 0)) continue;
      const std::string part = annotation_.substr(start, at - start);
      if (!part.empty() && part != "()") parts.push_back(std::make_shared<Type>(part));
      start = at + 2;
    }
    return parts;
  }

  // Null for another kind.
  template <typename T>
  std::shared_ptr<T> cast() const {
    return kind() == T::Kind ? std::make_shared<T>(annotation_) : nullptr;
  }
  template <typename T>
  std::shared_ptr<T> expect() const {
    TORCH_CHECK(kind() == T::Kind, annotation_, " is another kind of type");
    return cast<T>();
  }

  bool operator==(const Type& other) const { return annotation_ == other.annotation_; }
  bool operator!=(const Type& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.str(); }

 private:
  std::string annotation_;
};

namespace bridge {
inline TypePtr type_named(std::string name) { return std::make_shared<Type>(std::move(name)); }

template <TypeKind kKind>
struct TypeOfKind : Type {
  using Type::Type;
  static constexpr TypeKind Kind = kKind;
};

}  // namespace bridge

#define SCONCE_TYPE(Name, annotation)                                 \
  struct SCONCE_TORCH_TAG Name : bridge::TypeOfKind<TypeKind::Name> { \
    using TypeOfKind::TypeOfKind;                                     \
    static TypePtr get() { return bridge::type_named(annotation); }   \
  };
SCONCE_TYPE(AnyType, "Any")
SCONCE_TYPE(NoneType, "NoneType")
SCONCE_TYPE(BoolType, "bool")
SCONCE_TYPE(IntType, "int")
SCONCE_TYPE(FloatType, "float")
SCONCE_TYPE(NumberType, "number")
SCONCE_TYPE(StringType, "str")
SCONCE_TYPE(DeviceObjType, "Device")
SCONCE_TYPE(TensorType, "Tensor")
#undef SCONCE_TYPE

struct SCONCE_TORCH_TAG TupleType : bridge::TypeOfKind<TypeKind::TupleType> {
  using TypeOfKind::TypeOfKind;
  std::vector<TypePtr> elements() const { return containedTypes(); }
};

struct ListType : bridge::TypeOfKind<TypeKind::ListType> {
  using TypeOfKind::TypeOfKind;
  TypePtr getElementType() const { return containedTypes().at(0); }
  static TypePtr create(const TypePtr& item) {
    return bridge::type_named("List[" + item->annotation_str() + "]");
  }
  static TypePtr ofTensors() { return create(TensorType::get()); }
  static TypePtr ofInts() { return create(IntType::get()); }
  static TypePtr ofFloats() { return create(FloatType::get()); }
  static TypePtr ofStrings() { return create(StringType::get()); }
};

struct DictType : bridge::TypeOfKind<TypeKind::DictType> {
  using TypeOfKind::TypeOfKind;
  TypePtr getKeyType() const { return containedTypes().at(0); }
  TypePtr getValueType() const { return containedTypes().at(1); }
  static TypePtr create(const TypePtr& key, const TypePtr& item) {
    return bridge::type_named("Dict[" + key->annotation_str() + ", " + item->annotation_str() +
                              "]");
  }
};

struct OptionalType : bridge::TypeOfKind<TypeKind::OptionalType> {
  using TypeOfKind::TypeOfKind;
  TypePtr getElementType() const { return containedTypes().at(0); }
  static TypePtr create(const TypePtr& item) {
    return bridge::type_named("Optional[" + item->annotation_str() + "]");
  }
};

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_TYPE_H_
