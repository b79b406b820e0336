// Prints the GB/s at which one core reads memory, as 1, 2, 4 and 8 streams far apart.
//   g++ -O2 -march=native tools/bench/bandwidth.cc -o bandwidth
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

constexpr size_t kBytes = size_t{256} << 20;  // Far more than a cache holds.
constexpr size_t kWords = kBytes / sizeof(uint64_t);
constexpr size_t kWordsInALine = 8;

template <size_t kStreams>
double gigabytes_a_second(const volatile uint64_t* words) {
  // Streams a power of two apart would meet in the same sets of the caches.
  constexpr size_t kLength = kWords / kStreams - 67 * kWordsInALine;
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (size_t i = 0; i < kLength; i += kWordsInALine) {
#pragma GCC unroll 8
      for (size_t stream = 0; stream < kStreams; ++stream) (void)words[stream * kLength + i];
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, kStreams * kLength * sizeof(uint64_t) / time.count());
  }
  return best;
}

}  // namespace

int main() {
  void* pages = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 1;
  madvise(pages, kBytes, MADV_HUGEPAGE);  // As packed weights have.
  auto* words = static_cast<uint64_t*>(pages);
  std::fill_n(words, kWords, 1);
  std::printf("%.1f %.1f %.1f %.1f\n", gigabytes_a_second<1>(words), gigabytes_a_second<2>(words),
              gigabytes_a_second<4>(words), gigabytes_a_second<8>(words));
}
