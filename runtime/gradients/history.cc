#include "sconce/runtime/gradients/history.h"

#include <mutex>

#include "sconce/devices/status.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/gradients/view_nodes.h"

namespace sconce::gradients {
namespace {

using internal::TensorImpl;

struct History final : RefCounted {
  // In a base: the value of all that its views can see.
  Edge whole;
  // In a view: its own value, for as long as its base's `whole` has this sequence number.
  Edge own;
  uint64_t own_since = 0;
  std::shared_ptr<Tensor> gradient;
};

History& history_of(TensorImpl& tensor) {
  if (!tensor.history) tensor.history = make_ref<History>();
  return static_cast<History&>(*tensor.history);
}

void keep_gradient_of(History& history, const Edge& edge) {
  if (!history.gradient) history.gradient = std::make_shared<Tensor>();
  edge.node->outputs[edge.output].keeper = history.gradient;
}

// A leaf gets its node when it is first used, which several threads may do at once.
Edge edge_of_leaf(TensorImpl& leaf) {
  static Mutex mutex;
  const std::lock_guard lock(mutex);
  History& history = history_of(leaf);
  if (!history.whole) {
    history.whole = {make_ref<Node>()};
    history.whole.node->outputs.push_back({Geometry::of(leaf)});
    keep_gradient_of(history, history.whole);
  }
  return history.whole;
}

Edge whole_of(TensorImpl& root) {
  if (root.tracking == Tracking::kLeaf) return edge_of_leaf(root);
  if (root.tracking != Tracking::kDerived) return {};
  const History& history = history_of(root);
  return history.whole ? history.whole : history.own;  // A view whose base has moved away.
}

void replace(History& history, Edge& slot, Edge value) {
  if (history.gradient && slot) {
    slot.node->outputs[slot.output].keeper.reset();
    keep_gradient_of(history, value);
  }
  slot = std::move(value);
}

const Edge& set_own(const Tensor& view, Edge value, const Edge& whole) {
  History& history = history_of(*view.impl());
  replace(history, history.own, std::move(value));
  history.own_since = whole ? whole.node->sequence : 0;
  if (view.impl()->tracking != Tracking::kLeaf) view.impl()->tracking = Tracking::kDerived;
  return history.own;
}

// What the views of a base that is not tracked yet can reach.
Geometry frame_of(const TensorImpl& root) {
  Geometry frame = Geometry::of(root);
  if (!may_repeat_elements(frame)) return frame;
  const auto count = static_cast<int64_t>(root.storage->size() / element_size(root.dtype));
  return {{count}, {1}, 0, frame.dtype, frame.device};
}

}  // namespace

Edge edge_of(const Tensor& tensor) {
  if (!is_tracked(tensor) || !is_differentiable(tensor.dtype()) || tensor.is_sparse()) return {};
  TensorImpl& root = root_of(tensor);
  Edge whole = whole_of(root);
  if (&root == tensor.impl() && (!whole || whole.geometry().describes(tensor))) return whole;
  const History& history = history_of(*tensor.impl());
  const bool is_current = history.own && (!whole || history.own_since == whole.node->sequence);
  if (is_current && history.own.geometry().describes(tensor)) return history.own;
  const Edge& source = whole ? whole : history.own;
  return source ? set_own(tensor, make_view(source, Geometry::of(tensor)), whole) : Edge();
}

Node* derive_view(const Tensor& view, const Tensor& viewed) {
  Edge source = edge_of(viewed);
  if (!source) return nullptr;
  set_base(view, viewed);
  Edge value = make_view(std::move(source), Geometry::of(view));
  return set_own(view, std::move(value), whole_of(root_of(view))).node.get();
}

absl::Status check_writable(const Tensor& tensor) {
  const Tracking tracking = root_of(tensor).tracking;
  if (tracking == Tracking::kLeaf) {
    return failed_precondition(
        "a leaf that requires gradients, or a view of one, cannot be changed in place while "
        "gradients are on. Change a clone, or do it under no_grad");
  }
  if (tracking == Tracking::kSevered) {
    return failed_precondition(
        "gradients cannot follow a write through a view that was made under no_grad, as another "
        "dtype, or by a plan. Write to a clone, or turn plans off");
  }
  return absl::OkStatus();
}

absl::Status assign(const Tensor& tensor, Edge value) {
  TensorImpl& root = root_of(tensor);
  Edge before = whole_of(root);
  const bool is_whole = &root == tensor.impl() && (!before || before.geometry().describes(tensor));
  if (!value && !before) return absl::OkStatus();
  if (!is_whole || !value) {
    if (tensor.numel() == 0 && before && !value) return absl::OkStatus();
    const Geometry frame = before ? before.geometry() : frame_of(root);
    SCONCE_ASSIGN_OR_RETURN(
        value, make_write(std::move(before), frame, std::move(value), Geometry::of(tensor)));
  }
  History& history = history_of(root);
  replace(history, history.whole, std::move(value));
  root.tracking = Tracking::kDerived;
  return absl::OkStatus();
}

Tensor attached(const Tensor& values, Edge edge) {
  if (!edge || !values.defined()) return values;
  if (!edge.geometry().describes(values)) return branch_of(values, std::move(edge));
  Tensor alias = detached(values);
  alias.impl()->tracking = Tracking::kDerived;
  history_of(*alias.impl()).whole = std::move(edge);
  return alias;
}

Tensor branch_of(const Tensor& values, Edge edge) {
  return attached(values, make_identity(std::move(edge), Geometry::of(values)));
}

Tensor* kept_gradient(const Tensor& tensor) {
  const bool has_history = tensor.defined() && tensor.impl()->history;
  return has_history ? history_of(*tensor.impl()).gradient.get() : nullptr;
}

Tensor gradient_so_far(const Tensor& tensor) {
  const Tensor* kept = kept_gradient(tensor);
  return kept == nullptr ? Tensor() : *kept;
}

absl::Status keep_gradient(const Tensor& tensor) {
  const Edge edge = edge_of(tensor);
  if (!edge) return failed_precondition(tensor, " does not require grad, so it has none to keep");
  keep_gradient_of(history_of(*tensor.impl()), edge);
  return absl::OkStatus();
}

}  // namespace sconce::gradients
