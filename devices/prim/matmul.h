// Matrix products.
#ifndef SCONCE_DEVICES_PRIM_MATMUL_H_
#define SCONCE_DEVICES_PRIM_MATMUL_H_

#include "sconce/devices/context.h"

namespace sconce::prim {

// outputs[0][..., m, n] = inputs[2][..., m, n] + sum over k of inputs[0][..., m, k] *
// inputs[1][..., k, n]. All have the same batch sizes and one dtype: floating, complex or integer.
// inputs[2] is optional. The inputs have any strides, and the output is contiguous. 16-bit floats
// are summed in float32, and integers wrap.
struct Matmul {
  static constexpr Primitive kPrimitive = Primitive::kMatmul;
};

// a @ b + addend, as a new contiguous tensor. As in torch.matmul, batch dimensions broadcast, and a
// vector stands for a row of `a` or a column of `b` that the result then lacks. `addend`, if it is
// defined, must broadcast to the result.
absl::StatusOr<Tensor> matmul(Context& context, const Tensor& a, const Tensor& b,
                              const Tensor& addend = {});

// x @ transpose(weight) + bias, with `weight` of shape [out, in] or [in].
absl::StatusOr<Tensor> linear(Context& context, const Tensor& x, const Tensor& weight,
                              const Tensor& bias = {});

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_MATMUL_H_
