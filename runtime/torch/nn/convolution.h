// Convolutions.
#ifndef SCONCE_RUNTIME_TORCH_NN_CONVOLUTION_H_
#define SCONCE_RUNTIME_TORCH_NN_CONVOLUTION_H_

#include "sconce/runtime/torch/nn/init.h"

namespace torch::nn {

// Numbers, or torch::kSame or torch::kValid.
template <size_t kRank>
struct SCONCE_TORCH_TAG ConvPadding {
  // NOLINTBEGIN(google-explicit-constructor)
  ConvPadding(int64_t each) : sizes(each) {}
  ConvPadding(std::initializer_list<int64_t> all) : sizes(all) {}
  ConvPadding(ExpandingArray<kRank> all) : sizes(all) {}
  ConvPadding(enumtype::Mode mode) : word(mode.name) {}
  // NOLINTEND(google-explicit-constructor)

  ExpandingArray<kRank> sizes = 0;
  std::string_view word;
};

template <size_t kRank>
struct SCONCE_TORCH_TAG ConvOptions {
  ConvOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<kRank> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}
  TORCH_ARG(int64_t, in_channels);
  TORCH_ARG(int64_t, out_channels);
  TORCH_ARG(ExpandingArray<kRank>, kernel_size);
  TORCH_ARG(ExpandingArray<kRank>, stride) = 1;
  TORCH_ARG(ConvPadding<kRank>, padding) = 0;
  TORCH_ARG(ExpandingArray<kRank>, dilation) = 1;
  TORCH_ARG(int64_t, groups) = 1;
  TORCH_ARG(bool, bias) = true;
  TORCH_ARG(enumtype::Mode, padding_mode) = kZeros;
};

template <size_t kRank>
struct SCONCE_TORCH_TAG ConvTransposeOptions {
  ConvTransposeOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<kRank> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}
  TORCH_ARG(int64_t, in_channels);
  TORCH_ARG(int64_t, out_channels);
  TORCH_ARG(ExpandingArray<kRank>, kernel_size);
  TORCH_ARG(ExpandingArray<kRank>, stride) = 1;
  TORCH_ARG(ExpandingArray<kRank>, padding) = 0;
  TORCH_ARG(ExpandingArray<kRank>, output_padding) = 0;
  TORCH_ARG(ExpandingArray<kRank>, dilation) = 1;
  TORCH_ARG(int64_t, groups) = 1;
  TORCH_ARG(bool, bias) = true;
};

}  // namespace torch::nn

namespace c10::bridge {

template <size_t kRank, typename Derived, typename Options>
struct Filters : Layer<Derived, Options> {
  Filters(int64_t in_channels, int64_t out_channels, torch::ExpandingArray<kRank> taps)
      : Filters(Options(in_channels, out_channels, taps)) {}
  explicit Filters(const Options& given) : Layer<Derived, Options>(given) { Filters::reset(); }

  void reset() override {
    const Options& given = this->options;
    TORCH_CHECK(given.groups() > 0 && given.in_channels() % given.groups() == 0 &&
                    given.out_channels() % given.groups() == 0,
                "the groups must divide the channels");
    std::vector<int64_t> shape = {given.out_channels(), given.in_channels()};
    if (std::is_same_v<Options, torch::nn::ConvTransposeOptions<kRank>>)
      std::swap(shape[0], shape[1]);
    shape[1] /= given.groups();
    shape.insert(shape.end(), given.kernel_size()->begin(), given.kernel_size()->end());
    weight = this->register_parameter("weight", at::empty(shape));
    bias = this->register_parameter(
        "bias", given.bias() ? at::empty({given.out_channels()}) : at::Tensor());
    reset_parameters();
  }
  void reset_parameters() { draw_weight_and_bias(weight, bias); }

  at::Tensor weight;
  at::Tensor bias;
};

template <size_t kRank, typename Derived>
struct Convolution : Filters<kRank, Derived, torch::nn::ConvOptions<kRank>> {
  using Filters<kRank, Derived, torch::nn::ConvOptions<kRank>>::Filters;

  at::Tensor forward(const at::Tensor& x) {
    const torch::nn::ConvOptions<kRank>& given = this->options;
    const auto convolve = [&](const at::Tensor& input, const Argument& padding) {
      return call<at::Tensor>(c10::str("aten::conv", kRank, 'd').c_str(),
                              {input, this->weight, this->bias, IntArrayRef(given.stride()),
                               padding, IntArrayRef(given.dilation()), given.groups()});
    };
    const auto& [sizes, word] = given.padding();
    if (given.padding_mode().name == "zeros")
      return word.empty() ? convolve(x, IntArrayRef(sizes)) : convolve(x, word);
    std::vector<int64_t> sides;
    for (size_t d = kRank; d-- > 0;) {
      const int64_t total = word == "same"
                                ? (*given.dilation())[d] * ((*given.kernel_size())[d] - 1)
                                : 2 * (*sizes)[d];
      sides.insert(sides.end(), {total / 2, total - total / 2});
    }
    return convolve(at::pad(x, sides, given.padding_mode().name), 0);
  }
};

template <size_t kRank, typename Derived>
struct TransposedConvolution : Filters<kRank, Derived, torch::nn::ConvTransposeOptions<kRank>> {
  using Filters<kRank, Derived, torch::nn::ConvTransposeOptions<kRank>>::Filters;

  at::Tensor forward(const at::Tensor& x) {
    const torch::nn::ConvTransposeOptions<kRank>& given = this->options;
    return call<at::Tensor>(
        c10::str("aten::conv_transpose", kRank, 'd').c_str(),
        {x, this->weight, this->bias, IntArrayRef(given.stride()), IntArrayRef(given.padding()),
         IntArrayRef(given.output_padding()), given.groups(), IntArrayRef(given.dilation())});
  }
};

}  // namespace c10::bridge

namespace torch::nn {

using Conv1dOptions = ConvOptions<1>;
struct SCONCE_TORCH_TAG Conv1dImpl : bridge::Convolution<1, Conv1dImpl> {
  using Convolution::Convolution;
};
SCONCE_TORCH_LAYER(Conv1d);

using Conv2dOptions = ConvOptions<2>;
struct SCONCE_TORCH_TAG Conv2dImpl : bridge::Convolution<2, Conv2dImpl> {
  using Convolution::Convolution;
};
SCONCE_TORCH_LAYER(Conv2d);

using Conv3dOptions = ConvOptions<3>;
struct SCONCE_TORCH_TAG Conv3dImpl : bridge::Convolution<3, Conv3dImpl> {
  using Convolution::Convolution;
};
SCONCE_TORCH_LAYER(Conv3d);

using ConvTranspose1dOptions = ConvTransposeOptions<1>;
struct SCONCE_TORCH_TAG ConvTranspose1dImpl
    : bridge::TransposedConvolution<1, ConvTranspose1dImpl> {
  using TransposedConvolution::TransposedConvolution;
};
SCONCE_TORCH_LAYER(ConvTranspose1d);

using ConvTranspose2dOptions = ConvTransposeOptions<2>;
struct SCONCE_TORCH_TAG ConvTranspose2dImpl
    : bridge::TransposedConvolution<2, ConvTranspose2dImpl> {
  using TransposedConvolution::TransposedConvolution;
};
SCONCE_TORCH_LAYER(ConvTranspose2d);

using ConvTranspose3dOptions = ConvTransposeOptions<3>;
struct SCONCE_TORCH_TAG ConvTranspose3dImpl
    : bridge::TransposedConvolution<3, ConvTranspose3dImpl> {
  using TransposedConvolution::TransposedConvolution;
};
SCONCE_TORCH_LAYER(ConvTranspose3d);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_CONVOLUTION_H_
