#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {

std::vector<OpDefs> reduction_family() { return {total_ops()}; }

}  // namespace sconce::ops
