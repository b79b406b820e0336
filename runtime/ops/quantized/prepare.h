#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_PREPARE_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_PREPARE_H_

#include "sconce/devices/context.h"
#include "sconce/ir/containers.h"

namespace sconce::ops {

// If `object` is the packed parameters of a quantized layer, as a file held them, lays its weights
// out for the kernels. Its tensors must be placed, and no other thread may use it yet.
//
// The state stays in the first slot, and the packed weights go in a second, so they are moved and
// shared with the rest of the module.
absl::Status prepare_quantized_layer(Context& context, ir::Object& object);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_PREPARE_H_
