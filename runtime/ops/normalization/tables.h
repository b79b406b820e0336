#ifndef SCONCE_RUNTIME_OPS_NORMALIZATION_TABLES_H_
#define SCONCE_RUNTIME_OPS_NORMALIZATION_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs norm_layer_ops();
OpDefs softmax_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_NORMALIZATION_TABLES_H_
