// Any layer as one matrix product, cut into boxes of pixels and ranges of panels.
#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/cpu/prepared/windows.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu::prepared {
namespace {

// Makes one long row of a pointwise layer's pixels where the strides allow, so boxes end anywhere.
Layer flattened(Layer layer) {
  if (!is_pointwise(layer)) return layer;
  Layer::Strides& strides = layer.x_strides;
  const auto absorb = [&](int64_t& count, int64_t stride) {
    if (layer.width.inputs == 1) strides.width = stride;
    if (count > 1 && stride != strides.width * layer.width.inputs) return false;
    layer.width.inputs *= std::exchange(count, 1);
    return true;
  };
  if (absorb(layer.height.inputs, strides.height) && !layer.is_gated) {
    absorb(layer.batch, strides.batch);
  }
  layer.height = {layer.height.inputs, layer.height.inputs};
  layer.width = {layer.width.inputs, layer.width.inputs};
  return layer;
}

// The shape of equal boxes of about `pixels` or fewer, in a number that `threads` can share.
Box box_of_about(const Layer& layer, int64_t pixels, int64_t threads) {
  const int64_t width = layer.width.outputs;
  const int64_t height = layer.height.outputs;
  const auto cut = [&](int64_t count, int64_t limit, int64_t repeats) -> Range {
    int64_t parts = divide_up(count, limit);
    if (repeats % threads != 0) parts = round_up(parts, threads);
    return {0, divide_up(count, parts)};
  };
  if (pixels < width) return {{0, 1}, {0, 1}, cut(width, pixels, layer.batch * height)};
  if (pixels < width * height)
    return {{0, 1}, cut(height, pixels / width, layer.batch), {0, width}};
  return {cut(layer.batch, pixels / (width * height), 1), {0, height}, {0, width}};
}

struct Partition {
  Box box;
  int64_t panel_parts = 1;
  bool is_threaded = false;
  bool has_cached_weights = false;
};

Partition partition(const Machine& machine, const Layer& layer, const PanelWeights& weights,
                    int64_t pool_size) {
  const int64_t pixels = output_pixels(layer);
  const int64_t panels = std::ssize(weights.panels());
  const int64_t columns = weights.panels().back().before + weights.panels().back().width;
  const int64_t weight_floats = weights.depth() * columns;
  const int64_t x_floats = layer.in_channels * layer.width.stride * layer.height.stride;
  const double cycles = machine.multiply_cycles(pixels, weights.depth(), columns);
  const int64_t threads = useful_threads(pool_size, cycles);

  // Threads that split the panels each read all of x, and leave y scattered over their caches.
  // Threads that split the pixels each read all the weights.
  Partition best = {.is_threaded = threads > 1};
  double least = 0;
  for (int64_t parts = 1; parts <= std::min(threads, panels); ++parts) {
    const int64_t rows = divide_up(pixels, threads / parts);
    const int64_t share = columns * divide_up(panels, parts) / panels;
    const int64_t foreign = rows * (x_floats + share) * (parts - 1) / parts;
    const double cost = machine.multiply_cycles(rows, weights.depth(), share) +
                        machine.fetch_cycles(weights.depth() * share) / 4 +
                        machine.fetch_cycles(foreign);
    if (parts > 1 && cost >= least) continue;
    least = cost;
    best.panel_parts = parts;
  }

  // Weights that stay in the cache meet a few pixels at a time, which then stay in the first level.
  // Others are read once for each box, so boxes are large.
  constexpr int64_t kTileMultiple = 24;
  const int64_t pixel_threads = threads / best.panel_parts;
  best.has_cached_weights = weight_floats / best.panel_parts <= machine.l2_floats / 4;
  int64_t wanted = machine.l2_floats / 2 / std::min<int64_t>(x_floats, 384);
  if (best.has_cached_weights) wanted = machine.l1_floats / 2 / x_floats;
  wanted = std::clamp<int64_t>(round_up(wanted, kTileMultiple), 2 * kTileMultiple, 1024);
  if (is_padded(layer)) {
    // Each box copies its halo again.
    const int64_t halo = (reach_of(layer.height) - 1) / layer.height.stride * layer.width.outputs;
    wanted = std::max(wanted, halo > 0 ? 2 * halo : reach_of(layer.width) / layer.width.stride);
  }
  best.box = box_of_about(layer, std::min(wanted, divide_up(pixels, pixel_threads)), pixel_threads);
  return best;
}

class Direct final : public PreparedLayers {
 public:
  Direct(const Machine& machine, const Layer& layer, PanelWeights weights, int64_t threads)
      : weights_(std::move(weights)),
        partition_(partition(machine, layer, weights_, threads)),
        windows_(machine, layer, partition_.box),
        whole_{{0, layer.batch}, {0, layer.height.outputs}, {0, layer.width.outputs}},
        across_(divide_up(whole_.columns.end, partition_.box.columns.end)),
        down_(divide_up(whole_.rows.end, partition_.box.rows.end)),
        boxes_(across_ * down_ * divide_up(layer.batch, partition_.box.images.end)),
        threads_(partition_.is_threaded ? threads : 1),
        epilogue_(epilogue_with_bias(layer)),
        output_(output_of(epilogue_)),
        residual_(layer.epilogue.residual) {}

  std::string_view name() const override { return "direct"; }
  size_t scratch_bytes() const override {
    return threads_ * windows_.scratch_floats() * sizeof(float);
  }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    const Output output = with_operands(output_, residual_, operands);
    const auto task = [&](int64_t index, int thread) {
      if (is_interrupted()) return;
      const int64_t number = index % boxes_;
      const Box box = box_at(number);
      const Range panels =
          share_of(std::ssize(weights_.panels()), index / boxes_, partition_.panel_parts);
      float* copy = static_cast<float*>(scratch) + thread * windows_.scratch_floats();
      const int64_t pixel =
          (box.images.begin * whole_.rows.end + box.rows.begin) * whole_.columns.end +
          box.columns.begin;
      weights_.multiply(windows_.rows_of(box, operands, copy), panels, {0, weights_.depth()},
                        output.at(pixel, weights_.panels()[panels.begin].channel),
                        box.pixels() <= 2);
    };
    run_tasks(threads_ > 1 ? pool : nullptr, boxes_ * partition_.panel_parts, task);
  }

 private:
  Box box_at(int64_t number) const {
    if (boxes_ == 1) return whole_;
    const auto part = [](Range whole, Range block, int64_t i) -> Range {
      return {i * block.end, std::min((i + 1) * block.end, whole.end)};
    };
    return {part(whole_.images, partition_.box.images, number / across_ / down_),
            part(whole_.rows, partition_.box.rows, number / across_ % down_),
            part(whole_.columns, partition_.box.columns, number % across_)};
  }

  const PanelWeights weights_;
  const Partition partition_;
  const Windows windows_;
  const Box whole_;
  const int64_t across_;
  const int64_t down_;
  const int64_t boxes_;
  const int64_t threads_;
  const Epilogue epilogue_;
  const Output output_;
  const Epilogue::Residual residual_;
};

}  // namespace

Prepared prepare_direct(const Machine& machine, const Layer& layer, ThreadPool* pool) {
  SCONCE_ASSIGN_OR_RETURN(PanelWeights weights, PanelWeights::pack(machine, layer, pool));
  return std::make_unique<Direct>(machine, flattened(layer), std::move(weights),
                                  thread_count(pool));
}

}  // namespace sconce::cpu::prepared
