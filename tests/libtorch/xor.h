// A network that learns exclusive or.
#ifndef SCONCE_TESTS_LIBTORCH_XOR_H_
#define SCONCE_TESTS_LIBTORCH_XOR_H_

#include <torch/torch.h>

inline torch::nn::Sequential xor_network() {
  return torch::nn::Sequential(torch::nn::Linear(2, 8), torch::nn::Tanh(), torch::nn::Linear(8, 1),
                               torch::nn::Sigmoid());
}

inline torch::Tensor xor_loss(torch::nn::Sequential& net) {
  const torch::Device device = net->parameters()[0].device();
  const torch::Tensor inputs = torch::tensor({0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0}).view({4, 2});
  const torch::Tensor wanted = torch::tensor({0.0, 1.0, 1.0, 0.0});
  return torch::binary_cross_entropy(net->forward(inputs.to(device)).view({4}), wanted.to(device));
}

inline void train_xor(torch::nn::Sequential& net, torch::optim::Optimizer& optimizer, int steps) {
  for (int step = 0; step < steps; ++step) {
    optimizer.zero_grad();
    xor_loss(net).backward();
    optimizer.step();
  }
}

#endif  // SCONCE_TESTS_LIBTORCH_XOR_H_
