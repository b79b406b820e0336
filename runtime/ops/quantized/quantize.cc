// Making quantized tensors, and reading their values and parameters.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/quantized/quantization.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> per_tensor(Context& context, const Tensor& x, double scale,
                                  int64_t zero_point, DType dtype) {
  return quantize(context, x, {{scale, zero_point}, dtype});
}

absl::StatusOr<Tensor> per_tensor_by_tensors(Context& context, const Tensor& x, const Tensor& scale,
                                             const Tensor& zero_point, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Scalar step, prim::item(context, scale));
  SCONCE_ASSIGN_OR_RETURN(const Scalar zero, prim::item(context, zero_point));
  return per_tensor(context, x, step.to_double(), zero.to_int(), dtype);
}

absl::StatusOr<std::vector<Tensor>> each_per_tensor(Context& context, Tensors tensors,
                                                    const Tensor& scales, const Tensor& zero_points,
                                                    DType dtype) {
  std::vector<Tensor> results(tensors.size());
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor scale, prim::select(context, scales, 0, i));
    SCONCE_ASSIGN_OR_RETURN(const Tensor zero_point, prim::select(context, zero_points, 0, i));
    SCONCE_ASSIGN_OR_RETURN(results[i],
                            per_tensor_by_tensors(context, tensors[i], scale, zero_point, dtype));
  }
  return results;
}

absl::StatusOr<std::pair<double, int64_t>> choose_parameters(Context& context, const Tensor& x,
                                                             bool reduces_range) {
  SCONCE_ASSIGN_OR_RETURN(const Scheme chosen,
                          choose_scheme(context, x, DType::kQUInt8, reduces_range));
  return std::pair(chosen.scale, chosen.zero_point);
}

absl::StatusOr<Tensor> per_tensor_dynamic(Context& context, const Tensor& x, DType dtype,
                                          bool reduces_range) {
  if (dtype == DType::kFloat16) return prim::to_dtype(context, x, dtype);
  SCONCE_REQUIRE(dtype == DType::kQUInt8 || dtype == DType::kQInt8,
                 "the dtype must be quint8, qint8 or float16, not ", dtype);
  SCONCE_ASSIGN_OR_RETURN(const Scheme chosen, choose_scheme(context, x, dtype, reduces_range));
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, prim::contiguous(context, x));
  return quantize(context, packed, chosen);
}

// Floating zero points, which embedding tables have, stay so.
absl::StatusOr<Encoding> channel_encoding(Context& context, const Tensor& x, const Tensor& scales,
                                          const Tensor& zero_points, int64_t axis) {
  SCONCE_REQUIRE(is_floating(scales.dtype()), "the scales must be floating, not ", scales);
  SCONCE_REQUIRE(axis >= 0, "the axis must not be negative, but it is ", axis);
  const bool is_real = is_floating(zero_points.dtype());
  Encoding encoding;
  encoding.axis = axis;
  for (const auto& [part, dtype] :
       {std::pair(scales, DType::kFloat64), std::pair(zero_points, DType::kInt64)}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor moved, prim::move_beside(context, part, x));
    SCONCE_ASSIGN_OR_RETURN(encoding.parts.emplace_back(),
                            prim::to_dtype(context, moved, is_real ? DType::kFloat32 : dtype));
  }
  return encoding;
}

absl::StatusOr<Tensor> per_channel(Context& context, const Tensor& x, const Tensor& scales,
                                   const Tensor& zero_points, int64_t axis, DType dtype) {
  SCONCE_REQUIRE(x.dtype() == DType::kFloat32, "only float32 can be quantized, not ", x);
  SCONCE_ASSIGN_OR_RETURN(const Encoding encoding,
                          channel_encoding(context, x, scales, zero_points, axis));
  SCONCE_ASSIGN_OR_RETURN(const Tensor scale, along_axis(context, encoding.parts[0], x, axis));
  SCONCE_ASSIGN_OR_RETURN(const Tensor zero, along_axis(context, encoding.parts[1], x, axis));
  const Expr steps = is_floating(zero.dtype())
                         ? x * where(equal(Expr(scale), 0), 1, Expr(1) / scale) + zero
                         : round(x * (Expr(1) / scale)) + zero;
  const Scheme scheme = {.dtype = dtype};
  SCONCE_ASSIGN_OR_RETURN(const Tensor result,
                          make_quantized(context, integers_at(steps, scheme), scheme, x));
  return with_encoding(result, encoding);
}

absl::StatusOr<DType> quantized_dtype(const Tensor& integers) {
  for (const DType dtype : {DType::kQUInt8, DType::kQInt8, DType::kQInt32}) {
    if (integers.dtype() == integer_dtype(dtype)) return dtype;
  }
  return invalid_argument("the integers must be uint8, int8 or int32, not ", integers);
}

absl::StatusOr<Tensor> from_integers(Context& context, const Tensor& integers, double scale,
                                     int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, quantized_dtype(integers));
  return make_quantized(context, integers, {{scale, zero_point}, dtype}, integers);
}

absl::StatusOr<Tensor> channels_from_integers(Context& context, const Tensor& integers,
                                              const Tensor& scales, const Tensor& zero_points,
                                              int64_t axis) {
  SCONCE_ASSIGN_OR_RETURN(const Encoding encoding,
                          channel_encoding(context, integers, scales, zero_points, axis));
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, from_integers(context, integers, 1, 0));
  return with_encoding(result, encoding);
}

absl::StatusOr<Tensor> empty_quantized(Context& context, Ints sizes,
                                       const std::optional<DType>& dtype, const Value& layout,
                                       const std::optional<Device>& device, const Value& pin_memory,
                                       double scale, int64_t zero_point,
                                       const std::optional<MemoryFormat>& format) {
  SCONCE_REQUIRE(dtype, "it needs a quantized dtype, such as quint8");
  const DType integers = integer_dtype(*dtype);
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, sizes, integers, Device::meta()));
  SCONCE_ASSIGN_OR_RETURN(
      result, prim::empty_like(context, result, integers, device.value_or(Device::cpu()),
                               format.value_or(MemoryFormat::kContiguous)));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, result, 0));  // Not what the process has freed.
  return put_together(context, result, {{scale, zero_point}, *dtype});
}

// A tensor, or a list or tuple that holds some.
absl::StatusOr<Value> dequantize_all(Context& context, const Value& value) {
  if (value.is_tensor()) {
    const Tensor& x = value.as_tensor();
    if (is_quantized(x.dtype())) return dequantize(context, x);
    if (x.is_sparse()) return wrong_arguments();
    return prim::to_dtype(context, x, DType::kFloat32);
  }
  SCONCE_REQUIRE(value.is_list() || value.is_tuple(), "expected tensors, but found ", value);
  std::vector<Value> items(value.items().begin(), value.items().end());
  for (Value& item : items) {
    if (!item.is_tensor()) continue;
    SCONCE_ASSIGN_OR_RETURN(item, dequantize_all(context, item));
  }
  if (value.is_tuple()) return Value::tuple(std::move(items));
  return ir::make_list(value.as_list()->element_type, std::move(items));
}

absl::StatusOr<Tensor> integer_copy(Context& context, const AnyTensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor integers, integers_of(context, x));
  if (has_arithmetic(x.dtype())) {
    return prim::clone(
        context, integers,
        prefers_channels_last(x) ? MemoryFormat::kPreserve : MemoryFormat::kContiguous);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor fields, prim::view(context, integers, {integers.numel()}));
  return pack_bits(context, fields, bit_width(x.dtype()));
}

enum class Parameter : uint8_t { kScale, kZeroPoint, kScales, kZeroPoints, kAxis };

absl::StatusOr<Value> read_parameter(const Tensor& x, Parameter wanted) {
  SCONCE_ASSIGN_OR_RETURN(const Encoding* encoding, quantization_of(x));
  const bool is_per_channel = encoding->axis >= 0;
  SCONCE_REQUIRE(is_per_channel == (wanted >= Parameter::kScales), x, " is quantized per ",
                 is_per_channel ? "channel" : "tensor", "; test its qscheme first");
  if (wanted == Parameter::kScale) return encoding->scale;
  if (wanted == Parameter::kZeroPoint) return encoding->zero_point;
  if (wanted == Parameter::kAxis) return encoding->axis;
  return alias_of(encoding->parts[wanted == Parameter::kScales ? 0 : 1]);
}

template <Parameter kWanted>
absl::StatusOr<Value> parameter(const AnyTensor& x) {
  return read_parameter(x, kWanted);
}

absl::StatusOr<int64_t> scheme_code(const AnyTensor& x) {
  enum : int64_t { kPerTensor = 0, kPerChannel = 1, kPerChannelFloating = 4 };
  SCONCE_ASSIGN_OR_RETURN(const Encoding* encoding, quantization_of(x));
  if (encoding->axis < 0) return kPerTensor;
  return is_floating(encoding->parts[1].dtype()) ? kPerChannelFloating : kPerChannel;
}

constexpr OpDef kOps[] = {
    define_op<per_tensor>("aten::quantize_per_tensor(Tensor self, float scale, int zero_point, "
                          "ScalarType dtype) -> Tensor"),
    define_op<per_tensor_by_tensors>("aten::quantize_per_tensor.tensor_qparams(Tensor self, Tensor "
                                     "scale, Tensor zero_point, ScalarType dtype) -> Tensor"),
    define_op<each_per_tensor>("aten::quantize_per_tensor.tensors(Tensor[] tensors, Tensor scales, "
                               "Tensor zero_points, ScalarType dtype) -> Tensor[]"),
    define_op<per_tensor_dynamic>("aten::quantize_per_tensor_dynamic(Tensor self, ScalarType "
                                  "dtype, bool reduce_range) -> Tensor"),
    define_op<per_channel>("aten::quantize_per_channel(Tensor self, Tensor scales, Tensor "
                           "zero_points, int axis, ScalarType dtype) -> Tensor"),
    define_op<choose_parameters>(
        "aten::_choose_qparams_per_tensor(Tensor self, bool reduce_range=False) -> (float, int)"),
    define_op<from_integers>("aten::_make_per_tensor_quantized_tensor(Tensor self, float scale, "
                             "int zero_point) -> Tensor"),
    define_op<channels_from_integers>("aten::_make_per_channel_quantized_tensor(Tensor self, "
                                      "Tensor scale, Tensor zero_point, int axis) -> Tensor"),
    define_op<empty_quantized>(
        "aten::_empty_affine_quantized(int[] size, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None, float scale=1., int zero_point=0, "
        "MemoryFormat? memory_format=0) -> Tensor"),

    define_op<dequantize_all>("aten::dequantize.self(Tensor self) -> Tensor"),
    define_op<dequantize_all>("aten::dequantize.tensors(Tensor[] tensors) -> Tensor[]"),
    define_op<dequantize_all>("aten::dequantize.any(Any tensors) -> Any"),
    define_op<integer_copy>("aten::int_repr(Tensor self) -> Tensor"),
    define_op<parameter<Parameter::kScale>>("aten::q_scale(Tensor self) -> float"),
    define_op<parameter<Parameter::kZeroPoint>>("aten::q_zero_point(Tensor self) -> int"),
    define_op<parameter<Parameter::kScales>>(
        "aten::q_per_channel_scales(Tensor(a) self) -> Tensor"),
    define_op<parameter<Parameter::kZeroPoints>>(
        "aten::q_per_channel_zero_points(Tensor(a) self) -> Tensor"),
    define_op<parameter<Parameter::kAxis>>("aten::q_per_channel_axis(Tensor self) -> int"),
    define_op<scheme_code>("aten::qscheme(Tensor self) -> int"),
};

}  // namespace

OpDefs quantize_ops() { return kOps; }

}  // namespace sconce::ops
