// An ordinary libtorch program. It builds against libtorch or Sconce, and prints the same.
#include <torch/script.h>

#include <iostream>
#include <vector>

int main(int argc, const char* argv[]) {
  if (argc != 2) {
    std::cerr << "Usage: top_classes MODEL    (a classifier of 3 x 224 x 224 images)\n";
    return 2;
  }

  torch::jit::script::Module module;
  try {
    module = torch::jit::load(argv[1], torch::kCPU);
  } catch (const c10::Error& error) {
    std::cerr << error.what_without_backtrace() << '\n';
    return 1;
  }
  module.eval();

  const torch::NoGradGuard no_grad;
  torch::manual_seed(0);
  std::vector<torch::jit::IValue> inputs;
  inputs.emplace_back(torch::rand({1, 3, 224, 224}));
  const at::Tensor logits = module.forward(inputs).toTensor();

  const auto [chances, classes] = logits.softmax(1).topk(3);
  std::cout << chances << '\n' << classes << '\n';
}
