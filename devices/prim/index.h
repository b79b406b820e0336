// Reading and writing the elements that tensors of indices name. The functions take int64 or int32
// indices on any device, and negative dimensions. An index out of range is an error.
#ifndef SCONCE_DEVICES_PRIM_INDEX_H_
#define SCONCE_DEVICES_PRIM_INDEX_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// Ties each element of one tensor, the selection, to an element of another, the table. The indices
// are int64, and all three have any strides. Bit d of a mask stands for dimension d.
//
// Each of the table's `indexed_dims` takes its coordinate from one index tensor, in order. The
// table's other dimensions pair off, in order, with those of the selection that are not
// `index_only_dims`: the two share a coordinate, and the selection is no longer than the table.
struct Addressing {
  static constexpr int kMaxIndices = 14;

  uint64_t indexed_dims = 0;
  uint64_t index_only_dims = 0;
  // Each index tensor broadcasts to the selection's shape without this many last dimensions.
  int32_t trailing_dims = 0;
  // Whether a negative index counts from the end, rather than being out of range.
  bool wraps = false;
};

// Copies from the table inputs[0] to the selection outputs[0], which has its dtype. The remaining
// inputs are the indices. An index out of range is an error, and is never followed.
struct Gather {
  static constexpr Primitive kPrimitive = Primitive::kGather;
  Addressing addressing;
};

// How a value joins the element that it lands on. NaN wins in kMin and kMax. For bool, kAdd and
// kMax mean or, and kMultiply and kMin mean and.
enum class Combine : uint8_t { kAssign, kAdd, kMultiply, kMin, kMax };

// Updates the table outputs[0] with each element of the selection inputs[0], which has its dtype.
// The remaining inputs are the indices, and no input overlaps the table. Of the values assigned to
// one element, the CPU keeps the last in row-major order; another device may keep any. An index out
// of range is an error, and is never followed.
struct Scatter {
  static constexpr Primitive kPrimitive = Primitive::kScatter;
  Addressing addressing;
  Combine combine;
};

// Finds the true elements of inputs[0], a contiguous bool tensor. outputs[0], an int64 without
// dimensions, gets their number. outputs[1] is absent or an int64 [rows, rank] with any strides: it
// gets the coordinates of as many as fit, in row-major order, and `padding` in the rows left over.
struct Compact {
  static constexpr Primitive kPrimitive = Primitive::kCompact;
  int64_t padding = 0;
};

// result[i][j][k] = x[i][index[i][j][k]][k], for dim = 1. `index` has the rank of `x`, and along
// the other dimensions is no longer than it.
absl::StatusOr<Tensor> gather(Context& context, const Tensor& x, int64_t dim, const Tensor& index);

// Its opposite, in place: x[i][index[i][j][k]][k] takes values[i][j][k]. `values` has the dtype of
// `x` and broadcasts to the shape of `index`.
absl::Status scatter(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                     const Tensor& values, Combine combine = Combine::kAssign);

// result[i][j...][k] = x[i][index[j...]][k], for dim = 1: the dimensions of `index`, of which there
// may be any number, replace `dim`.
absl::StatusOr<Tensor> index_select(Context& context, const Tensor& x, int64_t dim,
                                    const Tensor& index);

// Its opposite, in place. `values` has the dtype of `x` and broadcasts to that result's shape.
absl::Status index_update(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                          const Tensor& values, Combine combine);
inline absl::Status index_add(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                              const Tensor& values) {
  return index_update(context, x, dim, index, values, Combine::kAdd);
}

// Python's x[indices...], with an index tensor for each leading dimension, or an undefined one for
// ":". They broadcast, and may be negative. Their dimensions replace the indexed ones if those are
// neighbours, and otherwise come first.
absl::StatusOr<Tensor> index(Context& context, const Tensor& x, Tensors indices);

// Its opposite, in place. `values` has the dtype of `x` and broadcasts to that result's shape.
absl::Status index_put(Context& context, const Tensor& x, Tensors indices, const Tensor& values,
                       Combine combine = Combine::kAssign);

// The coordinates of the elements that are not zero, as int64 [count, rank] in row-major order.
// The host reads the count, so this fails on meta.
absl::StatusOr<Tensor> nonzero(Context& context, const Tensor& x);

// The same, cut or padded to `rows`, which needs no reading.
absl::StatusOr<Tensor> first_nonzero(Context& context, const Tensor& x, int64_t rows,
                                     int64_t padding);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_INDEX_H_
