#include "sconce/ir/script/expression_lowering.h"

#include <algorithm>

#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

using Kind = Expression::Kind;

constexpr std::pair<std::string_view, std::string_view> kBuiltins[] = {
    {"int", "aten::Int"},
    {"float", "aten::Float"},
    {"bool", "aten::Bool"},
    {"complex", "aten::Complex"},
    {"str", "aten::str"},
    {"print", "prim::Print"},
    {"sorted", "aten::sorted"},
    {"len", "aten::len"},
    {"torch.autograd.grad", "aten::grad"},
    {"torch.autograd.backward", "aten::backward"},
};

// The alternative of `hint` that is of this kind, or null.
const Type* hinted(const TypePtr& hint, TypeKind kind) {
  if (!hint || hint->kind == kind) return hint.get();
  if (hint->kind != TypeKind::kUnion) return nullptr;
  const Type* only = nullptr;
  for (const TypePtr& alternative : hint->children) {
    if (alternative->kind != kind) continue;
    if (only != nullptr) return nullptr;
    only = alternative.get();
  }
  return only;
}

// A trace saves the 2.5 of x * 2.5 as a float64 tensor. As the second operand of these four,
// PyTorch reads such a constant as a number again, so that it does not widen the result.
bool takes_traced_number(std::string_view name, absl::Span<const Argument> arguments) {
  const bool takes_alpha = name == "aten::add" || name == "aten::sub";
  if (!takes_alpha && name != "aten::mul" && name != "aten::div") return false;
  const bool has_alpha = takes_alpha && arguments.size() == 3 && arguments[2].keyword == "alpha";
  return (arguments.size() == 2 || has_alpha) && arguments[1].keyword.empty() &&
         arguments[0].type->kind == TypeKind::kTensor;
}

absl::StatusOr<std::optional<Scalar>> traced_number(const Value* constant) {
  if (constant == nullptr || !constant->is_tensor()) return std::nullopt;
  const Tensor& tensor = constant->as_tensor();
  alignas(double) char element[2 * sizeof(double)];
  const bool is_number = tensor.dim() == 0 && !tensor.impl()->encoding &&
                         has_arithmetic(tensor.dtype()) &&
                         tensor.storage()->size() <= sizeof(element);
  if (!is_number || tensor.is_meta()) return std::nullopt;
  SCONCE_RETURN_IF_ERROR(tensor.copy_to(element, 1, tensor.dtype()));
  return Scalar::load(tensor.dtype(), element);
}

absl::Status no_attribute(const Type& owner, std::string_view name) {
  return invalid_argument(owner, " has no attribute '", name, "'");
}

}  // namespace

const Binding* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    const auto found = scope->names.find(name);
    if (found != scope->names.end()) return &found->second;
  }
  return nullptr;
}

std::string operator_name(std::string_view callee) {
  for (const auto& [spelling, name] : kBuiltins) {
    if (callee == spelling) return std::string(name);
  }
  if (callee.starts_with("torch.")) return concat("aten::", callee.substr(6));
  const size_t dot = callee.find('.', 4);
  if (!callee.starts_with("ops.") || dot == std::string_view::npos) return {};
  return concat(callee.substr(4, dot - 4), "::", callee.substr(dot + 1));
}

std::string ExpressionLowering::global_name(const Expression& expression) const {
  const Expression* first = &expression;
  while (first->kind == Kind::kAttribute) first = first->children.data();
  return scope_.find(first->name) == nullptr ? dotted_name(expression) : "";
}

absl::StatusOr<Binding> ExpressionLowering::lower_binding(const Expression& expression,
                                                          const TypePtr& hint) {
  if (const std::string name = global_name(expression); name.starts_with("__torch__.")) {
    const absl::StatusOr<int> function = definitions_.function(name);
    if (function.ok()) return Binding{.function = *function};
    if (!absl::IsNotFound(function.status())) return function.status();
  }
  SCONCE_ASSIGN_OR_RETURN(const ValueId value, lower(expression, hint));
  return Binding{value};
}

absl::StatusOr<ValueId> ExpressionLowering::lower(const Expression& expression,
                                                  const TypePtr& hint) {
  SCONCE_RETURN_IF_ERROR(definitions_.budget().status());
  switch (expression.kind) {
    case Kind::kLiteral:
      return graph_.constant(expression.literal);
    case Kind::kName: {
      const Binding* binding = scope_.find(expression.name);
      SCONCE_REQUIRE(binding != nullptr && binding->value >= 0, "there is no value named '",
                     expression.name, "'");
      return binding->value;
    }
    case Kind::kAttribute: {
      if (!global_name(expression).empty()) {
        SCONCE_ASSIGN_OR_RETURN(const Value value, definitions_.evaluate_constant(expression));
        return graph_.constant(value);
      }
      SCONCE_ASSIGN_OR_RETURN(const ValueId object, lower(expression.children[0]));
      return get_attribute(object, expression.name);
    }
    case Kind::kCall:
      return call(expression, hint);
    case Kind::kSubscript:
      return subscript(expression, hint);
    case Kind::kTuple:
    case Kind::kList:
    case Kind::kDict:
      return literal_container(expression, hint);
    default:
      return invalid_argument("a keyword or slice cannot stand here");
  }
}

absl::StatusOr<ValueId> ExpressionLowering::literal_container(const Expression& expression,
                                                              const TypePtr& hint) {
  const TypeKind kind = expression.kind == Kind::kTuple  ? TypeKind::kTuple
                        : expression.kind == Kind::kList ? TypeKind::kList
                                                         : TypeKind::kDict;
  const Type* wanted = hinted(hint, kind);
  if (wanted != nullptr && wanted->children.empty()) wanted = nullptr;
  std::vector<ValueId> items;
  std::vector<TypePtr> seen[2];  // A dict's keys and values; a list uses the first.
  for (const Expression& child : expression.children) {
    const size_t at = items.size();
    const TypePtr item_hint = wanted ? wanted->children[at % wanted->children.size()] : nullptr;
    SCONCE_ASSIGN_OR_RETURN(items.emplace_back(), lower(child, item_hint));
    if (item_hint && kind != TypeKind::kTuple) {
      SCONCE_ASSIGN_OR_RETURN(items.back(), graph_.coerce(items.back(), item_hint));
    }
    seen[kind == TypeKind::kDict ? at % 2 : 0].push_back(graph_.type(items.back()));
  }
  if (kind == TypeKind::kTuple) return graph_.tuple(std::move(items));
  const auto common = [&seen](int which, TypeKind otherwise) {
    return seen[which].empty() ? simple_type(otherwise) : union_of(seen[which]);
  };
  const TypePtr type = wanted != nullptr ? TypePtr(wanted)
                       : kind == TypeKind::kList
                           ? list_of(common(0, TypeKind::kTensor))
                           : dict_of(common(0, TypeKind::kString), common(1, TypeKind::kTensor));
  return graph_.container(kind == TypeKind::kList ? NodeKind::kMakeList : NodeKind::kMakeDict,
                          std::move(items), type);
}

absl::StatusOr<ValueId> ExpressionLowering::get_attribute(ValueId object, std::string_view name) {
  const TypePtr owner = graph_.type(object);
  const int slot = definitions_.find_field(owner, name);
  if (owner->kind == TypeKind::kTuple && slot >= 0) {
    return graph_.tuple_item(object, graph_.constant(slot));
  }
  if (owner->kind != TypeKind::kClass) {
    SCONCE_ASSIGN_OR_RETURN(
        const ValueId property,
        graph_.call_operator(concat("prim::", name), {graph_.argument(object)}));
    const bool is_enum_value = owner->kind == TypeKind::kEnum && name == "value";
    return is_enum_value ? graph_.cast(property, owner->children[0]) : property;
  }
  if (slot < 0) return no_attribute(*owner, name);
  Node& node = graph_.add_node(NodeKind::kGetAttribute, {object}, {owner->children[slot]});
  node.index = slot;
  node.type = owner;
  return node.outputs[0];
}

absl::Status ExpressionLowering::set_attribute(ValueId object, std::string_view name,
                                               ValueId value) {
  const TypePtr owner = graph_.type(object);
  int slot = owner->kind == TypeKind::kClass ? definitions_.find_field(owner, name) : -1;
  if (slot < 0) slot = definitions_.infer_field(*owner, name, graph_.type(value));
  if (slot < 0) return no_attribute(*owner, name);
  // Early quantized modules declare their packed parameters as tensors.
  if (!is_builtin_class_name(graph_.type(value)->name)) {
    SCONCE_ASSIGN_OR_RETURN(value, graph_.coerce(value, owner->children[slot]));
  }
  Node& node = graph_.add_node(NodeKind::kSetAttribute, {object, value}, {});
  node.index = slot;
  node.type = owner;
  return absl::OkStatus();
}

absl::StatusOr<ValueId> ExpressionLowering::tuple_slice(ValueId tuple, const Expression& slice) {
  const int64_t size = std::ssize(graph_.type(tuple)->children);
  SCONCE_ASSIGN_OR_RETURN(const std::vector<ValueId> items, graph_.unpack(tuple, size));
  const auto bound = [&](int which, int64_t otherwise) {
    const Value& given = slice.children[which].literal;
    if (!given.is_int()) return otherwise;
    return std::clamp<int64_t>(given.as_int() + (given.as_int() < 0 ? size : 0), 0, size);
  };
  const int64_t begin = bound(0, 0);
  return graph_.tuple({items.begin() + begin, items.begin() + std::max(begin, bound(1, size))});
}

absl::StatusOr<ValueId> ExpressionLowering::subscript(const Expression& expression,
                                                      const TypePtr& hint) {
  SCONCE_REQUIRE(expression.children.size() == 2, "a subscript takes one index");
  SCONCE_ASSIGN_OR_RETURN(const ValueId base, lower(expression.children[0]));
  const TypeKind kind = graph_.type(base)->kind;
  const Expression& index = expression.children[1];
  if (kind == TypeKind::kTuple && index.kind == Kind::kSlice) return tuple_slice(base, index);
  SCONCE_ASSIGN_OR_RETURN(const ValueId key, lower(index));
  if (kind == TypeKind::kTuple) return graph_.tuple_item(base, key);
  if (kind == TypeKind::kClass) {
    SCONCE_REQUIRE(hint, "indexing a module container needs an interface type");
    return graph_.add(NodeKind::kGetSubmodule, {base, key}, hint);
  }
  return graph_.call_operator("aten::__getitem__", {graph_.argument(base), graph_.argument(key)});
}

absl::Status ExpressionLowering::lower_arguments(Expressions given,
                                                 std::vector<Argument>& arguments,
                                                 const Schema* callee) {
  for (const Expression& written : given) {
    const bool is_keyword = written.kind == Kind::kKeyword;
    SCONCE_REQUIRE(is_keyword || arguments.empty() || arguments.back().keyword.empty(),
                   "a positional argument follows a keyword");
    const Expression& expression = is_keyword ? written.children[0] : written;
    const bool is_declared =
        callee != nullptr && !is_keyword && arguments.size() < callee->parameters.size();
    SCONCE_ASSIGN_OR_RETURN(
        const ValueId value,
        lower(expression, is_declared ? callee->parameters[arguments.size()].type : nullptr));
    const bool is_list = expression.kind == Kind::kList;
    arguments.push_back({value, graph_.type(value), is_keyword ? written.name : "", is_list,
                         is_list && expression.children.empty()});
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueId> ExpressionLowering::call(const Expression& expression,
                                                 const TypePtr& hint) {
  const Expression& callee = expression.children[0];
  if (const std::string name = global_name(callee); !name.empty()) {
    return call_global(name, expression);
  }
  const Expressions given = Expressions(expression.children).subspan(1);
  std::vector<Argument> arguments;
  if (callee.kind == Kind::kAttribute) {
    SCONCE_ASSIGN_OR_RETURN(const ValueId self, lower(callee.children[0]));
    if (callee.name == "tolist" && graph_.type(self)->kind == TypeKind::kTensor) {
      return to_list(self, hint);
    }
    arguments.push_back(graph_.argument(self));
    SCONCE_RETURN_IF_ERROR(lower_arguments(given, arguments));
    return graph_.call_method(callee.name, arguments);
  }
  const Binding* binding = callee.kind == Kind::kName ? scope_.find(callee.name) : nullptr;
  if (binding == nullptr || binding->function < 0) {
    // A variable can hide a built-in that the printer then uses: str = str(x).
    SCONCE_REQUIRE(binding != nullptr, "only functions and methods can be called");
    return call_global(std::string(callee.name), expression);
  }
  const Schema& schema = definitions_.functions()[binding->function].function.schema;
  SCONCE_RETURN_IF_ERROR(lower_arguments(given, arguments, &schema));
  return graph_.call_function(binding->function, arguments);
}

absl::StatusOr<ValueId> ExpressionLowering::call_global(const std::string& name,
                                                        const Expression& expression) {
  const Expressions given = Expressions(expression.children).subspan(1);
  if (name.starts_with("__torch__.")) return call_declared(name, given);
  if (name == "annotate" || name == "unchecked_cast" || name == "uninitialized") {
    return typed_form(name, given);
  }
  if (name == "isinstance") return is_instance(given);
  if (name == "getattr") {
    SCONCE_REQUIRE(given.size() == 2 && given[1].literal.is_string(),
                   "getattr takes an object and a literal name");
    SCONCE_ASSIGN_OR_RETURN(const ValueId object, lower(given[0]));
    return get_attribute(object, given[1].literal.as_string());
  }
  const auto is_literal = [](const Expression& e) { return e.kind == Kind::kLiteral; };
  if (name == "torch.device" && std::all_of(given.begin(), given.end(), is_literal)) {
    // A malformed name is left to fail when it is reached, as in PyTorch.
    const absl::StatusOr<Value> device = definitions_.evaluate_constant(expression);
    if (device.ok()) return graph_.constant(*device);
  }
  std::vector<Argument> arguments;
  SCONCE_RETURN_IF_ERROR(lower_arguments(given, arguments));
  const std::string target = operator_name(name);
  if (target.empty()) return unimplemented("the function ", name);
  if (takes_traced_number(target, arguments)) {
    SCONCE_ASSIGN_OR_RETURN(const std::optional<Scalar> number,
                            traced_number(graph_.constant_of(arguments[1].value)));
    if (number) arguments[1] = graph_.argument(graph_.constant(*number));
  }
  return graph_.call_operator(target, arguments);
}

absl::StatusOr<ValueId> ExpressionLowering::call_declared(const std::string& name,
                                                          Expressions given) {
  if (name.ends_with(".__new__") && given.size() == 1) {
    SCONCE_ASSIGN_OR_RETURN(const TypePtr type, definitions_.resolve_type(given[0]));
    SCONCE_REQUIRE(type->kind == TypeKind::kClass, *type, " is not a class");
    return graph_.add(NodeKind::kNewObject, {}, type);
  }
  std::vector<Argument> arguments;
  SCONCE_ASSIGN_OR_RETURN(const Statement* declaration, definitions_.find_declaration(name));
  if (declaration == nullptr || declaration->kind == Statement::Kind::kDef) {
    SCONCE_ASSIGN_OR_RETURN(const int function, definitions_.function(name));
    SCONCE_RETURN_IF_ERROR(
        lower_arguments(given, arguments, &definitions_.functions()[function].function.schema));
    return graph_.call_function(function, arguments);
  }
  SCONCE_ASSIGN_OR_RETURN(const Definitions::NamedType* named, definitions_.named_type(name));
  const Type& type = *named->type;
  SCONCE_REQUIRE(type.kind == TypeKind::kTuple, name, " cannot be called");
  definitions_.budget().spend(type.fields.size());
  Schema constructor{name};
  for (size_t i = 0; i < type.fields.size(); ++i) {
    constructor.parameters.push_back({type.fields[i].name, type.children[i]});
  }
  SCONCE_RETURN_IF_ERROR(lower_arguments(given, arguments, &constructor));
  SCONCE_ASSIGN_OR_RETURN(std::vector<ValueId> items, graph_.bind(constructor, arguments));
  return graph_.container(NodeKind::kMakeTuple, std::move(items), named->type);
}

absl::StatusOr<ValueId> ExpressionLowering::typed_form(std::string_view name, Expressions given) {
  const size_t count = name == "uninitialized" ? 1 : 2;
  SCONCE_REQUIRE(given.size() == count, name, " takes ", count, " arguments");
  SCONCE_ASSIGN_OR_RETURN(const TypePtr type, definitions_.resolve_type(given[0]));
  if (count == 1) return graph_.constant(Value(), type);
  SCONCE_ASSIGN_OR_RETURN(ValueId value, lower(given[1], type));
  if (name == "annotate") {
    SCONCE_ASSIGN_OR_RETURN(value, graph_.coerce(value, type));
  }
  return graph_.cast(value, type);
}

absl::StatusOr<ValueId> ExpressionLowering::is_instance(Expressions given) {
  SCONCE_REQUIRE(given.size() == 2, "isinstance takes 2 arguments");
  SCONCE_ASSIGN_OR_RETURN(const ValueId value, lower(given[0]));
  std::vector<TypePtr> types;
  for (const Expression& type :
       given[1].kind == Kind::kTuple ? Expressions(given[1].children) : given.subspan(1)) {
    SCONCE_ASSIGN_OR_RETURN(types.emplace_back(), definitions_.resolve_type(type));
  }
  Node& node = graph_.add_node(NodeKind::kIsInstance, {value}, {simple_type(TypeKind::kBool)});
  node.type = union_of(types);
  return node.outputs[0];
}

absl::StatusOr<ValueId> ExpressionLowering::to_list(ValueId tensor, const TypePtr& type) {
  SCONCE_REQUIRE(type, "tolist needs its result annotated");
  int depth = 0;
  const Type* element = type.get();
  for (; element->kind == TypeKind::kList; element = element->children[0].get()) ++depth;
  SCONCE_ASSIGN_OR_RETURN(
      const ValueId list,
      graph_.call_operator("prim::tolist",
                           {graph_.argument(tensor), graph_.argument(graph_.constant(depth)),
                            graph_.argument(graph_.constant(to_string(*element)))}));
  return graph_.cast(list, type);
}

}  // namespace sconce::ir
