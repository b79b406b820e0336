// A depthwise convolution with the layer before it, the pointwise one after it, or both. They take
// turns on a row at a time, so that the wide images between them never exist.
#include <optional>

#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/cpu/prepared/depthwise.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu::prepared {
namespace {

// A shorter row is too few tiles to repay reading the weights again.
constexpr int64_t kLeastWidth = 16;

struct Stage {
  explicit Stage(const Layer& layer)
      : epilogue(epilogue_with_bias(layer)), output(output_of(epilogue)) {}
  Stage(const Stage&) = delete;

  Output into(float* y) const {
    Output placed = output;
    placed.y = y;
    return placed;
  }

  const Epilogue epilogue;
  const Output output;
};

struct ProductStage : Stage {
  ProductStage(const Machine& machine, const Layer& layer, PanelWeights packed)
      : Stage(layer),
        weights(std::move(packed)),
        columns{0, layer.width.outputs},
        windows(machine, layer, {{0, 1}, {0, 1}, columns}) {}

  void compute_row(const float* x, int64_t image, int64_t row, const Output& to,
                   float* scratch) const {
    const Rows rows = windows.rows_of({{image, image + 1}, {row, row + 1}, columns}, {x}, scratch);
    weights.multiply(rows, {0, std::ssize(weights.panels())}, {0, weights.depth()}, to, true);
  }

  const PanelWeights weights;
  const Range columns;
  const Windows windows;
};

class Chain final : public PreparedLayers {
 public:
  Chain(const Layer& middle, Epilogue::Residual residual, int64_t threads)
      : middle_(middle),
        height_(middle.height),
        strides_(middle.x_strides),
        channels_(middle.in_channels),
        width_(middle.width.outputs),
        rows_(middle.batch * height_.outputs),
        threads_(threads),
        line_floats_(round_up(middle.width.inputs * channels_, kLineFloats)),
        result_floats_(round_up(width_ * channels_, kLineFloats)),
        residual_(residual) {}

  absl::Status pack(const Machine& machine, absl::Span<const Layer> chain, ThreadPool* pool) {
    std::optional<ProductStage>* stage = &before_;
    for (const Layer& layer : chain) {
      if (is_depthwise(layer)) {
        SCONCE_ASSIGN_OR_RETURN(depthwise_, DepthwiseWeights::pack(machine, layer));
        stage = &after_;
      } else {
        SCONCE_ASSIGN_OR_RETURN(PanelWeights weights, PanelWeights::pack(machine, layer, pool));
        stage->emplace(machine, layer, std::move(weights));
      }
    }
    return absl::OkStatus();
  }

  std::string_view name() const override { return "chain"; }
  size_t scratch_bytes() const override { return threads_ * floats_per_thread() * sizeof(float); }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    const Output output = with_operands((after_ ? *after_ : middle_).output, residual_, operands);
    // Each band computes its first lines anew, so there are no more bands than threads.
    const int64_t bands = std::min(threads_, rows_);
    run_tasks(pool, bands, [&](int64_t band, int thread) {
      run_band(operands.x, share_of(rows_, band, bands), output,
               static_cast<float*>(scratch) + thread * floats_per_thread());
    });
  }

 private:
  int64_t ring_floats() const { return before_ ? reach_of(height_) * line_floats_ : 0; }
  int64_t floats_per_thread() const {
    return ring_floats() + result_floats_ + (before_ ? before_->windows.scratch_floats() : 0);
  }

  void run_band(const float* x, Range rows, const Output& output, float* ring) const {
    float* const result = ring + ring_floats();
    Lines lines = {ring, reach_of(height_), line_floats_, channels_};
    int64_t next_line = 0;
    for (int64_t row = rows.begin; row < rows.end && !is_interrupted(); ++row) {
      const int64_t image = row / height_.outputs;
      const int64_t y = row % height_.outputs;
      if (before_) {
        const Range needed = without_padding(height_, inputs_of(height_, {y, y + 1}));
        next_line = std::max(y == 0 ? 0 : next_line, needed.begin);
        for (; next_line < needed.end; ++next_line) {
          before_->compute_row(x, image, next_line,
                               before_->into(ring + next_line % lines.count * line_floats_),
                               result + result_floats_);
        }
      } else {
        lines = {x + image * strides_.batch, height_.inputs, strides_.height, strides_.width};
      }
      const Output last = output.at(row * width_, 0);
      depthwise_.convolve(lines, y, {0, width_}, {0, channels_},
                          after_ ? middle_.into(result) : last);
      if (after_) after_->compute_row(result, 0, 0, last, nullptr);
    }
  }

  std::optional<ProductStage> before_;
  const Stage middle_;
  DepthwiseWeights depthwise_;
  std::optional<ProductStage> after_;
  const Layer::Axis height_;
  const Layer::Strides strides_;
  const int64_t channels_;
  const int64_t width_;
  const int64_t rows_;
  const int64_t threads_;
  const int64_t line_floats_;
  const int64_t result_floats_;
  const Epilogue::Residual residual_;
};

bool is_light_product(const Machine& machine, const Layer& layer) {
  return layer.groups == 1 && !layer.is_gated && layer.width.outputs >= kLeastWidth &&
         layer.weight.numel() <= machine.l2_floats / 4;
}

}  // namespace

bool extends_chain(const Machine& machine, absl::Span<const Layer> chain, const Layer& next) {
  constexpr int64_t kLeastRows = 8;
  const Layer& last = chain.back();
  const bool is_large = output_pixels(last) * last.out_channels > machine.l2_floats / 4 &&
                        last.height.outputs >= kLeastRows;
  if (is_depthwise(last)) {
    return (is_large || chain.size() > 1) && is_pointwise(next) && is_light_product(machine, next);
  }
  return chain.size() == 1 && is_large && is_depthwise(next) && is_light_product(machine, last) &&
         best_winograd_tile(machine, last, 1) == 0;
}

Prepared prepare_chain(const Machine& machine, absl::Span<const Layer> layers, ThreadPool* pool) {
  const Layer& middle = layers[is_depthwise(layers[0]) ? 0 : 1];
  auto chain = std::make_unique<Chain>(middle, layers.back().epilogue.residual, thread_count(pool));
  SCONCE_RETURN_IF_ERROR(chain->pack(machine, layers, pool));
  return chain;
}

}  // namespace sconce::cpu::prepared
