// A convolution, as the ways of computing one see it.
#ifndef SCONCE_DEVICES_CPU_DENSE_WINDOWS_H_
#define SCONCE_DEVICES_CPU_DENSE_WINDOWS_H_

#include <array>
#include <cstdint>

#include "sconce/devices/tensor.h"

namespace sconce::cpu {

// Output position p takes input position p * stride + t * dilation - padding for tap t. In a
// transposed convolution it is the other way round.
struct WindowAxis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;     // May be negative.
  int64_t input_step = 0;  // The tensors' strides.
  int64_t output_step = 0;
};

// Depth, height and width. A convolution with fewer dimensions leaves the first ones as they are.
using WindowAxes = std::array<WindowAxis, 3>;

// One product for each group of each image.
struct Windows {
  Tensor x;
  Tensor weight;  // Contiguous, and laid out as prim::Convolution says.
  Tensor bias;
  Tensor y;
  int64_t groups;
  WindowAxes axes;
  bool reverses_taps = false;

  int64_t count() const { return x.size(0) * groups; }
  int64_t channels() const { return x.size(1) / groups; }
  int64_t filters() const { return y.size(1) / groups; }
  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_WINDOWS_H_
