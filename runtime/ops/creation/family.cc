#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> creation_family() { return {}; }

}  // namespace sconce::ops
