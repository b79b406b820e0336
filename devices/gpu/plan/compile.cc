#include "sconce/devices/gpu/plan/compile.h"

#include <algorithm>

#include "sconce/devices/gpu/plan/passes.h"
#include "sconce/devices/gpu/plan/replay.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/plan/executor.h"
#include "sconce/devices/plan/layout.h"
#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

void spell_out_batch_norms(Graph& graph) {
  for (Node& node : graph.nodes) {
    const prim::Normalize* normalize = node.as<prim::Normalize>();
    if (normalize == nullptr || normalize->kind != prim::Normalize::kChannels) continue;
    node.set(channel_program(*normalize, node.inputs[0].dtype, node.inputs[1].defined(),
                             node.inputs[2].defined()));
    std::erase_if(node.inputs, [](const View& view) { return !view.defined(); });
    node.outputs.resize(1);
    for (View& vector : absl::MakeSpan(node.inputs).subspan(1)) {
      vector.sizes = channel_shape(node.inputs[0].sizes);
      vector.strides = contiguous_strides(vector.sizes);
    }
  }
}

// Tensor cores read channels innermost, and cuDNN would otherwise transpose around every layer.
void lay_out_for_tensor_cores(Graph& graph, Gpu& gpu) {
  const auto has_layers_of = [&gpu](DType dtype) {
    return dtype == DType::kFloat32 ? gpu.allows_tf32()
                                    : is_floating(dtype) && element_size(dtype) == 2;
  };
  const auto is_layer = [&](const Graph&, const Node& node) {
    return node.is(Primitive::kConvolution) && has_layers_of(node.outputs[0].dtype) &&
           plan::count_of(node.outputs[0]) > 0;
  };
  const auto goes_to_library = [&](const Node& node) {
    if (!is_layer(graph, node) ||
        !suits_library(*node.as<prim::Convolution>(), node.inputs[1].sizes))
      return false;
    return gpu.can_convolve({node.outputs[0].dtype, true, {1}, {1}, {1}, {1}, {0}, {1}});
  };
  if (std::ranges::any_of(graph.nodes, goes_to_library))
    plan::put_channels_last(graph, {is_layer, has_layers_of});
}

// `to` with its dimensions in the order in which `result` has those of `from`, if it has them.
std::optional<View> permuted_like(const View& result, const View& from, View to) {
  const Shape strides = std::exchange(to.strides, Shape(result.sizes.size(), 1));
  to.sizes = result.sizes;
  for (size_t d = 0; d < result.sizes.size(); ++d) {
    if (result.sizes[d] == 1) continue;
    size_t same = 0;
    while (same < from.sizes.size() &&
           (from.sizes[same] != result.sizes[d] || from.strides[same] != result.strides[d]))
      ++same;
    if (same == from.sizes.size()) return std::nullopt;
    to.strides[d] = strides[same];
  }
  return to;
}

// Models put the heads side by side afterwards, and the kernel can write them so at once.
void write_attention_in_place_of_copies(Graph& graph) {
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    const int reader = node.is(Primitive::kAttention) ? uses.only_reader(node.outputs[0]) : -1;
    if (reader < 0 || !graph.nodes[reader].is(Primitive::kCopy)) continue;
    Node& copy = graph.nodes[reader];
    const View& from = copy.inputs[0];
    const View& to = copy.outputs[0];
    if (!graph.fills_buffer(from) || !uses.is_value(to) || to.dtype != node.outputs[0].dtype ||
        to.dtype != from.dtype || to.sizes != from.sizes)
      continue;
    if (std::optional<View> target = permuted_like(node.outputs[0], from, to)) {
      node.outputs[0] = *std::move(target);
      copy.is_removed = true;
    }
  }
  graph.erase_removed_nodes();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile_plan(Backend& backend, Gpu& gpu,
                                                         Context& context,
                                                         const Recording& recording) {
  Graph graph(recording);
  plan::separate_overwrites(graph);
  plan::remove_unread_results(graph);
  plan::fuse_attention(graph);
  lay_out_for_tensor_cores(graph, gpu);
  plan::skip_plain_copies(graph);
  write_attention_in_place_of_copies(graph);
  fold_batch_norms(graph, gpu);
  lay_out_weights(graph, gpu);
  spell_out_batch_norms(graph);
  fuse_epilogues(graph, gpu, Programs::kKnownToLibraries);  // Before they are joined to others.
  plan::fuse_elementwise(graph);
  fuse_epilogues(graph, gpu, Programs::kAny);
  stack_sibling_products(graph, gpu);
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<Executable> executable,
                          plan::make_executable(backend, context, graph));
  return executable == nullptr ? nullptr : with_replay(gpu, graph, std::move(executable));
}

}  // namespace sconce::gpu
