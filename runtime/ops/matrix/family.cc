#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/matrix/tables.h"

namespace sconce::ops {

std::vector<OpDefs> matrix_family() { return {product_ops(), chain_ops(), einsum_ops()}; }

}  // namespace sconce::ops
