// Between quantized tensors, their integers and their values.
#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_QUANTIZATION_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_QUANTIZATION_H_

#include <cstdint>

#include "sconce/devices/prim/quantized.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

using prim::Quantization;

struct IntegerRange {
  int64_t lowest;
  int64_t highest;
};

// These three take a quantized dtype.
DType integer_dtype(DType dtype);
int bit_width(DType dtype);
IntegerRange range_of(DType dtype);

// How a whole tensor is quantized.
struct Scheme : Quantization {
  DType dtype = DType::kQUInt8;

  bool operator==(const Scheme& other) const {
    return scale == other.scale && zero_point == other.zero_point && dtype == other.dtype;
  }
  Scheme with(double other_scale, int64_t other_zero_point) const {
    return {{other_scale, other_zero_point}, dtype};
  }
};

// A tensor that is quantized as a whole, taken apart.
struct Quantized {
  Tensor integers;
  Scheme scheme;

  // Formulas, which must be computed in float32.
  Expr steps() const { return Expr(integers) - scheme.zero_point; }
  Expr values() const { return steps() * scheme.scale; }
};

// Each of these refuses a tensor that is not quantized.
absl::StatusOr<const Encoding*> quantization_of(const Tensor& x);
// A plain view, or for the 4 and 2-bit dtypes a copy with a byte for each element.
absl::StatusOr<Tensor> integers_of(Context& context, const Tensor& x);
// Also refuses one that is quantized per channel.
absl::StatusOr<Quantized> take_apart(Context& context, const Tensor& x);
// Float32. The result is channels-last if `x` is, and else contiguous.
absl::StatusOr<Tensor> dequantize(Context& context, const Tensor& x);

// The opposites of integers_of().
absl::StatusOr<Tensor> put_together(Context& context, const Tensor& integers, DType dtype,
                                    const Encoding& encoding);
absl::StatusOr<Tensor> put_together(Context& context, const Tensor& integers, const Scheme& scheme);

// The integers nearest to `steps` above the zero point, or to `values`, as far as the dtype goes.
// With `relu` none is below the zero point.
Expr integers_at(const Expr& steps, const Scheme& scheme, bool relu = false);
Expr integers_for(const Expr& values, const Scheme& scheme, bool relu = false);

// The same for one value.
double nearest_integer(double value, const Scheme& scheme);

// Evaluates a formula for integers, laid out as dequantize() lays out its result for `model`.
absl::StatusOr<Tensor> make_quantized(Context& context, const Expr& integers, const Scheme& scheme,
                                      const Tensor& model);
absl::StatusOr<Tensor> quantize(Context& context, const Tensor& x, const Scheme& scheme,
                                bool relu = false);

// Spans the values of `x` with the dtype's integers, or half of them. The host reads the values.
absl::StatusOr<Scheme> choose_scheme(Context& context, const Tensor& x, DType dtype,
                                     bool reduces_range);

// The integers of `x` under another scheme: its own if that is the same.
absl::StatusOr<Tensor> requantized_integers(Context& context, const Tensor& x,
                                            const Scheme& scheme);

// Makes `into` hold what the quantized tensor `result` does, which has its dtype and shape.
absl::Status assign_quantized(Context& context, const Tensor& into, const Tensor& result);

// A vector with an element for each index of dimension `axis` of `x`, made to broadcast to `x`.
absl::StatusOr<Tensor> along_axis(Context& context, const Tensor& vector, const Tensor& x,
                                  int64_t axis);

// Between bytes [..., n] and the fields of `bits` bits in them [..., n * 8 / bits], lowest first.
absl::StatusOr<Tensor> unpack_bits(Context& context, const Tensor& bytes, int bits);
absl::StatusOr<Tensor> pack_bits(Context& context, const Tensor& fields, int bits);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_QUANTIZATION_H_
