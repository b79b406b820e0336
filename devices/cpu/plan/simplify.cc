// Passes that remove work and add none.
#include <algorithm>
#include <numeric>
#include <optional>

#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"

namespace sconce::cpu::plan {
namespace {

// These can fail, and the failure is part of the call's meaning.
bool checks_its_inputs(const Node& node) {
  return node.is(Primitive::kGather) || node.is(Primitive::kScatter) ||
         node.is(Primitive::kHostRoutine);
}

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
  const std::vector<int>& writers = uses.writers(padded.buffer);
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

void separate_overwrites(Graph& graph) {
  // The views of what each buffer holds now. An external that is read first holds the caller's.
  std::vector<std::vector<View*>> current(graph.buffers.size());
  std::vector<bool> holds_outside_values(graph.buffers.size());
  const auto note = [&](View& view) {
    if (current[view.buffer].empty())
      holds_outside_values[view.buffer] = !graph.buffers[view.buffer].is_temporary();
    current[view.buffer].push_back(&view);
  };
  for (Node& node : graph.nodes) {
    for (View& input : node.inputs) {
      if (input.defined()) note(input);
    }
    for (View& output : node.outputs) {
      if (!output.defined()) continue;
      const int buffer = output.buffer;
      if (node.reads_outputs || !graph.fills_buffer(output)) {
        note(output);
        continue;
      }
      if (!current[buffer].empty() && !holds_outside_values[buffer]) {
        const int earlier = graph.add_temporary(graph.buffers[buffer].bytes);
        for (View* view : current[buffer]) view->buffer = earlier;
      }
      current[buffer] = {&output};
      holds_outside_values[buffer] = false;
    }
  }
}

void remove_unread_results(Graph& graph) {
  std::vector<bool> is_read(graph.buffers.size());
  const auto is_needed = [&](const View& output) {
    return output.defined() &&
           (is_read[output.buffer] || !graph.buffers[output.buffer].is_temporary());
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    node->is_removed = std::none_of(node->outputs.begin(), node->outputs.end(), is_needed) &&
                       !checks_its_inputs(*node);
    for (const View& input : node->inputs) {
      if (input.defined() && !node->is_removed) is_read[input.buffer] = true;
    }
  }
  graph.erase_removed_nodes();
}

void fold_padding(Graph& graph) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (is_layer_convolution(graph, graph.nodes[i])) fold_padding_into(graph, uses, i);
  }
  remove_unread_results(graph);
}

void skip_plain_copies(Graph& graph) {
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& copy = graph.nodes[i];
    if (!copy.is(Primitive::kCopy)) continue;
    const View& from = copy.inputs[0];
    const View& to = copy.outputs[0];
    if (!uses.is_value(to) || !is_laid_out_alike(from, to)) continue;
    const std::vector<int>& readers = uses.readers(to.buffer);
    const auto keeps_dtype = [&](int reader) {
      const std::vector<View>& inputs = graph.nodes[reader].inputs;
      return std::all_of(inputs.begin(), inputs.end(), [&to](const View& view) {
        return view.buffer != to.buffer || view.dtype == to.dtype;
      });
    };
    if (readers.empty() || !uses.is_unchanged(from.buffer, i, readers.back()) ||
        !std::all_of(readers.begin(), readers.end(), keeps_dtype)) {
      continue;
    }
    for (const int reader : readers) {
      for (View& view : graph.nodes[reader].inputs) {
        if (view.buffer != to.buffer) continue;
        view.buffer = from.buffer;
        view.offset += from.offset;
      }
    }
    copy.is_removed = true;
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::cpu::plan
