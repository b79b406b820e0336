#include "sconce/devices/cpu/plan/compile.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/plan/executor.h"
#include "sconce/devices/status.h"

namespace sconce::cpu::plan {
namespace {

// Winograd's weights are up to four times the size of the originals, which have to stay. The layers
// with the most pixels gain the most for each byte, so they are served first.
void ration_winograd(Graph& graph, ThreadPool* pool) {
  constexpr int64_t kMostBytes = int64_t{96} << 20;
  std::vector<std::pair<Layer*, size_t>> layers;  // With their places, which settle ties.
  int64_t most_needed = 0;
  for (const Node& node : graph.nodes) {
    for (Layer& layer : layers_of(node)) {
      if (layer.height.taps == 1 || layer.groups > 1) continue;
      layers.emplace_back(&layer, layers.size());
      most_needed += 4 * layer.weight.numel() * int64_t{sizeof(float)};
    }
  }
  if (most_needed <= kMostBytes) return;
  const auto pixels_of = [](const Layer* layer) {
    return layer->height.outputs * layer->width.outputs;
  };
  std::ranges::sort(layers, std::greater(), [&](const auto& entry) {
    return std::pair(pixels_of(entry.first), entry.second);
  });
  int64_t left = kMostBytes;
  for (const auto& [layer, place] : layers) {
    const int64_t bytes = winograd_bytes(*layer, pool);
    layer->allows_winograd &= bytes <= left;
    left -= bytes <= left ? bytes : 0;
  }
}

void grant_permissions(Graph& graph, bool allows_bfloat16) {
  absl::flat_hash_set<const Storage*> read_as_they_are;
  for (const Node& node : graph.nodes) {
    for (const View& input : node.inputs) {
      if (graph.is_constant(input))
        read_as_they_are.insert(graph.buffers[input.buffer].constant.get());
    }
  }
  for (const Node& node : graph.nodes) {
    for (Layer& layer : layers_of(node)) {
      Storage& weight = *layer.weight.storage();
      layer.allows_bfloat16 = allows_bfloat16 && has_bfloat16_products();
      layer.may_park_weight = !read_as_they_are.contains(&weight) && can_be_replaced(weight);
    }
  }
}

// Its inputs are all constants, and its output is the one external.
Recording recording_of(const Launch& launch) {
  Recording recording = {.steps = {Recording::Step::of(launch)}, .allows_winograd = false};
  const auto view_of = [&recording](const Tensor& x, bool is_output) -> View {
    if (!x.defined()) return {};
    const Ref<Storage> source(&x.storage()->source());
    recording.buffers.push_back({source->size(), is_output ? nullptr : source, is_output ? 0 : -1});
    return View::of(x, static_cast<int>(recording.buffers.size() - 1));
  };
  for (const Tensor& input : launch.inputs)
    recording.steps[0].inputs.push_back(view_of(input, false));
  recording.steps[0].outputs = {view_of(launch.outputs[0], true)};
  return recording;
}

absl::Status run_once(Backend& backend, Context& context, const Graph& graph, void* output) {
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<Executable> executable,
                          make_executable(backend, context, graph));
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> arena,
                          Storage::allocate(host_memory(), Device(), executable->arena_bytes()));
  int origin = 0;
  return executable->run(context, {output}, arena->handle(), nullptr, origin);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> compile(Backend& backend, Context& context,
                                                    const Recording& recording) {
  namespace generic = sconce::plan;
  Graph graph(recording);
  // Joining elementwise steps can spell out an activation, so epilogues get a second turn.
  for (const auto pass :
       {generic::separate_overwrites, generic::remove_unread_results, fold_padding,
        generic::fuse_attention, put_channels_last, generic::skip_plain_copies, find_layers,
        fuse_epilogues, fuse_gates, generic::fuse_elementwise, fuse_epilogues, chain_layers}) {
    pass(graph);
  }
  SCONCE_RETURN_IF_ERROR(add_extra_weights(graph, backend));
  ration_winograd(graph, context.threads);
  grant_permissions(graph, context.allows_bfloat16);
  if (recording.allows_bands) find_bands(graph, backend);
  return make_executable(backend, context, graph);
}

std::optional<absl::Status> run_packed(Backend& backend, Context& context, const Launch& launch) {
  Graph graph(recording_of(launch));
  put_channels_last(graph);
  find_layers(graph);
  const auto is_layer = [](const Node& node) { return node.fusion != nullptr; };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_layer)) return std::nullopt;
  return run_once(backend, context, graph, launch.outputs[0].storage()->handle());
}

}  // namespace sconce::cpu::plan
