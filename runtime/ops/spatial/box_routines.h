// The host routines behind torchvision's operators on boxes. Each takes contiguous tensors whose
// floats are all float32 or all float64. A box is x1, y1, x2, y2.
#ifndef SCONCE_RUNTIME_OPS_SPATIAL_BOX_ROUTINES_H_
#define SCONCE_RUNTIME_OPS_SPATIAL_BOX_ROUTINES_H_

#include <cstdint>

#include "sconce/devices/prim/host_routine.h"

namespace sconce::ops {

// Takes boxes [n, 4] and scores [n]. Gives an int64 [n] that starts with the boxes to keep, best
// first, and an int64 without dimensions that counts them.
prim::HostRoutine suppression_routine(double iou_threshold);

struct RegionPooling {
  // Whether a bin is sampled between the pixels, rather than rounded to whole ones.
  bool interpolates = false;
  // Whether each bin of an output channel has an input channel of its own.
  bool position_sensitive = false;
  bool aligned = false;
  int64_t sampling_ratio = 0;
  double spatial_scale = 1;
};

// Takes images [batch, channels, height, width] and regions [n, 5], each an image's number and a
// box. Gives the bins [n, output channels, rows, columns], and optionally an int32 tensor of that
// shape: the input channel if position sensitive, else the position of the maximum.
prim::HostRoutine region_routine(const RegionPooling& pooling);

// With at least so many, images that are only interpolated may have their channels innermost.
inline constexpr int64_t kLeastInnermostChannels = 32;

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SPATIAL_BOX_ROUTINES_H_
