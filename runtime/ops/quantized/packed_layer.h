// The objects that hold the weights of quantized layers. Their states are as files store them:
//
//   linear       (weight, bias); a float32 weight stands for a float16 one
//   convolution  (3, [rank, strides..., paddings..., dilations..., output paddings..., groups,
//                flags], [None, weight, bias]); one of rank 1 is kept as one of rank 2
#ifndef SCONCE_RUNTIME_OPS_QUANTIZED_PACKED_LAYER_H_
#define SCONCE_RUNTIME_OPS_QUANTIZED_PACKED_LAYER_H_

#include <string_view>

#include "sconce/runtime/ops/quantized/quantization.h"

// The classes' names, for schemas.
#define SCONCE_PACKED_LINEAR "__torch__.torch.classes.quantized.LinearPackedParamsBase"
#define SCONCE_PACKED_SPARSE "__torch__.torch.classes.sparse.LinearPackedParamsBase"
#define SCONCE_PACKED_CONV2D "__torch__.torch.classes.quantized.Conv2dPackedParamsBase"
#define SCONCE_PACKED_CONV3D "__torch__.torch.classes.quantized.Conv3dPackedParamsBase"
#define SCONCE_PACKED_EMBEDDING "__torch__.torch.classes.quantized.EmbeddingPackedParamsBase"
#define SCONCE_PACKED_CELL "__torch__.torch.classes.rnn.CellParamsBase"

namespace sconce::ops {

// The settings that have a value for each spatial dimension, in the order of the state.
enum class Setting : uint8_t { kStride, kPadding, kDilation, kOutputPadding };

struct PackedLayer {
  Tensor weight;
  Tensor bias;                 // Optional.
  prim::PackedWeights packed;  // Absent for float16.

  // For a convolution.
  int64_t rank = 0;
  absl::InlinedVector<int64_t, 12> settings;
  int64_t groups = 1;
  bool transposed = false;

  bool is_float16() const { return !is_quantized(weight.dtype()); }
  Ints setting(Setting which) const {
    return Ints(settings).subspan(static_cast<int>(which) * rank, rank);
  }
};

Value make_builtin_object(std::string_view class_name, Value state);

// Gives a built-in object a second slot, for what is worked out from its state.
void add_packed_slot(ir::Object& object, Value packed);

// The items of the state, if `object` is of that class.
absl::StatusOr<absl::Span<const Value>> state_of(const Value& object, std::string_view class_name);

// A new object with its weights packed. `layer.packed` is ignored.
absl::StatusOr<Value> pack_layer(Context& context, const PackedLayer& layer);

// Takes the object of a linear layer or a convolution.
absl::StatusOr<PackedLayer> layer_of(Context& context, const Value& object);

// Quantized to quantized.
absl::StatusOr<Tensor> run_static(Context& context, const PackedLayer& layer, const Tensor& x,
                                  Quantization output, bool relu);
// Quantized to float32.
absl::StatusOr<Tensor> run_to_floats(Context& context, const PackedLayer& layer, const Tensor& x,
                                     bool relu);
// Float32 to float32.
absl::StatusOr<Tensor> run_dynamic(Context& context, const PackedLayer& layer, const Tensor& x,
                                   bool reduces_range, bool relu = false);

// Float32 values that float16 can hold. Larger ones saturate.
absl::StatusOr<Tensor> round_to_float16(Context& context, const Tensor& weight);

// The layer that the fbgemm_ operators of early releases describe: an int8 weight and its scheme.
absl::StatusOr<Value> pack_plain_weight(Context& context, const Tensor& integers,
                                        Quantization quantization, const Tensor& bias);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_QUANTIZED_PACKED_LAYER_H_
