#include "sconce/devices/cpu/prepared/panels.h"

#include <cstring>

#include "sconce/devices/platform/pages.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/float16.h"

namespace sconce::cpu::prepared {
namespace {

// How many neighbouring input channels of a column lie side by side in a panel.
int64_t channels_together(const Machine& machine) { return machine.is_paired ? 2 : 1; }

// Calls `visit` with each weight's place in the layer's tensor and in the panel, from their starts.
template <typename Visit>
void for_each_weight(Ints sizes, Ints strides, const Panel& panel, int64_t together, Visit visit) {
  const int64_t taps = sizes[2] * sizes[3];
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t corner = tap / sizes[3] * strides[2] + tap % sizes[3] * strides[3];
    for (int64_t c = 0; c < sizes[1]; ++c) {
      const int64_t within = c % together;
      const int64_t line = (tap * sizes[1] + c - within) * panel.width + within;
      for (int64_t column = 0; column < panel.columns; ++column) {
        visit(corner + c * strides[1] + (panel.channel + column) * strides[0],
              line + column * together);
      }
    }
  }
}

template <typename T>
const T* first_of(const Tensor& weight) {
  return static_cast<const T*>(weight.storage()->handle()) + weight.storage_offset();
}

// Weights of 16 bits stay as they are, and those of float32 are rounded to bfloat16.
void pack_halves(const Tensor& weight, const Panel& panel, int64_t together, uint16_t* to) {
  if (panel.columns < panel.width)
    std::fill_n(to, product(weight.sizes().subspan(1)) * panel.width, 0);
  const auto pack = [&](auto half_at) {
    for_each_weight(weight.sizes(), weight.strides(), panel, together,
                    [=](int64_t source, int64_t target) { to[target] = half_at(source); });
  };
  if (weight.dtype() == DType::kFloat32) {
    pack([from = first_of<float>(weight)](int64_t i) { return bfloat16_from_float(from[i]); });
  } else {
    pack([from = first_of<uint16_t>(weight)](int64_t i) { return from[i]; });
  }
}

void widen_panel(const Layer& layer, const Panel& panel, Range channels, float* to) {
  const Tensor& weight = layer.weight;
  const uint16_t* from = first_of<uint16_t>(weight) + channels.begin * weight.stride(1);
  const auto widen = weight.dtype() == DType::kFloat16 ? float_from_float16 : float_from_bfloat16;
  const int64_t sizes[] = {panel.columns, channels.size(), weight.size(2), weight.size(3)};
  std::fill_n(to, product(Ints(sizes).subspan(1)) * panel.width, 0);
  for_each_weight(sizes, weight.strides(), panel, 1, [&](int64_t source, int64_t target) {
    to[target] =
        widen(from[source]) * layer.epilogue.scale.at_or(panel.channel + target % panel.width, 1);
  });
}

// Writes one of all the panels that start at `to`.
void pack_whole_panel(const Machine& machine, const Layer& layer, const Panel& panel, float* to) {
  const Tensor& weight = layer.weight;
  const int64_t first = panel.before * (weight.numel() / weight.size(0));
  if (weight.dtype() != DType::kFloat32 || machine.is_paired)
    return pack_halves(weight, panel, channels_together(machine),
                       reinterpret_cast<uint16_t*>(to) + first);
  pack_panel(machine, layer, panel, {0, weight.size(1)}, to + first);
}

// Gives back the weights that were packed without a scale.
class Unpacker final : public StorageSource {
 public:
  Unpacker(const Tensor& weight, std::vector<Panel> panels, int64_t together, PackedWeights packed)
      : sizes_(to_shape(weight.sizes())),
        strides_(to_shape(weight.strides())),
        has_floats_(weight.dtype() == DType::kFloat32),
        panels_(std::move(panels)),
        together_(together),
        packed_(std::move(packed)) {}

  absl::Status read(void* to, size_t bytes) const override {
    has_floats_ ? unpack<sizeof(float)>(to) : unpack<sizeof(uint16_t)>(to);
    return absl::OkStatus();
  }

 private:
  template <size_t kBytes>
  void unpack(void* to) const {
    for (const Panel& panel : panels_) {
      const char* from = reinterpret_cast<const char*>(packed_.get()) +
                         panel.before * product(Ints(sizes_).subspan(1)) * kBytes;
      for_each_weight(sizes_, strides_, panel, together_, [&](int64_t original, int64_t packed) {
        std::memcpy(static_cast<char*>(to) + original * kBytes, from + packed * kBytes, kBytes);
      });
    }
  }

  const Shape sizes_;
  const Shape strides_;
  const bool has_floats_;
  const std::vector<Panel> panels_;
  const int64_t together_;
  const PackedWeights packed_;
};

// Packs the weight, whose bytes are at `original`. Its pages go back to the system a few megabytes
// at a time, so that memory never holds a large weight twice.
void move_into_panels(const Machine& machine, Layer layer, const std::vector<Panel>& panels,
                      void* original, float* to, ThreadPool* pool) {
  constexpr int64_t kFloatsAtATime = int64_t{1} << 20;
  const Tensor weight = layer.weight;
  layer.weight = *Tensor::view_of(Storage::wrap(original, weight.storage()->size()), weight.dtype(),
                                  weight.sizes(), weight.strides(), 0);
  const int64_t depth = weight.numel() / weight.size(0);
  const int64_t step = kFloatsAtATime / (depth * panels[0].width) + thread_count(pool);
  for (int64_t first = 0; first < std::ssize(panels); first += step) {
    const int64_t count = std::min(step, std::ssize(panels) - first);
    run_tasks(pool, count,
              [&](int64_t i, int) { pack_whole_panel(machine, layer, panels[first + i], to); });
    const Panel& last = panels[first + count - 1];
    if (weight.stride(0) == depth)
      platform::drop_whole_pages(
          original, (last.channel + last.columns) * depth * element_size(weight.dtype()));
  }
}

}  // namespace

std::vector<Panel> cut_into_panels(const Machine& machine, const Layer& layer) {
  const int64_t lanes = machine.lanes();
  const int64_t columns = layer.out_channels / layer.groups;
  const int64_t vectors = divide_up(columns, lanes);
  int64_t count = divide_up(vectors, machine.products.panel_vectors);
  // An even number is shared evenly by two threads, and three vectors multiply as fast as four.
  if (count % 2 == 1 && vectors >= 3 * (count + 1)) ++count;
  std::vector<Panel> panels;
  panels.reserve(layer.out_channels / machine.panel_columns() + layer.groups);
  int64_t before = 0;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (int64_t i = 0; i < count; ++i) {
      const Range share = share_of(vectors, i, count);
      const int64_t first = share.begin * lanes;
      const int64_t width = share.size() * lanes;
      panels.push_back(
          {group, group * columns + first, std::min(width, columns - first), width, before});
      before += width;
    }
  }
  return panels;
}

void pack_panel(const Machine& machine, const Layer& layer, const Panel& panel, Range channels,
                float* to) {
  const Tensor& weight = layer.weight;
  if (weight.dtype() != DType::kFloat32) return widen_panel(layer, panel, channels, to);
  const ChannelValues& scale = layer.epilogue.scale;
  const int64_t taps = layer.height.taps * layer.width.taps;
  Transposition job = {.from = first_of<float>(weight) + panel.channel * weight.stride(0) +
                               channels.begin * weight.stride(1),
                       .from_stride = weight.stride(0),
                       .from_step = weight.stride(1),
                       .count = panel.columns,
                       .length = channels.size(),
                       .to = to,
                       .to_stride = panel.width,
                       .scale = scale.empty() ? nullptr : scale.data() + panel.channel,
                       .pads = true};
  if (taps > 1 && weight.is_contiguous()) {
    std::vector<int64_t> row_of;
    row_of.reserve(channels.size() * taps);
    for (int64_t c = 0; c < channels.size(); ++c) {
      for (int64_t tap = 0; tap < taps; ++tap) row_of.push_back(tap * channels.size() + c);
    }
    job.from_step = 1;
    job.length *= taps;
    job.row_of = row_of.data();
    return machine.rows.transpose(job);
  }
  const float* const first = job.from;
  for (int64_t tap = 0; tap < taps; ++tap, job.to += channels.size() * panel.width) {
    job.from = first + tap / layer.width.taps * weight.stride(2) +
               tap % layer.width.taps * weight.stride(3);
    machine.rows.transpose(job);
  }
}

Epilogue epilogue_with_bias(const Layer& layer) {
  Epilogue epilogue = layer.epilogue;
  if (epilogue.bias.empty())
    epilogue.bias = ChannelValues(layer.out_channels, [](size_t) { return 0; });
  return epilogue;
}

Output output_of(const Epilogue& epilogue) {
  return {.stride = std::ssize(epilogue.bias),
          .bias = epilogue.bias.data(),
          .activation = epilogue.activation,
          .slopes = epilogue.slopes.data()};
}

Output with_operands(Output output, Epilogue::Residual residual, const LayerOperands& operands) {
  output.y = operands.y;
  if (residual == Epilogue::Residual::kNone) return output;
  const bool is_late = residual == Epilogue::Residual::kAfterActivation &&
                       output.activation.kind != Activation::Kind::kNone;
  (is_late ? output.late : output.early) = operands.residual;
  return output;
}

std::vector<int64_t> multiples_of(int64_t stride, int64_t count) {
  std::vector<int64_t> multiples(count);
  for (int64_t i = 0; i < count; ++i) multiples[i] = i * stride;
  return multiples;
}

absl::StatusOr<PanelWeights> PanelWeights::pack(const Machine& machine, const Layer& layer,
                                                ThreadPool* pool) {
  PanelWeights packed;
  const int64_t channels = layer.in_channels / layer.groups;
  packed.machine_ = machine;
  packed.panels_ = cut_into_panels(machine, layer);
  packed.depth_ = channels * layer.height.taps * layer.width.taps;
  const std::vector<Panel>& panels = packed.panels_;
  const Tensor& weight = layer.weight;
  const bool has_halves = weight.dtype() != DType::kFloat32;
  if (has_halves && !machine.is_paired) {
    packed.weights_in_a_float_ = 2;
    packed.machine_.products.multiply =
        SCONCE_FOR_ACTIVE_ISA(prepared_half_product(weight.dtype()));
  }
  const int64_t floats =
      (panels.back().before + panels.back().width) * packed.depth_ / packed.weights_in_a_float_;
  // Large weights keep their own values, so that they can stand in for the originals.
  const size_t bytes = weight.numel() * element_size(weight.dtype());
  const bool is_large = bytes >= Storage::kLeastBytesToPark;
  Layer source = layer;
  if ((is_large || has_halves || machine.is_paired) && !layer.epilogue.scale.empty()) {
    packed.scale_ = std::exchange(source.epilogue.scale, {});
  }
  const auto fill = [&](float* to) {
    run_tasks(pool, std::ssize(panels),
              [&](int64_t i, int) { pack_whole_panel(machine, source, panels[i], to); });
    return absl::OkStatus();
  };
  Packing packing = {Packing::Kind::kPanels, machine.isa, floats, machine.is_paired ? 1 : 0};
  const bool is_rounded = machine.is_paired && !has_halves;
  if (layer.may_park_weight && is_large && !is_rounded && bytes == weight.storage()->size() &&
      is_dense(weight)) {
    packing.replace = [&](float* to, PackedWeights from) {
      const auto move = [&](void* original) {
        move_into_panels(machine, source, panels, original, to, pool);
      };
      return weight.storage()->park(
          make_ref<Unpacker>(weight, panels, channels_together(machine), std::move(from)), move);
    };
  }
  SCONCE_ASSIGN_OR_RETURN(packed.weights_, packed_weights(source, packing, fill));
  return packed;
}

const float* PanelWeights::weights_at(const Panel& panel, int64_t k) const {
  return weights_.get() + (panel.before * depth_ + k * panel.width) / weights_in_a_float_;
}

Product PanelWeights::product_of(const Rows& rows, const Panel& panel, Range depth,
                                 const Output& output) const {
  return {.x = rows.x + panel.group * rows.group_stride,
          .row_offsets = rows.row_offsets,
          .depth_offsets = rows.depth_offsets,
          .rows = rows.count,
          .depth = depth.size(),
          .columns = panel.columns,
          .weights = weights_at(panel, depth.begin),
          .output = output,
          .scale = scale_.empty() ? nullptr : scale_.data() + panel.channel};
}

void PanelWeights::multiply_row(const Rows& rows, Range panels, Range depth,
                                const Output& output) const {
  const auto is_whole = [&](int64_t i) {
    return i < panels.end && panels_[i].columns == machine_.panel_columns();
  };
  for (int64_t i = panels.begin; i < panels.end;) {
    const Panel& panel = panels_[i];
    Product product =
        product_of(rows, panel, depth, output.at(0, panel.channel - panels_[panels.begin].channel));
    while (is_whole(i) && is_whole(i + product.panels)) ++product.panels;
    product.panel_stride = panel.width * depth_ / weights_in_a_float_;
    machine_.products.multiply(product);
    i += product.panels;
  }
}

void PanelWeights::multiply(const Rows& rows, Range panels, Range depth, const Output& output,
                            bool is_cached) const {
  if (rows.count == 1 && panels_.back().group == 0)
    return multiply_row(rows, panels, depth, output);
  // A block of a panel, the next one and the rows should all stay in the second-level cache,
  // but a single pass over the result is worth filling it.
  const int64_t limit = machine_.l2_floats / 2 / (rows.count + 2 * machine_.panel_columns());
  const int64_t block = depth.size() <= 2 * limit
                            ? depth.size()
                            : round_up(even_block(depth.size(), limit), kLineFloats);
  for (int64_t k = depth.begin; k < depth.end; k += block) {
    const int64_t count = std::min(block, depth.end - k);
    const bool is_last = k + count == depth.end;
    for (int64_t i = panels.begin; i < panels.end; ++i) {
      const Panel& panel = panels_[i];
      Product product = product_of(rows, panel, {k, k + count},
                                   output.at(0, panel.channel - panels_[panels.begin].channel));
      product.depth_offsets += k - depth.begin;
      if (k > depth.begin) {
        product.output.bias = nullptr;
        product.output.early = product.output.y;
      }
      if (!is_last) {
        product.output.late = nullptr;
        product.output.activation = {};
      }
      const bool wraps = i + 1 == panels.end && !is_last;
      const int64_t next = wraps ? panels.begin : i + 1;
      if (!is_cached && next < std::ssize(panels_)) {
        const int64_t next_k = wraps ? k + count : i + 1 == panels.end ? depth.begin : k;
        product.upcoming = weights_at(panels_[next], next_k);
        product.upcoming_count =
            std::min(block, depth.end - next_k) * panels_[next].width / weights_in_a_float_;
      }
      machine_.products.multiply(product);
    }
  }
}

}  // namespace sconce::cpu::prepared
