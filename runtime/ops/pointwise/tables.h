// The operators that compute each element from the same element of their operands, by file.
#ifndef SCONCE_RUNTIME_OPS_POINTWISE_TABLES_H_
#define SCONCE_RUNTIME_OPS_POINTWISE_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs arithmetic_ops();
OpDefs comparison_ops();
OpDefs selection_ops();
OpDefs elementary_ops();
OpDefs special_function_ops();
OpDefs complex_part_ops();
OpDefs activation_ops();
OpDefs random_activation_ops();
OpDefs dropout_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_POINTWISE_TABLES_H_
