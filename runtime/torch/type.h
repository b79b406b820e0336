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

  bool operator==(const Type& other) const { return annotation_ == other.annotation_; }
  bool operator!=(const Type& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.str(); }

 private:
  std::string annotation_;
};

using TypePtr = std::shared_ptr<const Type>;

namespace bridge {
inline TypePtr type_named(std::string name) { return std::make_shared<Type>(std::move(name)); }
}  // namespace bridge

#define SCONCE_TYPE(Name, annotation)                               \
  struct Name {                                                     \
    static TypePtr get() { return bridge::type_named(annotation); } \
  };
SCONCE_TYPE(AnyType, "Any")
SCONCE_TYPE(BoolType, "bool")
SCONCE_TYPE(FloatType, "float")
SCONCE_TYPE(IntType, "int")
SCONCE_TYPE(StringType, "str")
SCONCE_TYPE(TensorType, "Tensor")
#undef SCONCE_TYPE

struct ListType {
  static TypePtr create(const TypePtr& item) {
    return bridge::type_named("List[" + item->annotation_str() + "]");
  }
  static TypePtr ofTensors() { return create(TensorType::get()); }
  static TypePtr ofInts() { return create(IntType::get()); }
  static TypePtr ofFloats() { return create(FloatType::get()); }
  static TypePtr ofStrings() { return create(StringType::get()); }
};

struct DictType {
  static TypePtr create(const TypePtr& key, const TypePtr& item) {
    return bridge::type_named("Dict[" + key->annotation_str() + ", " + item->annotation_str() +
                              "]");
  }
};

struct OptionalType {
  static TypePtr create(const TypePtr& item) {
    return bridge::type_named("Optional[" + item->annotation_str() + "]");
  }
};

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_TYPE_H_
