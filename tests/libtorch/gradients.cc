// Gradients, in the words of a libtorch program.
#include <torch/script.h>
#include <torch/torch.h>

#include "show.h"

namespace {

torch::Tensor atoms() { return torch::tensor({{0.0, 0.0, 0.0}, {1.5, 0.0, 0.5}, {1.0, 2.0, 0.0}}); }

void differentiate_tensors() {
  torch::Tensor x = torch::tensor({1.0, 2.0, 3.0}, torch::requires_grad());
  const torch::Tensor y = (x * x * x).sum();
  SHOW(x.is_leaf() && !y.is_leaf() && y.requires_grad() && !y.detach().requires_grad());
  SHOW(x.grad());
  y.backward({}, true);
  SHOW(x.grad());
  y.backward();
  SHOW(x.grad());
  SHOW_ERROR(y.backward());
  x.grad().zero_();
  x.sin().slice(0, 1).backward(torch::tensor({1.0, 10.0}));
  SHOW(x.grad());
  x.mutable_grad() = torch::ones(3);
  SHOW(x.grad());
  x.mutable_grad() = torch::Tensor();
  SHOW(x.grad().defined());

  const torch::Tensor inner = x * 2;
  inner.retain_grad();
  inner.index({inner > 2}).square().sum().backward();
  SHOW(inner.grad());

  const torch::Tensor unused = torch::ones(1).requires_grad_();
  const auto first = torch::autograd::grad({x.pow(3).sum()}, {x, unused}, {}, true, true, true);
  SHOW(first);
  SHOW(torch::autograd::grad({first[0]}, {x}, {torch::ones_like(x)}));
  SHOW_ERROR(torch::autograd::grad({x.sum()}, {unused}));
  SHOW_ERROR((x * 2).backward());
  SHOW_ERROR(atoms().sum().backward());
  SHOW_ERROR(x.add_(1));
  SHOW_ERROR(torch::arange(2).set_requires_grad(true));

  const torch::Tensor saved = x.exp();
  const torch::Tensor total = (saved * saved).sum();
  saved.mul_(2);
  SHOW_ERROR(total.backward());
}

void switch_modes() {
  torch::Tensor x = torch::ones(2).set_requires_grad(true);
  {
    const torch::NoGradGuard off;
    SHOW((x * 2).requires_grad());
    x -= 0.25;
    const torch::AutoGradMode on(true);
    SHOW((x * 2).requires_grad());
  }
  {
    const torch::InferenceMode guard;
    SHOW(c10::InferenceMode::is_enabled() && !torch::GradMode::is_enabled());
  }
  SHOW(!c10::InferenceMode::is_enabled() && torch::GradMode::is_enabled());
  SHOW(x);
}

void differentiate_model(torch::jit::Module module) {
  std::vector<double> coordinates = {0, 0, 0, 1.5, 0, 0.5, 1, 2, 0};
  const torch::Tensor positions = torch::from_blob(
      coordinates.data(), {3, 3}, torch::dtype(torch::kFloat64).requires_grad(true));
  for (int step = 0; step < 4; ++step) {
    const torch::Tensor energy =
        module.run_method("energy", positions.to(torch::kFloat)).toTensor();
    energy.backward();
    SHOW(energy);
    SHOW(-positions.grad());
    for (int i = 0; i < 9; ++i) coordinates[i] -= 0.125 * positions.grad().data_ptr<double>()[i];
    positions.grad().zero_();
  }
  SHOW(module.run_method("forces", atoms()).toTensor());

  const torch::Tensor image = torch::linspace(-1, 1, 27).view({1, 3, 3, 3}).requires_grad_(true);
  const torch::Tensor score = module.forward({image}).toTensor()[0][2];
  SHOW(torch::autograd::grad({score}, {image})[0].abs().sum({0, 2, 3}));
}

void train(torch::jit::Module module) {
  std::vector<torch::Tensor> parameters;
  for (const auto& parameter : module.parameters())
    parameters.push_back(parameter.set_requires_grad(true));
  const torch::Tensor image = torch::linspace(-1, 1, 48).view({1, 3, 4, 4});
  for (int step = 0; step < 4; ++step) {
    const torch::Tensor loss =
        torch::mse_loss(module.forward({image}).toTensor(), torch::ones({1, 5}));
    loss.backward();
    SHOW(loss);
    const torch::NoGradGuard guard;
    for (torch::Tensor& parameter : parameters) {
      parameter -= 0.05 * parameter.grad();
      parameter.mutable_grad().reset();
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  TORCH_CHECK(argc == 2, "Usage: ", argv[0], " MODEL");
  differentiate_tensors();
  switch_modes();
  differentiate_model(torch::jit::load(argv[1]));
  train(torch::jit::load(argv[1]));
}
