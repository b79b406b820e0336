// The operators of convolutional, recurrent and attention layers, by file.
#ifndef SCONCE_RUNTIME_OPS_LAYERS_TABLES_H_
#define SCONCE_RUNTIME_OPS_LAYERS_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs convolution_ops();
OpDefs prepacked_ops();
OpDefs recurrent_ops();
OpDefs packed_sequence_ops();
OpDefs attention_ops();
OpDefs transformer_ops();
OpDefs nested_tensor_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LAYERS_TABLES_H_
