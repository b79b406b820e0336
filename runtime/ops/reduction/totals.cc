// Sums, products, extremes and tests over dimensions, and their running forms.
#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

using prim::Reduce;
using prim::Scan;

absl::StatusOr<Tensor> reduce_as(Context& context, Reduce::Op op, const Tensor& x, Ints dims,
                                 bool keepdim, OptionalDType dtype) {
  if (!dtype) return prim::reduce(context, op, x, dims, keepdim);
  // A mean is not rounded to a narrow dtype until the end.
  const DType operand_dtype = op == Reduce::kMean ? compute_dtype(*dtype) : *dtype;
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::to_dtype(context, x, operand_dtype));
  SCONCE_ASSIGN_OR_RETURN(result, prim::reduce(context, op, result, dims, keepdim));
  return prim::to_dtype(context, result, *dtype);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> total(Context& context, const Tensor& x, OptionalDType dtype) {
  return reduce_as(context, kOp, x, {}, false, dtype);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> total_over(Context& context, const Tensor& x, OptionalInts dims,
                                  bool keepdim, OptionalDType dtype) {
  return reduce_as(context, kOp, x, dims_or_all(dims), keepdim, dtype);
}

absl::StatusOr<Tensor> prod_along(Context& context, const Tensor& x, int64_t dim, bool keepdim,
                                  OptionalDType dtype) {
  return reduce_as(context, Reduce::kProd, x, {dim}, keepdim, dtype);
}

absl::StatusOr<Tensor> nansum(Context& context, const Tensor& x, OptionalInts dims, bool keepdim,
                              OptionalDType dtype) {
  const bool may_be_nan = is_floating(x.dtype()) || is_complex(x.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor numbers,
                          may_be_nan ? prim::evaluate(context, where(prim::isnan(x), 0, x)) : x);
  return reduce_as(context, Reduce::kSum, numbers, dims_or_all(dims), keepdim, dtype);
}

absl::StatusOr<Expr> nanmean(Context& context, const Tensor& x, OptionalInts dims, bool keepdim,
                             OptionalDType dtype) {
  const DType result = dtype.value_or(x.dtype());
  SCONCE_REQUIRE(floating_dtype(result) == result, "it needs a floating or complex tensor, not ",
                 result, "; convert it first");
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum,
                          nansum(context, x, dims, keepdim, compute_dtype(result)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor count,
                          sum_of(context, prim::equal(x, x), dims_or_all(dims), keepdim));
  return (Expr(sum) / count).to(result);
}

absl::StatusOr<Tensor> count_nonzero(Context& context, const Tensor& x, Ints dims) {
  return sum_of(context, prim::not_equal(x, false), dims);
}

absl::StatusOr<Tensor> count_nonzero_along(Context& context, const Tensor& x, OptionalDim dim) {
  return count_nonzero(context, x, dims_or_all(dim));
}

absl::StatusOr<Tensor> trace(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() == 2, "it needs a matrix, but the shape is ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor diagonal, prim::diagonal(context, x, 0, 0, 1));
  return prim::reduce(context, Reduce::kSum, diagonal);
}

// What to subtract so that no exponential overflows: the largest real part, unless it is infinite.
absl::StatusOr<Tensor> exponent_offset(Context& context, const Tensor& x, Ints dims) {
  SCONCE_ASSIGN_OR_RETURN(Tensor peak,
                          is_complex(x.dtype()) ? prim::evaluate(context, prim::real(x)) : x);
  const Reduce::Op op = x.numel() == 0 ? Reduce::kSum : Reduce::kMax;
  SCONCE_ASSIGN_OR_RETURN(peak, prim::reduce(context, op, peak, dims, true));
  return prim::evaluate(context, where(prim::isinf(peak), 0, peak));
}

absl::StatusOr<Expr> logsumexp(Context& context, const Tensor& input, Ints dims, bool keepdim) {
  const DType dtype = floating_dtype(input.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::to_dtype(context, input, compute_dtype(dtype)));
  SCONCE_ASSIGN_OR_RETURN(Tensor offset, exponent_offset(context, x, dims));
  SCONCE_ASSIGN_OR_RETURN(Tensor sum, prim::evaluate(context, exp(Expr(x) - offset)));
  SCONCE_ASSIGN_OR_RETURN(sum, prim::reduce(context, Reduce::kSum, sum, dims, keepdim));
  SCONCE_ASSIGN_OR_RETURN(offset, prim::reshape(context, offset, sum.sizes()));
  return (prim::log(sum) + offset).to(dtype);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> reduce_whole(Context& context, const Tensor& x) {
  return prim::reduce(context, kOp, x);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> reduce_over(Context& context, const Tensor& x, Ints dims, bool keepdim) {
  return prim::reduce(context, kOp, x, dims, keepdim);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> position_of(Context& context, const Tensor& x, OptionalDim dim,
                                   bool keepdim) {
  return prim::reduce(context, kOp, x, dims_or_all(dim), keepdim);
}

template <Reduce::Op kOp>
absl::StatusOr<TensorPair> extreme_along(Context& context, const Tensor& x, int64_t dim,
                                         bool keepdim) {
  return as_pair(prim::extreme(context, kOp, x, {dim}, keepdim));
}

Expr smaller(const Tensor& a, const Tensor& b) { return prim::minimum(a, b); }
Expr larger(const Tensor& a, const Tensor& b) { return prim::maximum(a, b); }

absl::StatusOr<TensorPair> aminmax(Context& context, const Tensor& x, OptionalDim dim,
                                   bool keepdim) {
  const Ints dims = dims_or_all(dim);
  SCONCE_ASSIGN_OR_RETURN(Tensor min, prim::reduce(context, Reduce::kMin, x, dims, keepdim));
  SCONCE_ASSIGN_OR_RETURN(Tensor max, prim::reduce(context, Reduce::kMax, x, dims, keepdim));
  return TensorPair{std::move(min), std::move(max)};
}

// uint8 was PyTorch's type for masks, and still stays itself. An empty list reduces nothing.
absl::StatusOr<Tensor> test_over(Context& context, Reduce::Op op, const Tensor& x,
                                 OptionalInts dims, bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor truth,
                          dims && dims->empty()
                              ? prim::evaluate(context, prim::not_equal(x, false))
                              : prim::reduce(context, op, x, dims_or_all(dims), keepdim));
  return prim::to_dtype(context, truth, x.dtype() == DType::kUInt8 ? x.dtype() : DType::kBool);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> test_whole(Context& context, const Tensor& x) {
  return test_over(context, kOp, x, std::nullopt, false);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> test_along(Context& context, const Tensor& x, int64_t dim, bool keepdim) {
  return test_over(context, kOp, x, Shape{dim}, keepdim);
}

template <Reduce::Op kOp>
absl::StatusOr<Tensor> test_dims(Context& context, const Tensor& x, OptionalInts dims,
                                 bool keepdim) {
  return test_over(context, kOp, x, dims, keepdim);
}

absl::StatusOr<bool> holds_everywhere(Context& context, const Expr& test) {
  SCONCE_ASSIGN_OR_RETURN(Tensor truth, prim::evaluate(context, test));
  SCONCE_ASSIGN_OR_RETURN(truth, prim::reduce(context, Reduce::kAll, truth));
  SCONCE_ASSIGN_OR_RETURN(const Scalar answer, prim::item(context, truth));
  return answer.to_bool();
}

absl::StatusOr<bool> are_equal(Context& context, const Tensor& a, const Tensor& b) {
  if (a.sizes() != b.sizes()) return false;
  return holds_everywhere(context, prim::equal(a, b));
}

absl::StatusOr<bool> allclose(Context& context, const Tensor& a, const Tensor& b, double rtol,
                              double atol, bool equal_nan) {
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "the tensors must have one dtype, not ", a.dtype(),
                 " and ", b.dtype());
  SCONCE_REQUIRE(rtol >= 0 && atol >= 0, "rtol and atol must not be negative");
  const DType dtype = floating_dtype(a.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor error,
                          prim::evaluate(context, abs(Expr(a) - b).computed_in(dtype)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor size,
                          prim::evaluate(context, prim::abs(b).computed_in(dtype)));
  Expr same = prim::equal(a, b);
  if (equal_nan) same = logical_or(same, logical_and(prim::isnan(a), prim::isnan(b)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor exact, prim::evaluate(context, same));
  const Expr near = logical_and(error <= Expr(size) * rtol + atol,
                                Expr(error) < std::numeric_limits<double>::infinity());
  return holds_everywhere(context, logical_or(exact, near));
}

absl::StatusOr<Tensor> scan_as(Context& context, Scan::Op op, const Tensor& x, int64_t dim,
                               DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor converted, prim::to_dtype(context, x, dtype));
  SCONCE_ASSIGN_OR_RETURN(prim::Indexed result, prim::scan(context, op, converted, dim));
  return std::move(result.values);
}

template <Scan::Op kOp>
absl::StatusOr<Tensor> running_total(Context& context, const Tensor& x, int64_t dim,
                                     OptionalDType dtype) {
  const bool is_whole = is_integer(x.dtype()) || x.dtype() == DType::kBool;
  return scan_as(context, kOp, x, dim, dtype.value_or(is_whole ? DType::kInt64 : x.dtype()));
}

absl::StatusOr<Tensor> logcumsumexp(Context& context, const Tensor& x, int64_t dim) {
  return scan_as(context, Scan::kLogSumExp, x, dim, x.dtype());
}

template <Scan::Op kOp>
absl::StatusOr<TensorPair> running_extreme(Context& context, const Tensor& x, int64_t dim) {
  return as_pair(prim::scan(context, kOp, x, dim));
}

constexpr OpDef kOps[] = {
    define_op<total<Reduce::kSum>>("aten::sum(Tensor self, *, ScalarType? dtype=None) -> Tensor"),
    define_op<total_over<Reduce::kSum>>("aten::sum.dim_IntList(Tensor self, int[1]? dim, bool "
                                        "keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<total<Reduce::kMean>>("aten::mean(Tensor self, *, ScalarType? dtype=None) -> Tensor"),
    define_op<total_over<Reduce::kMean>>("aten::mean.dim(Tensor self, int[1]? dim, bool "
                                         "keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<total<Reduce::kProd>>("aten::prod(Tensor self, *, ScalarType? dtype=None) -> Tensor"),
    define_op<prod_along>("aten::prod.dim_int(Tensor self, int dim, bool keepdim=False, *, "
                          "ScalarType? dtype=None) -> Tensor"),
    define_op<nansum>("aten::nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, "
                      "ScalarType? dtype=None) -> Tensor"),
    define_op<nanmean>("aten::nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, "
                       "ScalarType? dtype=None) -> Tensor"),
    define_op<count_nonzero>("aten::count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor"),
    define_op<count_nonzero_along>("aten::count_nonzero(Tensor self, int? dim=None) -> Tensor"),
    define_op<trace>("aten::trace(Tensor self) -> Tensor"),
    define_op<logsumexp>("aten::logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor"),
    define_alias("aten::special_logsumexp", "aten::logsumexp"),

    define_op<reduce_whole<Reduce::kMin>>("aten::min(Tensor self) -> Tensor"),
    define_op<reduce_whole<Reduce::kMax>>("aten::max(Tensor self) -> Tensor"),
    define_op<extreme_along<Reduce::kArgMin>>("aten::min.dim(Tensor self, int dim, bool "
                                              "keepdim=False) -> (Tensor values, Tensor indices)"),
    define_op<extreme_along<Reduce::kArgMax>>("aten::max.dim(Tensor self, int dim, bool "
                                              "keepdim=False) -> (Tensor values, Tensor indices)"),
    define_op<smaller>("aten::min.other(Tensor self, Tensor other) -> Tensor"),
    define_op<larger>("aten::max.other(Tensor self, Tensor other) -> Tensor"),
    define_op<reduce_over<Reduce::kMin>>(
        "aten::amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor"),
    define_op<reduce_over<Reduce::kMax>>(
        "aten::amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor"),
    define_alias("aten::min_values", "aten::amin"),
    define_alias("aten::max_values", "aten::amax"),
    define_op<aminmax>("aten::aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> "
                       "(Tensor min, Tensor max)"),
    define_op<aminmax>(
        "aten::_aminmax(Tensor self, int? dim=None, bool keepdim=False) -> (Tensor, Tensor)"),
    define_op<position_of<Reduce::kArgMin>>(
        "aten::argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor"),
    define_op<position_of<Reduce::kArgMax>>(
        "aten::argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor"),

    define_op<test_whole<Reduce::kAny>>("aten::any(Tensor self) -> Tensor"),
    define_op<test_whole<Reduce::kAll>>("aten::all(Tensor self) -> Tensor"),
    define_op<test_along<Reduce::kAny>>(
        "aten::any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor"),
    define_op<test_along<Reduce::kAll>>(
        "aten::all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor"),
    define_op<test_dims<Reduce::kAny>>(
        "aten::any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor"),
    define_op<test_dims<Reduce::kAll>>(
        "aten::all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor"),
    define_op<reduce_whole<Reduce::kAny>>("aten::_is_any_true(Tensor self) -> Tensor"),
    define_op<reduce_whole<Reduce::kAll>>("aten::_is_all_true(Tensor self) -> Tensor"),
    define_op<are_equal>("aten::equal(Tensor self, Tensor other) -> bool"),
    define_op<allclose>("aten::allclose(Tensor self, Tensor other, float rtol=1e-05, float "
                        "atol=1e-08, bool equal_nan=False) -> bool"),

    define_op<running_total<Scan::kSum>>(
        "aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor"),
    define_op<running_total<Scan::kProd>>(
        "aten::cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor"),
    define_op<logcumsumexp>("aten::logcumsumexp(Tensor self, int dim) -> Tensor"),
    define_alias("aten::_logcumsumexp", "aten::logcumsumexp"),
    define_op<running_extreme<Scan::kMin>>(
        "aten::cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)"),
    define_op<running_extreme<Scan::kMax>>(
        "aten::cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)"),
};

}  // namespace

OpDefs total_ops() { return kOps; }

}  // namespace sconce::ops
