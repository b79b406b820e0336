#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops {

std::vector<OpDefs> linalg_family() {
  return {linalg::solving_ops(), linalg::factoring_ops(), linalg::spectrum_ops(),
          linalg::conditioning_ops(), linalg::vector_ops()};
}

}  // namespace sconce::ops
