#include "sconce/devices/prim/pool.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/spatial/window_runner.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Pool;

struct Window {
  int64_t first;
  int64_t count;
  int64_t padded_count;
};

Window adaptive_window(int64_t i, int64_t input_size, int64_t output_size) {
  const int64_t first = i * input_size / output_size;
  const int64_t count = ((i + 1) * input_size + output_size - 1) / output_size - first;
  return {first, count, count};
}

Window sliding_window(int64_t i, int64_t input_size, const Pool::Axis& axis) {
  const int64_t start = i * axis.stride - axis.padding;
  const auto taps_below = [&](int64_t limit) {
    if (start >= limit) return int64_t{0};
    if (start + (axis.kernel - 1) * axis.dilation < limit) return axis.kernel;
    return (limit - start + axis.dilation - 1) / axis.dilation;
  };
  const int64_t skipped = taps_below(0);
  const int64_t count = taps_below(input_size) - skipped;
  return {count > 0 ? start + skipped * axis.dilation : 0, count,
          taps_below(input_size + axis.padding)};
}

int64_t divisor_along(int64_t d, const Pool& pool, const Window& window) {
  if (pool.divisor != 0) return d == 0 ? pool.divisor : 1;
  return std::max<int64_t>(pool.counts_padding ? window.padded_count : window.count, 1);
}

template <typename T>
absl::Status pool_in(Context& context, const Launch& launch, const Pool& pool) {
  WindowRunner<T> runner(launch, pool.kind == Pool::Kind::kMax);
  for (int64_t d = 0; d < launch.inputs[0].dim() - 2; ++d) {
    const int64_t input_size = launch.inputs[0].size(d + 2);
    const int64_t output_size = launch.outputs[0].size(d + 2);
    const int64_t dilation = pool.adaptive ? 1 : std::min(pool.axes[d].dilation, input_size);
    SCONCE_ASSIGN_OR_RETURN(const WindowTables<T> tables, runner.add_axis(d, dilation, 0));
    for (int64_t i = 0; i < output_size; ++i) {
      const Window window = pool.adaptive ? adaptive_window(i, input_size, output_size)
                                          : sliding_window(i, input_size, pool.axes[d]);
      tables.first[i] = static_cast<int32_t>(window.first);
      tables.count[i] = static_cast<int32_t>(window.count);
      if (tables.divisors != nullptr) {
        tables.divisors[i] = static_cast<T>(divisor_along(d, pool, window));
      }
    }
  }
  return runner.run(context);
}

using Bytes [[gnu::vector_size(16)]] = uint8_t;

// As in a quantized network, whose channels are innermost. Larger windows are better taken an axis
// at a time.
bool is_maximum_of_byte_vectors(const Launch& launch, const Pool& pool) {
  constexpr int64_t kLargestKernel = 5;
  const Tensor& x = launch.inputs[0];
  const bool has_indices = launch.outputs.size() > 1 && launch.outputs[1].defined();
  return x.dtype() == DType::kUInt8 && pool.kind == Pool::Kind::kMax && !pool.adaptive &&
         !has_indices && x.dim() == 4 && x.size(1) % sizeof(Bytes) == 0 && x.stride(1) == 1 &&
         launch.outputs[0].stride(1) == 1 &&
         std::max(pool.axes[0].kernel, pool.axes[1].kernel) <= kLargestKernel;
}

void pool_bytes(ThreadPool* threads, const Pool& pool, const Tensor& x, const Tensor& y) {
  constexpr int64_t kLeastBytesPerThread = 1 << 15;
  const auto* const input = x.data<const uint8_t>();
  auto* const output = y.data<uint8_t>();
  const int64_t channels = x.size(1);
  const int64_t row_step = std::min(pool.axes[0].dilation, x.size(2)) * x.stride(2);
  const int64_t column_step = std::min(pool.axes[1].dilation, x.size(3)) * x.stride(3);
  const auto pool_pixel = [=](const uint8_t* corner, int64_t rows, int64_t columns, uint8_t* to) {
    for (int64_t c = 0; c < channels; c += sizeof(Bytes)) {
      Bytes largest = {};
      for (int64_t i = 0; i < rows; ++i) {
        for (int64_t j = 0; j < columns; ++j) {
          Bytes next;
          std::memcpy(&next, corner + i * row_step + j * column_step + c, sizeof(Bytes));
          largest = next > largest ? next : largest;
        }
      }
      std::memcpy(to + c, &largest, sizeof(Bytes));
    }
  };
  const auto pool_lines = [&](int64_t line, int64_t end) {
    for (; line < end; ++line) {
      const int64_t image = line / y.size(2);
      const int64_t row = line % y.size(2);
      const Window rows = sliding_window(row, x.size(2), pool.axes[0]);
      const uint8_t* from = input + image * x.stride(0) + rows.first * x.stride(2);
      uint8_t* to = output + image * y.stride(0) + row * y.stride(2);
      for (int64_t column = 0; column < y.size(3); ++column) {
        const Window columns = sliding_window(column, x.size(3), pool.axes[1]);
        pool_pixel(from + columns.first * x.stride(3), rows.count, columns.count,
                   to + column * y.stride(3));
      }
    }
  };
  const int64_t grain = kLeastBytesPerThread / (channels * y.size(3)) + 1;
  parallel_for(threads, y.size(0) * y.size(2), grain, [&](int64_t begin, int64_t end) {
    until_interrupted(begin, end, grain, pool_lines);
  });
}

bool is_global_average(const Pool& pool, const Tensor& output) {
  return pool.kind == Pool::Kind::kAverage && pool.adaptive && pool.divisor == 0 &&
         product(output.sizes().subspan(2)) == 1 && is_floating(output.dtype());
}

}  // namespace

absl::Status run_pool(Context& context, const Launch& launch) {
  const Pool& pool = *launch.as<Pool>();
  if (is_global_average(pool, launch.outputs[0])) {
    const prim::Reduce mean = {prim::Reduce::kMean};
    return run_reduce(
        context, {Primitive::kReduce, &mean, sizeof(mean), launch.inputs, launch.outputs.first(1)});
  }
  if (is_maximum_of_byte_vectors(launch, pool)) {
    pool_bytes(context.threads, pool, launch.inputs[0], launch.outputs[0]);
    return absl::OkStatus();
  }
  const DType dtype = launch.inputs[0].dtype();
  if (dtype == DType::kFloat64) return pool_in<double>(context, launch, pool);
  const bool fits_float = pool.kind == Pool::Kind::kMax && element_size(dtype) <= 2;
  if (is_floating(dtype) || fits_float) return pool_in<float>(context, launch, pool);
  return pool_in<int64_t>(context, launch, pool);
}

}  // namespace sconce::cpu
