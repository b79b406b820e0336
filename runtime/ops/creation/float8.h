// Conversions of the 8-bit floats, which backends only store, as formulas on their bytes.
#ifndef SCONCE_RUNTIME_OPS_CREATION_FLOAT8_H_
#define SCONCE_RUNTIME_OPS_CREATION_FLOAT8_H_

#include "sconce/devices/context.h"

namespace sconce::ops {

// prim::copy, which also converts to and from the 8-bit floats that have a sign and a mantissa.
absl::Status copy_converting(Context& context, const Tensor& to, const Tensor& from);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_CREATION_FLOAT8_H_
