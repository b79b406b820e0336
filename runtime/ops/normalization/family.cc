#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/normalization/tables.h"

namespace sconce::ops {

std::vector<OpDefs> normalization_family() { return {norm_layer_ops(), softmax_ops()}; }

}  // namespace sconce::ops
