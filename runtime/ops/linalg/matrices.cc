#include "sconce/runtime/ops/linalg/matrices.h"

#include <algorithm>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/derivatives.h"

namespace sconce::ops::linalg {

absl::Status check_matrices(const Tensor& a) {
  SCONCE_REQUIRE(a.dim() >= 2, "expected a matrix or a batch of them, not ", a);
  const DType part = real_dtype(a.dtype());
  SCONCE_REQUIRE(part == DType::kFloat32 || part == DType::kFloat64,
                 "expected float32, float64, complex64 or complex128, not ", a,
                 "; convert it first");
  return absl::OkStatus();
}

absl::Status check_square(const Tensor& a) {
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  SCONCE_REQUIRE(a.size(-2) == a.size(-1), "expected square matrices, not ", a);
  return absl::OkStatus();
}

absl::Status check_right_side(const Tensor& a, const Tensor& b) {
  SCONCE_REQUIRE(b.dim() >= 2 && b.size(-2) == a.size(-2) && b.dtype() == a.dtype(), a,
                 " needs matrices of its dtype with ", a.size(-2), " rows beside it, not ", b);
  return absl::OkStatus();
}

Shape joined(Ints batch, Ints last) {
  Shape sizes = to_shape(batch);
  sizes.insert(sizes.end(), last.begin(), last.end());
  return sizes;
}

int64_t shorter_side(const Tensor& a) { return std::min(a.size(-2), a.size(-1)); }

absl::StatusOr<Tensor> new_batch(Context& context, const Tensor& a, Ints last, DType dtype) {
  return prim::empty(context, joined(batch_of(a), last), dtype, a.device());
}

absl::StatusOr<Tensor> new_matrices(Context& context, const Tensor& a, int64_t rows,
                                    int64_t columns) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, new_batch(context, a, {columns, rows}, a.dtype()));
  return transposed(context, turned);
}

absl::StatusOr<Tensor> nothing_like(Context& context, const Tensor& a) {
  return prim::empty(context, {0}, a.dtype(), a.device());
}

absl::StatusOr<Tensor> identity_like(Context& context, const Tensor& a, int64_t rows,
                                     int64_t columns) {
  SCONCE_ASSIGN_OR_RETURN(Tensor eye,
                          prim::full(context, {rows, columns}, 0, a.dtype(), a.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::diagonal(context, eye, 0, 0, 1));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, line, 1));
  return eye;
}

absl::StatusOr<Tensor> transposed(Context& context, const Tensor& a) {
  return prim::transpose(context, a, -2, -1);
}

absl::StatusOr<Tensor> column_major(Context& context, const Tensor& a) {
  if (a.dim() < 2) return a;
  SCONCE_ASSIGN_OR_RETURN(Tensor turned, transposed(context, a));
  SCONCE_ASSIGN_OR_RETURN(turned, prim::contiguous(context, turned));
  return transposed(context, turned);
}

absl::StatusOr<Tensor> adjoint(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(Tensor turned, transposed(context, a));
  return is_complex(a.dtype()) ? prim::evaluate(context, prim::conj(turned)) : turned;
}

absl::Status run_routine(Context& context, Routine routine, int options, Tensors inputs,
                         Tensors outputs) {
  return prim::launch(context, describe_routine(routine, options), inputs, outputs);
}

absl::StatusOr<Tensor> run_solver(Context& context, Routine routine, int options, const Tensor& a,
                                  const Tensor& vectors, const Tensor& b, Tensor* info) {
  SCONCE_RETURN_IF_ERROR(check_right_side(a, b));
  SCONCE_ASSIGN_OR_RETURN(const Shape batch, broadcast_shapes(batch_of(a), batch_of(b)));
  std::vector<Tensor> inputs;
  for (const Tensor* input : {&a, &vectors, &b}) {
    if (!input->defined()) continue;
    const Shape sizes = joined(batch, input->sizes().last(input == &vectors ? 1 : 2));
    SCONCE_ASSIGN_OR_RETURN(inputs.emplace_back(), prim::expand(context, *input, sizes));
  }
  Tensor outputs[2];
  SCONCE_ASSIGN_OR_RETURN(outputs[0], new_matrices(context, inputs[0], b.size(-2), b.size(-1)));
  if (info != nullptr) {
    SCONCE_ASSIGN_OR_RETURN(outputs[1], new_batch(context, inputs[0], {}, DType::kInt32));
    *info = outputs[1];
  }
  SCONCE_RETURN_IF_ERROR(run_routine(context, routine, options, inputs, outputs));
  return outputs[0];
}

bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.dim() == 1 || b.sizes() == a.sizes().first(a.dim() - 1);
}

TensorPair invert(Context& context, const Tensor& a, bool checks) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor eye, identity_like(context, a, a.size(-1), a.size(-1)));
  Tensor info;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor inverse,
      run_solver(context, solve_general, checks ? kChecks : 0, a, {}, eye, &info));
  return std::array{inverse, info};
}

TensorPair householder_qr(Context& context, const Tensor& a) {
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  std::array<Tensor, 2> results;
  SCONCE_ASSIGN_OR_RETURN(results[0], new_matrices(context, a, a.size(-2), a.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(results[1], new_batch(context, a, {shorter_side(a)}, a.dtype()));
  SCONCE_RETURN_IF_ERROR(run_routine(context, factor_qr, 0, {a}, results));
  return results;
}

TensorTriple svd(Context& context, const Tensor& a, Vectors vectors) {
  SCONCE_RETURN_IF_ERROR(check_matrices(a));
  const int64_t m = a.size(-2);
  const int64_t n = a.size(-1);
  const int64_t k = shorter_side(a);
  std::array<Tensor, 3> results;
  SCONCE_ASSIGN_OR_RETURN(results[1], new_batch(context, a, {k}, real_dtype(a.dtype())));
  if (vectors != Vectors::kNone) {
    const bool is_full = vectors == Vectors::kFull;
    SCONCE_ASSIGN_OR_RETURN(results[0], new_matrices(context, a, m, is_full ? m : k));
    SCONCE_ASSIGN_OR_RETURN(results[2], new_matrices(context, a, is_full ? n : k, n));
  }
  SCONCE_RETURN_IF_ERROR(run_routine(context, factor_svd, 0, {a}, results));
  return results;
}

TensorPair eigh(Context& context, const Tensor& a, bool upper, bool wants_vectors) {
  SCONCE_RETURN_IF_ERROR(check_square(a));
  const int64_t n = a.size(-1);
  std::array<Tensor, 2> results;
  SCONCE_ASSIGN_OR_RETURN(results[0], new_batch(context, a, {n}, real_dtype(a.dtype())));
  if (wants_vectors) {
    SCONCE_ASSIGN_OR_RETURN(results[1], new_matrices(context, a, n, n));
  }
  SCONCE_RETURN_IF_ERROR(run_routine(context, hermitian_eigen, upper ? kUpper : 0, {a}, results));
  return results;
}

}  // namespace sconce::ops::linalg
