#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> layers_family() { return {}; }

}  // namespace sconce::ops
