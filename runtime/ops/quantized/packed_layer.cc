#include "sconce/runtime/ops/quantized/packed_layer.h"

#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/view.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/quantized/block_sparse.h"
#include "sconce/runtime/ops/quantized/parked_weights.h"
#include "sconce/runtime/ops/quantized/prepare.h"

namespace sconce::ops {
namespace {

constexpr int64_t kConvolutionForm = 3;
constexpr int64_t kSettings = 4;
constexpr int64_t kSignShift = 128;  // From int8 to uint8.

bool is_layer(const ir::Object& object) {
  const std::string& name = object.type->name;
  return !object.slots.empty() && (name == SCONCE_PACKED_LINEAR || name == SCONCE_PACKED_CONV2D ||
                                   name == SCONCE_PACKED_CONV3D);
}

absl::Status damaged() {
  return data_loss("the packed parameters of a quantized layer are damaged");
}

absl::Status read_convolution(absl::Span<const Value> state, PackedLayer& layer) {
  if (state.size() != 3 || state[1].items().empty() || state[2].items().size() != 3)
    return damaged();
  const absl::Span<const Value> config = state[1].items();
  layer.rank = config[0].as_int();
  if (layer.rank < 2 || layer.rank > 3 || std::ssize(config) != kSettings * layer.rank + 3) {
    return damaged();
  }
  for (const Value& number : config.subspan(1, kSettings * layer.rank)) {
    layer.settings.push_back(number.as_int());
  }
  layer.groups = config[config.size() - 2].as_int();
  layer.transposed = (config.back().as_int() & 1) != 0;
  layer.weight = state[2].items()[1].as_tensor();
  layer.bias = state[2].items()[2].as_tensor();
  return absl::OkStatus();
}

absl::StatusOr<PackedLayer> read_state(const ir::Object& object) {
  const absl::Span<const Value> state = object.slots[0].items();
  PackedLayer layer;
  if (object.type->name != SCONCE_PACKED_LINEAR) {
    SCONCE_RETURN_IF_ERROR(read_convolution(state, layer));
  } else if (state.size() == 2) {
    layer.weight = state[0].as_tensor();
    layer.bias = state[1].as_tensor();
  }
  if (!layer.weight.defined() || layer.weight.is_sparse()) return damaged();
  SCONCE_REQUIRE(layer.weight.dim() == layer.rank + 2, "the layer's weight must have ",
                 layer.rank + 2, " dimensions, but it is ", layer.weight);
  SCONCE_REQUIRE(
      !layer.bias.defined() || (layer.bias.dtype() == DType::kFloat32 && !layer.bias.is_sparse()),
      "the layer's bias must be float32, but it is ", layer.bias);
  return layer;
}

Value write_state(const PackedLayer& layer) {
  if (layer.rank == 0) return Value::tuple({layer.weight, layer.bias});
  std::vector<Value> config = {layer.rank};
  config.insert(config.end(), layer.settings.begin(), layer.settings.end());
  config.insert(config.end(), {layer.groups, layer.transposed ? 1 : 0});
  const ir::TypePtr optional_tensor = ir::optional_of(ir::simple_type(ir::TypeKind::kTensor));
  return Value::tuple({kConvolutionForm, ir::make_list(ir::TypeKind::kInt, std::move(config)),
                       ir::make_list(optional_tensor, {Value(), layer.weight, layer.bias})});
}

// Left out if all are 0, which spares the kernels a pass over the input.
absl::StatusOr<Tensor> unless_zeros(Context& context, const Tensor& zero_points) {
  if (zero_points.is_meta()) return zero_points;
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::read(context, zero_points, DType::kInt64));
  const auto* values = host.data<int64_t>();
  const auto [min, max] = std::minmax_element(values, values + host.numel());
  if (host.numel() == 0 || (*min == 0 && *max == 0)) return Tensor();
  SCONCE_REQUIRE(*min >= INT8_MIN && *max <= INT8_MAX,
                 "a zero point of the weight is out of range");
  return zero_points;
}

absl::Status set_parameters(Context& context, const PackedLayer& layer,
                            prim::IntegerWeights& weights) {
  const Encoding& encoding = *encoding_of(layer.weight);
  const Device device = layer.weight.device();
  if (encoding.axis < 0) {
    SCONCE_ASSIGN_OR_RETURN(weights.scales,
                            prim::full(context, {1}, encoding.scale, DType::kFloat32, device));
    SCONCE_ASSIGN_OR_RETURN(weights.zero_points,
                            prim::full(context, {1}, encoding.zero_point, DType::kInt64, device));
    return absl::OkStatus();
  }
  SCONCE_REQUIRE(
      encoding.axis == (layer.transposed ? 1 : 0) && is_integer(encoding.parts[1].dtype()),
      "the weight must be quantized as a whole or per output channel, with whole zero points");
  // The weight of a transposed convolution has the output channels of only one group.
  const int64_t repeats = layer.transposed ? std::max<int64_t>(layer.groups, 1) : 1;
  const Tensor* part = encoding.parts.data();
  for (Tensor* table : {&weights.scales, &weights.zero_points}) {
    SCONCE_ASSIGN_OR_RETURN(*table, prim::expand(context, *part++, {repeats, -1}));
    SCONCE_ASSIGN_OR_RETURN(*table, prim::reshape(context, *table, {table->numel()}));
  }
  return absl::OkStatus();
}

absl::StatusOr<prim::PackedWeights> pack(Context& context, const PackedLayer& layer) {
  prim::IntegerWeights weights = {
      .bias = layer.bias, .groups = layer.groups, .transposed = layer.transposed};
  SCONCE_ASSIGN_OR_RETURN(weights.values, integers_of(context, layer.weight));
  SCONCE_RETURN_IF_ERROR(set_parameters(context, layer, weights));
  if (layer.weight.dtype() == DType::kQUInt8) {
    SCONCE_ASSIGN_OR_RETURN(
        weights.values,
        prim::evaluate(context, (Expr(weights.values) - kSignShift).to(DType::kInt8)));
    SCONCE_ASSIGN_OR_RETURN(weights.zero_points,
                            prim::evaluate(context, Expr(weights.zero_points) - kSignShift));
  }
  SCONCE_ASSIGN_OR_RETURN(weights.zero_points, unless_zeros(context, weights.zero_points));
  return prim::pack_weights(context, weights);
}

absl::StatusOr<PackedLayer> prepare(Context& context, ir::Object& object) {
  SCONCE_ASSIGN_OR_RETURN(PackedLayer layer, read_state(object));
  if (layer.is_float16() && layer.rank == 0) {
    SCONCE_ASSIGN_OR_RETURN(layer.weight, round_to_float16(context, layer.weight));
    object.slots[0] = write_state(layer);
  } else {
    SCONCE_ASSIGN_OR_RETURN(layer.packed, pack(context, layer));
  }
  const auto& [values, sums, zero_points, scales, bias] = layer.packed;
  add_packed_slot(object, Value::tuple({values, sums, zero_points, scales, bias}));
  return layer;
}

absl::StatusOr<Tensor> run_integers(Context& context, const PackedLayer& layer, const Tensor& x,
                                    const prim::IntegerLayer& how, DType dtype) {
  SCONCE_REQUIRE(!layer.is_float16(),
                 "the layer has float16 weights, which only the fp16 operators take");
  const Ints sizes = layer.weight.sizes();
  if (layer.rank == 0) return prim::quantized_linear(context, x, layer.packed, sizes, how, dtype);
  const prim::ConvolutionOptions options = {
      layer.setting(Setting::kStride),
      layer.setting(Setting::kPadding),
      layer.setting(Setting::kDilation),
      layer.transposed ? layer.setting(Setting::kOutputPadding) : Ints(),
      layer.groups,
      layer.transposed};
  return prim::quantized_convolution(context, x, layer.packed, sizes, options, how, dtype);
}

// The kernels take and give unsigned bytes, so qint8 is shifted on the way.
absl::StatusOr<Tensor> flip_sign(Context& context, const Tensor& bytes, DType dtype) {
  if (bytes.dtype() == dtype) return bytes;
  const int64_t shift = dtype == DType::kUInt8 ? kSignShift : -kSignShift;
  return prim::evaluate(context, (Expr(bytes) + shift).computed_in(DType::kFloat32).to(dtype));
}

Quantization as_unsigned(const Quantization& quantization, DType dtype) {
  const uint64_t shift = dtype == DType::kQInt8 ? kSignShift : 0;
  return {quantization.scale, static_cast<int64_t>(quantization.zero_point + shift)};
}

absl::StatusOr<Tensor> run_quantized(Context& context, const PackedLayer& layer, const Tensor& x,
                                     prim::IntegerLayer how, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(context, x));
  SCONCE_REQUIRE(x.dtype() == DType::kQUInt8 || x.dtype() == DType::kQInt8,
                 "the input must be quint8 or qint8, but it is ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor bytes, flip_sign(context, input.integers, DType::kUInt8));
  how.input = as_unsigned(input.scheme, x.dtype());
  return run_integers(context, layer, bytes, how, dtype);
}

}  // namespace

absl::Status prepare_quantized_layer(Context& context, ir::Object& object) {
  if (object.slots.size() != 1) return absl::OkStatus();
  if (object.type->name == SCONCE_PACKED_SPARSE) return prepare_block_sparse(context, object);
  if (!is_layer(object)) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, prepare(context, object));
  if (layer.weight.dtype() == DType::kQInt8 && !layer.transposed)
    park_behind_packed(layer.weight, layer.groups, layer.packed);
  return absl::OkStatus();
}

void add_packed_slot(ir::Object& object, Value packed) {
  // It has the same name, and so is the same class.
  const Ref<ir::Type> type = make_ref<ir::Type>(*object.type);
  type->children.push_back(ir::simple_type(ir::TypeKind::kAny));
  type->fields.push_back({"packed"});
  object.type = type;
  object.slots.push_back(std::move(packed));
}

Value make_builtin_object(std::string_view class_name, Value state) {
  Value object = ir::make_object(ir::builtin_class(std::string(class_name)));
  object.as_object()->slots[0] = std::move(state);
  return object;
}

absl::StatusOr<absl::Span<const Value>> state_of(const Value& object, std::string_view class_name) {
  const ir::Object* found = object.as_object();
  SCONCE_REQUIRE(found != nullptr && found->type->name == class_name && !found->slots.empty(),
                 "expected an object of ", class_name);
  return found->slots[0].items();
}

absl::StatusOr<Value> pack_layer(Context& context, const PackedLayer& layer) {
  Value object = make_builtin_object(layer.rank == 0   ? SCONCE_PACKED_LINEAR
                                     : layer.rank == 2 ? SCONCE_PACKED_CONV2D
                                                       : SCONCE_PACKED_CONV3D,
                                     write_state(layer));
  SCONCE_RETURN_IF_ERROR(prepare(context, *object.as_object()).status());
  return object;
}

absl::StatusOr<PackedLayer> layer_of(Context& context, const Value& object) {
  const ir::Object* found = object.as_object();
  SCONCE_REQUIRE(
      found != nullptr && is_layer(*found),
      "expected the packed parameters of a quantized layer, as a prepack operator gives them");
  SCONCE_ASSIGN_OR_RETURN(PackedLayer layer, read_state(*found));
  if (found->slots.size() == 1) {  // It is no part of a loaded module, and may be shared.
    SCONCE_ASSIGN_OR_RETURN(const Value copy, pack_layer(context, layer));
    return layer_of(context, copy);
  }
  const absl::Span<const Value> parts = found->slots[1].items();
  if (parts.size() != 5) return damaged();
  layer.packed = {parts[0].as_tensor(), parts[1].as_tensor(), parts[2].as_tensor(),
                  parts[3].as_tensor(), parts[4].as_tensor()};
  return layer;
}

absl::StatusOr<Tensor> run_static(Context& context, const PackedLayer& layer, const Tensor& x,
                                  Quantization output, bool relu) {
  const prim::IntegerLayer how = {.output = as_unsigned(output, x.dtype()), .relu = relu};
  SCONCE_ASSIGN_OR_RETURN(Tensor y, run_quantized(context, layer, x, how, DType::kUInt8));
  SCONCE_ASSIGN_OR_RETURN(y, flip_sign(context, y, integer_dtype(x.dtype())));
  return put_together(context, y, {output, x.dtype()});
}

absl::StatusOr<Tensor> run_to_floats(Context& context, const PackedLayer& layer, const Tensor& x,
                                     bool relu) {
  return run_quantized(context, layer, x, {.relu = relu}, DType::kFloat32);
}

absl::StatusOr<Tensor> run_dynamic(Context& context, const PackedLayer& layer, const Tensor& x,
                                   bool reduces_range, bool relu) {
  SCONCE_REQUIRE(x.dtype() == DType::kFloat32, "a dynamically quantized layer takes float32, not ",
                 x);
  if (!layer.is_float16()) {
    return run_integers(context, layer, x, {.reduces_range = reduces_range, .relu = relu},
                        x.dtype());
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor y, prim::linear(context, x, layer.weight, layer.bias));
  if (relu) SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, prim::maximum(y, 0), y));
  return y;
}

absl::StatusOr<Tensor> round_to_float16(Context& context, const Tensor& weight) {
  constexpr double kLargest = 65504;
  SCONCE_REQUIRE(is_floating(weight.dtype()), "the weight must be floating, but it is ", weight);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor halves,
      prim::evaluate(context, prim::clamp(weight, -kLargest, kLargest).to(DType::kFloat16)));
  return prim::to_dtype(context, halves, DType::kFloat32);
}

absl::StatusOr<Value> pack_plain_weight(Context& context, const Tensor& integers,
                                        Quantization quantization, const Tensor& bias) {
  SCONCE_REQUIRE(integers.defined() && integers.dtype() == DType::kInt8,
                 "the weight must be int8, but it is ", Value(integers));
  SCONCE_ASSIGN_OR_RETURN(const Tensor weight,
                          put_together(context, integers, {quantization, DType::kQInt8}));
  return pack_layer(context, {weight, bias});
}

}  // namespace sconce::ops
