// Linear layers and convolutions in 8-bit integers.
#ifndef SCONCE_DEVICES_PRIM_QUANTIZED_H_
#define SCONCE_DEVICES_PRIM_QUANTIZED_H_

#include <cstdint>

#include "sconce/devices/context.h"
#include "sconce/devices/prim/convolution.h"

namespace sconce::prim {

// value = (integer - zero_point) * scale
struct Quantization {
  double scale = 1;
  int64_t zero_point = 0;
};

// Maps [min, max], widened to hold 0, onto the integers from `lowest` to `highest`.
Quantization choose_quantization(float min, float max, int64_t lowest, int64_t highest);

// The weights of one layer, laid out once for the two primitives below. The layout is the same on
// every device. Each group's output channels are padded to `width`, a whole number of panels.
struct PackedWeights {
  static constexpr int64_t kPanel = 16;  // Output channels that lie side by side.
  static constexpr int64_t kQuad = 4;    // Input channels in one element of `values`.

  // int32 [groups, width / kPanel, taps * quads, kPanel]. An element's bytes are the int8 weights
  // of four consecutive input channels, with zeros past the group's last.
  //
  // A depthwise layer is packed as one group, with one element for each tap: the weight less its
  // zero point.
  Tensor values;

  // Each of these is [groups * width].
  Tensor sums;         // int32: the total of each channel's weights in `values`.
  Tensor zero_points;  // int32. Absent if all are 0, and in a depthwise layer.
  Tensor scales;       // float32
  Tensor bias;         // float32, optional.
};

// Whether each of several channels is convolved by itself.
constexpr bool is_depthwise(int64_t groups, int64_t in, int64_t out) {
  return groups > 1 && groups == in && groups == out;
}

// What both primitives compute. The inputs are x and then the tensors of PackedWeights, which are
// contiguous. With total = the sum of (x - x's zero point) * (weight - its zero point), in int32:
//
//   int32 output    total; the sums may be absent if x's zero point is 0, and the scales too
//   float32 output  total * x's scale * the weight's scale + bias
//   uint8 output    that, quantized by `output`, with halves going to even
//
// x is uint8, quantized by `input`. Or it is float32 and dense, and the primitive first quantizes
// it by choose_quantization() over its own range. If that range is not finite, floats are NaN.
struct IntegerLayer {
  Quantization input;
  Quantization output;
  bool reduces_range = false;  // A float32 x becomes 0 to 127, not 0 to 255.
  bool relu = false;
};

// x is [rows, in] with any strides, and outputs[0] is [rows, out] and contiguous.
struct QuantizedMatmul {
  static constexpr Primitive kPrimitive = Primitive::kQuantizedMatmul;
  IntegerLayer layer;
};

// x is [batch, in, positions...] with any strides, and outputs[0] is [batch, out, positions...]
// with its channels innermost. Along spatial dimension d, element i of x stands at position
// i * spacing[d] + padding[d], and x's zero point stands everywhere else. Output p reads tap t from
// position p * stride[d] + t * dilation[d].
struct QuantizedConvolution {
  static constexpr Primitive kPrimitive = Primitive::kQuantizedConvolution;
  IntegerLayer layer;
  int64_t taps[3] = {1, 1, 1};
  int64_t stride[3] = {1, 1, 1};
  int64_t dilation[3] = {1, 1, 1};
  int64_t spacing[3] = {1, 1, 1};
  int64_t padding[3] = {0, 0, 0};  // May be negative.
  int64_t groups = 1;
};

// A layer's weights as PyTorch keeps them.
struct IntegerWeights {
  // int8: [out, in] for a linear layer, else as for prim::convolution.
  Tensor values;
  // Vectors, with one element or one for each output channel. Only the scales are required.
  Tensor scales;
  Tensor zero_points;
  Tensor bias;
  int64_t groups = 1;
  bool transposed = false;
};

absl::StatusOr<PackedWeights> pack_weights(Context& context, const IntegerWeights& weights);

// These take what pack_weights() made of weights of `weight_sizes`, and give a tensor of `dtype`.

// x is [..., in], and the result is [..., out] and contiguous.
absl::StatusOr<Tensor> quantized_linear(Context& context, const Tensor& x,
                                        const PackedWeights& weights, Ints weight_sizes,
                                        const IntegerLayer& layer, DType dtype);

// The result has its channels innermost.
absl::StatusOr<Tensor> quantized_convolution(Context& context, const Tensor& x,
                                             const PackedWeights& weights, Ints weight_sizes,
                                             const ConvolutionOptions& options,
                                             const IntegerLayer& layer, DType dtype);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_QUANTIZED_H_
