#include "sconce/archive/exported/input_checks.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/archive/exported/module_tree.h"
#include "sconce/ir/printer/source_text.h"

namespace sconce::archive::exported {
namespace {

using ir::Expression;
using Arguments = std::map<std::string, const Nesting*, std::less<>>;

constexpr size_t kLongestFormula = 4096;

// scale * symbol + offset, which is all that PyTorch allows for the size of an input.
struct Linear {
  std::string symbol;
  int64_t scale = 0;
  int64_t offset = 0;
};

// Small enough that no product of two overflows.
bool is_modest(int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; }

std::optional<Linear> combine(std::string_view function, Linear a, const Linear& b) {
  if (!a.symbol.empty() && !b.symbol.empty()) return std::nullopt;
  a.symbol += b.symbol;
  if (function == "Mul" || function == "torch.mul") {
    a = {a.symbol, a.scale * b.offset + b.scale * a.offset, a.offset * b.offset};
  } else if (function == "Add" || function == "torch.add") {
    a = {a.symbol, a.scale + b.scale, a.offset + b.offset};
  } else if (function == "torch.sub") {
    a = {a.symbol, a.scale - b.scale, a.offset - b.offset};
  } else {
    return std::nullopt;
  }
  return is_modest(a.scale) && is_modest(a.offset) ? std::optional(a) : std::nullopt;
}

// SymPy's text is "2*s0 + 1", or from PyTorch 2.6 on "Add(Mul(Integer(2), Symbol('s0')),
// Integer(1))".
std::optional<Linear> linear_in(const Expression& formula) {
  if (formula.kind == Expression::Kind::kName) return Linear{std::string(formula.name), 1};
  if (formula.literal.is_int() && is_modest(formula.literal.as_int()))
    return Linear{"", 0, formula.literal.as_int()};
  if (formula.kind != Expression::Kind::kCall || formula.children.size() < 2) return std::nullopt;
  const std::string function = ir::dotted_name(formula.children[0]);
  if (function == "Symbol") return Linear{std::string(formula.children[1].literal.as_string()), 1};
  if (function == "Integer") return linear_in(formula.children[1]);
  if (formula.children.size() != 3) return std::nullopt;
  const std::optional<Linear> a = linear_in(formula.children[1]);
  const std::optional<Linear> b = linear_in(formula.children[2]);
  return a && b ? combine(function, *a, *b) : std::nullopt;
}

// What L['x'][0].mask leads to, or null.
const Nesting* input_at(const Expression& path, const Arguments& arguments) {
  const bool is_subscript = path.kind == Expression::Kind::kSubscript && path.children.size() == 2;
  if (!is_subscript && path.kind != Expression::Kind::kAttribute) return nullptr;
  const Value key = is_subscript ? path.children[1].literal : Value(path.name);
  if (path.children[0].is_name("L")) {
    const auto found = arguments.find(key.as_string());
    return found == arguments.end() ? nullptr : found->second;
  }
  const Nesting* outer = input_at(path.children[0], arguments);
  return outer == nullptr ? nullptr : outer->child(key);
}

// A formula of ints in TorchScript, or "".
std::string translate(const Expression& formula, const Arguments& arguments) {
  constexpr std::string_view kArithmetic[] = {
      "torch.add", "torch.sub", "torch.mul", "torch.floordiv", "torch.remainder", "min", "max"};
  if (formula.literal.is_int()) return ir::literal(formula.literal);
  if (const Nesting* input = input_at(formula, arguments))
    return input->value.type == "int" ? input->value.code : "";
  const std::vector<Expression>& parts = formula.children;
  if (formula.kind == Expression::Kind::kSubscript && parts.size() == 2 &&
      parts[0].kind == Expression::Kind::kCall &&
      parts[0].children[0].kind == Expression::Kind::kAttribute &&
      parts[0].children[0].name == "size" && parts[1].literal.is_int()) {
    const Nesting* input = input_at(parts[0].children[0].children[0], arguments);
    return input != nullptr && input->value.type == "Tensor"
               ? concat("torch.size(", input->value.code, ", ", parts[1].literal, ")")
               : "";
  }
  if (formula.kind != Expression::Kind::kCall || parts.size() != 3) return "";
  const std::string function = ir::dotted_name(parts[0]);
  const std::string a = translate(parts[1], arguments);
  const std::string b = translate(parts[2], arguments);
  if (a.empty() || b.empty() || std::ranges::count(kArithmetic, function) == 0) return "";
  return concat(function.starts_with("torch.") ? "" : "ops.prim.", function, '(', a, ", ", b, ')');
}

}  // namespace

std::string_view check_functions() {
  return R"(def expect(what: str, actual: int, expected: int) -> NoneType:
  if torch.ne(actual, expected):
    ops.prim.RaiseException(torch.format("{} is {}, but the program was exported for {}. Pass that, or export it with dynamic_shapes", what, actual, expected))
  return None
def bound(holds: bool, what: str, actual: Any, allowed: str) -> NoneType:
  if torch.__not__(holds):
    ops.prim.RaiseException(torch.format("{} is {}, but the program was exported for {}. Pass that, or export it again", what, actual, allowed))
  return None
def guard(holds: bool, condition: str, left: int, right: int) -> NoneType:
  if torch.__not__(holds):
    ops.prim.RaiseException(torch.format("the program was exported for {}, but the two sides are {} and {}. Pass other sizes, or export it again", condition, left, right))
  return None
)";
}

void InputChecks::check_leaf(const Nesting& leaf, const Value& argument) {
  const Value& graph = member(program_, "graph_module", "graph");
  const Choice choice(argument);
  const std::string& variable = leaf.value.code;
  if (choice.kind == "as_tensor") {
    const Value& sizes = member(graph, "tensor_values", variable_in(argument), "sizes");
    if (!sizes.is_list() || sizes.items().size() > kMaxRank)
      return code_.fail(damaged("an input has no shape"));
    code_.line(kCodePrefix, "expect(",
               ir::string_literal("the number of dimensions of " + leaf.name), ", torch.dim(",
               variable, "), ", sizes.items().size(), ")");
    for (size_t dim = 0; dim < sizes.items().size(); ++dim) {
      check_number(concat("dimension ", dim, " of ", leaf.name),
                   concat("torch.size(", variable, ", ", dim, ")"), sizes.items()[dim]);
    }
  } else if (choice.kind == "as_sym_int") {
    check_number(leaf.name, variable,
                 variable_in(argument).empty()
                     ? choice.content
                     : member(graph, "sym_int_values", variable_in(argument)));
  } else if (choice.kind != "as_none" &&
             (choice.content.is_number() || choice.content.is_string())) {
    const Value baked =
        choice.kind == "as_float" ? Value(code_.take(float_in(choice.content))) : choice.content;
    if (std::isnan(baked.as_float())) return;
    code_.line(kCodePrefix, "bound(torch.eq(", variable, ", ", ir::literal(baked), "), ",
               ir::string_literal(leaf.name), ", ", variable, ", ",
               ir::string_literal(to_string(baked)), ")");
  }
}

void InputChecks::check_number(const std::string& what, const std::string& actual,
                               const Value& expected) {
  const std::string label = ir::string_literal(what);
  if (const Value& fixed = member(expected, "as_int"); fixed.is_int())
    return code_.line(kCodePrefix, "expect(", label, ", ", actual, ", ", fixed, ")");
  const std::string_view text = member(expected, "as_expr", "expr_str").as_string();
  const absl::StatusOr<Expression> formula = ir::parse_expression(text.substr(0, kLongestFormula));
  const std::optional<Linear> size = formula.ok() ? linear_in(*formula) : std::nullopt;
  if (!size || size->scale < 0) return;
  if (size->scale == 0)
    return code_.line(kCodePrefix, "expect(", label, ", ", actual, ", ", size->offset, ")");

  const auto [symbol, is_new] = symbols_.try_emplace(size->symbol);
  if (is_new) {
    const auto check_bound = [&](std::string_view comparison, std::string_view words,
                                 int64_t bound) {
      code_.line(kCodePrefix, "bound(torch.", comparison, '(', actual, ", ", bound, "), ", label,
                 ", ", actual, ", \"", words, ' ', bound, "\")");
    };
    const Value& low = member(program_, "range_constraints", size->symbol, "min_val");
    const Value& high = member(program_, "range_constraints", size->symbol, "max_val");
    // PyTorch traces as if no size were 0 or 1, but lets them pass.
    if (low.as_int() > 2 && is_modest(low.as_int()))
      check_bound("ge", "at least", size->scale * low.as_int() + size->offset);
    if (high.is_int() && is_modest(high.as_int()))
      check_bound("le", "at most", size->scale * high.as_int() + size->offset);
    const bool is_plain = size->scale == 1 && size->offset == 0;
    symbol->second =
        code_.assign(size->symbol, is_plain ? actual
                                            : concat("torch.floordiv(torch.sub(", actual, ", ",
                                                     size->offset, "), ", size->scale, ")"));
    if (size->scale == 1) return;
  }
  const std::string wanted = code_.assign(
      "wanted",
      concat("torch.add(torch.mul(", symbol->second, ", ", size->scale, "), ", size->offset, ")"));
  code_.line(kCodePrefix, "bound(torch.eq(", actual, ", ", wanted, "), ", label, ", ", actual,
             ", torch.format(\"",
             is_new ? concat("steps of ", size->scale, ", such as {}")
                    : "sizes that agree, which here means {}",
             "\", ", wanted, "))");
}

void InputChecks::check_guard(std::string_view guard, const Arguments& arguments) {
  constexpr std::string_view kComparisons[] = {"torch.eq", "torch.ne", "torch.lt",
                                               "torch.le", "torch.gt", "torch.ge"};
  if (guard.size() > kLongestFormula) return;
  const absl::StatusOr<Expression> formula = ir::parse_expression(guard);
  if (!formula.ok() || formula->kind != Expression::Kind::kCall || formula->children.size() != 3)
    return;
  const std::string comparison = ir::dotted_name(formula->children[0]);
  const std::string left = translate(formula->children[1], arguments);
  const std::string right = translate(formula->children[2], arguments);
  if (left.empty() || right.empty() || std::ranges::count(kComparisons, comparison) == 0) return;
  const std::string a = code_.assign("left", left);
  const std::string b = code_.assign("right", right);
  code_.line(kCodePrefix, "guard(", comparison, '(', a, ", ", b, "), ",
             ir::string_literal(printable(guard)), ", ", a, ", ", b, ")");
}

}  // namespace sconce::archive::exported
