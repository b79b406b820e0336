#include "sconce/runtime/ops/matrix/contraction.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::ops {
namespace {

int64_t position_of(Ints labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

bool has(Ints labels, int64_t label) { return position_of(labels, label) < std::ssize(labels); }

Shape joined(std::initializer_list<Ints> lists) {
  Shape all;
  for (const Ints list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// The size of a label that the factor lacks is 1.
Shape sizes_of(const Factor& factor, Ints labels) {
  Shape sizes;
  for (const int64_t label : labels) {
    const int64_t d = position_of(factor.labels, label);
    sizes.push_back(d < factor.tensor.dim() ? factor.tensor.size(d) : 1);
  }
  return sizes;
}

// A view with a dimension for each of `labels`, which include all of the factor's.
absl::StatusOr<Tensor> arrange(Context& context, const Factor& factor, Ints labels) {
  Shape order;
  for (const int64_t label : labels) {
    if (has(factor.labels, label)) order.push_back(position_of(factor.labels, label));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor permuted, prim::permute(context, factor.tensor, order));
  if (order.size() == labels.size()) return permuted;
  return prim::view(context, permuted, sizes_of(factor, labels));
}

absl::Status take_diagonals(Context& context, Factor& factor) {
  Shape& labels = factor.labels;
  for (int64_t d = 1; d < std::ssize(labels); ++d) {
    const int64_t first = position_of(labels, labels[d]);
    if (first == d) continue;
    SCONCE_REQUIRE(factor.tensor.size(first) == factor.tensor.size(d),
                   "a subscript is repeated for ", "dimensions of different sizes in ",
                   factor.tensor);
    SCONCE_ASSIGN_OR_RETURN(factor.tensor, prim::diagonal(context, factor.tensor, 0, first, d));
    SCONCE_ASSIGN_OR_RETURN(factor.tensor, prim::move_dim(context, factor.tensor, -1, first));
    labels.erase(labels.begin() + d--);
  }
  return absl::OkStatus();
}

absl::Status check_sizes(const std::vector<Factor>& factors) {
  Shape labels;
  Shape sizes;
  for (const Factor& factor : factors) {
    for (int64_t d = 0; d < factor.tensor.dim(); ++d) {
      const int64_t size = factor.tensor.size(d);
      if (size == 1) continue;
      const int64_t seen = position_of(labels, factor.labels[d]);
      if (seen == std::ssize(labels)) {
        labels.push_back(factor.labels[d]);
        sizes.push_back(size);
      }
      SCONCE_REQUIRE(sizes[seen] == size, "the operand ", factor.tensor, " has size ", size,
                     " where an earlier one has ", sizes[seen],
                     "; they must be equal, or one be 1");
    }
  }
  return absl::OkStatus();
}

class Contraction {
 public:
  Contraction(Context& context, std::vector<Factor> factors, Ints output)
      : context_(context), factors_(std::move(factors)), output_(output) {}

  absl::StatusOr<Tensor> run() {
    for (Factor& factor : factors_) SCONCE_RETURN_IF_ERROR(take_diagonals(context_, factor));
    SCONCE_RETURN_IF_ERROR(check_sizes(factors_));
    // Without its dimensions of size 1, no factor needs broadcasting.
    if (factors_.size() > 1) {
      for (Factor& factor : factors_) SCONCE_RETURN_IF_ERROR(squeeze(factor));
    }
    for (Factor& factor : factors_) SCONCE_RETURN_IF_ERROR(sum_own_labels(factor));
    while (factors_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      SCONCE_ASSIGN_OR_RETURN(factors_[first], multiply(factors_[first], factors_[second]));
      factors_.erase(factors_.begin() + second);
    }
    return arrange(context_, factors_[0], output_);
  }

 private:
  // The labels of two factors, by their part in a matrix product.
  struct Roles {
    Shape batch;
    Shape rows;
    Shape columns;
    Shape depth;
  };

  // Whether the output, or a factor other than those two, has the label.
  bool outlives(int64_t label, const Factor& a, const Factor& b) const {
    return has(output_, label) ||
           std::any_of(factors_.begin(), factors_.end(), [&](const Factor& f) {
             return &f != &a && &f != &b && has(f.labels, label);
           });
  }

  absl::Status squeeze(Factor& factor) const {
    Shape dims;
    for (int64_t d = factor.tensor.dim() - 1; d >= 0; --d) {
      if (factor.tensor.size(d) != 1) continue;
      dims.push_back(d);
      factor.labels.erase(factor.labels.begin() + d);
    }
    if (dims.empty()) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(factor.tensor, prim::squeeze(context_, factor.tensor, dims));
    return absl::OkStatus();
  }

  absl::Status sum_own_labels(Factor& factor) const {
    Shape dims;
    for (int64_t d = factor.tensor.dim() - 1; d >= 0; --d) {
      if (outlives(factor.labels[d], factor, factor)) continue;
      dims.push_back(d);
      factor.labels.erase(factor.labels.begin() + d);
    }
    if (dims.empty()) return absl::OkStatus();
    const DType dtype = factor.tensor.dtype();
    SCONCE_ASSIGN_OR_RETURN(factor.tensor,
                            prim::reduce(context_, prim::Reduce::kSum, factor.tensor, dims));
    if (factors_.size() == 1) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(factor.tensor, prim::to_dtype(context_, factor.tensor, dtype));
    return absl::OkStatus();
  }

  // Each list follows the order of the output, as in PyTorch, so that results have its strides.
  Roles roles_of(const Factor& a, const Factor& b) const {
    Roles roles;
    Shape seen;
    for (const int64_t label : joined({output_, a.labels, b.labels})) {
      if (has(seen, label)) continue;
      seen.push_back(label);
      if (!has(a.labels, label)) {
        if (has(b.labels, label)) roles.columns.push_back(label);
      } else if (!has(b.labels, label)) {
        roles.rows.push_back(label);
      } else {
        (outlives(label, a, b) ? roles.batch : roles.depth).push_back(label);
      }
    }
    return roles;
  }

  // The pair whose product frees the most memory. Weighing every pair takes too long in a long
  // chain, so only the first few factors compete.
  std::pair<size_t, size_t> cheapest_pair() const {
    constexpr size_t kMostCandidates = 12;
    const size_t count = std::min(factors_.size(), kMostCandidates);
    std::pair<size_t, size_t> best = {0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (size_t j = 1; j < count && count > 2; ++j) {
      for (size_t i = 0; i < j; ++i) {
        const Factor& a = factors_[i];
        const Factor& b = factors_[j];
        const Roles roles = roles_of(a, b);
        const auto elements = [](const Factor& factor, Ints labels) {
          return static_cast<double>(product(sizes_of(factor, labels)));
        };
        const double growth =
            elements(a, roles.batch) * elements(a, roles.rows) * elements(b, roles.columns) -
            elements(a, a.labels) - elements(b, b.labels);
        if (growth >= least) continue;
        least = growth;
        best = {i, j};
      }
    }
    return best;
  }

  absl::StatusOr<Tensor> as_matrices(const Factor& factor, Ints batch, Ints rows,
                                     Ints columns) const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x,
                            arrange(context_, factor, joined({batch, rows, columns})));
    const Shape matrix = {product(sizes_of(factor, rows)), product(sizes_of(factor, columns))};
    SCONCE_ASSIGN_OR_RETURN(const Tensor matrices,
                            prim::reshape(context_, x, joined({sizes_of(factor, batch), matrix})));
    // With the batch innermost, a product and its gradient would each read a cache line an element.
    const bool is_scattered = std::min(matrix[0], matrix[1]) > 1 &&
                              std::min(matrices.stride(-2), matrices.stride(-1)) > 1;
    return is_scattered && matrices.device().is_cpu() ? prim::contiguous(context_, matrices)
                                                      : matrices;
  }

  absl::StatusOr<Factor> multiply_elements(const Factor& a, const Factor& b, Shape labels) const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor left, arrange(context_, a, labels));
    SCONCE_ASSIGN_OR_RETURN(const Tensor right, arrange(context_, b, labels));
    SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::evaluate(context_, prim::Expr(left) * right));
    return Factor{std::move(result), std::move(labels)};
  }

  absl::StatusOr<Factor> multiply(const Factor& a, const Factor& b) const {
    const auto [batch, rows, columns, depth] = roles_of(a, b);
    Shape labels = joined({batch, rows, columns});
    if (depth.empty()) {
      std::stable_sort(labels.begin(), labels.end(), [this](int64_t x, int64_t y) {
        return position_of(output_, x) < position_of(output_, y);
      });
      return multiply_elements(a, b, std::move(labels));
    }
    if (!rows.empty() && !columns.empty() &&
        position_of(output_, columns.back()) < position_of(output_, rows.front())) {
      return multiply(b, a);
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor left, as_matrices(a, batch, rows, depth));
    SCONCE_ASSIGN_OR_RETURN(const Tensor right, as_matrices(b, batch, depth, columns));
    SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::matmul(context_, left, right));
    const Shape sizes = joined({sizes_of(a, batch), sizes_of(a, rows), sizes_of(b, columns)});
    SCONCE_ASSIGN_OR_RETURN(result, prim::view(context_, result, sizes));
    return Factor{std::move(result), std::move(labels)};
  }

  Context& context_;
  std::vector<Factor> factors_;
  const Ints output_;
};

}  // namespace

absl::StatusOr<Tensor> contract(Context& context, std::vector<Factor> factors, Ints output) {
  return Contraction(context, std::move(factors), output).run();
}

}  // namespace sconce::ops
