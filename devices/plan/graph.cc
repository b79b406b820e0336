#include "sconce/devices/plan/graph.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/copy.h"

namespace sconce::plan {

Graph::Graph(const Recording& recording)
    : device(recording.device),
      allows_winograd(recording.allows_winograd),
      has_checked_indices(recording.has_checked_indices),
      has_fixed_numbers(recording.has_fixed_numbers),
      buffers(recording.buffers) {
  nodes.reserve(recording.steps.size());
  for (const Recording::Step& step : recording.steps) nodes.push_back({step});
}

int Graph::add_temporary(size_t bytes) {
  buffers.push_back({bytes});
  return static_cast<int>(buffers.size() - 1);
}

View Graph::add_temporary(DType dtype, Ints sizes, Ints strides) {
  return {add_temporary(product(sizes) * element_size(dtype)), dtype, to_shape(sizes),
          to_shape(strides)};
}

bool Graph::fills_buffer(const View& view) const {
  return view.defined() &&
         count_of(view) * element_size(view.dtype) == buffers[view.buffer].bytes && is_dense(view);
}

bool Graph::has(Primitive primitive) const {
  return std::ranges::any_of(nodes, [primitive](const Node& node) { return node.is(primitive); });
}

double Graph::element(const View& view, int64_t position) const {
  const Storage& storage = *buffers[view.buffer].constant;
  const size_t size = element_size(view.dtype);
  const size_t offset = (view.offset + position) * size;
  if (device.is_cpu())
    return Scalar::load(view.dtype, static_cast<const char*>(storage.handle()) + offset)
        .to_double();
  double fetched[2] = {};
  return storage.read(offset, fetched, size).ok() ? Scalar::load(view.dtype, fetched).to_double()
                                                  : NAN;
}

std::vector<double> Graph::elements(const View& view, int64_t count, int64_t stride) const {
  std::vector<double> values(count);
  const auto* floats = static_cast<const float*>(buffers[view.buffer].constant->handle());
  for (int64_t i = 0; i < count; ++i) {
    values[i] = view.dtype == DType::kFloat32 ? floats[view.offset + i * stride]
                                              : element(view, i * stride);
  }
  return values;
}

void Graph::erase_removed_nodes() {
  std::erase_if(nodes, [](const Node& node) { return node.is_removed; });
}

Uses::Uses(const Graph& graph)
    : graph_(graph), writers_(graph.buffers.size()), readers_(graph.buffers.size()) {
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    const auto note = [i](const std::vector<View>& views, std::vector<Nodes>& lists) {
      for (const View& view : views) {
        if (!view.defined()) continue;
        Nodes& list = lists[view.buffer];
        if (list.empty() || list.back() != i) list.push_back(i);
      }
    };
    note(node.inputs, readers_);
    note(node.outputs, writers_);
    if (node.reads_outputs) note(node.outputs, readers_);
  }
}

bool Uses::is_value(const View& view) const {
  if (!graph_.fills_buffer(view) || !graph_.buffers[view.buffer].is_temporary()) return false;
  const Nodes& written = writers_[view.buffer];
  const Nodes& read = readers_[view.buffer];
  return written.size() == 1 && (read.empty() || read[0] > written[0]);
}

int Uses::only_reader(const View& view) const {
  return is_value(view) && readers_[view.buffer].size() == 1 ? readers_[view.buffer][0] : -1;
}

bool Uses::is_unchanged(int buffer, int from, int to) const {
  const Nodes& written = writers_[buffer];
  const auto next = std::upper_bound(written.begin(), written.end(), from);
  return next == written.end() || *next > to;
}

bool Uses::can_move(const Node& node, int from, int to) const {
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](const View& input) {
    return !input.defined() || is_unchanged(input.buffer, from, to);
  });
}

int64_t count_of(const View& view) { return product(view.sizes); }

bool is_dense(const View& view) {
  const int64_t* const sizes = view.sizes.data();
  const int64_t* const strides = view.strides.data();
  const size_t rank = view.sizes.size();
  const int64_t count = count_of(view);
  for (int64_t covered = 1; covered < count;) {
    size_t d = 0;
    while (d < rank && (strides[d] != covered || sizes[d] == 1)) ++d;
    if (d == rank) return false;
    covered *= sizes[d];
  }
  return count > 0;
}

bool has_strides(const View& view, Ints strides) {
  const Ints sizes = view.sizes;
  const int64_t* const own = view.strides.data();
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (own[d] != strides[d] && sizes[d] != 1) return false;
  }
  return true;
}

bool is_laid_out_alike(const View& a, const View& b) {
  return a.defined() && b.defined() && a.dtype == b.dtype && a.sizes == b.sizes &&
         has_strides(a, b.strides);
}

bool is_same_view(const View& a, const View& b) {
  return a.buffer == b.buffer && a.offset == b.offset && is_laid_out_alike(a, b);
}

Node copy_node(const View& from, const View& to, int origin) {
  Node node;
  node.set(prim::Copy{});
  node.inputs = {from};
  node.outputs = {to};
  node.origin = origin;
  return node;
}

}  // namespace sconce::plan
