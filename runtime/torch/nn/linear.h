// Linear layers and embeddings.
#ifndef SCONCE_RUNTIME_TORCH_NN_LINEAR_H_
#define SCONCE_RUNTIME_TORCH_NN_LINEAR_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

struct SCONCE_TORCH_TAG LinearOptions {
  LinearOptions(int64_t in_features, int64_t out_features)
      : in_features_(in_features), out_features_(out_features) {}
  TORCH_ARG(int64_t, in_features);
  TORCH_ARG(int64_t, out_features);
  TORCH_ARG(bool, bias) = true;
};

struct SCONCE_TORCH_TAG LinearImpl : bridge::Layer<LinearImpl, LinearOptions> {
  LinearImpl(int64_t in_features, int64_t out_features)
      : LinearImpl(LinearOptions(in_features, out_features)) {}
  explicit LinearImpl(const LinearOptions& given) : Layer(given) { LinearImpl::reset(); }

  void reset() override {
    weight = register_parameter("weight", empty({options.out_features(), options.in_features()}));
    bias = register_parameter("bias", options.bias() ? empty({options.out_features()}) : Tensor());
    reset_parameters();
  }
  void reset_parameters() { bridge::draw_weight_and_bias(weight, bias); }
  Tensor forward(const Tensor& x) { return at::linear(x, weight, bias); }

  void pretty_print(std::ostream& out) const override {
    out << "torch::nn::Linear(in_features=" << options.in_features()
        << ", out_features=" << options.out_features()
        << ", bias=" << (options.bias() ? "true" : "false") << ')';
  }

  Tensor weight;
  Tensor bias;
};
SCONCE_TORCH_LAYER(Linear);

struct SCONCE_TORCH_TAG EmbeddingOptions {
  EmbeddingOptions(int64_t num_embeddings, int64_t embedding_dim)
      : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}
  TORCH_ARG(int64_t, num_embeddings);
  TORCH_ARG(int64_t, embedding_dim);
  TORCH_ARG(optional<int64_t>, padding_idx);
};

struct SCONCE_TORCH_TAG EmbeddingImpl : bridge::Layer<EmbeddingImpl, EmbeddingOptions> {
  EmbeddingImpl(int64_t count, int64_t width) : EmbeddingImpl(EmbeddingOptions(count, width)) {}
  explicit EmbeddingImpl(const EmbeddingOptions& given) : Layer(given) { EmbeddingImpl::reset(); }

  void reset() override {
    if (options.padding_idx().value_or(0) < 0) *options.padding_idx() += options.num_embeddings();
    weight =
        register_parameter("weight", empty({options.num_embeddings(), options.embedding_dim()}));
    reset_parameters();
  }
  void reset_parameters() {
    init::normal_(weight);
    if (options.padding_idx()) weight.detach()[*options.padding_idx()].zero_();
  }
  Tensor forward(const Tensor& indices) {
    return at::embedding(weight, indices, options.padding_idx().value_or(-1));
  }

  Tensor weight;
};
SCONCE_TORCH_LAYER(Embedding);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_LINEAR_H_
