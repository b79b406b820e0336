#include "sconce/ir/script/definitions.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/script/function_lowering.h"
#include "sconce/ir/script/lexer.h"
#include "sconce/ir/typing.h"

namespace sconce::ir {
namespace {

using Kind = Expression::Kind;

constexpr int kMaxTypeDepth = 256;

constexpr std::pair<std::string_view, TypeKind> kSimpleTypes[] = {
    {"Tensor", TypeKind::kTensor}, {"int", TypeKind::kInt},       {"float", TypeKind::kFloat},
    {"bool", TypeKind::kBool},     {"str", TypeKind::kString},    {"complex", TypeKind::kComplex},
    {"number", TypeKind::kNumber}, {"Device", TypeKind::kDevice}, {"NoneType", TypeKind::kNone},
    {"Any", TypeKind::kAny},       {"SymInt", TypeKind::kInt},    {"ScalarType", TypeKind::kInt},
    {"Layout", TypeKind::kInt},    {"QScheme", TypeKind::kInt},   {"MemoryFormat", TypeKind::kInt},
};

// The last three are isinstance's names for containers of anything.
constexpr std::string_view kOpaqueTypes[] = {"Generator", "Stream", "Storage", "Capsule",
                                             "list",      "tuple",  "dict"};

// "__torch__.a.b.C" is declared in "__torch__/a/b.py".
std::string file_of(std::string_view qualified_name) {
  std::string path(qualified_name.substr(0, qualified_name.rfind('.')));
  std::replace(path.begin(), path.end(), '.', '/');
  return path + ".py";
}

// An editor may have put one there. PyTorch does not read past it, so a saved copy has none either.
Sources without_byte_order_marks(Sources sources) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  for (auto& [file, text] : sources) {
    if (text.starts_with(kMark)) text.erase(0, kMark.size());
  }
  return sources;
}

const Statement* find_def(const Definitions::NamedType& named, std::string_view name) {
  const auto found = named.methods.find(name);
  return found == named.methods.end() ? nullptr : found->second;
}

absl::Status check_name(std::string_view name) {
  SCONCE_REQUIRE(name.size() <= kMaxNameBytes, "the name ", name.substr(0, 80),
                 "... is longer than ", kMaxNameBytes, " bytes");
  return absl::OkStatus();
}

// Other classes need no look inside: each was finished without these.
bool holds_any(const Type& type, const std::vector<const Type*>& classes) {
  if (type.kind == TypeKind::kClass) return std::count(classes.begin(), classes.end(), &type) > 0;
  return std::any_of(type.children.begin(), type.children.end(),
                     [&classes](const TypePtr& child) { return holds_any(*child, classes); });
}

absl::Status types_too_deep() {
  return resource_exhausted("types nest more than ", kMaxTypeDepth, " deep");
}

absl::Status no_method(const Type& owner, std::string_view name) {
  return not_found(owner, " has no method '", name, "'");
}

}  // namespace

std::vector<std::string_view> listed_names(const Statement& class_syntax, std::string_view member) {
  std::vector<std::string_view> names;
  for (const Statement& statement : class_syntax.body) {
    if (!statement.target || !statement.target->is_name(member) || !statement.value) continue;
    for (const Expression& item : statement.value->children) {
      names.push_back(item.literal.as_string());
    }
  }
  return names;
}

absl::Status at_source(const absl::Status& status, std::string_view file, int line) {
  if (to_std(status.message()).starts_with("code/")) return status;
  return annotate(status, concat("code/", file, ":", line, ": "));
}

Definitions::Definitions(Sources sources, const SchemaTable& schemas, int file_version,
                         uint64_t max_size)
    : sources_(std::make_shared<const Sources>(without_byte_order_marks(std::move(sources)))),
      schemas_(schemas),
      file_version_(file_version),
      budget_(max_size) {}

absl::StatusOr<const Statement*> Definitions::find_declaration(std::string_view qualified_name) {
  SCONCE_RETURN_IF_ERROR(check_name(qualified_name));
  const std::string path = file_of(qualified_name);
  auto file = files_.find(path);
  if (file == files_.end()) {
    const auto source = sources_->find(path);
    if (source == sources_->end()) return nullptr;
    budget_.spend_on_search(source->second.size() / 16);  // One that fails is parsed again.
    absl::StatusOr<std::vector<Statement>> statements = parse_file(source->second, &budget_);
    if (!statements.ok()) return annotate(statements.status(), concat("code/", path, ":"));
    file = files_.emplace(path, ParsedFile{*std::move(statements)}).first;
    for (const Statement& statement : file->second.statements) {
      if (!statement.name.empty()) file->second.declarations[statement.name] = &statement;
    }
  }
  const auto found = file->second.declarations.find(short_name(qualified_name));
  return found == file->second.declarations.end() ? nullptr : found->second;
}

absl::StatusOr<TypePtr> Definitions::resolve_type(const Expression& expression) {
  SCONCE_ASSIGN_OR_RETURN(TypePtr type, build_type(expression));
  budget_.spend(1);
  budget_.spend_on(*type);
  SCONCE_RETURN_IF_ERROR(budget_.status());
  return type;
}

absl::StatusOr<TypePtr> Definitions::build_type(const Expression& expression) {
  if (expression.kind == Kind::kLiteral && expression.literal.is_none()) {
    return simple_type(TypeKind::kNone);
  }
  if (expression.kind == Kind::kSubscript) {
    if (type_depth_ >= kMaxTypeDepth) return types_too_deep();
    ++type_depth_;
    absl::StatusOr<TypePtr> type = subscripted_type(expression);
    --type_depth_;
    return type;
  }
  std::string name = dotted_name(expression);
  SCONCE_REQUIRE(!name.empty(), "expected a type");
  SCONCE_RETURN_IF_ERROR(check_name(name));
  for (const auto& [spelling, kind] : kSimpleTypes) {
    if (name == spelling) return simple_type(kind);
  }
  if (std::count(std::begin(kOpaqueTypes), std::end(kOpaqueTypes), name) > 0) {
    return ir::named_type(TypeKind::kOpaque, std::move(name));
  }
  if (is_builtin_class_name(name)) return builtin_class(std::move(name));
  SCONCE_ASSIGN_OR_RETURN(const NamedType* named, named_type(name));
  return named->type;
}

absl::StatusOr<TypePtr> Definitions::subscripted_type(const Expression& expression) {
  const std::string name = dotted_name(expression.children[0]);
  std::vector<TypePtr> types;
  for (const Expression& item : absl::MakeSpan(expression.children).subspan(1)) {
    if (item.kind == Kind::kTuple && item.children.empty()) continue;  // Tuple[()]
    SCONCE_ASSIGN_OR_RETURN(types.emplace_back(), resolve_type(item));
  }
  if (name == "Tuple") return tuple_of(std::move(types));
  if (name == "Union" && !types.empty()) return union_of(types);
  if (name == "Dict" && types.size() == 2) return dict_of(types[0], types[1]);
  if (types.size() == 1) {
    if (name == "List") return list_of(types[0]);
    if (name == "Optional") return optional_of(types[0]);
    if (name == "Future" || name == "Await") return future_of(types[0]);
    if (name == "RRef") return ir::named_type(TypeKind::kOpaque, name);
  }
  return invalid_argument(name, " with ", types.size(), " subscripts is not a type");
}

absl::StatusOr<Definitions::NamedType*> Definitions::named_type(std::string_view qualified_name) {
  if (const auto known = named_types_.find(qualified_name); known != named_types_.end()) {
    SCONCE_REQUIRE(known->second.type, "the type ", qualified_name, " contains itself");
    return &known->second;
  }
  SCONCE_ASSIGN_OR_RETURN(const Statement* syntax, find_declaration(qualified_name));
  if (syntax == nullptr || syntax->kind != Statement::Kind::kClass) {
    return data_loss("the archive has no source for the type ", qualified_name,
                     "; it should be in code/", file_of(qualified_name));
  }
  if (type_depth_ >= kMaxTypeDepth) return types_too_deep();
  budget_.spend(syntax->body.size());
  SCONCE_RETURN_IF_ERROR(budget_.status());
  const auto entry = named_types_.emplace(qualified_name, NamedType{nullptr, syntax}).first;
  NamedType& named = entry->second;
  named.file = file_of(qualified_name);
  for (const Statement& member : syntax->body) {
    if (member.kind == Statement::Kind::kDef) named.methods.emplace(member.name, &member);
  }
  ++type_depth_;
  const absl::StatusOr<TypePtr> type = build_named_type(qualified_name, named);
  --type_depth_;
  if (!type.ok()) {
    named_types_.erase(entry);
    return at_source(type.status(), file_of(qualified_name), syntax->line);
  }
  named.type = *type;
  resolved_.push_back(&named);
  SCONCE_RETURN_IF_ERROR(infer_fields(named));
  return &named;
}

absl::Status Definitions::infer_fields(const NamedType& named) {
  constexpr size_t kMaxUnfinished = 8;
  const Type& type = *named.type;
  if (type.kind != TypeKind::kClass || type.is_module || !type.fields.empty() ||
      find_def(named, "__init__") == nullptr) {
    return absl::OkStatus();
  }
  if (unfinished_.size() == kMaxUnfinished) return resource_exhausted("classes nest too deeply");
  SCONCE_ASSIGN_OR_RETURN(const int number, method(type, "__init__"));
  std::vector<Unsupported> unsupported;  // Noted when the method is lowered for good.
  unfinished_.push_back(&type);
  const absl::Status status = lower_function(*this, number, unsupported);
  unfinished_.pop_back();
  functions_[number].function.types.clear();
  return status;
}

int Definitions::find_field(const TypePtr& owner, std::string_view name) {
  constexpr size_t kFewFields = 32;
  if (owner->fields.size() <= kFewFields) return owner->find_field(name);
  FieldIndex& index = field_indices_.try_emplace(owner.get(), FieldIndex{owner}).first->second;
  for (; index.indexed < owner->fields.size(); ++index.indexed) {
    index.slots.emplace(owner->fields[index.indexed].name, index.indexed);
  }
  const auto found = index.slots.find(name);
  return found == index.slots.end() ? -1 : found->second;
}

int Definitions::infer_field(const Type& owner, std::string_view name, const TypePtr& type) {
  if (unfinished_.empty() || unfinished_.back() != &owner || holds_any(*type, unfinished_))
    return -1;
  Type& growing = const_cast<Type&>(owner);  // No one has used its fields yet.
  growing.fields.push_back({std::string(name)});
  growing.children.push_back(type);
  return static_cast<int>(growing.fields.size() - 1);
}

absl::StatusOr<TypePtr> Definitions::build_named_type(std::string_view name, NamedType& named) {
  const std::string base = named.syntax->value ? dotted_name(*named.syntax->value) : "";
  const Ref<Type> type = make_ref<Type>();
  type->name = name;
  type->is_module = base == "Module" || base == "ModuleInterface";
  if (base == "Interface" || base == "ModuleInterface") {
    type->kind = TypeKind::kInterface;
  } else if (base == "Enum") {
    type->kind = TypeKind::kEnum;
    SCONCE_RETURN_IF_ERROR(add_enum_members(named, type));
  } else {
    SCONCE_REQUIRE(base.empty() || base == "Module" || base == "NamedTuple", name, " derives from ",
                   base, ", which TorchScript does not allow");
    type->kind = base == "NamedTuple" ? TypeKind::kTuple : TypeKind::kClass;
    SCONCE_RETURN_IF_ERROR(add_fields(*named.syntax, *type));
  }
  return TypePtr(type);
}

absl::Status Definitions::add_fields(const Statement& syntax, Type& type) {
  std::map<std::string_view, Field::Role> roles;
  for (std::string_view name : listed_names(syntax, "__parameters__")) {
    roles[name] = Field::Role::kParameter;
  }
  for (std::string_view name : listed_names(syntax, "__buffers__")) {
    roles[name] = Field::Role::kBuffer;
  }
  for (const Statement& member : syntax.body) {
    if (member.kind != Statement::Kind::kAssign) continue;
    const Expression& target = *member.target;
    std::string_view name = target.name;
    const Expression* declared = member.type ? &*member.type : nullptr;
    if (target.kind == Kind::kSubscript && member.value) {  // __annotations__["0"] = T
      name = target.children.back().literal.as_string();
      declared = &*member.value;
    }
    const bool is_final = declared != nullptr && declared->kind == Kind::kSubscript &&
                          declared->children[0].is_name("Final");
    if (declared == nullptr || is_final) continue;
    SCONCE_RETURN_IF_ERROR(check_name(name));
    SCONCE_ASSIGN_OR_RETURN(type.children.emplace_back(), resolve_type(*declared));
    type.fields.push_back({std::string(name), roles[name]});
  }
  return absl::OkStatus();
}

absl::Status Definitions::add_enum_members(NamedType& named, const Ref<Type>& type) {
  std::vector<TypePtr> value_types;
  for (const Statement& statement : named.syntax->body) {
    if (!statement.target || !statement.value) continue;
    const Ref<EnumMember> member = make_ref<EnumMember>();
    member->type = type;
    member->name = statement.target->name;
    SCONCE_ASSIGN_OR_RETURN(member->value, evaluate_constant(*statement.value));
    value_types.push_back(type_of(member->value));
    named.enum_members.emplace_back(member);
  }
  type->children = {union_of(value_types)};
  return absl::OkStatus();
}

absl::StatusOr<Schema> Definitions::signature_of(const Statement& syntax, const TypePtr& owner) {
  budget_.spend(syntax.others.size());
  Schema schema;
  for (const Statement& declared : syntax.others) {
    Parameter parameter{std::string(declared.name), simple_type(TypeKind::kTensor)};
    if (owner && schema.parameters.empty()) {
      parameter.type = owner;
    } else if (declared.type) {
      SCONCE_ASSIGN_OR_RETURN(parameter.type, resolve_type(*declared.type));
    }
    if (declared.value) {
      SCONCE_ASSIGN_OR_RETURN(const Value value, evaluate_constant(*declared.value));
      // A BroadcastingList parameter keeps its single number, which conforms to nothing.
      parameter.default_value =
          conform(value, parameter.type, Conversions::kAsPython).value_or(value);
    }
    schema.parameters.push_back(std::move(parameter));
  }
  SCONCE_REQUIRE(!owner || !schema.parameters.empty(), "the method ", syntax.name, " has no self");
  Parameter& result = schema.results.emplace_back(Parameter{"", simple_type(TypeKind::kAny)});
  if (syntax.type) {
    SCONCE_ASSIGN_OR_RETURN(result.type, resolve_type(*syntax.type));
  }
  return schema;
}

absl::StatusOr<int> Definitions::declare(std::string name, const Statement& syntax,
                                         std::string file, const TypePtr& owner) {
  // A class and a file can share a name, and so a method and a function can.
  const std::string key = owner ? concat(name, "()") : name;
  if (const auto known = function_numbers_.find(key); known != function_numbers_.end()) {
    return known->second;
  }
  absl::StatusOr<Schema> schema = signature_of(syntax, owner);
  if (!schema.ok()) return at_source(schema.status(), file, syntax.line);
  schema->name = std::move(name);
  functions_.push_back({{*std::move(schema), {}, {}, std::move(file)}, &syntax});
  return function_numbers_[key] = static_cast<int>(functions_.size() - 1);
}

absl::StatusOr<int> Definitions::function(std::string_view qualified_name) {
  SCONCE_ASSIGN_OR_RETURN(const Statement* syntax, find_declaration(qualified_name));
  if (syntax == nullptr || syntax->kind != Statement::Kind::kDef) {
    return not_found("the archive has no source for the function ", qualified_name);
  }
  return declare(std::string(qualified_name), *syntax, file_of(qualified_name), nullptr);
}

absl::StatusOr<int> Definitions::scripted_operator(std::string_view name) {
  const ScriptedOperator* scripted = schemas_.scripted(name);
  if (scripted == nullptr) return unimplemented(name);
  std::vector<Statement>& syntax = operators_[scripted];
  if (syntax.empty()) {
    SCONCE_ASSIGN_OR_RETURN(syntax, parse_file(scripted->definition));
  }
  return declare(std::string(name), syntax[0], "", nullptr);
}

absl::StatusOr<int> Definitions::method(const Type& owner, std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const NamedType* named, named_type(owner.name));
  const Statement* syntax = find_def(*named, name);
  if (syntax == nullptr) return no_method(owner, name);
  return declare(concat(owner.name, ".", name), *syntax, named->file, named->type);
}

absl::StatusOr<Schema> Definitions::interface_method(const Type& interface, std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const NamedType* named, named_type(interface.name));
  const Statement* syntax = find_def(*named, name);
  if (syntax == nullptr) return no_method(interface, name);
  SCONCE_ASSIGN_OR_RETURN(Schema schema, signature_of(*syntax, named->type));
  schema.name = concat(interface.name, ".", name);
  return schema;
}

absl::StatusOr<Value> Definitions::evaluate_constant(const Expression& expression) {
  budget_.spend(1);
  SCONCE_RETURN_IF_ERROR(budget_.status());
  if (expression.kind == Kind::kLiteral) return expression.literal;
  if (expression.kind == Kind::kCall) return constant_call(expression);
  if (expression.kind == Kind::kAttribute) return constant_attribute(expression);
  SCONCE_REQUIRE(expression.kind >= Kind::kTuple, "expected a constant");
  std::vector<Value> items;
  for (const Expression& child : expression.children) {
    SCONCE_ASSIGN_OR_RETURN(items.emplace_back(), evaluate_constant(child));
  }
  if (expression.kind == Kind::kTuple) return Value::tuple(std::move(items));
  if (expression.kind == Kind::kList) return Value::list(std::move(items));
  std::vector<std::pair<Value, Value>> entries;
  for (size_t i = 0; i < items.size(); i += 2) entries.emplace_back(items[i], items[i + 1]);
  return Value::dict(std::move(entries));
}

absl::StatusOr<Value> Definitions::constant_call(const Expression& call) {
  const std::string callee = dotted_name(call.children[0]);
  if (callee == "annotate" && call.children.size() == 3) {
    SCONCE_ASSIGN_OR_RETURN(const TypePtr type, resolve_type(call.children[1]));
    SCONCE_ASSIGN_OR_RETURN(const Value value, evaluate_constant(call.children[2]));
    return conform(value, type);
  }
  std::vector<Value> arguments;
  for (const Expression& argument : absl::MakeSpan(call.children).subspan(1)) {
    SCONCE_ASSIGN_OR_RETURN(arguments.emplace_back(), evaluate_constant(argument));
  }
  if (callee != "torch.device") {  // A named tuple.
    SCONCE_ASSIGN_OR_RETURN(const TypePtr type, resolve_type(call.children[0]));
    return conform(Value::tuple(std::move(arguments)), type);
  }
  SCONCE_REQUIRE(!arguments.empty() && arguments.size() <= 2, "torch.device takes a name");
  absl::StatusOr<Device> device = Device::parse(arguments[0].as_string());
  if (device.ok() && arguments.size() == 2) device = device->with_index(arguments[1].as_int());
  if (!device.ok()) return device.status();
  return Value(*device);
}

absl::StatusOr<Value> Definitions::constant_attribute(const Expression& attribute) {
  const std::string owner = dotted_name(attribute.children[0]);
  if (owner == "CONSTANTS") {
    size_t index = 0;
    if (!absl::SimpleAtoi(to_absl(attribute.name.substr(1)), &index) ||
        index >= constants_.size()) {
      return data_loss("the archive has ", constants_.size(), " constants, so no CONSTANTS.",
                       attribute.name);
    }
    budget_.spend_on(constants_[index]);
    return constants_[index];
  }
  SCONCE_ASSIGN_OR_RETURN(const NamedType* named, named_type(owner));
  budget_.spend_on_search(named->enum_members.size());
  for (const Value& member : named->enum_members) {
    if (member.as_enum()->name == attribute.name) return member;
  }
  return invalid_argument(owner, " has no member ", attribute.name);
}

}  // namespace sconce::ir
