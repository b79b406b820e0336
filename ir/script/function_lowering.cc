#include "sconce/ir/script/function_lowering.h"

#include <limits>
#include <list>
#include <set>

#include "sconce/devices/status.h"
#include "sconce/ir/script/expression_lowering.h"

namespace sconce::ir {
namespace {

using Kind = Statement::Kind;
using Statements = absl::Span<const Statement>;

void collect_names(const Expression& target, std::set<std::string_view>& names) {
  if (target.kind == Expression::Kind::kName) names.insert(target.name);
  if (target.kind != Expression::Kind::kTuple) return;
  for (const Expression& item : target.children) collect_names(item, names);
}

void collect_assigned(Statements statements, std::set<std::string_view>& names) {
  for (const Statement& statement : statements) {
    if (statement.kind == Kind::kDef) continue;
    if (statement.target) collect_names(*statement.target, names);
    collect_assigned(statement.body, names);
    collect_assigned(statement.others, names);
  }
}

// A block that is being built, and the names that it has assigned.
struct Frame {
  explicit Frame(const Scope* outer) : scope{outer} {}

  Scope scope;
  Block block;
  ValueId result = -1;    // What it returned.
  bool diverges = false;  // Every way through it meets a trap.
};

class FunctionLowering {
 public:
  FunctionLowering(Definitions& definitions, int number, std::vector<Unsupported>& unsupported)
      : definitions_(definitions),
        number_(number),
        function_(definitions.functions()[number].function),
        graph_(definitions, function_),
        unsupported_(unsupported),
        result_type_(function_.schema.results[0].type) {}

  absl::Status run() {
    const Statement& syntax = *definitions_.functions()[number_].syntax;
    Frame frame(nullptr);
    for (size_t i = 0; i < syntax.others.size(); ++i) {
      frame.block.inputs.push_back(graph_.add_value(function_.schema.parameters[i].type));
      frame.scope.names[syntax.others[i].name] = {frame.block.inputs.back()};
    }
    SCONCE_RETURN_IF_ERROR(lower_body(syntax.body, frame));
    function_.body = std::move(frame.block);
    return absl::OkStatus();
  }

 private:
  ExpressionLowering expressions(const Frame& frame) { return {definitions_, graph_, frame.scope}; }

  // The body of a function or closure, which ends in its one return.
  absl::Status lower_body(Statements body, Frame& frame) {
    last_statement_ = body.empty() ? nullptr : &body.back();
    SCONCE_RETURN_IF_ERROR(lower_block(body, frame));
    if (!frame.diverges) frame.block.outputs = {value_or_none(frame.result)};
    return absl::OkStatus();
  }

  ValueId value_or_none(ValueId value) { return value >= 0 ? value : graph_.constant(Value()); }

  // Leaves the frame's block current.
  absl::Status lower_block(Statements statements, Frame& frame) {
    // The parser bounds blocks, but not closures that fork one another.
    if (depth_ > kMaxNesting)
      return resource_exhausted("the code nests more than ", kMaxNesting, " deep");
    ++depth_;
    const absl::Status status = lower_statements(statements, frame);
    --depth_;
    return status;
  }

  absl::Status lower_statements(Statements statements, Frame& frame) {
    for (size_t i = 0; i < statements.size(); ++i) {
      graph_.set_block(&frame.block);
      graph_.set_line(statements[i].line);
      absl::Status status = definitions_.budget().status();
      if (status.ok()) status = lower_statement(statements[i], frame);
      graph_.set_block(&frame.block);
      if (absl::IsUnimplemented(status)) {
        definitions_.budget().spend_on_search(status.message().size());
        graph_.set_line(statements[i].line);
        graph_.add_node(NodeKind::kTrap, {}, {}).constant = to_std(status.message());
        note_unsupported(std::string(status.message()), statements[i].line);
        frame.diverges = true;
        note_missing_operators(statements.subspan(i, 1));
      } else if (!status.ok()) {
        return at_source(status, function_.file, statements[i].line);
      }
      if (frame.diverges) {
        note_missing_operators(statements.subspan(i + 1));
        break;
      }
    }
    graph_.set_block(&frame.block);
    return absl::OkStatus();
  }

  absl::Status lower_statement(const Statement& statement, Frame& frame) {
    switch (statement.kind) {
      case Kind::kAssign:
        return lower_assignment(statement, frame);
      case Kind::kEvaluate:
        return lower_value(*statement.value, frame).status();
      case Kind::kReturn: {
        SCONCE_REQUIRE(&statement == last_statement_, "return must end its function");
        SCONCE_ASSIGN_OR_RETURN(const ValueId value,
                                lower_value(*statement.value, frame, result_type_));
        SCONCE_ASSIGN_OR_RETURN(frame.result, graph_.coerce(value, result_type_));
        return absl::OkStatus();
      }
      case Kind::kIf:
        return lower_if(statement, frame);
      case Kind::kWhile:
      case Kind::kFor:
        return lower_loop(statement, frame);
      case Kind::kWith:
        return lower_with(statement, frame);
      case Kind::kDef:
        frame.scope.names[statement.name] = {.closure = &statement};
        return absl::OkStatus();
      default:
        return invalid_argument("a class cannot be declared inside a function");
    }
  }

  // fork takes statements, so it is lowered here. The printer never puts it inside an expression.
  const Statement* forked_closure(const Expression& call, const Frame& frame) {
    if (call.kind != Expression::Kind::kCall || call.children.size() < 2) return nullptr;
    if (!call.children[0].is_name("fork") && !call.children[0].is_name("awaitable")) return nullptr;
    if (call.children[1].kind == Expression::Kind::kAttribute) {  // 1.0: fork(self.f, x, y)
      Statement result = {.kind = Kind::kReturn, .line = call.line, .value = call};
      result.value->children.erase(result.value->children.begin());
      return &made_closures_.emplace_back(Statement{.kind = Kind::kDef, .body = {result}});
    }
    const Binding* binding = frame.scope.find(call.children[1].name);
    return binding == nullptr ? nullptr : binding->closure;
  }

  absl::StatusOr<ValueId> lower_value(const Expression& expression, Frame& frame,
                                      const TypePtr& hint = nullptr) {
    const Statement* closure = forked_closure(expression, frame);
    return closure == nullptr ? expressions(frame).lower(expression, hint)
                              : lower_fork(*closure, frame);
  }

  absl::StatusOr<ValueId> lower_fork(const Statement& closure, Frame& frame) {
    SCONCE_REQUIRE(forked_.insert(&closure).second, closure.name, " is forked more than once");
    const int line = graph_.line();
    Frame forked(&frame.scope);
    const Statement* last = last_statement_;
    TypePtr result_type = std::exchange(result_type_, simple_type(TypeKind::kAny));
    const absl::Status status = lower_body(closure.body, forked);
    last_statement_ = last;
    result_type_ = std::move(result_type);
    SCONCE_RETURN_IF_ERROR(status);
    const TypePtr type =
        forked.diverges ? simple_type(TypeKind::kAny) : graph_.type(forked.block.outputs[0]);
    Node& node = add_outer_node(frame, line, NodeKind::kFork, {}, {future_of(type)});
    node.blocks.push_back(std::move(forked.block));
    return node.outputs[0];
  }

  Node& add_outer_node(Frame& frame, int line, NodeKind kind, std::vector<ValueId> inputs,
                       const std::vector<TypePtr>& results) {
    graph_.set_block(&frame.block);
    graph_.set_line(line);
    return graph_.add_node(kind, std::move(inputs), results);
  }

  absl::Status lower_assignment(const Statement& statement, Frame& frame) {
    SCONCE_REQUIRE(statement.value, "a declaration needs a value");
    TypePtr declared;
    if (statement.type) {
      SCONCE_ASSIGN_OR_RETURN(declared, definitions_.resolve_type(*statement.type));
    }
    Binding binding;
    if (statement.value->kind == Expression::Kind::kAttribute) {
      SCONCE_ASSIGN_OR_RETURN(binding,
                              expressions(frame).lower_binding(*statement.value, declared));
    } else {
      SCONCE_ASSIGN_OR_RETURN(binding.value, lower_value(*statement.value, frame, declared));
    }
    if (binding.value < 0) {
      frame.scope.names[statement.target->name] = binding;
      return absl::OkStatus();
    }
    if (declared) {
      SCONCE_ASSIGN_OR_RETURN(binding.value, graph_.coerce(binding.value, declared));
      binding.value = graph_.cast(binding.value, declared);
    }
    return assign(*statement.target, binding.value, frame);
  }

  absl::Status assign(const Expression& target, ValueId value, Frame& frame) {
    if (target.kind == Expression::Kind::kName) {
      frame.scope.names[target.name] = {value};
      return absl::OkStatus();
    }
    if (target.kind == Expression::Kind::kAttribute) {
      SCONCE_ASSIGN_OR_RETURN(const ValueId object, lower_value(target.children[0], frame));
      return expressions(frame).set_attribute(object, target.name, value);
    }
    SCONCE_REQUIRE(target.kind == Expression::Kind::kTuple, "this cannot be assigned to");
    SCONCE_ASSIGN_OR_RETURN(const std::vector<ValueId> items,
                            graph_.unpack(value, target.children.size()));
    for (size_t i = 0; i < items.size(); ++i) {
      SCONCE_RETURN_IF_ERROR(assign(target.children[i], items[i], frame));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ValueId> lower_condition(const Expression& expression, Frame& frame) {
    SCONCE_ASSIGN_OR_RETURN(const ValueId value, lower_value(expression, frame));
    if (graph_.type(value)->kind == TypeKind::kBool) return value;
    return graph_.call_operator("aten::Bool", {graph_.argument(value)});
  }

  static ValueId value_named(const Frame& frame, std::string_view name) {
    const Binding* binding = frame.scope.find(name);
    return binding == nullptr ? -1 : binding->value;
  }

  absl::Status lower_if(const Statement& statement, Frame& frame) {
    SCONCE_ASSIGN_OR_RETURN(const ValueId condition, lower_condition(*statement.value, frame));
    Frame branches[] = {Frame(&frame.scope), Frame(&frame.scope)};
    SCONCE_RETURN_IF_ERROR(lower_block(statement.body, branches[0]));
    SCONCE_RETURN_IF_ERROR(lower_block(statement.others, branches[1]));

    std::vector<Frame*> live;
    std::set<std::string_view> assigned;
    for (Frame& branch : branches) {
      if (branch.diverges) continue;
      live.push_back(&branch);
      for (const auto& entry : branch.scope.names) assigned.insert(entry.first);
    }
    std::vector<std::string_view> names;
    std::vector<TypePtr> types;
    for (const std::string_view name : assigned) {
      const ValueId first = value_named(*live.front(), name);
      const ValueId last = value_named(*live.back(), name);
      SCONCE_RETURN_IF_ERROR(definitions_.budget().status());
      if (first < 0 || last < 0) continue;
      for (Frame* branch : live) branch->block.outputs.push_back(value_named(*branch, name));
      names.push_back(name);
      types.push_back(union_of({graph_.type(first), graph_.type(last)}));
    }
    Node& node = add_outer_node(frame, statement.line, NodeKind::kIf, {condition}, types);
    for (Frame& branch : branches) node.blocks.push_back(std::move(branch.block));
    for (size_t i = 0; i < names.size(); ++i) frame.scope.names[names[i]] = {node.outputs[i]};
    frame.diverges = live.empty();
    return absl::OkStatus();
  }

  absl::Status lower_loop(const Statement& statement, Frame& frame) {
    const bool is_while = statement.kind == Kind::kWhile;
    std::vector<ValueId> inputs = {graph_.constant(std::numeric_limits<int64_t>::max()),
                                   graph_.constant(true)};
    if (is_while) {
      SCONCE_ASSIGN_OR_RETURN(inputs[1], lower_condition(*statement.value, frame));
    } else {
      SCONCE_ASSIGN_OR_RETURN(inputs[0], lower_value(*statement.value, frame));
      SCONCE_ASSIGN_OR_RETURN(inputs[0], graph_.coerce(inputs[0], simple_type(TypeKind::kInt)));
    }
    Frame body(&frame.scope);
    body.block.inputs.push_back(graph_.add_value(simple_type(TypeKind::kInt)));
    std::set<std::string_view> carried;
    collect_assigned(statement.body, carried);
    definitions_.budget().spend(carried.size());
    std::erase_if(carried,
                  [&frame](std::string_view name) { return value_named(frame, name) < 0; });
    std::vector<TypePtr> types;
    for (const std::string_view name : carried) {
      inputs.push_back(value_named(frame, name));
      types.push_back(graph_.type(inputs.back()));
      body.block.inputs.push_back(graph_.add_value(types.back()));
      body.scope.names[name] = {body.block.inputs.back()};
    }
    if (!is_while) body.scope.names[statement.target->name] = {body.block.inputs[0]};

    SCONCE_RETURN_IF_ERROR(lower_block(statement.body, body));
    if (!body.diverges) {
      SCONCE_ASSIGN_OR_RETURN(body.block.outputs.emplace_back(),
                              is_while ? lower_condition(*statement.value, body) : inputs[1]);
      for (const std::string_view name : carried) {
        SCONCE_RETURN_IF_ERROR(definitions_.budget().status());
        TypePtr& type = types[body.block.outputs.size() - 1];
        body.block.outputs.push_back(value_or_none(value_named(body, name)));
        type = union_of({type, graph_.type(body.block.outputs.back())});
      }
    }
    Node& node = add_outer_node(frame, statement.line, NodeKind::kLoop, std::move(inputs), types);
    node.blocks.push_back(std::move(body.block));
    size_t i = 0;
    for (const std::string_view name : carried) frame.scope.names[name] = {node.outputs[i++]};
    return absl::OkStatus();
  }

  absl::Status lower_with(const Statement& statement, Frame& frame) {
    SCONCE_ASSIGN_OR_RETURN(const ValueId manager, lower_value(*statement.value, frame));
    const Argument self = graph_.argument(manager);
    SCONCE_ASSIGN_OR_RETURN(const ValueId entered, graph_.call_method("__enter__", {self}));
    graph_.add_node(NodeKind::kEnter, {manager}, {});
    if (statement.target) SCONCE_RETURN_IF_ERROR(assign(*statement.target, entered, frame));
    SCONCE_RETURN_IF_ERROR(lower_block(statement.body, frame));
    if (frame.diverges) return absl::OkStatus();
    add_outer_node(frame, statement.line, NodeKind::kExit, {}, {});
    const Argument none = graph_.argument(graph_.constant(Value()));
    return graph_.call_method("__exit__", {self, none, none, none}).status();
  }

  void note_unsupported(std::string what, int line) {
    if (noted_.emplace(line, what).second) unsupported_.push_back({std::move(what), number_, line});
  }

  // Code after a trap has no types, but its operators' names can still be looked up.
  void note_missing_operators(Statements statements) {
    for (const Statement& statement : statements) {
      if (statement.value) note_missing_operators(*statement.value, statement.line);
      note_missing_operators(statement.body);
      note_missing_operators(statement.others);
    }
  }

  void note_missing_operators(const Expression& expression, int line) {
    for (const Expression& child : expression.children) note_missing_operators(child, line);
    if (expression.kind != Expression::Kind::kCall) return;
    std::string name = operator_name(dotted_name(expression.children[0]));
    if (!name.empty() && !definitions_.has_operator(name)) note_unsupported(name, line);
  }

  Definitions& definitions_;
  const int number_;
  Function& function_;
  GraphBuilder graph_;
  std::vector<Unsupported>& unsupported_;
  TypePtr result_type_;
  const Statement* last_statement_ = nullptr;
  int depth_ = 0;
  std::set<const Statement*> forked_;
  std::list<Statement> made_closures_;
  std::set<std::pair<int, std::string>> noted_;
};

}  // namespace

absl::Status lower_function(Definitions& definitions, int number,
                            std::vector<Unsupported>& unsupported) {
  return FunctionLowering(definitions, number, unsupported).run();
}

}  // namespace sconce::ir
