// The operators that make, fill, copy and convert tensors, by file.
#ifndef SCONCE_RUNTIME_OPS_CREATION_TABLES_H_
#define SCONCE_RUNTIME_OPS_CREATION_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs copy_ops();
OpDefs factory_ops();
OpDefs sequence_ops();
OpDefs random_factory_ops();
OpDefs distribution_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_CREATION_TABLES_H_
