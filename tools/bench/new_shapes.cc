// Times each call of a list, which should all differ in size, against the same call repeated.
//   bazel run //tools/bench:new_shapes -- MODEL [CALLS]
// Without CALLS, the model takes token ids and a mask.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "sconce/runtime/jit_load.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace {

using Arguments = std::vector<sconce::Value>;

template <typename T>
T must(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
  std::exit(1);
}

std::vector<Arguments> calls_in(const char* path) {
  const sconce::Value list = must(sconce::load(path));
  std::vector<Arguments> calls;
  for (const sconce::Value& call : list.items())
    calls.emplace_back(call.items().begin(), call.items().end());
  return calls;
}

std::vector<Arguments> sentences() {
  std::vector<Arguments> calls;
  for (const int64_t length : {2, 4, 6, 1, 3, 8, 16, 33, 64, 128, 255, 512}) {
    const auto ones = [length] {
      return must(sconce::Tensor::full({1, length}, 1, sconce::DType::kInt64));
    };
    calls.push_back({ones(), ones()});
  }
  return calls;
}

double milliseconds_of(const sconce::Module& module, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  must(module.forward(arguments));
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main(int argc, char** argv) {
  constexpr size_t kWarmUps = 3;
  constexpr int kRepeats = 6;
  constexpr int kSettled = 3;
  const sconce::Module module =
      must(sconce::jit_load(argc > 1 ? argv[1] : "model.pt", {.threads = 1}));
  const std::vector<Arguments> calls = argc > 2 ? calls_in(argv[2]) : sentences();
  double first = 0;
  double repeated = 0;
  for (size_t i = 0; i < calls.size(); ++i) {
    double times[kRepeats];
    for (double& time : times) time = milliseconds_of(module, calls[i]);
    if (i < kWarmUps) continue;
    std::sort(times + kSettled, times + kRepeats);
    first += times[0];
    repeated += times[(kSettled + kRepeats) / 2];
  }
  std::printf("%.1f ms at new sizes, %.1f ms repeated: %.2f times as long\n", first, repeated,
              first / repeated);
}
