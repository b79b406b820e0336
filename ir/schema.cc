#include "sconce/ir/schema.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::ir {
namespace {

constexpr std::pair<std::string_view, TypeKind> kTypeNames[] = {
    {"Tensor", TypeKind::kTensor}, {"int", TypeKind::kInt},
    {"SymInt", TypeKind::kInt},    {"ScalarType", TypeKind::kInt},
    {"Layout", TypeKind::kInt},    {"MemoryFormat", TypeKind::kInt},
    {"QScheme", TypeKind::kInt},   {"DeviceIndex", TypeKind::kInt},
    {"float", TypeKind::kFloat},   {"bool", TypeKind::kBool},
    {"SymBool", TypeKind::kBool},  {"complex", TypeKind::kComplex},
    {"Scalar", TypeKind::kNumber}, {"str", TypeKind::kString},
    {"Device", TypeKind::kDevice}, {"Any", TypeKind::kAny},
    {"NoneType", TypeKind::kNone},
};

constexpr std::pair<std::string_view, int> kNamedDefaults[] = {
    {"contiguous_format", 0}, {"strided", 0}, {"Mean", 1}, {"long", 4}, {"float", 6},
};

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<Schema> parse() {
    Schema schema;
    const std::string_view name = word();
    const size_t dot = name.find('.');
    schema.name = name.substr(0, dot);
    if (dot != std::string_view::npos) schema.overload = name.substr(dot + 1);
    if (name.find("::") == std::string_view::npos) return expected("a name like space::name");
    SCONCE_RETURN_IF_ERROR(expect("("));
    SCONCE_RETURN_IF_ERROR(parameters(schema.parameters, schema.is_variadic));
    SCONCE_RETURN_IF_ERROR(expect("->"));
    bool is_variadic = false;
    if (take("(")) {
      SCONCE_RETURN_IF_ERROR(parameters(schema.results, is_variadic));
    } else {
      SCONCE_RETURN_IF_ERROR(parameter(schema.results.emplace_back()));
    }
    skip_spaces();
    if (!rest_.empty() || is_variadic) return expected("the end");
    return schema;
  }

 private:
  void skip_spaces() { rest_ = to_std(absl::StripLeadingAsciiWhitespace(to_absl(rest_))); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view word(std::string_view also = "_.:") {
    skip_spaces();
    size_t length = 0;
    while (length < rest_.size() && (absl::ascii_isalnum(rest_[length]) ||
                                     also.find(rest_[length]) != std::string_view::npos)) {
      ++length;
    }
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  absl::Status expected(std::string_view what) const {
    return invalid_argument("the schema \"", text_, "\" is malformed: expected ", what,
                            " at column ", text_.size() - rest_.size() + 1);
  }

  absl::Status expect(std::string_view token) {
    return take(token) ? absl::OkStatus() : expected(token);
  }

  absl::Status parameters(std::vector<Parameter>& list, bool& is_variadic) {
    bool is_keyword_only = false;
    if (take(")")) return absl::OkStatus();
    do {
      if (take("*")) {
        is_keyword_only = true;
      } else if (take("...")) {
        is_variadic = true;
      } else {
        SCONCE_RETURN_IF_ERROR(parameter(list.emplace_back()));
        list.back().is_keyword_only = is_keyword_only;
      }
    } while (take(","));
    return expect(")");
  }

  absl::Status parameter(Parameter& out) {
    SCONCE_ASSIGN_OR_RETURN(out.type, type(out));
    out.name = word("_");
    if (!take("=")) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(Value value, literal());
    if (out.list_size > 0 && value.is_number()) {
      value = Value::list(std::vector<Value>(out.list_size, value));
    }
    // A bool is a Scalar to an operator, though not a number to the language.
    if (!value.is_bool()) {
      SCONCE_ASSIGN_OR_RETURN(value, conform(value, out.type, Conversions::kAsPython));
    }
    out.default_value = std::move(value);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<TypePtr>> type_list(Parameter& out) {
    std::vector<TypePtr> types;
    do {
      SCONCE_ASSIGN_OR_RETURN(types.emplace_back(), type(out));
    } while (take(","));
    SCONCE_RETURN_IF_ERROR(expect(")"));
    return types;
  }

  absl::StatusOr<TypePtr> base_type(Parameter& out) {
    if (take("(")) {
      SCONCE_ASSIGN_OR_RETURN(std::vector<TypePtr> items, type_list(out));
      return tuple_of(std::move(items));
    }
    const std::string_view name = word();
    if (name == "Dict" || name == "Future" || name == "Await" || name == "Union") {
      SCONCE_RETURN_IF_ERROR(expect("("));
      SCONCE_ASSIGN_OR_RETURN(const std::vector<TypePtr> items, type_list(out));
      if (name == "Union") return union_of(items);
      if (items.size() != (name == "Dict" ? 2 : 1)) return expected("another number of types");
      return name == "Dict" ? dict_of(items[0], items[1]) : future_of(items[0]);
    }
    for (const auto& [spelling, kind] : kTypeNames) {
      if (name == spelling) return simple_type(kind);
    }
    if (name == "Operand") {
      out.is_operand = true;
      return union_of({simple_type(TypeKind::kTensor), simple_type(TypeKind::kNumber)});
    }
    if (name == "Enum") return named_type(TypeKind::kEnum, "Enum");
    if (name == "Generator") return named_type(TypeKind::kOpaque, "Generator");
    if (is_builtin_class_name(name)) return builtin_class(std::string(name));
    if (name.empty() || !absl::ascii_islower(name[0])) return expected("a type");
    return named_type(TypeKind::kVariable, std::string(name));
  }

  absl::StatusOr<TypePtr> type(Parameter& out) {
    SCONCE_ASSIGN_OR_RETURN(TypePtr result, base_type(out));
    while (true) {
      if (take("(")) {
        const std::string_view aliases = word("!*->| ");
        out.is_aliased = true;
        out.is_written |= aliases.find('!') != std::string_view::npos;
        SCONCE_RETURN_IF_ERROR(expect(")"));
      } else if (take("[")) {
        if (!absl::SimpleAtoi(to_absl(word("")), &out.list_size)) out.list_size = 0;
        if (out.list_size > kMaxRank) return expected("a shorter list");
        SCONCE_RETURN_IF_ERROR(expect("]"));
        result = list_of(result);
      } else if (take("?")) {
        result = optional_of(result);
      } else {
        return result;
      }
    }
  }

  absl::StatusOr<Value> string_literal(char quote) {
    std::string text;
    while (!rest_.empty() && rest_[0] != quote) {
      const bool is_escaped = rest_[0] == '\\' && rest_.size() > 1;
      const size_t known =
          is_escaped ? std::string_view("ntrfv").find(rest_[1]) : std::string::npos;
      text += known != std::string::npos ? "\n\t\r\f\v"[known] : rest_[is_escaped ? 1 : 0];
      rest_.remove_prefix(is_escaped ? 2 : 1);
    }
    SCONCE_RETURN_IF_ERROR(expect({&quote, 1}));
    return Value(std::move(text));
  }

  absl::StatusOr<Value> literal() {
    if (take("\"")) return string_literal('"');
    if (take("'")) return string_literal('\'');
    if (take("[")) {
      std::vector<Value> items;
      while (!take("]")) {
        SCONCE_ASSIGN_OR_RETURN(items.emplace_back(), literal());
        take(",");
      }
      return Value::list(std::move(items));
    }
    const std::string_view text = word("_.+-");
    if (text == "None") return Value();
    if (text == "True" || text == "False") return Value(text == "True");
    for (const auto& [spelling, code] : kNamedDefaults) {
      if (text == spelling) return Value(code);
    }
    if (int64_t whole = 0; absl::SimpleAtoi(to_absl(text), &whole)) return Value(whole);
    if (double real = 0; absl::SimpleAtod(to_absl(text), &real)) return Value(real);
    return expected("a default value");
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

absl::StatusOr<Schema> parse_schema(std::string_view text) { return SchemaParser(text).parse(); }

std::string signature(const Schema& schema, size_t skipped) {
  std::vector<std::string> parts;
  for (size_t i = skipped; i < schema.parameters.size(); ++i) {
    const Parameter& parameter = schema.parameters[i];
    if (parameter.is_keyword_only && (i == 0 || !schema.parameters[i - 1].is_keyword_only)) {
      parts.emplace_back("*");
    }
    parts.push_back(concat(parameter.name, ": ", *parameter.type));
    if (!parameter.default_value) continue;
    const char* quote = parameter.default_value->is_string() ? "\"" : "";
    parts.back() += concat(" = ", quote, *parameter.default_value, quote);
  }
  if (schema.is_variadic) parts.emplace_back("...");
  std::vector<TypePtr> results;
  for (const Parameter& result : schema.results) results.push_back(result.type);
  if (results.empty()) results.push_back(simple_type(TypeKind::kNone));
  return concat(schema.name, "(", join(parts, ", "), ") -> ",
                *(results.size() == 1 ? results[0] : tuple_of(results)));
}

}  // namespace sconce::ir
