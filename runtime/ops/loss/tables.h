#ifndef SCONCE_RUNTIME_OPS_LOSS_TABLES_H_
#define SCONCE_RUNTIME_OPS_LOSS_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs pointwise_loss_ops();
OpDefs class_loss_ops();
OpDefs sequence_loss_ops();

// The values of a loss's `reduction` argument.
inline constexpr int64_t kEachLoss = 0;
inline constexpr int64_t kMeanLoss = 1;
inline constexpr int64_t kTotalLoss = 2;

absl::StatusOr<Tensor> reduce_losses(Context& context, const Expr& losses, int64_t reduction);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LOSS_TABLES_H_
