// The operators that read or write the elements named by indices or masks, by file.
#ifndef SCONCE_RUNTIME_OPS_INDEXING_TABLES_H_
#define SCONCE_RUNTIME_OPS_INDEXING_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs advanced_indexing_ops();
OpDefs gather_scatter_ops();
OpDefs segment_ops();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_INDEXING_TABLES_H_
