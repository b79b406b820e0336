// Checks the indices of a gather or scatter on the CPU ahead of it, so that it cannot fail, and can
// wait or be cut into parts like any other launch.
#ifndef SCONCE_DEVICES_PLAN_INDEX_CHECK_H_
#define SCONCE_DEVICES_PLAN_INDEX_CHECK_H_

#include "sconce/devices/prim/index.h"

namespace sconce::plan {

// Null for any other launch.
const prim::Addressing* addressing_of(const Launch& launch);

// Whether the check would cost little beside the launch: this index is a vector, however it is
// expanded, and is much smaller than the selection.
bool is_quick_to_check(Ints index_sizes, Ints index_strides, Ints selection_sizes);

// Each index must be such a vector. The error is the one that the launch would give.
absl::Status check_indices(const prim::Addressing& addressing, Ints table_sizes, Tensors indices);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_INDEX_CHECK_H_
