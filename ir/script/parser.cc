#include <algorithm>
#include <climits>

#include "absl/strings/numbers.h"
#include "sconce/devices/status.h"
#include "sconce/ir/script/lexer.h"
#include "sconce/ir/script/syntax.h"

namespace sconce::ir {
namespace {

using ExpressionKind = Expression::Kind;
using StatementKind = Statement::Kind;

// Keywords and symbols have few letters, so each is compared as one number. Any other text gives 0.
constexpr uint64_t letters_of(std::string_view text) {
  uint64_t letters = 0;
  if (text.size() > sizeof letters) return 0;
  for (const char letter : text) letters = letters << CHAR_BIT | static_cast<uint8_t>(letter);
  return letters;
}

struct Word {
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for a literal.
  consteval Word(const char* text) : letters(letters_of(text)) {}

  uint64_t letters;
};

// PyTorch prints every operator as a call, but code that people write has Python's. Each is read as
// the call that PyTorch would print.
struct InfixOperator {
  Word spelling;
  std::string_view function;
  int strength;
};

constexpr int kStrengthOfComparison = 1;
constexpr int kStrengthOfSign = 6;
constexpr InfixOperator kInfixOperators[] = {
    {"is", "__is__", 1}, {"==", "eq", 1},       {"!=", "ne", 1},       {"<", "lt", 1},
    {"<=", "le", 1},     {">", "gt", 1},        {">=", "ge", 1},       {"|", "__or__", 2},
    {"&", "__and__", 3}, {"+", "add", 4},       {"-", "sub", 4},       {"*", "mul", 5},
    {"/", "div", 5},     {"//", "floordiv", 5}, {"%", "remainder", 5}, {"@", "matmul", 5}};

Expression call_of(std::string_view function, Expression first) {
  Expression call{ExpressionKind::kCall, first.line};
  call.children.reserve(3);
  call.children.push_back({ExpressionKind::kAttribute,
                           first.line,
                           function,
                           {},
                           {{ExpressionKind::kName, first.line, "torch"}}});
  call.children.push_back(std::move(first));
  return call;
}

// Tells the branch in which `name` is not None so, as PyTorch's printer would have.
void unwrap_first(std::vector<Statement>& branch, std::string_view name, int line) {
  const Expression variable{ExpressionKind::kName, line, name};
  branch.insert(
      branch.begin(),
      {StatementKind::kAssign, line, {}, variable, {}, call_of("_unwrap_optional", variable)});
}

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens)
      : tokens_(std::move(tokens)), letters_(tokens_.size() + kFarthestLook) {
    std::ranges::transform(tokens_, letters_.begin(), [](const Token& token) {
      return token.kind == Token::Kind::kString ? 0 : letters_of(token.text);
    });
  }

  absl::Status statements(std::vector<Statement>& out, int depth) {
    while (!take(Token::Kind::kDedent) && peek().kind != Token::Kind::kEnd) {
      if (take("pass") || take("import")) {
        while (!take(Token::Kind::kNewline) && peek().kind != Token::Kind::kEnd) next();
        continue;
      }
      Statement& statement = out.emplace_back();
      statement.line = peek().line;
      SCONCE_RETURN_IF_ERROR(any_statement(statement, depth));
    }
    return absl::OkStatus();
  }

  absl::Status whole_expression(Expression& out) {
    SCONCE_RETURN_IF_ERROR(expression(out, 0));
    return expect(Token::Kind::kNewline, "the end");
  }

 private:
  static constexpr size_t kFarthestLook = 4;

  const Token& peek() const { return tokens_[at_]; }
  const Token& peek(size_t ahead) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  const Token& next() {
    const Token& token = tokens_[at_];
    if (token.kind != Token::Kind::kEnd) ++at_;
    return token;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE bool sees(Word word, size_t ahead = 0) const {
    return letters_[at_ + ahead] == word.letters;
  }
  bool take(Word word) { return sees(word) && (++at_, true); }
  bool take(Token::Kind kind) { return peek().kind == kind && (next(), true); }

  absl::Status expected(std::string_view what) const {
    const std::string_view found = peek().text.substr(0, 40);
    return invalid_argument(peek().line, ": expected ", what, " but found ",
                            found.empty() ? "the end of the line" : concat("'", found, "'"));
  }
  absl::Status expect(Word word) {
    if (take(word)) return absl::OkStatus();
    std::string text;
    for (uint64_t rest = word.letters; rest != 0; rest >>= CHAR_BIT)
      text.insert(0, 1, static_cast<char>(rest));
    return expected(concat("'", text, "'"));
  }
  absl::Status expect(Token::Kind kind, std::string_view what) {
    return take(kind) ? absl::OkStatus() : expected(what);
  }
  absl::Status name(std::string_view& out) {
    out = peek().text;
    return expect(Token::Kind::kName, "a name");
  }
  absl::Status check_depth(int depth) const {
    if (depth <= kMaxNesting) return absl::OkStatus();
    return resource_exhausted(peek().line, ": the code nests more than ", kMaxNesting, " deep");
  }

  absl::Status block(std::vector<Statement>& out, int depth) {
    SCONCE_RETURN_IF_ERROR(expect(":"));
    SCONCE_RETURN_IF_ERROR(expect(Token::Kind::kNewline, "the end of the line"));
    SCONCE_RETURN_IF_ERROR(check_depth(depth));
    // A class with no members is printed with no body.
    return take(Token::Kind::kIndent) ? statements(out, depth + 1) : absl::OkStatus();
  }

  absl::Status any_statement(Statement& out, int depth) {
    if (take("def")) {
      out.kind = StatementKind::kDef;
      SCONCE_RETURN_IF_ERROR(function_header(out, depth));
    } else if (take("class")) {
      out.kind = StatementKind::kClass;
      SCONCE_RETURN_IF_ERROR(name(out.name));
      if (sees("(")) SCONCE_RETURN_IF_ERROR(expression(out.value.emplace(), depth));
    } else if (take("for")) {
      out.kind = StatementKind::kFor;
      SCONCE_RETURN_IF_ERROR(expression(out.target.emplace(), depth));
      SCONCE_RETURN_IF_ERROR(expect("in"));
      SCONCE_RETURN_IF_ERROR(expect("range"));
      SCONCE_RETURN_IF_ERROR(expression(out.value.emplace(), depth));
    } else if (take("if")) {
      return branches(out, depth);
    } else if (sees("while") || sees("with")) {
      out.kind = sees("with") ? StatementKind::kWith : StatementKind::kWhile;
      next();
      SCONCE_RETURN_IF_ERROR(expression(out.value.emplace(), depth));
      if (out.kind == StatementKind::kWith && take("as")) {
        SCONCE_RETURN_IF_ERROR(expression(out.target.emplace(), depth));
      }
    } else {
      SCONCE_RETURN_IF_ERROR(simple_statement(out, depth));
      return expect(Token::Kind::kNewline, "the end of the line");
    }
    return block(out.body, depth);
  }

  // What follows "if" or "elif".
  absl::Status branches(Statement& out, int depth) {
    out.kind = StatementKind::kIf;
    out.line = peek().line;
    const std::string_view tested = peek().text;
    const bool is_negated = sees("not", 2);
    const size_t end = is_negated ? 4 : 3;
    const bool tests_for_none = peek().kind == Token::Kind::kName && sees("is", 1) &&
                                sees("None", end - 1) && sees(":", end);
    SCONCE_RETURN_IF_ERROR(expression(out.value.emplace(), depth));
    SCONCE_RETURN_IF_ERROR(block(out.body, depth));
    if (take("elif")) {
      SCONCE_RETURN_IF_ERROR(branches(out.others.emplace_back(), depth + 1));
    } else if (take("else")) {
      SCONCE_RETURN_IF_ERROR(block(out.others, depth));
    }
    if (tests_for_none) unwrap_first(is_negated ? out.body : out.others, tested, out.line);
    return absl::OkStatus();
  }

  absl::Status function_header(Statement& out, int depth) {
    SCONCE_RETURN_IF_ERROR(name(out.name));
    SCONCE_RETURN_IF_ERROR(expect("("));
    while (!take(")")) {
      if (!take("*")) {
        Statement& parameter = out.others.emplace_back();
        parameter.line = peek().line;
        SCONCE_RETURN_IF_ERROR(name(parameter.name));
        if (take(":")) SCONCE_RETURN_IF_ERROR(expression(parameter.type.emplace(), depth));
        if (take("=")) SCONCE_RETURN_IF_ERROR(expression(parameter.value.emplace(), depth));
      }
      if (!sees(")")) SCONCE_RETURN_IF_ERROR(expect(","));
    }
    return take("->") ? expression(out.type.emplace(), depth) : absl::OkStatus();
  }

  absl::Status simple_statement(Statement& out, int depth) {
    out.kind = take("return") ? StatementKind::kReturn : StatementKind::kEvaluate;
    SCONCE_RETURN_IF_ERROR(expression_list(out.value.emplace(), depth));
    if (out.kind == StatementKind::kReturn || (!sees(":") && !sees("="))) return absl::OkStatus();
    out.kind = StatementKind::kAssign;
    out.target = std::exchange(out.value, std::nullopt);
    if (take(":")) SCONCE_RETURN_IF_ERROR(expression(out.type.emplace(), depth));
    return take("=") ? expression_list(out.value.emplace(), depth) : absl::OkStatus();
  }

  // Makes `inner` the first child of a new expression, in its place.
  static void wrap(Expression& inner, ExpressionKind kind) {
    Expression outer{kind, inner.line};
    constexpr size_t kUsualChildrenOfACall = 4;
    outer.children.reserve(kind == ExpressionKind::kCall ? kUsualChildrenOfACall : 1);
    outer.children.push_back(std::move(inner));
    inner = std::move(outer);
  }

  // One expression, or a tuple of them without brackets.
  absl::Status expression_list(Expression& out, int depth) {
    SCONCE_RETURN_IF_ERROR(expression(out, depth));
    if (sees(",")) wrap(out, ExpressionKind::kTuple);
    while (take(",") && !sees("=") && !sees(")") && peek().kind != Token::Kind::kNewline) {
      SCONCE_RETURN_IF_ERROR(expression(out.children.emplace_back(), depth + 1));
    }
    return absl::OkStatus();
  }

  // It ends before an operator that binds more loosely than `least_strength`.
  absl::Status expression(Expression& out, int depth, int least_strength = 0) {
    SCONCE_RETURN_IF_ERROR(check_depth(depth));
    const int deepest_outside = std::exchange(deepest_, depth);
    SCONCE_RETURN_IF_ERROR(operand(out, depth));
    bool has_compared = false;
    while (const InfixOperator* infix = next_infix(least_strength)) {
      if (infix->strength == kStrengthOfComparison && std::exchange(has_compared, true))
        return expected("brackets around one comparison");
      SCONCE_RETURN_IF_ERROR(check_depth(++deepest_));
      const bool is_negated = next().text == "is" && take("not");
      out = call_of(is_negated ? "__isnot__" : infix->function, std::move(out));
      SCONCE_RETURN_IF_ERROR(
          expression(out.children.emplace_back(), depth + 1, infix->strength + 1));
    }
    deepest_ = std::max(deepest_, deepest_outside);
    return absl::OkStatus();
  }

  const InfixOperator* next_infix(int least_strength) const {
    if (peek().text.empty() || sees(",") || sees(")")) return nullptr;  // Nearly always.
    const auto* found = std::ranges::find_if(
        kInfixOperators, [this](const InfixOperator& infix) { return sees(infix.spelling); });
    return found != std::end(kInfixOperators) && found->strength >= least_strength ? found
                                                                                   : nullptr;
  }

  bool sees_number(size_t ahead) const {
    return peek(ahead).kind == Token::Kind::kNumber || sees("inf", ahead) || sees("nan", ahead);
  }

  bool sees_imaginary(size_t ahead) const {
    return (peek(ahead).kind == Token::Kind::kNumber && peek(ahead).text.ends_with('j')) ||
           sees("infj", ahead) || sees("nanj", ahead);
  }

  absl::Status operand(Expression& out, int depth) {
    if (sees("not") || (sees("-") && !sees_number(1))) {
      const bool is_sign = sees("-");
      out = call_of(is_sign ? "neg" : "__not__", {ExpressionKind::kLiteral, next().line});
      return expression(out.children.back(), depth + 1,
                        is_sign ? kStrengthOfSign : kStrengthOfComparison);
    }
    SCONCE_RETURN_IF_ERROR(atom(out, depth));
    while (sees(".") || sees("(") || sees("[")) {
      SCONCE_RETURN_IF_ERROR(check_depth(++deepest_));  // All that is parsed so far moves down.
      if (take(".")) {
        wrap(out, ExpressionKind::kAttribute);
        SCONCE_RETURN_IF_ERROR(name(out.name));
      } else {
        wrap(out, next().text == "(" ? ExpressionKind::kCall : ExpressionKind::kSubscript);
        SCONCE_RETURN_IF_ERROR(
            items(out, out.kind == ExpressionKind::kCall ? Word(")") : Word("]"), depth));
      }
    }
    return absl::OkStatus();
  }

  absl::Status items(Expression& out, Word closer, int depth) {
    while (!take(closer)) {
      SCONCE_RETURN_IF_ERROR(item(out, depth + 1));
      if (!sees(closer)) SCONCE_RETURN_IF_ERROR(expect(","));
    }
    return absl::OkStatus();
  }

  absl::Status item(Expression& parent, int depth) {
    const Expression none{ExpressionKind::kLiteral, peek().line};
    Expression& out = parent.children.emplace_back(none);
    if (parent.kind == ExpressionKind::kCall && sees("=", 1)) {
      out.kind = ExpressionKind::kKeyword;
      SCONCE_RETURN_IF_ERROR(name(out.name));
      next();
      return expression(out.children.emplace_back(), depth);
    }
    const bool may_slice = parent.kind == ExpressionKind::kSubscript;
    if (!may_slice || !sees(":")) SCONCE_RETURN_IF_ERROR(expression(out, depth));
    if (parent.kind == ExpressionKind::kDict) {
      SCONCE_RETURN_IF_ERROR(expect(":"));
      return expression(parent.children.emplace_back(), depth);
    }
    if (!may_slice || !take(":")) return absl::OkStatus();
    wrap(out, ExpressionKind::kSlice);
    out.children.push_back(none);
    return sees("]") ? absl::OkStatus() : expression(out.children.back(), depth);
  }

  absl::Status atom(Expression& out, int depth) {
    out = {ExpressionKind::kLiteral, peek().line};
    if (take("(")) {
      out.kind = ExpressionKind::kTuple;
      if (!sees(")")) SCONCE_RETURN_IF_ERROR(expression_list(out, depth + 1));
      return expect(")");
    }
    if (sees("[") || sees("{")) {
      out.kind = next().text == "[" ? ExpressionKind::kList : ExpressionKind::kDict;
      return items(out, out.kind == ExpressionKind::kList ? Word("]") : Word("}"), depth);
    }
    if (sees("-") || sees_number(0)) return number(out.literal);
    if (peek().kind == Token::Kind::kString) {
      out.literal = unescape(next().text);
    } else if (sees("True") || sees("False")) {
      out.literal = next().text == "True";
    } else if (!take("None")) {
      out.kind = ExpressionKind::kName;
      out.name = peek().text;
      return expect(Token::Kind::kName, "an expression");
    }
    return absl::OkStatus();
  }

  absl::Status number(Value& out) {
    const bool is_negative = take("-");
    const std::string text = concat(is_negative ? "-" : "", peek().text);
    const bool is_imaginary = text.ends_with('j');
    const absl::string_view digits(text.data(), text.size() - (is_imaginary ? 1 : 0));
    int64_t whole = 0;
    double real = 0;
    if (!absl::SimpleAtod(digits, &real)) return expected("a number");
    if (is_imaginary) {
      out = Scalar::complex(0, real);
    } else if (text.find_first_not_of("-0123456789") != std::string::npos) {
      out = real;
    } else if (absl::SimpleAtoi(digits, &whole)) {
      out = whole;
    } else {
      return expected("an int that fits in 64 bits");
    }
    next();
    const bool has_imaginary_part =
        (sees("+") || sees("-")) && sees_imaginary(sees("-", 1) ? 2 : 1);
    if (is_imaginary || !has_imaginary_part) return absl::OkStatus();
    take("+");
    SCONCE_RETURN_IF_ERROR(number(out));
    out = Scalar::complex(real, out.as_scalar().imag());
    return absl::OkStatus();
  }

  std::vector<Token> tokens_;
  std::vector<uint64_t> letters_;  // Of each token, and then zeros to look ahead into.
  size_t at_ = 0;
  int deepest_ = 0;  // The depth of the lowest leaf of the current expression.
};

}  // namespace

absl::StatusOr<std::vector<Statement>> parse_file(std::string_view source, CodeBudget* budget) {
  SCONCE_ASSIGN_OR_RETURN(std::vector<Token> tokens, tokenize(source, budget));
  std::vector<Statement> statements;
  SCONCE_RETURN_IF_ERROR(Parser(std::move(tokens)).statements(statements, 0));
  return statements;
}

absl::StatusOr<Expression> parse_expression(std::string_view source, CodeBudget* budget) {
  SCONCE_ASSIGN_OR_RETURN(std::vector<Token> tokens, tokenize(source, budget));
  Expression expression{};
  SCONCE_RETURN_IF_ERROR(Parser(std::move(tokens)).whole_expression(expression));
  return expression;
}

std::string dotted_name(const Expression& expression) {
  if (expression.kind == ExpressionKind::kName) return std::string(expression.name);
  if (expression.kind != ExpressionKind::kAttribute) return {};
  const std::string prefix = dotted_name(expression.children[0]);
  return prefix.empty() ? prefix : concat(prefix, ".", expression.name);
}

}  // namespace sconce::ir
