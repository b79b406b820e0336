// A recording while it is being rewritten.
#ifndef SCONCE_DEVICES_CPU_PLAN_GRAPH_H_
#define SCONCE_DEVICES_CPU_PLAN_GRAPH_H_

#include <cstdint>
#include <vector>

#include "sconce/devices/cpu/prepared/prepared.h"
#include "sconce/devices/plan/recording.h"

namespace sconce::cpu::plan {

using View = Recording::View;

// A primitive, or prepared layers.
struct Node : Recording::Step {
  // The inputs of prepared layers, as in LayerOperands.
  enum Operand : uint8_t { kX, kResidual, kGate, kOperandCount };

  bool is(Primitive wanted) const { return !is_removed && layers.empty() && primitive == wanted; }

  std::vector<Layer> layers;
  bool is_removed = false;
};

struct Graph {
  explicit Graph(const Recording& recording);

  // A view of a new temporary buffer, which these dense strides fill.
  View add_temporary(DType dtype, Ints sizes, Ints strides);
  int add_temporary(size_t bytes);

  bool is_constant(const View& view) const {
    return view.defined() && buffers[view.buffer].constant;
  }
  bool fills_buffer(const View& view) const;

  // Of a constant view: the element that lies `position` elements after its first.
  double element(const View& view, int64_t position) const;

  void erase_removed_nodes();

  std::vector<Recording::Buffer> buffers;
  std::vector<Node> nodes;
};

// Which nodes touch each buffer, in order.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  const std::vector<int>& writers(int buffer) const { return writers_[buffer]; }
  const std::vector<int>& readers(int buffer) const { return readers_[buffer]; }

  // Whether `view` fills a temporary that is written once and then only read.
  bool is_value(const View& view) const;

  // The one node that reads such a value, or -1.
  int only_reader(const View& view) const;

  // Whether the inputs of `node`, which stands at `from`, still hold the same at `to`, and are
  // not written there.
  bool can_move(const Node& node, int from, int to) const;
  bool is_unchanged(int buffer, int from, int to) const;

 private:
  const Graph& graph_;
  std::vector<std::vector<int>> writers_;
  std::vector<std::vector<int>> readers_;
};

int64_t count_of(const View& view);
bool is_dense(const View& view);
bool has_strides(const View& view, Ints strides);  // Those of dimensions of size 1 do not count.
bool is_laid_out_alike(const View& a, const View& b);
bool is_same_view(const View& a, const View& b);

Node copy_node(const View& from, const View& to, int origin);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_GRAPH_H_
