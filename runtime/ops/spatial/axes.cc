#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {

absl::StatusOr<Shape> for_each_axis(const char* name, Ints values, int64_t rank) {
  if (values.size() == 1) return Shape(rank, values[0]);
  SCONCE_REQUIRE(values.size() == rank, name, " must have one value, or one for each of ", rank,
                 " spatial dimensions, but it is ", values);
  return to_shape(values);
}

}  // namespace sconce::ops
