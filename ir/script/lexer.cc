#include "sconce/ir/script/lexer.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "sconce/devices/status.h"
#include "sconce/ir/script/code_budget.h"

namespace sconce::ir {
namespace {

constexpr std::array<bool, 256> kNameLetters = [] {
  std::array<bool, 256> letters = {};
  for (int c = 0; c < 256; ++c) {
    letters[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                 c == '_' || c > 127;
  }
  return letters;
}();

bool is_name_letter(char c) { return kNameLetters[static_cast<uint8_t>(c)]; }

// PyTorch escapes a byte above 127 as a negative number, whose digits are the letters before '0'.
std::optional<char> negative_octal(std::string_view digits) {
  int code = 0;
  for (const char digit : digits) {
    if (digit > '0' || digit < '0' - 7) return std::nullopt;
    code = code * 8 + (digit - '0');
  }
  if (digits.size() < 3 || code == 0 || code < INT8_MIN) return std::nullopt;
  return static_cast<char>(code);
}

class Lexer {
 public:
  Lexer(std::string_view source, CodeBudget* budget) : source_(source), budget_(budget) {}

  absl::StatusOr<std::vector<Token>> run() {
    constexpr size_t kUsualBytesOfAToken = 3;
    constexpr size_t kMostReserved = 4096;  // The budget has yet to allow more.
    tokens_.reserve(std::min(source_.size() / kUsualBytesOfAToken + 2, kMostReserved));
    while (at_ < source_.size()) {
      SCONCE_RETURN_IF_ERROR(indentation());
      SCONCE_RETURN_IF_ERROR(logical_line());
    }
    for (; indents_.size() > 1; indents_.pop_back()) add(Token::Kind::kDedent, at_);
    add(Token::Kind::kEnd, at_);
    return std::move(tokens_);
  }

 private:
  ABSL_ATTRIBUTE_ALWAYS_INLINE char peek(size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\n';
  }

  void add(Token::Kind kind, size_t start) {
    tokens_.push_back({kind, line_, source_.substr(start, at_ - start)});
    // A line becomes a statement, which is far larger than a token.
    if (budget_ != nullptr) budget_->spend(kind == Token::Kind::kNewline ? 16 : 1);
  }

  absl::Status indentation() {
    const size_t start = at_;
    while (peek() == ' ' || peek() == '\t') ++at_;
    if (peek() == '\n' || peek() == '\r' || peek() == '#') return absl::OkStatus();
    const size_t width = at_ - start;
    if (width > indents_.back()) {
      indents_.push_back(width);
      add(Token::Kind::kIndent, at_);
    }
    for (; width < indents_.back(); indents_.pop_back()) add(Token::Kind::kDedent, at_);
    SCONCE_REQUIRE(width == indents_.back(), line_, ": the indentation matches no outer block");
    return absl::OkStatus();
  }

  // Up to a line end outside brackets.
  absl::Status logical_line() {
    const size_t tokens_before = tokens_.size();
    for (int open = 0; at_ < source_.size() && (peek() != '\n' || open > 0);) {
      const char c = peek();
      if (c == '#') {
        while (peek() != '\n') ++at_;
      } else if (absl::ascii_isspace(c)) {
        line_ += c == '\n' ? 1 : 0;
        ++at_;
      } else {
        open += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
        SCONCE_RETURN_IF_ERROR(token());
      }
    }
    if (tokens_.size() > tokens_before) add(Token::Kind::kNewline, at_);
    at_ = std::min(at_ + 1, source_.size());
    ++line_;
    return absl::OkStatus();
  }

  absl::Status token() {
    if (budget_ != nullptr && !budget_->status().ok()) {
      return annotate(budget_->status(), concat(line_, ": "));
    }
    const size_t start = at_;
    const char c = peek();
    if (c == '"' || c == '\'') return string(c);
    if (absl::ascii_isdigit(c)) {
      const auto is_exponent_sign = [this] {
        return (peek() == '-' || peek() == '+') && absl::ascii_tolower(source_[at_ - 1]) == 'e';
      };
      while (absl::ascii_isalnum(peek()) || peek() == '.' || is_exponent_sign()) ++at_;
      add(Token::Kind::kNumber, start);
    } else if (is_name_letter(c)) {
      at_ = std::find_if_not(source_.begin() + at_, source_.end(),
                             [](char letter) { return is_name_letter(letter); }) -
            source_.begin();
      SCONCE_REQUIRE(at_ - start <= kMaxNameBytes, line_, ": a name is longer than ", kMaxNameBytes,
                     " bytes");
      add(Token::Kind::kName, start);
    } else {
      const char second = peek(1);
      const bool is_pair = (second == '=' && (c == '=' || c == '!' || c == '<' || c == '>')) ||
                           (c == '-' && second == '>') || (c == '/' && second == '/');
      at_ += is_pair ? 2 : 1;
      add(Token::Kind::kSymbol, start);
    }
    return absl::OkStatus();
  }

  absl::Status string(char quote) {
    const size_t start = ++at_;
    while (peek() != quote) {
      SCONCE_REQUIRE(peek() != '\n', line_, ": the string has no closing quote");
      at_ += peek() == '\\' ? 2 : 1;
    }
    add(Token::Kind::kString, start);
    ++at_;
    return absl::OkStatus();
  }

  std::string_view source_;
  CodeBudget* budget_;
  size_t at_ = 0;
  int line_ = 1;
  std::vector<size_t> indents_ = {0};
  std::vector<Token> tokens_;
};

}  // namespace

absl::StatusOr<std::vector<Token>> tokenize(std::string_view source, CodeBudget* budget) {
  return Lexer(source, budget).run();
}

std::string unescape(std::string_view text) {
  const auto is_octal = [text](size_t i) { return i < text.size() && (text[i] & ~7) == '0'; };
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      out += text[i];
    } else if (const std::optional<char> byte = negative_octal(text.substr(++i, 3))) {
      out += *byte;
      i += 2;
    } else if (is_octal(i)) {
      int code = text[i] - '0';
      for (int n = 1; n < 3 && is_octal(i + 1); ++n) code = code * 8 + (text[++i] - '0');
      out += static_cast<char>(code);
    } else {
      const size_t known = std::string_view("abfnrtv").find(text[i]);
      out += known == std::string_view::npos ? text[i] : "\a\b\f\n\r\t\v"[known];
    }
  }
  return out;
}

}  // namespace sconce::ir
