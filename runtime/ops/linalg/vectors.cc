// Cross products and Vandermonde matrices.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/matrices.h"
#include "sconce/runtime/ops/linalg/tables.h"

namespace sconce::ops::linalg {
namespace {

using OptionalInt = const std::optional<int64_t>&;

constexpr int64_t kAxes = 3;

absl::StatusOr<Tensor> cross_along(Context& context, const Tensor& a, const Tensor& b,
                                   int64_t dim) {
  SCONCE_REQUIRE(a.dim() == b.dim() && a.dim() > 0 && a.dtype() == b.dtype(), a, " and ", b,
                 " must have one dtype and the same number of dimensions");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, a.dim()));
  SCONCE_REQUIRE(a.size(dim) == kAxes && b.size(dim) == kAxes, "dimension ", dim, " of ", a,
                 " and ", b, " must have size 3");
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(a.sizes(), b.sizes()));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, sizes, a.dtype(), a.device()));
  Tensor x[kAxes];
  Tensor y[kAxes];
  for (int64_t axis = 0; axis < kAxes; ++axis) {
    SCONCE_ASSIGN_OR_RETURN(x[axis], prim::narrow(context, a, dim, axis, 1));
    SCONCE_ASSIGN_OR_RETURN(y[axis], prim::narrow(context, b, dim, axis, 1));
  }
  for (int64_t axis = 0; axis < kAxes; ++axis) {
    const int64_t i = (axis + 1) % kAxes;
    const int64_t j = (axis + 2) % kAxes;
    SCONCE_ASSIGN_OR_RETURN(const Tensor part, prim::narrow(context, result, dim, axis, 1));
    SCONCE_RETURN_IF_ERROR(
        prim::evaluate_into(context, Expr(x[i]) * y[j] - Expr(x[j]) * y[i], part));
  }
  return result;
}

absl::StatusOr<Tensor> cross(Context& context, const Tensor& a, const Tensor& b, OptionalInt dim) {
  const int64_t first = std::find(a.sizes().begin(), a.sizes().end(), kAxes) - a.sizes().begin();
  SCONCE_REQUIRE(dim || first < a.dim(), a, " has no dimension of size 3");
  return cross_along(context, a, b, dim.value_or(first));
}

// Appends a dimension with the powers of each element, from 0 upwards.
absl::StatusOr<Tensor> powers(Context& context, const Tensor& x, int64_t count) {
  SCONCE_REQUIRE(count >= 0, "N must not be negative, but is ", count);
  const bool is_exact = is_integer(x.dtype()) || x.dtype() == DType::kBool;
  SCONCE_ASSIGN_OR_RETURN(const Tensor factors,
                          prim::full(context, joined(x.sizes(), {count}), 1,
                                     is_exact ? DType::kInt64 : x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor later, prim::slice(context, factors, -1, 1, count));
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, x, -1));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, later, column));
  SCONCE_ASSIGN_OR_RETURN(prim::Indexed products,
                          prim::scan(context, prim::Scan::kProd, factors, -1));
  return std::move(products.values);
}

absl::StatusOr<Tensor> linalg_vander(Context& context, const Tensor& x, OptionalInt given) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor line, x.dim() > 0 ? x : prim::unsqueeze(context, x, 0));
  const int64_t count = given.value_or(line.size(-1));
  SCONCE_REQUIRE(count > 1, "N must be above 1, not ", count);
  return powers(context, line, count);
}

absl::StatusOr<Tensor> vander(Context& context, const Tensor& x, OptionalInt count,
                              bool increases) {
  SCONCE_REQUIRE(x.dim() == 1, "expected a vector, not ", x);
  SCONCE_ASSIGN_OR_RETURN(Tensor result, powers(context, x, count.value_or(x.numel())));
  return increases ? result : prim::flip(context, result, {1});
}

constexpr OpDef kOps[] = {
    define_op<cross_along>(
        "aten::linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor"),
    define_op<cross>("aten::cross(Tensor self, Tensor other, int? dim=None) -> Tensor"),
    define_op<linalg_vander>("aten::linalg_vander(Tensor x, *, int? N=None) -> Tensor"),
    define_op<vander>("aten::vander(Tensor x, int? N=None, bool increasing=False) -> Tensor"),
};

}  // namespace

OpDefs vector_ops() { return kOps; }

}  // namespace sconce::ops::linalg
