// Gradient modes, backward and torch::autograd.
#ifndef SCONCE_RUNTIME_TORCH_AUTOGRAD_H_
#define SCONCE_RUNTIME_TORCH_AUTOGRAD_H_

#include "sconce/runtime/torch/tensor.h"

namespace c10 {

struct GradMode {
  static bool is_enabled() { return sconce_gradient_mode(); }
  static void set_enabled(bool on) { sconce_set_gradient_mode(on); }
};

class AutoGradMode {
 public:
  explicit AutoGradMode(bool on) { GradMode::set_enabled(on); }
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(was_on_); }

 private:
  const bool was_on_ = GradMode::is_enabled();
};

struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

// Its tensors are ordinary ones, which later code may change or differentiate.
class InferenceMode : AutoGradMode {
 public:
  explicit InferenceMode(bool on = true) : AutoGradMode(!on), was_on_(std::exchange(flag(), on)) {}
  ~InferenceMode() { flag() = was_on_; }

  static bool is_enabled() { return flag(); }

 private:
  static bool& flag() {
    thread_local bool is_on = false;
    return is_on;
  }

  const bool was_on_;
};

namespace bridge {

// What mutable_grad() gives: the gradient, which an assignment clears or overwrites.
class GradientSlot : public at::Tensor {
 public:
  explicit GradientSlot(const at::Tensor& owner) : at::Tensor(owner.grad()), owner_(owner) {}

  void reset() {
    sconce_tensor_clear_gradient(owner_.handle().get());
    at::Tensor::reset();
  }
  GradientSlot& operator=(const at::Tensor& gradient) {
    // A pass that starts at a leaf adds its weight to the leaf's gradient.
    reset();
    if (gradient.defined()) owner_.backward(gradient);
    at::Tensor::operator=(owner_.grad());
    return *this;
  }

 private:
  at::Tensor owner_;
};

inline void clear_gradients(const Tensors& tensors, bool set_to_none) {
  for (const at::Tensor& tensor : tensors) {
    if (set_to_none) sconce_tensor_clear_gradient(tensor.handle().get());
    if (!set_to_none && tensor.requires_grad() && tensor.grad().defined())
      tensor.grad().detach_().zero_();
  }
}

inline SconceGradientFlags gradient_flags(optional<bool> retain_graph, bool create_graph) {
  return (retain_graph.value_or(false) ? SCONCE_GRADIENT_RETAIN_GRAPH : 0) |
         (create_graph ? SCONCE_GRADIENT_CREATE_GRAPH : 0);
}

}  // namespace bridge
}  // namespace c10

namespace torch::autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using c10::AutoGradMode;
using c10::GradMode;
using c10::InferenceMode;

inline void backward(const variable_list& outputs, const variable_list& weights = {},
                     optional<bool> retain_graph = {}, bool create_graph = false) {
  bridge::check(sconce_backward(bridge::Argument(outputs).get(), bridge::Argument(weights).get(),
                                bridge::gradient_flags(retain_graph, create_graph)));
}

inline variable_list grad(const variable_list& outputs, const variable_list& inputs,
                          const variable_list& weights = {}, optional<bool> retain_graph = {},
                          bool create_graph = false, bool allow_unused = false) {
  const SconceGradientFlags flags = bridge::gradient_flags(retain_graph, create_graph) |
                                    (allow_unused ? SCONCE_GRADIENT_ALLOW_UNUSED : 0);
  return bridge::tensors_in(bridge::Handle::from(sconce_grad, bridge::Argument(outputs).get(),
                                                 bridge::Argument(inputs).get(),
                                                 bridge::Argument(weights).get(), flags));
}

inline Variable make_variable(const Tensor& tensor, bool is_marked = false) {
  return tensor.detach().set_requires_grad(is_marked);
}

}  // namespace torch::autograd

namespace at {

inline void Tensor::backward(const Tensor& weight, optional<bool> retain_graph,
                             bool create_graph) const {
  torch::autograd::backward({*this}, {weight}, retain_graph, create_graph);
}

inline bridge::GradientSlot Tensor::mutable_grad() const { return bridge::GradientSlot(*this); }

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_AUTOGRAD_H_
