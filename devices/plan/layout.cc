#include <algorithm>
#include <optional>
#include <set>

#include "sconce/devices/plan/layout.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::plan {
namespace {

// A buffer of [images, channels, positions] that is to hold [images, positions, channels].
struct Transposition {
  int64_t channels;
  int64_t positions;
  DType dtype;

  // Where a view's elements are afterwards.
  struct Place {
    Shape strides;
    int64_t offset;
  };

  // Nothing if a dimension of the view runs across two of the three.
  std::optional<Place> place_of(const View& view) const {
    if (view.dtype != dtype) return std::nullopt;
    const int64_t image = channels * positions;
    std::optional<Place> place = Place{view.strides, view.offset};
    int64_t last_position = 0;
    int64_t last_channel = 0;
    if (view.offset != 0) {
      last_position = view.offset % positions;
      last_channel = view.offset / positions % channels;
      place->offset = view.offset / image * image + last_position * channels + last_channel;
    }
    const int64_t* const sizes = view.sizes.data();
    int64_t* const strides = place->strides.data();
    for (size_t d = 0, rank = view.sizes.size(); d < rank; ++d) {
      int64_t& stride = strides[d];
      if (sizes[d] == 1 || stride % image == 0) continue;
      if (stride % positions == 0) {
        stride /= positions;
        last_channel += (sizes[d] - 1) * stride;
      } else {
        last_position += (sizes[d] - 1) * stride;
        stride *= channels;
      }
    }
    if (last_position >= positions || last_channel >= channels) place.reset();
    return place;
  }

  bool apply(View& view) const {
    std::optional<Place> place = place_of(view);
    if (!place) return false;
    view.strides = std::move(place->strides);
    view.offset = place->offset;
    return true;
  }
};

bool is_channels_last(Ints sizes, Ints strides) {
  if (sizes.size() <= 2 || (sizes[1] != 1 && strides[1] != 1)) return false;
  int64_t covered = sizes[1];
  for (size_t d = sizes.size() - 1; d > 1; covered *= sizes[d--]) {
    if (sizes[d] != 1 && strides[d] != covered) return false;
  }
  return sizes[0] == 1 || strides[0] == covered;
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

class Relayout {
 public:
  Relayout(Graph& graph, const ChannelsLast& wishes)
      : graph_(graph), wishes_(wishes), uses_(graph), plans_(graph.buffers.size()) {}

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
        if (!adapts || !plans_[input.buffer].how->apply(input))
          input = restored(input, node.origin, rewritten);
      }
      for (View& output : node.outputs) {
        if (is_transposed(output)) plans_[output.buffer].how->apply(output);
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

  // Whether `input` has come from a layer with its channels innermost, and the node gains by that.
  bool is_image_for(const Node& node, const View& input) const {
    const Ints sizes = input.sizes;
    if (!is_transposed(input) || sizes.size() < 3 || sizes[1] == 1) return false;
    const std::optional<Transposition::Place> place = plans_[input.buffer].how->place_of(input);
    if (!place) return false;
    if (normalizes_channels(node))
      return &input == node.inputs.data() && is_channels_last(sizes, place->strides);
    return place->strides[1] == 1 && sizes.size() == node.outputs[0].sizes.size() &&
           product(sizes.subspan(2)) > 1;
  }

  void decide(const Node& node) {
    const View& output = node.outputs[0];
    if (!output.defined() || is_transposed(output) || output.sizes.size() < 3) return;
    if (wishes_.is_layer(graph_, node)) {
      if (!is_channels_last(output.sizes, output.strides) && !try_to_transpose(output))
        detours_.insert(&node);
      return;
    }
    const auto is_image = [&](const View& input) { return is_image_for(node, input); };
    if (output.sizes[1] == 1 || output.strides[1] <= 1 || !wishes_.has_layers_of(output.dtype) ||
        std::ranges::none_of(node.inputs, is_image) || try_to_transpose(output))
      return;
    if (!graph_.buffers[output.buffer].is_temporary() &&
        (node.is(Primitive::kElementwise) || normalizes_channels(node)))
      detours_.insert(&node);
  }

  bool try_to_transpose(const View& output) {
    const int64_t positions = output.strides[1];
    const auto elements =
        static_cast<int64_t>(graph_.buffers[output.buffer].bytes / element_size(output.dtype));
    const int64_t image = output.sizes[0] > 1 ? output.strides[0] : elements;
    if (positions <= 1 || image < 2 * positions || image % positions != 0 || elements % image != 0)
      return false;
    const Transposition how = {image / positions, positions, output.dtype};
    if (!can_transpose(output.buffer, how)) return false;
    plans_[output.buffer].how = how;
    return true;
  }

  bool can_transpose(int buffer, const Transposition& how) const {
    const Uses::Nodes& writers = uses_.writers(buffer);
    const Uses::Nodes& readers = uses_.readers(buffer);
    if (!graph_.buffers[buffer].is_temporary() || readers.empty() || readers[0] <= writers.back())
      return false;
    return std::all_of(writers.begin(), writers.end(), [&](int writer) {
      const Node& node = graph_.nodes[writer];
      if (node.outputs[0].buffer != buffer) return false;
      const std::optional<Transposition::Place> place = how.place_of(node.outputs[0]);
      if (!place || writes_any_strides(node)) return place.has_value();
      return is_channels_last(node.outputs[0].sizes, place->strides) &&
             (wishes_.is_layer(graph_, node) ||
              (writes_either_layout(node) && writers.size() == 1));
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
  const ChannelsLast& wishes_;
  const Uses uses_;
  std::vector<BufferPlan> plans_;
  // These write through a copy: layers, which have only one layout, and nodes that write the
  // caller's memory, so that they can still join the layer before.
  std::set<const Node*> detours_;
};

}  // namespace

View add_channels_last(Graph& graph, const View& like) {
  return graph.add_temporary(like.dtype, like.sizes, channels_last_strides(like.sizes));
}

void put_channels_last(Graph& graph, const ChannelsLast& wishes) { Relayout(graph, wishes).run(); }

}  // namespace sconce::plan
