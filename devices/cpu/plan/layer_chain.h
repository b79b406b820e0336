// The node that prepared layers make in a graph.
#ifndef SCONCE_DEVICES_CPU_PLAN_LAYER_CHAIN_H_
#define SCONCE_DEVICES_CPU_PLAN_LAYER_CHAIN_H_

#include <vector>

#include "sconce/devices/cpu/prepared/prepared.h"
#include "sconce/devices/plan/graph.h"

namespace sconce::cpu::plan {

using sconce::plan::copy_node;
using sconce::plan::count_of;
using sconce::plan::Graph;
using sconce::plan::has_strides;
using sconce::plan::is_laid_out_alike;
using sconce::plan::is_same_view;
using sconce::plan::Node;
using sconce::plan::Uses;
using sconce::plan::View;

struct LayerChain final : sconce::plan::Fusion {
  // The node's inputs, as in LayerOperands.
  enum Operand : uint8_t { kX, kResidual, kGate };

  absl::StatusOr<std::unique_ptr<sconce::plan::Kernel>> prepare(Context& context) const override;

  std::vector<Layer> layers;
};

// The first element of a float32 constant, or null for an undefined view.
inline const float* constant_floats(const Graph& graph, const View& view) {
  if (!view.defined()) return nullptr;
  return static_cast<const float*>(graph.buffers[view.buffer].constant->handle()) + view.offset;
}

// Empty for a primitive.
inline absl::Span<Layer> layers_of(const Node& node) {
  if (node.fusion == nullptr) return {};
  return absl::MakeSpan(static_cast<LayerChain&>(*node.fusion).layers);
}

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_LAYER_CHAIN_H_
