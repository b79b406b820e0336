#include "sconce/devices/prim/reduce.h"

#include <algorithm>
#include <array>
#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

using Results = std::array<Tensor, 2>;

bool finds_position(Reduce::Op op) { return op == Reduce::kArgMin || op == Reduce::kArgMax; }
bool is_extreme(Reduce::Op op) {
  return op == Reduce::kMin || op == Reduce::kMax || finds_position(op);
}

absl::Status check_arithmetic(DType dtype) {
  SCONCE_REQUIRE(has_arithmetic(dtype), "a ", dtype, " tensor can only be copied");
  return absl::OkStatus();
}

absl::Status check_fractional(DType dtype) {
  SCONCE_REQUIRE(is_floating(dtype) || is_complex(dtype),
                 "it needs a floating or complex tensor, not ", dtype, "; convert it first");
  return absl::OkStatus();
}

absl::StatusOr<DType> result_dtype(Reduce::Op op, DType dtype) {
  SCONCE_RETURN_IF_ERROR(check_arithmetic(dtype));
  if (op == Reduce::kAny || op == Reduce::kAll) return DType::kBool;
  if (op == Reduce::kSum || op == Reduce::kProd) {
    return is_floating(dtype) || is_complex(dtype) ? dtype : DType::kInt64;
  }
  SCONCE_RETURN_IF_ERROR(is_extreme(op) ? check_ordered(dtype) : check_fractional(dtype));
  return dtype;
}

double result_of_nothing(const Reduce& reduce) {
  if (reduce.op == Reduce::kMean || reduce.op == Reduce::kVariance) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return reduce.op == Reduce::kProd || reduce.op == Reduce::kAll ? 1 : 0;
}

struct ReducedShape {
  Shape with_ones;
  Shape without;
  int64_t count = 1;  // The elements that make one result.
};

absl::StatusOr<ReducedShape> reduced_shape(const Tensor& x, Ints dims) {
  SCONCE_ASSIGN_OR_RETURN(const Shape wrapped, wrap_dims(dims, x.dim()));
  ReducedShape shape;
  for (int64_t d = 0; d < x.dim(); ++d) {
    const bool reduces = dims.empty() || std::count(wrapped.begin(), wrapped.end(), d) > 0;
    shape.with_ones.push_back(reduces ? 1 : x.size(d));
    if (reduces) {
      shape.count *= x.size(d);
    } else {
      shape.without.push_back(x.size(d));
    }
  }
  return shape;
}

absl::StatusOr<Results> launch_reduce(Context& context, const Reduce& reduce, const Tensor& x,
                                      Ints dims, bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, result_dtype(reduce.op, x.dtype()));
  SCONCE_ASSIGN_OR_RETURN(const ReducedShape shape, reduced_shape(x, dims));
  const bool has_identity =
      !is_extreme(reduce.op) && (reduce.op != Reduce::kNorm || reduce.parameter >= 0);
  SCONCE_REQUIRE(shape.count > 0 || has_identity, "it needs at least one element to reduce, but ",
                 "the shape is ", x.sizes());

  const size_t count = finds_position(reduce.op) || reduce.op == Reduce::kVariance ? 2 : 1;
  Results results;
  const absl::Span<Tensor> outputs(results.data(), count);
  const DType dtypes[] = {dtype, finds_position(reduce.op) ? DType::kInt64 : dtype};
  for (size_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(outputs[i], empty(context, shape.with_ones, dtypes[i], x.device()));
    if (shape.count > 0) continue;
    SCONCE_RETURN_IF_ERROR(fill(context, outputs[i], result_of_nothing(reduce)));
    SCONCE_RETURN_IF_ERROR(note_dependence(context, outputs[i], x));
  }
  if (shape.count > 0) SCONCE_RETURN_IF_ERROR(launch(context, reduce, {&x, 1}, outputs));
  if (keepdim) return results;
  for (Tensor& output : outputs) {
    SCONCE_ASSIGN_OR_RETURN(
        output, as_strided(context, output, shape.without, contiguous_strides(shape.without), 0));
  }
  return results;
}

// The variance is that of the real parts plus that of the imaginary parts.
absl::StatusOr<Moments> complex_moments(Context& context, const Tensor& x, Ints dims,
                                        double correction, bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor mean, reduce(context, Reduce::kMean, x, dims, keepdim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor pairs, view_as_real(context, x));
  Results variances;
  for (const int64_t i : {0, 1}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor part, select(context, pairs, -1, i));
    SCONCE_ASSIGN_OR_RETURN(const Moments real, moments(context, part, dims, correction, keepdim));
    variances[i] = real.variance;
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor variance, evaluate(context, Expr(variances[0]) + variances[1]));
  return Moments{std::move(variance), mean};
}

}  // namespace

absl::Status check_ordered(DType dtype) {
  SCONCE_REQUIRE(has_arithmetic(dtype) && !is_complex(dtype) && dtype != DType::kUInt64, dtype,
                 " values cannot be put in order; convert them to a real or signed dtype first");
  return absl::OkStatus();
}

absl::StatusOr<Tensor> reduce(Context& context, Reduce::Op op, const Tensor& x, Ints dims,
                              bool keepdim) {
  if (op == Reduce::kVariance || op == Reduce::kNorm) {
    return internal_error("that reduction needs a parameter");
  }
  SCONCE_ASSIGN_OR_RETURN(Results results, launch_reduce(context, {op}, x, dims, keepdim));
  return std::move(results[finds_position(op) ? 1 : 0]);
}

absl::StatusOr<Indexed> extreme(Context& context, Reduce::Op op, const Tensor& x, Ints dims,
                                bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(Results results, launch_reduce(context, {op}, x, dims, keepdim));
  return Indexed{std::move(results[0]), std::move(results[1])};
}

absl::StatusOr<Moments> moments(Context& context, const Tensor& x, Ints dims, double correction,
                                bool keepdim) {
  if (is_complex(x.dtype())) return complex_moments(context, x, dims, correction, keepdim);
  SCONCE_ASSIGN_OR_RETURN(
      Results results, launch_reduce(context, {Reduce::kVariance, correction}, x, dims, keepdim));
  return Moments{std::move(results[0]), std::move(results[1])};
}

absl::StatusOr<Tensor> vector_norm(Context& context, const Tensor& x, double p, Ints dims,
                                   bool keepdim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor real, is_complex(x.dtype()) ? evaluate(context, abs(x)) : x);
  SCONCE_ASSIGN_OR_RETURN(Results results,
                          launch_reduce(context, {Reduce::kNorm, p}, real, dims, keepdim));
  return std::move(results[0]);
}

absl::StatusOr<Indexed> scan(Context& context, Scan::Op op, const Tensor& x, int64_t dim) {
  const bool has_indices = op == Scan::kMin || op == Scan::kMax;
  SCONCE_RETURN_IF_ERROR(has_indices ? check_ordered(x.dtype()) : check_arithmetic(x.dtype()));
  if (op == Scan::kLogSumExp) SCONCE_RETURN_IF_ERROR(check_fractional(x.dtype()));
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  Results results;
  if (x.dim() == 0) {
    SCONCE_ASSIGN_OR_RETURN(results[0], clone(context, x));
    if (has_indices) {
      SCONCE_ASSIGN_OR_RETURN(results[1], full(context, {}, 0, DType::kInt64, x.device()));
    }
    return Indexed{std::move(results[0]), std::move(results[1])};
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor input, contiguous(context, x));
  SCONCE_ASSIGN_OR_RETURN(results[0], empty(context, x.sizes(), x.dtype(), x.device()));
  if (has_indices) {
    SCONCE_ASSIGN_OR_RETURN(results[1], empty(context, x.sizes(), DType::kInt64, x.device()));
  }
  SCONCE_RETURN_IF_ERROR(launch(context, Scan{op, dim}, {&input, 1}, results));
  return Indexed{std::move(results[0]), std::move(results[1])};
}

}  // namespace sconce::prim
