#ifndef SCONCE_RUNTIME_OPS_REDUCTION_TABLES_H_
#define SCONCE_RUNTIME_OPS_REDUCTION_TABLES_H_

#include <array>
#include <optional>

#include "sconce/devices/prim/reduce.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs total_ops();
OpDefs statistic_ops();
OpDefs quantile_ops();
OpDefs norm_ops();
OpDefs distance_ops();
OpDefs calculus_ops();
OpDefs ordering_ops();
OpDefs unique_ops();
OpDefs histogram_ops();

// What those tables share.

using TensorPair = std::array<Tensor, 2>;
using OptionalDim = const std::optional<int64_t>&;
using OptionalDType = const std::optional<DType>&;

// The dimensions as prim::reduce takes them, where none stands for all. These view their argument.
inline Ints dims_or_all(OptionalInts dims) { return dims ? Ints(*dims) : Ints(); }
inline Ints dims_or_all(OptionalDim dim) { return dim ? Ints(&*dim, 1) : Ints(); }

inline absl::StatusOr<TensorPair> as_pair(absl::StatusOr<prim::Indexed> indexed) {
  if (!indexed.ok()) return indexed.status();
  return TensorPair{std::move(indexed->values), std::move(indexed->indices)};
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_REDUCTION_TABLES_H_
