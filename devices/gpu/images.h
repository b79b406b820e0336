// The host's half of images.cl.
#ifndef SCONCE_DEVICES_GPU_IMAGES_H_
#define SCONCE_DEVICES_GPU_IMAGES_H_

#include <array>
#include <cstdint>

#include "sconce/devices/gpu/call.h"

namespace sconce::gpu {

using Axes = std::array<int64_t, 3>;

// Puts `missing` before one to three spatial values.
Axes three_axes(Ints values, int64_t missing);

// Passes the buffers `x` and `y` and their shapes. `y` is contiguous or has its channels innermost.
void pass_images(Call& call, const Tensor& x, const Tensor& y);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_IMAGES_H_
