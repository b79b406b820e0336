// Times the first calls at each length against later ones, for a model of token ids and a mask.
//   bazel run //tools/bench:new_shapes -- $CASES/bench/minilm/model.pt
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "sconce/runtime/jit_load.h"

namespace {

template <typename T>
T must(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
  std::exit(1);
}

double milliseconds_of_call(const sconce::Module& module, int64_t length) {
  const sconce::Tensor ones = must(sconce::Tensor::full({1, length}, 1, sconce::DType::kInt64));
  const auto start = std::chrono::steady_clock::now();
  must(module.forward({ones, must(sconce::Tensor::full({1, length}, 1, ones.dtype()))}));
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kCalls = 8;
  constexpr int kSettled = 4;
  const sconce::Module module = must(sconce::jit_load(argc > 1 ? argv[1] : "model.pt"));
  for (int call = 0; call < kCalls; ++call) milliseconds_of_call(module, 2);
  std::puts("length  ms of calls 1 to 3          later");
  for (const int64_t length : {1, 3, 8, 16, 33, 64, 128, 255, 512}) {
    double times[kCalls];
    for (double& time : times) time = milliseconds_of_call(module, length);
    std::sort(times + kSettled, times + kCalls);
    std::printf("%6d %8.2f %8.2f %8.2f %8.2f\n", static_cast<int>(length), times[0], times[1],
                times[2], times[(kSettled + kCalls) / 2]);
  }
}
