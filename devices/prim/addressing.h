// The steps that the operands of a gather or scatter take along each dimension of the selection.
#ifndef SCONCE_DEVICES_PRIM_ADDRESSING_H_
#define SCONCE_DEVICES_PRIM_ADDRESSING_H_

#include <cstdint>

#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"

namespace sconce::prim {

inline bool has_dim(uint64_t mask, int64_t dim) { return ((mask >> dim) & 1) != 0; }

inline absl::Status index_out_of_range(int64_t index, int64_t dim, int64_t size) {
  return out_of_range("index ", index, " is out of range for dimension ", dim, " of size ", size);
}

// The table's, for a selection of `rank` dimensions. What the indices add is not included.
inline Shape paired_strides(const Addressing& addressing, const Tensor& table, int64_t rank) {
  Shape strides(rank, 0);
  int64_t paired = 0;
  for (int64_t d = 0; d < rank; ++d) {
    if (has_dim(addressing.index_only_dims, d)) continue;
    while (has_dim(addressing.indexed_dims, paired)) ++paired;
    strides[d] = table.stride(paired++);
  }
  return strides;
}

inline Shape index_strides(const Addressing& addressing, const Tensor& index, Ints sizes) {
  Shape strides = broadcast_strides(index, sizes.first(sizes.size() - addressing.trailing_dims));
  strides.resize(sizes.size(), 0);
  return strides;
}

// `table`, or a copy whose rows are contiguous, if gathering `count` elements from it repays that.
absl::StatusOr<Tensor> in_rows_for_gathering(Context& context, const Tensor& table, int64_t count);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_ADDRESSING_H_
