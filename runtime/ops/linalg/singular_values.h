// The norms of matrices, some of which need singular values. `dims` names the two dimensions that
// make each matrix, and may be negative. The results are real.
#ifndef SCONCE_RUNTIME_OPS_LINALG_SINGULAR_VALUES_H_
#define SCONCE_RUNTIME_OPS_LINALG_SINGULAR_VALUES_H_

#include <string_view>

#include "sconce/devices/context.h"

namespace sconce::ops {

// `order` is 1, 2 or infinity, or minus one of those.
absl::StatusOr<Tensor> matrix_norm(Context& context, const Tensor& x, double order, Ints dims,
                                   bool keepdim);

// `name` is "fro" or "nuc".
absl::StatusOr<Tensor> named_matrix_norm(Context& context, const Tensor& x, std::string_view name,
                                         Ints dims, bool keepdim);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LINALG_SINGULAR_VALUES_H_
