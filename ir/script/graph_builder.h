// Appends typed nodes to a function's graph.
#ifndef SCONCE_IR_SCRIPT_GRAPH_BUILDER_H_
#define SCONCE_IR_SCRIPT_GRAPH_BUILDER_H_

#include <map>
#include <string_view>
#include <vector>

#include "sconce/ir/graph.h"
#include "sconce/ir/script/definitions.h"
#include "sconce/ir/script/overloads.h"

namespace sconce::ir {

// Unimplemented means that the code may be valid but this runtime cannot do it; the caller turns
// that into a trap. A missing operator's message is its name alone.
class GraphBuilder {
 public:
  GraphBuilder(Definitions& definitions, Function& function)
      : definitions_(definitions), function_(function), block_(&function.body) {}

  // Returns the block that was current.
  Block* set_block(Block* block) { return std::exchange(block_, block); }
  void set_line(int line) { line_ = line; }
  int line() const { return line_; }

  TypePtr type(ValueId value) const;
  Argument argument(ValueId value) const { return {value, type(value)}; }
  ValueId add_value(TypePtr type);
  const Value* constant_of(ValueId value) const;  // Null unless it is a constant.

  // The reference lasts until the next node is added.
  Node& add_node(NodeKind kind, std::vector<ValueId> inputs, const std::vector<TypePtr>& results);
  ValueId add(NodeKind kind, std::vector<ValueId> inputs, const TypePtr& result);

  ValueId constant(const Value& value, TypePtr type = nullptr);
  ValueId cast(ValueId value, const TypePtr& type);
  absl::StatusOr<ValueId> container(NodeKind kind, std::vector<ValueId> items, const TypePtr& type);
  absl::StatusOr<ValueId> tuple(std::vector<ValueId> items);
  absl::StatusOr<std::vector<ValueId>> unpack(ValueId sequence, size_t count);
  absl::StatusOr<ValueId> tuple_item(ValueId tuple, ValueId index);

  // An operator's several results come as a tuple, and none as None.
  absl::StatusOr<ValueId> call_operator(std::string_view name,
                                        absl::Span<const Argument> arguments);
  absl::StatusOr<ValueId> call_function(int number, absl::Span<const Argument> arguments);
  absl::StatusOr<ValueId> call_method(std::string_view name, absl::Span<const Argument> arguments);

  // `value` as a `wanted`, through the conversions that a call would make.
  absl::StatusOr<ValueId> coerce(ValueId value, const TypePtr& wanted);

  // One value for each of the schema's parameters.
  absl::StatusOr<std::vector<ValueId>> bind(const Schema& schema,
                                            absl::Span<const Argument> arguments);

 private:
  absl::StatusOr<std::vector<ValueId>> inputs_for(const Match& match,
                                                  absl::Span<const Argument> arguments);
  absl::StatusOr<ValueId> convert(Conversion conversion, const Parameter& parameter,
                                  absl::Span<const Argument> from_here);
  ValueId fold_list(ValueId list);

  Definitions& definitions_;
  Function& function_;
  Block* block_;
  int line_ = 0;
  std::map<ValueId, Value> constants_;
  std::map<ValueId, std::vector<ValueId>> items_;  // Of lists and tuples, as they were made.
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_GRAPH_BUILDER_H_
