// A recording while it is being rewritten.
#ifndef SCONCE_DEVICES_PLAN_GRAPH_H_
#define SCONCE_DEVICES_PLAN_GRAPH_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "sconce/devices/plan/recording.h"

namespace sconce::plan {

using View = Recording::View;

// A backend's own code for one node, ready to run. On the CPU it allocates nothing.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::string_view name() const = 0;
  virtual double flops() const = 0;
  virtual size_t scratch_bytes() const = 0;
  virtual absl::Status run(Context& context, Tensors inputs, Tensors outputs,
                           void* scratch) const = 0;
};

// What a backend's passes have made of one or more primitives.
class Fusion {
 public:
  virtual ~Fusion() = default;
  virtual absl::StatusOr<std::unique_ptr<Kernel>> prepare(Context& context) const = 0;
};

// A primitive, or else a fusion, which gives its inputs their meaning.
struct Node : Recording::Step {
  bool is(Primitive wanted) const {
    return !is_removed && fusion == nullptr && primitive == wanted;
  }

  std::shared_ptr<Fusion> fusion;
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

  // A pass asks first, since finding the Uses is most of what it costs at a new size.
  bool has(Primitive primitive) const;

  // Of a constant view: the element that lies `position` elements after its first, or NaN if its
  // device fails.
  double element(const View& view, int64_t position) const;
  // On the CPU, the first `count` that lie `stride` apart.
  std::vector<double> elements(const View& view, int64_t count, int64_t stride = 1) const;

  void erase_removed_nodes();

  Device device;
  bool allows_winograd;
  bool has_checked_indices;
  bool has_fixed_numbers;
  std::vector<Recording::Buffer> buffers;
  std::vector<Node> nodes;
};

// Which nodes touch each buffer, in order.
class Uses {
 public:
  using Nodes = absl::InlinedVector<int, 4>;

  explicit Uses(const Graph& graph);

  const Nodes& writers(int buffer) const { return writers_[buffer]; }
  const Nodes& readers(int buffer) const { return readers_[buffer]; }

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
  std::vector<Nodes> writers_;
  std::vector<Nodes> readers_;
};

int64_t count_of(const View& view);
bool is_dense(const View& view);
bool has_strides(const View& view, Ints strides);  // Those of dimensions of size 1 do not count.
bool is_laid_out_alike(const View& a, const View& b);
bool is_same_view(const View& a, const View& b);

Node copy_node(const View& from, const View& to, int origin);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_GRAPH_H_
