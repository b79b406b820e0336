// A plug-in written for libtorch, which declares some of its classes ahead, as headers often do.
namespace at {
class Tensor;
}  // namespace at
namespace torch::jit {
struct Module;
}  // namespace torch::jit

at::Tensor classify(torch::jit::Module& module);

#include <torch/script.h>

at::Tensor classify(torch::jit::Module& module) {
  return module.forward({torch::ones({2, 8, 6, 6})}).toTensor();
}

extern "C" int plugin_run(const char* model) {
  try {
    torch::jit::load("no such file.pt");
    return 1;
  } catch (const c10::Error&) {
    torch::jit::Module module = torch::jit::load(model);
    const std::vector<torch::Tensor> results = {classify(module)};
    // A new file takes the name, so whoever holds the old one keeps it whole.
    std::ofstream("result.pt") << "old";
    std::ifstream old("result.pt");
    torch::save(results, "result.pt");
    std::string kept;
    old >> kept;
    return kept == "old" && results[0].size(0) == 2 ? 0 : 1;
  }
}
