// What the kernels of this folder share: how they cut up a tensor, and how they treat rare dtypes.
#ifndef SCONCE_DEVICES_CPU_REDUCE_TILES_H_
#define SCONCE_DEVICES_CPU_REDUCE_TILES_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "sconce/devices/context.h"
#include "sconce/devices/cpu/reduce/line_kernels.h"
#include "sconce/devices/cpu/strided_loop.h"

namespace sconce::cpu {

// The elements that are worth handing to another thread, in a loop that does little with each.
inline constexpr int64_t kElementsPerTask = 16384;

// The most lines in a tile, so that a value for each fits on the stack.
inline constexpr int64_t kMaxLines = 256;

template <typename T>
inline constexpr T kZeros[kMaxLines] = {};

// Neighbouring lines that are worked on together. Rows are few enough to stay in the first-level
// cache between passes.
struct Tile {
  Lines lines;
  int64_t first;   // The number of its first line.
  int64_t offset;  // Where that line starts.
};

using TileFunction = absl::FunctionRef<void(const Tile&)>;

// Covers the lines of `length` elements, `step` apart, that begin at the offsets of `starts`.
// Either `step` or the run stride of `starts` must be 1.
void for_each_tile(ThreadPool* pool, const StridedLoop& starts, int64_t length, int64_t step,
                   TileFunction body);

// Covers the lines of a contiguous [outer, length, inner] along its middle dimension.
void for_each_tile(ThreadPool* pool, int64_t outer, int64_t length, int64_t inner,
                   TileFunction body);

// The same along `dim` of a contiguous tensor.
void for_each_tile(ThreadPool* pool, const Tensor& x, int64_t dim, TileFunction body);

// int64 for bool and integers, complex128 for complex dtypes, and at least float32 for the rest.
DType working_dtype(DType dtype);

using Kernel = absl::Status (*)(Context&, const Launch&);

// Runs `kernel` with inputs[0] and the first `outputs` outputs in `dtype`, converting them on the
// way in and out where they have another. Dense tensors keep their strides.
absl::Status run_in_dtype(Context& context, const Launch& launch, DType dtype, size_t outputs,
                          Kernel kernel);

// Null for an undefined tensor.
template <typename T>
T* elements(const Tensor& x) {
  return x.defined() ? static_cast<T*>(x.raw_data()) : nullptr;
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_TILES_H_
