#ifndef SCONCE_DEVICES_GPU_WALK_H_
#define SCONCE_DEVICES_GPU_WALK_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "sconce/devices/shape.h"

namespace sconce::gpu {

// Goes through a shape in several operands at once, each with strides of its own. Dimensions that
// all of them cross in one stride are joined. WALK in elements.cl is the kernels' half.
class Walk {
 public:
  // A tensor with more dimensions of several elements does not fit in a kernel's arguments.
  static constexpr int kMaxRank = 8;

  enum Order : uint8_t {
    kRowMajor,
    kAsFirstLies,  // Neighbouring steps are neighbours in the first operand's memory.
  };

  struct Dimension {
    int64_t size;
    absl::InlinedVector<int64_t, 9> strides;  // One for each operand.
  };

  Walk(Ints sizes, absl::Span<const Shape> strides, Order order = kRowMajor);

  int operands() const { return operands_; }
  int64_t count() const;

  // From the innermost.
  absl::Span<const Dimension> dimensions() const { return dimensions_; }

  // Of the innermost dimension; nothing if there is only one step.
  std::optional<int64_t> first_stride(int operand) const;

  Dimension take_innermost();

  // For a walk that only moves the elements of its first `moved` operands. Where they are
  // neighbours, each step takes several, up to 16 bytes, and those operands' strides then count
  // such pieces. Returns the bytes in one, which divide `alignment`.
  int64_t widen(int moved, int64_t element_bytes, uint64_t alignment);

 private:
  int operands_;
  absl::InlinedVector<Dimension, 4> dimensions_;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_WALK_H_
