#include "sconce/devices/cpu/prepared/windows.h"

#include <array>
#include <cstring>

namespace sconce::cpu::prepared {
namespace {

bool reaches_padding(const Layer::Axis& axis, Range outputs) {
  const Range inputs = inputs_of(axis, outputs);
  return inputs.begin < 0 || inputs.end > axis.inputs;
}

}  // namespace

bool is_padded(const Layer& layer) {
  return reaches_padding(layer.height, {0, layer.height.outputs}) ||
         reaches_padding(layer.width, {0, layer.width.outputs});
}

bool is_pointwise(const Layer& layer) {
  const auto is_identity = [](const Layer::Axis& axis) {
    return axis.taps == 1 && axis.padding == 0 && axis.inputs == axis.outputs &&
           (axis.stride == 1 || axis.outputs == 1);
  };
  return is_identity(layer.height) && is_identity(layer.width);
}

Windows::Windows(const Machine& machine, const Layer& layer, const Box& largest)
    : kernels_(machine.rows),
      height_(layer.height),
      width_(layer.width),
      channels_(layer.in_channels),
      group_channels_(layer.in_channels / layer.groups),
      is_gated_(layer.is_gated),
      in_place_(offsets_for(layer.x_strides, largest)) {
  if (!is_gated_ && !is_padded(layer)) return;
  const int64_t rows = inputs_of(height_, largest.rows).size();
  const int64_t columns = inputs_of(width_, largest.columns).size();
  const int64_t line = columns * channels_;
  const bool is_planar = layer.x_strides.channel != 1;
  copied_ =
      offsets_for({rows * line, line, is_planar ? 1 : channels_, is_planar ? columns : 1}, largest);
  scratch_floats_ = round_up(largest.images.size() * rows * line, kLineFloats);
}

Windows::Offsets Windows::offsets_for(const Layer::Strides& strides, const Box& largest) const {
  const auto grid = [](std::array<int64_t, 3> counts, std::array<int64_t, 3> steps) {
    std::vector<int64_t> offsets(counts[0] * counts[1] * counts[2]);
    int64_t* next = offsets.data();
    for (int64_t i = 0; i < counts[0]; ++i) {
      for (int64_t j = 0; j < counts[1]; ++j) {
        for (int64_t k = 0; k < counts[2]; ++k)
          *next++ = i * steps[0] + j * steps[1] + k * steps[2];
      }
    }
    return offsets;
  };
  return {
      strides,
      grid({largest.images.size(), largest.rows.size(), largest.columns.size()},
           {strides.batch, height_.stride * strides.height, width_.stride * strides.width}),
      grid({height_.taps, width_.taps, group_channels_},
           {height_.dilation * strides.height, width_.dilation * strides.width, strides.channel})};
}

// Copies the columns `inside` of a row of x, and fills the others of `wanted` with zeros.
void Windows::copy_line(const float* from, Range inside, Range wanted, float* to) const {
  const Layer::Strides& strides = in_place_.strides;
  const bool is_planar = strides.channel != 1;
  const int64_t pixel = is_planar ? 1 : channels_;
  const int64_t before = inside.size() == 0 ? 0 : inside.begin - wanted.begin;
  const int64_t after = wanted.size() - before - inside.size();
  for (int64_t plane = 0; plane < (is_planar ? channels_ : 1); ++plane) {
    const float* source = from + plane * strides.channel + inside.begin * strides.width;
    float* target = std::fill_n(to + plane * copied_.strides.channel, before * pixel, 0.F);
    if (strides.width == pixel) {
      target = std::copy_n(source, inside.size() * pixel, target);
    } else {
      for (int64_t x = 0; x < inside.size(); ++x) {
        target = std::copy_n(source + x * strides.width, pixel, target);
      }
    }
    std::fill_n(target, after * pixel, 0.F);
  }
}

Rows Windows::rows_of(const Box& box, const LayerOperands& operands, float* scratch) const {
  const Layer::Strides& strides = in_place_.strides;
  const Range rows = inputs_of(height_, box.rows);
  const Range columns = inputs_of(width_, box.columns);
  const bool is_inside =
      !reaches_padding(height_, box.rows) && !reaches_padding(width_, box.columns);
  if (is_inside && !is_gated_) {
    return {operands.x + box.images.begin * strides.batch + rows.begin * strides.height +
                columns.begin * strides.width,
            in_place_.rows.data(), in_place_.depth.data(), box.pixels(),
            group_channels_ * strides.channel};
  }
  for (int64_t n = box.images.begin; n < box.images.end; ++n) {
    float* to = scratch + (n - box.images.begin) * copied_.strides.batch;
    for (int64_t y = rows.begin; y < rows.end; ++y, to += copied_.strides.height) {
      const bool has_row = y >= 0 && y < height_.inputs;
      const float* from = operands.x + n * strides.batch + (has_row ? y * strides.height : 0);
      const float* gate = is_gated_ ? operands.gate + n * channels_ : nullptr;
      if (is_inside) {
        kernels_.copy_gated(from + columns.begin * strides.width, strides.width, gate,
                            columns.size(), channels_, to);
        continue;
      }
      copy_line(from, has_row ? without_padding(width_, columns) : Range{}, columns, to);
      if (is_gated_) kernels_.copy_gated(to, channels_, gate, columns.size(), channels_, to);
    }
  }
  return {scratch, copied_.rows.data(), copied_.depth.data(), box.pixels(),
          group_channels_ * copied_.strides.channel};
}

}  // namespace sconce::cpu::prepared
