// Turns expressions into nodes.
#ifndef SCONCE_IR_SCRIPT_EXPRESSION_LOWERING_H_
#define SCONCE_IR_SCRIPT_EXPRESSION_LOWERING_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/script/graph_builder.h"

namespace sconce::ir {

// What a name means: a value, or something that exists only while compiling.
struct Binding {
  ValueId value = -1;
  int function = -1;                   // _0 = __torch__.f
  const Statement* closure = nullptr;  // A nested def, for fork.
};

// The names that one block has assigned, inside those of the blocks around it.
struct Scope {
  const Scope* outer = nullptr;
  std::map<std::string_view, Binding> names;

  const Binding* find(std::string_view name) const;
};

class ExpressionLowering {
 public:
  ExpressionLowering(Definitions& definitions, GraphBuilder& graph, const Scope& scope)
      : definitions_(definitions), graph_(graph), scope_(scope) {}

  // `hint` is the type that is wanted, if known. It decides the type of a list or dict literal.
  absl::StatusOr<ValueId> lower(const Expression& expression, const TypePtr& hint = nullptr);

  // Also accepts the name of a function.
  absl::StatusOr<Binding> lower_binding(const Expression& expression, const TypePtr& hint);

  absl::Status set_attribute(ValueId object, std::string_view name, ValueId value);

 private:
  using Expressions = absl::Span<const Expression>;

  // The dotted name of `expression`, unless it starts with a variable.
  std::string global_name(const Expression& expression) const;

  absl::StatusOr<ValueId> literal_container(const Expression& expression, const TypePtr& hint);
  absl::StatusOr<ValueId> get_attribute(ValueId object, std::string_view name);
  absl::StatusOr<ValueId> subscript(const Expression& expression, const TypePtr& hint);
  absl::StatusOr<ValueId> tuple_slice(ValueId tuple, const Expression& slice);
  absl::StatusOr<ValueId> call(const Expression& expression, const TypePtr& hint);
  absl::StatusOr<ValueId> call_global(const std::string& name, const Expression& expression);
  absl::StatusOr<ValueId> call_declared(const std::string& name, Expressions given);
  absl::StatusOr<ValueId> typed_form(std::string_view name, Expressions given);
  absl::StatusOr<ValueId> is_instance(Expressions given);
  absl::StatusOr<ValueId> to_list(ValueId tensor, const TypePtr& type);
  absl::Status lower_arguments(Expressions given, std::vector<Argument>& arguments,
                               const Schema* callee = nullptr);

  Definitions& definitions_;
  GraphBuilder& graph_;
  const Scope& scope_;
};

// The operator that a callee such as "torch.add" or "ops.prim.min" spells, else "".
std::string operator_name(std::string_view callee);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_EXPRESSION_LOWERING_H_
