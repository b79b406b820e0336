#include "sconce/runtime/ops/families.h"

namespace sconce::ops {

std::vector<OpDefs> quantized_family() { return {}; }
std::vector<OpDefs> quantized_overrides() { return {}; }

}  // namespace sconce::ops
