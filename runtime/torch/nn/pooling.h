// Layers that shrink or enlarge an image.
#ifndef SCONCE_RUNTIME_TORCH_NN_POOLING_H_
#define SCONCE_RUNTIME_TORCH_NN_POOLING_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

template <size_t kRank>
struct SCONCE_TORCH_TAG MaxPoolOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  MaxPoolOptions(ExpandingArray<kRank> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}
  TORCH_ARG(ExpandingArray<kRank>, kernel_size);
  TORCH_ARG(ExpandingArray<kRank>, stride);
  TORCH_ARG(ExpandingArray<kRank>, padding) = 0;
  TORCH_ARG(ExpandingArray<kRank>, dilation) = 1;
  TORCH_ARG(bool, ceil_mode) = false;
};

template <size_t kRank>
struct SCONCE_TORCH_TAG AvgPoolOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  AvgPoolOptions(ExpandingArray<kRank> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}
  TORCH_ARG(ExpandingArray<kRank>, kernel_size);
  TORCH_ARG(ExpandingArray<kRank>, stride);
  TORCH_ARG(ExpandingArray<kRank>, padding) = 0;
  TORCH_ARG(bool, ceil_mode) = false;
  TORCH_ARG(bool, count_include_pad) = true;
};

template <size_t kRank>
struct SCONCE_TORCH_TAG AdaptiveAvgPoolOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  AdaptiveAvgPoolOptions(ExpandingArray<kRank> output_size) : output_size_(output_size) {}
  TORCH_ARG(ExpandingArray<kRank>, output_size);
};

}  // namespace torch::nn

namespace c10::bridge {

template <size_t kRank, typename Derived>
struct MaxPool : Layer<Derived, torch::nn::MaxPoolOptions<kRank>> {
  explicit MaxPool(torch::ExpandingArray<kRank> size)
      : MaxPool(torch::nn::MaxPoolOptions<kRank>(size)) {}
  explicit MaxPool(const torch::nn::MaxPoolOptions<kRank>& given)
      : Layer<Derived, torch::nn::MaxPoolOptions<kRank>>(given) {}

  at::Tensor forward(const at::Tensor& x) {
    const auto& given = this->options;
    return call<at::Tensor>(
        c10::str("aten::max_pool", kRank, 'd').c_str(),
        {x, IntArrayRef(given.kernel_size()), IntArrayRef(given.stride()),
         IntArrayRef(given.padding()), IntArrayRef(given.dilation()), given.ceil_mode()});
  }
};

template <size_t kRank, typename Derived>
struct AvgPool : Layer<Derived, torch::nn::AvgPoolOptions<kRank>> {
  explicit AvgPool(torch::ExpandingArray<kRank> size)
      : AvgPool(torch::nn::AvgPoolOptions<kRank>(size)) {}
  explicit AvgPool(const torch::nn::AvgPoolOptions<kRank>& given)
      : Layer<Derived, torch::nn::AvgPoolOptions<kRank>>(given) {}

  at::Tensor forward(const at::Tensor& x) {
    const auto& given = this->options;
    return call<at::Tensor>(
        c10::str("aten::avg_pool", kRank, 'd').c_str(),
        {x, IntArrayRef(given.kernel_size()), IntArrayRef(given.stride()),
         IntArrayRef(given.padding()), given.ceil_mode(), given.count_include_pad()});
  }
};

template <size_t kRank, typename Derived>
struct AdaptiveAvgPool : Layer<Derived, torch::nn::AdaptiveAvgPoolOptions<kRank>> {
  explicit AdaptiveAvgPool(torch::ExpandingArray<kRank> size)
      : AdaptiveAvgPool(torch::nn::AdaptiveAvgPoolOptions<kRank>(size)) {}
  explicit AdaptiveAvgPool(const torch::nn::AdaptiveAvgPoolOptions<kRank>& given)
      : Layer<Derived, torch::nn::AdaptiveAvgPoolOptions<kRank>>(given) {}

  at::Tensor forward(const at::Tensor& x) {
    const auto& given = this->options;
    return call<at::Tensor>(c10::str("aten::adaptive_avg_pool", kRank, 'd').c_str(),
                            {x, IntArrayRef(given.output_size())});
  }
};

}  // namespace c10::bridge

namespace torch::nn {

using MaxPool1dOptions = MaxPoolOptions<1>;
struct SCONCE_TORCH_TAG MaxPool1dImpl : bridge::MaxPool<1, MaxPool1dImpl> {
  using MaxPool::MaxPool;
};
SCONCE_TORCH_LAYER(MaxPool1d);

using MaxPool2dOptions = MaxPoolOptions<2>;
struct SCONCE_TORCH_TAG MaxPool2dImpl : bridge::MaxPool<2, MaxPool2dImpl> {
  using MaxPool::MaxPool;
};
SCONCE_TORCH_LAYER(MaxPool2d);

using MaxPool3dOptions = MaxPoolOptions<3>;
struct SCONCE_TORCH_TAG MaxPool3dImpl : bridge::MaxPool<3, MaxPool3dImpl> {
  using MaxPool::MaxPool;
};
SCONCE_TORCH_LAYER(MaxPool3d);

using AvgPool1dOptions = AvgPoolOptions<1>;
struct SCONCE_TORCH_TAG AvgPool1dImpl : bridge::AvgPool<1, AvgPool1dImpl> {
  using AvgPool::AvgPool;
};
SCONCE_TORCH_LAYER(AvgPool1d);

using AvgPool2dOptions = AvgPoolOptions<2>;
struct SCONCE_TORCH_TAG AvgPool2dImpl : bridge::AvgPool<2, AvgPool2dImpl> {
  using AvgPool::AvgPool;
};
SCONCE_TORCH_LAYER(AvgPool2d);

using AvgPool3dOptions = AvgPoolOptions<3>;
struct SCONCE_TORCH_TAG AvgPool3dImpl : bridge::AvgPool<3, AvgPool3dImpl> {
  using AvgPool::AvgPool;
};
SCONCE_TORCH_LAYER(AvgPool3d);

using AdaptiveAvgPool1dOptions = AdaptiveAvgPoolOptions<1>;
struct SCONCE_TORCH_TAG AdaptiveAvgPool1dImpl : bridge::AdaptiveAvgPool<1, AdaptiveAvgPool1dImpl> {
  using AdaptiveAvgPool::AdaptiveAvgPool;
};
SCONCE_TORCH_LAYER(AdaptiveAvgPool1d);

using AdaptiveAvgPool2dOptions = AdaptiveAvgPoolOptions<2>;
struct SCONCE_TORCH_TAG AdaptiveAvgPool2dImpl : bridge::AdaptiveAvgPool<2, AdaptiveAvgPool2dImpl> {
  using AdaptiveAvgPool::AdaptiveAvgPool;
};
SCONCE_TORCH_LAYER(AdaptiveAvgPool2d);

using AdaptiveAvgPool3dOptions = AdaptiveAvgPoolOptions<3>;
struct SCONCE_TORCH_TAG AdaptiveAvgPool3dImpl : bridge::AdaptiveAvgPool<3, AdaptiveAvgPool3dImpl> {
  using AdaptiveAvgPool::AdaptiveAvgPool;
};
SCONCE_TORCH_LAYER(AdaptiveAvgPool3d);

using UpsampleOptions = functional::InterpolateFuncOptions;
struct SCONCE_TORCH_TAG UpsampleImpl : bridge::Layer<UpsampleImpl, UpsampleOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return functional::interpolate(x, options); }
};
SCONCE_TORCH_LAYER(Upsample);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_POOLING_H_
