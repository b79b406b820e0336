// The parts of torch::nn::functional that prepare a model's inputs and read its outputs.
#ifndef SCONCE_RUNTIME_TORCH_FUNCTIONAL_H_
#define SCONCE_RUNTIME_TORCH_FUNCTIONAL_H_

#include "sconce/runtime/torch/factories.h"
#include "sconce/runtime/torch/functions.h"
#include "sconce/runtime/torch/nn/options.h"
#include "sconce/runtime/torch/nn/sequences.h"

namespace c10::bridge {

// NOLINTBEGIN(google-explicit-constructor): one number stands for every dimension.
struct Extents : std::vector<int64_t> {
  Extents(int64_t each) : std::vector<int64_t>{each} {}
  Extents(std::initializer_list<int64_t> all) : std::vector<int64_t>(all) {}
  Extents(const std::vector<int64_t>& all) : std::vector<int64_t>(all) {}
  Extents(IntArrayRef all) : std::vector<int64_t>(all.vec()) {}
};
// NOLINTEND(google-explicit-constructor)

inline int64_t code_of(torch::enumtype::Mode mode, std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), mode.name);
  TORCH_CHECK(found != names.end(), "the mode ", mode.name, " does not apply here");
  return found - names.begin();
}

inline int64_t reduction_code(torch::enumtype::Mode mode) {
  return code_of(mode, {"none", "mean", "sum"});
}

}  // namespace c10::bridge

namespace torch::nn::functional {

// NOLINTBEGIN(google-explicit-constructor): as in libtorch.

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim) : dim_(dim) {}
  TORCH_ARG(int64_t, dim) = 0;
  TORCH_ARG(optional<ScalarType>, dtype) = nullopt;
};
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;

struct NormalizeFuncOptions {
  TORCH_ARG(double, p) = 2;
  TORCH_ARG(int64_t, dim) = 1;
  TORCH_ARG(double, eps) = 1e-12;
};

struct CosineSimilarityFuncOptions {
  TORCH_ARG(int64_t, dim) = 1;
  TORCH_ARG(double, eps) = 1e-8;
};

struct PairwiseDistanceFuncOptions {
  TORCH_ARG(double, p) = 2;
  TORCH_ARG(double, eps) = 1e-6;
  TORCH_ARG(bool, keepdim) = false;
};

struct InterpolateFuncOptions {
  TORCH_ARG(optional<std::vector<int64_t>>, size) = nullopt;
  TORCH_ARG(optional<std::vector<double>>, scale_factor) = nullopt;
  TORCH_ARG(enumtype::Mode, mode) = kNearest;
  TORCH_ARG(optional<bool>, align_corners) = nullopt;
  TORCH_ARG(optional<bool>, recompute_scale_factor) = nullopt;
  TORCH_ARG(bool, antialias) = false;
};

struct GridSampleFuncOptions {
  TORCH_ARG(enumtype::Mode, mode) = kBilinear;
  TORCH_ARG(enumtype::Mode, padding_mode) = kZeros;
  TORCH_ARG(optional<bool>, align_corners) = nullopt;
};

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}
  TORCH_ARG(std::vector<int64_t>, pad) = {};
  TORCH_ARG(enumtype::Mode, mode) = kConstant;
  TORCH_ARG(double, value) = 0;
};

struct MaxPool2dFuncOptions {
  MaxPool2dFuncOptions(const bridge::Extents& size) : kernel_size_(size), stride_(size) {}
  TORCH_ARG(bridge::Extents, kernel_size) = 1;
  TORCH_ARG(bridge::Extents, stride) = 1;
  TORCH_ARG(bridge::Extents, padding) = 0;
  TORCH_ARG(bridge::Extents, dilation) = 1;
  TORCH_ARG(bool, ceil_mode) = false;
};
using MaxPool1dFuncOptions = MaxPool2dFuncOptions;

struct AvgPool2dFuncOptions {
  AvgPool2dFuncOptions(const bridge::Extents& size) : kernel_size_(size), stride_(size) {}
  TORCH_ARG(bridge::Extents, kernel_size) = 1;
  TORCH_ARG(bridge::Extents, stride) = 1;
  TORCH_ARG(bridge::Extents, padding) = 0;
  TORCH_ARG(bool, ceil_mode) = false;
  TORCH_ARG(bool, count_include_pad) = true;
};
using AvgPool1dFuncOptions = AvgPool2dFuncOptions;

struct AdaptiveAvgPool2dFuncOptions {
  AdaptiveAvgPool2dFuncOptions(const bridge::Extents& size) : output_size_(size) {}
  TORCH_ARG(bridge::Extents, output_size) = 1;
};

struct Conv2dFuncOptions {
  TORCH_ARG(Tensor, bias) = {};
  TORCH_ARG(bridge::Extents, stride) = 1;
  TORCH_ARG(bridge::Extents, padding) = 0;
  TORCH_ARG(bridge::Extents, dilation) = 1;
  TORCH_ARG(int64_t, groups) = 1;
};
using Conv1dFuncOptions = Conv2dFuncOptions;

struct LeakyReLUFuncOptions {
  TORCH_ARG(bool, inplace) = false;
  TORCH_ARG(double, negative_slope) = 0.01;
};

struct MSELossFuncOptions {
  MSELossFuncOptions(enumtype::Mode reduction = kMean) : reduction_(reduction) {}
  using reduction_t = enumtype::Mode;
  TORCH_ARG(enumtype::Mode, reduction) = kMean;
};
using L1LossFuncOptions = MSELossFuncOptions;

struct CrossEntropyFuncOptions {
  TORCH_ARG(Tensor, weight) = {};
  TORCH_ARG(int64_t, ignore_index) = -100;
  TORCH_ARG(double, label_smoothing) = 0;
  TORCH_ARG(enumtype::Mode, reduction) = kMean;
};
using NLLLossFuncOptions = CrossEntropyFuncOptions;

struct BinaryCrossEntropyFuncOptions {
  TORCH_ARG(Tensor, weight) = {};
  TORCH_ARG(enumtype::Mode, reduction) = kMean;
};

// NOLINTEND(google-explicit-constructor)

using at::gelu;
using at::linear;
using at::mish;
using at::one_hot;
using at::pixel_shuffle;
using at::relu;
using at::relu6;
using at::silu;
using at::softplus;

inline Tensor leaky_relu(const Tensor& x, const LeakyReLUFuncOptions& options = {}) {
  return bridge::call<Tensor>(options.inplace() ? "aten::leaky_relu_" : "aten::leaky_relu",
                              {x, options.negative_slope()});
}

inline Tensor softmax(const Tensor& x, const SoftmaxFuncOptions& options) {
  return x.softmax(options.dim(), options.dtype());
}

inline Tensor log_softmax(const Tensor& x, const LogSoftmaxFuncOptions& options) {
  return x.log_softmax(options.dim(), options.dtype());
}

inline Tensor normalize(const Tensor& x, const NormalizeFuncOptions& options = {}) {
  return x / x.norm(options.p(), options.dim(), true).clamp_min(options.eps());
}

inline Tensor cosine_similarity(const Tensor& a, const Tensor& b,
                                const CosineSimilarityFuncOptions& options = {}) {
  return at::cosine_similarity(a, b, options.dim(), options.eps());
}

inline Tensor pairwise_distance(const Tensor& a, const Tensor& b,
                                const PairwiseDistanceFuncOptions& options = {}) {
  return at::pairwise_distance(a, b, options.p(), options.eps(), options.keepdim());
}

inline Tensor interpolate(const Tensor& x, const InterpolateFuncOptions& options = {}) {
  return bridge::call<Tensor>(
      "aten::__interpolate",
      {x, options.size(), options.scale_factor(), options.mode().name, options.align_corners(),
       options.recompute_scale_factor().value_or(false), options.antialias()});
}

inline Tensor grid_sample(const Tensor& x, const Tensor& grid,
                          const GridSampleFuncOptions& options = {}) {
  return grid_sampler(x, grid, bridge::code_of(options.mode(), {"bilinear", "nearest", "bicubic"}),
                      bridge::code_of(options.padding_mode(), {"zeros", "border", "reflection"}),
                      options.align_corners().value_or(false));
}

inline Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners = false) {
  return affine_grid_generator(theta, size, align_corners);
}

inline Tensor pad(const Tensor& x, const PadFuncOptions& options) {
  return at::pad(x, options.pad(), options.mode().name, options.value());
}

#define SCONCE_WINDOWED(rank)                                                                \
  inline Tensor max_pool##rank(const Tensor& x, const MaxPool2dFuncOptions& options) {       \
    return at::max_pool##rank(x, options.kernel_size(), options.stride(), options.padding(), \
                              options.dilation(), options.ceil_mode());                      \
  }                                                                                          \
  inline Tensor avg_pool##rank(const Tensor& x, const AvgPool2dFuncOptions& options) {       \
    return at::avg_pool##rank(x, options.kernel_size(), options.stride(), options.padding(), \
                              options.ceil_mode(), options.count_include_pad());             \
  }                                                                                          \
  inline Tensor conv##rank(const Tensor& x, const Tensor& weight,                            \
                           const Conv2dFuncOptions& options = {}) {                          \
    return at::conv##rank(x, weight, options.bias(), options.stride(), options.padding(),    \
                          options.dilation(), options.groups());                             \
  }
SCONCE_WINDOWED(1d)
SCONCE_WINDOWED(2d)
#undef SCONCE_WINDOWED

inline Tensor adaptive_avg_pool2d(const Tensor& x, const AdaptiveAvgPool2dFuncOptions& options) {
  const bridge::Extents& size = options.output_size();
  return size.size() == 1 ? at::adaptive_avg_pool2d(x, size[0]) : at::adaptive_avg_pool2d(x, size);
}

inline Tensor mse_loss(const Tensor& x, const Tensor& target,
                       const MSELossFuncOptions& options = {}) {
  return at::mse_loss(x, target, bridge::reduction_code(options.reduction()));
}

inline Tensor l1_loss(const Tensor& x, const Tensor& target,
                      const L1LossFuncOptions& options = {}) {
  return at::l1_loss(x, target, bridge::reduction_code(options.reduction()));
}

inline Tensor binary_cross_entropy(const Tensor& x, const Tensor& target,
                                   const BinaryCrossEntropyFuncOptions& options = {}) {
  return at::binary_cross_entropy(x, target, options.weight(),
                                  bridge::reduction_code(options.reduction()));
}

inline Tensor nll_loss(const Tensor& x, const Tensor& target,
                       const NLLLossFuncOptions& options = {}) {
  return bridge::call<Tensor>(
      "aten::nll_loss_nd", {x, target, options.weight(),
                            bridge::reduction_code(options.reduction()), options.ignore_index()});
}

inline Tensor cross_entropy(const Tensor& x, const Tensor& target,
                            const CrossEntropyFuncOptions& options = {}) {
  return cross_entropy_loss(x, target, options.weight(),
                            bridge::reduction_code(options.reduction()), options.ignore_index(),
                            options.label_smoothing());
}

}  // namespace torch::nn::functional

namespace torch::data::transforms {

// Subtracts a mean from each channel of an image, and divides by a deviation.
template <typename Target = Tensor>
struct SCONCE_TORCH_TAG Normalize {
  Normalize(ArrayRef<double> means, ArrayRef<double> deviations)
      : mean(torch::tensor(means).view({-1, 1, 1})),
        stddev(torch::tensor(deviations).view({-1, 1, 1})) {}

  Tensor operator()(const Tensor& image) const { return (image - mean) / stddev; }

  Tensor mean;
  Tensor stddev;
};

}  // namespace torch::data::transforms

#endif  // SCONCE_RUNTIME_TORCH_FUNCTIONAL_H_
