#include "sconce/runtime/gradients.h"

#include "sconce/devices/plan/planner.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/runtime/gradients/backward_pass.h"
#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/gradients/history.h"

namespace sconce {
namespace {

// What a pass runs with once the call that it differentiates has returned.
class LatePass {
 public:
  LatePass(Tensors outputs, const GradientOptions& options)
      : request{outputs, options.grad_outputs, options.retain_graph, options.create_graph,
                options.allow_unused},
        resources_(gradients::resources_of(outputs)),
        tape_(&resources_),
        charged_(resources_ == nullptr ? nullptr : resources_->budget.get()) {
    context.tape = &tape_;
    if (resources_ == nullptr) return;
    context.threads = resources_->threads.get();
    context.forbids_host_fallback = resources_->forbids_host_fallback;
  }

  absl::Status run(absl::FunctionRef<absl::Status()> work) {
    plan::Planner* planner = resources_ == nullptr ? nullptr : resources_->planner.get();
    return as_guest(
        [&] { return planner == nullptr ? work() : planner->run(context, nullptr, work); });
  }

  const gradients::Request request;
  Context context;

 private:
  const std::shared_ptr<const gradients::Resources> resources_;
  gradients::CallTape tape_;
  const MemoryBudget::Scope charged_;
  const RuntimeScope scope_;
};

}  // namespace

absl::Status require_gradient(const Tensor& tensor, bool required) {
  SCONCE_REQUIRE(!tensor.defined() || !tensor.is_sparse() || !required,
                 "a sparse tensor has no gradient. Mark its values, and build it from those");
  return mark_leaf(tensor, required);
}

Named<Tensor> require_parameter_gradients(const Module& module, bool required) {
  Named<Tensor> parameters = module.named_parameters();
  std::erase_if(parameters, [required](const auto& named) {
    const Tensor& parameter = named.second;
    const bool is_changed = parameter.requires_grad() && require_gradient(parameter, required).ok();
    if (is_changed) parameter.impl()->requires_grad = true;
    return !is_changed;
  });
  return parameters;
}

Tensor detach(const Tensor& tensor) { return tensor.defined() ? detached(tensor) : tensor; }

bool is_leaf(const Tensor& tensor) {
  return !is_tracked(tensor) || tensor.impl()->tracking == Tracking::kLeaf;
}

absl::StatusOr<std::vector<Tensor>> grad(Tensors outputs, Tensors inputs,
                                         const GradientOptions& options) {
  LatePass pass(outputs, options);
  absl::StatusOr<std::vector<Tensor>> slopes;
  SCONCE_RETURN_IF_ERROR(pass.run([&] {
    slopes = gradients::differentiate(pass.context, pass.request, inputs);
    return slopes.status();
  }));
  return slopes;
}

absl::Status backward(Tensors outputs, const GradientOptions& options) {
  LatePass pass(outputs, options);
  return pass.run([&] { return gradients::accumulate_gradients(pass.context, pass.request); });
}

Tensor gradient_of(const Tensor& tensor) { return gradients::gradient_so_far(tensor); }

void clear_gradient(const Tensor& tensor) {
  if (Tensor* kept = gradients::kept_gradient(tensor)) *kept = Tensor();
}

absl::Status retain_gradient(const Tensor& tensor) { return gradients::keep_gradient(tensor); }

absl::Status descend(const Tensor& parameter, const Tensor& gradient, double rate) {
  SCONCE_REQUIRE(parameter.defined() && gradient.defined() && parameter.sizes() == gradient.sizes(),
                 "the gradient ", gradient, " does not fit the parameter ", parameter);
  const RuntimeScope scope;
  Context context;
  return as_guest([&] {
    return prim::evaluate_into(context, parameter - prim::Expr(gradient) * rate, parameter);
  });
}

bool is_gradient_mode_on() { return gradients::thread_gradient_mode(); }
void set_gradient_mode(bool on) { gradients::thread_gradient_mode() = on; }

}  // namespace sconce
