#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> linalg_family() { return {}; }

}  // namespace sconce::ops
