#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/language/tables.h"

namespace sconce::ops {

std::vector<OpDefs> language_family() {
  return {number_ops(),     math_ops(),     string_ops(), container_ops(),
          conversion_ops(), property_ops(), program_ops()};
}

}  // namespace sconce::ops
