// The operators of quantized models, by file.
#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_TABLES_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs quantize_ops();
OpDefs fake_quantize_ops();
OpDefs quantized_arithmetic_ops();
OpDefs quantized_activation_ops();
OpDefs quantized_linear_ops();
OpDefs quantized_block_sparse_ops();
OpDefs quantized_convolution_ops();
OpDefs quantized_recurrent_ops();
OpDefs quantized_embedding_ops();

std::vector<OpDefs> quantized_overrides();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_TABLES_H_
