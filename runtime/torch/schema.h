// What a method takes and gives.
#ifndef SCONCE_RUNTIME_TORCH_SCHEMA_H_
#define SCONCE_RUNTIME_TORCH_SCHEMA_H_

#include "sconce/runtime/torch/containers.h"

namespace c10 {

class SCONCE_TORCH_TAG Argument {
 public:
  Argument(std::string name, TypePtr type, optional<IValue> default_value = {})
      : name_(std::move(name)), type_(std::move(type)), default_value_(std::move(default_value)) {}

  const std::string& name() const { return name_; }
  const TypePtr& type() const { return type_; }
  const optional<IValue>& default_value() const { return default_value_; }

  friend std::ostream& operator<<(std::ostream& out, const Argument& argument) {
    out << *argument.type_ << (argument.name_.empty() ? "" : " ") << argument.name_;
    const optional<IValue>& given = argument.default_value_;
    if (!given) return out;
    return given->isString() ? out << '=' << std::quoted(given->toStringRef())
                             : out << '=' << *given;
  }

 private:
  std::string name_;
  TypePtr type_;
  optional<IValue> default_value_;
};

class SCONCE_TORCH_TAG FunctionSchema {
 public:
  FunctionSchema(std::string name, std::vector<Argument> arguments, std::vector<Argument> results)
      : name_(std::move(name)), arguments_(std::move(arguments)), results_(std::move(results)) {}

  const std::string& name() const { return name_; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  const std::vector<Argument>& returns() const { return results_; }
  optional<int> argumentIndexWithName(std::string_view wanted) const {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].name() == wanted) return static_cast<int>(i);
    }
    return nullopt;
  }

  friend std::ostream& operator<<(std::ostream& out, const FunctionSchema& schema) {
    const std::string results = Join(", ", schema.results_);
    const bool is_bare = schema.results_.size() == 1 && results[0] != '(';
    return out << schema.name_ << '(' << Join(", ", schema.arguments_) << ") -> "
               << (is_bare ? results : '(' + results + ')');
  }

 private:
  std::string name_;
  std::vector<Argument> arguments_;
  std::vector<Argument> results_;
};

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_SCHEMA_H_
