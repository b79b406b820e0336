// The operators that multiply matrices, by file.
#ifndef SCONCE_RUNTIME_OPS_MATRIX_TABLES_H_
#define SCONCE_RUNTIME_OPS_MATRIX_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs product_ops();
OpDefs chain_ops();
OpDefs einsum_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_MATRIX_TABLES_H_
