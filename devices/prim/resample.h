// Reading an image between its pixels.
#ifndef SCONCE_DEVICES_PRIM_RESAMPLE_H_
#define SCONCE_DEVICES_PRIM_RESAMPLE_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// Resizes inputs[0], which is [batch, channels] and 1 to 3 spatial dimensions with any strides,
// into outputs[0], which has its dtype and is contiguous or has its channels innermost.
//
// The axes are independent. Along one, `step` is 1 / scale if a scale is given, else input size /
// output size, and output i is centred on (i + 0.5) * step - 0.5. With `align_corners`, `step` is
// (input size - 1) / (output size - 1) and the centre is i * step. Positions are computed in
// float32 unless the dtype is float64, and clamped to the input.
struct Resample {
  static constexpr Primitive kPrimitive = Primitive::kResample;
  enum class Filter : uint8_t {
    kNearest,       // The element at floor(i * step).
    kNearestExact,  // The element at floor((i + 0.5) * step).
    kLinear,
    kCubic,  // Keys' cubic with a = -0.75, or -0.5 with `antialias`.
  };

  Filter filter = Filter::kNearest;
  bool align_corners = false;
  // Centres on (i + 0.5) * step - 0.5, widens the filter by `step` if that is above 1, drops the
  // positions outside the input, and makes the remaining weights sum to 1.
  bool antialias = false;
  double scales[3] = {};  // For each spatial dimension, from the first; 0 for none.
};

// `sizes` are the result's spatial sizes.
absl::StatusOr<Tensor> resample(Context& context, const Tensor& x, const Resample& parameters,
                                Ints sizes);

// Reads inputs[0], which is [batch, channels] and n = 2 or 3 spatial dimensions, at the points of
// inputs[1], which is [batch, the result's n spatial sizes, n]. A point lists its coordinates from
// the last dimension to the first. -1 and 1 are the outer edges of the corner elements, or with
// `align_corners` their centres. The inputs have any strides and one floating dtype. outputs[0] is
// [batch, channels, the result's spatial sizes] and contiguous.
struct GridSample {
  static constexpr Primitive kPrimitive = Primitive::kGridSample;
  // The numbers of both are PyTorch's. kNearest rounds halves to even; kCubic has a = -0.75.
  enum class Filter : uint8_t { kLinear = 0, kNearest = 1, kCubic = 2 };
  enum class Padding : uint8_t { kZeros = 0, kBorder = 1, kReflection = 2 };

  Filter filter = Filter::kLinear;
  Padding padding = Padding::kZeros;
  bool align_corners = false;
};

absl::StatusOr<Tensor> grid_sample(Context& context, const Tensor& x, const Tensor& grid,
                                   const GridSample& parameters);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_RESAMPLE_H_
