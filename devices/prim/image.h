// What the primitives on [batch, channels, spatial...] tensors share.
#ifndef SCONCE_DEVICES_PRIM_IMAGE_H_
#define SCONCE_DEVICES_PRIM_IMAGE_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// The longest spatial dimension, so that kernels can hold positions in 32 bits.
inline constexpr int64_t kMaxSpatialSize = int64_t{1} << 30;

// Requires 1 to 3 spatial dimensions, none of them empty or too long.
absl::Status check_image(const Tensor& x);

// An uninitialised tensor like `x`, in its memory format, with other spatial sizes.
absl::StatusOr<Tensor> empty_image(Context& context, const Tensor& x, Ints sizes, DType dtype);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_IMAGE_H_
