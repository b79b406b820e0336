// The vectorised loops from which reductions, normalization and softmax are put together.
#ifndef SCONCE_DEVICES_CPU_REDUCE_LINE_KERNELS_H_
#define SCONCE_DEVICES_CPU_REDUCE_LINE_KERNELS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// Parallel lines of elements, at least one of each. Element j of line i is at
// i * spacing + j * step. They are rows if `step` is 1, and otherwise columns, with `spacing` 1.
struct Lines {
  int64_t count;
  int64_t spacing;
  int64_t length;
  int64_t step;

  bool are_rows() const { return step == 1; }
};

// `x` and `y` are laid out as the lines say. Unless noted, other arrays have one element a line.
template <typename T>
struct LineKernels {
  // These two add short stretches in T and the stretches in double, so the error stays that of one
  // stretch however long the line is.
  void (*sum)(const Lines& lines, const T* x, double* sums);
  void (*sum_squared_distances)(const Lines& lines, const T* x, const T* centers, double* sums);

  // NaN wins.
  void (*min)(const Lines& lines, const T* x, T* extremes);
  void (*max)(const Lines& lines, const T* x, T* extremes);

  // The same, but the result for a line that holds NaN may be any of its elements.
  void (*max_of_numbers)(const Lines& lines, const T* x, T* extremes);

  // The first position in a row that holds `value` or NaN, or else the last.
  int64_t (*find)(const T* row, int64_t length, T value);

  // y = exp(x - center), and the sums of y.
  void (*exponentiate)(const Lines& lines, const T* x, const T* centers, T* y, double* sums);

  // y = (x - center) * scale + shift, where `y` may be `x`.
  void (*rescale)(const Lines& lines, const T* x, const T* centers, const T* scales,
                  const T* shifts, T* y);

  // y = (x - center) * scale * weight + bias, for rows. `weight` and `bias` are null or as long as
  // a row.
  void (*rescale_and_weigh)(const Lines& rows, const T* x, const T* centers, const T* scales,
                            const T* weight, const T* bias, T* y);

  // scale = weight / sqrt(variance + epsilon), `count` times. `weights` may be null.
  void (*find_scales)(int64_t count, const T* variances, T epsilon, const T* weights, T* scales);
};

// T is float or double.
SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> const LineKernels<T>& line_kernels())

template <typename T>
const LineKernels<T>& line_kernels() {
  return SCONCE_FOR_ACTIVE_ISA(line_kernels<T>());
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_REDUCE_LINE_KERNELS_H_
