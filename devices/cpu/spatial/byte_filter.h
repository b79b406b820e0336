// Filters 8-bit images along one axis in fixed point, with PyTorch's roundings.
#ifndef SCONCE_DEVICES_CPU_SPATIAL_BYTE_FILTER_H_
#define SCONCE_DEVICES_CPU_SPATIAL_BYTE_FILTER_H_

#include "sconce/devices/cpu/spatial/window_runner.h"

namespace sconce::cpu {

// `windows` has one for each position of `y` along `dim`, and `taps` weights for each.
absl::Status filter_bytes(Context& context, const Tensor& x, const Tensor& y, int64_t dim,
                          const WindowTables<double>& windows, int64_t taps);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_BYTE_FILTER_H_
