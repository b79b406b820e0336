#ifndef SCONCE_DEVICES_CPU_STRIDED_LOOP_H_
#define SCONCE_DEVICES_CPU_STRIDED_LOOP_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "sconce/devices/shape.h"

namespace sconce::cpu {

// Walks several strided operands of one shape together, a run at a time. It drops dimensions of
// size 1 and merges neighbours that every operand steps through evenly, so runs are long.
class StridedLoop {
 public:
  static constexpr int kMaxOperands = 16;

  enum class Order : uint8_t {
    kRowMajor,      // Positions are row-major indices into `sizes`.
    kFirstOperand,  // Dimensions are reordered to follow the first operand's memory.
  };

  // One list of strides for each operand, each as long as `sizes`.
  StridedLoop(Ints sizes, absl::Span<const Ints> strides, Order order = Order::kRowMajor);

  int64_t count() const { return count_; }
  int64_t run_length() const { return axes_[0].size; }
  int64_t run_stride(int operand) const { return axes_[0].strides[operand]; }

  // Calls body(offsets, length) for each run, or part of one, in positions [begin, end). Element i
  // of the run is at offsets[operand] + i * run_stride(operand), in the units of the strides.
  void for_each_run(int64_t begin, int64_t end,
                    absl::FunctionRef<void(const int64_t*, int64_t)> body) const;

  // Writes each operand's offset at `position`.
  void locate(int64_t position, int64_t* offsets) const;

 private:
  struct Axis {
    int64_t size;
    int64_t strides[kMaxOperands];
  };

  absl::InlinedVector<Axis, 5> axes_;  // Innermost first; never empty.
  int operands_;
  int64_t count_;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_STRIDED_LOOP_H_
