#ifndef SCONCE_DEVICES_PRIM_POOL_H_
#define SCONCE_DEVICES_PRIM_POOL_H_

#include <cstdint>
#include <utility>

#include "sconce/devices/context.h"

namespace sconce::prim {

// Reduces windows of inputs[0], which is [batch, channels] and 1 to 3 spatial dimensions with any
// strides, into outputs[0], which has its dtype and is contiguous or has its channels innermost.
//
// Along an axis, window i holds the positions i * stride - padding + k * dilation, for k below
// `kernel`, that lie in the input. If `adaptive`, it is instead the positions from
// floor(i * input size / output size) up to ceil((i + 1) * input size / output size).
//
// A maximum is NaN if any element is. outputs[1], if defined, is int64 with the strides of
// outputs[0], and gets the row-major spatial position of the first maximum, or of the last NaN.
// An average is the sum over `divisor`, truncated for integers. A divisor of 0 stands for the
// number of positions in the window, and if `counts_padding` those in the padding as well.
struct Pool {
  static constexpr Primitive kPrimitive = Primitive::kPool;
  enum class Kind : uint8_t { kMax, kAverage };
  struct Axis {
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t padding = 0;
    int64_t dilation = 1;
  };

  Kind kind = Kind::kMax;
  bool adaptive = false;
  bool counts_padding = false;
  int64_t divisor = 0;
  Axis axes[3];  // One for each spatial dimension, from the first.
};

// The spatial sizes that sliding windows give for `x`. With `ceil_mode` a last window may pass the
// end of the padding, provided that it starts in the input.
absl::StatusOr<Shape> pooled_sizes(const Tensor& x, const Pool& parameters, bool ceil_mode);

// `sizes` are the result's spatial sizes: pooled_sizes(), or any if the pool is adaptive.
absl::StatusOr<Tensor> pool(Context& context, const Tensor& x, const Pool& parameters, Ints sizes);

// The maxima and their positions.
absl::StatusOr<std::pair<Tensor, Tensor>> pool_with_indices(Context& context, const Tensor& x,
                                                            const Pool& parameters, Ints sizes);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_POOL_H_
