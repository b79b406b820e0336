// torchvision's image decoders.
#ifndef SCONCE_RUNTIME_OPS_IMAGE_TABLES_H_
#define SCONCE_RUNTIME_OPS_IMAGE_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs image_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_IMAGE_TABLES_H_
