// Runs 8-bit linear layers and convolutions, both as blocks of one matrix product whose rows are
// windows of the input.
#include <algorithm>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/quantized/byte_image.h"
#include "sconce/devices/cpu/quantized/integer_winograd.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int kAxes = LayerShape::kAxes;
constexpr int64_t kPanel = prim::PackedWeights::kPanel;
constexpr int64_t kQuad = prim::PackedWeights::kQuad;

constexpr int64_t kMostRows = 192;  // Their inputs stay in the second-level cache.
constexpr int64_t kRowUnit = 12;    // Whole tiles of every kernel.
constexpr int64_t kColumnUnit = 64;
constexpr int64_t kLeastProductsPerTask = 1 << 18;

int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }
int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

LayerShape shape_of(const Launch& launch, const prim::QuantizedConvolution& parameters) {
  const Tensor& x = launch.inputs[0];
  const Tensor& y = launch.outputs[0];
  LayerShape shape;
  const int64_t rank = x.dim() - 2;
  shape.axes[kAxes - 1 - rank] = {x.size(0), x.stride(0), y.size(0)};
  for (int64_t d = 0; d < rank; ++d) {
    shape.axes[kAxes - rank + d] = {
        x.size(d + 2),        x.stride(d + 2),        y.size(d + 2),         parameters.taps[d],
        parameters.stride[d], parameters.dilation[d], parameters.spacing[d], parameters.padding[d]};
  }
  shape.is_depthwise = prim::is_depthwise(parameters.groups, x.size(1), y.size(1));
  shape.groups = shape.is_depthwise ? 1 : parameters.groups;
  shape.in = x.size(1) / shape.groups;
  shape.out = y.size(1) / shape.groups;
  shape.padded_in = round_up(shape.in, shape.is_depthwise ? kPanel : kQuad);
  return shape;
}

template <typename T>
const T* elements_from(const Tensor& x, int64_t first) {
  return x.defined() ? x.data<T>() + first : nullptr;
}

class Layer {
 public:
  Layer(const Launch& launch, const prim::IntegerLayer& layer, const LayerShape& shape,
        const ByteImage& image, const IntegerKernels& kernels)
      : launch_(launch), shape_(shape), image_(image), kernels_(kernels) {
    const DType dtype = launch.outputs[0].dtype();
    block_.input_scale = static_cast<float>(image.quantization().scale);
    block_.input_zero_point = static_cast<int32_t>(image.quantization().zero_point);
    block_.output_scale = static_cast<float>(layer.output.scale);
    block_.output_zero_point = static_cast<int32_t>(layer.output.zero_point);
    block_.relu = layer.relu;
    block_.kind = dtype == DType::kUInt8   ? IntegerBlock::Output::kUInt8
                  : dtype == DType::kInt32 ? IntegerBlock::Output::kInt32
                                           : IntegerBlock::Output::kFloat32;
    block_.output_stride = shape.groups * shape.out;
    kernel_ = shape.is_depthwise ? kernels.multiply_depthwise : kernels.multiply;
    if (!shape.is_depthwise && !has_transformed_weights() && kernels.multiply_small != nullptr &&
        kernels.are_small(image.data(), image.size())) {
      kernel_ = kernels.multiply_small;
    }
    find_runs();
  }

  bool has_transformed_weights() const { return launch_.inputs.size() > kTransformedWeightsInput; }

  absl::Status run_by_tiles(ThreadPool* threads) const {
    const int64_t tiles = shape_.axes[1].output_size * tiles_along(2) * tiles_along(3);
    int64_t tile_blocks = divide_up(tiles, TileBlock::kMostTiles);
    const int64_t sharers = thread_count(threads);
    const int64_t columns =
        round_up(divide_up(shape_.out, tile_blocks < sharers ? sharers : 1), kPanel);
    if (tile_blocks >= sharers) tile_blocks = round_up(tile_blocks, sharers);
    const int64_t points = TileBlock::kPoints * divide_up(tiles, tile_blocks);
    SCONCE_ASSIGN_OR_RETURN(
        const Scratch scratch,
        Scratch::allocate(points * (kPanel * sizeof(int32_t) + shape_.in * sizeof(int16_t)),
                          sharers));
    run_tasks(threads, tile_blocks * divide_up(shape_.out, columns), [&](int64_t task, int thread) {
      if (is_interrupted()) return;
      const int64_t first = tiles * (task % tile_blocks) / tile_blocks;
      const int64_t count = tiles * (task % tile_blocks + 1) / tile_blocks - first;
      const int64_t column = task / tile_blocks * columns;
      TileBlock::Tile located[TileBlock::kMostTiles];
      for (int64_t i = 0; i < count; ++i) located[i] = locate_tile(first + i);
      IntegerBlock block = block_at(0, column, std::min(columns, shape_.out - column), 0);
      block.weights = elements_from<int32_t>(launch_.inputs[kTransformedWeightsInput],
                                             column * TileBlock::kPoints * shape_.in / 2);
      auto* sums = scratch.slice<int32_t>(thread);
      kernels_.multiply_tiles(block, {located, count, shape_.in, image_.stride(2), image_.stride(3),
                                      shape_.axes[3].output_size,
                                      reinterpret_cast<int16_t*>(sums + points * kPanel), sums});
    });
    return absl::OkStatus();
  }

  void run(ThreadPool* threads) const {
    const int64_t rows = launch_.outputs[0].numel() / block_.output_stride;
    const int64_t depth = block_.run_count * block_.run_steps * kQuad;
    // Outputs cost something even when they take few products.
    const double products = static_cast<double>(launch_.outputs[0].numel()) * (depth + 32);
    const auto wanted = static_cast<int64_t>(
        std::clamp<double>(products / kLeastProductsPerTask, 1,
                           thread_count(threads) > 1 ? 4 * thread_count(threads) : 1));

    // Columns are split before rows are, so that each thread reads only its share of the weights.
    int64_t row_blocks = divide_up(rows, kMostRows);
    const int64_t columns =
        round_up(divide_up(shape_.out, divide_up(wanted, row_blocks)), kColumnUnit);
    const int64_t column_blocks = divide_up(shape_.out, columns);
    row_blocks = std::max(row_blocks, divide_up(wanted, column_blocks));
    const int64_t height = round_up(divide_up(rows, row_blocks), kRowUnit);
    row_blocks = divide_up(rows, height);

    run_tasks(wanted > 1 ? threads : nullptr, row_blocks * column_blocks, [&](int64_t task, int) {
      if (is_interrupted()) return;
      const int64_t row = task % row_blocks * height;
      const int64_t column = task / row_blocks * columns;
      run_block(row, std::min(height, rows - row), column, std::min(columns, shape_.out - column));
    });
  }

 private:
  // Taps that lie side by side in the image make one run.
  void find_runs() {
    const LayerAxis& last = shape_.axes[kAxes - 1];
    const bool joins =
        !shape_.is_depthwise && last.dilation * image_.stride(kAxes - 1) == shape_.padded_in;
    if (shape_.in > 0) runs_ = {0};
    for (int d = joins ? kAxes - 2 : kAxes - 1; d >= 0; --d) {
      const int64_t count = std::ssize(runs_);
      const int64_t step = shape_.axes[d].dilation * image_.stride(d);
      for (int64_t i = count; i < count * shape_.axes[d].taps; ++i) {
        runs_.push_back(runs_[i - count] + step);
      }
    }
    block_.runs = runs_.data();
    block_.run_count = std::ssize(runs_);
    block_.run_steps = shape_.is_depthwise ? 1 : (joins ? last.taps : 1) * shape_.padded_in / kQuad;
  }

  void locate_rows(int64_t row, int64_t count, const uint8_t** starts) const {
    const LayerAxis& last = shape_.axes[kAxes - 1];
    const int64_t step = last.stride * image_.stride(kAxes - 1);
    for (int64_t r = 0; r < count;) {
      int64_t offset = 0;
      int64_t rest = row + r;
      const int64_t end = std::min(count, r + last.output_size - rest % last.output_size);
      for (int d = kAxes - 1; rest > 0; rest /= shape_.axes[d--].output_size) {
        offset += rest % shape_.axes[d].output_size * shape_.axes[d].stride * image_.stride(d);
      }
      for (; r < end; ++r, offset += step) starts[r] = image_.data() + offset;
    }
  }

  int32_t sum_of_row(const uint8_t* start) const {
    const int64_t length = block_.run_steps * kQuad;
    uint32_t total = 0;
    for (const int64_t run : runs_) {
      total += kernels_.sum(start + run, length) - block_.input_zero_point * length;
    }
    return static_cast<int32_t>(total);
  }

  int64_t tiles_along(int axis) const { return divide_up(shape_.axes[axis].output_size, 2); }

  TileBlock::Tile locate_tile(int64_t index) const {
    const int64_t height = shape_.axes[2].output_size;
    const int64_t width = shape_.axes[3].output_size;
    const int64_t x = index % tiles_along(3) * 2;
    const int64_t y = index / tiles_along(3) % tiles_along(2) * 2;
    const int64_t sample = index / tiles_along(3) / tiles_along(2);
    return {image_.data() + sample * image_.stride(1) + y * image_.stride(2) + x * image_.stride(3),
            (sample * height + y) * width + x, x + 1 < width, y + 1 < height};
  }

  IntegerBlock block_at(int64_t row, int64_t column, int64_t columns, int64_t group) const {
    const Tensors inputs = launch_.inputs;
    const Tensor& y = launch_.outputs[0];
    const int64_t channel = group * round_up(shape_.out, kPanel) + column;
    IntegerBlock block = block_;
    block.columns = columns;
    // A layer without inputs reads no weights, but its kernel still points into a panel.
    static constexpr int32_t kNoWeights[kPanel] = {};
    block.weights = inputs[1].numel() == 0
                        ? kNoWeights
                        : elements_from<int32_t>(inputs[1], channel * inputs[1].size(2));
    block.sums = elements_from<int32_t>(inputs[2], channel);
    block.zero_points = elements_from<int32_t>(inputs[3], channel);
    block.scales = elements_from<float>(inputs[4], channel);
    block.bias = elements_from<float>(inputs[5], channel);
    const int64_t first = row * block.output_stride + group * shape_.out + column;
    block.output = static_cast<char*>(y.raw_data()) + first * element_size(y.dtype());
    return block;
  }

  void run_block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    const uint8_t* starts[kMostRows];
    int32_t row_sums[kMostRows];
    locate_rows(row, rows, starts);
    for (int64_t group = 0; group < shape_.groups; ++group) {
      IntegerBlock block = block_at(row, column, columns, group);
      block.rows = starts;
      block.row_count = rows;
      block.row_sums = row_sums;
      const int64_t skipped = shape_.is_depthwise ? column : group > 0 ? shape_.padded_in : 0;
      for (int64_t r = 0; r < rows && skipped > 0; ++r) starts[r] += skipped;
      for (int64_t r = 0; r < rows && block.zero_points != nullptr; ++r) {
        row_sums[r] = sum_of_row(starts[r]);
      }
      kernel_(block);
    }
  }

  const Launch& launch_;
  const LayerShape& shape_;
  const ByteImage& image_;
  const IntegerKernels& kernels_;
  IntegerKernels::Kernel kernel_;
  IntegerBlock block_ = {};  // What all blocks share.
  absl::InlinedVector<int64_t, 49> runs_;
};

absl::Status run_layer(Context& context, const Launch& launch,
                       const prim::QuantizedConvolution& parameters) {
  const IntegerKernels& kernels = active_integer_kernels();
  const LayerShape shape = shape_of(launch, parameters);
  SCONCE_ASSIGN_OR_RETURN(
      const ByteImage image,
      ByteImage::make(context.threads, kernels, shape, launch.inputs[0], parameters.layer));
  const Layer layer(launch, parameters.layer, shape, image, kernels);
  if (layer.has_transformed_weights()) return layer.run_by_tiles(context.threads);
  layer.run(context.threads);
  return absl::OkStatus();
}

}  // namespace

const IntegerKernels& active_integer_kernels() {
  return SCONCE_FOR_ACTIVE_ISA(integer_kernels(uses_dot_instructions()));
}

absl::Status run_quantized_matmul(Context& context, const Launch& launch) {
  return run_layer(context, launch, {.layer = launch.as<prim::QuantizedMatmul>()->layer});
}

absl::Status run_quantized_convolution(Context& context, const Launch& launch) {
  return run_layer(context, launch, *launch.as<prim::QuantizedConvolution>());
}

}  // namespace sconce::cpu
