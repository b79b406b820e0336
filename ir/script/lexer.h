#ifndef SCONCE_IR_SCRIPT_LEXER_H_
#define SCONCE_IR_SCRIPT_LEXER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace sconce::ir {

class CodeBudget;

// Names are copied into every path and message that they are part of.
inline constexpr size_t kMaxNameBytes = 1024;

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kString, kSymbol, kNewline, kIndent, kDedent, kEnd };
  Kind kind;
  int line;
  std::string_view text;  // A string's is still escaped, and lacks its quotes.
};

// Splits source as Python does. The tokens view `source`, and end with kEnd. An error starts with
// its line number and a colon.
absl::StatusOr<std::vector<Token>> tokenize(std::string_view source, CodeBudget* budget = nullptr);

std::string unescape(std::string_view text);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_LEXER_H_
