// The dropout inside recurrent and attention layers.
#ifndef SCONCE_RUNTIME_OPS_LAYERS_DROPOUT_H_
#define SCONCE_RUNTIME_OPS_LAYERS_DROPOUT_H_

#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/status.h"

namespace sconce::ops {

// Zeroes each element with that chance, and scales the others to keep the mean.
inline absl::StatusOr<Tensor> drop_elements(Context& context, const Tensor& x, double chance) {
  SCONCE_REQUIRE(chance >= 0 && chance <= 1, "the chance of dropout must be from 0 to 1, not ",
                 chance);
  if (chance == 0) return x;
  SCONCE_ASSIGN_OR_RETURN(const Tensor draws,
                          prim::random_uniform(context, x.sizes(), DType::kFloat32, x.device()));
  const prim::Expr kept = prim::where(prim::Expr(draws) >= chance, prim::Expr(x) / (1 - chance), 0);
  return prim::evaluate(context, kept.to(x.dtype()));
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LAYERS_DROPOUT_H_
