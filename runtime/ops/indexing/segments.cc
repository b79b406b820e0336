#include "sconce/runtime/ops/indexing/segments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"

namespace sconce::ops {
namespace {

using prim::Combine;
using prim::Expr;

Combine combine_for(GroupReduction reduction) {
  if (reduction == GroupReduction::kProduct) return Combine::kMultiply;
  if (reduction == GroupReduction::kMin) return Combine::kMin;
  return reduction == GroupReduction::kMax ? Combine::kMax : Combine::kAdd;
}

Scalar neutral_of(Combine combine) {
  if (combine == Combine::kMin) return HUGE_VAL;
  return combine == Combine::kMax ? Scalar(-HUGE_VAL) : Scalar(combine == Combine::kMultiply);
}

// What an element can be set to without changing the reduction of the `values` that land on it.
absl::StatusOr<Tensor> neutral_values(Context& context, const Tensor& values, Combine combine) {
  const bool compares = combine == Combine::kMin || combine == Combine::kMax;
  if (compares && !is_floating(values.dtype())) return values;
  // With a real last dimension, whole rows can be copied at once.
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor row, prim::full(context, values.sizes().last(std::min<int64_t>(values.dim(), 1)),
                                   neutral_of(combine), values.dtype(), values.device()));
  return prim::expand(context, row, values.sizes());
}

// How many values land on each element of `x`, in a tensor that broadcasts to it. An index that is
// expanded over whole dimensions, as a graph network's is, is counted only once.
absl::StatusOr<Tensor> landings_on(Context& context, const Tensor& x, int64_t dim,
                                   const Tensor& index) {
  SCONCE_ASSIGN_OR_RETURN(Tensor near, prim::move_beside(context, index, x));
  Shape sizes = to_shape(x.sizes());
  for (int64_t d = 0; near.dim() == x.dim() && d < x.dim(); ++d) {
    const bool is_expanded = near.stride(d) == 0 && near.size(d) == sizes[d] && sizes[d] > 1;
    if (!is_expanded || d == dim || d == dim + x.dim()) continue;
    SCONCE_ASSIGN_OR_RETURN(near, prim::narrow(context, near, d, 0, 1));
    sizes[d] = 1;
  }
  return count_landings(context, sizes, dim, near);
}

absl::Status divide_by_landings(Context& context, const Tensor& x, const Tensor& landings,
                                bool includes_self) {
  const Expr terms = prim::maximum(Expr(landings) + includes_self, 1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor divisor, prim::evaluate(context, terms));
  const bool is_exact = is_floating(x.dtype()) || is_complex(x.dtype());
  return prim::evaluate_into(context, is_exact ? Expr(x) / divisor : prim::floor_divide(x, divisor),
                             x);
}

absl::StatusOr<Terms> slice_terms(Context& context, Terms terms, int64_t start, int64_t end) {
  for (Tensor* part : {&terms.groups, &terms.rows, &terms.factors}) {
    if (!part->defined() || end - start >= part->numel()) continue;
    SCONCE_ASSIGN_OR_RETURN(*part, prim::slice(context, *part, 0, start, end));
  }
  return terms;
}

}  // namespace

// A gather checks each index on the device, here against a table that takes one byte.
absl::Status check_range(Context& context, const Tensor& values, int64_t limit) {
  SCONCE_ASSIGN_OR_RETURN(Tensor table, prim::full(context, {}, 0, DType::kBool, values.device()));
  SCONCE_ASSIGN_OR_RETURN(table, prim::expand(context, table, {limit}));
  return prim::index_select(context, table, 0, values).status();
}

absl::StatusOr<Tensor> count_landings(Context& context, Ints sizes, int64_t dim,
                                      const Tensor& index) {
  SCONCE_ASSIGN_OR_RETURN(Tensor counts,
                          prim::full(context, sizes, 0, DType::kInt64, index.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor one,
                          prim::full(context, {}, 1, DType::kInt64, index.device()));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, counts, dim, index, one, Combine::kAdd));
  return counts;
}

absl::StatusOr<Tensor> running_total(Context& context, const Tensor& counts) {
  SCONCE_REQUIRE(is_integer(counts.dtype()) || counts.dtype() == DType::kBool,
                 "expected integers, not ", counts);
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, prim::to_dtype(context, counts, DType::kInt64));
  SCONCE_ASSIGN_OR_RETURN(prim::Indexed totals, prim::scan(context, prim::Scan::kSum, wide, -1));
  return std::move(totals.values);
}

absl::StatusOr<Tensor> count_boundaries(Context& context, const Tensor& boundaries,
                                        int64_t length) {
  SCONCE_REQUIRE(boundaries.dim() > 0, "offsets need a dimension, unlike ", boundaries);
  SCONCE_RETURN_IF_ERROR(count_elements({length}).status());
  Shape sizes = to_shape(boundaries.sizes());
  sizes.back() = length + 1;
  const absl::StatusOr<Tensor> marks = count_landings(context, sizes, -1, boundaries);
  SCONCE_RETURN_IF_ERROR(explain_range(marks.status(), "each offset must be from 0 to ", length));
  SCONCE_ASSIGN_OR_RETURN(const Tensor inside, prim::narrow(context, *marks, -1, 0, length));
  return running_total(context, inside);
}

absl::StatusOr<Tensor> spread_index(Context& context, const Tensor& index, Ints sizes) {
  Shape padded = to_shape(index.sizes());
  padded.resize(sizes.size(), 1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::view(context, index, padded));
  return prim::expand(context, column, sizes);
}

absl::StatusOr<Tensor> scaled_rows(Context& context, const Tensor& table, const Terms& terms) {
  SCONCE_ASSIGN_OR_RETURN(Tensor rows, prim::index_select(context, table, 0, terms.rows));
  if (!terms.factors.defined()) return rows;
  SCONCE_ASSIGN_OR_RETURN(const Tensor factors, prim::unsqueeze(context, terms.factors, 1));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(rows) * factors, rows));
  return rows;
}

absl::StatusOr<Tensor> sum_scaled_rows(Context& context, const Tensor& table, const Terms& terms,
                                       int64_t count) {
  const int64_t width = table.size(1);
  const DType wide = compute_dtype(table.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor sums,
                          prim::full(context, {count, width}, 0, wide, table.device()));
  // The rows are looked up a few at a time: on the CPU, as many as stay in its cache.
  constexpr int64_t kCachedElements = 64 * 1024;
  constexpr int64_t kMostElements = 64 * 1024 * 1024;
  const int64_t total = terms.rows.numel();
  const int64_t room = table.device().is_cpu() ? kCachedElements : kMostElements;
  const int64_t step = table.is_meta() ? total : room / std::max<int64_t>(width, 1) + 1;
  for (int64_t start = 0; start < total; start += step) {
    SCONCE_ASSIGN_OR_RETURN(const Terms some, slice_terms(context, terms, start, start + step));
    SCONCE_ASSIGN_OR_RETURN(Tensor rows, scaled_rows(context, table, some));
    SCONCE_ASSIGN_OR_RETURN(rows, prim::to_dtype(context, rows, wide));
    SCONCE_RETURN_IF_ERROR(prim::index_add(context, sums, 0, some.groups, rows));
  }
  return prim::to_dtype(context, sums, table.dtype());
}

absl::StatusOr<GroupReduction> parse_group_reduction(std::string_view name) {
  if (name == "sum") return GroupReduction::kSum;
  if (name == "prod") return GroupReduction::kProduct;
  if (name == "mean") return GroupReduction::kMean;
  if (name == "amin" || name == "min") return GroupReduction::kMin;
  if (name == "amax" || name == "max") return GroupReduction::kMax;
  return invalid_argument("reduce must be sum, prod, mean, amin or amax, not '", name, "'");
}

absl::Status scatter_reduce(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                            const Tensor& values, GroupReduction reduction, bool includes_self) {
  const Combine combine = combine_for(reduction);
  // With an expanded index, finding the elements to reset is quicker than writing to each.
  const bool resets_by_mask = !includes_self && is_floating(x.dtype()) && repeats_elements(index) &&
                              x.numel() <= index.numel();
  Tensor landings;
  if (resets_by_mask || reduction == GroupReduction::kMean) {
    SCONCE_ASSIGN_OR_RETURN(landings, landings_on(context, x, dim, index));
  }
  if (resets_by_mask) {
    SCONCE_RETURN_IF_ERROR(
        prim::evaluate_into(context, prim::where(landings, neutral_of(combine), x), x));
  } else if (!includes_self) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor neutral, neutral_values(context, values, combine));
    SCONCE_RETURN_IF_ERROR(prim::scatter(context, x, dim, index, neutral));
  }
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, x, dim, index, values, combine));
  if (reduction != GroupReduction::kMean) return absl::OkStatus();
  return divide_by_landings(context, x, landings, includes_self);
}

}  // namespace sconce::ops
