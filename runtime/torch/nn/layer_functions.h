// The parts of torch::nn::functional that only <torch/torch.h> brings.
#ifndef SCONCE_RUNTIME_TORCH_NN_LAYER_FUNCTIONS_H_
#define SCONCE_RUNTIME_TORCH_NN_LAYER_FUNCTIONS_H_

#include "sconce/runtime/torch/nn/activations.h"

namespace torch::nn::functional {

using ELUFuncOptions = ELUOptions;

struct SCONCE_TORCH_TAG BinaryCrossEntropyWithLogitsFuncOptions {
  TORCH_ARG(Tensor, weight);
  TORCH_ARG(Tensor, pos_weight);
  TORCH_ARG(enumtype::Mode, reduction) = kMean;
};

struct SCONCE_TORCH_TAG SmoothL1LossFuncOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  SmoothL1LossFuncOptions(enumtype::Mode reduction = kMean) : reduction_(reduction) {}
  TORCH_ARG(enumtype::Mode, reduction);
  TORCH_ARG(double, beta) = 1;
};

struct SCONCE_TORCH_TAG DropoutFuncOptions {
  TORCH_ARG(double, p) = 0.5;
  TORCH_ARG(bool, training) = true;
};

// NOLINTBEGIN(google-explicit-constructor): as in libtorch.

struct SCONCE_TORCH_TAG LayerNormFuncOptions {
  LayerNormFuncOptions(std::vector<int64_t> shape) : normalized_shape_(std::move(shape)) {}
  TORCH_ARG(std::vector<int64_t>, normalized_shape);
  TORCH_ARG(Tensor, weight);
  TORCH_ARG(Tensor, bias);
  TORCH_ARG(double, eps) = 1e-5;
};

struct SCONCE_TORCH_TAG UnfoldFuncOptions {
  UnfoldFuncOptions(ExpandingArray<2> size) : kernel_size_(size) {}
  TORCH_ARG(ExpandingArray<2>, kernel_size);
  TORCH_ARG(ExpandingArray<2>, dilation) = 1;
  TORCH_ARG(ExpandingArray<2>, padding) = 0;
  TORCH_ARG(ExpandingArray<2>, stride) = 1;
};

// NOLINTEND(google-explicit-constructor)

struct SCONCE_TORCH_TAG ConvTranspose2dFuncOptions {
  TORCH_ARG(Tensor, bias);
  TORCH_ARG(bridge::Extents, stride) = 1;
  TORCH_ARG(bridge::Extents, padding) = 0;
  TORCH_ARG(bridge::Extents, output_padding) = 0;
  TORCH_ARG(int64_t, groups) = 1;
  TORCH_ARG(bridge::Extents, dilation) = 1;
};
using ConvTranspose1dFuncOptions = ConvTranspose2dFuncOptions;

inline Tensor elu(const Tensor& x, const ELUFuncOptions& options = {}) {
  return at::elu(x, options.alpha());
}

inline Tensor dropout(const Tensor& x, const DropoutFuncOptions& options = {}) {
  return at::dropout(x, options.p(), options.training());
}

inline Tensor embedding(const Tensor& positions, const Tensor& weight) {
  return at::embedding(weight, positions);
}

inline Tensor layer_norm(const Tensor& x, const LayerNormFuncOptions& options) {
  return at::layer_norm(x, options.normalized_shape(), options.weight(), options.bias(),
                        options.eps());
}

inline Tensor unfold(const Tensor& x, const UnfoldFuncOptions& options) {
  return im2col(x, IntArrayRef(*options.kernel_size()), IntArrayRef(*options.dilation()),
                IntArrayRef(*options.padding()), IntArrayRef(*options.stride()));
}

inline Tensor conv_transpose1d(const Tensor& x, const Tensor& weight,
                               const ConvTranspose1dFuncOptions& options = {}) {
  return at::conv_transpose1d(x, weight, options.bias(), options.stride(), options.padding(),
                              options.output_padding(), options.groups(), options.dilation());
}

inline Tensor conv_transpose2d(const Tensor& x, const Tensor& weight,
                               const ConvTranspose2dFuncOptions& options = {}) {
  return at::conv_transpose2d(x, weight, options.bias(), options.stride(), options.padding(),
                              options.output_padding(), options.groups(), options.dilation());
}

inline Tensor smooth_l1_loss(const Tensor& x, const Tensor& target,
                             const SmoothL1LossFuncOptions& options = {}) {
  return at::smooth_l1_loss(x, target, bridge::reduction_code(options.reduction()), options.beta());
}

inline Tensor binary_cross_entropy_with_logits(
    const Tensor& x, const Tensor& target,
    const BinaryCrossEntropyWithLogitsFuncOptions& options = {}) {
  return at::binary_cross_entropy_with_logits(x, target, options.weight(), options.pos_weight(),
                                              bridge::reduction_code(options.reduction()));
}

}  // namespace torch::nn::functional

namespace torch::nn::utils {

inline Tensor parameters_to_vector(std::vector<Tensor> parameters) {
  for (Tensor& each : parameters) each = each.view(-1);
  return cat(parameters);
}

}  // namespace torch::nn::utils

#endif  // SCONCE_RUNTIME_TORCH_NN_LAYER_FUNCTIONS_H_
