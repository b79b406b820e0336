// The classes and functions of an archive's source, resolved on demand.
#ifndef SCONCE_IR_SCRIPT_DEFINITIONS_H_
#define SCONCE_IR_SCRIPT_DEFINITIONS_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/graph.h"
#include "sconce/ir/script/code_budget.h"
#include "sconce/ir/script/syntax.h"

namespace sconce::ir {

class Definitions {
 public:
  // A class, named tuple, enum or interface.
  struct NamedType {
    TypePtr type;  // Null while it is being resolved.
    const Statement* syntax = nullptr;
    std::string file;
    std::vector<Value> enum_members;
    std::map<std::string_view, const Statement*> methods;
  };

  struct DeclaredFunction {
    Function function;  // Its body is empty until it is lowered.
    const Statement* syntax;
  };

  Definitions(Sources sources, const SchemaTable& schemas, int file_version, uint64_t max_size);

  CodeBudget& budget() { return budget_; }

  absl::StatusOr<TypePtr> resolve_type(const Expression& expression);
  absl::StatusOr<NamedType*> named_type(std::string_view qualified_name);

  // What a qualified name is declared as, or null if it is not.
  absl::StatusOr<const Statement*> find_declaration(std::string_view qualified_name);

  // These give a function's number, and declare it if it is new. Unknown ones are NotFound.
  absl::StatusOr<int> function(std::string_view qualified_name);
  absl::StatusOr<int> method(const Type& owner, std::string_view name);

  // The same for an operator that is written in TorchScript. Unknown ones are Unimplemented.
  absl::StatusOr<int> scripted_operator(std::string_view name);
  bool has_operator(std::string_view name) const {
    return !overloads(name).empty() || schemas_.scripted(name) != nullptr;
  }

  // Type::find_field, but quick for a module with thousands of children too.
  int find_field(const TypePtr& owner, std::string_view name);

  // Early classes declare no fields: those are what __init__ stores. If `owner` is being worked out
  // that way, this adds a field to it and returns its slot. Otherwise it returns -1.
  int infer_field(const Type& owner, std::string_view name, const TypePtr& type);

  // The signature of a method of an interface, which has no function.
  absl::StatusOr<Schema> interface_method(const Type& interface, std::string_view name);

  // The value of a literal, a CONSTANTS entry, a device, an enum member or a container of those.
  absl::StatusOr<Value> evaluate_constant(const Expression& expression);

  std::vector<const Schema*> overloads(std::string_view name) const {
    return schemas_.overloads(name, file_version_);
  }

  // Both grow as names are resolved, and keep their elements in place.
  std::deque<DeclaredFunction>& functions() { return functions_; }
  const std::vector<NamedType*>& named_types() const { return resolved_; }

  const std::shared_ptr<const Sources>& sources() const { return sources_; }
  void set_constants(std::vector<Value> constants) { constants_ = std::move(constants); }

 private:
  struct ParsedFile {
    std::vector<Statement> statements;
    std::map<std::string_view, const Statement*> declarations;
  };

  struct FieldIndex {
    TypePtr owner;  // Keeps its address from being reused.
    size_t indexed = 0;
    std::map<std::string, int, std::less<>> slots;
  };

  absl::StatusOr<TypePtr> build_type(const Expression& expression);
  absl::StatusOr<TypePtr> subscripted_type(const Expression& expression);
  absl::StatusOr<TypePtr> build_named_type(std::string_view name, NamedType& named);
  absl::Status add_fields(const Statement& syntax, Type& type);
  absl::Status infer_fields(const NamedType& named);
  absl::Status add_enum_members(NamedType& named, const Ref<Type>& type);
  absl::StatusOr<Schema> signature_of(const Statement& syntax, const TypePtr& owner);
  absl::StatusOr<int> declare(std::string name, const Statement& syntax, std::string file,
                              const TypePtr& owner);
  absl::StatusOr<Value> constant_call(const Expression& call);
  absl::StatusOr<Value> constant_attribute(const Expression& attribute);

  std::shared_ptr<const Sources> sources_;
  const SchemaTable& schemas_;
  int file_version_;
  CodeBudget budget_;
  std::map<const Type*, FieldIndex> field_indices_;
  std::vector<Value> constants_;
  std::map<std::string, ParsedFile> files_;
  std::map<const ScriptedOperator*, std::vector<Statement>> operators_;
  std::map<std::string, NamedType, std::less<>> named_types_;
  std::vector<NamedType*> resolved_;
  std::map<std::string, int, std::less<>> function_numbers_;
  std::deque<DeclaredFunction> functions_;
  std::vector<const Type*> unfinished_;  // Classes whose fields are being inferred.
  int type_depth_ = 0;
};

// The strings of a class's member such as `__parameters__ = ["weight", ]`.
std::vector<std::string_view> listed_names(const Statement& class_syntax, std::string_view member);

// Puts "code/FILE:LINE: " before the message, unless it has a place already.
absl::Status at_source(const absl::Status& status, std::string_view file, int line);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_DEFINITIONS_H_
