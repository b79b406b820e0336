// Distances and angles between vectors.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> dist(Context& context, const Tensor& a, const Tensor& b, double p) {
  return norm_of(context, Expr(a) - b, p);
}

absl::StatusOr<Tensor> pairwise_distance(Context& context, const Tensor& a, const Tensor& b,
                                         double p, double eps, bool keepdim) {
  return norm_of(context, Expr(a) - b + eps, p, {-1}, keepdim);
}

absl::StatusOr<Tensor> cosine_similarity(Context& context, const Tensor& a, const Tensor& b,
                                         int64_t dim, double eps) {
  const DType dtype = Promotion().add(a).add(b).result();
  SCONCE_REQUIRE(is_floating(dtype), "it needs floating tensors, not ", dtype);
  SCONCE_REQUIRE(eps >= 0, "eps must not be negative, but it is ", eps);
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(a.sizes(), b.sizes()));
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, sizes.size()));
  TensorPair units = {a, b};
  for (Tensor& unit : units) {
    // Only `dim` is broadcast before the norms are taken, so that none is taken twice.
    Shape own(sizes.size() - unit.dim(), 1);
    own.insert(own.end(), unit.sizes().begin(), unit.sizes().end());
    if (!own.empty()) own[dim] = sizes[dim];
    SCONCE_ASSIGN_OR_RETURN(unit, prim::to_dtype(context, unit, compute_dtype(dtype)));
    SCONCE_ASSIGN_OR_RETURN(unit, prim::expand(context, unit, own));
    SCONCE_ASSIGN_OR_RETURN(const Tensor length, prim::vector_norm(context, unit, 2, {dim}, true));
    SCONCE_ASSIGN_OR_RETURN(unit, prim::evaluate(context, unit / prim::maximum(length, eps)));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor cosines, sum_of(context, Expr(units[0]) * units[1], {dim}));
  return prim::to_dtype(context, cosines, dtype);
}

absl::Status check_rows(const Tensor& a, const Tensor& b, double p) {
  SCONCE_REQUIRE(a.dim() >= 2 && b.dim() >= 2 && a.size(-1) == b.size(-1) &&
                     is_floating(a.dtype()) && a.dtype() == b.dtype(),
                 "it needs matrices of one floating dtype with as many columns, not ", a, " and ",
                 b);
  SCONCE_REQUIRE(p >= 0, "p must not be negative, but it is ", p);
  return absl::OkStatus();
}

// |a - b|^2 = |a|^2 + |b|^2 - 2 a.b, which is fast but loses precision between near points.
absl::StatusOr<Tensor> distances_by_product(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_RETURN_IF_ERROR(check_rows(a, b, 2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor columns, prim::transpose(context, b, -1, -2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor products, prim::matmul(context, a, columns));
  SCONCE_ASSIGN_OR_RETURN(const Tensor of_a, sum_of(context, Expr(a) * a, {-1}, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor of_b, sum_of(context, Expr(columns) * columns, {-2}, true));
  return prim::evaluate(context, sqrt(maximum(Expr(products) * -2 + of_a + of_b, 0)));
}

// Takes the rows of `a` in blocks, which bounds the memory that the differences need.
absl::StatusOr<Tensor> distances_by_difference(Context& context, const Tensor& a, const Tensor& b,
                                               double p) {
  constexpr int64_t kElementsPerBlock = 1 << 20;
  SCONCE_RETURN_IF_ERROR(check_rows(a, b, p));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::unsqueeze(context, a, -2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor others, prim::unsqueeze(context, b, -3));
  SCONCE_ASSIGN_OR_RETURN(Shape sizes, broadcast_shapes(rows.sizes(), others.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const int64_t elements, count_elements(sizes));
  sizes.pop_back();
  if (elements == 0) return prim::full(context, sizes, 0, a.dtype(), a.device());
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, sizes, a.dtype(), a.device()));
  const int64_t count = a.size(-2);
  const int64_t block =
      a.is_meta() ? count : std::max<int64_t>(kElementsPerBlock / (elements / count), 1);
  for (int64_t start = 0; start < count; start += block) {
    SCONCE_ASSIGN_OR_RETURN(Tensor part, prim::slice(context, rows, -3, start, start + block));
    SCONCE_ASSIGN_OR_RETURN(part, norm_of(context, Expr(part) - others, p, {-1}));
    SCONCE_ASSIGN_OR_RETURN(const Tensor room,
                            prim::slice(context, result, -2, start, start + block));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, room, part));
  }
  return result;
}

absl::StatusOr<Tensor> cdist(Context& context, const Tensor& a, const Tensor& b, double p,
                             const std::optional<int64_t>& compute_mode) {
  enum Mode : uint8_t { kProductIfLarge, kAlwaysProduct, kNeverProduct };
  constexpr int64_t kFewRows = 25;
  const int64_t mode = compute_mode.value_or(kProductIfLarge);
  SCONCE_REQUIRE(mode >= 0 && mode <= kNeverProduct, "compute_mode must be 0, 1 or 2, not ", mode);
  SCONCE_RETURN_IF_ERROR(check_rows(a, b, p));
  const bool is_large = std::max(a.size(-2), b.size(-2)) > kFewRows;
  if (p == 2 && (mode == kAlwaysProduct || (mode == kProductIfLarge && is_large))) {
    return distances_by_product(context, a, b);
  }
  return distances_by_difference(context, a, b, p);
}

// The distances above the diagonal, row by row.
absl::StatusOr<Tensor> pdist(Context& context, const Tensor& x, double p) {
  SCONCE_REQUIRE(x.dim() == 2, "it needs a matrix, but the shape is ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor all, distances_by_difference(context, x, x, p));
  const int64_t count = x.size(0);
  SCONCE_ASSIGN_OR_RETURN(Tensor column,
                          prim::sequence(context, count, 0, 1, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(Tensor row, prim::unsqueeze(context, column, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_above, prim::evaluate(context, Expr(row) < column));
  SCONCE_ASSIGN_OR_RETURN(const Tensor pairs,
                          prim::first_nonzero(context, is_above, count * (count - 1) / 2, 0));
  SCONCE_ASSIGN_OR_RETURN(row, prim::select(context, pairs, 1, 0));
  SCONCE_ASSIGN_OR_RETURN(column, prim::select(context, pairs, 1, 1));
  return prim::index(context, all, {row, column});
}

constexpr OpDef kOps[] = {
    define_op<dist>("aten::dist(Tensor self, Tensor other, Scalar p=2) -> Tensor"),
    define_op<pairwise_distance>("aten::pairwise_distance(Tensor x1, Tensor x2, float p=2., float "
                                 "eps=1e-06, bool keepdim=False) -> Tensor"),
    define_op<cosine_similarity>(
        "aten::cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor"),
    define_op<cdist>(
        "aten::cdist(Tensor x1, Tensor x2, float p=2., int? compute_mode=None) -> Tensor"),
    define_alias("aten::_cdist_forward", "aten::cdist"),
    define_op<distances_by_product>("aten::_euclidean_dist(Tensor x1, Tensor x2) -> Tensor"),
    define_op<pdist>("aten::pdist(Tensor self, float p=2.) -> Tensor"),
    define_alias("aten::_pdist_forward", "aten::pdist"),
};

}  // namespace

OpDefs distance_ops() { return kOps; }

}  // namespace sconce::ops
