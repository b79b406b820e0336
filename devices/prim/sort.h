// Sorting and searching real numbers. NaN counts as larger than everything else.
#ifndef SCONCE_DEVICES_PRIM_SORT_H_
#define SCONCE_DEVICES_PRIM_SORT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "sconce/devices/context.h"
#include "sconce/devices/prim/reduce.h"

namespace sconce::prim {

// Orders inputs[0] along `dim`, with equal elements kept in their order, and keeps as many from the
// front as the outputs have room for. outputs[0] is the values, and outputs[1] their positions in
// int64. All have at least one dimension and any strides, and differ in size only along `dim`.
struct Sort {
  static constexpr Primitive kPrimitive = Primitive::kSort;
  int64_t dim;
  bool descending;
};

// inputs[0] is [rows, length] with each row ascending, and inputs[1] is [rows, count] of the same
// dtype. outputs[0] is [rows, count] in int64: how many elements of the row are below each value,
// or with `right` not above it. All are contiguous, and `length` may be 0.
struct Search {
  static constexpr Primitive kPrimitive = Primitive::kSearch;
  bool right;
};

absl::StatusOr<Indexed> sort(Context& context, const Tensor& x, int64_t dim,
                             bool descending = false);

// The first `k` of that sort.
absl::StatusOr<Indexed> topk(Context& context, const Tensor& x, int64_t k, int64_t dim,
                             bool largest = true);

// Where each of `values` belongs in `sorted`, which is one vector or has one for each row of
// `values`. The two are compared in their promoted dtype.
absl::StatusOr<Tensor> search(Context& context, const Tensor& sorted, const Tensor& values,
                              bool right = false);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_SORT_H_
