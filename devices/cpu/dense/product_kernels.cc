#include "sconce/devices/cpu/dense/product_kernels.h"

#include "sconce/devices/cpu/dense/copy_matrix-inl.h"
#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// A tile keeps rows x vectors sums in registers, beside one row of `right` and one element of
// `left`: 6 x 4 + 4 + 1 or 8 x 3 + 3 + 1 of 32 registers, and 6 x 2 + 2 + 1 of 16. More than 8 rows
// would run out of address registers, and of ways in the first cache.
constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int kPanelVectors = kHas32Registers ? 4 : 2;
constexpr int tile_rows(int vectors) { return vectors == kPanelVectors ? 6 : 8; }

// The last few panels share out the vectors evenly, because a narrow one loads more than it sums.
template <typename T>
int64_t next_panel_columns(int64_t columns_left) {
  const auto vectors = static_cast<uint32_t>(
      HWY_MIN(divide_up(columns_left, kLanesOf<T>), kPanelVectors * kPanelVectors));
  if (vectors <= kPanelVectors) return vectors * kLanesOf<T>;
  const uint32_t panels = (vectors + kPanelVectors - 1) / kPanelVectors;
  return (vectors + panels - 1) / panels * kLanesOf<T>;
}

// The columns of a product that one pass over `left` computes.
template <typename T>
struct Panel {
  int64_t column;
  const T* right;
  int64_t right_stride;
};

template <typename T, int kRows, int kVectors>
struct Tile {
  HWY_INLINE void load(Matrix<const T> from) {
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      const T* row = from.at(r, 0);
      if (from.column_stride == 0) {
        SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Set(kTag<T>, *row);
      } else {
        SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::LoadU(kTag<T>, row + v * kLanesOf<T>);
        }
      }
    }
  }

  HWY_INLINE void add_outer_product(const T* left, int64_t left_stride, const T* right) {
    Vector<T> row[kVectors];
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
      row[v] = hn::LoadU(kTag<T>, right + v * kLanesOf<T>);
    }
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector<T> factor = hn::Set(kTag<T>, left[r * left_stride]);
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
    }
  }

  HWY_INLINE void store(Matrix<T> to) const {
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
        hn::StoreU(sums[r][v], kTag<T>, to.at(r, 0) + v * kLanesOf<T>);
      }
    }
  }

  Vector<T> sums[kRows][kVectors];
};

template <typename T, int kRows, int kVectors, bool kListsRows>
HWY_NOINLINE void multiply_tile(const Product<T>& product, const Panel<T>& panel, int64_t row) {
  constexpr int64_t kLine = kLineBytes / sizeof(T);
  Tile<T, kRows, kVectors> tile;
  tile.load(product.addend.from(row, panel.column));
  const int64_t left_stride = product.left.row_stride;
  const int64_t left_step = product.left.column_stride;
  const T* left = product.left.at(row, 0);
  const T* right = panel.right;
  const int64_t lag = left_stride * sizeof(T) % (kPageBytes / 2) == 0 ? 2 * kLine : 0;
  for (int64_t k = 0; k < product.depth;) {
    // `left` is usually a weight that comes from memory, so the next tile's rows are sent for. They
    // lag behind: rows a page apart share a set of the cache, which has no room for both tiles'.
    SCONCE_UNROLL for (int r = kRows; r < 2 * kRows; ++r) {
      __builtin_prefetch(left + r * left_stride - lag, 0, 2);
    }
    const int64_t end = HWY_MIN(k + kLine, product.depth);
    do {
      if constexpr (kListsRows) {
        tile.add_outer_product(left, left_stride, right + product.right_rows[k]);
      } else {
        if constexpr (kRows == 1) {
          // One row waits for memory, as a decoder's does on its cache of values.
          SCONCE_UNROLL for (int64_t at = 0; at < kVectors * kLanesOf<T>; at += kLine) {
            __builtin_prefetch(right + 16 * panel.right_stride + at, 0, 2);
          }
        }
        tile.add_outer_product(left, left_stride, right);
        right += panel.right_stride;
      }
      left += left_step;
    } while (++k < end);
  }
  tile.store(product.out.from(row, panel.column));
}

// Covers the rows from `row` on with tiles of kRows rows, and what is left with shorter ones.
template <typename T, int kRows, int kVectors, bool kListsRows>
HWY_INLINE void multiply_rows(const Product<T>& product, const Panel<T>& panel, int64_t row) {
  for (; row + kRows <= product.rows; row += kRows) {
    if (kRows == 6 && product.rows - row == 8) break;  // Two tiles of 4 beat 6 and 2.
    multiply_tile<T, kRows, kVectors, kListsRows>(product, panel, row);
  }
  if constexpr (kRows > 1) {
    multiply_rows<T, (kRows > 4 ? 4 : kRows / 2), kVectors, kListsRows>(product, panel, row);
  }
}

template <typename T, bool kListsRows, int kVectors = kPanelVectors>
HWY_INLINE void multiply_panel(const Product<T>& product, const Panel<T>& panel, int64_t columns) {
  if (columns == kVectors * kLanesOf<T>) {
    multiply_rows<T, tile_rows(kVectors), kVectors, kListsRows>(product, panel, 0);
  } else if constexpr (kVectors > 1) {
    multiply_panel<T, kListsRows, kVectors - 1>(product, panel, columns);
  }
}

template <typename T, bool kPacked>
void multiply(const Product<T>& product) {
  int64_t column = 0;
  if constexpr (!kPacked && kPanelVectors < 4 && kLanesOf < T >> 1) {
    // With so few rows, a narrow panel has too few sums to hide the latency of adding.
    constexpr int64_t kWide = 4 * kLanesOf<T>;
    const bool is_listed = product.right_rows != nullptr;
    for (; is_listed && product.rows == 1 && column + 2 * kWide <= product.columns;
         column += 2 * kWide) {
      multiply_tile<T, 1, 8, true>(product, {column, product.right.data + column, 0}, 0);
    }
    const bool is_thin = product.rows <= 2 && !is_listed;
    for (; is_thin && product.rows == 1 && column + 2 * kWide <= product.columns;
         column += 2 * kWide) {
      multiply_tile<T, 1, 8, false>(
          product, {column, product.right.data + column, product.right.row_stride}, 0);
    }
    for (; is_thin && column + kWide <= product.columns; column += kWide) {
      multiply_rows<T, 2, 4, false>(
          product, {column, product.right.data + column, product.right.row_stride}, 0);
    }
  }
  while (column < product.columns) {
    const int64_t columns = next_panel_columns<T>(product.columns - column);
    const Panel<T> panel = {column, product.right.data + column * (kPacked ? product.depth : 1),
                            kPacked ? columns : product.right.row_stride};
    if (!kPacked && product.right_rows != nullptr) {
      multiply_panel<T, true>(product, panel, columns);
    } else {
      multiply_panel<T, false>(product, panel, columns);
    }
    column += columns;
  }
}

// The part of a streamed product that stays in the first cache while all rows pass over it.
template <typename T>
struct Stretch {
  int64_t k;
  int64_t depth;
  const T* ahead;  // Each step fetches this much further.
  int64_t ahead_step;
};

template <typename T, int kRows, int kVectors>
HWY_NOINLINE void multiply_stretch(const Product<T>& product, const Stretch<T>& stretch,
                                   int64_t row) {
  constexpr int64_t kColumns = kVectors * kLanesOf<T>;
  Tile<T, kRows, kVectors> tile;
  tile.load((stretch.k == 0 ? product.addend : product.out.as_const()).from(row, 0));
  const int64_t left_stride = product.left.row_stride;
  const T* left = product.left.at(row, stretch.k);
  const T* const end = left + stretch.depth;
  const T* right = product.right.at(stretch.k, 0);
  if constexpr (kRows == 1) {
    // One row has too few sums to hide the latency of adding.
    Tile<T, 1, kVectors> odd;
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) odd.sums[0][v] = hn::Zero(kTag<T>);
    for (; left + 2 <= end; left += 2, right += 2 * kColumns) {
      tile.add_outer_product(left, 0, right);
      odd.add_outer_product(left + 1, 0, right + kColumns);
    }
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) tile.sums[0][v] += odd.sums[0][v];
  }
  const int64_t ahead_step = stretch.ahead_step;
  for (const T* ahead = stretch.ahead; left < end; ++left, right += kColumns, ahead += ahead_step) {
    __builtin_prefetch(ahead);
    Vector<T> factors[kRows];
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      factors[r] = hn::Set(kTag<T>, left[r * left_stride]);
    }
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector<T> weights = hn::LoadU(kTag<T>, right + v * kLanesOf<T>);
      SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
        tile.sums[r][v] = hn::MulAdd(factors[r], weights, tile.sums[r][v]);
      }
    }
  }
  tile.store(product.out.from(row, 0));
}

template <typename T, int kVectors, int kRows>
HWY_INLINE void multiply_stretch_of(int64_t rows, const Product<T>& product,
                                    const Stretch<T>& stretch, int64_t row) {
  if (rows == kRows) return multiply_stretch<T, kRows, kVectors>(product, stretch, row);
  if constexpr (kRows > 1) multiply_stretch_of<T, kVectors, kRows - 1>(rows, product, stretch, row);
}

template <typename T, int kVectors>
void multiply_streamed(const Product<T>& product, const T* next) {
  constexpr int kMostRows = kHas32Registers ? 4 : 3;
  constexpr int64_t kColumns = kVectors * kLanesOf<T>;
  constexpr int64_t kStretchBytes = 16 << 10;
  const int64_t passes = divide_up(product.rows, kMostRows);
  const int64_t most = passes == 1 ? product.depth : kStretchBytes / (kColumns * sizeof(T));
  int64_t k = 0;
  do {
    const int64_t depth = HWY_MIN(most, product.depth - k);
    Stretch<T> stretch = {k, depth,
                          k + depth < product.depth ? product.right.at(k + depth, 0) : next,
                          divide_up(kColumns, passes)};
    if (passes == 1) stretch.ahead = product.right.at(16, 0);
    for (int64_t pass = passes, row = 0; pass > 0; --pass) {
      const int64_t rows = HWY_MIN(product.rows - row, kMostRows);
      multiply_stretch_of<T, kVectors, kMostRows>(rows, product, stretch, row);
      stretch.ahead += depth * stretch.ahead_step;
      row += rows;
    }
    k += depth;
  } while (k < product.depth);
}

template <typename T>
void multiply_streamed(const Product<T>& product, const T* next) {
  if (product.rows == 0) return;
  if (product.columns == 3 * kLanesOf<T>) return multiply_streamed<T, 3>(product, next);
  multiply_streamed<T, 4>(product, next);
}

template <typename T>
void pack(const Matrix<const T>& from, int64_t rows, int64_t columns, T* to) {
  // Contiguous rows are read a few at a time from end to end, which the prefetcher can follow.
  const int64_t band = from.column_stride == 1 ? 8 : rows;
  for (int64_t row = 0; row < rows; row += band) {
    const int64_t height = HWY_MIN(band, rows - row);
    for (int64_t column = 0; column < columns;) {
      const int64_t width = next_panel_columns<T>(columns - column);
      const Matrix<T> panel = {to + column * rows + row * width, width};
      if (column + width > columns) {
        for (int64_t r = 0; r < height; ++r) {
          hn::StoreU(hn::Zero(kTag<T>), kTag<T>, panel.at(r, width - kLanesOf<T>));
        }
      }
      copy_matrix(from.from(row, column), height, HWY_MIN(width, columns - column), panel);
      column += width;
    }
  }
}

constexpr int kDotRows = 4;

template <typename T, int kColumns>
struct Dots {
  // `load` reads a vector from where a row or a column begins.
  template <typename Load>
  HWY_INLINE void add(Load load) {
    Vector<T> columns[kColumns];
    SCONCE_UNROLL for (int c = 0; c < kColumns; ++c) columns[c] = load(right[c]);
    SCONCE_UNROLL for (int r = 0; r < kDotRows; ++r) {
      const Vector<T> row = load(left[r]);
      SCONCE_UNROLL for (int c = 0; c < kColumns; ++c) {
        sums[r][c] = hn::MulAdd(row, columns[c], sums[r][c]);
      }
    }
  }

  const T* left[kDotRows];
  const T* right[kColumns];
  Vector<T> sums[kDotRows][kColumns];
};

// Writes the sum of the lanes of each of four vectors. Adding neighbours while merging two vectors
// takes half the steps of summing each by itself.
template <typename T>
HWY_INLINE void sum_lanes(Vector<T> a, Vector<T> b, Vector<T> c, Vector<T> d, T* sums) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kLanesOf<T> >= kDotRows) {
    const auto merge = [](Vector<T> low, Vector<T> high) HWY_ATTR {
      return hn::ConcatEven(kTag<T>, high, low) + hn::ConcatOdd(kTag<T>, high, low);
    };
    Vector<T> all = merge(merge(a, b), merge(c, d));
    SCONCE_UNROLL for (int run = kLanesOf<T> / kDotRows; run > 1; run /= 2) all = merge(all, all);
    return hn::StoreU(all, kTag<T>, sums);
  }
#endif
  for (const Vector<T> each : {a, b, c, d}) *sums++ = hn::GetLane(hn::SumOfLanes(kTag<T>, each));
}

// Rows past the last repeat it, and are not stored.
template <typename T, int kColumns>
HWY_NOINLINE void multiply_dots(const Product<T>& product, int64_t row, int64_t column,
                                int64_t spacing = 1) {
  const int64_t rows = HWY_MIN(product.rows - row, kDotRows);
  Dots<T, kColumns> dots;
  SCONCE_UNROLL for (int c = 0; c < kColumns; ++c) dots.right[c] = product.right.at(0, column + c);
  SCONCE_UNROLL for (int r = 0; r < kDotRows; ++r) {
    dots.left[r] = product.left.at(row + HWY_MIN(r, rows - 1) * spacing, 0);
    SCONCE_UNROLL for (int c = 0; c < kColumns; ++c) dots.sums[r][c] = hn::Zero(kTag<T>);
  }
  // `left` is usually a weight that comes from memory, so later rows are sent for.
  // Two passes over the same rows do half of that each, so that memory is never idle.
  const int64_t ahead = 2 * kDotRows * product.left.row_stride;
  const bool is_shared = product.columns == 2 * kColumns;
  const int64_t fetch_step = is_shared     ? HWY_MAX(kLanesOf<T> / 2, 1)
                             : column == 0 ? kLanesOf<T>
                                           : 0;
  int64_t fetch_at = ahead + (is_shared && column > 0 ? product.depth / 2 : 0);
  int64_t k = 0;
  for (; k + kLanesOf<T> <= product.depth; k += kLanesOf<T>) {
    if (spacing == 1 && k % (kLineBytes / sizeof(T)) == 0) {
      SCONCE_UNROLL for (const T* line : dots.left) __builtin_prefetch(line + fetch_at, 0, 2);
    }
    fetch_at += fetch_step;
    dots.add([k](const T* line) HWY_ATTR { return hn::LoadU(kTag<T>, line + k); });
  }
  if (const int64_t rest = product.depth - k; rest > 0) {
    dots.add([k, rest](const T* line) HWY_ATTR { return load_some(line + k, rest); });
  }
  const Matrix<const T> addend = product.addend.from(row, column);
  const Matrix<T> out = product.out.from(row, column);
  SCONCE_UNROLL for (int c = 0; c < kColumns; ++c) {
    T sums[HWY_MAX(kLanesOf<T>, kDotRows)];
    sum_lanes(dots.sums[0][c], dots.sums[1][c], dots.sums[2][c], dots.sums[3][c], sums);
    for (int64_t r = 0; r < rows; ++r)
      *out.at(r * spacing, c) = *addend.at(r * spacing, c) + sums[r];
  }
}

template <typename T>
void multiply_by_dots(const Product<T>& product) {
  constexpr int kMostColumns = kPanelVectors;
  // One column waits for memory, which is faster when read at several places far apart.
  const int64_t spacing = product.columns == 1 ? product.rows / kDotRows : 0;
  for (int64_t row = 0; row < spacing; ++row) multiply_dots<T, 1>(product, row, 0, spacing);
  for (int64_t row = spacing * kDotRows; row < product.rows; row += kDotRows) {
    int64_t column = 0;
    for (; column + kMostColumns <= product.columns; column += kMostColumns) {
      multiply_dots<T, kMostColumns>(product, row, column);
    }
    for (; column + 2 <= product.columns; column += 2) multiply_dots<T, 2>(product, row, column);
    if (column < product.columns) multiply_dots<T, 1>(product, row, column);
  }
}

}  // namespace

template <typename T>
const ProductKernels<T>& product_kernels() {
  static constexpr ProductKernels<T> kKernels = {
      .lanes = kLanesOf<T>,
      .panel_columns = kPanelVectors * kLanesOf<T>,
      .multiply = multiply<T, false>,
      .multiply_packed = multiply<T, true>,
      .multiply_streamed = multiply_streamed<T>,
      .multiply_by_dots = multiply_by_dots<T>,
      .pack = pack<T>,
      .copy = copy_matrix<T>,
  };
  return kKernels;
}

template const ProductKernels<float>& product_kernels();
template const ProductKernels<double>& product_kernels();
#if HWY_TARGET == HWY_SCALAR
template const ProductKernels<uint64_t>& product_kernels();
#endif

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
