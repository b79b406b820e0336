#include "sconce/runtime/ops/linalg/singular_values.h"

#include <cmath>

#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"

namespace sconce::ops {
namespace {

using prim::Reduce;

// Reduces what `measure` gives for each matrix, a vector, by `op`.
absl::StatusOr<Tensor> reduce_measures(
    Context& context, const Tensor& x, Ints dims, bool keepdim, Reduce::Op op,
    absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> measure) {
  SCONCE_REQUIRE(dims.size() == 2 && x.dim() >= 2, "a matrix norm needs two dimensions, but got ",
                 dims, " of ", x);
  SCONCE_REQUIRE(is_floating(x.dtype()) || is_complex(x.dtype()),
                 "a norm needs floating or complex numbers, not ", x);
  SCONCE_ASSIGN_OR_RETURN(const Shape plane, wrap_dims(dims, x.dim()));
  Shape order;
  Shape kept = to_shape(x.sizes());
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (d != plane[0] && d != plane[1]) order.push_back(d);
  }
  kept[plane[0]] = kept[plane[1]] = 1;
  SCONCE_ASSIGN_OR_RETURN(const Tensor matrices,
                          prim::permute(context, x, linalg::joined(order, plane)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor measures, measure(matrices));
  if (measures.size(-1) == 0 && op == Reduce::kMax) op = Reduce::kSum;  // An empty matrix gives 0.
  SCONCE_ASSIGN_OR_RETURN(Tensor norms, prim::reduce(context, op, measures, {-1}));
  return keepdim ? prim::view(context, norms, kept) : norms;
}

absl::StatusOr<Tensor> singular_values(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const auto factors, linalg::svd(context, a, linalg::Vectors::kNone));
  return factors[1];
}

}  // namespace

absl::StatusOr<Tensor> matrix_norm(Context& context, const Tensor& x, double order, Ints dims,
                                   bool keepdim) {
  const double size = std::abs(order);
  SCONCE_REQUIRE(size == 1 || size == 2 || std::isinf(size),
                 "the order of a matrix norm must be 1, 2 or inf, or minus those, not ", order);
  const auto measure = [&](const Tensor& a) {
    if (size == 2) return singular_values(context, a);
    return prim::vector_norm(context, a, 1, {size == 1 ? -2 : -1});
  };
  return reduce_measures(context, x, dims, keepdim, order > 0 ? Reduce::kMax : Reduce::kMin,
                         measure);
}

absl::StatusOr<Tensor> named_matrix_norm(Context& context, const Tensor& x, std::string_view name,
                                         Ints dims, bool keepdim) {
  SCONCE_REQUIRE(name == "fro" || name == "nuc", "the order must be 'fro' or 'nuc', not '", name,
                 "'");
  const auto measure = [&](const Tensor& a) -> absl::StatusOr<Tensor> {
    if (name == "nuc") return singular_values(context, a);
    SCONCE_ASSIGN_OR_RETURN(const Tensor norms, prim::vector_norm(context, a, 2, {-2, -1}));
    return prim::unsqueeze(context, norms, -1);
  };
  return reduce_measures(context, x, dims, keepdim, Reduce::kSum, measure);
}

}  // namespace sconce::ops
