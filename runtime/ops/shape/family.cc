#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {

std::vector<OpDefs> shape_family() {
  return {view_ops(), split_ops(), join_ops(), rearrange_ops(), diagonal_ops(), image_layout_ops()};
}

}  // namespace sconce::ops
