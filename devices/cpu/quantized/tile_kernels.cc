// The loops of integer_winograd.h.
#include "sconce/devices/cpu/quantized/finisher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using Tile = TileBlock::Tile;

constexpr int64_t kPoints = TileBlock::kPoints;
constexpr int kMostRows = 6;
constexpr int kVectors = kPanel / kStep;

void transform_inputs(const TileBlock& block, int64_t index) {
  constexpr hn::CappedTag<int16_t, kPanel> kWide;
  constexpr hn::Rebind<uint8_t, decltype(kWide)> kNarrow;
  const Tile tile = block.tiles[index];
  // Only outputs that are dropped depend on a position that does not exist, so any other will do.
  const int64_t line = block.input_line_stride;
  const int64_t pixel = block.input_pixel_stride;
  const int64_t lines[] = {0, line, 2 * line, tile.has_below ? 3 * line : 0};
  const int64_t pixels[] = {0, pixel, 2 * pixel, tile.has_right ? 3 * pixel : 0};
  const int64_t channels = block.channels;
  const int64_t point_stride = block.count * channels;
  int16_t* const first = block.inputs + index * channels;
  for (int64_t c = 0; c < channels; c += hn::MaxLanes(kWide)) {
    hn::Vec<decltype(kWide)> mixed[4][4];
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      hn::Vec<decltype(kWide)> x[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        x[i] = hn::PromoteTo(kWide, hn::LoadU(kNarrow, tile.input + lines[i] + pixels[j] + c));
      }
      mixed[0][j] = x[0] - x[2];
      mixed[1][j] = x[1] + x[2];
      mixed[2][j] = x[2] - x[1];
      mixed[3][j] = x[1] - x[3];
    }
    int16_t* to = first + c;
#pragma GCC unroll 4
    for (const auto& x : mixed) {
      hn::StoreU(x[0] - x[2], kWide, to);
      hn::StoreU(x[1] + x[2], kWide, to + point_stride);
      hn::StoreU(x[2] - x[1], kWide, to + 2 * point_stride);
      hn::StoreU(x[1] - x[3], kWide, to + 3 * point_stride);
      to += 4 * point_stride;
    }
  }
}

// Weights that are needed next, of which each step fetches a little.
struct Lookahead {
  const char* next;
  int64_t step;
};

template <int kRows>
HWY_NOINLINE void sum_rows(const int16_t* x, int64_t channels, const int32_t* w, Lookahead ahead,
                           int32_t* to) {
  Int32s sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(kInts);
  }
  for (const int16_t* const end = x + channels; x < end; x += 2, w += kPanel) {
    __builtin_prefetch(ahead.next, 0, 2);
    ahead.next += ahead.step;
    Int32s weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) weights[v] = hn::LoadU(kInts, w + v * kStep);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Int32s pair = splat_quad(reinterpret_cast<const uint8_t*>(x + r * channels));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = add_pairs(sums[r][v], pair, weights[v]);
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[r][v], kInts, to + r * kPanel + v * kStep);
  }
}

void sum_points(const TileBlock& block, const int32_t* weights) {
  static constexpr decltype(&sum_rows<1>) kKernels[kMostRows] = {
      sum_rows<1>, sum_rows<2>, sum_rows<3>, sum_rows<4>, sum_rows<5>, sum_rows<6>};
  const int64_t pairs = block.channels / 2;
  const int64_t parts = (block.count + kMostRows - 1) / kMostRows;
  const int64_t step = (kPanel * int64_t{sizeof(int32_t)} + parts - 1) / parts;
  const int64_t least_rows = block.count / parts;
  const int64_t larger_parts = block.count % parts;
  int64_t row = 0;
  for (int64_t point = 0; point < kPoints; ++point, weights += pairs * kPanel) {
    Lookahead ahead = {reinterpret_cast<const char*>(weights + pairs * kPanel), step};
    for (int64_t part = 0; part < parts; ++part, ahead.next += pairs * step) {
      const int64_t rows = least_rows + (part < larger_parts ? 1 : 0);
      kKernels[rows - 1](block.inputs + row * block.channels, block.channels, weights, ahead,
                         block.sums + row * kPanel);
      row += rows;
    }
  }
}

// Puts the two lines of a tile's totals at `upper` and `lower`.
HWY_INLINE void transform_sums(const int32_t* sums, int64_t point_stride, int32_t* upper,
                               int32_t* lower) {
  for (int64_t c = 0; c < kPanel; c += kStep) {
    Int32s mixed[2][4];
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      Int32s x[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) x[i] = hn::Load(kInts, sums + (4 * i + j) * point_stride + c);
      mixed[0][j] = x[0] + x[1] + x[2];
      mixed[1][j] = x[1] - x[2] - x[3];
    }
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      int32_t* to = (i == 0 ? upper : lower) + c;
      hn::Store(hn::ShiftRight<2>(mixed[i][0] + mixed[i][1] + mixed[i][2]), kInts, to);
      hn::Store(hn::ShiftRight<2>(mixed[i][1] - mixed[i][2] - mixed[i][3]), kInts,
                to + kStripColumns);
    }
  }
}

// Tiles that lie side by side are finished together.
void finish_tiles(const TileBlock& block, const Finisher& finisher) {
  HWY_ALIGN Buffer upper;
  HWY_ALIGN Buffer lower;
  for (int64_t index = 0; index < block.count;) {
    const Tile first = block.tiles[index];
    int64_t rows = 0;
    do {
      transform_sums(block.sums + index * kPanel, block.count * kPanel, upper[rows], lower[rows]);
      rows += block.tiles[index++].has_right ? 2 : 1;
    } while (index < block.count && rows + 2 <= kBufferRows &&
             block.tiles[index].row == first.row + rows &&
             block.tiles[index].has_below == first.has_below);
    finisher.finish(upper, first.row, rows);
    if (first.has_below) finisher.finish(lower, first.row + block.output_width, rows);
  }
}

}  // namespace

void multiply_tiles(const IntegerBlock& block, const TileBlock& tiles) {
  for (int64_t index = 0; index < tiles.count; ++index) transform_inputs(tiles, index);
  for (int64_t column = 0; column < block.columns; column += kPanel) {
    sum_points(tiles, block.weights + column * kPoints * tiles.channels / 2);
    finish_tiles(tiles, Finisher(block, column, HWY_MIN(kPanel, block.columns - column)));
  }
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
