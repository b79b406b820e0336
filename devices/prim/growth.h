// Keeps a tensor that grows by cat, such as a decoder's keys, from being copied whole each time.
// Internal.
//
// Its elements lie in a block whose rows have spare room, and each cat appends to those. The result
// is an ordinary contiguous tensor, but its storage is parked behind the block. Launches read the
// block instead, and anything else brings the storage back, at the cost of the copy that was saved.
#ifndef SCONCE_DEVICES_PRIM_GROWTH_H_
#define SCONCE_DEVICES_PRIM_GROWTH_H_

#include <vector>

#include "sconce/devices/context.h"

namespace sconce::prim {

// The result of cat, if `parts` append a little to a tensor that has been growing so, and else an
// undefined tensor. `sizes` are the result's.
absl::StatusOr<Tensor> append_in_place(Context& context, Tensors parts, int64_t dim, Ints sizes);

// After an ordinary cat, which may be the first of many.
void note_growth(Context& context, Tensors parts, const Tensor& result);

// The launch's inputs, with views of blocks in place of such tensors. Empty if there are none.
std::vector<Tensor> read_from_blocks(const Launch& launch);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_GROWTH_H_
