#include "sconce/ir/printer/source_text.h"

#include <charconv>
#include <cmath>

#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

using Expressions = absl::Span<const Expression>;

// The shortest text that reads back as this float, and not as an int.
std::string float_literal(double number) {
  if (std::isnan(number)) return "nan";
  char digits[32];
  std::string text(digits, std::to_chars(digits, std::end(digits), number).ptr);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += '.';
  return text;
}

class Printer {
 public:
  std::string run(absl::Span<const Statement> file) {
    for (const Statement& statement : file) put_statement(statement, 0);
    return std::move(text_ += '\n');
  }

  std::string run(const Expression& expression) {
    put(expression);
    return std::move(text_);
  }

 private:
  // Starts line `line`, or the next one if that has passed.
  void start_line(int line, size_t depth) {
    const int next = std::max(line, text_.empty() ? 1 : line_ + 1);
    text_.append(next - line_, '\n').append(2 * depth, ' ');
    line_ = next;
  }

  void put_items(Expressions items) {
    for (const Expression& item : items) {
      if (&item != items.data()) text_ += ", ";
      put(item);
    }
  }

  void put_bracketed(char open, Expressions items, std::string_view close) {
    text_ += open;
    put_items(items);
    text_ += close;
  }

  void put_dict(Expressions keys_and_values) {
    text_ += '{';
    for (size_t i = 0; i < keys_and_values.size(); ++i) {
      if (i > 0) text_ += i % 2 == 1 ? ": " : ", ";
      put(keys_and_values[i]);
    }
    text_ += '}';
  }

  // What stands before a dot or a bracket.
  void put_base(const Expression& base) {
    base.kind == Expression::Kind::kLiteral ? put_bracketed('(', {&base, 1}, ")") : put(base);
  }

  void put_bound(const Expression& bound) {
    if (bound.kind != Expression::Kind::kLiteral || !bound.literal.is_none()) put(bound);
  }

  void put(const Expression& expression) {
    using enum Expression::Kind;
    const Expressions children = expression.children;
    switch (expression.kind) {
      case kName:
        text_ += expression.name;
        return;
      case kLiteral:
        text_ += literal(expression.literal);
        return;
      case kAttribute:
        put_base(children[0]);
        text_ += concat('.', expression.name);
        return;
      case kCall:
        put_base(children[0]);
        return put_bracketed('(', children.subspan(1), ")");
      case kSubscript:
        put_base(children[0]);
        return put_bracketed('[', children.subspan(1), "]");
      case kKeyword:
        text_ += concat(expression.name, '=');
        return put(children[0]);
      case kSlice:
        put_bound(children[0]);
        text_ += ':';
        return put_bound(children[1]);
      case kTuple:
        return put_bracketed('(', children, children.size() == 1 ? ",)" : ")");
      case kList:
        return put_bracketed('[', children, "]");
      case kDict:
        return put_dict(children);
    }
  }

  void put_after(std::string_view prefix, const std::optional<Expression>& expression) {
    if (!expression) return;
    text_ += prefix;
    put(*expression);
  }

  // To PyTorch, `a, = x` unpacks, but `(a,) = x` only assigns.
  void put_target(const Expression& target) {
    if (target.kind != Expression::Kind::kTuple || target.children.empty()) return put(target);
    put_items(target.children);
    if (target.children.size() == 1) text_ += ',';
  }

  void put_signature(const Statement& function, size_t depth) {
    text_ += concat("def ", function.name, '(');
    for (const Statement& parameter : function.others) {
      const bool is_first = &parameter == function.others.data();
      if (!is_first) text_ += parameter.line > line_ ? "," : ", ";
      if (parameter.line > line_) start_line(parameter.line, depth + 2);
      text_ += parameter.name;
      put_after(": ", parameter.type);
      put_after("=", parameter.value);
    }
    text_ += ')';
    put_after(" -> ", function.type);
  }

  void put_block(absl::Span<const Statement> statements, size_t depth) {
    text_ += ':';
    for (const Statement& statement : statements) put_statement(statement, depth + 1);
    if (!statements.empty()) return;
    start_line(0, depth + 1);
    text_ += "pass";
  }

  void put_statement(const Statement& statement, size_t depth) {
    using enum Statement::Kind;
    start_line(statement.line, depth);
    switch (statement.kind) {
      case kAssign:
        put_target(*statement.target);
        put_after(" : ", statement.type);
        return put_after(" = ", statement.value);
      case kEvaluate:
        return put(*statement.value);
      case kReturn:
        return put_after("return ", statement.value);
      case kIf:
        put_after("if ", statement.value);
        put_block(statement.body, depth);
        start_line(0, depth);
        text_ += "else";
        return put_block(statement.others, depth);
      case kWhile:
        put_after("while ", statement.value);
        break;
      case kFor:
        put_after("for ", statement.target);
        put_after(" in range(", statement.value);
        text_ += ')';
        break;
      case kWith:
        put_after("with ", statement.value);
        put_after(" as ", statement.target);
        break;
      case kDef:
        put_signature(statement, depth);
        break;
      case kClass:
        text_ += concat("class ", statement.name);
        if (statement.value) put_bracketed('(', {&*statement.value, 1}, ")");
        break;
    }
    put_block(statement.body, depth);
  }

  std::string text_;
  int line_ = 1;
};

}  // namespace

std::string to_source(absl::Span<const Statement> file) { return Printer().run(file); }

std::string to_source(const Expression& expression) { return Printer().run(expression); }

std::string literal(const Value& value) {
  if (value.is_string()) return string_literal(value.as_string());
  if (value.is_float()) return float_literal(value.as_float());
  if (!value.is_complex()) return to_string(value);
  const Scalar number = value.as_scalar();
  return concat(float_literal(number.to_double()), std::signbit(number.imag()) ? "" : "+",
                float_literal(number.imag()), 'j');
}

std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const auto code = static_cast<uint8_t>(letter);
    if (letter == '"' || letter == '\\') out += '\\';
    if (code >= ' ' && code <= '~') {
      out += letter;
    } else {
      out += concat('\\', code >> 6, code >> 3 & 7, code & 7);
    }
  }
  return out += '"';
}

}  // namespace sconce::ir
