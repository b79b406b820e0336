// The syntax tree of the language that archives hold. It views the source text.
#ifndef SCONCE_IR_SCRIPT_SYNTAX_H_
#define SCONCE_IR_SCRIPT_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/value.h"

namespace sconce::ir {

class CodeBudget;

// Bounds the recursion of everything that walks a syntax tree or a graph.
inline constexpr int kMaxNesting = 256;

struct Expression {
  enum class Kind : uint8_t {
    kName,       // `name`
    kLiteral,    // `literal`
    kAttribute,  // children[0].`name`
    kCall,       // children[0](the other children)
    kKeyword,    // `name`=children[0], in a call
    kSubscript,  // children[0][the other children]
    kSlice,      // children[0]:children[1], in a subscript; an absent bound is None
    kTuple,
    kList,
    kDict,  // Keys and values in turn.
  };

  Kind kind;
  int line;
  std::string_view name;
  Value literal;
  std::vector<Expression> children;

  bool is_name(std::string_view wanted) const { return kind == Kind::kName && name == wanted; }
};

struct Statement {
  enum class Kind : uint8_t {
    kAssign,  // `target` [: `type`] [= `value`]. A tuple as target unpacks.
    kEvaluate,
    kReturn,
    kIf,
    kWhile,
    kFor,    // for `target` in range(`value`)
    kWith,   // with `value` [as `target`]
    kDef,    // def `name`(`others`) [-> `type`]; each parameter is a kAssign.
    kClass,  // class `name`[(`value`)]
  };

  Kind kind;
  int line;
  std::string_view name;
  std::optional<Expression> target;
  std::optional<Expression> type;
  std::optional<Expression> value;
  std::vector<Statement> body;
  std::vector<Statement> others;  // The else branch, or the parameters.
};

// Each error starts with its line number and a colon.
absl::StatusOr<std::vector<Statement>> parse_file(std::string_view source,
                                                  CodeBudget* budget = nullptr);
absl::StatusOr<Expression> parse_expression(std::string_view source, CodeBudget* budget = nullptr);

// "a.b.c" for a chain of attributes on a name, else "".
std::string dotted_name(const Expression& expression);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_SYNTAX_H_
