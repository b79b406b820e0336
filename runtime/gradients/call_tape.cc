#include "sconce/runtime/gradients/call_tape.h"

#include <algorithm>
#include <vector>

#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/gradients/history.h"
#include "sconce/runtime/gradients/rules.h"
#include "sconce/runtime/gradients/savings.h"

namespace sconce::gradients {
namespace {

// Roughly, with its tensor's history and what it saves.
constexpr uint64_t kBytesPerNode = 1024;

using SavedTensors = absl::InlinedVector<std::shared_ptr<const SavedTensor>, 3>;

// Its inputs are those of the launch, and then the values that its outputs had before.
class LaunchNode final : public Node {
 public:
  explicit LaunchNode(const Launch& launch)
      : primitive_(launch.primitive),
        parameters_(static_cast<const std::byte*>(launch.parameters),
                    static_cast<const std::byte*>(launch.parameters) + launch.parameters_size),
        reads_outputs_(launch.reads_outputs) {}

  absl::Status differentiate(Step& step) override {
    if (is_released_) {
      return failed_precondition(
          "an earlier pass has freed the tensors that it needs. To differentiate twice, give the "
          "first pass retain_graph=True");
    }
    absl::InlinedVector<Tensor, 8> operands;
    absl::InlinedVector<Tensor, 3> results;
    for (int i = 0; i < std::ssize(saved_inputs); ++i) {
      SCONCE_ASSIGN_OR_RETURN(operands.emplace_back(), restore(step, saved_inputs[i], inputs[i]));
    }
    for (int k = 0; k < std::ssize(saved_outputs); ++k) {
      const bool has_gradient = is_differentiable(outputs[k].geometry.dtype);
      const Edge edge = has_gradient ? Edge{Ref<Node>(this), k} : Edge();
      SCONCE_ASSIGN_OR_RETURN(results.emplace_back(), restore(step, saved_outputs[k], edge));
    }
    return rule_for(primitive_)
        .apply(step, {primitive_, parameters_.data(), parameters_.size(), operands, results,
                      reads_outputs_});
  }

  void release() override {
    for (SavedTensors* list : {&saved_inputs, &saved_outputs}) {
      for (auto& saved : *list) is_released_ |= std::exchange(saved, nullptr) != nullptr;
    }
  }

  SavedTensors saved_inputs;
  SavedTensors saved_outputs;

 private:
  static absl::StatusOr<Tensor> restore(Step& step, const std::shared_ptr<const SavedTensor>& saved,
                                        const Edge& edge) {
    if (saved == nullptr) return Tensor();
    SCONCE_ASSIGN_OR_RETURN(Tensor tensor, saved->get());
    return step.context.grad_enabled ? attached(tensor, edge) : tensor;
  }

  const Primitive primitive_;
  const std::vector<std::byte> parameters_;
  const bool reads_outputs_;
  bool is_released_ = false;
};

bool has_gradient(const Tensor& tensor) {
  return tensor.defined() && is_differentiable(tensor.dtype());
}

// A view of a leaf need not be tracked itself.
bool touches_tracked(const Tensor& output) {
  return has_gradient(output) && (is_tracked(output) || root_of(output).is_tracked());
}

}  // namespace

CallTape::CallTape(const std::shared_ptr<const Resources>* resources) : resources_(resources) {}
CallTape::~CallTape() = default;

absl::Status CallTape::enrol(Node& node) {
  is_engaged_ = true;
  node.operator_name = operator_name_;
  if (resources_ != nullptr) node.resources = *resources_;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    SCONCE_ASSIGN_OR_RETURN(node.charge, budget->take(kBytesPerNode));
  }
  return absl::OkStatus();
}

absl::Status CallTape::run(Context& context, const Launch& launch,
                           absl::FunctionRef<absl::Status()> compute) {
  context.tape = nullptr;
  absl::Status status;
  for (const Tensor& output : launch.outputs) {
    if (savings_ == nullptr || !output.defined()) continue;
    status.Update(savings_->protect_from_write(context, *output.storage()));
  }
  if (status.ok()) status = compute();
  context.tape = this;
  return status;
}

absl::Status CallTape::record_launch(Context& context, const Launch& launch,
                                     absl::FunctionRef<absl::Status()> compute) {
  const Tensors inputs = launch.inputs;
  const Tensors outputs = launch.outputs;
  const auto is_source = [](const Tensor& x) { return is_tracked(x) && has_gradient(x); };
  if (!context.grad_enabled || std::none_of(outputs.begin(), outputs.end(), has_gradient) ||
      (std::none_of(inputs.begin(), inputs.end(), is_source) &&
       std::none_of(outputs.begin(), outputs.end(), touches_tracked))) {
    return run(context, launch, compute);
  }

  // A node must be younger than its inputs, which edge_of may yet create.
  absl::InlinedVector<Edge, 3> edges;
  for (const Tensor& input : inputs) edges.push_back(edge_of(input));
  for (const Tensor& output : outputs) {
    if (!has_gradient(output)) continue;
    SCONCE_RETURN_IF_ERROR(check_writable(output));
    // Of a view that is only overwritten, assign() keeps what was there.
    if (launch.reads_outputs || !output.impl()->base) edges.push_back(edge_of(output));
  }
  Mask tracked = 0;
  for (int i = 0; i < std::ssize(edges); ++i) tracked |= edges[i] ? bit(i) : 0;
  if (tracked == 0) {
    SCONCE_RETURN_IF_ERROR(run(context, launch, compute));
    for (const Tensor& output : outputs) {
      if (has_gradient(output)) SCONCE_RETURN_IF_ERROR(assign(output, {}));
    }
    return absl::OkStatus();
  }

  const Ref<LaunchNode> node = make_ref<LaunchNode>(launch);
  node->inputs = std::move(edges);
  if (launch.primitive == Primitive::kScatter) node->selection_sizes = to_shape(inputs[0].sizes());
  SCONCE_RETURN_IF_ERROR(enrol(*node));
  const Reads reads = rule_for(launch.primitive).reads(launch, tracked);
  const auto save = [this](SavedTensors& list, Mask wanted, const Tensor& tensor) {
    if (savings_ == nullptr) savings_ = std::make_unique<Savings>();
    const bool is_read = tensor.defined() && (wanted & bit(static_cast<int>(list.size()))) != 0;
    list.push_back(is_read ? savings_->save(tensor) : nullptr);
  };
  for (const Tensor& input : inputs) save(node->saved_inputs, reads.inputs, input);
  if (launch.reads_outputs) save(node->saved_inputs, reads.inputs, outputs[0]);
  SCONCE_RETURN_IF_ERROR(run(context, launch, compute));
  for (const Tensor& output : outputs) {
    save(node->saved_outputs, reads.outputs, output);
    node->outputs.push_back({output.defined() ? Geometry::of(output) : Geometry()});
  }
  for (int k = 0; k < std::ssize(outputs); ++k) {
    if (has_gradient(outputs[k])) SCONCE_RETURN_IF_ERROR(assign(outputs[k], {node, k}));
  }
  return absl::OkStatus();
}

absl::Status CallTape::record_view(Context& context, const Tensor& viewed, const Tensor& view) {
  if (!context.grad_enabled || real_dtype(view.dtype()) != real_dtype(viewed.dtype())) {
    view.impl()->tracking = Tracking::kSevered;
    return absl::OkStatus();
  }
  Node* node = derive_view(view, viewed);
  return node == nullptr ? absl::OkStatus() : enrol(*node);
}

absl::Status CallTape::record_dependence(Context& context, const Tensor& result,
                                         const Tensor& operand) {
  const prim::Scatter add_nothing = {{}, prim::Combine::kAdd};
  const Launch launch = {Primitive::kScatter, &add_nothing, sizeof add_nothing,
                         {&operand, 1},       {&result, 1}, true};
  return record_launch(context, launch, absl::OkStatus);
}

bool& thread_gradient_mode() {
  thread_local bool is_on = true;
  return is_on;
}

}  // namespace sconce::gradients
