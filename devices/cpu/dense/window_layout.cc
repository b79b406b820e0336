#include "sconce/devices/cpu/dense/window_layout.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/shape.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

// In elements: a cache line of floats.
constexpr int64_t kAlignment = 16;

// Copying an element once more takes about as long as its sums for this many filters.
constexpr int64_t kFiltersPerCopy = 24;

// The places [begin, end) of a phase that hold inputs rather than padding.
struct Filled {
  Filled(const WindowAxis& axis, int64_t phase, int64_t length)
      : origin(phase * axis.dilation - axis.padding),
        begin(std::min(divide_up(std::max<int64_t>(-origin, 0), axis.stride), length)),
        end(std::min(divide_up(std::max<int64_t>(axis.inputs - origin, 0), axis.stride), length)) {}

  int64_t origin;  // The input position of place 0.
  int64_t begin;
  int64_t end;
};

}  // namespace

WindowLayout::Split WindowLayout::split(const WindowAxis& axis, int64_t phases, int64_t shift) {
  const int64_t length = axis.outputs + (axis.taps - 1) / phases * shift;
  int64_t shared = length - axis.outputs;
  for (int64_t phase = 0; phase < phases && shared > 0; ++phase) {
    const Filled filled(axis, phase, length);
    if (filled.begin < filled.end) shared = std::min({shared, filled.begin, length - filled.end});
  }
  return {axis.taps, phases, shift, length, length - shared};
}

// Taps share a phase where they can. Each gets its own if they lie so far apart that the places
// between them would cost more than the further copies.
WindowLayout::Split WindowLayout::choose_split(const WindowAxis& axis, bool is_outermost,
                                               int64_t filters) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const Split shared =
      split(axis, std::min(axis.stride / common, axis.taps), axis.dilation / common);
  const int64_t cost_of_a_place = std::clamp<int64_t>(filters / kFiltersPerCopy, 2, 1 << 10);
  const bool wastes_sums =
      !is_outermost && (shared.pitch - axis.outputs) > axis.outputs / cost_of_a_place;
  return wastes_sums || shared.shift > axis.outputs ? split(axis, axis.taps, 0) : shared;
}

absl::StatusOr<WindowLayout> WindowLayout::create(const WindowAxes& axes, int64_t filters) {
  WindowLayout layout;
  auto& [depth, height, width] = layout.splits_;
  depth = choose_split(axes[0], true, filters);
  height = choose_split(axes[1], axes[0].outputs == 1, filters);
  width = choose_split(axes[2], axes[0].outputs == 1 && axes[1].outputs == 1, filters);
  SCONCE_RETURN_IF_ERROR(count_elements({depth.phases, depth.length, height.phases, height.length,
                                         width.phases, width.length, 4 * kAlignment})
                             .status());
  width.place_step = 1;
  height.place_step = width.pitch;
  depth.place_step = height.pitch * width.pitch;

  int64_t size = 1;
  layout.columns_ = 1;
  layout.has_gaps_ = false;
  for (int d = 0; d < 3; ++d) {
    const Split& split = layout.splits_[d];
    size += (split.length - 1) * split.place_step;
    layout.columns_ += (axes[d].outputs - 1) * split.place_step;
    layout.has_gaps_ |= axes[d].outputs > 1 && axes[d].output_step != split.place_step;
    layout.steps_[d] = axes[d].stride < axes[d].inputs ? axes[d].stride * axes[d].input_step : 1;
    layout.grid_.size[d] = axes[d].outputs;
    layout.grid_.stride[d] = axes[d].output_step;
  }
  layout.grid_.pitch[0] = depth.place_step;
  layout.grid_.pitch[1] = height.place_step;
  // An odd number of cache lines spreads successive phases and channels over the cache's sets.
  if (size > 4 * kAlignment) size = round_up(size, kAlignment) | kAlignment;

  for (int d = 2; d >= 0; --d) {
    Split& split = layout.splits_[d];
    split.phase_step = size;
    size *= split.phases;
    for (int64_t phase = 0; phase < split.phases; ++phase) {
      const Filled filled(axes[d], phase, split.length);
      if (filled.begin >= filled.end) continue;
      split.runs.push_back({(filled.origin + filled.begin * axes[d].stride) * axes[d].input_step,
                            phase * split.phase_step + filled.begin * split.place_step,
                            filled.end - filled.begin});
    }
  }
  layout.channel_size_ = size;
  return layout;
}

void WindowLayout::list_taps(int64_t* offsets) const {
  // Each axis, from the innermost out, repeats the list so far once for each of its further taps.
  offsets[0] = 0;
  int64_t count = 1;
  for (int d = 2; d >= 0; --d) {
    const Split& split = splits_[d];
    for (int64_t tap = 1; tap < split.taps; ++tap) {
      const int64_t start = tap % split.phases * split.phase_step +
                            tap / split.phases * split.shift * split.place_step;
      for (int64_t i = 0; i < count; ++i) offsets[tap * count + i] = start + offsets[i];
    }
    count *= split.taps;
  }
}

}  // namespace sconce::cpu
