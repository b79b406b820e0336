#include "sconce/ir/script/compiler.h"

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/script/definitions.h"
#include "sconce/ir/script/function_lowering.h"

namespace sconce::ir {
namespace {

// A hook is a method, or a function in the file that has the class's name.
absl::StatusOr<std::vector<int>> find_hooks(Definitions& definitions,
                                            const Definitions::NamedType& named,
                                            std::string_view list) {
  std::vector<int> hooks;
  for (const std::string_view name : listed_names(*named.syntax, list)) {
    absl::StatusOr<int> hook = definitions.method(*named.type, name);
    if (absl::IsNotFound(hook.status())) {
      hook = definitions.function(concat(named.type->name, ".", name));
    }
    SCONCE_ASSIGN_OR_RETURN(hooks.emplace_back(), std::move(hook));
  }
  return hooks;
}

absl::StatusOr<Class> declare_class(Definitions& definitions, const Definitions::NamedType& named) {
  Class result{named.type};
  for (const Statement& member : named.syntax->body) {
    if (member.kind == Statement::Kind::kDef) {
      SCONCE_ASSIGN_OR_RETURN(const int function, definitions.method(*named.type, member.name));
      result.methods.emplace_back(member.name, function);
    } else if (member.target && member.type && member.value) {
      // The code has its constants inline, so one that cannot be read is of no consequence.
      absl::StatusOr<Value> value = definitions.evaluate_constant(*member.value);
      if (value.ok()) result.constants.emplace_back(member.target->name, *std::move(value));
    }
  }
  SCONCE_ASSIGN_OR_RETURN(result.forward_pre_hooks,
                          find_hooks(definitions, named, "__forward_pre_hooks__"));
  SCONCE_ASSIGN_OR_RETURN(result.forward_hooks,
                          find_hooks(definitions, named, "__forward_hooks__"));
  return result;
}

}  // namespace

Compiler::Compiler(std::map<std::string, std::string> sources, const SchemaTable& schemas,
                   int file_version, uint64_t max_size)
    : definitions_(
          std::make_unique<Definitions>(std::move(sources), schemas, file_version, max_size)) {}

Compiler::~Compiler() = default;

absl::StatusOr<TypePtr> Compiler::parse_type(std::string_view text) {
  if (const auto known = parsed_types_.find(text); known != parsed_types_.end())
    return known->second;
  const absl::StatusOr<Expression> expression = parse_expression(text, &definitions_->budget());
  SCONCE_RETURN_IF_ERROR(definitions_->budget().status());
  if (!expression.ok()) return data_loss("'", text.substr(0, 200), "' is not a type");
  SCONCE_ASSIGN_OR_RETURN(const TypePtr type, definitions_->resolve_type(*expression));
  return parsed_types_[std::string(text)] = type;
}

absl::StatusOr<TypePtr> Compiler::state_type(const Type& class_type) {
  if (is_builtin_class_name(class_type.name)) return TypePtr();
  absl::StatusOr<int> method = definitions_->method(class_type, "__getstate__");
  if (method.ok()) method = definitions_->method(class_type, "__setstate__");
  if (absl::IsNotFound(method.status())) return TypePtr();
  SCONCE_RETURN_IF_ERROR(method.status());
  const Schema& schema = definitions_->functions()[*method].function.schema;
  SCONCE_REQUIRE(schema.parameters.size() == 2, schema.name, " must take one argument");
  // Such an object has slots that no value in the file pays for.
  definitions_->budget().spend(class_type.fields.size() / 2);
  SCONCE_RETURN_IF_ERROR(definitions_->budget().status());
  return schema.parameters[1].type;
}

absl::StatusOr<Value> Compiler::enum_member(const Type& enum_type, const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Definitions::NamedType* named,
                          definitions_->named_type(enum_type.name));
  definitions_->budget().spend_on_search(named->enum_members.size());
  SCONCE_RETURN_IF_ERROR(definitions_->budget().status());
  for (const Value& member : named->enum_members) {
    if (member.as_enum()->value.is_same(value)) return member;
  }
  return data_loss(enum_type, " has no member with the value ", value);
}

void Compiler::set_constants(std::vector<Value> constants) {
  definitions_->set_constants(std::move(constants));
}

absl::StatusOr<std::shared_ptr<Code>> Compiler::compile(std::vector<Value> constants) {
  Definitions& definitions = *definitions_;
  auto code = std::make_shared<Code>();
  code->constants = constants;
  definitions.set_constants(std::move(constants));
  code->sources = definitions.sources();
  // Either list can grow while the other is worked through.
  size_t types = 0;
  size_t functions = 0;
  while (types < definitions.named_types().size() || functions < definitions.functions().size()) {
    if (types == definitions.named_types().size()) {
      SCONCE_RETURN_IF_ERROR(lower_function(definitions, functions++, code->unsupported));
      continue;
    }
    const Definitions::NamedType& named = *definitions.named_types()[types++];
    if (named.type->kind != TypeKind::kClass) continue;
    SCONCE_ASSIGN_OR_RETURN(code->classes[named.type->name], declare_class(definitions, named));
  }
  SCONCE_RETURN_IF_ERROR(definitions.budget().status());
  for (auto& declared : definitions.functions()) {
    code->functions.push_back(std::move(declared.function));
  }
  return code;
}

}  // namespace sconce::ir
