// The norms of vectors in each of their spellings, and linalg_norm, which also takes matrices.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/ops/linalg/singular_values.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

using Order = const std::optional<double>&;

absl::StatusOr<Tensor> widen(Context& context, const Tensor& x, OptionalDType dtype) {
  if (!dtype) return x;
  SCONCE_REQUIRE(floating_dtype(x.dtype()) == x.dtype() &&
                     is_complex(*dtype) == is_complex(x.dtype()) &&
                     promote_types(x.dtype(), *dtype) == *dtype,
                 "dtype must be floating or complex like the input, and no narrower, but it is ",
                 *dtype, " for ", x.dtype());
  return prim::to_dtype(context, x, *dtype);
}

absl::StatusOr<Tensor> vector_norm(Context& context, const Tensor& x, double order,
                                   OptionalInts dims, bool keepdim, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, widen(context, x, dtype));
  return prim::vector_norm(context, wide, order, dims_or_all(dims), keepdim);
}

absl::StatusOr<Tensor> norm_over(Context& context, const Tensor& x, Order p, Ints dims,
                                 bool keepdim) {
  return prim::vector_norm(context, x, p.value_or(2), dims, keepdim);
}

absl::StatusOr<Tensor> norm_over_as(Context& context, const Tensor& x, Order p, Ints dims,
                                    bool keepdim, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor converted, prim::to_dtype(context, x, dtype));
  return norm_over(context, converted, p, dims, keepdim);
}

absl::StatusOr<Tensor> norm(Context& context, const Tensor& x, Order p) {
  return norm_over(context, x, p, {}, false);
}

absl::StatusOr<Tensor> norm_as(Context& context, const Tensor& x, Order p, DType dtype) {
  return norm_over_as(context, x, p, {}, false, dtype);
}

absl::StatusOr<Tensor> frobenius_norm(Context& context, const Tensor& x, Ints dims, bool keepdim) {
  SCONCE_REQUIRE(dims.size() <= 2, "it reduces at most 2 dimensions, not ", dims);
  return norm_over(context, x, 2, dims, keepdim);
}

// Where an order is given, the dimensions must be one or two, and are all of them by default.
absl::StatusOr<Shape> ordered_dims(const Tensor& x, OptionalInts dims) {
  const size_t count = dims ? dims->size() : x.dim();
  SCONCE_REQUIRE(count == 1 || count == 2, "it takes the norm over 1 or 2 dimensions, not ", count);
  if (dims) return *dims;
  return count == 1 ? Shape{0} : Shape{0, 1};
}

absl::StatusOr<Tensor> linalg_norm(Context& context, const Tensor& x, Order order, OptionalInts dim,
                                   bool keepdim, OptionalDType dtype) {
  if (!order && !dim) return vector_norm(context, x, 2, dim, keepdim, dtype);
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, ordered_dims(x, dim));
  if (!order || dims.size() == 1)
    return vector_norm(context, x, order.value_or(2), dims, keepdim, dtype);
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, widen(context, x, dtype));
  return matrix_norm(context, wide, *order, dims, keepdim);
}

absl::StatusOr<Tensor> linalg_named_norm(Context& context, const Tensor& x, std::string_view name,
                                         OptionalInts dim, bool keepdim, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, ordered_dims(x, dim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, widen(context, x, dtype));
  return named_matrix_norm(context, wide, name, dims, keepdim);
}

absl::StatusOr<Expr> renorm(Context& context, const Tensor& x, double p, int64_t dim,
                            double maxnorm) {
  constexpr double kSlack = 1e-7;
  SCONCE_REQUIRE(p > 0 && maxnorm >= 0,
                 "p must be positive and maxnorm not negative, but they are ", p, " and ", maxnorm);
  SCONCE_REQUIRE(x.dim() > 1, "it needs at least 2 dimensions, but the shape is ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  Shape others;
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (d != dim) others.push_back(d);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor norms, prim::vector_norm(context, x, p, others, true));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor factors,
      prim::evaluate(context, where(Expr(norms) > maxnorm, maxnorm / (Expr(norms) + kSlack), 1)));
  return Expr(x) * factors;
}

constexpr OpDef kOps[] = {
    define_op<norm>("aten::norm.Scalar(Tensor self, Scalar p=2) -> Tensor"),
    define_op<norm_over>("aten::norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool "
                         "keepdim=False) -> Tensor"),
    define_op<norm_as>(
        "aten::norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor"),
    define_op<norm_over_as>("aten::norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, "
                            "bool keepdim, *, ScalarType dtype) -> Tensor"),
    // Until PyTorch 2 `dim` could be left out.
    define_op<frobenius_norm>(
        "aten::frobenius_norm.dim(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor"),
    define_op<vector_norm>("aten::linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, "
                           "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<linalg_norm>("aten::linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, "
                           "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<linalg_named_norm>(
        "aten::linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, "
        "ScalarType? dtype=None) -> Tensor"),
    define_op<renorm>("aten::renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor"),
};

}  // namespace

OpDefs norm_ops() { return kOps; }

}  // namespace sconce::ops
