#include "sconce/devices/cpu/reduce/tiles.h"

#include <algorithm>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kElementsPerTileOfRows = 2048;
// Threads that shared narrower strips of columns would share cache lines.
constexpr int64_t kColumnsPerTask = 32;

}  // namespace

void for_each_tile(ThreadPool* pool, const StridedLoop& starts, int64_t length, int64_t step,
                   TileFunction body) {
  const bool are_rows = step == 1;
  const int64_t most =
      are_rows ? std::clamp<int64_t>(kElementsPerTileOfRows / length, 1, kMaxLines) : kMaxLines;
  const int64_t grain = std::max(kElementsPerTask / length, are_rows ? 1 : kColumnsPerTask);
  const int64_t spacing = starts.run_stride(0);
  parallel_for(pool, starts.count(), grain, [&](int64_t begin, int64_t end) {
    int64_t first = begin;
    starts.for_each_run(begin, end, [&](const int64_t* offsets, int64_t count) {
      for (int64_t i = 0; i < count; i += most) {
        const Lines lines{std::min(most, count - i), spacing, length, step};
        body({lines, first + i, offsets[0] + i * spacing});
      }
      first += count;
    });
  });
}

void for_each_tile(ThreadPool* pool, int64_t outer, int64_t length, int64_t inner,
                   TileFunction body) {
  const int64_t sizes[] = {outer, inner};
  const int64_t strides[] = {length * inner, 1};
  for_each_tile(pool, StridedLoop(sizes, {Ints(strides)}), length, inner, body);
}

void for_each_tile(ThreadPool* pool, const Tensor& x, int64_t dim, TileFunction body) {
  for_each_tile(pool, product(x.sizes().first(dim)), x.size(dim),
                product(x.sizes().subspan(dim + 1)), body);
}

DType working_dtype(DType dtype) {
  if (is_complex(dtype)) return DType::kComplex128;
  return is_floating(dtype) ? compute_dtype(dtype) : DType::kInt64;
}

absl::Status run_in_dtype(Context& context, const Launch& launch, DType dtype, size_t outputs,
                          Kernel kernel) {
  const auto is_ready = [dtype](const Tensor& x) { return x.dtype() == dtype; };
  const Tensors wanted = launch.outputs.first(outputs);
  if (is_ready(launch.inputs[0]) && std::all_of(wanted.begin(), wanted.end(), is_ready)) {
    return kernel(context, launch);
  }
  std::vector<Tensor> inputs(launch.inputs.begin(), launch.inputs.end());
  std::vector<Tensor> results(launch.outputs.begin(), launch.outputs.end());
  SCONCE_ASSIGN_OR_RETURN(inputs[0], prim::to_dtype(context, inputs[0], dtype));
  for (size_t i = 0; i < outputs; ++i) {
    if (is_ready(wanted[i])) continue;
    SCONCE_ASSIGN_OR_RETURN(results[i], prim::empty_like(context, wanted[i], dtype, Device::cpu()));
  }
  Launch converted = launch;
  converted.inputs = inputs;
  converted.outputs = results;
  SCONCE_RETURN_IF_ERROR(kernel(context, converted));
  for (size_t i = 0; i < outputs; ++i) {
    if (!is_ready(wanted[i])) SCONCE_RETURN_IF_ERROR(prim::copy(context, wanted[i], results[i]));
  }
  return absl::OkStatus();
}

}  // namespace sconce::cpu
