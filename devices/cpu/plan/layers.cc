// Finds prepared layers, and joins them to each other and to their gates.
#include <algorithm>
#include <optional>

#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::cpu::plan {
namespace {

ChannelValues constant_vector(const Graph& graph, const View& view) {
  const int64_t stride = view.strides.back();
  if (view.dtype != DType::kFloat32) return graph.elements(view, view.sizes.back(), stride);
  const float* first = constant_floats(graph, view);
  return ChannelValues(view.sizes.back(), [=](size_t c) { return first[c * stride]; });
}

Tensor constant_tensor(const Graph& graph, const View& view, Ints sizes, Ints strides) {
  return Tensor::view_of(graph.buffers[view.buffer].constant, view.dtype, sizes, strides,
                         view.offset)
      .value_or(Tensor());
}

void become_layer(const Graph& graph, Node& node, Layer layer, const View& residual) {
  if (!layer.weight.defined()) return;
  if (residual.defined()) layer.epilogue.residual = Epilogue::Residual::kBeforeActivation;
  node.inputs[LayerChain::kResidual] = residual;
  node.inputs[LayerChain::kGate] = View();
  layer.has_bfloat16_x = node.inputs[LayerChain::kX].dtype == DType::kBFloat16;
  layer.allows_winograd = graph.allows_winograd && node.exactness == Exactness::kWithinRounding;
  auto chain = std::make_shared<LayerChain>();
  chain->layers.push_back(std::move(layer));
  node.fusion = std::move(chain);
}

// Gives a one-dimensional image or weight a height of 1.
View as_two_dimensional(View view) {
  if (view.sizes.size() == 3) {
    view.sizes.insert(view.sizes.begin() + 2, 1);
    view.strides.insert(view.strides.begin() + 2, 0);
  }
  return view;
}

void convert_convolution(const Graph& graph, Node& node) {
  const prim::Convolution& parameters = *node.as<prim::Convolution>();
  const size_t rank = node.inputs[0].sizes.size() - 2;
  const View x = as_two_dimensional(node.inputs[0]);
  const View weight = as_two_dimensional(node.inputs[1]);
  const View y = as_two_dimensional(node.outputs[0]);
  if (!has_strides(y, channels_last_strides(y.sizes))) return;
  const auto axis = [&](size_t d, size_t p) -> Layer::Axis {
    return {x.sizes[d],
            y.sizes[d],
            weight.sizes[d],
            parameters.stride[p],
            parameters.dilation[p],
            parameters.padding[p]};
  };
  Layer layer = {
      .batch = x.sizes[0],
      .in_channels = x.sizes[1],
      .out_channels = y.sizes[1],
      .groups = parameters.groups,
      .height = rank == 2 ? axis(2, 0) : Layer::Axis(),
      .width = axis(3, rank - 1),
      .weight = constant_tensor(graph, weight, weight.sizes, weight.strides),
      .x_strides = {x.strides[0], x.strides[2], x.strides[3], x.sizes[1] == 1 ? 1 : x.strides[1]}};
  if (node.inputs[2].defined()) layer.epilogue.bias = constant_vector(graph, node.inputs[2]);
  become_layer(graph, node, std::move(layer), {});
}

// Whether only the last `kept` dimensions tell elements apart.
bool repeats_before(const View& view, size_t kept) {
  for (size_t d = 0; d + kept < view.sizes.size(); ++d) {
    if (view.sizes[d] != 1 && view.strides[d] != 0) return false;
  }
  return true;
}

// All dimensions but the last as evenly spaced runs of rows, innermost first: counts and strides.
std::vector<std::pair<int64_t, int64_t>> runs_of_rows(const View& view) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (size_t d = view.sizes.size() - 1; d-- > 0;) {
    if (view.sizes[d] == 1) continue;
    if (!runs.empty() && view.strides[d] == runs.back().first * runs.back().second) {
      runs.back().first *= view.sizes[d];
    } else {
      runs.emplace_back(view.sizes[d], view.strides[d]);
    }
  }
  return runs;
}

// A few rows wait for memory however the weights lie. So a large weight that must also stay as it
// is, such as a table of embeddings that is tied to the last layer, is not packed for them.
bool is_worth_a_copy(const Graph& graph, const View& weight, int64_t rows) {
  constexpr int64_t kMostRowsUnpacked = 4;
  constexpr size_t kLeastBytesUnpacked = size_t{8} << 20;
  Storage& storage = *graph.buffers[weight.buffer].constant;
  return rows > kMostRowsUnpacked || storage.size() < kLeastBytesUnpacked || storage.is_parked() ||
         can_be_replaced(storage);
}

bool is_layer_product(const Graph& graph, const Node& node) {
  if (!node.is(Primitive::kMatmul)) return false;
  const View& x = node.inputs[0];
  const View& right = node.inputs[1];
  return takes_weights_of(x.dtype) && count_of(x) > 0 && graph.is_constant(right) &&
         repeats_before(right, 2) && is_worth_a_copy(graph, right, count_of(x) / x.sizes.back());
}

void convert_product(const Graph& graph, Node& node) {
  const View& x = node.inputs[0];
  const View& right = node.inputs[1];
  const View addend = node.inputs[2];
  const View& y = node.outputs[0];
  const bool has_bias = graph.is_constant(addend) && repeats_before(addend, 1);
  const bool has_residual = addend.defined() && !has_bias;
  if (has_residual && (!is_laid_out_alike(addend, y) || addend.buffer == y.buffer)) return;
  std::vector<std::pair<int64_t, int64_t>> runs = runs_of_rows(x);
  if (runs.size() > 3) return;
  const int64_t depth = x.sizes.back();
  if (runs.empty()) runs.emplace_back(1, depth);
  while (runs.size() < 3) runs.emplace_back(1, runs.back().first * runs.back().second);
  const int64_t columns = y.sizes.back();
  Layer layer = {.batch = runs[2].first,
                 .in_channels = depth,
                 .out_channels = columns,
                 .height = {runs[1].first, runs[1].first},
                 .width = {runs[0].first, runs[0].first},
                 .weight = constant_tensor(
                     graph, right, {columns, depth, 1, 1},
                     {right.strides.back(), right.strides[right.strides.size() - 2], 1, 1}),
                 .x_strides = {runs[2].second, runs[1].second, runs[0].second,
                               depth == 1 ? 1 : x.strides.back()}};
  if (has_bias) layer.epilogue.bias = constant_vector(graph, addend);
  become_layer(graph, node, std::move(layer), has_residual ? addend : View());
}

void convert(const Graph& graph, Node& node) {
  node.is(Primitive::kMatmul) ? convert_product(graph, node) : convert_convolution(graph, node);
}

View add_float32_like(Graph& graph, const View& view) {
  return graph.add_temporary(
      DType::kFloat32, view.sizes,
      sconce::plan::is_dense(view) ? view.strides : contiguous_strides(view.sizes));
}

// Whether each pair of channels can be read as one float. An argument might be aligned for less.
bool lies_in_pairs(const Graph& graph, const View& x, size_t channel_dim) {
  for (size_t d = 0; d < x.sizes.size(); ++d) {
    if (d == channel_dim ? x.strides[d] != 1 : x.sizes[d] > 1 && x.strides[d] % 2 != 0)
      return false;
  }
  return x.offset % 2 == 0 && graph.buffers[x.buffer].is_temporary();
}

// Where a layer of 16 bits wants its x: in float32, unless it can multiply pairs of bfloat16.
View place_for_x(Graph& graph, const Node& node) {
  const View& x = node.inputs[0];
  const bool is_product = node.is(Primitive::kMatmul);
  if (!takes_bfloat16_x(x.dtype, is_product ? x.sizes.back() : node.inputs[1].sizes[1]))
    return add_float32_like(graph, x);
  if (lies_in_pairs(graph, x, is_product ? x.sizes.size() - 1 : 1)) return x;
  return graph.add_temporary(
      x.dtype, x.sizes, is_product ? contiguous_strides(x.sizes) : channels_last_strides(x.sizes));
}

// A layer sums in float32, between copies that give it what the primitive would have summed, and
// round as that would have. Returns the nodes that take the place of `node`.
std::vector<Node> convert_16_bit(Graph& graph, Node node) {
  std::vector<Node> nodes;
  Node layer = node;
  const auto move_input = [&](View& view, const View& place) {
    if (place.buffer != view.buffer) nodes.push_back(copy_node(view, place, node.origin));
    view = place;
  };
  move_input(layer.inputs[0], place_for_x(graph, node));
  View& addend = layer.inputs[2];
  if (addend.defined() && !(graph.is_constant(addend) && repeats_before(addend, 1)))
    move_input(addend, add_float32_like(graph, addend));
  layer.outputs[0] = add_float32_like(graph, node.outputs[0]);
  convert(graph, layer);
  if (layer.fusion == nullptr) return {std::move(node)};
  const Node rounding = copy_node(layer.outputs[0], node.outputs[0], node.origin);
  nodes.insert(nodes.end(), {std::move(layer), rounding});
  return nodes;
}

bool is_plain_product(const Node& node) {
  if (!node.is(Primitive::kElementwise) || node.inputs.size() != 2) return false;
  const prim::Elementwise& program = *node.as<prim::Elementwise>();
  const prim::Elementwise::Step& step = program.steps[0];
  return program.dtype == DType::kFloat32 && program.step_count == 1 &&
         step.opcode == prim::Opcode::kMultiply && step.operands[0] + step.operands[1] == 1;
}

bool is_gate_for(const View& gate, const View& x) {
  if (gate.dtype != DType::kFloat32 || gate.sizes.size() != x.sizes.size()) return false;
  Shape sizes(x.sizes.size(), 1);
  std::copy_n(x.sizes.begin(), 2, sizes.begin());
  return gate.sizes == sizes && has_strides(gate, contiguous_strides(sizes));
}

bool continues(const Layer& last, const Layer& next) {
  const int64_t line = next.width.inputs * next.in_channels;
  const auto fits = [](int64_t size, int64_t stride, int64_t dense) {
    return size == 1 || stride == dense;
  };
  return !next.is_gated && last.epilogue.residual == Epilogue::Residual::kNone &&
         last.batch == next.batch && last.height.outputs == next.height.inputs &&
         last.width.outputs == next.width.inputs && last.out_channels == next.in_channels &&
         next.x_strides.channel == 1 &&
         fits(next.width.inputs, next.x_strides.width, next.in_channels) &&
         fits(next.height.inputs, next.x_strides.height, line) &&
         fits(next.batch, next.x_strides.batch, line * next.height.inputs);
}

}  // namespace

bool can_be_replaced(Storage& storage) {
  const sconce::plan::Weight* weight = sconce::plan::Weight::of(storage);
  return weight != nullptr && weight->can_be_replaced();
}

bool is_layer_convolution(const Graph& graph, const Node& node) {
  if (!node.is(Primitive::kConvolution) || node.as<prim::Convolution>()->transposed) return false;
  const View& x = node.inputs[0];
  return takes_weights_of(x.dtype) && x.sizes.size() <= 4 && count_of(x) > 0 &&
         graph.is_constant(node.inputs[1]) &&
         (!node.inputs[2].defined() || graph.is_constant(node.inputs[2]));
}

void find_layers(Graph& graph) {
  const auto is_layer = [&graph](const Node& node) {
    return is_layer_product(graph, node) || is_layer_convolution(graph, node);
  };
  bool has_halves = false;
  for (Node& node : graph.nodes) {
    if (!is_layer(node)) continue;
    node.outputs[0].dtype == DType::kFloat32 ? convert(graph, node) : void(has_halves = true);
  }
  if (!has_halves) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.outputs[0].dtype == DType::kFloat32 || !is_layer(node)) {
      graph.nodes.push_back(std::move(node));
    } else {
      std::ranges::move(convert_16_bit(graph, std::move(node)), std::back_inserter(graph.nodes));
    }
  }
}

void fuse_gates(Graph& graph) {
  if (!graph.has(Primitive::kElementwise)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& product = graph.nodes[i];
    if (!is_plain_product(product)) continue;
    const View& gated = product.outputs[0];
    const int reader = uses.only_reader(gated);
    if (reader < 0 || !uses.can_move(product, i, reader)) continue;
    Node& node = graph.nodes[reader];
    if (layers_of(node).empty() || node.primitive != Primitive::kConvolution ||
        !is_same_view(node.inputs[LayerChain::kX], gated) ||
        node.inputs[LayerChain::kResidual].buffer == gated.buffer) {
      continue;
    }
    Layer& layer = layers_of(node)[0];
    const int gate = is_gate_for(product.inputs[0], gated) ? 0 : 1;
    const View& x = product.inputs[1 - gate];
    if (layer.groups != 1 || layer.height.taps * layer.width.taps != 1 || layer.is_gated ||
        !is_gate_for(product.inputs[gate], gated) || !is_laid_out_alike(x, gated)) {
      continue;
    }
    layer.is_gated = true;
    node.inputs[LayerChain::kX] = x;
    node.inputs[LayerChain::kGate] = product.inputs[gate];
    product.is_removed = true;
  }
  graph.erase_removed_nodes();
}

void chain_layers(Graph& graph) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& first = graph.nodes[i];
    const int reader = layers_of(first).empty() ? -1 : uses.only_reader(first.outputs[0]);
    if (reader < 0 || !uses.can_move(first, i, reader)) continue;
    Node& next = graph.nodes[reader];
    const int between = first.outputs[0].buffer;
    if (layers_of(next).size() != 1 || next.inputs[LayerChain::kX].buffer != between ||
        next.inputs[LayerChain::kResidual].buffer == between ||
        !continues(layers_of(first).back(), layers_of(next)[0]) ||
        !is_worth_chaining(layers_of(first), layers_of(next)[0])) {
      continue;
    }
    std::vector<Layer>& chain = static_cast<LayerChain&>(*first.fusion).layers;
    chain.push_back(std::move(layers_of(next)[0]));
    next.fusion = std::move(first.fusion);
    next.inputs[LayerChain::kX] = first.inputs[LayerChain::kX];
    next.inputs[LayerChain::kGate] = first.inputs[LayerChain::kGate];
    first.is_removed = true;
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::cpu::plan
