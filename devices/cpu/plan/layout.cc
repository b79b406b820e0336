#include <algorithm>
#include <optional>
#include <set>

#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::cpu::plan {
namespace {

// With so few, as in an image, a layer reads its input where it lies.
constexpr int64_t kMostChannelsInPlace = 4;

// A buffer of [images, channels, positions] that is to hold [images, positions, channels].
struct Transposition {
  int64_t channels;
  int64_t positions;
  DType dtype;

  // The same elements afterwards, unless a dimension of the view runs across two of the three.
  std::optional<View> apply(View view) const {
    if (view.dtype != dtype) return std::nullopt;
    const int64_t image = channels * positions;
    int64_t last_position = view.offset % positions;
    int64_t last_channel = view.offset / positions % channels;
    view.offset = view.offset / image * image + last_position * channels + last_channel;
    for (size_t d = 0; d < view.sizes.size(); ++d) {
      int64_t& stride = view.strides[d];
      if (view.sizes[d] == 1 || stride % image == 0) continue;
      if (stride % positions == 0) {
        stride /= positions;
        last_channel += (view.sizes[d] - 1) * stride;
      } else {
        last_position += (view.sizes[d] - 1) * stride;
        stride *= channels;
      }
    }
    if (last_position >= positions || last_channel >= channels) return std::nullopt;
    return view;
  }
};

bool is_channels_last(const View& view) {
  return view.sizes.size() > 2 && has_strides(view, channels_last_strides(view.sizes));
}

bool normalizes_channels(const Node& node) {
  if (!node.is(Primitive::kNormalize)) return false;
  const prim::Normalize::Kind kind = node.as<prim::Normalize>()->kind;
  return kind == prim::Normalize::kChannels || kind == prim::Normalize::kGroups;
}

bool writes_any_strides(const Node& node) {
  return node.is(Primitive::kCopy) || node.is(Primitive::kFill) || node.is(Primitive::kElementwise);
}

bool writes_either_layout(const Node& node) {
  const bool gives_indices = node.outputs.size() > 1 && node.outputs[1].defined();
  return (node.is(Primitive::kPool) && !gives_indices) || node.is(Primitive::kResample) ||
         normalizes_channels(node);
}

bool reads_any_strides(const Node& node) {
  using enum Primitive;
  constexpr Primitive kAny[] = {kCopy,      kElementwise, kReduce,      kGather,
                                kScatter,   kMatmul,      kConvolution, kAttention,
                                kRecurrent, kPool,        kResample,    kGridSample};
  return std::count(std::begin(kAny), std::end(kAny), node.primitive) > 0;
}

View add_channels_last(Graph& graph, const View& like) {
  return graph.add_temporary(like.dtype, like.sizes, channels_last_strides(like.sizes));
}

// Leaves the graph with room for each of them and a copy beside it.
std::vector<Node> take_nodes(Graph& graph) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  graph.nodes.reserve(2 * nodes.size());
  return nodes;
}

// Each layer writes a buffer of its own, which a copy then moves to where it was wanted. Returns
// which buffers are such results.
std::vector<bool> detach_layer_results(Graph& graph) {
  std::vector<bool> is_image(graph.buffers.size());
  for (Node& node : take_nodes(graph)) {
    const View wanted = node.outputs[0];
    const bool detaches = is_layer_convolution(graph, node) && !is_channels_last(wanted);
    if (detaches) node.outputs[0] = add_channels_last(graph, wanted);
    const Node& kept = graph.nodes.emplace_back(std::move(node));
    if (detaches) graph.nodes.push_back(copy_node(kept.outputs[0], wanted, kept.origin));
  }
  is_image.resize(graph.buffers.size(), true);
  return is_image;
}

class Relayout {
 public:
  Relayout(Graph& graph, std::vector<bool> is_image)
      : graph_(graph), uses_(graph), is_image_(std::move(is_image)), plans_(graph.buffers.size()) {}

  void run() {
    for (const Node& node : graph_.nodes) decide(node);
    std::vector<Node> rewritten;
    rewritten.reserve(graph_.nodes.size());
    for (Node& node : graph_.nodes) {
      const bool follows =
          normalizes_channels(node) && (is_transposed(node.outputs[0]) || detours_.contains(&node));
      for (View& input : node.inputs) {
        if (!is_transposed(input)) continue;
        const bool adapts = reads_any_strides(node) || (follows && &input == node.inputs.data());
        const std::optional<View> moved =
            adapts ? plans_[input.buffer].how->apply(input) : std::nullopt;
        input = moved ? *moved : restored(input, node.origin, rewritten);
      }
      for (View& output : node.outputs) {
        if (is_transposed(output)) output = *plans_[output.buffer].how->apply(output);
      }
      const bool detours = detours_.contains(&node);
      Node& kept = rewritten.emplace_back(std::move(node));
      if (!detours) continue;
      const View wanted =
          std::exchange(kept.outputs[0], add_channels_last(graph_, kept.outputs[0]));
      rewritten.push_back(copy_node(kept.outputs[0], wanted, kept.origin));
    }
    graph_.nodes = std::move(rewritten);
  }

 private:
  struct BufferPlan {
    std::optional<Transposition> how;
    int restored = -1;  // A copy in the original layout, for readers that need that.
  };

  bool is_transposed(const View& view) const { return view.defined() && plans_[view.buffer].how; }

  // `view` as it will be, if it has come from a layer with its channels innermost.
  std::optional<View> as_image(const View& view) const {
    if (!view.defined() || !is_image_[view.buffer] || view.sizes.size() < 3) return std::nullopt;
    std::optional<View> moved = is_transposed(view) ? plans_[view.buffer].how->apply(view) : view;
    if (moved && (moved->strides[1] != 1 || moved->sizes[1] == 1)) return std::nullopt;
    return moved;
  }

  void decide(const Node& node) {
    const View& output = node.outputs[0];
    if (!output.defined() || is_transposed(output) || output.sizes.size() < 3 ||
        output.sizes[1] == 1)
      return;
    const bool follows_image =
        std::any_of(node.inputs.begin(), node.inputs.end(), [&](const View& input) {
          const std::optional<View> image = as_image(input);
          if (normalizes_channels(node))
            return &input == node.inputs.data() && image && is_channels_last(*image);
          return image && image->sizes.size() == output.sizes.size() &&
                 product(Ints(image->sizes).subspan(2)) > 1;
        });
    const int64_t positions = output.strides[1];
    if (!follows_image || positions <= 1 || !takes_weights_of(output.dtype)) return;
    const auto elements =
        static_cast<int64_t>(graph_.buffers[output.buffer].bytes / element_size(output.dtype));
    const int64_t image = output.sizes[0] > 1 ? output.strides[0] : elements;
    if (image < 2 * positions || image % positions != 0 || elements % image != 0) return;
    const Transposition how = {image / positions, positions, output.dtype};
    if (can_transpose(output.buffer, how)) {
      plans_[output.buffer].how = how;
      is_image_[output.buffer] = true;
    } else if (!graph_.buffers[output.buffer].is_temporary() &&
               (node.is(Primitive::kElementwise) || normalizes_channels(node))) {
      detours_.insert(&node);
    }
  }

  bool can_transpose(int buffer, const Transposition& how) const {
    const Uses::Nodes& writers = uses_.writers(buffer);
    const Uses::Nodes& readers = uses_.readers(buffer);
    if (!graph_.buffers[buffer].is_temporary() || readers.empty() || readers[0] <= writers.back())
      return false;
    return std::all_of(writers.begin(), writers.end(), [&](int writer) {
      const Node& node = graph_.nodes[writer];
      if (node.outputs[0].buffer != buffer) return false;
      const std::optional<View> moved = how.apply(node.outputs[0]);
      return moved &&
             (writes_any_strides(node) ||
              (writes_either_layout(node) && writers.size() == 1 && is_channels_last(*moved)));
    });
  }

  View restored(View view, int origin, std::vector<Node>& nodes) {
    BufferPlan& plan = plans_[view.buffer];
    if (plan.restored < 0) {
      const auto [channels, positions, dtype] = *plan.how;
      const auto elements =
          static_cast<int64_t>(graph_.buffers[view.buffer].bytes / element_size(dtype));
      const Shape sizes = {elements / (channels * positions), channels, positions};
      const View to = graph_.add_temporary(dtype, sizes, contiguous_strides(sizes));
      nodes.push_back(
          copy_node({view.buffer, to.dtype, sizes, channels_last_strides(sizes)}, to, origin));
      plan.restored = to.buffer;
    }
    view.buffer = plan.restored;
    return view;
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<bool> is_image_;
  std::vector<BufferPlan> plans_;
  // These write the caller's memory through a copy, so that they can still join the layer before.
  std::set<const Node*> detours_;
};

void transpose_layer_inputs(Graph& graph) {
  for (Node& node : take_nodes(graph)) {
    if (is_layer_convolution(graph, node)) {
      View& x = node.inputs[0];
      if (x.sizes[1] > kMostChannelsInPlace && x.strides[1] != 1) {
        graph.nodes.push_back(copy_node(x, add_channels_last(graph, x), node.origin));
        x = graph.nodes.back().outputs[0];
      }
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace

void put_channels_last(Graph& graph) {
  std::vector<bool> is_image = detach_layer_results(graph);
  Relayout(graph, std::move(is_image)).run();
  transpose_layer_inputs(graph);
}

}  // namespace sconce::cpu::plan
