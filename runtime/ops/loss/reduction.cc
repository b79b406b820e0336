#include "sconce/devices/prim/reduce.h"
#include "sconce/runtime/ops/loss/tables.h"

namespace sconce::ops {

absl::StatusOr<Tensor> reduce_losses(Context& context, const Expr& losses, int64_t reduction) {
  SCONCE_REQUIRE(reduction >= kEachLoss && reduction <= kTotalLoss,
                 "reduction must be 0 (none), 1 (mean) or 2 (sum), not ", reduction);
  SCONCE_ASSIGN_OR_RETURN(Tensor each, prim::evaluate(context, losses));
  if (reduction == kEachLoss) return each;
  return prim::reduce(context, reduction == kMeanLoss ? prim::Reduce::kMean : prim::Reduce::kSum,
                      each);
}

}  // namespace sconce::ops
