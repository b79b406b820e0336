#include "sconce/runtime/ops/pointwise/formula.h"

#include "sconce/devices/prim/copy.h"

namespace sconce::ops {

absl::Status check_floating(const Tensor& x) {
  SCONCE_REQUIRE(is_floating(x.dtype()), "it needs a floating tensor, not ", x,
                 "; convert it first");
  return absl::OkStatus();
}

Formula for_floating(const Tensor& x, const Expr& formula) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  return formula;
}

absl::StatusOr<Tensor> evaluate_contiguous(Context& context, const Expr& formula, Ints sizes,
                                           const Tensor& like) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, sizes, like.dtype(), like.device()));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula, result));
  return result;
}

}  // namespace sconce::ops
