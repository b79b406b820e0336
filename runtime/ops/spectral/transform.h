// Fourier transforms along several dimensions, which every spectral operator comes down to.
#ifndef SCONCE_RUNTIME_OPS_SPECTRAL_TRANSFORM_H_
#define SCONCE_RUNTIME_OPS_SPECTRAL_TRANSFORM_H_

#include <cstdint>

#include "sconce/devices/prim/fft.h"

namespace sconce::ops {

struct Transform {
  // What the result is divided by. The numbers are PyTorch's.
  enum class Scaling : uint8_t { kNone = 0, kRootOfLength = 1, kLength = 2 };

  prim::Fft::Kind kind;  // Along the last of the dimensions; the others are complex.
  bool inverse;
  Scaling scaling;
};

// The scaling of operators that have a `normalized` flag.
Transform::Scaling scaling_if(bool normalized, bool inverse);

// `lengths` is empty or has one for each of `dims`. Where it is empty or has -1, the length follows
// from the input. Integers become float32, and a real input becomes complex if the kind needs that.
absl::StatusOr<Tensor> transform(Context& context, const Tensor& x, const Transform& how, Ints dims,
                                 Ints lengths = {});

// Complex numbers from a last dimension of size 2 with any strides, as old releases held them.
absl::StatusOr<Tensor> complex_from_pairs(Context& context, const Tensor& pairs);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_SPECTRAL_TRANSFORM_H_
