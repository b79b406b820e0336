// Weights as the matrix product reads them: panels of a few vectors of output channels.
#ifndef SCONCE_DEVICES_CPU_PREPARED_PANELS_H_
#define SCONCE_DEVICES_CPU_PREPARED_PANELS_H_

#include <cstdint>
#include <vector>

#include "sconce/devices/cpu/prepared/machine.h"
#include "sconce/devices/cpu/prepared/prepared.h"
#include "sconce/devices/cpu/prepared/weight_cache.h"

namespace sconce::cpu::prepared {

struct Panel {
  int64_t group;
  int64_t channel;  // Its first, among all groups.
  int64_t columns;
  int64_t width;   // `columns`, padded to whole vectors.
  int64_t before;  // The sum of the widths of earlier panels.
};

std::vector<Panel> cut_into_panels(const Machine& machine, const Layer& layer);

// Writes the scaled weights of some input channels as [tap][channel][panel.width], in float32.
void pack_panel(const Machine& machine, const Layer& layer, const Panel& panel, Range channels,
                float* to);

// The layer's own, with a bias of zeros if it has none.
Epilogue epilogue_with_bias(const Layer& layer);

// It points into `epilogue`, which must have a bias.
Output output_of(const Epilogue& epilogue);
Output with_operands(Output output, Epilogue::Residual residual, const LayerOperands& operands);

// 0, stride, 2 * stride and so on.
std::vector<int64_t> multiples_of(int64_t stride, int64_t count);

// The left side of a product. See Product.
struct Rows {
  const float* x;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t count;
  int64_t group_stride = 0;
};

class PanelWeights {
 public:
  static absl::StatusOr<PanelWeights> pack(const Machine& machine, const Layer& layer,
                                           ThreadPool* pool);

  const std::vector<Panel>& panels() const { return panels_; }
  int64_t depth() const { return depth_; }

  // Multiplies by a part of the weights. rows.depth_offsets starts at depth.begin, and `output` at
  // the first of `panels`. `is_cached` says that they were used too recently to need fetching.
  void multiply(const Rows& rows, Range panels, Range depth, const Output& output,
                bool is_cached) const;

 private:
  Product product_of(const Rows& rows, const Panel& panel, Range depth, const Output& output) const;
  const float* weights_at(const Panel& panel, int64_t k) const;
  void multiply_row(const Rows& rows, Range panels, Range depth, const Output& output) const;

  Machine machine_;
  std::vector<Panel> panels_;
  int64_t depth_ = 0;
  int64_t weights_in_a_float_ = 1;
  PackedWeights weights_;
  ChannelValues scale_;  // Empty if it is in the weights.
};

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_PANELS_H_
