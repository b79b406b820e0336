// Presents the windows of a convolution as the rows of a product, without unfolding them.
#ifndef SCONCE_DEVICES_CPU_PREPARED_WINDOWS_H_
#define SCONCE_DEVICES_CPU_PREPARED_WINDOWS_H_

#include <cstdint>
#include <vector>

#include "sconce/devices/cpu/prepared/panels.h"

namespace sconce::cpu::prepared {

// Output pixels that are neighbours in memory: part of a row, whole rows or whole images.
struct Box {
  Range images;
  Range rows;
  Range columns;

  int64_t pixels() const { return images.size() * rows.size() * columns.size(); }
};

// The inputs from the first tap of an axis to its last.
inline int64_t reach_of(const Layer::Axis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

// The inputs that some outputs reach, with those in the padding.
inline Range inputs_of(const Layer::Axis& axis, Range outputs) {
  return {outputs.begin * axis.stride - axis.padding,
          (outputs.end - 1) * axis.stride - axis.padding + reach_of(axis)};
}

inline Range without_padding(const Layer::Axis& axis, Range inputs) {
  return {std::clamp<int64_t>(inputs.begin, 0, axis.inputs),
          std::clamp<int64_t>(inputs.end, 0, axis.inputs)};
}

bool is_padded(const Layer& layer);
bool is_pointwise(const Layer& layer);  // Each output pixel reads the input pixel in its place.

inline int64_t output_pixels(const Layer& layer) {
  return layer.batch * layer.height.outputs * layer.width.outputs;
}

class Windows {
 public:
  // A box may fall short of `largest` only in the outermost dimension in which that exceeds 1.
  Windows(const Machine& machine, const Layer& layer, const Box& largest);

  int64_t scratch_floats() const { return scratch_floats_; }

  // x is read in place, unless it is gated or the box reaches the padding; then it is copied.
  Rows rows_of(const Box& box, const LayerOperands& operands, float* scratch) const;

 private:
  struct Offsets {
    Layer::Strides strides;
    std::vector<int64_t> rows;
    std::vector<int64_t> depth;
  };

  Offsets offsets_for(const Layer::Strides& strides, const Box& largest) const;
  void copy_line(const float* from, Range inside, Range wanted, float* to) const;

  RowKernels kernels_;
  Layer::Axis height_;
  Layer::Axis width_;
  int64_t channels_;
  int64_t group_channels_;
  bool is_gated_;
  Offsets in_place_;
  Offsets copied_;
  int64_t scratch_floats_ = 0;
};

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_WINDOWS_H_
