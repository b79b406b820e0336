// Activations and normalization layers that are told the scale and zero point of their result.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/dropout.h"
#include "sconce/runtime/ops/quantized/quantization.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> activate(Context& context, const Tensor& x, Quantization output,
                                absl::FunctionRef<Expr(const Expr&)> function) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(context, x));
  const Scheme scheme = {output, x.dtype()};
  return make_quantized(context, integers_for(function(input.values()), scheme), scheme, x);
}

absl::StatusOr<Tensor> hardswish(Context& context, const AnyTensor& x, double scale,
                                 int64_t zero_point) {
  return activate(context, x, {scale, zero_point},
                  [](const Expr& v) { return v * clamp(v + 3, 0, 6) / 6; });
}

absl::StatusOr<Tensor> logistic(Context& context, const AnyTensor& x, double scale,
                                int64_t zero_point) {
  return activate(context, x, {scale, zero_point}, prim::sigmoid);
}

absl::StatusOr<Tensor> leaky_relu(Context& context, const AnyTensor& x, double slope, bool in_place,
                                  double scale, int64_t zero_point) {
  return activate(context, x, {scale, zero_point},
                  [slope](const Expr& v) { return where(v > 0, v, v * slope); });
}

absl::StatusOr<Tensor> elu(Context& context, const AnyTensor& x, double scale, int64_t zero_point,
                           double alpha, double gain, double input_gain) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, prim::contiguous(context, x));
  return activate(context, packed, {scale, zero_point}, [&](const Expr& v) {
    return where(v > 0, v, expm1(v * input_gain) * alpha) * gain;
  });
}

absl::StatusOr<Tensor> celu(Context& context, const AnyTensor& x, double scale, int64_t zero_point,
                            double alpha) {
  SCONCE_REQUIRE(alpha != 0, "alpha cannot be 0");
  return elu(context, x, scale, zero_point, alpha, 1, 1 / alpha);
}

absl::StatusOr<Tensor> prelu(Context& context, const AnyTensor& x, const AnyTensor& weight,
                             double scale, int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(Tensor slopes, dequantize(context, weight));
  SCONCE_ASSIGN_OR_RETURN(slopes, slopes.numel() == 1 ? prim::view(context, slopes, {})
                                                      : along_axis(context, slopes, x, 1));
  // PyTorch's slope for positive values is 1 as the weight's scheme holds it.
  SCONCE_ASSIGN_OR_RETURN(const Quantized held, take_apart(context, weight));
  const Scheme& scheme = held.scheme;
  const double one =
      (nearest_integer(1, scheme) - static_cast<double>(scheme.zero_point)) * scheme.scale;
  return activate(context, x, {scale, zero_point},
                  [&](const Expr& v) { return v * where(v > 0, one, slopes); });
}

absl::StatusOr<Tensor> relu6(Context& context, const AnyTensor& x, bool in_place) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(context, x));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, activate(context, x, input.scheme,
                                                  [](const Expr& v) { return clamp(v, 0, 6); }));
  if (!in_place) return result;
  SCONCE_RETURN_IF_ERROR(assign_quantized(context, x, result));
  return x;
}

absl::StatusOr<Tensor> dropout(Context& context, const AnyTensor& x, double scale,
                               int64_t zero_point, double p, bool is_training) {
  if (!is_training) return x;
  SCONCE_ASSIGN_OR_RETURN(Tensor values, dequantize(context, x));
  SCONCE_ASSIGN_OR_RETURN(values, drop_elements(context, values, p));
  return quantize(context, values, {{scale, zero_point}, x.dtype()});
}

absl::StatusOr<Tensor> softmax(Context& context, const AnyTensor& x, int64_t dim, double scale,
                               int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(Tensor values, dequantize(context, x));
  SCONCE_ASSIGN_OR_RETURN(values, prim::softmax(context, values, dim));
  return quantize(context, values, {{scale, zero_point}, x.dtype()});
}

// The result is channels-last if it has four or five dimensions.
absl::StatusOr<Tensor> normalize_channels(Context& context, const Tensor& x,
                                          const prim::Affine& affine, const Tensor& mean,
                                          const Tensor& variance, double epsilon,
                                          Quantization output, bool relu) {
  SCONCE_RETURN_IF_ERROR(prim::check_has_channels(x));
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(context, x));
  Expr parts[] = {1, 0, 0, 1};
  Expr* part = parts;
  for (const Tensor& vector : {affine.weight, affine.bias, mean, variance}) {
    if (vector.defined()) {
      SCONCE_ASSIGN_OR_RETURN(*part, along_axis(context, vector, x, 1));
    }
    ++part;
  }
  const Expr gain = parts[0] * rsqrt(parts[3] + epsilon);
  SCONCE_ASSIGN_OR_RETURN(const Tensor factor,
                          prim::evaluate(context, gain * (input.scheme.scale / output.scale)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor shift,
                          prim::evaluate(context, (parts[1] - parts[2] * gain) / output.scale));
  const Scheme scheme = {output, x.dtype()};
  const Shape strides = (x.dim() > 3 ? channels_last_strides : contiguous_strides)(x.sizes());
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor integers,
      prim::empty_strided(context, x.sizes(), strides, input.integers.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(
      context, integers_at(input.steps() * factor + shift, scheme, relu), integers));
  return put_together(context, integers, scheme);
}

prim::Affine affine_of(OptionalTensor weight, OptionalTensor bias) {
  return {weight.value_or(Tensor()), bias.value_or(Tensor())};
}

template <bool kRelu>
absl::StatusOr<Tensor> batch_norm(Context& context, const AnyTensor& x, OptionalTensor weight,
                                  OptionalTensor bias, const Tensor& mean, const Tensor& variance,
                                  double epsilon, double scale, int64_t zero_point) {
  return normalize_channels(context, x, affine_of(weight, bias), mean, variance, epsilon,
                            {scale, zero_point}, kRelu);
}

absl::StatusOr<Tensor> normalize(Context& context, const Tensor& x,
                                 const prim::Normalize& parameters, const prim::Affine& affine,
                                 Quantization output) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, dequantize(context, x));
  SCONCE_ASSIGN_OR_RETURN(const prim::Normalized result,
                          prim::normalize(context, parameters, values, affine));
  return quantize(context, result.values, {output, x.dtype()});
}

absl::StatusOr<Tensor> layer_norm(Context& context, const AnyTensor& x, Ints sizes,
                                  OptionalTensor weight, OptionalTensor bias, double epsilon,
                                  double scale, int64_t zero_point) {
  SCONCE_REQUIRE(
      !sizes.empty() && std::ssize(sizes) <= x.dim() && x.sizes().last(sizes.size()) == sizes,
      "the shape of ", x, " must end in the normalized shape ", sizes);
  return normalize(context, x, {prim::Normalize::kRows, product(sizes), epsilon},
                   affine_of(weight, bias), {scale, zero_point});
}

absl::StatusOr<Tensor> group_norm(Context& context, const AnyTensor& x, int64_t groups,
                                  OptionalTensor weight, OptionalTensor bias, double epsilon,
                                  double scale, int64_t zero_point) {
  SCONCE_RETURN_IF_ERROR(prim::check_has_channels(x));
  SCONCE_REQUIRE(groups > 0 && x.size(1) % groups == 0, "the channels of ", x, " do not make ",
                 groups, " equal groups");
  return normalize(context, x, {prim::Normalize::kGroups, x.size(1) / groups, epsilon},
                   affine_of(weight, bias), {scale, zero_point});
}

absl::StatusOr<Tensor> instance_norm(Context& context, const AnyTensor& x, OptionalTensor weight,
                                     OptionalTensor bias, double epsilon, double scale,
                                     int64_t zero_point) {
  SCONCE_RETURN_IF_ERROR(prim::check_has_channels(x));
  return group_norm(context, x, x.size(1), weight, bias, epsilon, scale, zero_point);
}

#define SCONCE_OUTPUT "float output_scale, int output_zero_point"
#define SCONCE_AFFINE "Tensor? weight, Tensor? bias, "
#define SCONCE_BATCH_NORM \
  "(Tensor qx, " SCONCE_AFFINE "Tensor mean, Tensor var, float eps, " SCONCE_OUTPUT ") -> Tensor"

constexpr OpDef kOps[] = {
    define_op<hardswish>("quantized::hardswish(Tensor input, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<logistic>("quantized::sigmoid(Tensor qx, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<leaky_relu>(
        "quantized::leaky_relu(Tensor qx, Scalar negative_slope, bool inplace, " SCONCE_OUTPUT
        ") -> Tensor"),
    define_op<elu>("quantized::elu(Tensor self, " SCONCE_OUTPUT
                   ", Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor"),
    define_op<celu>("quantized::celu(Tensor self, " SCONCE_OUTPUT ", Scalar alpha=1) -> Tensor"),
    define_op<prelu>("quantized::prelu(Tensor qx, Tensor weight, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<relu6>("quantized::relu6(Tensor(a!) qx, bool inplace=False) -> Tensor(a!)"),
    define_op<dropout>("quantized::dropout(Tensor(a) self, " SCONCE_OUTPUT
                       ", Scalar p=0.5, bool training=False) -> Tensor(a)"),
    define_op<softmax>("quantized::softmax(Tensor qx, int dim, " SCONCE_OUTPUT ") -> Tensor"),

    define_op<batch_norm<false>>("quantized::batch_norm" SCONCE_BATCH_NORM),
    define_op<batch_norm<true>>("quantized::batch_norm_relu" SCONCE_BATCH_NORM),
    define_alias("aten::quantized_batch_norm", "quantized::batch_norm"),
    define_alias("quantized::batch_norm1d", "quantized::batch_norm"),
    define_alias("quantized::batch_norm2d", "quantized::batch_norm"),
    define_alias("quantized::batch_norm3d", "quantized::batch_norm"),
    define_alias("quantized::batch_norm1d_relu", "quantized::batch_norm_relu"),
    define_alias("quantized::batch_norm2d_relu", "quantized::batch_norm_relu"),
    define_alias("quantized::batch_norm3d_relu", "quantized::batch_norm_relu"),
    define_op<layer_norm>(
        "quantized::layer_norm(Tensor input, int[] normalized_shape, " SCONCE_AFFINE
        "float eps, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<group_norm>("quantized::group_norm(Tensor input, int num_groups, " SCONCE_AFFINE
                          "float eps, " SCONCE_OUTPUT ") -> Tensor"),
    define_op<instance_norm>("quantized::instance_norm(Tensor input, " SCONCE_AFFINE
                             "float eps, " SCONCE_OUTPUT ") -> Tensor"),

    // These keep their input's parameters, so the ordinary operators' overrides serve.
    define_alias("quantized::clamp", "aten::clamp"),
    define_alias("quantized::threshold", "aten::threshold"),
    define_alias("quantized::max_pool1d", "aten::max_pool1d"),
    define_alias("quantized::max_pool2d", "aten::max_pool2d"),
    define_alias("aten::quantized_max_pool1d", "aten::max_pool1d"),
    define_alias("aten::quantized_max_pool2d", "aten::max_pool2d"),
    define_alias("aten::quantized_max_pool3d", "aten::max_pool3d"),
};

}  // namespace

OpDefs quantized_activation_ops() { return kOps; }

}  // namespace sconce::ops
