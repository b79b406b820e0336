#include "sconce/devices/cpu/elementwise/tile_loop.h"

#include <algorithm>

namespace sconce::cpu {
namespace {

int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

}  // namespace

TileLoop::TileLoop(const Tensor& output, Tensors inputs)
    : operands_(1 + static_cast<int>(inputs.size())) {
  bool is_flat = true;
  for (int k = 0; k < operands_; ++k) {
    const Tensor& operand = k == 0 ? output : inputs[k - 1];
    data_[k] = static_cast<char*>(operand.raw_data());
    element_sizes_[k] = static_cast<int64_t>(element_size(operand.dtype()));
    const bool is_whole = operand.numel() == output.numel();
    is_flat &= is_whole ? operand.is_contiguous() : operand.numel() == 1;
    axes_[0].strides[k] = is_whole ? 1 : 0;
  }
  if (is_flat) {
    axes_[rank_++].size = output.numel();
  } else {
    for (int64_t dim = -1; dim >= -output.dim(); --dim) add_axis(output, inputs, dim);
    merge_axes();
    choose_row_axis();
  }
  constexpr int64_t kLongestShortRow = 32;
  constexpr int64_t kLargestSmallPlane = 256;
  // Windows that overlap are updated one after another, as PyTorch does it.
  const bool has_separate_rows =
      rank_ > 1 && axes_[1].strides[0] > (axes_[0].size - 1) * axes_[0].strides[0];
  has_small_planes_ =
      has_separate_rows && (axes_[0].size <= kLongestShortRow ||
                            (rank_ > 2 && axes_[0].size * axes_[1].size <= kLargestSmallPlane));
  while (rank_ < 3) axes_[rank_++] = {1, {}};
}

// `dim` counts from the end, where broadcast shapes line up.
void TileLoop::add_axis(const Tensor& output, Tensors inputs, int64_t dim) {
  const Axis axis = [&] {
    Axis made{output.size(dim), {output.stride(dim)}};
    for (int k = 1; k < operands_; ++k) {
      const Tensor& input = inputs[k - 1];
      if (dim >= -input.dim() && input.size(dim) > 1) made.strides[k] = input.stride(dim);
    }
    return made;
  }();
  // Only a fill writes repeated elements, and once is enough.
  if (axis.size == 1 || axis.strides[0] == 0) return;
  int at = rank_++;
  for (; at > 0 && axes_[at - 1].strides[0] > axis.strides[0]; --at) axes_[at] = axes_[at - 1];
  axes_[at] = axis;
}

void TileLoop::merge_axes() {
  int last = 0;
  for (int a = 1; a < rank_; ++a) {
    bool continues = true;
    for (int k = 0; k < operands_; ++k) {
      continues &= axes_[a].strides[k] == axes_[last].strides[k] * axes_[last].size;
    }
    if (continues) {
      axes_[last].size *= axes_[a].size;
    } else {
      axes_[++last] = axes_[a];
    }
  }
  rank_ = std::min(rank_, last + 1);
}

// If an input is contiguous along another axis than the output, that axis gives the rows.
void TileLoop::choose_row_axis() {
  for (int k = 1; k < operands_ && !transposes_; ++k) {
    for (int a = 1; a < rank_ && column_step(k) > 1 && !transposes_; ++a) {
      transposes_ = axes_[a].strides[k] == 1;
      if (transposes_) std::rotate(axes_ + 1, axes_ + a, axes_ + a + 1);
    }
  }
}

TileSize TileLoop::tile_size(int64_t capacity) const {
  constexpr int64_t kLeastSide = 32;
  constexpr int64_t kWholeVectors = 16;
  const int64_t rows = axes_[1].size;
  int64_t columns = std::min(axes_[0].size, capacity);
  if (transposes_ && !has_small_planes_) {
    // Other inputs lie as the output does, and want long rows.
    const int64_t least = std::max(kLeastSide, operands_ > 2 ? capacity / kWholeVectors : 0);
    columns = std::min(columns, std::max(least, capacity / rows) / kWholeVectors * kWholeVectors);
  }
  const int64_t planes = has_small_planes_ ? capacity / (rows * axes_[0].size) : 1;
  return {std::min(rows, capacity / columns), columns,
          std::clamp<int64_t>(planes, 1, axes_[2].size)};
}

void TileLoop::visit(const int64_t* start, TileSize size, Body body) const {
  Tile tiles[kMaxOperands];
  for (int k = 0; k < operands_; ++k) {
    int64_t offset = 0;
    for (int a = 0; a < rank_; ++a) offset += start[a] * axes_[a].strides[k];
    tiles[k] = {data_[k] + offset * element_sizes_[k], axes_[1].strides[k], axes_[0].strides[k],
                axes_[2].strides[k]};
  }
  body(tiles, size);
}

void TileLoop::visit_range(TileSize tile, int64_t begin, int64_t end, Body body) const {
  const auto step_of = [&](int a) {
    return a == 0 ? tile.columns : a == 1 ? tile.rows : a == 2 ? tile.planes : 1;
  };
  int64_t start[kMaxRank] = {};
  for (int64_t a = 0, rest = begin; rest > 0; ++a) {
    const int64_t parts = parts_of(axes_[a].size, step_of(a));
    start[a] = rest % parts * step_of(a);
    rest /= parts;
  }
  for (int64_t index = begin; index < end; ++index) {
    const TileSize size = {std::min(tile.rows, axes_[1].size - start[1]),
                           std::min(tile.columns, axes_[0].size - start[0]),
                           std::min(tile.planes, axes_[2].size - start[2])};
    visit(start, size, body);
    for (int a = 0; a < rank_; ++a) {
      start[a] += step_of(a);
      if (start[a] < axes_[a].size) break;
      start[a] = 0;
    }
  }
}

void TileLoop::run(ThreadPool* threads, int64_t capacity, int64_t grain, Body body) const {
  const TileSize plane = this->plane();
  int64_t stacks = 1;
  for (int a = 3; a < rank_; ++a) stacks *= axes_[a].size;
  const int64_t elements = stacks * axes_[2].size * plane.rows * plane.columns;
  if (axes_[2].size == 1 && elements <= capacity) {
    constexpr int64_t kOrigin[3] = {};
    return visit(kOrigin, plane, body);
  }
  const TileSize tile = tile_size(capacity);
  const int64_t tiles = stacks * parts_of(axes_[2].size, tile.planes) *
                        parts_of(plane.rows, tile.rows) * parts_of(plane.columns, tile.columns);
  parallel_for(threads, tiles, parts_of(grain, elements / tiles),
               [&](int64_t begin, int64_t end) { visit_range(tile, begin, end, body); });
}

}  // namespace sconce::cpu
