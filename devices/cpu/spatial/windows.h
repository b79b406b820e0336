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
template <typename T>
inline constexpr T kUnitWindowWeight[] = {1};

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
  const T* weights = kUnitWindowWeight<T>;  // At k * pitch + i. Null for ones.
  const T* divisors = nullptr;              // For the sum. Null for ones.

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

  int64_t positions() const { return depth.input_size * height.input_size * width.input_size; }
  int64_t input_row() const { return width.input_size * channels; }
  int64_t output_row() const { return width.output_size * channels; }

  // Short rows are reduced in batches, which share the work of finding the windows.
  static constexpr int64_t kMostRowsPerBatch = 32;
  int64_t rows_per_batch() const {
    return channels == 1 && width.input_size <= 256 ? kMostRowsPerBatch : 1;
  }

  // The floats that a WindowKernel needs: a batch, a row for each slice, and what loads overrun.
  int64_t buffer_size() const {
    const int64_t rows = rows_per_batch() + (has_depth() ? rows_per_batch() + depth.longest : 0);
    return rows * input_row() + (width.longest - 1) * width.dilation + 4 * kWidestVector;
  }
  bool has_depth() const { return depth.first != kUnitWindowFirst; }
};

// Computes output rows [begin, end). Indices need positions that fit 32 bits.
using WindowKernel = void (*)(const WindowJob<float>& job, int64_t begin, int64_t end,
                              float* buffer);

SCONCE_DECLARE_FOR_EACH_ISA(WindowKernel window_kernel())

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_WINDOWS_H_
