// Reductions of elementwise formulas. An empty `dims` stands for every dimension.
#ifndef SCONCE_RUNTIME_OPS_REDUCTION_REDUCE_FORMULA_H_
#define SCONCE_RUNTIME_OPS_REDUCTION_REDUCE_FORMULA_H_

#include "sconce/devices/prim/expr.h"

namespace sconce::ops {

// For a test, this counts where it holds.
absl::StatusOr<Tensor> sum_of(Context& context, const prim::Expr& formula, Ints dims = {},
                              bool keepdim = false);

absl::StatusOr<Tensor> norm_of(Context& context, const prim::Expr& formula, double p,
                               Ints dims = {}, bool keepdim = false);

// Returns InvalidArgument with `complaint` unless `test` holds everywhere. The host reads the
// answer, except on meta, where there is nothing to check.
absl::Status require_everywhere(Context& context, const prim::Expr& test, const char* complaint);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_REDUCTION_REDUCE_FORMULA_H_
