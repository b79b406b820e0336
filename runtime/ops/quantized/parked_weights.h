// Lets a layer's packed int8 weights stand in for those of its state.
#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_PARKED_WEIGHTS_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_PARKED_WEIGHTS_H_

#include "sconce/devices/prim/quantized.h"

namespace sconce::ops {

// `packed` was made of `weight`, which is signed and not transposed. See Storage::park.
void park_behind_packed(const Tensor& weight, int64_t groups, const prim::PackedWeights& packed);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_PARKED_WEIGHTS_H_
