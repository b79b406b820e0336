#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> loss_family() { return {}; }

}  // namespace sconce::ops
