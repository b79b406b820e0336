// Pooling and resizing are one computation: along each axis, an output position has a window of
// input positions, and its value is the maximum or a weighted sum over the product of its windows.
#ifndef SCONCE_DEVICES_CPU_SPATIAL_WINDOWS_H_
#define SCONCE_DEVICES_CPU_SPATIAL_WINDOWS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// The floats in the widest vector.
inline constexpr int64_t kWidestVector = 16;

inline constexpr int32_t kUnitWindowFirst[] = {0};
inline constexpr int32_t kUnitWindowCount[] = {1};

// Window i is the positions first[i] + k * dilation for k below count[i]. The default is an axis of
// size 1. Otherwise each array has `pitch` entries: whole vectors, filled up with empty windows.
template <typename T>
struct AxisWindows {
  int64_t input_size = 1;
  int64_t output_size = 1;
  int64_t pitch = 1;
  int64_t dilation = 1;
  int32_t longest = 1;  // No count is larger.
  const int32_t* first = kUnitWindowFirst;
  const int32_t* count = kUnitWindowCount;
  const T* weights = nullptr;   // At k * pitch + i. Null for ones.
  const T* divisors = nullptr;  // For the sum. Null for ones.

  T weight(int64_t i, int64_t k) const { return weights != nullptr ? weights[k * pitch + i] : 1; }
  T divisor(int64_t i) const { return divisors != nullptr ? divisors[i] : 1; }
};

// Input and output are dense [planes, depth, height, width, channels]. So `channels` is 1 unless a
// tensor has its channels innermost. A row is the last two dimensions.
template <typename T>
struct WindowJob {
  bool takes_maximum = false;
  AxisWindows<T> depth;
  AxisWindows<T> height;
  AxisWindows<T> width;
  int64_t channels = 1;
  const T* input = nullptr;
  T* output = nullptr;
  int64_t* indices = nullptr;  // Of the maxima, if they are wanted.

  int64_t input_row() const { return width.input_size * channels; }
  int64_t output_row() const { return width.output_size * channels; }
  // The floats that WindowKernels::reduce_rows needs: a row, and what its loads may overrun.
  int64_t buffer_size() const {
    return input_row() + (width.longest - 1) * width.dilation + 2 * kWidestVector;
  }
};

struct WindowKernels {
  // Computes output rows [begin, end) of a job without indices.
  void (*reduce_rows)(const WindowJob<float>& job, int64_t begin, int64_t end, float* buffer);
  // to[i] is the mean of the i-th run of `length` floats.
  void (*average_runs)(const float* from, int64_t length, int64_t runs, float* to);
};

SCONCE_DECLARE_FOR_EACH_ISA(const WindowKernels& window_kernels())

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_WINDOWS_H_
