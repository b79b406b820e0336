#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {

absl::StatusOr<Shape> for_each_axis(const char* name, Ints values, int64_t rank) {
  if (values.size() == 1) return Shape(rank, values[0]);
  SCONCE_REQUIRE(values.size() == rank, name, " must have one value, or one for each of ", rank,
                 " spatial dimensions, but it is ", values);
  return to_shape(values);
}

std::vector<OpDefs> spatial_family() {
  return {pooling_ops(), resizing_ops(), warping_ops(), detection_ops()};
}

}  // namespace sconce::ops
