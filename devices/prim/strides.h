// Arithmetic on sizes and strides, by PyTorch's rules.
#ifndef SCONCE_DEVICES_PRIM_STRIDES_H_
#define SCONCE_DEVICES_PRIM_STRIDES_H_

#include <cstdint>
#include <optional>

#include "sconce/devices/launch.h"
#include "sconce/devices/tensor.h"

namespace sconce {

enum class MemoryFormat : uint8_t {
  kContiguous = 0,
  kPreserve = 1,
  kChannelsLast = 2,
  kChannelsLast3d = 3,
};

// `dim` counted from the front. A 0-dimensional tensor takes 0 and -1, as if it had one dimension.
absl::StatusOr<int64_t> wrap_dim(int64_t dim, int64_t rank);

// Wraps each one, in the order given, and refuses repeats.
absl::StatusOr<Shape> wrap_dims(Ints dims, int64_t rank);

absl::StatusOr<Shape> broadcast_shapes(Ints a, Ints b);

// The strides of `x` seen as `sizes`, to which it must broadcast.
Shape broadcast_strides(const Tensor& x, Ints sizes);

// The strides of `x` seen as `sizes`, which has as many elements, if that needs no copy.
std::optional<Shape> view_strides(const Tensor& x, Ints sizes);

// `sizes` with its -1, if any, worked out so that it has `numel` elements.
absl::StatusOr<Shape> infer_shape(Ints sizes, int64_t numel);

// Dense strides for `sizes` whose dimensions lie in memory in the order of the operands', with
// earlier operands deciding first. Each operand broadcasts to `sizes`.
Shape strides_following(Ints sizes, Tensors operands);

// Dense strides with dimension 1 innermost. `sizes` has at least two dimensions.
Shape channels_last_strides(Ints sizes);

// Whether a 4 or 5-dimensional `x` has its channels innermost, so that results should as well.
bool prefers_channels_last(const Tensor& x);

bool is_contiguous_as(const Tensor& x, MemoryFormat format);

// Whether the elements fill a block of memory exactly, in some order.
bool is_dense(const Tensor& x);

// Whether a zero stride makes several elements one, so that `x` cannot be written.
bool repeats_elements(const Tensor& x);

// Whether the ranges of memory that the two span meet.
bool may_overlap(const Tensor& a, const Tensor& b);

// Whether the two are the same elements in the same order.
bool is_same_view(const Tensor& a, const Tensor& b);

}  // namespace sconce

#endif  // SCONCE_DEVICES_PRIM_STRIDES_H_
