// Passes that remove work and add none.
#include <algorithm>

#include "sconce/devices/plan/passes.h"

namespace sconce::plan {

void separate_overwrites(Graph& graph) {
  // The views of what each buffer holds now. An external that is read first holds the caller's.
  std::vector<absl::InlinedVector<View*, 4>> current(graph.buffers.size());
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
      const bool is_seen = &node - graph.nodes.data() >= graph.buffers[buffer].visible_from;
      if (!current[buffer].empty() && !holds_outside_values[buffer] && !is_seen) {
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
                       !can_fail(node->launch({}, {}));
    for (const View& input : node->inputs) {
      if (input.defined() && !node->is_removed) is_read[input.buffer] = true;
    }
  }
  graph.erase_removed_nodes();
}

void skip_plain_copies(Graph& graph) {
  if (!graph.has(Primitive::kCopy)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& copy = graph.nodes[i];
    if (!copy.is(Primitive::kCopy)) continue;
    const View& from = copy.inputs[0];
    const View& to = copy.outputs[0];
    if (!uses.is_value(to) || !is_laid_out_alike(from, to)) continue;
    const Uses::Nodes& readers = uses.readers(to.buffer);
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

}  // namespace sconce::plan
