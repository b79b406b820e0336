// Convolutions with 3 x 3 taps in 2.25 or 4 times fewer multiplications. A block of tiles is
// transformed, multiplied at each point by that point's weights, and transformed back, in cache.
#include <vector>

#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/cpu/prepared/windows.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu::prepared {
namespace {

constexpr int64_t kTaps = 3;
constexpr int64_t kMostPoints = 36;

// The first output of each tile. A dilated axis is several interleaved plain ones.
std::vector<int64_t> tile_starts(const Layer::Axis& axis, int64_t tile) {
  std::vector<int64_t> starts;
  for (int64_t block = 0; block < axis.outputs; block += tile * axis.dilation) {
    for (int64_t i = block; i < std::min(block + axis.dilation, axis.outputs); ++i) {
      starts.push_back(i);
    }
  }
  return starts;
}

// How tiles and panels are dealt out as tasks.
struct Blocks {
  int64_t tile = 0;
  int64_t tiles = 0;
  int64_t count = 1;
  int64_t panel_parts = 1;
  double cycles = 0;  // Of the busiest thread.

  int64_t points() const { return (tile + 2) * (tile + 2); }
  int64_t largest() const { return divide_up(tiles, count); }
};

double cycles_of(const Machine& machine, const Layer& layer, const Blocks& blocks, int64_t panels,
                 int64_t threads) {
  constexpr double kCyclesPerTransformedVector = 5;
  const int64_t columns = layer.out_channels * divide_up(panels, blocks.panel_parts) / panels;
  const int64_t weights = blocks.points() * layer.in_channels * columns;
  const double products = static_cast<double>(blocks.points()) *
                          machine.multiply_cycles(blocks.largest(), layer.in_channels, columns);
  const int64_t vectors = divide_up(layer.in_channels + columns, machine.lanes());
  const double transforms = kCyclesPerTransformedVector *
                            static_cast<double>(blocks.points() * blocks.largest() * vectors);
  // The first block fetches the weights from memory, and later ones from a nearer cache.
  const double fetch = machine.fetch_cycles(weights);
  const double refetch = weights <= machine.l2_floats / 2 ? 0 : fetch * 0.7;
  const auto turns = static_cast<double>(divide_up(blocks.count * blocks.panel_parts, threads));
  return overlapped(products, fetch) + (turns - 1) * overlapped(products, refetch) +
         turns * transforms;
}

Blocks cut_into_blocks(const Machine& machine, const Layer& layer, int64_t tile, int64_t threads) {
  Blocks blocks = {tile, layer.batch * std::ssize(tile_starts(layer.height, tile)) *
                             std::ssize(tile_starts(layer.width, tile))};
  const int64_t floats_per_tile = blocks.points() * (layer.in_channels + machine.panel_columns());
  const int64_t most = std::clamp<int64_t>(machine.l2_floats * 3 / 4 / floats_per_tile, 18, 64);
  const int64_t panels = std::ssize(cut_into_panels(machine, layer));
  Blocks best;
  for (blocks.panel_parts = 1; blocks.panel_parts <= std::min(threads, panels);
       ++blocks.panel_parts) {
    blocks.count = round_up(divide_up(blocks.tiles, most), threads / blocks.panel_parts);
    blocks.count = std::min(blocks.count, blocks.tiles);
    blocks.cycles = cycles_of(machine, layer, blocks, panels, threads);
    if (best.tile == 0 || blocks.cycles < best.cycles) best = blocks;
  }
  return best;
}

class Winograd final : public PreparedLayers {
 public:
  Winograd(const Machine& machine, const Layer& layer, const Blocks& blocks, int64_t threads)
      : products_(machine.products),
        kernels_(SCONCE_FOR_ACTIVE_ISA(prepared_winograd_kernels(blocks.tile))),
        blocks_(blocks),
        threads_(threads),
        height_(layer.height),
        width_(layer.width),
        strides_(layer.x_strides),
        channels_(layer.in_channels),
        panels_(cut_into_panels(machine, layer)),
        row_starts_(tile_starts(height_, blocks.tile)),
        column_starts_(tile_starts(width_, blocks.tile)),
        input_pitch_(round_up(channels_, kLineFloats)),
        sum_pitch_(machine.panel_columns()),
        input_stride_(odd_lines(blocks.largest() * input_pitch_)),
        sum_stride_(odd_lines(blocks.largest() * sum_pitch_)),
        row_offsets_(multiples_of(input_pitch_, blocks.largest())),
        depth_offsets_(multiples_of(1, channels_)),
        zeros_(channels_),
        epilogue_(epilogue_with_bias(layer)),
        output_(output_of(epilogue_)),
        residual_(layer.epilogue.residual) {}

  // As [panel][point][channel][column].
  absl::Status pack(const Machine& machine, const Layer& layer, ThreadPool* pool) {
    const int64_t depth = blocks_.points() * channels_;
    const auto fill = [&](float* to) {
      run_tasks(pool, std::ssize(panels_), [&](int64_t i, int) {
        const Panel& panel = panels_[i];
        std::vector<float> taps(kTaps * kTaps * channels_ * panel.width);
        pack_panel(machine, layer, panel, {0, channels_}, taps.data());
        kernels_.transform_weights(taps.data(), channels_ * panel.width, to + panel.before * depth);
      });
      return absl::OkStatus();
    };
    const Packing packing = {Packing::Kind::kWinograd, machine.isa,
                             (panels_.back().before + panels_.back().width) * depth, blocks_.tile};
    SCONCE_ASSIGN_OR_RETURN(weights_, packed_weights(layer, packing, fill));
    return absl::OkStatus();
  }

  std::string_view name() const override { return blocks_.tile == 2 ? "winograd2" : "winograd4"; }
  size_t scratch_bytes() const override { return threads_ * floats_per_thread() * sizeof(float); }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    const Output output = with_operands(output_, residual_, operands);
    const auto task = [&](int64_t index, int thread) {
      if (is_interrupted()) return;
      const Range tiles = share_of(blocks_.tiles, index % blocks_.count, blocks_.count);
      const Range panels =
          share_of(std::ssize(panels_), index / blocks_.count, blocks_.panel_parts);
      float* inputs = static_cast<float*>(scratch) + thread * floats_per_thread();
      float* sums = inputs + blocks_.points() * input_stride_;
      transform_inputs(operands.x, tiles, inputs);
      for (int64_t i = panels.begin; i < panels.end; ++i) {
        multiply(inputs, tiles.size(), i, sums);
        transform_outputs(sums, tiles, panels_[i], output);
      }
    };
    run_tasks(threads_ > 1 ? pool : nullptr, blocks_.count * blocks_.panel_parts, task);
  }

 private:
  struct Corner {
    int64_t image, row, column;
  };

  // So that the points of one tile fall into different sets of the cache.
  static int64_t odd_lines(int64_t floats) {
    return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
  }

  int64_t floats_per_thread() const { return blocks_.points() * (input_stride_ + sum_stride_); }

  Corner corner_of(int64_t tile) const {
    const int64_t across = std::ssize(column_starts_);
    const int64_t down = std::ssize(row_starts_);
    return {tile / across / down, row_starts_[tile / across % down], column_starts_[tile % across]};
  }

  void transform_inputs(const float* x, Range tiles, float* to) const {
    const int64_t side = blocks_.tile + 2;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, to += input_pitch_) {
      const Corner corner = corner_of(tile);
      const float* pixels[kMostPoints];
      for (int64_t i = 0; i < side; ++i) {
        const int64_t row = corner.row - height_.padding + i * height_.dilation;
        const bool has_row = row >= 0 && row < height_.inputs;
        const int64_t line = corner.image * strides_.batch + row * strides_.height;
        for (int64_t j = 0; j < side; ++j) {
          const int64_t column = corner.column - width_.padding + j * width_.dilation;
          const bool is_inside = has_row && column >= 0 && column < width_.inputs;
          pixels[i * side + j] = is_inside ? x + line + column * strides_.width : zeros_.data();
        }
      }
      kernels_.transform_inputs(pixels, channels_, to, input_stride_);
    }
  }

  void multiply(const float* inputs, int64_t tiles, int64_t index, float* sums) const {
    const Panel& panel = panels_[index];
    const int64_t floats = channels_ * panel.width;
    const float* weights = weights_.get() + panel.before * blocks_.points() * channels_;
    for (int64_t point = 0; point < blocks_.points(); ++point, weights += floats) {
      const bool is_last = point + 1 == blocks_.points() && index + 1 == std::ssize(panels_);
      products_.multiply({.x = inputs + point * input_stride_,
                          .row_offsets = row_offsets_.data(),
                          .depth_offsets = depth_offsets_.data(),
                          .rows = tiles,
                          .depth = channels_,
                          .columns = panel.width,
                          .weights = weights,
                          .output = {.y = sums + point * sum_stride_, .stride = sum_pitch_},
                          .upcoming = is_last ? weights_.get() : weights + floats,
                          .upcoming_count = floats});
    }
  }

  void transform_outputs(const float* sums, Range tiles, const Panel& panel,
                         const Output& output) const {
    const auto reach = [this](const Layer::Axis& axis, int64_t start) {
      const bool is_whole = start + (blocks_.tile - 1) * axis.dilation < axis.outputs;
      return is_whole ? blocks_.tile : divide_up(axis.outputs - start, axis.dilation);
    };
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, sums += sum_pitch_) {
      const auto [image, row, column] = corner_of(tile);
      Output part =
          output.at((image * height_.outputs + row) * width_.outputs + column, panel.channel);
      part.stride *= width_.dilation;
      kernels_.transform_outputs({.sums = sums,
                                  .stride = sum_stride_,
                                  .channels = panel.columns,
                                  .height = reach(height_, row),
                                  .width = reach(width_, column),
                                  .line_stride = height_.dilation * width_.outputs * output.stride,
                                  .output = part});
    }
  }

  const ProductKernels products_;
  const WinogradKernels kernels_;
  const Blocks blocks_;
  const int64_t threads_;
  const Layer::Axis height_;
  const Layer::Axis width_;
  const Layer::Strides strides_;
  const int64_t channels_;
  const std::vector<Panel> panels_;
  const std::vector<int64_t> row_starts_;
  const std::vector<int64_t> column_starts_;
  // Inputs and sums are [point][tile][channel]. A pitch parts tiles, and a stride points.
  const int64_t input_pitch_;
  const int64_t sum_pitch_;
  const int64_t input_stride_;
  const int64_t sum_stride_;
  const std::vector<int64_t> row_offsets_;
  const std::vector<int64_t> depth_offsets_;
  const std::vector<float> zeros_;
  const Epilogue epilogue_;
  const Output output_;
  const Epilogue::Residual residual_;
  PackedWeights weights_;
};

int64_t threads_for(const Machine& machine, const Layer& layer, int64_t pool_size) {
  return useful_threads(
      pool_size,
      machine.multiply_cycles(output_pixels(layer), 3 * layer.in_channels, layer.out_channels));
}

}  // namespace

int64_t best_winograd_tile(const Machine& machine, const Layer& layer, int64_t pool_size) {
  const auto suits = [](const Layer::Axis& axis) { return axis.taps == kTaps && axis.stride == 1; };
  if (!layer.allows_winograd || !suits(layer.height) || !suits(layer.width) || layer.groups != 1 ||
      layer.x_strides.channel != 1 || layer.has_bfloat16_x || layer.in_channels < kLineFloats) {
    return 0;
  }
  // The transformed weights are float32, and would undo what a model saves by having 16 bits.
  constexpr int64_t kMostHalves = 1 << 17;
  if (layer.weight.dtype() != DType::kFloat32 && layer.weight.numel() > kMostHalves) return 0;
  const int64_t threads = threads_for(machine, layer, pool_size);
  const int64_t depth = kTaps * kTaps * layer.in_channels;
  const double direct =
      overlapped(machine.multiply_cycles(output_pixels(layer), depth, layer.out_channels),
                 machine.fetch_cycles(depth * layer.out_channels));
  // Each larger tile costs memory and accuracy, so it must win clearly.
  constexpr double kMargin = 0.9;
  double least = direct / static_cast<double>(threads);
  int64_t best = 0;
  for (const int64_t tile : {2, 4}) {
    const double cycles = cut_into_blocks(machine, layer, tile, threads).cycles;
    if (cycles >= kMargin * least) continue;
    least = cycles;
    best = tile;
  }
  return best;
}

Prepared prepare_winograd(const Machine& machine, const Layer& layer, int64_t tile,
                          ThreadPool* pool) {
  const int64_t threads = threads_for(machine, layer, thread_count(pool));
  auto winograd =
      std::make_unique<Winograd>(machine, layer, cut_into_blocks(machine, layer, tile, threads),
                                 threads > 1 ? thread_count(pool) : 1);
  SCONCE_RETURN_IF_ERROR(winograd->pack(machine, layer, pool));
  return winograd;
}

}  // namespace sconce::cpu::prepared
