// Gives primitives a faster form of their constant weights as a last input. See dense/recurrent.cc
// and quantized/integer_winograd.h.
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/cpu/prepared/weight_cache.h"
#include "sconce/devices/cpu/quantized/integer_winograd.h"
#include "sconce/devices/prim/recurrent.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu::plan {
namespace {

constexpr int kWeight = 1;
constexpr int kBias = 2;
constexpr int64_t kMostUnitsInAGroup = 64;

// A constant as it is, and anything else as its shape, with no values.
absl::StatusOr<Tensor> stand_in_for(const Graph& graph, const View& view) {
  if (!view.defined()) return Tensor();
  if (!graph.is_constant(view)) {
    return Tensor::view_of(Storage::wrap(nullptr, graph.buffers[view.buffer].bytes), view.dtype,
                           view.sizes, contiguous_strides(view.sizes), 0);
  }
  return view.in(graph.buffers[view.buffer].constant);
}

void add_input(Graph& graph, Node& node, const prepared::PackedWeights& packed, DType dtype,
               int64_t count) {
  const size_t bytes = count * element_size(dtype);
  graph.buffers.push_back({bytes, Storage::wrap(const_cast<float*>(packed.get()), bytes, packed)});
  node.inputs.push_back({static_cast<int>(graph.buffers.size() - 1), dtype, {count}, {1}});
}

absl::Status pack_recurrent(Graph& graph, Node& node, Backend& backend) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Tensor> weights;
  for (const View& view : node.inputs) {
    const size_t role = inputs.size() % prim::Recurrent::kInputsPerPass;
    const absl::StatusOr<Tensor> input = stand_in_for(graph, view);
    if (!input.ok()) return absl::OkStatus();
    inputs.push_back(*input);
    if (role != kWeight && role != kBias) continue;
    if (view.defined() && !graph.is_constant(view)) return absl::OkStatus();
    weights.push_back(*input);
  }
  for (const View& view : node.outputs) {
    SCONCE_ASSIGN_OR_RETURN(outputs.emplace_back(), stand_in_for(graph, view));
  }
  const int64_t floats =
      std::ssize(weights) / 2 * (weights[0].size(1) + 1) *
      (weights[0].size(0) + gate_count(node.as<prim::Recurrent>()->cell) * kMostUnitsInAGroup);
  const auto fill = [&](float* to) {
    Context context;
    const Interruption::Scope kept_whole(nullptr);
    outputs.push_back(Tensor::from_blob(to, {floats}));
    return backend.run(context, 0, node.launch(inputs, outputs));
  };
  const prepared::Packing packing = {prepared::Packing::Kind::kRecurrent, active_isa(), floats,
                                     static_cast<int64_t>(node.as<prim::Recurrent>()->cell),
                                     weights};
  SCONCE_ASSIGN_OR_RETURN(const prepared::PackedWeights packed,
                          prepared::packed_weights({.weight = weights[0]}, packing, fill));
  add_input(graph, node, packed, DType::kFloat32, floats);
  return absl::OkStatus();
}

absl::Status transform_integers(Graph& graph, Node& node) {
  const View& weights = node.inputs[kIntegerWeightsInput];
  if (!graph.is_constant(weights) || node.inputs[kWeightZeroPointsInput].defined() ||
      !suits_integer_winograd(*node.as<prim::QuantizedConvolution>(), node.inputs[0].sizes,
                              node.outputs[0].sizes)) {
    return absl::OkStatus();
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, stand_in_for(graph, weights));
  const int64_t count = transformed_weight_count(values);
  SCONCE_ASSIGN_OR_RETURN(
      const prepared::PackedWeights packed,
      prepared::packed_weights({.weight = values},
                               {prepared::Packing::Kind::kIntegerWinograd, Isa::kPortable, count},
                               [&values](float* to) {
                                 transform_integer_weights(values, to);
                                 return absl::OkStatus();
                               }));
  add_input(graph, node, packed, DType::kInt32, count);
  return absl::OkStatus();
}

}  // namespace

absl::Status add_extra_weights(Graph& graph, Backend& backend) {
  for (Node& node : graph.nodes) {
    if (node.is(Primitive::kRecurrent) && node.outputs[0].dtype == DType::kFloat32) {
      SCONCE_RETURN_IF_ERROR(pack_recurrent(graph, node, backend));
    } else if (node.is(Primitive::kQuantizedConvolution)) {
      SCONCE_RETURN_IF_ERROR(transform_integers(graph, node));
    }
  }
  return absl::OkStatus();
}

}  // namespace sconce::cpu::plan
