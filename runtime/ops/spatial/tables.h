#ifndef SCONCE_RUNTIME_OPS_SPATIAL_TABLES_H_
#define SCONCE_RUNTIME_OPS_SPATIAL_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs pooling_ops();
OpDefs indexed_pooling_ops();  // Apart, so that an embedded network can do without their kernels.
OpDefs resizing_ops();
OpDefs warping_ops();
OpDefs detection_ops();

// A value for each of `rank` spatial dimensions; a single one stands for all.
absl::StatusOr<Shape> for_each_axis(const char* name, Ints values, int64_t rank);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SPATIAL_TABLES_H_
