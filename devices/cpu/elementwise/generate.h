#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_

#include <algorithm>
#include <cstdint>

#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/devices/tensor.h"

namespace sconce::cpu {

inline constexpr int64_t kGeneratedBlock = 256;

// Fills a contiguous `output` a block at a time: fill(first, count, block) gives the values of
// `count` elements from number `first`, which are then cast.
template <typename T, typename Fill>
void generate_blocks(ThreadPool* threads, const Tensor& output, const Fill& fill) {
  constexpr int64_t kGrain = 4096;
  char* const data = static_cast<char*>(output.raw_data());
  const size_t bytes = element_size(output.dtype());
  parallel_for(threads, output.numel(), kGrain, [&](int64_t begin, int64_t end) {
    T block[kGeneratedBlock];
    for (int64_t first = begin; first < end; first += kGeneratedBlock) {
      const int64_t count = std::min(end - first, kGeneratedBlock);
      fill(first, count, block);
      convert(dtype_of<T>(), {block, 0, 1}, output.dtype(), {data + first * bytes, 0, 1},
              {1, count});
    }
  });
}

// Sets element i to value_at(i), a double or an int64_t.
template <typename Function>
void generate(ThreadPool* threads, const Tensor& output, const Function& value_at) {
  using T = decltype(value_at(0));
  generate_blocks<T>(threads, output, [&](int64_t first, int64_t count, T* block) {
    const Function local = value_at;  // A copy cannot alias the block, so it stays in registers.
    for (int64_t i = 0; i < count; ++i) block[i] = local(first + i);
  });
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_
