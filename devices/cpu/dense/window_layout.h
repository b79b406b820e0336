// Turns a convolution into a matrix product without copying out its windows.
//
// Each input channel is copied once, with zeros around it, and split by position modulo the stride.
// What one tap reads for successive output positions is then a contiguous run of that copy, so the
// rows of the product's right operand are just offsets into it. A run goes on through the padding
// between one line and the next; the sums made there are dropped on the way out.
#ifndef SCONCE_DEVICES_CPU_DENSE_WINDOW_LAYOUT_H_
#define SCONCE_DEVICES_CPU_DENSE_WINDOW_LAYOUT_H_

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/windows.h"

namespace sconce::cpu {

class WindowLayout {
 public:
  // `filters` counts the output channels that read each input channel. Fails if the copy of one
  // channel would be too large to count.
  static absl::StatusOr<WindowLayout> create(const WindowAxes& axes, int64_t filters);

  // The elements from the copy of one channel to that of the next.
  int64_t channel_size() const { return channel_size_; }

  // The product's columns, and where they go. The grid is null if they are the output's own.
  int64_t columns() const { return columns_; }
  const ColumnGrid* grid() const { return has_gaps_ ? &grid_ : nullptr; }

  // Writes where each tap's run begins in the copy of a channel, in the weight's order.
  void list_taps(int64_t* offsets) const;

  // Copies one channel. It writes no padding, so `to` must have been cleared once.
  template <typename T>
  void copy_channel(const ProductKernels<T>& kernels, const T* from, T* to) const {
    for (const Run& z : splits_[0].runs) {
      for (int64_t i = 0; i < z.count; ++i) {
        for (const Run& y : splits_[1].runs) {
          for (const Run& x : splits_[2].runs) {
            kernels.copy({from + z.from + i * steps_[0] + y.from + x.from, steps_[1], steps_[2]},
                         y.count, x.count,
                         {to + z.to + i * grid_.pitch[0] + y.to + x.to, grid_.pitch[1]});
          }
        }
      }
    }
  }

 private:
  // The inputs that one phase holds along one axis, as offsets into the tensor and the copy.
  struct Run {
    int64_t from;
    int64_t to;
    int64_t count;
  };

  // Along one axis, tap t reads phase t % phases, starting (t / phases) * shift places in.
  struct Split {
    int64_t taps;
    int64_t phases;
    int64_t shift;
    int64_t length;  // Of a phase, with its padding.
    int64_t pitch;   // The length, less the zeros that one line can share with the next.
    int64_t place_step = 0;
    int64_t phase_step = 0;
    absl::InlinedVector<Run, 2> runs;  // Without the phases that hold only padding.
  };

  static Split split(const WindowAxis& axis, int64_t phases, int64_t shift);
  static Split choose_split(const WindowAxis& axis, bool is_outermost, int64_t filters);

  std::array<Split, 3> splits_;
  std::array<int64_t, 3> steps_;  // Between a run's inputs.
  ColumnGrid grid_;
  bool has_gaps_;
  int64_t columns_;
  int64_t channel_size_;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_WINDOW_LAYOUT_H_
