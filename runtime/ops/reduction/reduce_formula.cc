#include "sconce/runtime/ops/reduction/reduce_formula.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"

namespace sconce::ops {

absl::StatusOr<Tensor> sum_of(Context& context, const prim::Expr& formula, Ints dims,
                              bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms, prim::evaluate(context, formula));
  return prim::reduce(context, prim::Reduce::kSum, terms, dims, keepdim);
}

absl::StatusOr<Tensor> norm_of(Context& context, const prim::Expr& formula, double p, Ints dims,
                               bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms, prim::evaluate(context, formula));
  return prim::vector_norm(context, terms, p, dims, keepdim);
}

absl::Status require_everywhere(Context& context, const prim::Expr& test, const char* complaint) {
  SCONCE_ASSIGN_OR_RETURN(Tensor truth, prim::evaluate(context, test));
  if (truth.is_meta()) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(truth, prim::reduce(context, prim::Reduce::kAll, truth));
  SCONCE_ASSIGN_OR_RETURN(const Scalar holds, prim::item(context, truth));
  SCONCE_REQUIRE(holds.to_bool(), complaint);
  return absl::OkStatus();
}

}  // namespace sconce::ops
