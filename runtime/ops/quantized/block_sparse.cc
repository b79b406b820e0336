#include "sconce/runtime/ops/quantized/block_sparse.h"

#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/ops/quantized/packed_layer.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

using State = absl::Span<const Value>;

enum Part : uint8_t {
  kVersion,
  kBias,
  kBlockRows,
  kBlockColumns,
  kScales,
  kZeroPoints,
  kIsPerTensor,
  kRowStarts,
  kColumnOfBlock,
  kValues,
  kRows,
  kColumns,
  kParts
};

absl::Status damaged() {
  return data_loss("the packed parameters of a block-sparse layer are damaged");
}

// Narrow ones are stored as signed, but are unsigned.
absl::StatusOr<Tensor> read_indices(Context& context, const Tensor& stored) {
  const int64_t mask =
      element_size(stored.dtype()) < 4 ? (1 << 8 * element_size(stored.dtype())) - 1 : INT32_MAX;
  SCONCE_ASSIGN_OR_RETURN(Tensor indices, prim::to_dtype(context, stored, DType::kInt64));
  SCONCE_ASSIGN_OR_RETURN(indices, prim::evaluate(context, Expr(indices) & mask));
  return prim::read(context, indices);
}

// A block that is left out holds zeros, which are its rows' zero points.
absl::Status fill_weight(Context& context, State state, const Tensor& weight) {
  constexpr int kSignShift = 128;
  SCONCE_ASSIGN_OR_RETURN(const Tensor starts,
                          read_indices(context, state[kRowStarts].as_tensor()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor places,
                          read_indices(context, state[kColumnOfBlock].as_tensor()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values,
                          prim::read(context, state[kValues].as_tensor(), DType::kInt64));
  SCONCE_ASSIGN_OR_RETURN(const Tensor zeros,
                          prim::read(context, state[kZeroPoints].as_tensor(), DType::kInt8));
  const int64_t height = state[kBlockRows].as_int();
  const int64_t width = state[kBlockColumns].as_int();
  const int64_t rows = weight.size(0);
  const int64_t columns = weight.size(1);
  const int shift = state[kValues].as_tensor().dtype() == DType::kUInt8 ? kSignShift : 0;
  if (starts.numel() <= (rows + height - 1) / height ||
      values.numel() / height / width < places.numel())
    return damaged();
  for (int64_t row = 0; row < rows; ++row) {
    int8_t* const out = weight.data<int8_t>() + row * columns;
    std::fill_n(out, columns, zeros.data<const int8_t>()[state[kIsPerTensor].as_bool() ? 0 : row]);
    const int64_t* const range = starts.data<const int64_t>() + row / height;
    if (range[1] > places.numel() || range[1] - range[0] > columns) return damaged();
    for (int64_t block = range[0]; block < range[1]; ++block) {
      const int64_t first = places.data<const int64_t>()[block] * width;
      const int64_t* const in =
          values.data<const int64_t>() + (block * height + row % height) * width;
      for (int64_t i = 0; i < width && first + i < columns; ++i)
        out[first + i] = static_cast<int8_t>(in[i] - shift);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Encoding> encoding_in(Context& context, State state) {
  const Tensor& scales = state[kScales].as_tensor();
  const Tensor& zero_points = state[kZeroPoints].as_tensor();
  const int64_t count = state[kIsPerTensor].as_bool() ? 1 : state[kRows].as_int();
  if (scales.numel() != count || zero_points.numel() != count) return damaged();
  Encoding encoding;
  if (scales.is_meta()) return encoding;
  if (state[kIsPerTensor].as_bool()) {
    SCONCE_ASSIGN_OR_RETURN(const Scalar scale, prim::item(context, scales));
    SCONCE_ASSIGN_OR_RETURN(const Scalar zero_point, prim::item(context, zero_points));
    encoding.scale = scale.to_double();
    encoding.zero_point = zero_point.to_int();
    return encoding;
  }
  encoding.axis = 0;
  SCONCE_ASSIGN_OR_RETURN(encoding.parts.emplace_back(),
                          prim::to_dtype(context, scales, DType::kFloat64));
  SCONCE_ASSIGN_OR_RETURN(encoding.parts.emplace_back(),
                          prim::to_dtype(context, zero_points, DType::kInt64));
  return encoding;
}

absl::StatusOr<PackedLayer> dense_form(Context& context, State state) {
  constexpr int64_t kLargestBlock = 1 << 16;
  if (state.size() == 3) return PackedLayer{state[0].as_tensor(), state[1].as_tensor()};
  const auto is_plain = [&](Part part) {
    return state[part].is_tensor() && encoding_of(state[part].as_tensor()) == nullptr;
  };
  const auto is_extent = [&](Part part) {
    return state[part].as_int() > 0 && state[part].as_int() <= kLargestBlock;
  };
  if (state.size() != kParts || !is_extent(kBlockRows) || !is_extent(kBlockColumns) ||
      !std::ranges::all_of(std::array{kScales, kZeroPoints, kRowStarts, kColumnOfBlock, kValues},
                           is_plain)) {
    return damaged();
  }
  SCONCE_ASSIGN_OR_RETURN(const Encoding encoding, encoding_in(context, state));
  const Device device = state[kValues].as_tensor().device();
  const Shape sizes = {state[kRows].as_int(), state[kColumns].as_int()};
  SCONCE_ASSIGN_OR_RETURN(Tensor weight, device.is_meta()
                                             ? prim::empty(context, sizes, DType::kInt8, device)
                                             : Tensor::empty(sizes, DType::kInt8));
  if (!device.is_meta()) SCONCE_RETURN_IF_ERROR(fill_weight(context, state, weight));
  SCONCE_ASSIGN_OR_RETURN(weight, prim::to_device(context, weight, device));
  SCONCE_ASSIGN_OR_RETURN(weight, put_together(context, weight, DType::kQInt8, encoding));
  return PackedLayer{weight, state[kBias].as_tensor()};
}

absl::StatusOr<PackedLayer> layer_in(Context& context, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const State state, state_of(object, SCONCE_PACKED_SPARSE));
  const std::vector<Value>& slots = object.as_object()->slots;
  if (slots.size() > 1) return layer_of(context, slots[1]);
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, dense_form(context, state));
  SCONCE_ASSIGN_OR_RETURN(const Value dense, pack_layer(context, layer));
  return layer_of(context, dense);
}

absl::StatusOr<Value> prepack(Context& context, const AnyTensor& weight,
                              const std::optional<Tensor>& bias, int64_t block_rows,
                              int64_t block_columns) {
  SCONCE_RETURN_IF_ERROR(quantization_of(weight).status());
  Value object = make_builtin_object(
      SCONCE_PACKED_SPARSE,
      Value::tuple({Tensor(weight), bias.value_or(Tensor()),
                    ir::make_list(ir::TypeKind::kInt, {block_rows, block_columns})}));
  SCONCE_RETURN_IF_ERROR(prepare_block_sparse(context, *object.as_object()));
  return object;
}

absl::Status unpack(const Call& call) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_in(call.context, *call.arguments[0]));
  const State state = call.arguments[0]->as_object()->slots[0].items();
  call.results[0] = layer.weight;
  call.results[1] = layer.bias;
  call.results[2] =
      state.size() == kParts
          ? ir::make_list(ir::TypeKind::kInt, {state[kBlockRows], state[kBlockColumns]})
          : state[2];
  return absl::OkStatus();
}

template <bool kRelu>
absl::StatusOr<Tensor> linear(Context& context, const AnyTensor& x, const Value& object,
                              double scale, int64_t zero_point) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_in(context, object));
  return run_static(context, layer, x, {scale, zero_point}, kRelu);
}

template <bool kRelu>
absl::StatusOr<Tensor> dynamic(Context& context, const Tensor& x, const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, layer_in(context, object));
  return run_dynamic(context, layer, x, false, kRelu);
}

#define SCONCE_LAYER "(Tensor X, " SCONCE_PACKED_SPARSE " W_prepack"
#define SCONCE_OUTPUT ", float Y_scale_i, int Y_zero_point_i"

constexpr OpDef kOps[] = {
    define_op<prepack>("sparse::qlinear_prepack(Tensor W, Tensor? B, int out_features_block_size, "
                       "int in_features_block_size) -> " SCONCE_PACKED_SPARSE),
    define_op<unpack>("sparse::qlinear_unpack(" SCONCE_PACKED_SPARSE
                      " W_prepack) -> (Tensor W_origin, Tensor? B_origin, int[] block_pattern)"),
    define_op<linear<false>>("sparse::qlinear" SCONCE_LAYER SCONCE_OUTPUT ") -> Tensor"),
    define_op<linear<true>>("sparse::qlinear_relu" SCONCE_LAYER SCONCE_OUTPUT ") -> Tensor"),
    define_op<dynamic<false>>("sparse::qlinear_dynamic" SCONCE_LAYER ") -> Tensor"),
    define_op<dynamic<true>>("sparse::qlinear_relu_dynamic" SCONCE_LAYER ") -> Tensor"),
};

}  // namespace

absl::Status prepare_block_sparse(Context& context, ir::Object& object) {
  SCONCE_ASSIGN_OR_RETURN(const PackedLayer layer, dense_form(context, object.slots[0].items()));
  SCONCE_ASSIGN_OR_RETURN(Value dense, pack_layer(context, layer));
  add_packed_slot(object, std::move(dense));
  return absl::OkStatus();
}

OpDefs quantized_block_sparse_ops() { return kOps; }

}  // namespace sconce::ops
