#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> matrix_family() { return {}; }

}  // namespace sconce::ops
