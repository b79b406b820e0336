// The matrix product. A tile keeps rows x vectors sums in registers, beside one row of weights and
// one broadcast input: 6 x 4 or 8 x 3 with 32 registers, and 6 x 2 with 16.
#ifndef SCONCE_DEVICES_CPU_PREPARED_PRODUCT_TILES_INL_H_
#define SCONCE_DEVICES_CPU_PREPARED_PRODUCT_TILES_INL_H_

#include <array>
#include <utility>

#include "sconce/devices/cpu/prepared/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA::tiles {

using prepared::Output;
using prepared::Product;

inline constexpr int kMostVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int kMostRows = 8;  // Each takes a general register.

constexpr int rows_for(int vectors) { return vectors == kMostVectors ? 6 : kMostRows; }

struct Progress {
  int64_t row;
  uintptr_t upcoming;
  uintptr_t upcoming_step;      // Bytes for each turn of the inner loop.
  uintptr_t second_stream = 0;  // How far on a low tile, which waits for memory, fetches as well.
};

inline constexpr int kStepsPerTurn = 2;
inline constexpr int kMostStreamingRows = 5;

// Left to itself, GCC moves the sums between registers, or spills one, which halves the speed.
HWY_INLINE Floats add_product(Floats a, Floats b, Floats sum) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return hn::MulAdd(a, b, sum);
#endif
}

// A form of weights says what they are stored as, how a vector is loaded, and what is summed.
struct PlainWeights {
  using Element = float;
  static HWY_INLINE Floats load(const float* from) { return hn::Load(kFloats, from); }
  static HWY_INLINE Floats add(Floats x, Floats weights, Floats sum) {
    return add_product(x, weights, sum);
  }
};

template <typename Form, int kRows, int kVectors>
HWY_INLINE void add_step(const float* const (&rows)[kRows], int64_t offset,
                         const typename Form::Element* weights, Floats (&sums)[kRows][kVectors]) {
  Floats line[kVectors];
  SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) { line[v] = Form::load(weights + v * kWidth); }
  SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
    const Floats x = splat(rows[r][offset]);
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = Form::add(x, line[v], sums[r][v]);
    }
  }
}

template <int kRows, int kVectors, bool kIsWhole>
HWY_INLINE void add_early(const float* early, int64_t stride, int64_t last,
                          Floats (&sums)[kRows][kVectors]) {
  SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
    SCONCE_UNROLL for (int v = 0; v + 1 < kVectors; ++v) {
      sums[r][v] += hn::LoadU(kFloats, early + v * kWidth);
    }
    const float* end = early + (kVectors - 1) * kWidth;
    sums[r][kVectors - 1] += kIsWhole ? hn::LoadU(kFloats, end) : load_some(end, last);
    early += stride;
    keep_in_register(early);
  }
}

template <int kRows, int kVectors, bool kIsWhole>
HWY_INLINE void store_sums(const Floats (&sums)[kRows][kVectors], float* y, int64_t stride,
                           int64_t last) {
  SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
    SCONCE_UNROLL for (int v = 0; v + 1 < kVectors; ++v) {
      hn::StoreU(sums[r][v], kFloats, y + v * kWidth);
    }
    float* end = y + (kVectors - 1) * kWidth;
    kIsWhole ? hn::StoreU(sums[r][kVectors - 1], kFloats, end)
             : store_some(sums[r][kVectors - 1], end, last);
    y += stride;
    keep_in_register(y);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Output& output, int64_t row, int64_t columns,
                            Floats (&sums)[kRows][kVectors]) {
  const int64_t stride = output.stride;
  const int64_t last = columns - (kVectors - 1) * kWidth;
  const bool is_whole = kWidth == 1 || last == kWidth;
  if (output.early != nullptr) {
    const float* early = output.early + row * stride;
    is_whole ? add_early<kRows, kVectors, true>(early, stride, last, sums)
             : add_early<kRows, kVectors, false>(early, stride, last, sums);
  }
  if (is_clamped(output)) {
    const Floats low = splat(output.activation.a);
    SCONCE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = at_least(sums[i / kVectors][i % kVectors], low);
    }
    if (output.activation.b != __builtin_inff()) {
      const Floats high = splat(output.activation.b);
      SCONCE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] = at_most(sums[i / kVectors][i % kVectors], high);
      }
    }
  }
  float* y = output.y + row * stride;
  is_whole ? store_sums<kRows, kVectors, true>(sums, y, stride, last)
           : store_sums<kRows, kVectors, false>(sums, y, stride, last);
}

template <int kRows, int kVectors>
HWY_INLINE void scale_sums(const Product& product, int64_t column,
                           Floats (&sums)[kRows][kVectors]) {
  const float* bias = product.output.bias;
  SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Floats factor = product.scale == nullptr
                              ? splat(1)
                              : hn::LoadU(kFloats, product.scale + column + v * kWidth);
    const Floats term = bias == nullptr ? splat(0) : hn::LoadU(kFloats, bias + column + v * kWidth);
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::MulAdd(sums[r][v], factor, term);
  }
}

template <typename Form, int kRows, int kVectors>
void multiply_tiles(const Product& product, int64_t tiles, Progress& progress) {
  // A small tile has too few sums to cover the latency of an addition, so it keeps two sets.
  constexpr bool kHasTwoSets = kRows * kVectors <= 4;
  for (; tiles > 0; --tiles, progress.row += kRows) {
    Floats sums[kRows][kVectors];
    Floats others[kRows][kVectors];
    const float* bias = product.scale == nullptr ? product.output.bias : nullptr;
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats start = bias == nullptr ? splat(0) : hn::LoadU(kFloats, bias + v * kWidth);
      SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
        sums[r][v] = start;
        others[r][v] = splat(0);
      }
    }
    const float* rows[kRows];
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = product.x + product.row_offsets[progress.row + r];
      keep_in_register(rows[r]);
    }
    const auto* weights = reinterpret_cast<const typename Form::Element*>(product.weights);
    const int64_t* offset = product.depth_offsets;
    const int64_t* const end = offset + product.depth;
    if (product.depth % kStepsPerTurn != 0) {
      add_step<Form>(rows, *offset++, weights, sums);
      weights += kVectors * kWidth;
    }
    uintptr_t upcoming = progress.upcoming;
    const uintptr_t second_stream = progress.second_stream;
    for (; offset != end; offset += kStepsPerTurn, weights += kStepsPerTurn * kVectors * kWidth) {
      add_step<Form>(rows, offset[0], weights, sums);
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      if constexpr (kVectors * kWidth > 16) {
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming + kLineBytes), 0, 2);
      }
      if constexpr (kRows <= kMostStreamingRows) {
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming + second_stream), 0, 2);
      }
      upcoming += progress.upcoming_step;
      add_step<Form>(rows, offset[1], weights + kVectors * kWidth, kHasTwoSets ? others : sums);
    }
    progress.upcoming = upcoming;
    if constexpr (kHasTwoSets) {
      SCONCE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] += others[i / kVectors][i % kVectors];
      }
    }
    if (product.scale != nullptr) scale_sums(product, 0, sums);
    finish_tile(product.output, progress.row, product.columns, sums);
  }
}

// One row waits for memory, which is a third faster when read at several places far apart. So each
// of a few streams runs through its own share of the panels.
template <typename Form>
HWY_NOINLINE void multiply_streams(const Product& product) {
  constexpr int kStreams = 4;
  constexpr int64_t kColumns = kMostVectors * kWidth;
  const float* const rows[] = {product.x + product.row_offsets[0]};
  const int64_t turns = (product.panels + kStreams - 1) / kStreams;
  for (int64_t turn = 0; turn < turns; ++turn) {
    const typename Form::Element* weights[kStreams];
    Floats sums[kStreams][1][kMostVectors];
    SCONCE_UNROLL for (int s = 0; s < kStreams; ++s) {
      // A stream that has ended repeats the first.
      const int64_t panel = turn + s * turns < product.panels ? turn + s * turns : turn;
      weights[s] = reinterpret_cast<const typename Form::Element*>(product.weights +
                                                                   panel * product.panel_stride);
      SCONCE_UNROLL for (Floats& sum : sums[s][0]) sum = splat(0);
    }
    for (int64_t k = 0; k < product.depth; ++k) {
      SCONCE_UNROLL for (int s = 0; s < kStreams; ++s) {
        add_step<Form>(rows, product.depth_offsets[k], weights[s] + k * kColumns, sums[s]);
      }
    }
    Floats stored[kStreams][1][kMostVectors];  // Indexing `sums` would keep them out of registers.
    SCONCE_UNROLL for (int i = 0; i < kStreams * kMostVectors; ++i) {
      stored[i / kMostVectors][0][i % kMostVectors] = sums[i / kMostVectors][0][i % kMostVectors];
    }
    for (int64_t s = 0, panel = turn; panel < product.panels; ++s, panel += turns) {
      scale_sums(product, panel * kColumns, stored[s]);
      finish_tile(product.output.at(0, panel * kColumns), 0, kColumns, stored[s]);
    }
  }
  if (needs_second_pass(product.output))
    activate_rows(product.output, 1, product.panels * kColumns);
}

using TileKernel = void (*)(const Product&, int64_t, Progress&);

template <typename Form, int kRows, int kVectors>
constexpr TileKernel tile_kernel() {
  if constexpr (kRows <= rows_for(kVectors)) return &multiply_tiles<Form, kRows, kVectors>;
  return nullptr;
}

template <typename Form, int... kIndex>
constexpr auto tile_kernels(std::integer_sequence<int, kIndex...>) {
  return std::array{tile_kernel<Form, kIndex % kMostRows + 1, kIndex / kMostRows + 1>()...};
}

template <typename Form>
void multiply(const Product& product) {
  static constexpr auto kTileKernels =
      tile_kernels<Form>(std::make_integer_sequence<int, kMostRows * kMostVectors>());
  if (product.panels > 1) return multiply_streams<Form>(product);
  const int vectors = static_cast<int>((product.columns + kWidth - 1) / kWidth);
  const TileKernel* kernels = &kTileKernels[(vectors - 1) * kMostRows];
  const auto rows = static_cast<uint32_t>(product.rows);
  const uint32_t tiles = (rows + rows_for(vectors) - 1) / rows_for(vectors);
  Progress progress = {0, reinterpret_cast<uintptr_t>(product.weights), 0};
  if (product.upcoming_count > 0) {
    const int64_t turns = tiles * (product.depth / kStepsPerTurn) + 1;
    const float step =
        static_cast<float>(product.upcoming_count * sizeof(float)) / static_cast<float>(turns);
    progress.upcoming = reinterpret_cast<uintptr_t>(product.upcoming);
    progress.upcoming_step =
        HWY_MIN(static_cast<int64_t>(step) + 1, (vectors * kWidth > 16 ? 2 : 1) * kLineBytes);
    if (step > static_cast<float>(progress.upcoming_step))
      progress.second_stream = product.upcoming_count * sizeof(float) / 2;
  }
  // Heights differ by at most one, so that no tile is too low to keep the multipliers busy.
  const uint32_t height = rows / tiles;
  const uint32_t taller = rows % tiles;
  const bool has_second_pass = needs_second_pass(product.output);
  const auto run = [&](uint32_t tile_rows, int64_t count) HWY_ATTR {
    constexpr int64_t kTilesPerPass = 4;
    if (!has_second_pass) return kernels[tile_rows - 1](product, count, progress);
    for (; count > 0; count -= kTilesPerPass) {
      const int64_t first = progress.row;
      kernels[tile_rows - 1](product, HWY_MIN(count, kTilesPerPass), progress);
      activate_rows(product.output.at(first, 0), progress.row - first, product.columns);
    }
  };
  if (taller > 0) run(height + 1, taller);
  run(height, tiles - taller);
}

}  // namespace sconce::cpu::SCONCE_ISA::tiles
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_PREPARED_PRODUCT_TILES_INL_H_
