// Convolutions over one, two or three dimensions.
#ifndef SCONCE_DEVICES_PRIM_CONVOLUTION_H_
#define SCONCE_DEVICES_PRIM_CONVOLUTION_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// inputs = {x [batch, in, positions...], weight, optional bias [out]}, with one to three spatial
// dimensions and any strides. outputs[0] is [batch, out, positions...] and dense, either contiguous
// or channels-last. All have one dtype: floating, complex or integer.
//
// Channels are split into `groups` equal runs, and each run of outputs sees one run of inputs.
// Along spatial dimension d, tap t of the weight joins position p on one side to position
// p * stride[d] + t * dilation[d] - padding[d] on the other, wherever both exist. Ordinarily p is
// on the output and the weight is [out, in / groups, taps...]. If `transposed`, p is on the input
// and the weight is [in, out / groups, taps...].
struct Convolution {
  static constexpr Primitive kPrimitive = Primitive::kConvolution;
  int64_t stride[3] = {1, 1, 1};
  int64_t dilation[3] = {1, 1, 1};
  int64_t padding[3] = {0, 0, 0};
  int64_t groups = 1;
  bool transposed = false;
};

// Each list has one value for each spatial dimension, or one for all, or none for the default.
struct ConvolutionOptions {
  Ints stride;
  Ints padding;
  Ints dilation;
  // More padding at the far end: of the input, or of the output if `transposed`, where it adds
  // positions as PyTorch's output_padding does.
  Ints extra_padding;
  int64_t groups = 1;
  bool transposed = false;
};

struct ConvolutionGeometry {
  Convolution parameters;
  Shape output_sizes;
};

// Checks that the shapes and options fit together, and works out the result's shape.
absl::StatusOr<ConvolutionGeometry> convolution_geometry(Ints input_sizes, Ints weight_sizes,
                                                         const ConvolutionOptions& options);

// The result is channels-last if `x` or `weight` is. `bias` may be undefined.
absl::StatusOr<Tensor> convolution(Context& context, const Tensor& x, const Tensor& weight,
                                   const Tensor& bias, const ConvolutionOptions& options);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_CONVOLUTION_H_
