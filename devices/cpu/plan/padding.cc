// Lets convolutions supply their own zeros.
#include <algorithm>
#include <optional>

#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"

namespace sconce::cpu::plan {
namespace {

// Where `part` begins in `whole`, which is dense, if it is a box of it.
std::optional<Shape> corner_of(const View& part, const View& whole) {
  if (part.dtype != whole.dtype || part.sizes.size() != whole.sizes.size() ||
      !has_strides(part, whole.strides)) {
    return std::nullopt;
  }
  Shape corner(whole.sizes.size(), 0);
  for (size_t d = 0; d < corner.size(); ++d) {
    if (whole.sizes[d] > 1) corner[d] = part.offset / whole.strides[d] % whole.sizes[d];
    if (corner[d] + part.sizes[d] > whole.sizes[d]) return std::nullopt;
  }
  return corner;
}

bool lies_outside(const View& part, const View& box, Ints box_corner, const View& whole) {
  const std::optional<Shape> corner = corner_of(part, whole);
  for (size_t d = 0; corner && d < corner->size(); ++d) {
    if ((*corner)[d] + part.sizes[d] <= box_corner[d] ||
        (*corner)[d] >= box_corner[d] + box.sizes[d])
      return true;
  }
  return false;
}

void fold_padding_into(Graph& graph, const Uses& uses, int at) {
  Node& node = graph.nodes[at];
  const View padded = node.inputs[0];
  prim::Convolution parameters = *node.as<prim::Convolution>();
  if (!graph.buffers[padded.buffer].is_temporary() || !graph.fills_buffer(padded)) return;
  const Uses::Nodes& writers = uses.writers(padded.buffer);
  const auto copy = std::find_if(writers.begin(), writers.end(),
                                 [&graph](int i) { return graph.nodes[i].is(Primitive::kCopy); });
  if (copy == writers.end() || writers.back() > at) return;
  const View& source = graph.nodes[*copy].inputs[0];
  const View& inside = graph.nodes[*copy].outputs[0];
  const std::optional<Shape> corner = corner_of(inside, padded);
  if (!corner || source.dtype != padded.dtype || inside.sizes[0] != padded.sizes[0] ||
      inside.sizes[1] != padded.sizes[1] || !uses.is_unchanged(source.buffer, *copy - 1, at)) {
    return;
  }
  for (const int writer : writers) {
    if (writer == *copy) continue;
    const Node& other = graph.nodes[writer];
    if (!other.is(Primitive::kFill) || other.as<prim::Fill>()->value.to_bool()) return;
    if (writer > *copy && !lies_outside(other.outputs[0], inside, *corner, padded)) return;
  }
  for (size_t d = 2; d < corner->size(); ++d) parameters.padding[d - 2] += (*corner)[d];
  node.set(parameters);
  node.inputs[0] = source;
}

}  // namespace

void fold_padding(Graph& graph) {
  if (!graph.has(Primitive::kCopy)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (is_layer_convolution(graph, graph.nodes[i])) fold_padding_into(graph, uses, i);
  }
  remove_unread_results(graph);
}

}  // namespace sconce::cpu::plan
