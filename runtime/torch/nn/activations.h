// Layers without weights that work element by element, or along one dimension.
#ifndef SCONCE_RUNTIME_TORCH_NN_ACTIVATIONS_H_
#define SCONCE_RUNTIME_TORCH_NN_ACTIVATIONS_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

struct SCONCE_TORCH_TAG ReLUOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  ReLUOptions(bool inplace = false) : inplace_(inplace) {}
  TORCH_ARG(bool, inplace);
};

using ReLU6Options = ReLUOptions;
using LeakyReLUOptions = functional::LeakyReLUFuncOptions;

struct SCONCE_TORCH_TAG ELUOptions {
  TORCH_ARG(double, alpha) = 1;
};

struct SCONCE_TORCH_TAG GELUOptions {
  TORCH_ARG(std::string, approximate) = "none";
};

struct SCONCE_TORCH_TAG SoftplusOptions {
  TORCH_ARG(double, beta) = 1;
  TORCH_ARG(double, threshold) = 20;
};

struct SCONCE_TORCH_TAG SoftmaxOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  SoftmaxOptions(int64_t dim) : dim_(dim) {}
  TORCH_ARG(int64_t, dim);
};

using LogSoftmaxOptions = SoftmaxOptions;

struct SCONCE_TORCH_TAG DropoutOptions {
  // NOLINTNEXTLINE(google-explicit-constructor)
  DropoutOptions(double p = 0.5) : p_(p) {}
  TORCH_ARG(double, p);
  TORCH_ARG(bool, inplace) = false;
};

using Dropout2dOptions = DropoutOptions;

struct SCONCE_TORCH_TAG FlattenOptions {
  TORCH_ARG(int64_t, start_dim) = 1;
  TORCH_ARG(int64_t, end_dim) = -1;
};

struct SCONCE_TORCH_TAG IdentityImpl : bridge::Layer<IdentityImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x; }
};
SCONCE_TORCH_LAYER(Identity);

struct SCONCE_TORCH_TAG ReLUImpl : bridge::Layer<ReLUImpl, ReLUOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return options.inplace() ? x.relu_() : x.relu(); }
};
SCONCE_TORCH_LAYER(ReLU);

struct SCONCE_TORCH_TAG ReLU6Impl : bridge::Layer<ReLU6Impl, ReLU6Options> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return options.inplace() ? x.clamp_(0, 6) : at::relu6(x); }
};
SCONCE_TORCH_LAYER(ReLU6);

struct SCONCE_TORCH_TAG LeakyReLUImpl : bridge::Layer<LeakyReLUImpl, LeakyReLUOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return functional::leaky_relu(x, options); }
};
SCONCE_TORCH_LAYER(LeakyReLU);

struct SCONCE_TORCH_TAG ELUImpl : bridge::Layer<ELUImpl, ELUOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::elu(x, options.alpha()); }
};
SCONCE_TORCH_LAYER(ELU);

struct SCONCE_TORCH_TAG SELUImpl : bridge::Layer<SELUImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::selu(x); }
};
SCONCE_TORCH_LAYER(SELU);

struct SCONCE_TORCH_TAG GELUImpl : bridge::Layer<GELUImpl, GELUOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::gelu(x, options.approximate()); }
};
SCONCE_TORCH_LAYER(GELU);

struct SCONCE_TORCH_TAG SiLUImpl : bridge::Layer<SiLUImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::silu(x); }
};
SCONCE_TORCH_LAYER(SiLU);

struct SCONCE_TORCH_TAG MishImpl : bridge::Layer<MishImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::mish(x); }
};
SCONCE_TORCH_LAYER(Mish);

struct SCONCE_TORCH_TAG SigmoidImpl : bridge::Layer<SigmoidImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x.sigmoid(); }
};
SCONCE_TORCH_LAYER(Sigmoid);

struct SCONCE_TORCH_TAG TanhImpl : bridge::Layer<TanhImpl, bridge::NoOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x.tanh(); }
};
SCONCE_TORCH_LAYER(Tanh);

struct SCONCE_TORCH_TAG SoftplusImpl : bridge::Layer<SoftplusImpl, SoftplusOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return at::softplus(x, options.beta(), options.threshold()); }
};
SCONCE_TORCH_LAYER(Softplus);

struct SCONCE_TORCH_TAG SoftmaxImpl : bridge::Layer<SoftmaxImpl, SoftmaxOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x.softmax(options.dim()); }
};
SCONCE_TORCH_LAYER(Softmax);

struct SCONCE_TORCH_TAG LogSoftmaxImpl : bridge::Layer<LogSoftmaxImpl, LogSoftmaxOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x.log_softmax(options.dim()); }
};
SCONCE_TORCH_LAYER(LogSoftmax);

struct SCONCE_TORCH_TAG DropoutImpl : bridge::Layer<DropoutImpl, DropoutOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) {
    return bridge::call<Tensor>(options.inplace() ? "aten::dropout_" : "aten::dropout",
                                {x, options.p(), is_training()});
  }
};
SCONCE_TORCH_LAYER(Dropout);

struct SCONCE_TORCH_TAG Dropout2dImpl : bridge::Layer<Dropout2dImpl, Dropout2dOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) {
    return bridge::call<Tensor>(
        options.inplace() ? "aten::feature_dropout_" : "aten::feature_dropout",
        {x, options.p(), is_training()});
  }
};
SCONCE_TORCH_LAYER(Dropout2d);

struct SCONCE_TORCH_TAG FlattenImpl : bridge::Layer<FlattenImpl, FlattenOptions> {
  using Layer::Layer;
  Tensor forward(const Tensor& x) { return x.flatten(options.start_dim(), options.end_dim()); }
};
SCONCE_TORCH_LAYER(Flatten);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_ACTIVATIONS_H_
