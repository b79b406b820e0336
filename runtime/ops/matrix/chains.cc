// Products of any number of matrices.
#include <limits>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/matrix/tables.h"

namespace sconce::ops {
namespace {

// Finding the best order takes cubic time, so longer chains go from left to right in pieces.
constexpr size_t kLongestPiece = 64;

// Multiplies in the order that needs the fewest operations. The ends may be vectors.
class Chain {
 public:
  explicit Chain(Tensors factors) : factors_(factors), spans_(factors.size() * factors.size()) {
    for (size_t last = 1; last < factors.size(); ++last) {
      for (size_t first = last; first-- > 0;) choose_split(first, last);
    }
  }

  absl::StatusOr<Tensor> multiply(Context& context, size_t first, size_t last) {
    if (first == last) return factors_[first];
    const size_t split = span(first, last).split;
    SCONCE_ASSIGN_OR_RETURN(const Tensor left, multiply(context, first, split));
    SCONCE_ASSIGN_OR_RETURN(const Tensor right, multiply(context, split + 1, last));
    return prim::matmul(context, left, right);
  }

 private:
  struct Span {
    double cost = 0;
    size_t split = 0;  // The last factor of the left part.
  };

  Span& span(size_t first, size_t last) { return spans_[first * factors_.size() + last]; }

  double outer_size(size_t index, int64_t dim) const {
    return factors_[index].dim() == 1 ? 1 : static_cast<double>(factors_[index].size(dim));
  }

  void choose_split(size_t first, size_t last) {
    Span best = {std::numeric_limits<double>::infinity(), first};
    const double elements = outer_size(first, 0) * outer_size(last, 1);
    for (size_t split = first; split < last; ++split) {
      const double cost = span(first, split).cost + span(split + 1, last).cost +
                          elements * static_cast<double>(factors_[split].size(-1));
      if (cost < best.cost) best = {cost, split};
    }
    span(first, last) = best;
  }

  Tensors factors_;
  std::vector<Span> spans_;
};

absl::StatusOr<Tensor> multi_dot(Context& context, Tensors factors) {
  SCONCE_REQUIRE(factors.size() >= 2, "expected at least two factors, not ", factors.size());
  for (size_t i = 0; i < factors.size(); ++i) {
    const bool is_end = i == 0 || i + 1 == factors.size();
    SCONCE_REQUIRE(factors[i].dim() == 2 || (is_end && factors[i].dim() == 1), "factor ", i, " is ",
                   factors[i], ", but only the first and the last may be other than matrices");
  }
  Tensor result = factors[0];
  for (size_t next = 1; next < factors.size(); next += kLongestPiece) {
    const Tensors rest = factors.subspan(next, kLongestPiece);
    std::vector<Tensor> piece = {result};
    piece.insert(piece.end(), rest.begin(), rest.end());
    SCONCE_ASSIGN_OR_RETURN(result, Chain(piece).multiply(context, 0, rest.size()));
  }
  return result;
}

absl::StatusOr<Tensor> chain_matmul(Context& context, Tensors matrices) {
  for (const Tensor& matrix : matrices) {
    SCONCE_REQUIRE(matrix.dim() == 2, "expected matrices, but one is ", matrix);
  }
  return matrices.size() == 1 ? prim::clone(context, matrices[0]) : multi_dot(context, matrices);
}

// By repeated squaring. `exponent` is not 0.
absl::StatusOr<Tensor> raise(Context& context, Tensor square, uint64_t exponent) {
  Tensor result;
  for (;; exponent /= 2) {
    if (exponent % 2 == 1) {
      SCONCE_ASSIGN_OR_RETURN(result,
                              result.defined() ? prim::matmul(context, result, square) : square);
    }
    if (exponent == 1) return result;
    SCONCE_ASSIGN_OR_RETURN(square, prim::matmul(context, square, square));
  }
}

absl::StatusOr<Tensor> matrix_power(Context& context, const Tensor& a, int64_t exponent) {
  SCONCE_REQUIRE(a.dim() >= 2 && a.size(-2) == a.size(-1), "expected square matrices, not ", a);
  if (exponent > 1) return raise(context, a, exponent);
  if (exponent < 0) {
    SCONCE_ASSIGN_OR_RETURN(const auto inverse, linalg::invert(context, a, true));
    return raise(context, inverse[0], -static_cast<uint64_t>(exponent));
  }
  if (exponent == 1) return prim::clone(context, a, MemoryFormat::kContiguous);
  SCONCE_ASSIGN_OR_RETURN(Tensor identity,
                          linalg::identity_like(context, a, a.size(-1), a.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(identity, prim::expand(context, identity, a.sizes()));
  return prim::clone(context, identity, MemoryFormat::kContiguous);
}

constexpr OpDef kOps[] = {
    define_op<matrix_power>("aten::linalg_matrix_power(Tensor self, int n) -> Tensor"),
    define_alias("aten::matrix_power", "aten::linalg_matrix_power"),
    define_op<multi_dot>("aten::linalg_multi_dot(Tensor[] tensors) -> Tensor"),
    define_op<chain_matmul>("aten::chain_matmul(Tensor[] matrices) -> Tensor"),
};

}  // namespace

OpDefs chain_ops() { return kOps; }

}  // namespace sconce::ops
