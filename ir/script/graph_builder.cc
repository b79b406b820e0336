#include "sconce/ir/script/graph_builder.h"

#include <algorithm>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::ir {
namespace {

constexpr uint64_t kUnitsOfANode = 8;

absl::Status no_match(std::string_view name, absl::Span<const Argument> arguments) {
  std::vector<std::string> types;
  for (const Argument& argument : arguments) {
    types.push_back(concat(argument.keyword, argument.keyword.empty() ? "" : "=", *argument.type));
  }
  return unimplemented(name, "(", join(types, ", "), ")");
}

}  // namespace

// Whoever asks for a type may walk all of it.
TypePtr GraphBuilder::type(ValueId value) const {
  definitions_.budget().spend_on(*function_.types[value]);
  return function_.types[value];
}

ValueId GraphBuilder::add_value(TypePtr type) {
  definitions_.budget().spend(1);
  definitions_.budget().spend_on(*type);
  return function_.add_value(std::move(type));
}

const Value* GraphBuilder::constant_of(ValueId value) const {
  const auto found = constants_.find(value);
  return found == constants_.end() ? nullptr : &found->second;
}

Node& GraphBuilder::add_node(NodeKind kind, std::vector<ValueId> inputs,
                             const std::vector<TypePtr>& results) {
  definitions_.budget().spend(kUnitsOfANode + inputs.size());
  Node& node = block_->nodes.emplace_back(Node{kind, line_, 0, std::move(inputs)});
  for (const TypePtr& result : results) node.outputs.push_back(add_value(result));
  return node;
}

ValueId GraphBuilder::add(NodeKind kind, std::vector<ValueId> inputs, const TypePtr& result) {
  return add_node(kind, std::move(inputs), {result}).outputs[0];
}

ValueId GraphBuilder::constant(const Value& value, TypePtr type) {
  Node& node = add_node(NodeKind::kConstant, {}, {type ? std::move(type) : type_of(value)});
  node.constant = value;
  constants_[node.outputs[0]] = value;
  return node.outputs[0];
}

ValueId GraphBuilder::cast(ValueId value, const TypePtr& wanted) {
  if (same_type(*type(value), *wanted)) return value;
  if (const Value* known = constant_of(value); known != nullptr && known->is_none()) {
    return constant(Value(), wanted);
  }
  return add(NodeKind::kCast, {value}, wanted);
}

absl::StatusOr<ValueId> GraphBuilder::container(NodeKind kind, std::vector<ValueId> items,
                                                const TypePtr& type) {
  const ValueId result = add(kind, items, type);
  SCONCE_RETURN_IF_ERROR(definitions_.budget().status());
  items_[result] = std::move(items);
  return result;
}

absl::StatusOr<ValueId> GraphBuilder::tuple(std::vector<ValueId> items) {
  std::vector<TypePtr> types;
  types.reserve(items.size());
  for (const ValueId item : items) types.push_back(type(item));
  return container(NodeKind::kMakeTuple, std::move(items), tuple_of(std::move(types)));
}

absl::StatusOr<std::vector<ValueId>> GraphBuilder::unpack(ValueId sequence, size_t count) {
  const TypePtr whole = type(sequence);
  if (whole->kind == TypeKind::kList) {
    return add_node(NodeKind::kUnpack, {sequence}, {count, whole->children[0]}).outputs;
  }
  if (whole->kind != TypeKind::kTuple || whole->children.size() != count) {
    return unimplemented("unpacking ", *whole, " into ", count, " values");
  }
  const auto known = items_.find(sequence);
  if (known == items_.end())
    return add_node(NodeKind::kUnpack, {sequence}, whole->children).outputs;
  std::vector<ValueId> items = known->second;
  for (size_t i = 0; i < count; ++i) items[i] = cast(items[i], whole->children[i]);
  return items;
}

absl::StatusOr<ValueId> GraphBuilder::tuple_item(ValueId tuple, ValueId index) {
  const std::vector<TypePtr> types = type(tuple)->children;
  SCONCE_ASSIGN_OR_RETURN(index, coerce(index, simple_type(TypeKind::kInt)));
  const Value* known = constant_of(index);
  const int64_t size = std::ssize(types);
  const int64_t at = known == nullptr ? size : known->as_int() + (known->as_int() < 0 ? size : 0);
  return add(NodeKind::kTupleItem, {tuple, index},
             at >= 0 && at < size ? types[at] : union_of(types));
}

// An operator that only reads a literal list of constants can be given the same list every time.
ValueId GraphBuilder::fold_list(ValueId list) {
  const auto made = items_.find(list);
  if (made == items_.end() || type(list)->kind != TypeKind::kList) return list;
  std::vector<Value> items;
  for (const ValueId item : made->second) {
    const Value* known = constant_of(item);
    if (known == nullptr || !known->is_number()) return list;
    items.push_back(*known);
  }
  return constant(make_list(type(list)->children[0], std::move(items)), type(list));
}

absl::StatusOr<ValueId> GraphBuilder::convert(Conversion conversion, const Parameter& parameter,
                                              absl::Span<const Argument> from_here) {
  const Argument given = argument(from_here[0].value);
  const bool is_tensor = given.type->kind == TypeKind::kTensor;
  std::vector<ValueId> items;
  switch (conversion) {
    case Conversion::kNone:
      return given.value;
    case Conversion::kToInt:
      return call_operator(is_tensor ? "aten::IntImplicit" : "aten::Int", {given});
    case Conversion::kToFloat:
      return call_operator(is_tensor ? "aten::FloatImplicit" : "aten::Float", {given});
    case Conversion::kToComplex:
      return call_operator(is_tensor ? "aten::ComplexImplicit" : "aten::Complex", {given});
    case Conversion::kToNumber:
      return call_operator("aten::ScalarImplicit", {given});
    case Conversion::kToDevice:
      if (const Value* name = constant_of(given.value)) {
        const absl::StatusOr<Device> device = Device::parse(name->as_string());
        if (device.ok()) return constant(*device);
      }
      return call_operator("aten::device", {given});
    case Conversion::kTupleToList: {
      SCONCE_ASSIGN_OR_RETURN(items, unpack(given.value, given.type->children.size()));
      break;
    }
    case Conversion::kRepeat:
      items.assign(parameter.list_size, given.value);
      break;
    case Conversion::kGather:
      for (const Argument& loose : from_here) {
        if (loose.keyword.empty()) items.push_back(loose.value);
      }
      break;
  }
  const Type* list = concrete_list(*parameter.type);
  return container(NodeKind::kMakeList, std::move(items),
                   list != nullptr ? TypePtr(list) : list_of(union_of(given.type->children)));
}

absl::StatusOr<std::vector<ValueId>> GraphBuilder::inputs_for(
    const Match& match, absl::Span<const Argument> arguments) {
  std::vector<ValueId> inputs;
  for (const auto [position, conversion] : match.sources) {
    if (inputs.size() >= match.schema->parameters.size()) {
      inputs.push_back(arguments[position].value);
      continue;
    }
    const Parameter& parameter = match.schema->parameters[inputs.size()];
    if (position < 0) {
      definitions_.budget().spend_on(*parameter.default_value);
      inputs.push_back(constant(*parameter.default_value));
      continue;
    }
    SCONCE_ASSIGN_OR_RETURN(inputs.emplace_back(),
                            convert(conversion, parameter, arguments.subspan(position)));
  }
  return inputs;
}

absl::StatusOr<ValueId> GraphBuilder::call_operator(std::string_view name,
                                                    absl::Span<const Argument> arguments) {
  const std::vector<const Schema*> overloads = definitions_.overloads(name);
  if (overloads.empty()) {
    SCONCE_ASSIGN_OR_RETURN(const int function, definitions_.scripted_operator(name));
    return call_function(function, arguments);
  }
  const std::optional<Match> match = match_overload(overloads, arguments);
  if (!match) return no_match(name, arguments);
  SCONCE_ASSIGN_OR_RETURN(std::vector<ValueId> inputs, inputs_for(*match, arguments));
  for (size_t i = 0; i < match->schema->parameters.size(); ++i) {
    const Parameter& parameter = match->schema->parameters[i];
    const auto [position, conversion] = match->sources[i];
    const bool is_private =
        position >= 0 && (arguments[position].is_literal || conversion != Conversion::kNone);
    if (is_private && !parameter.is_aliased && concrete_list(*parameter.type) != nullptr) {
      inputs[i] = fold_list(inputs[i]);
    }
  }
  Node& node = add_node(NodeKind::kOperator, std::move(inputs), match->results);
  node.schema = match->schema;
  if (node.outputs.size() == 1) return node.outputs[0];
  return node.outputs.empty() ? constant(Value()) : tuple(node.outputs);
}

absl::StatusOr<std::vector<ValueId>> GraphBuilder::bind(const Schema& schema,
                                                        absl::Span<const Argument> arguments) {
  const auto is_keyword = [](const Argument& given) { return !given.keyword.empty(); };
  definitions_.budget().spend_on_search(
      schema.parameters.size() *
      (1 + std::count_if(arguments.begin(), arguments.end(), is_keyword)));
  SCONCE_RETURN_IF_ERROR(definitions_.budget().status());
  const std::optional<Match> match = match_overload({&schema}, arguments);
  if (!match) return no_match(schema.name, arguments);
  return inputs_for(*match, arguments);
}

absl::StatusOr<ValueId> GraphBuilder::coerce(ValueId value, const TypePtr& wanted) {
  if (is_subtype(*type(value), *wanted)) return value;
  definitions_.budget().spend_on(*wanted);
  const Schema schema{concat("a conversion to ", *wanted, " of "), "", {Parameter{"", wanted}}};
  SCONCE_ASSIGN_OR_RETURN(const std::vector<ValueId> inputs, bind(schema, {argument(value)}));
  return inputs[0];
}

absl::StatusOr<ValueId> GraphBuilder::call_function(int number,
                                                    absl::Span<const Argument> arguments) {
  const Schema& schema = definitions_.functions()[number].function.schema;
  SCONCE_ASSIGN_OR_RETURN(std::vector<ValueId> inputs, bind(schema, arguments));
  Node& node = add_node(NodeKind::kCall, std::move(inputs), {schema.results[0].type});
  node.index = number;
  return node.outputs[0];
}

absl::StatusOr<ValueId> GraphBuilder::call_method(std::string_view name,
                                                  absl::Span<const Argument> arguments) {
  const Type& owner = *arguments[0].type;
  if (is_builtin_class_name(owner.name)) {
    absl::StatusOr<ValueId> result = call_operator(concat("classes::", name), arguments);
    if (!absl::IsUnimplemented(result.status())) return result;
    return unimplemented("the C++ method ", owner.name.substr(owner.name.find('.') + 1), '.', name);
  }
  if (owner.kind == TypeKind::kClass) {
    SCONCE_ASSIGN_OR_RETURN(const int number, definitions_.method(owner, name));
    return call_function(number, arguments);
  }
  if (owner.kind != TypeKind::kInterface) return call_operator(concat("aten::", name), arguments);
  SCONCE_ASSIGN_OR_RETURN(const Schema schema, definitions_.interface_method(owner, name));
  SCONCE_ASSIGN_OR_RETURN(std::vector<ValueId> inputs, bind(schema, arguments));
  Node& node = add_node(NodeKind::kMethodCall, std::move(inputs), {schema.results[0].type});
  node.constant = name;
  return node.outputs[0];
}

}  // namespace sconce::ir
