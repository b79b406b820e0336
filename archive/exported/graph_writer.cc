#include "sconce/archive/exported/graph_writer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/ir/printer/source_text.h"

namespace sconce::archive::exported {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr int kNewestVersion = 10;

std::string_view look_up(absl::Span<const Spelling> table, std::string_view key) {
  const auto* found = std::ranges::find(table, key, &Spelling::first);
  return found == table.end() ? "" : found->second;
}

// For each kind of list: the kind of its items, which is "" where they are unions, and their type.
struct ListKind {
  std::string_view kind, item_kind, item_type;
};

const ListKind* find_list_kind(std::string_view kind) {
  static constexpr ListKind kLists[] = {
      {"as_tensors", "as_tensor", "Tensor"}, {"as_optional_tensors", "", "Optional[Tensor]"},
      {"as_ints", "as_int", "int"},          {"as_sym_ints", "as_sym_int", "int"},
      {"as_floats", "as_float", "float"},    {"as_sym_floats", "as_sym_float", "float"},
      {"as_bools", "as_bool", "bool"},       {"as_sym_bools", "as_sym_bool", "bool"},
      {"as_strings", "as_string", "str"},    {"as_int_lists", "as_ints", "List[int]"}};
  const auto* found = std::ranges::find(kLists, kind, &ListKind::kind);
  return found == std::end(kLists) ? nullptr : found;
}

// The innermost frame, from 'File "model.py", line 12, in forward' and the code below it.
std::string origin_in(std::string_view trace) {
  constexpr std::string_view kFile = "File \"", kLine = "\", line ";
  const size_t start = trace.rfind(kFile);
  if (start == trace.npos) return "";
  const std::vector<absl::string_view> lines =
      absl::StrSplit(to_absl(trace.substr(start + kFile.size())), absl::MaxSplits('\n', 2));
  const std::string_view place = to_std(lines[0]);
  const size_t middle = place.find(kLine);
  if (middle == place.npos) return "";
  const std::string_view rest = place.substr(middle + kLine.size());
  const std::string_view code =
      lines.size() > 1 ? to_std(absl::StripAsciiWhitespace(lines[1])) : "";
  return concat(printable(place.substr(0, middle)), ':', printable(rest.substr(0, rest.find(','))),
                code.empty() ? "" : ": ", printable(code));
}

// Older files do not say which arguments were keywords.
bool can_be_left_out(const std::vector<const ir::Schema*>& overloads, std::string_view name) {
  return std::ranges::any_of(overloads, [name](const ir::Schema* schema) {
    const auto found = std::ranges::find(schema->parameters, name, &ir::Parameter::name);
    return found != schema->parameters.end() && (found->default_value || found->is_keyword_only);
  });
}

const Value& input_named(const Value& node, std::string_view name) {
  for (const Value& input : member(node, "inputs").items()) {
    if (member(input, "name").as_string() == name) return member(input, "arg");
  }
  return member(Value(), name);
}

}  // namespace

std::string_view type_of_argument(const Value& argument) {
  constexpr Spelling kTypes[] = {
      {"as_tensor", "Tensor"}, {"as_none", "NoneType"}, {"as_int", "int"},
      {"as_sym_int", "int"},   {"as_float", "float"},   {"as_sym_float", "float"},
      {"as_bool", "bool"},     {"as_sym_bool", "bool"}, {"as_string", "str"}};
  return look_up(kTypes, Choice(argument).kind);
}

std::string GraphWriter::variable(std::string_view name) {
  const auto found = variables_.find(name);
  if (found != variables_.end()) return found->second;
  code_.fail(damaged(concat("nothing defines ", printable(name))));
  return "None";
}

std::string GraphWriter::define(std::string_view name) {
  return name.empty() ? code_.new_variable("unused") : variables_[name] = code_.new_variable(name);
}

GraphWriter::Expressions GraphWriter::items(const Value& argument) {
  const Choice choice(argument);
  const ListKind* list = find_list_kind(choice.kind);
  if (list == nullptr) return {expression(argument)};
  Expressions expressions;
  for (const Value& item : choice.content.items()) {
    expressions.push_back(
        expression(list->item_kind.empty() ? item : Value::dict({{list->item_kind, item}})));
  }
  return expressions;
}

std::string GraphWriter::expression(const Value& argument) {
  if (const std::string_view name = variable_in(argument); !name.empty()) return variable(name);
  const auto [kind, content] = Choice(argument);
  if (const ListKind* list = find_list_kind(kind)) {
    const std::string all = concat('[', join(items(argument), ", "), ']');
    return content.items().empty() || list->item_kind.empty()
               ? concat("annotate(List[", list->item_type, "], ", all, ')')
               : all;
  }
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") return expression(content);
  if (kind == "as_none") return "None";
  if (kind == "as_int") return ir::literal(content.as_int());
  if (kind == "as_bool") return ir::literal(content.as_bool());
  if (kind == "as_string") return ir::string_literal(content.as_string());
  if (kind == "as_float") return ir::literal(code_.take(float_in(content)));
  if (kind == "as_complex")
    return ir::literal(Scalar::complex(code_.take(float_in(member(content, "real"))),
                                       code_.take(float_in(member(content, "imag")))));
  if (kind == "as_scalar_type") return concat(static_cast<int>(code_.take(dtype_in(content))));
  if (kind == "as_layout") return concat(code_.take(layout_in(content)));
  if (kind == "as_memory_format") return concat(code_.take(memory_format_in(content)));
  if (kind == "as_device")
    return concat("torch.device(", ir::string_literal(to_string(code_.take(device_in(content)))),
                  ')');
  code_.fail(unimplemented("the program has an argument of the kind '", printable(kind),
                           "', which Sconce does not know"));
  return "None";
}

// The graph holds no casts, but records what each operator gave. Products take their operands in
// that dtype. So does any other operator that gave a dtype which none of its operands had.
std::string GraphWriter::autocast(std::string_view name, const Value& argument, const Value& node) {
  constexpr std::string_view kProducts[] = {"attention", "conv", "einsum", "linear",
                                            "matmul",    "mm",   "prelu"};
  const auto dtype_of_tensor = [this](const Value& tensor) {
    return dtype_in(member(graph_, "tensor_values", variable_in(tensor), "dtype"))
        .value_or(DType::kBool);
  };
  const absl::Span<const Value> outputs = member(node, "outputs").items();
  const absl::Span<const Value> inputs = member(node, "inputs").items().subspan(0, kMaxRank);
  const DType given = dtype_of_tensor(outputs.empty() ? Value() : outputs[0]);
  const DType own = dtype_of_tensor(argument);
  const bool is_product = std::ranges::any_of(
      kProducts, [name](std::string_view part) { return name.find(part) != name.npos; });
  const bool is_new = std::ranges::none_of(
      inputs, [&](const Value& input) { return dtype_of_tensor(member(input, "arg")) == given; });
  const bool casts =
      is_floating(given) && is_floating(own) && own != given && (is_product || is_new);
  return casts ? concat("torch.to(", expression(argument), ", ", static_cast<int>(given), ')')
               : expression(argument);
}

GraphWriter::Expressions GraphWriter::arguments_of(std::string_view name, const Value& node) {
  constexpr int kKeyword = 2;
  Expressions arguments;
  bool is_keyword = false;
  for (const Value& input : member(node, "inputs").items()) {
    const std::string_view parameter = member(input, "name").as_string();
    const Value& kind = member(input, "kind");
    is_keyword |= kind.is_int()
                      ? kind.as_int() == kKeyword
                      : can_be_left_out(schemas_.overloads(name, kNewestVersion), parameter);
    if (is_keyword && !is_identifier(parameter)) code_.fail(damaged("an argument has no name"));
    const Value& argument = member(input, "arg");
    arguments.push_back(concat(is_keyword ? parameter : "", is_keyword ? "=" : "",
                               autocasts_ ? autocast(name, argument, node) : expression(argument)));
  }
  return arguments;
}

void GraphWriter::write_results(const Value& node, const std::string& call) {
  const absl::Span<const Value> outputs = member(node, "outputs").items();
  if (outputs.empty() || (outputs.size() == 1 && Choice(outputs[0]).kind == "as_none"))
    return code_.line(call);
  Expressions targets;
  for (const Value& output : outputs) targets.push_back(define(variable_in(output)));
  code_.line(join(targets, ", "), " = ", call);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Expressions parts;
    for (const Value& part : member(outputs[i], "as_tensors").items())
      parts.push_back(define(member(part, "name").as_string()));
    if (!parts.empty()) code_.line(join(parts, ", "), ", = ", targets[i]);
  }
}

void GraphWriter::write_operator(std::string_view space, std::string_view name,
                                 std::string_view overload, const Value& node) {
  constexpr Spelling kRenamed[] = {{"sym_size", "size"},
                                   {"sym_stride", "stride"},
                                   {"sym_numel", "numel"},
                                   {"sym_storage_offset", "storage_offset"},
                                   {"_local_scalar_dense", "item"},
                                   {"lift_fresh_copy", "clone"}};
  if (space != "aten")
    return write_results(node,
                         concat("ops.", space, '.', name, '(',
                                join(arguments_of(concat(space, "::", name), node), ", "), ')'));
  if (name.starts_with("sym_constrain_range")) return;  // A hint for the compiler.
  if (name == "_assert_scalar") {
    return code_.block(
        concat("if torch.__not__(bool(", expression(input_named(node, "self")), "))"), [&] {
          code_.line("ops.prim.RaiseException(", expression(input_named(node, "assert_msg")), ')');
        });
  }
  if (name == "_assert_tensor_metadata") {  // Its device may have been remapped.
    const Value& dtype = input_named(node, "dtype");
    if (Choice(dtype).kind == "as_scalar_type")
      code_.line("torch._assert_tensor_metadata(", expression(input_named(node, "a")),
                 ", dtype=", expression(dtype), ')');
    return;
  }
  if (const std::string_view other = look_up(kRenamed, name); !other.empty()) name = other;
  if (name == "view" && overload == "dtype")
    name = "view_copy";  // TorchScript would take the dtype for a size.
  std::string call =
      concat("torch.", name, '(', join(arguments_of(concat("aten::", name), node), ", "), ')');
  const absl::Span<const Value> outputs = member(node, "outputs").items();
  if (name == "item" && outputs.size() == 1 && !variable_in(outputs[0]).empty())
    call = concat(type_of_argument(outputs[0]), '(', call, ')');
  write_results(node, call);
}

// Python's own operators, on sizes and other numbers.
void GraphWriter::write_arithmetic(std::string_view target, const Value& node) {
  constexpr Spelling kFunctions[] = {{"_operator.add", "torch.add"},
                                     {"_operator.sub", "torch.sub"},
                                     {"_operator.mul", "torch.mul"},
                                     {"_operator.truediv", "torch.div"},
                                     {"_operator.floordiv", "torch.floordiv"},
                                     {"_operator.mod", "torch.remainder"},
                                     {"_operator.pow", "torch.pow"},
                                     {"_operator.neg", "torch.neg"},
                                     {"_operator.eq", "torch.eq"},
                                     {"_operator.ne", "torch.ne"},
                                     {"_operator.lt", "torch.lt"},
                                     {"_operator.le", "torch.le"},
                                     {"_operator.gt", "torch.gt"},
                                     {"_operator.ge", "torch.ge"},
                                     {"_operator.and_", "torch.__and__"},
                                     {"_operator.or_", "torch.__or__"},
                                     {"_operator.lshift", "torch.__lshift__"},
                                     {"_operator.rshift", "torch.__rshift__"},
                                     {"math.ceil", "torch.ceil"},
                                     {"math.floor", "torch.floor"},
                                     {"math.trunc", "int"},
                                     {"torch.sym_int", "int"},
                                     {"torch.sym_float", "float"},
                                     {"torch.sym_not", "torch.__not__"},
                                     {"torch.sym_max", "ops.prim.max"},
                                     {"torch.sym_min", "ops.prim.min"},
                                     {"torch.sym_sqrt", "torch.sqrt"},
                                     {"torch._sym_sqrt", "torch.sqrt"}};
  const Expressions operands = operands_of(node, 0);
  const absl::Span<const Value> outputs = member(node, "outputs").items();
  std::string call = concat(look_up(kFunctions, target), '(', join(operands, ", "), ')');
  if (target == "torch.sym_ite" && operands.size() == 3) {
    call = concat('[', operands[2], ", ", operands[1], "][int(", operands[0], ")]");
  } else if (call.starts_with('(') && target != "_operator.pos") {
    return code_.fail(
        unimplemented("the program calls ", printable(target), ", which Sconce does not know"));
  }
  // Here TorchScript gives a float where Python gives an int.
  const bool is_whole =
      target == "_operator.pow" && outputs.size() == 1 && type_of_argument(outputs[0]) == "int";
  write_results(node, is_whole ? concat("int(", call, ')') : call);
}

void GraphWriter::write_node(const Value& node) {
  code_.set_origin(origin_in(member(node, "metadata", "stack_trace").as_string()));
  const std::string_view target = member(node, "target").as_string();
  if (!target.starts_with("torch.ops.")) return write_arithmetic(target, node);
  const std::vector<std::string> parts = absl::StrSplit(to_absl(target), absl::MaxSplits('.', 4));
  if (parts.size() < 4 || !std::ranges::all_of(parts, is_identifier))
    return code_.fail(damaged(concat(printable(target), " is not the name of an operator")));
  if (parts[2] == "higher_order") return write_control_flow(parts[3], node);
  write_operator(parts[2], parts[3], parts.back(), node);
}

void GraphWriter::write_nodes() {
  for (const Value& node : member(graph_, "nodes").items()) {
    if (code_.status().ok()) write_node(node);
  }
}

}  // namespace sconce::archive::exported
