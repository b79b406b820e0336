#include "sconce/runtime/custom_gradient.h"

#include <algorithm>
#include <utility>

#include "sconce/devices/prim/launch_queue.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/gradients/history.h"
#include "sconce/runtime/gradients/step.h"

namespace sconce {
namespace {

using gradients::Edge;

class CustomNode final : public gradients::Node {
 public:
  CustomNode(BackwardFunction backward, Tensors values) : backward_(std::move(backward)) {
    operator_name = "the application's function";
    for (const Tensor& value : values) {
      values_.push_back(value.defined() ? detached(value) : value);
      outputs.push_back({value.defined() ? gradients::Geometry::of(value) : gradients::Geometry()});
    }
  }

  std::vector<Tensor> results() {
    std::vector<Tensor> tensors = values_;
    for (int k = 0; k < std::ssize(tensors); ++k) {
      if (tensors[k].defined() && gradients::is_differentiable(tensors[k].dtype()))
        tensors[k] = gradients::attached(tensors[k], {Ref<Node>(this), k});
    }
    return tensors;
  }

  absl::Status differentiate(gradients::Step& step) override {
    if (!backward_)
      return failed_precondition(
          "an earlier pass has freed what it needs. To differentiate twice, give the first pass "
          "retain_graph=True");
    Context& context = step.context;
    if (context.queue != nullptr)
      SCONCE_RETURN_IF_ERROR(context.queue->flush("the application's gradient runs"));
    for (const Tensor& gradient : step.gradients()) {
      if (gradient.defined()) gradient.storage()->pin();
    }
    const bool outer_mode = std::exchange(gradients::thread_gradient_mode(), context.grad_enabled);
    const absl::StatusOr<std::vector<Tensor>> slopes = backward_(step.gradients(), results());
    gradients::thread_gradient_mode() = outer_mode;
    SCONCE_RETURN_IF_ERROR(slopes.status());
    SCONCE_REQUIRE(slopes->size() == inputs.size(), "it gave ", slopes->size(), " gradients for ",
                   inputs.size(), " inputs");
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Tensor& slope = (*slopes)[i];
      if (!slope.defined() || !step.wants(i)) continue;
      const Ints wanted = step.sizes(i);
      const auto fits = [](int64_t own, int64_t given) { return own == given || own == 1; };
      SCONCE_REQUIRE(!slope.is_sparse() && wanted.size() <= slope.sizes().size() &&
                         std::equal(wanted.rbegin(), wanted.rend(), slope.sizes().rbegin(), fits),
                     "it gave ", slope, " for input ", i, ", which has the shape ", wanted);
      SCONCE_RETURN_IF_ERROR(step.add(i, slope));
    }
    return absl::OkStatus();
  }

  void release() override {
    backward_ = nullptr;
    values_.clear();
  }

 private:
  BackwardFunction backward_;
  std::vector<Tensor> values_;
};

}  // namespace

std::vector<Tensor> with_gradient(Tensors outputs, Tensors inputs, BackwardFunction backward) {
  // A node must be younger than its inputs, which edge_of may yet create.
  absl::InlinedVector<Edge, 3> edges;
  for (const Tensor& input : inputs) edges.push_back(gradients::edge_of(input));
  if (!gradients::thread_gradient_mode() || std::ranges::none_of(edges, &Edge::operator bool))
    return {outputs.begin(), outputs.end()};
  const Ref<CustomNode> node = make_ref<CustomNode>(std::move(backward), outputs);
  node->inputs = std::move(edges);
  return node->results();
}

}  // namespace sconce
