// Quantized linear layers: static, dynamic and float16.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/runtime/ops/quantized/packed_layer.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Value> prepack(Context& context, const AnyTensor& weight, OptionalTensor bias) {
  SCONCE_RETURN_IF_ERROR(quantization_of(weight).status());
  return pack_layer(context, {weight, bias.value_or(Tensor())});
}

absl::StatusOr<Value> prepack_float16(Context& context, const Tensor& weight, OptionalTensor bias) {
  return pack_layer(context, {weight, bias.value_or(Tensor())});
}

absl::StatusOr<std::pair<Tensor, Tensor>> unpack(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return std::pair(layer.weight, layer.bias);
}

absl::StatusOr<Value> unpack_as_tuple(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return Value::tuple({layer.weight, layer.bias});
}

template <Tensor PackedLayer::*kPart>
absl::StatusOr<Tensor> part(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return layer.*kPart;
}

template <bool kRelu>
absl::StatusOr<Tensor> linear(Context& context, const AnyTensor& x, const Value& object,
                              double scale, int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return run_static(context, layer, x, {scale, zero_point}, kRelu);
}

template <bool kRelu>
absl::StatusOr<Tensor> dynamic(Context& context, const Tensor& x, const Value& object,
                               bool reduces_range) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return run_dynamic(context, layer, x, reduces_range, kRelu);
}

template <bool kRelu>
absl::StatusOr<Tensor> dynamic_float16(Context& context, const Tensor& x, const Value& object) {
  return dynamic<kRelu>(context, x, object, false);
}

absl::StatusOr<Tensor> activated(Context& context, const Tensor& x, const Value& object,
                                 Quantization output,
                                 absl::FunctionRef<Expr(const Expr&)> function) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, run_to_floats(context, layer, x, false));
  const Scheme scheme = {output, x.dtype()};
  return make_quantized(context, integers_for(function(y), scheme), scheme, y);
}

absl::StatusOr<Tensor> with_leaky_relu(Context& context, const AnyTensor& x, const Value& object,
                                       double scale, int64_t zero_point, double slope) {
  return activated(context, x, object, {scale, zero_point},
                   [slope](const Expr& y) { return where(y > 0, y, y * slope); });
}

absl::StatusOr<Tensor> with_tanh(Context& context, const AnyTensor& x, const Value& object,
                                 double scale, int64_t zero_point) {
  return activated(context, x, object, {scale, zero_point}, prim::tanh);
}

template <bool kRelu>
absl::StatusOr<Tensor> between_floats(Context& context, const Tensor& x, double scale,
                                      int64_t zero_point, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  SCONCE_ASSIGN_OR_RETURN(const Tensor input, quantize(context, x, {{scale, zero_point}}));
  return run_to_floats(context, layer, input, kRelu);
}

absl::StatusOr<Tensor> plain_linear(Context& context, const Tensor& x, const Tensor& weight,
                                    OptionalTensor bias) {
  return prim::linear(context, x, weight, bias.value_or(Tensor()));
}

absl::StatusOr<Tensor> unpacked_float16(Context& context, const Tensor& x, const Tensor& weight,
                                        OptionalTensor bias) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor rounded, round_to_float16(context, weight));
  return plain_linear(context, x, rounded, bias);
}

// In PyTorch the packed matrix of the fbgemm_ operators is a pointer, which means nothing in a
// file. So they work from the weight that they are given beside it.
absl::StatusOr<Tensor> packed_matrix_stand_in(Context& context, const Tensor& weight) {
  return prim::empty(context, {0}, DType::kUInt8, weight.device());
}

absl::StatusOr<Tensor> plain_int8(Context& context, const Tensor& x, const Tensor& weight,
                                  const Value& packed, const Value& column_sums, double scale,
                                  Scalar zero_point, const Tensor& bias) {
  SCONCE_ASSIGN_OR_RETURN(const Value object,
                          pack_plain_weight(context, weight, {scale, zero_point.to_int()}, bias));
  return dynamic<false>(context, x, object, false);
}

#define SCONCE_OUTPUT "float Y_scale_i, int Y_zero_point_i"
#define SCONCE_UNPACKED "(Tensor W_origin, Tensor? B_origin)"

// Before PyTorch 1.6, code declares packed parameters as tensors.
// clang-format off
#define SCONCE_DEFINE_LAYER(function, name, rest)                                          \
  define_op<function>(name "(Tensor X, " SCONCE_PACKED_LINEAR " W_prepack" rest ") -> Tensor"), \
  define_op<function>(name ".legacy(Tensor X, Tensor W_prepack" rest ") -> Tensor")
// clang-format on

constexpr OpDef kOps[] = {
    define_op<prepack>(
        "quantized::linear_prepack(Tensor W, Tensor? B=None) -> " SCONCE_PACKED_LINEAR),
    define_op<prepack_float16>(
        "quantized::linear_prepack_fp16(Tensor W, Tensor? B=None) -> " SCONCE_PACKED_LINEAR),
    define_op<unpack>("quantized::linear_unpack(" SCONCE_PACKED_LINEAR
                      " W_prepack) -> " SCONCE_UNPACKED),
    define_op<unpack>("quantized::linear_unpack.legacy(Tensor W_prepack) -> " SCONCE_UNPACKED),
    define_alias("quantized::linear_unpack_fp16", "quantized::linear_unpack"),
    define_op<unpack_as_tuple>("classes::unpack(" SCONCE_PACKED_LINEAR
                               " self) -> ((Tensor, Tensor?))"),
    define_op<unpack_as_tuple>("classes::unpack.conv2d(" SCONCE_PACKED_CONV2D
                               " self) -> ((Tensor, Tensor?))"),
    define_op<unpack_as_tuple>("classes::unpack.conv3d(" SCONCE_PACKED_CONV3D
                               " self) -> ((Tensor, Tensor?))"),
    define_op<part<&PackedLayer::weight>>("classes::weight(Any self) -> Tensor"),
    define_op<part<&PackedLayer::bias>>("classes::bias(Any self) -> Tensor?"),

    SCONCE_DEFINE_LAYER(linear<false>, "quantized::linear", ", " SCONCE_OUTPUT),
    SCONCE_DEFINE_LAYER(linear<true>, "quantized::linear_relu", ", " SCONCE_OUTPUT),
    SCONCE_DEFINE_LAYER(dynamic<false>, "quantized::linear_dynamic", ", bool reduce_range=False"),
    SCONCE_DEFINE_LAYER(dynamic<true>, "quantized::linear_relu_dynamic",
                        ", bool reduce_range=False"),
    SCONCE_DEFINE_LAYER(dynamic_float16<false>, "quantized::linear_dynamic_fp16", ""),
    SCONCE_DEFINE_LAYER(dynamic_float16<true>, "quantized::linear_relu_dynamic_fp16", ""),
    define_op<with_leaky_relu>("quantized::linear_leaky_relu(Tensor X, " SCONCE_PACKED_LINEAR
                               " W_prepack, " SCONCE_OUTPUT ", float negative_slope) -> Tensor"),
    define_op<with_tanh>("quantized::linear_tanh(Tensor X, " SCONCE_PACKED_LINEAR
                         " W_prepack, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<between_floats<false>>(
        "quantized::linear_with_input_q_dq_qweight_dq_output_fp32(Tensor X, float X_scale, int "
        "X_zero_point, " SCONCE_PACKED_LINEAR " W_prepack) -> Tensor"),
    define_op<between_floats<true>>(
        "quantized::linear_with_input_q_dq_qweight_dq_relu_output_fp32(Tensor X, float X_scale, "
        "int X_zero_point, " SCONCE_PACKED_LINEAR " W_prepack) -> Tensor"),
    define_op<unpacked_float16>("quantized::linear_dynamic_fp16_unpacked_weight(Tensor X, Tensor "
                                "weight, Tensor? bias) -> Tensor"),

    define_op<round_to_float16>("aten::fbgemm_pack_gemm_matrix_fp16(Tensor input) -> Tensor"),
    define_op<plain_linear>("aten::fbgemm_linear_fp16_weight(Tensor input, Tensor packed_weight, "
                            "Tensor? bias) -> Tensor"),
    define_alias("aten::fbgemm_linear_fp16_weight_fp32_activation",
                 "aten::fbgemm_linear_fp16_weight"),
    define_op<packed_matrix_stand_in>(
        "aten::fbgemm_pack_quantized_matrix(Tensor input, int K=0, int N=0) -> Tensor"),
    define_op<plain_int8>(
        "aten::fbgemm_linear_int8_weight(Tensor input, Tensor weight, Tensor packed, Tensor "
        "col_offsets, Scalar weight_scale, Scalar weight_zero_point, Tensor bias) -> Tensor"),
    define_alias("aten::fbgemm_linear_int8_weight_fp32_activation",
                 "aten::fbgemm_linear_int8_weight"),
};

}  // namespace

OpDefs quantized_linear_ops() { return kOps; }

}  // namespace sconce::ops
