#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> pointwise_family() { return {}; }

}  // namespace sconce::ops
