// The operators that only sparse tensors have, and what stands in for ordinary ones, by file.
#ifndef SCONCE_RUNTIME_OPS_SPARSE_TABLES_H_
#define SCONCE_RUNTIME_OPS_SPARSE_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

// An argument that must be sparse.
struct SparseTensor : Tensor {};

template <>
struct Unbox<SparseTensor> {
  static bool accepts(const Value& value) {
    return value.is_tensor() && value.as_tensor().is_sparse();
  }
  static SparseTensor get(const Value& value) { return {value.as_tensor()}; }
};

namespace sparse {

OpDefs construction_ops();
OpDefs arithmetic_ops();
OpDefs product_ops();

OpDefs arithmetic_overrides();
OpDefs product_overrides();
OpDefs shape_overrides();

inline std::vector<OpDefs> overrides() {
  return {arithmetic_overrides(), product_overrides(), shape_overrides()};
}

}  // namespace sparse
}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SPARSE_TABLES_H_
