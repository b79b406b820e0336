#ifndef SCONCE_DEVICES_PRIM_FFT_H_
#define SCONCE_DEVICES_PRIM_FFT_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// Fourier transforms of `length` points along the last dimension of inputs[0], which has any
// strides, into outputs[0], which is contiguous:
//
//   output[k] = scale * sum over j of input[j] * exp(-2 pi i j k / length)
//
// `inverse` changes the exponent's sign. Both are of float32 or both of float64 precision. If one
// is real, the other holds only the first length / 2 + 1 points, the rest being their conjugates.
// An input that is longer than that is cut short, and a shorter one is padded with zeros.
struct Fft {
  static constexpr Primitive kPrimitive = Primitive::kFft;
  enum class Kind : uint8_t { kComplex, kFromReal, kToReal };

  Kind kind = Kind::kComplex;
  bool inverse = false;
  int64_t length = 1;
  double scale = 1;
};

// Transforms along `dim`, which is innermost in the result. `x` is real exactly for kFromReal.
absl::StatusOr<Tensor> fft(Context& context, const Tensor& x, int64_t dim, const Fft& parameters);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_FFT_H_
