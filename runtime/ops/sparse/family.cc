#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> sparse_family() { return {}; }
std::vector<OpDefs> sparse_overrides() { return {}; }

}  // namespace sconce::ops
