#include "sconce/devices/plan/layout.h"

#include <algorithm>
#include <functional>

#include "sconce/devices/cpu/plan/passes.h"

namespace sconce::cpu::plan {
namespace {

// With so few, as in an image, a layer reads its input where it lies.
constexpr int64_t kMostChannelsInPlace = 4;

bool needs_transposed_input(const Graph& graph, const Node& node) {
  if (!is_layer_convolution(graph, node)) return false;
  const View& x = node.inputs[0];
  return x.sizes[1] > kMostChannelsInPlace && x.strides[1] != 1;
}

void transpose_layer_inputs(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, std::bind_front(needs_transposed_input, std::cref(graph))))
    return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (needs_transposed_input(graph, node)) {
      View& x = node.inputs[0];
      graph.nodes.push_back(copy_node(x, add_channels_last(graph, x), node.origin));
      x = graph.nodes.back().outputs[0];
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace

void put_channels_last(Graph& graph) {
  if (!graph.has(Primitive::kConvolution)) return;
  sconce::plan::put_channels_last(graph, {is_layer_convolution, takes_weights_of});
  transpose_layer_inputs(graph);
}

}  // namespace sconce::cpu::plan
