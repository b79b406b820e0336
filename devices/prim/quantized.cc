#include "sconce/devices/prim/quantized.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

constexpr int64_t kPanel = PackedWeights::kPanel;
constexpr int64_t kQuad = PackedWeights::kQuad;

int64_t round_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

// The sizes that PackedWeights speaks of.
struct Packing {
  Packing(Ints weight, int64_t layer_groups, bool transposed)
      : groups(layer_groups),
        in(transposed ? weight[0] / groups : weight[1]),
        out(transposed ? weight[1] : weight[0] / groups),
        taps(product(weight.subspan(2))),
        depthwise(is_depthwise(groups, in * groups, out * groups)) {
    if (depthwise) out = std::exchange(groups, 1);
  }

  int64_t width() const { return round_up(out, kPanel); }
  int64_t steps() const { return taps * (round_up(in, kQuad) / kQuad); }
  Shape sizes() const { return {groups, width() / kPanel, steps(), kPanel}; }

  int64_t groups;
  int64_t in;  // This and `out` count the channels of one group.
  int64_t out;
  int64_t taps;
  bool depthwise;
};

// Contiguous, with zeros added at the end of each dimension.
absl::StatusOr<Tensor> padded_to(Context& context, const Tensor& x, Ints sizes, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, sizes, dtype, x.device()));
  if (x.sizes() != sizes) SCONCE_RETURN_IF_ERROR(fill(context, result, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor corner,
                          as_strided(context, result, x.sizes(), result.strides(), 0));
  SCONCE_RETURN_IF_ERROR(copy(context, corner, x));
  return result;
}

absl::StatusOr<Tensor> pack_channels(Context& context, const Packing& packing, const char* name,
                                     const Tensor& x, DType dtype) {
  if (!x.defined()) return x;
  const int64_t channels = packing.groups * packing.out;
  SCONCE_REQUIRE(x.dim() == 1 && (x.size(0) == channels || x.size(0) == 1), "the ", name,
                 " must have a value for each of ", channels, " output channels, but it is ", x);
  SCONCE_ASSIGN_OR_RETURN(Tensor table, expand(context, x, {channels}));
  SCONCE_ASSIGN_OR_RETURN(table, reshape(context, table, {packing.groups, packing.out}));
  SCONCE_ASSIGN_OR_RETURN(table,
                          padded_to(context, table, {packing.groups, packing.width()}, dtype));
  return view(context, table, {table.numel()});
}

// As [groups, out, taps, in]. A transposed convolution is an ordinary one with its taps reversed.
absl::StatusOr<Tensor> by_output_channel(Context& context, const IntegerWeights& weights,
                                         const Packing& packing) {
  const auto& [groups, in, out, taps, depthwise] = packing;
  const bool swaps = weights.transposed && !depthwise;
  SCONCE_ASSIGN_OR_RETURN(Tensor x, reshape(context, weights.values,
                                            {groups, swaps ? in : out, swaps ? out : in, taps}));
  if (weights.transposed) {
    SCONCE_ASSIGN_OR_RETURN(x, flip(context, x, {3}));
  }
  return permute(context, x, {0, swaps ? 2 : 1, 3, swaps ? 1 : 2});
}

// From int32 [groups, width, ...], contiguous.
absl::StatusOr<Tensor> into_panels(Context& context, const Tensor& rows, const Packing& packing) {
  const int64_t steps = packing.steps();
  const Shape strides = {packing.width() * steps, kPanel * steps, 1, steps};
  SCONCE_ASSIGN_OR_RETURN(const Tensor panels,
                          reinterpret(context, rows, DType::kInt32, packing.sizes(), strides, 0));
  return clone(context, panels, MemoryFormat::kContiguous);
}

absl::Status pack_depthwise(Context& context, const Tensor& x, const Packing& packing,
                            PackedWeights& packed) {
  const Shape sizes = {1, packing.width(), packing.taps, 1};
  SCONCE_ASSIGN_OR_RETURN(Tensor rows, padded_to(context, x, sizes, DType::kInt32));
  if (packed.zero_points.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor column,
                            view(context, std::exchange(packed.zero_points, {}), {-1, 1, 1}));
    SCONCE_RETURN_IF_ERROR(evaluate_into(context, Expr(rows) - column, rows));
  }
  SCONCE_ASSIGN_OR_RETURN(packed.sums, reduce(context, Reduce::kSum, rows, {0, 2, 3}));
  SCONCE_ASSIGN_OR_RETURN(packed.sums, to_dtype(context, packed.sums, DType::kInt32));
  SCONCE_ASSIGN_OR_RETURN(packed.values, into_panels(context, rows, packing));
  return absl::OkStatus();
}

absl::Status pack_dense(Context& context, const Tensor& x, const Packing& packing,
                        PackedWeights& packed) {
  const Shape sizes = {packing.groups, packing.width(), packing.taps, round_up(packing.in, kQuad)};
  const bool is_ready = x.sizes() == Ints(sizes) && x.is_contiguous() && x.storage_offset() == 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows,
                          is_ready ? x : padded_to(context, x, sizes, DType::kInt8));
  SCONCE_ASSIGN_OR_RETURN(packed.values, into_panels(context, rows, packing));

  // The sums are the product with a row of ones.
  const int64_t channels = packing.groups * packing.width();
  const int64_t steps = packing.steps();
  SCONCE_ASSIGN_OR_RETURN(const Tensor ones,
                          full(context, {1, steps * kQuad}, 1, DType::kUInt8, x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor one_group,
                          view(context, packed.values, {1, channels / kPanel, steps, kPanel}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor sums,
                          empty(context, {1, channels}, DType::kInt32, x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, QuantizedMatmul{},
                                {ones, one_group, Tensor(), Tensor(), Tensor(), Tensor()}, {sums}));
  SCONCE_ASSIGN_OR_RETURN(packed.sums, view(context, sums, {channels}));
  return absl::OkStatus();
}

absl::Status check_packed(const PackedWeights& weights, const Packing& packing) {
  const auto is = [](const Tensor& x, DType dtype, Ints sizes) {
    return x.defined() && x.dtype() == dtype && x.sizes() == sizes && x.is_contiguous();
  };
  const int64_t channels = packing.groups * packing.width();
  SCONCE_REQUIRE(
      is(weights.values, DType::kInt32, packing.sizes()) &&
          is(weights.sums, DType::kInt32, {channels}) &&
          is(weights.scales, DType::kFloat32, {channels}) &&
          (!weights.zero_points.defined() || is(weights.zero_points, DType::kInt32, {channels})) &&
          (!weights.bias.defined() || is(weights.bias, DType::kFloat32, {channels})),
      "the packed weights do not belong to this layer; pack them again");
  return absl::OkStatus();
}

absl::Status check_byte_quantization(const char* name, const Quantization& quantization) {
  SCONCE_REQUIRE(quantization.zero_point >= 0 && quantization.zero_point <= UINT8_MAX, "the ", name,
                 "'s zero point ", quantization.zero_point, " is out of range for its dtype");
  return absl::OkStatus();
}

template <typename P>
absl::Status launch_layer(Context& context, const P& parameters, const Tensor& x,
                          const PackedWeights& weights, const Tensor& y) {
  SCONCE_REQUIRE(x.dtype() == DType::kUInt8 || x.dtype() == DType::kFloat32,
                 "an int8 layer takes quint8 or float32, but the input is ", x);
  SCONCE_RETURN_IF_ERROR(check_byte_quantization("input", parameters.layer.input));
  SCONCE_RETURN_IF_ERROR(check_byte_quantization("output", parameters.layer.output));
  SCONCE_ASSIGN_OR_RETURN(const Tensor input,
                          x.dtype() == DType::kUInt8 || is_dense(x) ? x : clone(context, x));
  return launch(
      context, parameters,
      {input, weights.values, weights.sums, weights.zero_points, weights.scales, weights.bias},
      {y});
}

}  // namespace

Quantization choose_quantization(float min, float max, int64_t lowest, int64_t highest) {
  constexpr float kSmallestScale = 6.1e-5F;  // About the smallest normal float16.
  const auto steps = static_cast<double>(highest - lowest);
  min = std::min(min, 0.F);
  max = std::max(max, 0.F);
  double scale = (static_cast<double>(max) - min) / steps;
  if (!std::isfinite(scale)) return {NAN, 0};
  if (std::isinf(1 / static_cast<float>(scale))) scale = 0.1;
  if (scale < kSmallestScale) {
    const float stretch = kSmallestScale / static_cast<float>(scale);
    min *= stretch;
    max *= stretch;
    scale = kSmallestScale;
  }
  // Of the two ends, PyTorch anchors the one that this measure favours.
  const bool anchors_min =
      std::abs(lowest) - std::abs(min / scale) < std::abs(highest) - std::abs(max / scale);
  const double zero_point = anchors_min ? lowest - min / scale : highest - max / scale;
  return {scale, std::llrint(std::clamp<double>(zero_point, lowest, highest))};
}

absl::StatusOr<PackedWeights> pack_weights(Context& context, const IntegerWeights& weights) {
  const Tensor& values = weights.values;
  SCONCE_REQUIRE(values.dtype() == DType::kInt8 && values.dim() >= 2 && values.dim() <= 5,
                 "the weight must be int8 with two to five dimensions, but it is ", values);
  SCONCE_REQUIRE(weights.groups > 0 && weights.groups <= std::max<int64_t>(values.size(0), 1) &&
                     values.size(0) % weights.groups == 0,
                 "groups is ", weights.groups,
                 ", which does not divide the first dimension of the weight ", values.sizes());
  const Packing packing(values.sizes(), weights.groups, weights.transposed);
  PackedWeights packed;
  SCONCE_ASSIGN_OR_RETURN(
      packed.scales, pack_channels(context, packing, "scale", weights.scales, DType::kFloat32));
  SCONCE_ASSIGN_OR_RETURN(packed.zero_points, pack_channels(context, packing, "zero point",
                                                            weights.zero_points, DType::kInt32));
  SCONCE_ASSIGN_OR_RETURN(packed.bias,
                          pack_channels(context, packing, "bias", weights.bias, DType::kFloat32));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, by_output_channel(context, weights, packing));
  SCONCE_RETURN_IF_ERROR(
      (packing.depthwise ? pack_depthwise : pack_dense)(context, rows, packing, packed));
  return packed;
}

absl::StatusOr<Tensor> quantized_linear(Context& context, const Tensor& x,
                                        const PackedWeights& weights, Ints weight_sizes,
                                        const IntegerLayer& layer, DType dtype) {
  SCONCE_REQUIRE(weight_sizes.size() == 2 && x.dim() > 0 && x.size(-1) == weight_sizes[1],
                 "the last size of the input ", x.sizes(), " must be that of the weight ",
                 weight_sizes);
  SCONCE_RETURN_IF_ERROR(check_packed(weights, Packing(weight_sizes, 1, false)));
  Shape sizes = to_shape(x.sizes());
  sizes.back() = weight_sizes[0];
  const int64_t rows = product(x.sizes().first(x.dim() - 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor matrix,
                          x.dim() == 2 ? x : reshape(context, x, {rows, x.size(-1)}));
  SCONCE_ASSIGN_OR_RETURN(Tensor y, empty(context, {rows, sizes.back()}, dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(launch_layer(context, QuantizedMatmul{layer}, matrix, weights, y));
  if (x.dim() == 2) return y;
  return view(context, y, sizes);
}

absl::StatusOr<Tensor> quantized_convolution(Context& context, const Tensor& x,
                                             const PackedWeights& weights, Ints weight_sizes,
                                             const ConvolutionOptions& options,
                                             const IntegerLayer& layer, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry,
                          convolution_geometry(x.sizes(), weight_sizes, options));
  const Convolution& given = geometry.parameters;
  SCONCE_RETURN_IF_ERROR(
      check_packed(weights, Packing(weight_sizes, given.groups, given.transposed)));
  QuantizedConvolution parameters{.layer = layer, .groups = given.groups};
  for (int64_t d = 0; d < x.dim() - 2; ++d) {
    const int64_t reach = (weight_sizes[d + 2] - 1) * given.dilation[d];
    parameters.taps[d] = weight_sizes[d + 2];
    parameters.dilation[d] = given.dilation[d];
    parameters.padding[d] = given.transposed ? reach - given.padding[d] : given.padding[d];
    (given.transposed ? parameters.spacing : parameters.stride)[d] = given.stride[d];
  }
  const Shape& sizes = geometry.output_sizes;
  SCONCE_ASSIGN_OR_RETURN(
      Tensor y, empty_strided(context, sizes, channels_last_strides(sizes), dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(launch_layer(context, parameters, x, weights, y));
  return y;
}

}  // namespace sconce::prim
