// Between sparse tensors of each layout and their entries.
#ifndef SCONCE_RUNTIME_OPS_SPARSE_LAYOUTS_H_
#define SCONCE_RUNTIME_OPS_SPARSE_LAYOUTS_H_

#include "sconce/runtime/ops/sparse/entries.h"

namespace sconce::ops::sparse {

inline bool has_blocks(Layout layout) {
  return layout == Layout::kSparseBsr || layout == Layout::kSparseBsc;
}
inline bool compresses_rows(Layout layout) {
  return layout == Layout::kSparseCsr || layout == Layout::kSparseBsr;
}

// In all of these, `x` is sparse.

const Tensor& values_of(const Tensor& x);
int64_t dense_dim_of(const Tensor& x);

// For a compressed layout: the dimensions before the matrices, and {1, 1} or the size of a block.
int64_t batch_dim_of(const Tensor& x);
Shape block_of(const Tensor& x);

// `x` with other values of the same shape, and with its indices beside them.
absl::StatusOr<Tensor> with_values(Context& context, const Tensor& x, const Tensor& values);

// One entry for each stored value, in the order of values_of(x). It reads no data.
absl::StatusOr<Entries> entries_of(Context& context, const Tensor& x);

// `x` itself, unless it is COO and may hold a place twice.
absl::StatusOr<Tensor> coalesced(Context& context, const Tensor& x);

// The last two sparse dimensions make the matrices. `block` is as block_of gives it.
absl::StatusOr<Tensor> compress(Context& context, const Entries& entries, Layout layout, Ints block,
                                DType index_dtype = DType::kInt64);

absl::StatusOr<Tensor> in_layout_of(Context& context, const Tensor& x, const Entries& entries);

// For `lines` [..., count + 1] of a compressed layout, the line of each of `stored` values.
absl::StatusOr<Tensor> expand_lines(Context& context, const Tensor& lines, int64_t stored);

// This one takes strided tensors too, and returns them as they are.
absl::StatusOr<Tensor> densify(Context& context, const Tensor& x);

}  // namespace sconce::ops::sparse

#endif  // SCONCE_RUNTIME_OPS_SPARSE_LAYOUTS_H_
