#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_

#include <algorithm>
#include <cstdint>

#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/tensor.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {

// Sets element i of a contiguous `output` to value_at(i), a double or an int64_t, cast.
template <typename Function>
void generate(ThreadPool* threads, const Tensor& output, const Function& value_at) {
  using T = decltype(value_at(0));
  constexpr int64_t kBlock = 256;
  constexpr int64_t kGrain = 4096;
  parallel_for(threads, output.numel(), kGrain, [&](int64_t begin, int64_t end) {
    T block[kBlock];
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = std::min(end - first, int64_t{kBlock});
      for (int64_t i = 0; i < count; ++i) block[i] = value_at(first + i);
      char* to = static_cast<char*>(output.raw_data()) + first * element_size(output.dtype());
      convert(dtype_of<T>(), {block, 0, 1}, output.dtype(), {to, 0, 1}, {1, count});
    }
  });
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_GENERATE_H_
