// The distinct elements or slices of a tensor. Their number depends on the values.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

// The distinct items, which of them each item of the input is, and how often each occurs.
using Distinct = std::array<Tensor, 3>;
enum Part : uint8_t { kItems, kInverse, kCounts };

absl::StatusOr<Tensor> positions(Context& context, const Tensor& rows) {
  return prim::sequence(context, rows.size(0), 0, 1, DType::kInt64, rows.device());
}

// Stable sorts by each column, from the last, leave the rows in dictionary order.
absl::StatusOr<Tensor> dictionary_order(Context& context, const Tensor& rows) {
  if (rows.size(1) == 1) {
    SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, rows, 0));
    return prim::select(context, sorted.indices, 1, 0);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor order, positions(context, rows));
  for (int64_t c = rows.size(1) - 1; c >= 0 && rows.size(0) > 1; --c) {
    SCONCE_ASSIGN_OR_RETURN(Tensor column, prim::select(context, rows, 1, c));
    SCONCE_ASSIGN_OR_RETURN(column, prim::index_select(context, column, 0, order));
    SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, column, 0));
    SCONCE_ASSIGN_OR_RETURN(order, prim::index_select(context, order, 0, sorted.indices));
  }
  return order;
}

// 1 for the first row and each that differs from the one before it, else 0.
absl::StatusOr<Tensor> mark_run_starts(Context& context, const Tensor& rows) {
  const int64_t count = rows.size(0);
  SCONCE_ASSIGN_OR_RETURN(Tensor starts,
                          prim::full(context, {count}, 1, DType::kInt64, rows.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor earlier, prim::slice(context, rows, 0, 0, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor later, prim::slice(context, rows, 0, 1, count));
  SCONCE_ASSIGN_OR_RETURN(Tensor differs, prim::evaluate(context, prim::not_equal(earlier, later)));
  SCONCE_ASSIGN_OR_RETURN(differs, prim::reduce(context, prim::Reduce::kAny, differs, {1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rest, prim::slice(context, starts, 0, 1, count));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, rest, differs));
  return starts;
}

// The items are the slices of `x` along its first dimension.
absl::StatusOr<Distinct> distinct_slices(Context& context, const Tensor& x, bool consecutive,
                                         bool wants_only_items = false) {
  SCONCE_ASSIGN_OR_RETURN(Tensor rows,
                          prim::reshape(context, x, {x.size(0), product(x.sizes().subspan(1))}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor order,
                          consecutive ? positions(context, rows) : dictionary_order(context, rows));
  SCONCE_ASSIGN_OR_RETURN(rows, prim::index_select(context, rows, 0, order));
  SCONCE_ASSIGN_OR_RETURN(const Tensor starts, mark_run_starts(context, rows));
  SCONCE_ASSIGN_OR_RETURN(Tensor firsts, prim::nonzero(context, starts));
  SCONCE_ASSIGN_OR_RETURN(firsts, prim::select(context, firsts, 1, 0));
  SCONCE_ASSIGN_OR_RETURN(firsts, prim::index_select(context, order, 0, firsts));

  Distinct distinct;
  SCONCE_ASSIGN_OR_RETURN(distinct[kItems], prim::index_select(context, x, 0, firsts));
  if (wants_only_items) return distinct;
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed begun,
                          prim::scan(context, prim::Scan::kSum, starts, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor runs, prim::evaluate(context, Expr(begun.values) - 1));
  SCONCE_ASSIGN_OR_RETURN(distinct[kInverse],
                          prim::empty(context, runs.sizes(), DType::kInt64, x.device()));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, distinct[kInverse], 0, order, runs));
  SCONCE_ASSIGN_OR_RETURN(distinct[kCounts],
                          prim::full(context, firsts.sizes(), 0, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor one, prim::full(context, {}, 1, DType::kInt64, x.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, distinct[kCounts], 0, runs, one));
  return distinct;
}

// A part that is not asked for is empty.
absl::StatusOr<Distinct> distinct_elements(Context& context, const Tensor& x, bool consecutive,
                                           bool wants_inverse, bool wants_counts) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor flat, prim::reshape(context, x, {x.numel()}));
  SCONCE_ASSIGN_OR_RETURN(Distinct distinct, distinct_slices(context, flat, consecutive,
                                                             !wants_inverse && !wants_counts));
  SCONCE_ASSIGN_OR_RETURN(distinct[kInverse],
                          wants_inverse ? prim::view(context, distinct[kInverse], x.sizes())
                                        : prim::empty(context, {0}, DType::kInt64, x.device()));
  if (!wants_counts) {
    SCONCE_ASSIGN_OR_RETURN(distinct[kCounts],
                            prim::empty(context, {0}, DType::kInt64, x.device()));
  }
  return distinct;
}

// As in PyTorch, every part is given whether or not it is asked for.
template <bool kConsecutive>
absl::StatusOr<Distinct> unique_along(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_REQUIRE(x.dim() > 0, "it needs at least one dimension");
  SCONCE_ASSIGN_OR_RETURN(const Tensor slices, prim::move_dim(context, x, dim, 0));
  SCONCE_ASSIGN_OR_RETURN(Distinct distinct, distinct_slices(context, slices, kConsecutive));
  SCONCE_ASSIGN_OR_RETURN(distinct[kItems], prim::move_dim(context, distinct[kItems], 0, dim));
  return distinct;
}

// The result is sorted whether or not that is asked for.
absl::StatusOr<Distinct> unique(Context& context, const Tensor& x, bool sorted, bool return_inverse,
                                bool return_counts) {
  return distinct_elements(context, x, false, return_inverse, return_counts);
}

absl::StatusOr<Distinct> unique_consecutive(Context& context, const Tensor& x, bool return_inverse,
                                            bool return_counts, OptionalDim dim) {
  if (dim && !(x.dim() == 1 && *dim == 0)) return unique_along<true>(context, x, *dim);
  return distinct_elements(context, x, true, return_inverse, return_counts);
}

absl::StatusOr<TensorPair> without_counts(absl::StatusOr<Distinct> distinct) {
  if (!distinct.ok()) return distinct.status();
  return TensorPair{(*distinct)[kItems], (*distinct)[kInverse]};
}

absl::StatusOr<TensorPair> old_unique(Context& context, const Tensor& x, bool sorted,
                                      bool return_inverse) {
  return without_counts(unique(context, x, sorted, return_inverse, false));
}

absl::StatusOr<TensorPair> old_unique_along(Context& context, const Tensor& x, int64_t dim) {
  return without_counts(unique_along<false>(context, x, dim));
}

constexpr OpDef kOps[] = {
    define_op<unique>("aten::_unique2(Tensor self, bool sorted=True, bool return_inverse=False, "
                      "bool return_counts=False) -> (Tensor, Tensor, Tensor)"),
    define_op<unique_along<false>>(
        "aten::unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool "
        "return_counts=False) -> (Tensor, Tensor, Tensor)"),
    define_op<unique_consecutive>(
        "aten::unique_consecutive(Tensor self, bool return_inverse=False, bool "
        "return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)"),
    define_op<unique_along<true>>(
        "aten::unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool "
        "return_counts=False) -> (Tensor, Tensor, Tensor)"),
    define_op<old_unique>("aten::_unique(Tensor self, bool sorted=True, bool return_inverse=False) "
                          "-> (Tensor, Tensor)"),
    define_op<old_unique_along>("aten::_unique_dim(Tensor self, int dim, bool sorted=True, bool "
                                "return_inverse=False) -> (Tensor, Tensor)"),
};

}  // namespace

OpDefs unique_ops() { return kOps; }

}  // namespace sconce::ops
