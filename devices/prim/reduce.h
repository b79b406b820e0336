// Reductions and running reductions.
#ifndef SCONCE_DEVICES_PRIM_REDUCE_H_
#define SCONCE_DEVICES_PRIM_REDUCE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "sconce/devices/context.h"

namespace sconce::prim {

// Combines the elements of inputs[0], which has any strides and is not empty. The outputs are
// contiguous and have its sizes, but with 1 for each dimension that is reduced. They have its dtype
// unless noted. Integers wrap, and NaN wins every comparison.
struct Reduce {
  static constexpr Primitive kPrimitive = Primitive::kReduce;

  enum Op : uint8_t {
    kSum,   // Bool and integers give int64.
    kMean,  // Floating and complex only.
    kProd,  // Bool and integers give int64.
    kMin,   // This and the next three are real only.
    kMax,
    kArgMin,  // outputs[0] is the extreme. outputs[1], in int64, is its first row-major position
    kArgMax,  // among the reduced dimensions.
    kAny,     // This and kAll give bool.
    kAll,
    // Real floating only. outputs[0] = sum((x - mean)^2) / max(count - parameter, 0), and
    // outputs[1] = mean.
    kVariance,
    // Real floating only. sum(|x|^p)^(1 / p) for p = parameter. At p = 0 it counts what is not
    // zero, and at plus or minus infinity it is the largest or smallest |x|.
    kNorm,
  };

  Op op;
  double parameter = 0;
};

// Element i of outputs[0] along `dim` combines elements 0 to i of inputs[0]. All are contiguous,
// with one shape of at least one dimension, and one dtype. Integers wrap, and NaN wins.
struct Scan {
  static constexpr Primitive kPrimitive = Primitive::kScan;

  enum Op : uint8_t {
    kSum,
    kProd,
    kLogSumExp,  // Floating and complex only.
    kMin,        // These two are real only. outputs[1], in int64, is the latest position of the
    kMax,        // extreme so far.
  };

  Op op;
  int64_t dim;
};

struct Indexed {
  Tensor values;
  Tensor indices;
};

struct Moments {
  Tensor variance;
  Tensor mean;
};

// Refuses a dtype whose values the primitives cannot put in order, such as a complex one.
absl::Status check_ordered(DType dtype);

// In all of these, dimensions may be negative, and an empty `dims` stands for every dimension.
// Reducing no elements gives the operation's identity or NaN, and is an error for an extreme.

// For kArgMin and kArgMax the result is the position. For kVariance and kNorm, see below.
absl::StatusOr<Tensor> reduce(Context& context, Reduce::Op op, const Tensor& x, Ints dims = {},
                              bool keepdim = false);

// `op` is kArgMin or kArgMax.
absl::StatusOr<Indexed> extreme(Context& context, Reduce::Op op, const Tensor& x, Ints dims,
                                bool keepdim);

// The variance of complex numbers is real, and so is their norm.
absl::StatusOr<Moments> moments(Context& context, const Tensor& x, Ints dims, double correction,
                                bool keepdim);
absl::StatusOr<Tensor> vector_norm(Context& context, const Tensor& x, double p, Ints dims = {},
                                   bool keepdim = false);

// The result has the dtype of `x`. `indices` is undefined except for kMin and kMax.
absl::StatusOr<Indexed> scan(Context& context, Scan::Op op, const Tensor& x, int64_t dim);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_REDUCE_H_
