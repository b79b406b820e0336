// Losses as layers, and the clipping of gradients.
#ifndef SCONCE_RUNTIME_TORCH_NN_LOSSES_H_
#define SCONCE_RUNTIME_TORCH_NN_LOSSES_H_

#include "sconce/runtime/torch/nn/layer_functions.h"

namespace torch::nn {

using MSELossOptions = functional::MSELossFuncOptions;
using L1LossOptions = functional::L1LossFuncOptions;
using BCELossOptions = functional::BinaryCrossEntropyFuncOptions;
using NLLLossOptions = functional::NLLLossFuncOptions;
using CrossEntropyLossOptions = functional::CrossEntropyFuncOptions;
using BCEWithLogitsLossOptions = functional::BinaryCrossEntropyWithLogitsFuncOptions;
using SmoothL1LossOptions = functional::SmoothL1LossFuncOptions;

struct SCONCE_TORCH_TAG MSELossImpl : bridge::Layer<MSELossImpl, MSELossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::mse_loss(x, target, options);
  }
};
SCONCE_TORCH_LAYER(MSELoss);

struct SCONCE_TORCH_TAG L1LossImpl : bridge::Layer<L1LossImpl, L1LossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::l1_loss(x, target, options);
  }
};
SCONCE_TORCH_LAYER(L1Loss);

struct SCONCE_TORCH_TAG BCELossImpl : bridge::Layer<BCELossImpl, BCELossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::binary_cross_entropy(x, target, options);
  }
};
SCONCE_TORCH_LAYER(BCELoss);

struct SCONCE_TORCH_TAG NLLLossImpl : bridge::Layer<NLLLossImpl, NLLLossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::nll_loss(x, target, options);
  }
};
SCONCE_TORCH_LAYER(NLLLoss);

struct SCONCE_TORCH_TAG CrossEntropyLossImpl
    : bridge::Layer<CrossEntropyLossImpl, CrossEntropyLossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::cross_entropy(x, target, options);
  }
};
SCONCE_TORCH_LAYER(CrossEntropyLoss);

struct SCONCE_TORCH_TAG BCEWithLogitsLossImpl
    : bridge::Layer<BCEWithLogitsLossImpl, BCEWithLogitsLossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::binary_cross_entropy_with_logits(x, target, options);
  }
};
SCONCE_TORCH_LAYER(BCEWithLogitsLoss);

struct SCONCE_TORCH_TAG SmoothL1LossImpl : bridge::Layer<SmoothL1LossImpl, SmoothL1LossOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x, const Tensor& target) {
    return functional::smooth_l1_loss(x, target, options);
  }
};
SCONCE_TORCH_LAYER(SmoothL1Loss);

namespace utils {

// Returns the norm that the gradients had.
inline double clip_grad_norm_(const std::vector<Tensor>& parameters, double most,
                              double order = 2) {
  const NoGradGuard untracked;
  std::vector<Tensor> norms;
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) norms.push_back(parameter.grad().norm(order).to(kCPU, kDouble));
  }
  const double total = norms.empty() ? 0 : stack(norms).norm(order).item<double>();
  const double factor = most / (total + 1e-6);
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined() && !(factor >= 1)) parameter.grad().mul_(factor);
  }
  return total;
}

inline void clip_grad_value_(const std::vector<Tensor>& parameters, double most) {
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) parameter.grad().detach().clamp_(-most, most);
  }
}

}  // namespace utils
}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_LOSSES_H_
