#include "sconce/runtime/ops/creation/tables.h"
#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> creation_family() {
  return {copy_ops(), factory_ops(), sequence_ops(), random_factory_ops(), distribution_ops()};
}

}  // namespace sconce::ops
