// Times an archive on libtorch, the way a C++ application would run it.
//   libtorch_bench MODEL INPUTS THREADS once|plain|optimized
// "once" loads and runs a single call. The other two print {"median_ms": ...}.
#include <ATen/Parallel.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/script.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string mode = argv[4];
  at::set_num_threads(std::stoi(argv[3]));
  // A model that differentiates itself cannot run in inference mode.
  const c10::InferenceMode inference(std::getenv("NEEDS_GRADIENTS") == nullptr);
  const torch::NoGradGuard no_gradients;

  std::ifstream file(argv[2], std::ios::binary | std::ios::ate);
  std::vector<char> bytes(file.tellg());
  file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  const std::vector<c10::IValue> inputs =
      torch::jit::pickle_load(bytes).toTuple()->elements().vec();

  torch::jit::Module module = torch::jit::load(argv[1], torch::kCPU);
  if (mode == "optimized") {
    module.eval();
    module = torch::jit::optimize_for_inference(module);
  }
  module.forward(inputs);
  if (mode == "once") return 0;

  for (int i = 0; i < 5; ++i) module.forward(inputs);
  using Clock = std::chrono::steady_clock;
  std::vector<double> ms;
  const auto end = Clock::now() + std::chrono::seconds(1);
  while (ms.size() < 5 || Clock::now() < end) {
    const auto start = Clock::now();
    module.forward(inputs);
    ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::sort(ms.begin(), ms.end());
  std::printf("{\"median_ms\": %.6f}\n", ms[ms.size() / 2]);
}
