// The host routines behind the factorizations. Each treats the last two dimensions of inputs[0] as
// a matrix, and those before them as a batch that every other tensor shares. Tensors have any
// strides, and the arithmetic is in float64 or complex128. Pivots and `info` follow LAPACK: they
// count from 1, and an `info` of 0 is success. An undefined output is left out.
#ifndef SCONCE_RUNTIME_OPS_LINALG_ROUTINES_H_
#define SCONCE_RUNTIME_OPS_LINALG_ROUTINES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "sconce/devices/context.h"

namespace sconce::ops::linalg {

// Bits of HostRoutine::ints[0].
enum Option : uint8_t {
  kChecks = 1,  // An `info` other than 0 is an error.
  kUpper = 2,   // Read the upper triangle, not the lower.
  kUnitDiagonal = 4,
  kAdjoint = 8,
  kHermitian = 16,
};

// elimination.cc
absl::Status factor_lu(Context& context, const Launch& launch);         // A -> LU, pivots, info
absl::Status unpack_pivots(Context& context, const Launch& launch);     // LU, pivots -> P
absl::Status solve_with_lu(Context& context, const Launch& launch);     // LU, pivots, B -> X
absl::Status solve_general(Context& context, const Launch& launch);     // A, B -> X, info
absl::Status determinant(Context& context, const Launch& launch);       // A -> det, sign, log |det|
absl::Status solve_triangular(Context& context, const Launch& launch);  // A, B -> X
absl::Status factor_cholesky(Context& context, const Launch& launch);   // A -> L, info
absl::Status factor_ldl(Context& context, const Launch& launch);        // A -> LD, pivots, info
absl::Status solve_with_ldl(Context& context, const Launch& launch);    // LD, pivots, B -> X

// orthogonal.cc
absl::Status factor_qr(Context& context, const Launch& launch);   // A -> R and reflectors, tau
absl::Status split_qr(Context& context, const Launch& launch);    // A -> Q, R
absl::Status multiply_q(Context& context, const Launch& launch);  // reflectors, tau, B -> Q B
absl::Status factor_svd(Context& context, const Launch& launch);  // A -> U, S, Vh
absl::Status adopt_pseudo_inverse(Context& context, const Launch& launch);  // A, P -> P

// eigenproblems.cc
absl::Status hermitian_eigen(Context& context, const Launch& launch);  // A -> values, vectors
absl::Status general_eigen(Context& context, const Launch& launch);    // A -> values, vectors
absl::Status exponential(Context& context, const Launch& launch);      // A -> exp(A)

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_ROUTINES_H_
