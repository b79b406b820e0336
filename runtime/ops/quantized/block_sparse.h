// The pruned int8 layers of torch.ao.nn.sparse, which run as dense ones. A state is either
//
//   (version, bias, rows of a block, columns of a block, scales, zero points, whether there is only
//    one of each, starts of the rows of blocks, columns of the blocks, values, rows, columns)
//
// or (weight, bias, [rows of a block, columns of a block]).
#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_BLOCK_SPARSE_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_BLOCK_SPARSE_H_

#include "sconce/devices/context.h"
#include "sconce/ir/containers.h"

namespace sconce::ops {

// Adds the dense layer as a second slot.
absl::Status prepare_block_sparse(Context& context, ir::Object& object);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_BLOCK_SPARSE_H_
