// The least program that runs a model, on a tensor of ones: minimal MODEL SIZE...
#include <cstdio>
#include <cstdlib>

#include "sconce/runtime/jit_load.h"

static int fail(const absl::Status& status) {
  std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return 1;
}

int main(int argc, char** argv) {
  if (argc < 2) return fail(absl::InvalidArgumentError("Usage: minimal MODEL SIZE..."));
  const absl::StatusOr<sconce::Module> module = sconce::jit_load(argv[1], {.threads = 1});
  if (!module.ok()) return fail(module.status());
  sconce::Shape sizes;
  for (int i = 2; i < argc; ++i) sizes.push_back(std::atoll(argv[i]));
  const absl::StatusOr<sconce::Tensor> input = sconce::Tensor::full(sizes, 1);
  if (!input.ok()) return fail(input.status());
  for (int call = 0; call < 3; ++call) {  // The third runs as a plan.
    const absl::StatusOr<sconce::Value> result = module->forward({*input});
    if (!result.ok()) return fail(result.status());
    const absl::StatusOr<std::vector<float>> values = result->as_tensor().to_vector<float>();
    if (!values.ok()) return fail(values.status());
    std::printf("%.4f\n", values->front());
  }
}
