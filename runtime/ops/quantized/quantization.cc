#include "sconce/runtime/ops/quantized/quantization.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"

namespace sconce::ops {
namespace {

constexpr int kByte = 8;

absl::StatusOr<Tensor> evaluate_like(Context& context, const Expr& formula, const Tensor& model) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, prim::evaluate(context, formula));
  if (result.dim() != model.dim() || !prefers_channels_last(model)) {
    return prim::contiguous(context, result);
  }
  return prim::contiguous(
      context, result,
      model.dim() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d);
}

absl::StatusOr<Tensor> view_as(Context& context, const Tensor& x, DType dtype) {
  return prim::reinterpret(context, x, dtype, x.sizes(), x.strides(), x.storage_offset());
}

}  // namespace

DType integer_dtype(DType dtype) {
  return dtype == DType::kQInt8    ? DType::kInt8
         : dtype == DType::kQInt32 ? DType::kInt32
                                   : DType::kUInt8;
}

int bit_width(DType dtype) {
  if (dtype == DType::kQUInt4x2) return 4;
  if (dtype == DType::kQUInt2x4) return 2;
  return static_cast<int>(kByte * element_size(dtype));
}

IntegerRange range_of(DType dtype) {
  // Formulas are built before the dtype is known to be a quantized one.
  const int64_t count = int64_t{1} << std::min(bit_width(dtype), bit_width(DType::kQInt32));
  const int64_t lowest = integer_dtype(dtype) == DType::kUInt8 ? 0 : -count / 2;
  return {lowest, lowest + count - 1};
}

absl::StatusOr<const Encoding*> quantization_of(const Tensor& x) {
  SCONCE_REQUIRE(
      x.defined() && is_quantized(x.dtype()) && !x.is_sparse() && encoding_of(x) != nullptr,
      "expected a quantized tensor, but found ", Value(x),
      "; quantize it first, as a QuantStub does");
  return encoding_of(x);
}

absl::StatusOr<Tensor> integers_of(Context& context, const Tensor& x) {
  SCONCE_RETURN_IF_ERROR(quantization_of(x).status());
  const int bits = bit_width(x.dtype());
  if (bits >= kByte) return view_as(context, x, integer_dtype(x.dtype()));
  SCONCE_REQUIRE(x.is_contiguous() && x.storage_offset() == 0, "a view of a ", x.dtype(),
                 " tensor cannot be read; dequantize the whole tensor first");
  const int64_t count = (x.numel() * bits + kByte - 1) / kByte;
  SCONCE_ASSIGN_OR_RETURN(const Tensor bytes,
                          prim::reinterpret(context, x, DType::kUInt8, {count}, {1}, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor fields, unpack_bits(context, bytes, bits));
  return prim::as_strided(context, fields, x.sizes(), contiguous_strides(x.sizes()), 0);
}

absl::StatusOr<Quantized> take_apart(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Encoding* encoding, quantization_of(x));
  SCONCE_REQUIRE(encoding->axis < 0, x,
                 " is quantized per channel, but this takes one scale for the whole tensor");
  SCONCE_ASSIGN_OR_RETURN(Tensor integers, integers_of(context, x));
  return Quantized{std::move(integers), {{encoding->scale, encoding->zero_point}, x.dtype()}};
}

absl::StatusOr<Tensor> dequantize(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor integers, integers_of(context, x));
  const Encoding& encoding = *encoding_of(x);
  Expr scale = encoding.scale;
  Expr zero_point = encoding.zero_point;
  if (encoding.axis >= 0) {
    SCONCE_ASSIGN_OR_RETURN(scale, along_axis(context, encoding.parts[0], x, encoding.axis));
    SCONCE_ASSIGN_OR_RETURN(zero_point, along_axis(context, encoding.parts[1], x, encoding.axis));
  }
  return evaluate_like(context, ((integers - zero_point) * scale).computed_in(DType::kFloat32), x);
}

absl::StatusOr<Tensor> put_together(Context& context, const Tensor& integers, DType dtype,
                                    const Encoding& encoding) {
  SCONCE_REQUIRE(is_quantized(dtype), "expected a quantized dtype such as quint8, not ", dtype);
  SCONCE_REQUIRE(integers.dtype() == integer_dtype(dtype), "a ", dtype, " tensor cannot become ",
                 integers.dtype(), "; dequantize it first");
  const int bits = bit_width(dtype);
  Tensor stored;
  if (bits >= kByte) {
    SCONCE_ASSIGN_OR_RETURN(stored, view_as(context, integers, dtype));
  } else {
    const Ints sizes = integers.sizes();
    SCONCE_ASSIGN_OR_RETURN(stored, prim::reshape(context, integers, {integers.numel()}));
    SCONCE_ASSIGN_OR_RETURN(stored, pack_bits(context, stored, bits));
    SCONCE_ASSIGN_OR_RETURN(
        stored, prim::reinterpret(context, stored, dtype, sizes, contiguous_strides(sizes), 0));
  }
  if (encoding.axis >= 0) return with_encoding(stored, encoding);
  stored.impl()->encoding = make_ref<Encoding>(encoding);
  return stored;
}

absl::StatusOr<Tensor> put_together(Context& context, const Tensor& integers,
                                    const Scheme& scheme) {
  Encoding encoding;
  encoding.scale = scheme.scale;
  encoding.zero_point = scheme.zero_point;
  return put_together(context, integers, scheme.dtype, encoding);
}

Expr integers_at(const Expr& steps, const Scheme& scheme, bool relu) {
  const IntegerRange range = range_of(scheme.dtype);
  const bool is_wide = scheme.dtype == DType::kQInt32;
  return clamp(round(steps) + scheme.zero_point, relu ? scheme.zero_point : range.lowest,
               range.highest)
      .computed_in(is_wide ? DType::kFloat64 : DType::kFloat32)
      .to(integer_dtype(scheme.dtype));
}

Expr integers_for(const Expr& values, const Scheme& scheme, bool relu) {
  return integers_at(values * (1 / static_cast<float>(scheme.scale)), scheme, relu);
}

double nearest_integer(double value, const Scheme& scheme) {
  const IntegerRange range = range_of(scheme.dtype);
  const float steps =
      std::nearbyint(static_cast<float>(value) * (1 / static_cast<float>(scheme.scale)));
  return std::clamp<double>(steps + static_cast<double>(scheme.zero_point), range.lowest,
                            range.highest);
}

absl::StatusOr<Tensor> make_quantized(Context& context, const Expr& integers, const Scheme& scheme,
                                      const Tensor& model) {
  SCONCE_REQUIRE(is_quantized(scheme.dtype), "expected a quantized dtype such as quint8, not ",
                 scheme.dtype);
  const IntegerRange range = range_of(scheme.dtype);
  SCONCE_REQUIRE(scheme.zero_point >= range.lowest && scheme.zero_point <= range.highest,
                 "the zero point ", scheme.zero_point, " is out of range for ", scheme.dtype);
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, evaluate_like(context, integers, model));
  return put_together(context, result, scheme);
}

absl::StatusOr<Tensor> quantize(Context& context, const Tensor& x, const Scheme& scheme,
                                bool relu) {
  SCONCE_REQUIRE(x.dtype() == DType::kFloat32, "only float32 can be quantized, not ", x);
  return make_quantized(context, integers_for(x, scheme, relu), scheme, x);
}

absl::StatusOr<Scheme> choose_scheme(Context& context, const Tensor& x, DType dtype,
                                     bool reduces_range) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor lowest, prim::reduce(context, prim::Reduce::kMin, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor highest, prim::reduce(context, prim::Reduce::kMax, x));
  SCONCE_ASSIGN_OR_RETURN(const Scalar min, prim::item(context, lowest));
  SCONCE_ASSIGN_OR_RETURN(const Scalar max, prim::item(context, highest));
  const IntegerRange range = range_of(dtype);
  const int64_t divisor = reduces_range ? 2 : 1;
  const Quantization chosen = prim::choose_quantization(
      static_cast<float>(min.to_double()), static_cast<float>(max.to_double()),
      range.lowest / divisor, range.highest / divisor);
  SCONCE_REQUIRE(!std::isnan(chosen.scale), "no scale suits values that are infinite or NaN");
  return Scheme{chosen, dtype};
}

absl::StatusOr<Tensor> requantized_integers(Context& context, const Tensor& x,
                                            const Scheme& scheme) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized parts, take_apart(context, x));
  if (parts.scheme == scheme) return parts.integers;
  return prim::evaluate(context, integers_for(parts.values(), scheme));
}

absl::Status assign_quantized(Context& context, const Tensor& into, const Tensor& result) {
  SCONCE_REQUIRE(into.dtype() == result.dtype() && has_arithmetic(into.dtype()) &&
                     into.sizes() == result.sizes(),
                 "the result ", result, " cannot be written into ", into);
  SCONCE_RETURN_IF_ERROR(prim::copy(context, into, result));
  into.impl()->encoding = result.impl()->encoding;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> along_axis(Context& context, const Tensor& vector, const Tensor& x,
                                  int64_t axis) {
  SCONCE_REQUIRE(axis >= 0 && axis < x.dim(), "the axis ", axis, " is out of range for ", x);
  SCONCE_REQUIRE(vector.dim() == 1 && vector.size(0) == x.size(axis),
                 "expected a value for each of the ", x.size(axis), " channels of ", x,
                 ", but found ", vector);
  Shape sizes(x.dim() - axis, 1);
  sizes[0] = vector.size(0);
  return prim::view(context, vector, sizes);
}

absl::StatusOr<Tensor> unpack_bits(Context& context, const Tensor& bytes, int bits) {
  if (bits == kByte) return bytes;
  const int64_t count = kByte / bits;
  Shape sizes = to_shape(bytes.sizes());
  sizes.back() *= count;
  SCONCE_ASSIGN_OR_RETURN(Tensor fields,
                          prim::empty(context, sizes, DType::kUInt8, bytes.device()));
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor field,
                            prim::slice(context, fields, -1, i, INT64_MAX, count));
    const Expr value = (Expr(bytes) >> (i * bits)) & ((1 << bits) - 1);
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, value, field));
  }
  return fields;
}

absl::StatusOr<Tensor> pack_bits(Context& context, const Tensor& fields, int bits) {
  if (bits == kByte) return fields;
  const int64_t count = kByte / bits;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor whole,
      prim::pad(context, fields, {0, (count - fields.size(-1) % count) % count}));
  Expr bytes = 0;
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor field,
                            prim::slice(context, whole, -1, i, INT64_MAX, count));
    bytes = bytes | (Expr(field) << (i * bits));
  }
  return prim::evaluate(context, bytes);
}

}  // namespace sconce::ops
