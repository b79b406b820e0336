// Batch, layer and group normalization.
#ifndef SCONCE_RUNTIME_TORCH_NN_NORMALIZATION_H_
#define SCONCE_RUNTIME_TORCH_NN_NORMALIZATION_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

struct SCONCE_TORCH_TAG BatchNormOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  BatchNormOptions(int64_t num_features) : num_features_(num_features) {}
  TORCH_ARG(int64_t, num_features);
  TORCH_ARG(double, eps) = 1e-5;
  TORCH_ARG(optional<double>, momentum) = 0.1;
  TORCH_ARG(bool, affine) = true;
  TORCH_ARG(bool, track_running_stats) = true;
};

struct SCONCE_TORCH_TAG LayerNormOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  LayerNormOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}
  TORCH_ARG(std::vector<int64_t>, normalized_shape);
  TORCH_ARG(double, eps) = 1e-5;
  TORCH_ARG(bool, elementwise_affine) = true;
};

struct SCONCE_TORCH_TAG GroupNormOptions {
  GroupNormOptions(int64_t num_groups, int64_t num_channels)
      : num_groups_(num_groups), num_channels_(num_channels) {}
  TORCH_ARG(int64_t, num_groups);
  TORCH_ARG(int64_t, num_channels);
  TORCH_ARG(double, eps) = 1e-5;
  TORCH_ARG(bool, affine) = true;
};

}  // namespace torch::nn

namespace c10::bridge {

template <typename Derived, typename Options>
struct Normalization : Layer<Derived, Options> {
  using Layer<Derived, Options>::Layer;

  at::Tensor weight;
  at::Tensor bias;

 protected:
  void register_scale_and_shift(bool has_them, IntArrayRef shape) {
    weight = this->register_parameter("weight", has_them ? at::ones(shape) : at::Tensor());
    bias = this->register_parameter("bias", has_them ? at::zeros(shape) : at::Tensor());
  }
};

template <size_t kRank, typename Derived>
struct BatchNorm : Normalization<Derived, torch::nn::BatchNormOptions> {
  explicit BatchNorm(const torch::nn::BatchNormOptions& given)
      : Normalization<Derived, torch::nn::BatchNormOptions>(given) {
    BatchNorm::reset();
  }

  void reset() override {
    const int64_t width = this->options.num_features();
    this->register_scale_and_shift(this->options.affine(), width);
    if (!this->options.track_running_stats()) return;
    running_mean = this->register_buffer("running_mean", at::zeros({width}));
    running_var = this->register_buffer("running_var", at::ones({width}));
    num_batches_tracked = this->register_buffer("num_batches_tracked", at::zeros({}, kLong));
  }

  at::Tensor forward(const at::Tensor& x) {
    TORCH_CHECK(x.dim() == kRank + 2 || (kRank == 1 && x.dim() == 2), "expected ", kRank + 2,
                " dimensions, but the input has ", x.dim());
    const bool tracks = this->options.track_running_stats();
    double momentum = this->options.momentum().value_or(0);
    if (this->is_training() && tracks) {
      num_batches_tracked += 1;
      if (!this->options.momentum()) momentum = 1 / num_batches_tracked.item<double>();
    }
    return at::batch_norm(x, this->weight, this->bias, running_mean, running_var,
                          this->is_training() || !tracks, momentum, this->options.eps(), false);
  }

  at::Tensor running_mean;
  at::Tensor running_var;
  at::Tensor num_batches_tracked;
};

}  // namespace c10::bridge

namespace torch::nn {

using BatchNorm1dOptions = BatchNormOptions;
struct SCONCE_TORCH_TAG BatchNorm1dImpl : bridge::BatchNorm<1, BatchNorm1dImpl> {
  using BatchNorm::BatchNorm;
};
SCONCE_TORCH_LAYER(BatchNorm1d);

using BatchNorm2dOptions = BatchNormOptions;
struct SCONCE_TORCH_TAG BatchNorm2dImpl : bridge::BatchNorm<2, BatchNorm2dImpl> {
  using BatchNorm::BatchNorm;
};
SCONCE_TORCH_LAYER(BatchNorm2d);

using BatchNorm3dOptions = BatchNormOptions;
struct SCONCE_TORCH_TAG BatchNorm3dImpl : bridge::BatchNorm<3, BatchNorm3dImpl> {
  using BatchNorm::BatchNorm;
};
SCONCE_TORCH_LAYER(BatchNorm3d);

struct SCONCE_TORCH_TAG LayerNormImpl : bridge::Normalization<LayerNormImpl, LayerNormOptions> {
  explicit LayerNormImpl(const LayerNormOptions& given) : Normalization(given) {
    LayerNormImpl::reset();
  }

  void reset() override {
    register_scale_and_shift(options.elementwise_affine(), options.normalized_shape());
  }
  Tensor forward(const Tensor& x) {
    return at::layer_norm(x, options.normalized_shape(), weight, bias, options.eps());
  }
};
SCONCE_TORCH_LAYER(LayerNorm);

struct SCONCE_TORCH_TAG GroupNormImpl : bridge::Normalization<GroupNormImpl, GroupNormOptions> {
  GroupNormImpl(int64_t groups, int64_t channels)
      : GroupNormImpl(GroupNormOptions(groups, channels)) {}
  explicit GroupNormImpl(const GroupNormOptions& given) : Normalization(given) {
    GroupNormImpl::reset();
  }

  void reset() override { register_scale_and_shift(options.affine(), options.num_channels()); }
  Tensor forward(const Tensor& x) {
    return at::group_norm(x, options.num_groups(), weight, bias, options.eps());
  }
};
SCONCE_TORCH_LAYER(GroupNorm);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_NORMALIZATION_H_
