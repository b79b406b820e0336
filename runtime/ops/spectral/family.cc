#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/spectral/tables.h"

namespace sconce::ops {

std::vector<OpDefs> spectral_family() { return {fourier_ops(), short_time_ops(), filter_ops()}; }

}  // namespace sconce::ops
