// Operators on the diagonals and triangles of matrices.
#include <algorithm>
#include <cstdlib>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> diag_embed(Context& context, const Tensor& x, int64_t offset, int64_t a,
                                  int64_t b) {
  SCONCE_REQUIRE(x.dim() > 0, "a diagonal needs at least one dimension");
  SCONCE_REQUIRE(offset > INT32_MIN && offset < INT32_MAX, "the offset ", offset, " is too large");
  SCONCE_ASSIGN_OR_RETURN(Shape plane, wrap_dims({a, b}, x.dim() + 1));
  std::sort(plane.begin(), plane.end());
  Shape sizes = to_shape(x.sizes().first(x.dim() - 1));
  for (const int64_t dim : plane) sizes.insert(sizes.begin() + dim, x.size(-1) + std::abs(offset));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::full(context, sizes, 0, x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::diagonal(context, result, offset, a, b));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, line, x));
  return result;
}

absl::StatusOr<Tensor> diagflat(Context& context, const Tensor& x, int64_t offset) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor flat, prim::reshape(context, x, {-1}));
  return diag_embed(context, flat, offset, 0, 1);
}

absl::StatusOr<Tensor> diag(Context& context, const Tensor& x, int64_t offset) {
  if (x.dim() == 1) return diag_embed(context, x, offset, 0, 1);
  SCONCE_REQUIRE(x.dim() == 2, "expected a vector or a matrix, but the shape is ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::diagonal(context, x, offset, 0, 1));
  return prim::clone(context, line, MemoryFormat::kContiguous);
}

absl::StatusOr<Tensor> fill_diagonal(Context& context, const Tensor& x, Scalar value, bool wraps) {
  const Ints sizes = x.sizes();
  SCONCE_REQUIRE(
      x.dim() == 2 || (x.dim() > 2 && std::count(sizes.begin(), sizes.end(), sizes[0]) == x.dim()),
      "expected a matrix, or more dimensions of one size, but the shape is ", sizes);
  if (x.numel() == 0) return x;
  // A tall matrix may start the diagonal again, after skipping a row.
  const int64_t length = std::min(sizes[0], sizes[1]);
  const int64_t period = sizes[1] + 1;
  const int64_t whole_runs = wraps ? (sizes[0] - length) / period + 1 : 1;
  const int64_t rest = wraps ? sizes[0] - whole_runs * period : 0;
  const int64_t run_stride = sizes[0] > period ? period * x.stride(0) : 0;
  int64_t step = 0;
  for (const int64_t stride : x.strides()) step += length > 1 ? stride : 0;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor runs,
      prim::as_strided(context, x, {whole_runs, length}, {run_stride, step}, x.storage_offset()));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, runs, value));
  if (rest <= 0) return x;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor last,
      prim::as_strided(context, x, {rest}, {step}, x.storage_offset() + whole_runs * run_stride));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, last, value));
  return x;
}

enum class Triangle : uint8_t { kLower, kUpper };

template <Triangle kTriangle>
absl::StatusOr<Expr> keep_triangle(Context& context, const Tensor& x, int64_t diagonal) {
  SCONCE_REQUIRE(x.dim() >= 2, "expected a matrix or a batch, but the shape is ", x.sizes());
  const auto count = [&](int64_t dim) {
    return prim::sequence(context, x.size(dim), 0, 1, DType::kInt64, x.device());
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, count(-1));
  SCONCE_ASSIGN_OR_RETURN(Tensor row, count(-2));
  SCONCE_ASSIGN_OR_RETURN(row, prim::unsqueeze(context, row, 1));
  // The mask is a formula of its own, since the dtype of `x` might not hold the positions.
  const Expr height = Expr(column) - row;
  const Expr is_inside = kTriangle == Triangle::kLower ? height <= diagonal : height >= diagonal;
  SCONCE_ASSIGN_OR_RETURN(const Tensor mask, prim::evaluate(context, is_inside));
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, prim::contiguous(context, x));
  return prim::where(mask, packed, false);
}

constexpr OpDef kOps[] = {
    define_op<diag>("aten::diag(Tensor self, int diagonal=0) -> Tensor"),
    define_op<diagflat>("aten::diagflat(Tensor self, int offset=0) -> Tensor"),
    define_op<diag_embed>(
        "aten::diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor"),
    define_op<fill_diagonal>(
        "aten::fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)"),
    define_op<keep_triangle<Triangle::kLower>>("aten::tril(Tensor self, int diagonal=0) -> Tensor"),
    define_op<keep_triangle<Triangle::kUpper>>("aten::triu(Tensor self, int diagonal=0) -> Tensor"),
};

}  // namespace

OpDefs diagonal_ops() { return kOps; }

}  // namespace sconce::ops
