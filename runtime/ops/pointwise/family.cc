#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {

std::vector<OpDefs> pointwise_family() {
  return {arithmetic_ops(),       comparison_ops(),   selection_ops(),  elementary_ops(),
          special_function_ops(), complex_part_ops(), activation_ops(), dropout_ops()};
}

}  // namespace sconce::ops
