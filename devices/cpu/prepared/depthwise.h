#ifndef SCONCE_DEVICES_CPU_PREPARED_DEPTHWISE_H_
#define SCONCE_DEVICES_CPU_PREPARED_DEPTHWISE_H_

#include <cstdint>

#include "sconce/devices/cpu/prepared/windows.h"

namespace sconce::cpu::prepared {

// Rows of one image, from the first channel that is wanted. Row y is at data + y % count * stride.
struct Lines {
  const float* data;
  int64_t count;
  int64_t stride;
  int64_t pixel_stride;
};

class DepthwiseWeights {
 public:
  static constexpr int64_t kMostLines = 64;

  static absl::StatusOr<DepthwiseWeights> pack(const Machine& machine, const Layer& layer);

  // Computes part of row y. `channels` starts at a whole vector, and `output` at the part's start.
  void convolve(const Lines& lines, int64_t y, Range columns, Range channels,
                const Output& output) const;

 private:
  DepthwiseKernels kernels_;
  int64_t lanes_ = 0;
  Layer::Axis height_;
  Layer::Axis width_;
  PackedWeights weights_;
};

double depthwise_cycles(const Machine& machine, const Layer& layer);

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_DEPTHWISE_H_
