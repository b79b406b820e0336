// Prints the float32 GFLOP/s of one core that does nothing but multiply and add in registers.
//   g++ -O2 -march=native tools/bench/peak.cc -o peak
#include <algorithm>
#include <chrono>
#include <cstdio>

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Floats [[gnu::vector_size(kLanes * sizeof(float))]] = float;

int main(int argc, char**) {
  constexpr int kSums = 12;
  constexpr int kTurns = 10'000'000;
  Floats sums[kSums];
  for (int i = 0; i < kSums; ++i) sums[i] = Floats{} + static_cast<float>(i * argc);
  const Floats half = Floats{} + 0.5F * static_cast<float>(argc);
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int turn = 0; turn < kTurns; ++turn) {
#pragma GCC unroll 12
      for (Floats& sum : sums) sum = sum * half + half;
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * kLanes * kSums * kTurns / time.count());
  }
  float total = 0;
  for (const Floats& sum : sums) total += sum[0];
  std::printf("%.1f\n", best);
  return total > 0 ? 0 : 1;
}
