// Batches of matrices: the checks and steps that the linear algebra operators share.
#ifndef SCONCE_RUNTIME_OPS_LINALG_MATRICES_H_
#define SCONCE_RUNTIME_OPS_LINALG_MATRICES_H_

#include <array>
#include <cstdint>

#include "sconce/devices/status.h"
#include "sconce/runtime/ops/linalg/routines.h"

namespace sconce::ops::linalg {

using TensorPair = absl::StatusOr<std::array<Tensor, 2>>;
using TensorTriple = absl::StatusOr<std::array<Tensor, 3>>;

// Each also asks for a floating or complex dtype with 32 or 64-bit parts.
absl::Status check_matrices(const Tensor& a);
absl::Status check_square(const Tensor& a);
// `b` must be matrices with the dtype of `a`, and as many rows.
absl::Status check_right_side(const Tensor& a, const Tensor& b);

inline Ints batch_of(const Tensor& a) { return a.sizes().first(a.dim() - 2); }
Shape joined(Ints batch, Ints last);
int64_t shorter_side(const Tensor& a);

// Uninitialised tensors with the batch and device of `a`. Matrices have its dtype too, and are
// column-major, as LAPACK leaves them to PyTorch.
absl::StatusOr<Tensor> new_matrices(Context& context, const Tensor& a, int64_t rows,
                                    int64_t columns);
absl::StatusOr<Tensor> new_batch(Context& context, const Tensor& a, Ints last, DType dtype);

// What PyTorch gives for a result that was not asked for.
absl::StatusOr<Tensor> nothing_like(Context& context, const Tensor& a);

// One identity matrix, with the dtype and device of `a`.
absl::StatusOr<Tensor> identity_like(Context& context, const Tensor& a, int64_t rows,
                                     int64_t columns);

// A copy, if the matrices are laid out otherwise.
absl::StatusOr<Tensor> column_major(Context& context, const Tensor& a);

absl::StatusOr<Tensor> transposed(Context& context, const Tensor& a);
absl::StatusOr<Tensor> adjoint(Context& context, const Tensor& a);

using Routine = absl::Status (*)(Context& context, const Launch& launch);

// `options` are bits of Option.
absl::Status run_routine(Context& context, Routine routine, int options, Tensors inputs,
                         Tensors outputs);

// Runs a routine that takes `a`, `vectors` if that is defined, and `b`, once their batches are
// broadcast. Its result has the shape of `b`. `info`, if given, gets its second result.
absl::StatusOr<Tensor> run_solver(Context& context, Routine routine, int options, const Tensor& a,
                                  const Tensor& vectors, const Tensor& b, Tensor* info = nullptr);

// Whether `b` is a vector for each of the matrices `a`, rather than a matrix.
bool holds_vectors(const Tensor& a, const Tensor& b);

// The inverse and `info`.
TensorPair invert(Context& context, const Tensor& a, bool checks);

// The packed reflectors and their factors.
TensorPair householder_qr(Context& context, const Tensor& a);

enum class Vectors : uint8_t { kNone, kReduced, kFull };

// U, S and Vh. For kNone, only S is defined.
TensorTriple svd(Context& context, const Tensor& a, Vectors vectors);

// The ascending eigenvalues of Hermitian matrices, and the eigenvectors if they are wanted.
TensorPair eigh(Context& context, const Tensor& a, bool upper, bool wants_vectors);

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_MATRICES_H_
