// The operators that view or rearrange elements without computing on them, by file.
#ifndef SCONCE_RUNTIME_OPS_SHAPE_TABLES_H_
#define SCONCE_RUNTIME_OPS_SHAPE_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs view_ops();
OpDefs split_ops();
OpDefs join_ops();
OpDefs rearrange_ops();
OpDefs diagonal_ops();
OpDefs image_layout_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SHAPE_TABLES_H_
