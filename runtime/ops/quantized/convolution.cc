// Quantized convolutions. Their packed parameters say which kind each is.
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/quantized/packed_layer.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

// A convolution over one dimension is one over two, of which this one has size 1.
constexpr int64_t kAddedDim = 2;

// Also for a weight that is quantized per channel, which has no views of its own.
absl::StatusOr<Tensor> change_rank(Context& context, const Tensor& weight, bool adds) {
  SCONCE_ASSIGN_OR_RETURN(Tensor integers, integers_of(context, weight));
  SCONCE_ASSIGN_OR_RETURN(integers, adds ? prim::unsqueeze(context, integers, kAddedDim)
                                         : prim::squeeze(context, integers, {kAddedDim}));
  return put_together(context, integers, weight.dtype(), *encoding_of(weight));
}

// `settings` are in the order of Setting.
absl::StatusOr<Value> pack(Context& context, int64_t rank, PackedLayer layer,
                           absl::Span<const Ints> settings) {
  SCONCE_RETURN_IF_ERROR(quantization_of(layer.weight).status());
  if (rank == 1 && layer.weight.dim() == 3) {
    SCONCE_ASSIGN_OR_RETURN(layer.weight, change_rank(context, layer.weight, true));
  }
  layer.rank = std::max<int64_t>(rank, 2);
  constexpr int64_t kNeutral[] = {1, 0, 1, 0};
  for (size_t i = 0; i < settings.size(); ++i) {
    const Ints values = settings[i];
    // The modules of some releases spell out the added dimension.
    SCONCE_REQUIRE(values.size() == 1 || std::ssize(values) == layer.rank, "each setting needs ",
                   rank, " value(s), but one is ", values);
    for (int64_t d = 0; d < layer.rank; ++d) {
      layer.settings.push_back(
          rank == 1 && d == 0 ? kNeutral[i] : values[rank == 1 || values.size() == 1 ? 0 : d]);
    }
  }
  return pack_layer(context, layer);
}

template <int kRank>
absl::StatusOr<Value> prepack(Context& context, const AnyTensor& weight, OptionalTensor bias,
                              Ints stride, Ints padding, Ints dilation, int64_t groups) {
  return pack(context, kRank, {.weight = weight, .bias = bias.value_or(Tensor()), .groups = groups},
              {stride, padding, dilation, {0}});
}

template <int kRank>
absl::StatusOr<Value> prepack_transposed(Context& context, const AnyTensor& weight,
                                         OptionalTensor bias, Ints stride, Ints padding,
                                         Ints output_padding, Ints dilation, int64_t groups) {
  return pack(
      context, kRank,
      {.weight = weight, .bias = bias.value_or(Tensor()), .groups = groups, .transposed = true},
      {stride, padding, dilation, output_padding});
}

absl::StatusOr<std::pair<Tensor, Tensor>> unpack_1d(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  SCONCE_ASSIGN_OR_RETURN(Tensor weight, change_rank(context, layer.weight, false));
  return std::pair(std::move(weight), layer.bias);
}

absl::StatusOr<std::pair<Tensor, Tensor>> unpack(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return std::pair(layer.weight, layer.bias);
}

template <Setting kSetting>
absl::StatusOr<Shape> setting(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return to_shape(layer.setting(kSetting));
}

absl::StatusOr<int64_t> groups(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return layer.groups;
}

template <typename T>
absl::StatusOr<T> is_transposed(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  return static_cast<T>(layer.transposed);
}

using Runner = absl::FunctionRef<absl::StatusOr<Tensor>(const PackedLayer&, const Tensor&)>;

absl::StatusOr<Tensor> convolve(Context& context, bool is_1d, const Tensor& x, const Value& object,
                                Runner run) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  if (!is_1d) return run(layer, x);
  SCONCE_REQUIRE(x.dim() == 3, "the input must be [batch, channels, length], but it is ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor image, prim::unsqueeze(context, x, kAddedDim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, run(layer, image));
  return prim::squeeze(context, y, {kAddedDim});
}

template <bool kIs1d, bool kRelu>
absl::StatusOr<Tensor> convolution(Context& context, const AnyTensor& x, const Value& object,
                                   double scale, int64_t zero_point) {
  return convolve(context, kIs1d, x, object, [&](const PackedLayer& layer, const Tensor& input) {
    return run_static(context, layer, input, {scale, zero_point}, kRelu);
  });
}

// Before PyTorch 1.6 each call repeats the settings that the weights were packed with.
template <bool kRelu>
absl::StatusOr<Tensor> with_settings(Context& context, const AnyTensor& x, const Value& object,
                                     const Value& stride, const Value& padding,
                                     const Value& dilation, const Value& groups, double scale,
                                     int64_t zero_point) {
  return convolution<false, kRelu>(context, x, object, scale, zero_point);
}

// As in PyTorch, the result is rounded and clamped by the scheme that was chosen for the input.
absl::StatusOr<Tensor> through_bytes(Context& context, const PackedLayer& layer, const Tensor& x,
                                     bool reduces_range) {
  SCONCE_ASSIGN_OR_RETURN(
      const Scheme scheme,
      x.is_meta() ? Scheme() : choose_scheme(context, x, DType::kQUInt8, reduces_range));
  SCONCE_ASSIGN_OR_RETURN(Tensor y, quantize(context, x, scheme));
  SCONCE_ASSIGN_OR_RETURN(y, run_static(context, layer, y, scheme, false));
  return dequantize(context, y);
}

template <bool kIs1d>
absl::StatusOr<Tensor> dynamic(Context& context, const Tensor& x, const Value& object,
                               bool reduces_range) {
  return convolve(context, kIs1d, x, object, [&](const PackedLayer& layer, const Tensor& input) {
    return through_bytes(context, layer, input, reduces_range);
  });
}

template <bool kRelu>
absl::StatusOr<Tensor> with_addend(Context& context, const AnyTensor& x, const AnyTensor& addend,
                                   const Value& object, double scale, int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_of(context, object));
  SCONCE_ASSIGN_OR_RETURN(const Quantized other, take_apart(context, addend));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, run_to_floats(context, layer, x, false));
  const Scheme scheme = {{scale, zero_point}, x.dtype()};
  return make_quantized(context, integers_for(y + other.values(), scheme, kRelu), scheme, y);
}

#define SCONCE_OUTPUT "float output_scale, int output_zero_point) -> Tensor"
#define SCONCE_WEIGHTS "(Tensor weight, Tensor? bias, int[] stride, int[] padding, "
#define SCONCE_SETTINGS " weight, int[] stride, int[] padding, int[] dilation, int groups, "
#define SCONCE_UNPACKED " packed_weights) -> (Tensor unpacked_weights, Tensor? B_origin)"

// clang-format off
#define SCONCE_DEFINE_RANK(rank, Class, unpacker)                                                  \
  define_op<prepack<rank>>("quantized::conv" #rank "d_prepack" SCONCE_WEIGHTS                      \
                           "int[] dilation, int groups) -> " Class),                               \
  define_op<prepack_transposed<rank>>("quantized::conv_transpose" #rank "d_prepack" SCONCE_WEIGHTS \
                                      "int[] output_padding, int[] dilation, int groups) -> "      \
                                      Class),                                                      \
  define_op<unpacker>("quantized::conv" #rank "d_unpack(" Class SCONCE_UNPACKED),                  \
  define_op<convolution<(rank) == 1, false>>(                                                      \
      "quantized::conv" #rank "d(Tensor qx, " Class " packed_weight, " SCONCE_OUTPUT),             \
  define_op<convolution<(rank) == 1, true>>(                                                       \
      "quantized::conv" #rank "d_relu(Tensor qx, " Class " packed_weight, " SCONCE_OUTPUT),        \
  define_op<dynamic<(rank) == 1>>("quantized::conv" #rank "d_dynamic(Tensor qx, " Class            \
                                  " packed_weight, bool reduce_range=False) -> Tensor"),           \
  SCONCE_ALSO_TRANSPOSED(#rank "d"),                                                               \
  SCONCE_ALSO_TRANSPOSED(#rank "d_dynamic"),                                                       \
  SCONCE_ALSO_TRANSPOSED(#rank "d_unpack")

#define SCONCE_ALSO_TRANSPOSED(suffix) \
  define_alias("quantized::conv_transpose" suffix, "quantized::conv" suffix)

// Early code also declares packed parameters as tensors, so these take anything.
#define SCONCE_DEFINE_EARLY_FORMS(name)                                                          \
  define_op<with_settings<false>>(name ".settings(Tensor qx, Any" SCONCE_SETTINGS SCONCE_OUTPUT), \
  define_op<with_settings<true>>(                                                                \
      name "_relu.settings(Tensor qx, Any" SCONCE_SETTINGS SCONCE_OUTPUT),                       \
  define_op<unpack>(name "_unpack.legacy(Tensor" SCONCE_UNPACKED)

#define SCONCE_DEFINE_GETTER(function, name, Result)                                 \
  define_op<function>("quantized::conv2d_" name "(Any packed_weights) -> " Result), \
  define_alias("quantized::conv3d_" name, "quantized::conv2d_" name),               \
  SCONCE_ALSO_TRANSPOSED("2d_" name),                                               \
  SCONCE_ALSO_TRANSPOSED("3d_" name)
// clang-format on

constexpr OpDef kOps[] = {
    SCONCE_DEFINE_RANK(1, SCONCE_PACKED_CONV2D, unpack_1d),
    SCONCE_DEFINE_RANK(2, SCONCE_PACKED_CONV2D, unpack),
    SCONCE_DEFINE_RANK(3, SCONCE_PACKED_CONV3D, unpack),
    SCONCE_DEFINE_EARLY_FORMS("quantized::conv2d"),
    SCONCE_DEFINE_EARLY_FORMS("quantized::conv3d"),
    define_alias("quantized::conv_prepack", "quantized::conv2d_prepack"),
    define_alias("quantized::conv_unpack", "quantized::conv2d_unpack"),
    define_op<with_addend<false>>(
        "quantized::conv2d_add(Tensor qx, Tensor qaccum, " SCONCE_PACKED_CONV2D
        " packed_weight, " SCONCE_OUTPUT),
    define_op<with_addend<true>>(
        "quantized::conv2d_add_relu(Tensor qx, Tensor qaccum, " SCONCE_PACKED_CONV2D
        " packed_weight, " SCONCE_OUTPUT),

    SCONCE_DEFINE_GETTER(setting<Setting::kStride>, "stride", "int[]"),
    SCONCE_DEFINE_GETTER(setting<Setting::kPadding>, "padding", "int[]"),
    SCONCE_DEFINE_GETTER(setting<Setting::kDilation>, "dilation", "int[]"),
    SCONCE_DEFINE_GETTER(setting<Setting::kOutputPadding>, "output_padding", "int[]"),
    SCONCE_DEFINE_GETTER(groups, "groups", "int"),
    SCONCE_DEFINE_GETTER(is_transposed<int64_t>, "transpose", "int"),
    define_alias("classes::stride", "quantized::conv2d_stride"),
    define_alias("classes::padding", "quantized::conv2d_padding"),
    define_alias("classes::dilation", "quantized::conv2d_dilation"),
    define_alias("classes::output_padding", "quantized::conv2d_output_padding"),
    define_alias("classes::groups", "quantized::conv2d_groups"),
    define_op<is_transposed<bool>>("classes::transpose(Any self) -> bool"),
};

}  // namespace

OpDefs quantized_convolution_ops() { return kOps; }

}  // namespace sconce::ops
