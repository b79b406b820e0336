// The graph of what tracked tensors were computed from. Internal.
//
// A tensor owns its node, and a node those of its inputs, so a history lives exactly as long as
// something derives from it. Nodes hold tensors only as aliases without a history: there is no
// cycle.
#ifndef SCONCE_RUNTIME_GRADIENTS_NODE_H_
#define SCONCE_RUNTIME_GRADIENTS_NODE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "sconce/devices/context.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/runtime/gradients/geometry.h"

namespace sconce::plan {
class Planner;
}  // namespace sconce::plan

namespace sconce::gradients {

class Node;
class Step;

// What a module's calls run with, and so also a pass that starts after the call has returned.
struct Resources {
  std::shared_ptr<ThreadPool> threads;
  std::shared_ptr<MemoryBudget> budget;
  bool forbids_host_fallback = false;
  std::shared_ptr<plan::Planner> planner;  // Null if plans are off.
};

// One output of a node: the value that a tensor had at one time.
struct Edge {
  explicit operator bool() const { return static_cast<bool>(node); }
  const Geometry& geometry() const;

  Ref<Node> node;  // Null for a value that is not tracked.
  int output = 0;
};

class Node : public RefCounted {
 public:
  enum class Kind : uint8_t { kOther, kView, kWrite };

  struct Output {
    Geometry geometry;
    std::weak_ptr<Tensor> keeper;  // The `.grad` of a leaf, or of a tensor that retains it.
  };

  explicit Node(Kind kind = Kind::kOther) : kind(kind) {}

  // Adds to the gradients of the inputs that the step wants. Leaves have nothing to do.
  virtual absl::Status differentiate(Step& step) { return absl::OkStatus(); }

  // Drops the tensors that only another pass would need.
  virtual void release() {}

  const Kind kind;
  const uint64_t sequence = next_sequence();  // Above that of each of its inputs.
  absl::InlinedVector<Edge, 3> inputs;
  absl::InlinedVector<Output, 1> outputs;

  // A view of this one repeats elements, so gradients go past it to the tensor that it views.
  std::atomic<bool> is_bypassed = false;

  Shape selection_sizes;  // Of a scatter, since its indices do not tell them.
  std::string_view operator_name;
  std::shared_ptr<const Resources> resources;
  std::shared_ptr<const void> charge;  // Its share of the memory budget.

 private:
  static uint64_t next_sequence() {
    static std::atomic<uint64_t> made = 0;
    return made.fetch_add(1, std::memory_order_relaxed) + 1;
  }
};

inline const Geometry& Edge::geometry() const { return node->outputs[output].geometry; }

// Whether tensors of this dtype can have gradients.
inline bool is_differentiable(DType dtype) {
  return (is_floating(dtype) || is_complex(dtype)) && has_arithmetic(dtype);
}

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_NODE_H_
