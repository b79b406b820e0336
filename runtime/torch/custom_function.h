// torch::autograd::Function: a function with a gradient that the program writes.
#ifndef SCONCE_RUNTIME_TORCH_CUSTOM_FUNCTION_H_
#define SCONCE_RUNTIME_TORCH_CUSTOM_FUNCTION_H_

#include "sconce/runtime/torch/autograd.h"
#include "sconce/runtime/torch/callback.h"
#include "sconce/runtime/torch/factories.h"

namespace torch::autograd {

using tensor_list = std::vector<Tensor>;

template <typename T>
struct SCONCE_TORCH_TAG Function;

class SCONCE_TORCH_TAG AutogradContext {
 public:
  std::unordered_map<std::string, IValue> saved_data;

  void save_for_backward(variable_list tensors) { saved_ = std::move(tensors); }
  void mark_non_differentiable(const variable_list& outputs) { constants_ = outputs; }
  void set_materialize_grads(bool on) { gives_zeros_ = on; }

  // Counts the tensors among the arguments.
  bool needs_input_grad(size_t index) const { return is_needed_.at(index); }

  variable_list get_saved_variables() const {
    variable_list tensors = saved_;
    for (size_t i = 0; i < tensors.size(); ++i) {
      // Taking its data_ptr() counts as one change.
      TORCH_CHECK(sconce_tensor_version(saved_[i].handle().get()) <= versions_.at(i) + 1,
                  "a tensor that was saved for the gradient has been changed in place");
      for (size_t k = 0; k < results_.size(); ++k) {
        if (saved_[i].defined() && saved_[i].is_same(outputs_[k])) tensors[i] = results_[k];
      }
    }
    return tensors;
  }

 private:
  template <typename T>
  friend struct Function;

  variable_list saved_;
  std::vector<uint32_t> versions_;
  variable_list constants_;
  variable_list outputs_;  // As forward gave them.
  variable_list results_;  // The same with their history, during backward.
  std::vector<bool> is_needed_;
  bool gives_zeros_ = true;
};

// T has a static forward(context, arguments...), and a static backward(context, gradients) that
// gives a gradient for each argument.
template <typename T>
struct SCONCE_TORCH_TAG Function {
  template <typename... Arguments>
  static auto apply(Arguments&&... arguments) {
    const auto context = std::make_shared<AutogradContext>();
    variable_list inputs;
    (add_input(arguments, inputs, *context), ...);
    auto outputs = [&] {
      const NoGradGuard untracked;
      return T::forward(context.get(), std::forward<Arguments>(arguments)...);
    }();
    if constexpr (std::is_same_v<decltype(outputs), Tensor>) {
      return attach({outputs}, inputs, context)[0];
    } else {
      return attach(outputs, inputs, context);
    }
  }

 private:
  template <typename Argument>
  static void add_input(const Argument& argument, variable_list& inputs, AutogradContext& context) {
    if constexpr (std::is_same_v<Argument, TensorList>) {
      for (const Tensor& item : argument) add_input(item, inputs, context);
    } else if constexpr (std::is_same_v<Argument, optional<Tensor>>) {
      argument ? add_input(*argument, inputs, context) : add_input(0, inputs, context);
    } else if constexpr (std::is_same_v<Argument, Tensor>) {
      inputs.push_back(argument);
      context.is_needed_.push_back(argument.requires_grad());
    } else {
      inputs.emplace_back();
    }
  }

  static variable_list attach(const variable_list& outputs, const variable_list& inputs,
                              const std::shared_ptr<AutogradContext>& context) {
    for (const Tensor& saved : context->saved_)
      context->versions_.push_back(sconce_tensor_version(saved.handle().get()));
    context->outputs_ = outputs;
    auto* const backward = new bridge::Callback([context](const std::vector<IValue>& lists) {
      return IValue(bridge::Handle::share(
          bridge::Argument(differentiate(*context, bridge::tensors_in(lists[0].handle()),
                                         bridge::tensors_in(lists[1].handle())))
              .get()));
    });
    variable_list results = bridge::tensors_in(bridge::Handle::from(
        sconce_with_gradient, bridge::Argument(outputs).get(), bridge::Argument(inputs).get(),
        bridge::call_back, backward, bridge::release<bridge::Callback>));
    for (size_t k = 0; k < results.size(); ++k) {
      for (const Tensor& constant : context->constants_) {
        if (constant.is_same(outputs[k])) results[k] = constant.detach();
      }
    }
    return results;
  }

  // It works on a copy, since the results must not outlast the pass.
  static variable_list differentiate(AutogradContext context, variable_list gradients,
                                     variable_list results) {
    for (size_t k = 0; k < gradients.size(); ++k) {
      if (context.gives_zeros_ && !gradients[k].defined() && results[k].defined())
        gradients[k] = zeros_like(results[k]);
    }
    context.results_ = std::move(results);
    return T::backward(&context, gradients);
  }
};

}  // namespace torch::autograd

#endif  // SCONCE_RUNTIME_TORCH_CUSTOM_FUNCTION_H_
