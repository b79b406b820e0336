#include "sconce/runtime/ops/families.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {

std::vector<OpDefs> reduction_family() {
  return {total_ops(),    statistic_ops(), quantile_ops(), norm_ops(),     distance_ops(),
          calculus_ops(), ordering_ops(),  unique_ops(),   histogram_ops()};
}

}  // namespace sconce::ops
