// einsum, and the operators that are a contraction with fixed subscripts.
#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/ops/matrix/contraction.h"
#include "sconce/runtime/ops/matrix/tables.h"

namespace sconce::ops {
namespace {

// A letter's label is its code. Those of an ellipsis count back from its end: ..., -2, -1.
constexpr int64_t kLetters = 128;

Shape count_from(int64_t first, int64_t count) {
  Shape labels(count);
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

// The subscripts of one operand, or of the output.
struct Subscripts {
  Shape letters;
  std::optional<size_t> ellipsis;  // Its place among the letters.

  Shape labels(int64_t ellipsis_rank) const {
    Shape all = letters;
    const Shape covered = count_from(-ellipsis_rank, ellipsis_rank);
    if (ellipsis) all.insert(all.begin() + *ellipsis, covered.begin(), covered.end());
    return all;
  }
};

absl::StatusOr<Subscripts> parse_subscripts(std::string_view text) {
  Subscripts subscripts;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("...") && !subscripts.ellipsis) {
      subscripts.ellipsis = subscripts.letters.size();
      i += 2;
    } else if (text[i] != ' ') {
      SCONCE_REQUIRE(absl::ascii_isalpha(text[i]) && subscripts.letters.size() < kMaxRank,
                     "the subscripts \"", text, "\" must be at most ", kMaxRank,
                     " letters and one ellipsis");
      subscripts.letters.push_back(text[i]);
    }
  }
  return subscripts;
}

absl::StatusOr<std::vector<Factor>> parse_inputs(std::string_view text, Tensors operands) {
  const size_t count = std::count(text.begin(), text.end(), ',') + 1;
  SCONCE_REQUIRE(count == operands.size(), "the equation has subscripts for ", count,
                 " operands, but there are ", operands.size());
  std::vector<Factor> factors;
  for (const Tensor& operand : operands) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    SCONCE_ASSIGN_OR_RETURN(const Subscripts subscripts, parse_subscripts(own));
    const int64_t rest = operand.dim() - std::ssize(subscripts.letters);
    SCONCE_REQUIRE(rest == 0 || (rest > 0 && subscripts.ellipsis), "the subscripts \"", own,
                   "\" do not match the dimensions of ", operand);
    factors.push_back({operand, subscripts.labels(rest)});
  }
  return factors;
}

// Without `text`, the output is the ellipsis and then the letters that occur once, in order.
absl::StatusOr<Shape> parse_output(std::optional<std::string_view> text,
                                   const std::vector<Factor>& factors) {
  int64_t uses[kLetters] = {};
  int64_t ellipsis_rank = 0;
  for (const Factor& factor : factors) {
    for (const int64_t label : factor.labels) {
      ellipsis_rank = std::max(ellipsis_rank, -label);
      if (label >= 0) ++uses[label];
    }
  }
  Subscripts output = {.ellipsis = 0};
  if (text) {
    SCONCE_ASSIGN_OR_RETURN(output, parse_subscripts(*text));
    for (const int64_t letter : output.letters) {
      SCONCE_REQUIRE(std::exchange(uses[letter], 0) > 0, "the output's subscript ",
                     static_cast<char>(letter), " is repeated, or belongs to no operand");
    }
  } else {
    for (int64_t letter = 0; letter < kLetters; ++letter) {
      if (uses[letter] == 1) output.letters.push_back(letter);
    }
  }
  return output.labels(ellipsis_rank);
}

// The schema's `path` only suggests an order for the products, so it is not read.
absl::StatusOr<Tensor> einsum(Context& context, std::string_view equation, Tensors operands) {
  const size_t arrow = equation.find("->");
  SCONCE_ASSIGN_OR_RETURN(std::vector<Factor> factors,
                          parse_inputs(equation.substr(0, arrow), operands));
  std::optional<std::string_view> output_text;
  if (arrow != std::string_view::npos) output_text = equation.substr(arrow + 2);
  SCONCE_ASSIGN_OR_RETURN(const Shape output, parse_output(output_text, factors));
  return contract(context, std::move(factors), output);
}

absl::Status append_subscripts(const Value& list, std::string& equation) {
  constexpr int64_t kAlphabet = 26;
  if (!list.is_list()) return wrong_arguments();
  for (const Value& item : list.items()) {
    const int64_t number = item.as_int();
    SCONCE_REQUIRE(item.is_int() && number >= 0 && number < 2 * kAlphabet,
                   "a subscript must be an int from 0 to 51, not ", item);
    equation += static_cast<char>(number < kAlphabet ? 'A' + number : 'a' + number - kAlphabet);
  }
  return absl::OkStatus();
}

// einsum(a, [0, 1], b, [1, 2], [0, 2]), where the last list is optional.
absl::Status einsum_with_lists(const Call& call) {
  std::string equation;
  std::vector<Tensor> operands;
  const size_t count = call.arguments.size();
  for (size_t i = 0; i + 1 < count; i += 2) {
    if (!Unbox<Tensor>::accepts(*call.arguments[i])) return wrong_arguments();
    operands.push_back(call.arguments[i]->as_tensor());
    if (i > 0) equation += ',';
    SCONCE_RETURN_IF_ERROR(append_subscripts(*call.arguments[i + 1], equation));
  }
  if (count % 2 == 1) {
    equation += "->";
    SCONCE_RETURN_IF_ERROR(append_subscripts(*call.arguments.back(), equation));
  }
  SCONCE_ASSIGN_OR_RETURN(call.results[0], einsum(call.context, equation, operands));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> tensordot(Context& context, const Tensor& a, const Tensor& b, Ints a_dims,
                                 Ints b_dims) {
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "cannot multiply ", a, " by ", b,
                 "; convert them to one dtype");
  SCONCE_REQUIRE(a_dims.size() == b_dims.size() && std::ssize(a_dims) <= std::min(a.dim(), b.dim()),
                 "the dimensions ", a_dims, " of ", a, " do not pair off with ", b_dims, " of ", b);
  SCONCE_ASSIGN_OR_RETURN(const Shape a_summed, wrap_dims(a_dims, a.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Shape b_summed, wrap_dims(b_dims, b.dim()));
  std::vector<Factor> factors = {{a, count_from(0, a.dim())}, {b, count_from(a.dim(), b.dim())}};
  for (int64_t i = 0; i < std::ssize(a_summed); ++i) {
    factors[0].labels[a_summed[i]] = factors[1].labels[b_summed[i]] = -1 - i;
  }
  Shape output;
  for (const Factor& factor : factors) {
    for (const int64_t label : factor.labels) {
      if (label >= 0) output.push_back(label);
    }
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, contract(context, std::move(factors), output));
  return prim::contiguous(context, result);
}

absl::StatusOr<Tensor> inner(Context& context, const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 || b.dim() == 0) return prim::evaluate(context, Expr(a) * b);
  SCONCE_REQUIRE(a.size(-1) == b.size(-1), "the last dimensions of ", a, " and ", b,
                 " must have one size");
  return tensordot(context, a, b, {-1}, {-1});
}

absl::StatusOr<Tensor> bilinear(Context& context, const Tensor& a, const Tensor& b,
                                const Tensor& weight, OptionalTensor bias) {
  SCONCE_REQUIRE(a.dim() > 0 && a.dim() == b.dim() &&
                     a.sizes().first(a.dim() - 1) == b.sizes().first(a.dim() - 1),
                 "the inputs may differ only in their last dimension, but they are ", a, " and ",
                 b);
  SCONCE_REQUIRE(weight.dim() == 3 && weight.size(1) == a.size(-1) && weight.size(2) == b.size(-1),
                 "the weight must be [out, ", a.size(-1), ", ", b.size(-1), "], but it is ",
                 weight);
  SCONCE_REQUIRE(!bias || bias->sizes() == weight.sizes().first(1), "the bias must have ",
                 weight.size(0), " values, but it is ", *bias);
  SCONCE_ASSIGN_OR_RETURN(Tensor y, einsum(context, "...i,oij,...j->...o", {a, weight, b}));
  SCONCE_ASSIGN_OR_RETURN(y, prim::contiguous(context, y));
  if (!bias) return y;
  return prim::evaluate(context, Expr(y) + *bias);
}

absl::StatusOr<Shape> dims_other_than(Ints dims, int64_t rank) {
  SCONCE_ASSIGN_OR_RETURN(const Shape absent, wrap_dims(dims, rank));
  Shape others;
  for (int64_t d = 0; d < rank; ++d) {
    if (std::find(absent.begin(), absent.end(), d) == absent.end()) others.push_back(d);
  }
  return others;
}

// Each operand gains dimensions of size 1 where its list says, which gives all of them one rank.
absl::StatusOr<Tensor> trilinear(Context& context, const Tensor& a, const Tensor& b,
                                 const Tensor& c, Ints a_gains, Ints b_gains, Ints c_gains,
                                 Ints summed) {
  const int64_t rank = a.dim() + std::ssize(a_gains);
  std::vector<Factor> factors = {{a}, {b}, {c}};
  const Ints gains[] = {a_gains, b_gains, c_gains};
  for (size_t i = 0; i < factors.size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(factors[i].labels, dims_other_than(gains[i], rank));
    SCONCE_REQUIRE(std::ssize(factors[i].labels) == factors[i].tensor.dim(), "the operand ",
                   factors[i].tensor, " and its new dimensions ", gains[i], " do not make ", rank);
  }
  SCONCE_ASSIGN_OR_RETURN(const Shape output, dims_other_than(summed, rank));
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, contract(context, std::move(factors), output));
  return prim::contiguous(context, result);
}

constexpr OpDef kOps[] = {
    define_op<einsum>(
        "aten::einsum(str equation, Tensor(a)[] tensors, *, int[]? path=None) -> Tensor"),
    define_op<einsum_with_lists>("aten::einsum.sublist(Tensor(a) a, ...) -> Tensor"),
    define_op<tensordot>(
        "aten::tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor"),
    define_op<inner>("aten::inner(Tensor self, Tensor other) -> Tensor"),
    define_op<bilinear>(
        "aten::bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor"),
    define_op<trilinear>(
        "aten::_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, "
        "int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor"),
};

}  // namespace

OpDefs einsum_ops() { return kOps; }

}  // namespace sconce::ops
