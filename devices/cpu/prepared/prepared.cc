// Checks layers and chooses how to compute them.
#include "sconce/devices/cpu/prepared/prepared.h"

#include "sconce/devices/cpu/prepared/algorithms.h"
#include "sconce/devices/cpu/prepared/windows.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace prepared {
namespace {

// Copies x so that its channels are innermost, for layers that were prepared for such an x.
class AfterTransposing final : public PreparedLayers {
 public:
  AfterTransposing(const Machine& machine, const Layer& layer,
                   std::unique_ptr<PreparedLayers> inner)
      : kernels_(machine.rows),
        strides_(layer.x_strides),
        batch_(layer.batch),
        channels_(layer.in_channels),
        is_merged_(strides_.height == layer.width.inputs * strides_.width),
        height_(is_merged_ ? 1 : layer.height.inputs),
        width_(layer.width.inputs * layer.height.inputs / height_),
        copy_floats_(round_up(batch_ * height_ * width_ * channels_, kLineFloats)),
        inner_(std::move(inner)) {}

  std::string_view name() const override { return inner_->name(); }
  size_t scratch_bytes() const override {
    return copy_floats_ * sizeof(float) + inner_->scratch_bytes();
  }

  void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const override {
    constexpr int64_t kPixels = 64;
    constexpr int64_t kLeastFloatsPerTask = 1 << 14;
    auto* copy = static_cast<float*>(scratch);
    const int64_t pieces = divide_up(width_, kPixels);
    const int64_t grain = divide_up(kLeastFloatsPerTask, std::min(kPixels, width_) * channels_);
    parallel_for(pool, batch_ * height_ * pieces, grain, [&](int64_t i, int64_t end) {
      for (; i < end; ++i) {
        const int64_t row = i / pieces;
        const int64_t column = i % pieces * kPixels;
        kernels_.transpose({.from = operands.x + row / height_ * strides_.batch +
                                    row % height_ * strides_.height + column * strides_.width,
                            .from_stride = strides_.channel,
                            .from_step = strides_.width,
                            .count = channels_,
                            .length = std::min(kPixels, width_ - column),
                            .to = copy + (row * width_ + column) * channels_,
                            .to_stride = channels_});
      }
    });
    LayerOperands transposed = operands;
    transposed.x = copy;
    inner_->run(pool, transposed, copy + copy_floats_);
  }

 private:
  const RowKernels kernels_;
  const Layer::Strides strides_;
  const int64_t batch_;
  const int64_t channels_;
  const bool is_merged_;
  const int64_t height_;
  const int64_t width_;
  const int64_t copy_floats_;
  const std::unique_ptr<PreparedLayers> inner_;
};

absl::Status check(const Layer& layer) {
  for (const Layer::Axis& axis : {layer.height, layer.width}) {
    SCONCE_REQUIRE(std::min({axis.inputs, axis.outputs, axis.taps, axis.stride, axis.dilation}) > 0,
                   "a prepared layer's sizes, strides and dilations must be positive");
  }
  SCONCE_REQUIRE(std::min({layer.batch, layer.in_channels, layer.out_channels, layer.groups}) > 0 &&
                     layer.in_channels % layer.groups == 0 &&
                     layer.out_channels % layer.groups == 0,
                 "a prepared layer needs a batch, and channels that its groups divide");
  const Tensor& weight = layer.weight;
  const int64_t sizes[] = {layer.out_channels, layer.in_channels / layer.groups, layer.height.taps,
                           layer.width.taps};
  const auto takes = [&](DType dtype) {
    return layer.has_bfloat16_x ? takes_bfloat16_x(dtype, sizes[1]) : takes_weights_of(dtype);
  };
  SCONCE_REQUIRE(weight.defined() && takes(weight.dtype()) && !weight.is_sparse() &&
                     weight.device().is_cpu() && !weight.storage()->is_deferred() &&
                     weight.sizes() == Ints(sizes),
                 "this prepared layer's weight must be floats", Ints(sizes), " on the CPU");
  for (const ChannelValues* values :
       {&layer.epilogue.scale, &layer.epilogue.bias, &layer.epilogue.slopes}) {
    SCONCE_REQUIRE(values->empty() || std::ssize(*values) == layer.out_channels,
                   "a prepared layer's scale, bias and slopes need one value for each channel");
  }
  SCONCE_REQUIRE(!layer.is_gated || (layer.groups == 1 && sizes[2] * sizes[3] == 1),
                 "only a layer with one tap and one group can be gated");
  return absl::OkStatus();
}

Layer with_dense_x(Layer layer) {
  const int64_t row = layer.width.inputs * layer.in_channels;
  layer.x_strides = {layer.height.inputs * row, row, layer.in_channels, 1};
  return layer;
}

// A few planes, such as a picture's colours, are read where they are.
bool needs_transposing(const Layer& layer) {
  return layer.x_strides.channel != 1 &&
         (layer.in_channels >= kLineFloats || layer.is_gated || is_depthwise(layer));
}

Prepared choose(const Machine& machine, absl::Span<const Layer> chain, ThreadPool* pool) {
  const Layer& layer = chain.front();
  if (chain.size() > 1) return prepare_chain(machine, chain, pool);
  if (layer.has_bfloat16_x) return prepare_paired(machine, layer, pool);
  if (is_depthwise(layer)) return prepare_depthwise(machine, layer, pool);
  if (const int64_t tile = best_winograd_tile(machine, layer, thread_count(pool))) {
    return prepare_winograd(machine, layer, tile, pool);
  }
  if (suits_bfloat16(machine, layer)) return prepare_bfloat16(machine, layer, pool);
  return prepare_direct(machine, layer, pool);
}

Prepared prepare(absl::Span<const Layer> given, ThreadPool* pool) {
  SCONCE_REQUIRE(!given.empty(), "there are no layers to prepare");
  absl::InlinedVector<Layer, 3> chain;
  for (const Layer& layer : given) {
    SCONCE_RETURN_IF_ERROR(check(layer));
    SCONCE_REQUIRE(chain.empty() || is_worth_chaining(given.first(chain.size()), layer),
                   "these layers cannot be chained; prepare them one by one");
    chain.push_back(chain.empty() && !needs_transposing(layer) ? layer : with_dense_x(layer));
  }
  const Machine machine = Machine::current();
  Prepared chosen = choose(machine, chain, pool);
  if (!chosen.ok() || !needs_transposing(given.front())) return chosen;
  return std::make_unique<AfterTransposing>(machine, given.front(), *std::move(chosen));
}

}  // namespace
}  // namespace prepared

int64_t winograd_bytes(const Layer& layer, ThreadPool* pool) {
  const int64_t tile =
      prepared::best_winograd_tile(prepared::Machine::current(), layer, thread_count(pool));
  return tile == 0 ? 0
                   : (tile + 2) * (tile + 2) * layer.in_channels * layer.out_channels *
                         int64_t{sizeof(float)};
}

bool takes_weights_of(DType dtype) {
  return dtype == DType::kFloat32 || SCONCE_FOR_ACTIVE_ISA(prepared_half_product(dtype)) != nullptr;
}

bool is_worth_chaining(absl::Span<const Layer> chain, const Layer& next) {
  return prepared::extends_chain(prepared::Machine::current(), chain, next);
}

absl::StatusOr<std::unique_ptr<PreparedLayers>> prepare_layers(absl::Span<const Layer> chain,
                                                               ThreadPool* pool) {
  return prepared::prepare(chain, pool);
}

}  // namespace sconce::cpu
