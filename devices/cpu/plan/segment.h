// A graph's nodes in runs, each of which becomes one band or stays as it is.
#ifndef SCONCE_DEVICES_CPU_PLAN_SEGMENT_H_
#define SCONCE_DEVICES_CPU_PLAN_SEGMENT_H_

#include <vector>

#include "sconce/devices/cpu/plan/band.h"

namespace sconce::cpu::plan {

struct Segment {
  bool is_band() const { return block_rows > 0; }

  std::vector<Band::Member> members;  // Their views are of the graph's buffers.
  int64_t rows = 0;
  int64_t block_rows = 0;  // Without it, the members' splits mean nothing.
};

// Lets a band compute again what an earlier one would have to store for it, where that is cheaper.
void recompute_rows(Graph& graph, std::vector<Segment>& segments);

// Appends the segments' nodes to the graph's, as one node for each band.
void add_segments(Graph& graph, Backend& backend, std::vector<Segment> segments);

inline bool is_indexing(const Node& node) {
  return node.is(Primitive::kGather) || node.is(Primitive::kScatter);
}

// Calls visit(view, its divided dimension, whether it is written).
template <typename SomeNode, typename Visit>
void for_each_view(SomeNode& node, const RowSplit* split, Visit visit) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].defined())
      visit(node.inputs[i], split == nullptr ? RowSplit::kWhole : split->input_dims[i], false);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].defined())
      visit(node.outputs[i], split == nullptr ? RowSplit::kWhole : split->output_dims[i], true);
  }
}

// How the members of one band use a buffer.
struct RowUse {
  static constexpr int64_t kNotByRows = -1;

  RowUse with(const View& view, int64_t dim, bool writes) const {
    const int64_t own = dim != RowSplit::kWhole && keeps_rows_apart(view, dim)
                            ? extent_along(view, dim)
                            : kNotByRows;
    return {views + 1, views == 0 || extent == own ? own : kNotByRows, is_written || writes};
  }

  int views = 0;
  int64_t extent = 0;  // What all of those views have, if they keep their rows apart.
  bool is_written = false;
};

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_SEGMENT_H_
