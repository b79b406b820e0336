#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/sparse/tables.h"

namespace sconce::ops {

std::vector<OpDefs> sparse_family() {
  return {sparse::construction_ops(), sparse::arithmetic_ops(), sparse::product_ops()};
}

std::vector<OpDefs> sparse_overrides() {
  return {sparse::arithmetic_overrides(), sparse::product_overrides(), sparse::shape_overrides()};
}

}  // namespace sconce::ops
