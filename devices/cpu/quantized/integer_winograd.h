// Winograd's F(2 x 2, 3 x 3) in integers, where it is exact. It takes 16 products of 16-bit numbers
// for 36 of bytes, which pays on a CPU that has no instruction for four bytes at once.
//
// A plan transforms the weights once, and gives them to the launch as one more input.
#ifndef SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_WINOGRAD_H_
#define SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_WINOGRAD_H_

#include <cstdint>

#include "sconce/devices/prim/quantized.h"

namespace sconce::cpu {

// Of a QuantizedConvolution's inputs.
inline constexpr int kIntegerWeightsInput = 1;
inline constexpr int kWeightZeroPointsInput = 3;
inline constexpr int kTransformedWeightsInput = 6;

// For a layer whose weights have no zero points.
bool suits_integer_winograd(const prim::QuantizedConvolution& layer, Ints x_sizes, Ints y_sizes);

// `values` is that of PackedWeights. The result is int32 [panels][16 points][channels / 2][16], and
// an element holds the weights of two channels.
int64_t transformed_weight_count(const Tensor& values);
void transform_integer_weights(const Tensor& values, void* to);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_WINOGRAD_H_
