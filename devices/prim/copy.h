// Making, filling, copying and reading tensors.
#ifndef SCONCE_DEVICES_PRIM_COPY_H_
#define SCONCE_DEVICES_PRIM_COPY_H_

#include <optional>

#include "sconce/devices/context.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::prim {

// outputs[0] = inputs[0], cast to its dtype. They have one shape and any strides, and either do not
// overlap or are the same view. Equal dtypes are copied as bytes, whatever they are; otherwise
// has_arithmetic() holds for both, and a quantized dtype stands for its integer.
struct Copy {
  static constexpr Primitive kPrimitive = Primitive::kCopy;
};

// Sets each element of outputs[0], which has any strides.
struct Fill {
  static constexpr Primitive kPrimitive = Primitive::kFill;
  Scalar value;
};

// outputs[0][i] = start + i * step, in int64 if both are ints and else in float64, then cast. The
// output is a contiguous vector.
struct Sequence {
  static constexpr Primitive kPrimitive = Primitive::kSequence;
  Scalar start;
  Scalar step;
};

// Uninitialised tensors. `device` need not be in its full spelling, but must be present.
absl::StatusOr<Tensor> empty(Context& context, Ints sizes, DType dtype, Device device);
absl::StatusOr<Tensor> empty_strided(Context& context, Ints sizes, Ints strides, DType dtype,
                                     Device device);
absl::StatusOr<Tensor> empty_like(Context& context, const Tensor& x, DType dtype, Device device,
                                  MemoryFormat format = MemoryFormat::kPreserve);

absl::StatusOr<Tensor> full(Context& context, Ints sizes, Scalar value, DType dtype, Device device);
absl::StatusOr<Tensor> sequence(Context& context, int64_t count, Scalar start, Scalar step,
                                DType dtype, Device device);
absl::Status fill(Context& context, const Tensor& x, Scalar value);

// Broadcasts and casts `from` into `to`. They may overlap, and may be on different devices.
absl::Status copy(Context& context, const Tensor& to, const Tensor& from);

// Always a new storage. Quantized and sparse tensors stay so.
absl::StatusOr<Tensor> clone(Context& context, const Tensor& x,
                             MemoryFormat format = MemoryFormat::kPreserve);

// Each of these returns `x` itself if it is as asked already, or is undefined.
absl::StatusOr<Tensor> contiguous(Context& context, const Tensor& x,
                                  MemoryFormat format = MemoryFormat::kContiguous);
absl::StatusOr<Tensor> to_dtype(Context& context, const Tensor& x, DType dtype);
absl::StatusOr<Tensor> to_device(Context& context, const Tensor& x, Device device);

// Moves `x`, such as indices or lengths, which may be anywhere, to the device of `operand`.
absl::StatusOr<Tensor> move_beside(Context& context, const Tensor& x, const Tensor& operand);

// A view if the strides allow it, else a copy. One size may be -1.
absl::StatusOr<Tensor> reshape(Context& context, const Tensor& x, Ints sizes);

// These give values to the host, so they fail on meta. Prefer primitives wherever a result's shape
// does not depend on the values.

// A contiguous CPU tensor, in `dtype` if one is given. It may be `x`, so it must not be written.
absl::StatusOr<Tensor> read(Context& context, const Tensor& x,
                            std::optional<DType> dtype = std::nullopt);
// The value of a tensor with one element.
absl::StatusOr<Scalar> item(Context& context, const Tensor& x);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_COPY_H_
