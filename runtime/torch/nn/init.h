// Sets a layer's first weights, to libtorch's numbers after the same seed.
#ifndef SCONCE_RUNTIME_TORCH_NN_INIT_H_
#define SCONCE_RUNTIME_TORCH_NN_INIT_H_

#include "sconce/runtime/torch/nn/module.h"

namespace torch::nn::init {

inline double calculate_gain(enumtype::Mode activation, double slope = 0.01) {
  if (activation.name == "tanh") return 5.0 / 3;
  if (activation.name == "relu") return std::sqrt(2.0);
  return activation.name == "leaky_relu" ? std::sqrt(2 / (1 + slope * slope)) : 1;
}

inline std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& weight) {
  TORCH_CHECK(weight.dim() >= 2, "a weight of ", weight.dim(),
              " dimensions has no fan in or fan out");
  const int64_t taps = multiply_integers(weight.sizes().slice(2));
  return {weight.size(1) * taps, weight.size(0) * taps};
}

}  // namespace torch::nn::init

namespace c10::bridge {

inline double kaiming_deviation(const at::Tensor& weight, double slope, torch::enumtype::Mode mode,
                                torch::enumtype::Mode activation) {
  const auto [in, out] = torch::nn::init::_calculate_fan_in_and_fan_out(weight);
  return torch::nn::init::calculate_gain(activation, slope) /
         std::sqrt(code_of(mode, {"fan_in", "fan_out"}) == 0 ? in : out);
}

inline double xavier_deviation(const at::Tensor& weight, double gain) {
  const auto [in, out] = torch::nn::init::_calculate_fan_in_and_fan_out(weight);
  return gain * std::sqrt(2.0 / static_cast<double>(in + out));
}

}  // namespace c10::bridge

namespace torch::nn::init {

inline Tensor constant_(const Tensor& tensor, const Scalar& value) {
  tensor.detach().fill_(value);
  return tensor;
}
inline Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1) {
  tensor.detach().uniform_(low, high);
  return tensor;
}
inline Tensor normal_(const Tensor& tensor, double mean = 0, double deviation = 1) {
  tensor.detach().normal_(mean, deviation);
  return tensor;
}
inline Tensor eye_(const Tensor& tensor) {
  tensor.detach().zero_().fill_diagonal_(1);
  return tensor;
}
inline Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
inline Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

inline Tensor kaiming_normal_(const Tensor& weight, double slope = 0, enumtype::Mode mode = kFanIn,
                              enumtype::Mode activation = kLeakyReLU) {
  return init::normal_(weight, 0, bridge::kaiming_deviation(weight, slope, mode, activation));
}
inline Tensor kaiming_uniform_(const Tensor& weight, double slope = 0, enumtype::Mode mode = kFanIn,
                               enumtype::Mode activation = kLeakyReLU) {
  const double bound = std::sqrt(3.0) * bridge::kaiming_deviation(weight, slope, mode, activation);
  return init::uniform_(weight, -bound, bound);
}
inline Tensor xavier_normal_(const Tensor& weight, double gain = 1) {
  return init::normal_(weight, 0, bridge::xavier_deviation(weight, gain));
}
inline Tensor xavier_uniform_(const Tensor& weight, double gain = 1) {
  const double bound = std::sqrt(3.0) * bridge::xavier_deviation(weight, gain);
  return init::uniform_(weight, -bound, bound);
}

}  // namespace torch::nn::init

namespace c10::bridge {

// As linear layers and convolutions start.
inline void draw_weight_and_bias(const at::Tensor& weight, const at::Tensor& bias) {
  namespace init = torch::nn::init;
  init::kaiming_uniform_(weight, std::sqrt(5.0));
  const double bound = 1 / std::sqrt(std::get<0>(init::_calculate_fan_in_and_fan_out(weight)));
  if (bias.defined()) init::uniform_(bias, -bound, bound);
}

// A layer that has options, and nothing to reset unless it says so.
template <typename Derived, typename Options>
struct Layer : torch::nn::Cloneable<Derived> {
  explicit Layer(Options given = {}) : options(std::move(given)) {}
  void reset() override {}

  Options options;
};

struct NoOptions {};

}  // namespace c10::bridge

#endif  // SCONCE_RUNTIME_TORCH_NN_INIT_H_
