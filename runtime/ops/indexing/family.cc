#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/indexing/tables.h"

namespace sconce::ops {

std::vector<OpDefs> indexing_family() {
  return {advanced_indexing_ops(), gather_scatter_ops(), segment_ops()};
}

}  // namespace sconce::ops
