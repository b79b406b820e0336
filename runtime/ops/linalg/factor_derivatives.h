// The gradients of the factorizations. See HostRoutine::derivative.
#ifndef SCONCE_RUNTIME_OPS_LINALG_FACTOR_DERIVATIVES_H_
#define SCONCE_RUNTIME_OPS_LINALG_FACTOR_DERIVATIVES_H_

#include "sconce/devices/prim/host_routine.h"

namespace sconce::ops::linalg {

absl::Status of_lu(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results);
absl::Status of_lu_solution(Context& context, const Launch& launch, Tensors g,
                            absl::Span<Tensor> results);
absl::Status of_qr(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results);
absl::Status of_svd(Context& context, const Launch& launch, Tensors g, absl::Span<Tensor> results);
absl::Status of_pseudo_inverse(Context& context, const Launch& launch, Tensors g,
                               absl::Span<Tensor> results);
absl::Status of_general_eigenproblem(Context& context, const Launch& launch, Tensors g,
                                     absl::Span<Tensor> results);

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_FACTOR_DERIVATIVES_H_
