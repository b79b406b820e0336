#include "sconce/devices/cpu/prepared/depthwise.h"

#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu::prepared {
namespace {

class Depthwise final : public PreparedLayers {
 public:
  Depthwise(const Machine& machine, const Layer& layer, DepthwiseWeights weights, int64_t threads)
      : weights_(std::move(weights)),
        strides_(layer.x_strides),
        height_(layer.height),
        width_(layer.width.outputs),
        rows_(layer.batch * layer.height.outputs),
        threads_(useful_threads(threads, depthwise_cycles(machine, layer))),
        pieces_(rows_ >= 2 * threads_ ? 1 : std::min(threads_, width_)),
        epilogue_(epilogue_with_bias(layer)),
        output_(output_of(epilogue_)),
        residual_(layer.epilogue.residual) {}

  std::string_view name() const override { return "depthwise"; }
  size_t scratch_bytes() const override { return 0; }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    const Output output = with_operands(output_, residual_, operands);
    parallel_for(threads_ > 1 ? pool : nullptr, rows_ * pieces_, 1, [&](int64_t i, int64_t end) {
      for (; i < end && !is_interrupted(); ++i) {
        const int64_t row = i / pieces_;
        const Range columns = share_of(width_, i % pieces_, pieces_);
        const Lines lines = {operands.x + row / height_.outputs * strides_.batch, height_.inputs,
                             strides_.height, strides_.width};
        weights_.convolve(lines, row % height_.outputs, columns, {0, output.stride},
                          output.at(row * width_ + columns.begin, 0));
      }
    });
  }

 private:
  const DepthwiseWeights weights_;
  const Layer::Strides strides_;
  const Layer::Axis height_;
  const int64_t width_;
  const int64_t rows_;
  const int64_t threads_;
  const int64_t pieces_;  // Of each row.
  const Epilogue epilogue_;
  const Output output_;
  const Epilogue::Residual residual_;
};

}  // namespace

absl::StatusOr<DepthwiseWeights> DepthwiseWeights::pack(const Machine& machine,
                                                        const Layer& layer) {
  DepthwiseWeights packed;
  const int64_t lanes = machine.lanes();
  const int64_t taps = layer.height.taps * layer.width.taps;
  packed.kernels_ = SCONCE_FOR_ACTIVE_ISA(prepared_depthwise_kernels());
  packed.lanes_ = lanes;
  packed.height_ = layer.height;
  packed.width_ = layer.width;
  const auto fill = [&](float* to) {
    for (int64_t c = 0; c < layer.out_channels; c += lanes) {
      const Panel panel = {0, c, std::min(lanes, layer.out_channels - c), lanes, c};
      pack_panel(machine, layer, panel, {0, 1}, to + c * taps);
    }
    return absl::OkStatus();
  };
  const Packing packing = {Packing::Kind::kDepthwise, machine.isa,
                           round_up(layer.out_channels, lanes) * taps};
  SCONCE_ASSIGN_OR_RETURN(packed.weights_, packed_weights(layer, packing, fill));
  return packed;
}

void DepthwiseWeights::convolve(const Lines& lines, int64_t y, Range columns, Range channels,
                                const Output& output) const {
  const float* reached[kMostLines];
  int64_t count = 0;
  int64_t skipped = 0;
  int64_t row = y * height_.stride - height_.padding;
  for (int64_t tap = 0; tap < height_.taps && row < height_.inputs;
       ++tap, row += height_.dilation) {
    if (row < 0) {
      ++skipped;
    } else {
      reached[count++] = lines.data + (row < lines.count ? row : row % lines.count) * lines.stride;
    }
  }
  const int64_t taps = height_.taps * width_.taps;
  kernels_.convolve(
      {.lines = reached,
       .line_count = count,
       .pixel_stride = lines.pixel_stride,
       .inputs = width_.inputs,
       .outputs = columns.size(),
       .taps = width_.taps,
       .stride = width_.stride,
       .dilation = width_.dilation,
       .padding = width_.padding - columns.begin * width_.stride,
       .channels = channels.size(),
       .weights = weights_.get() + channels.begin * taps + skipped * width_.taps * lanes_,
       .weights_per_vector = taps * lanes_,
       .output = output});
}

double depthwise_cycles(const Machine& machine, const Layer& layer) {
  constexpr int64_t kOverheadInTaps = 8;
  return machine.multiply_cycles(output_pixels(layer),
                                 layer.height.taps * layer.width.taps + kOverheadInTaps,
                                 layer.out_channels);
}

bool is_depthwise(const Layer& layer) {
  return layer.groups > 1 && layer.groups == layer.in_channels &&
         layer.groups == layer.out_channels && layer.height.taps <= DepthwiseWeights::kMostLines;
}

Prepared prepare_depthwise(const Machine& machine, const Layer& layer, ThreadPool* pool) {
  SCONCE_ASSIGN_OR_RETURN(DepthwiseWeights weights, DepthwiseWeights::pack(machine, layer));
  return std::make_unique<Depthwise>(machine, layer, std::move(weights), thread_count(pool));
}

}  // namespace sconce::cpu::prepared
