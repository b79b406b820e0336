#include "sconce/runtime/gradients/view_nodes.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/gradients/step.h"

namespace sconce::gradients {
namespace {

// `place` is from locate(), and `packed` is laid out as it assumes.
absl::StatusOr<Tensor> part_of(Context& context, const Tensor& packed, const Geometry& place) {
  const auto start = static_cast<int64_t>(packed.storage_offset() * element_size(packed.dtype()) /
                                          element_size(place.dtype));
  return prim::reinterpret(context, packed, place.dtype, place.sizes, place.strides,
                           start + place.offset);
}

// The gradient of `whole` from that of a view with the same elements in another shape or order.
absl::StatusOr<Tensor> rearranged(Context& context, const Tensor& gradient, const Geometry& place,
                                  const Geometry& whole) {
  const Shape order = memory_order(whole);
  Shape sizes;
  Shape back(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    sizes.push_back(whole.sizes[order[i]]);
    back[order[i]] = static_cast<int64_t>(i);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::permute(context, gradient, memory_order(place)));
  SCONCE_ASSIGN_OR_RETURN(result, prim::reshape(context, result, sizes));
  return prim::permute(context, result, back);
}

// For windows that share elements, as unfold makes them.
absl::Status add_overlapping(Context& context, const Tensor& sum, const Geometry& place,
                             const Tensor& gradient) {
  const auto count =
      static_cast<int64_t>(sum.numel() * element_size(sum.dtype()) / element_size(place.dtype));
  SCONCE_ASSIGN_OR_RETURN(const Tensor flat, part_of(context, sum, {{count}, {1}, 0, place.dtype}));
  SCONCE_ASSIGN_OR_RETURN(Tensor positions,
                          prim::sequence(context, count, 0, 1, DType::kInt64, sum.device()));
  SCONCE_ASSIGN_OR_RETURN(
      positions, prim::as_strided(context, positions, place.sizes, place.strides, place.offset));
  return prim::index_add(context, flat, 0, positions, gradient);
}

class IdentityNode final : public Node {
 public:
  absl::Status differentiate(Step& step) override { return step.add(0, step.take_gradient()); }
};

// A view of something that repeats elements, which only adds or drops dimensions of size 1.
class SqueezeNode final : public Node {
 public:
  absl::Status differentiate(Step& step) override {
    SCONCE_ASSIGN_OR_RETURN(Tensor gradient,
                            prim::reshape(step.context, step.take_gradient(), step.sizes(0)));
    return step.add(0, std::move(gradient));
  }
};

class UnplacedViewNode final : public Node {
 public:
  absl::Status differentiate(Step& step) override {
    return unimplemented(
        "this view reaches outside the tensor that requires gradients, or that tensor repeats its "
        "elements, as after expand. Clone the tensor before marking it");
  }
};

class ViewNode final : public Node {
 public:
  explicit ViewNode(Geometry place) : Node(Kind::kView), place_(std::move(place)) {}

  absl::Status differentiate(Step& step) override {
    Context& context = step.context;
    const Geometry& whole = inputs[0].geometry();
    SCONCE_ASSIGN_OR_RETURN(Tensor gradient, sum_to(context, step.take_gradient(), place_.sizes));
    const bool overlaps = may_repeat_elements(place_);
    if (!overlaps && place_.dtype == whole.dtype && place_.numel() == whole.numel()) {
      SCONCE_ASSIGN_OR_RETURN(gradient, rearranged(context, gradient, place_, whole));
      return step.add(0, std::move(gradient));
    }
    const bool is_first = !step.has_sum(0);
    SCONCE_ASSIGN_OR_RETURN(const Tensor sum, step.writable_sum(0));
    if (overlaps) return add_overlapping(context, sum, place_, gradient);
    SCONCE_ASSIGN_OR_RETURN(const Tensor part, part_of(context, sum, place_));
    if (is_first) return prim::copy(context, part, gradient);
    return prim::evaluate_into(context, Expr(part) + gradient, part);
  }

 private:
  const Geometry place_;  // Without repeats.
};

class WriteNode final : public Node {
 public:
  static constexpr int kBefore = 0;
  static constexpr int kValue = 1;

  WriteNode(Geometry place, const Box& tracked, bool hides)
      : Node(Kind::kWrite), place_(std::move(place)), tracked_(tracked), hides_(hides) {}

  // Outside it, the whole tensor is constant.
  const Box& tracked() const { return tracked_; }

  absl::Status differentiate(Step& step) override {
    Context& context = step.context;
    const Geometry& whole = outputs[0].geometry;
    if (place_.numel() == 0) return step.add(kBefore, step.take_gradient());
    const bool covers = place_.dtype == whole.dtype && place_.numel() == whole.numel();
    const bool clears = hides_ && !covers && step.wants(kBefore);
    Tensor gradient = step.take_gradient();
    if (!is_packed_as(gradient, whole) || (clears && !is_exclusive(gradient)) ||
        (place_.dtype != whole.dtype && gradient.storage_offset() != 0)) {
      SCONCE_ASSIGN_OR_RETURN(gradient, packed_copy(context, gradient, whole));
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor part, part_of(context, gradient, place_));
    if (step.wants(kValue)) {
      SCONCE_ASSIGN_OR_RETURN(Tensor written, clears ? prim::clone(context, part) : part);
      SCONCE_RETURN_IF_ERROR(step.add(kValue, std::move(written)));
    }
    if (clears) SCONCE_RETURN_IF_ERROR(prim::fill(context, part, 0));
    return covers ? absl::OkStatus() : step.add(kBefore, std::move(gradient));
  }

 private:
  const Geometry place_;
  const Box tracked_;
  // Unless the part held tracked values, its gradient can stay in what the earlier writes get. That
  // keeps the gradient of a long cat linear.
  const bool hides_;
};

Edge output_of(Ref<Node> node, Geometry geometry, std::initializer_list<Edge> inputs) {
  node->inputs.assign(inputs);
  node->outputs.push_back({std::move(geometry)});
  return {std::move(node)};
}

}  // namespace

Edge make_identity(Edge source, Geometry geometry) {
  return output_of(make_ref<IdentityNode>(), std::move(geometry), {std::move(source)});
}

bool is_part_of_a_view(const Node& node) {
  return node.kind == Node::Kind::kView && node.inputs[0].node->kind == Node::Kind::kView &&
         without_repeats(node.outputs[0].geometry).numel() <
             without_repeats(node.inputs[0].geometry()).numel();
}

Ref<Node> without_middle_view(const Node& part) {
  const Edge& source = part.inputs[0].node->inputs[0];
  const Geometry& view = part.outputs[0].geometry;
  std::optional<Geometry> place = locate(without_repeats(view), source.geometry());
  return place ? output_of(make_ref<ViewNode>(*std::move(place)), view, {source}).node : nullptr;
}

Edge make_view(Edge source, Geometry view) {
  if (view.numel() == 0) return output_of(make_ref<Node>(), std::move(view), {std::move(source)});
  const Geometry distinct = without_repeats(view);
  while (true) {
    const Geometry& whole = source.geometry();
    if (std::optional<Geometry> place = locate(distinct, whole)) {
      return output_of(make_ref<ViewNode>(*std::move(place)), std::move(view), {std::move(source)});
    }
    Node& viewed = *source.node;
    if (viewed.kind == Node::Kind::kView) {
      viewed.is_bypassed = true;
      source = Edge(viewed.inputs[0]);
      continue;
    }
    // Strides cannot tell two repeating dimensions from their transpose.
    int repeating = 0;
    for (size_t d = 0; d < whole.sizes.size(); ++d) {
      repeating += whole.sizes[d] > 1 && whole.strides[d] == 0 ? 1 : 0;
    }
    Ref<Node> node = make_ref<UnplacedViewNode>();
    if (repeating <= 1 && differ_only_in_ones(view, whole)) node = make_ref<SqueezeNode>();
    return output_of(std::move(node), std::move(view), {std::move(source)});
  }
}

absl::StatusOr<Edge> make_write(Edge before, const Geometry& whole, Edge value,
                                const Geometry& part) {
  const bool is_empty = part.numel() == 0;
  const std::optional<Geometry> place = is_empty ? part : locate(without_repeats(part), whole);
  if (!place || (value && may_repeat_elements(part))) {
    return unimplemented(
        "gradients cannot follow a write through a view that overlaps itself or reaches outside "
        "its base. Compute a new tensor instead");
  }
  const Box written = is_empty ? Box() : Box(part, whole);
  Box tracked = before ? Box() : written;
  if (before && before.node->kind == Node::Kind::kWrite) {
    tracked = static_cast<const WriteNode&>(*before.node).tracked();
  }
  const bool hides = before && tracked.meets(written);
  if (value) tracked.include(written);
  return output_of(make_ref<WriteNode>(*place, tracked, hides), whole,
                   {std::move(before), std::move(value)});
}

}  // namespace sconce::gradients
