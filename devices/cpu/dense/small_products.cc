// Products with a small right operand, such as the tensor products on the edges of a force field.
#include <algorithm>
#include <array>
#include <cstring>

#include "sconce/devices/cpu/dense/copy_matrix-inl.h"
#include "sconce/devices/cpu/dense/product_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

constexpr int kMostRows = 4;
constexpr int kMostVectors = 3;

// Up to kMostVectors vectors of a product's columns. The rows of `right` are padded to whole ones.
template <typename T>
struct Strip {
  Product<T> product;
  int64_t last_lanes;  // That the last vector has of the columns.
  const T* out_end;
};

// A row's last vector is stored whole, over the start of the next, unless it would pass the end.
template <typename T, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Strip<T>& strip, int64_t row) {
  const Product<T>& product = strip.product;
  Vector<T> sums[kRows][kVectors];
  SCONCE_UNROLL for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] =
      hn::Zero(kTag<T>);
  const T* left = product.left.at(row, 0);
  const T* right = product.right.data;
  for (int64_t k = product.depth; k > 0; --k) {
    Vector<T> factors[kVectors];
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) factors[v] =
        hn::LoadU(kTag<T>, right + v * kLanesOf<T>);
    SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector<T> factor = hn::Set(kTag<T>, left[r * product.left.row_stride]);
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
          hn::MulAdd(factor, factors[v], sums[r][v]);
    }
    left += product.left.column_stride;
    right += product.right.row_stride;
  }
  T* out = product.out.data + row * product.out.row_stride;
  const int64_t reach = (kRows - 1) * product.out.row_stride + kVectors * kLanesOf<T>;
  HWY_ALIGN T spare[kRows * kVectors * kLanesOf<T>];
  const bool fits = reach <= strip.out_end - out;
  T* to = fits ? out : spare;
  const int64_t stride = fits ? product.out.row_stride : kVectors * kLanesOf<T>;
  SCONCE_UNROLL for (int r = 0; r < kRows; ++r) {
    SCONCE_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(sums[r][v], kTag<T>, to + r * stride + v * kLanesOf<T>);
  }
  if (fits) return;
  constexpr int64_t kWhole = (kVectors - 1) * kLanesOf<T>;
  for (int r = 0; r < kRows; ++r, out += product.out.row_stride, to += stride) {
    std::memcpy(out, to, kWhole * sizeof(T));
    store_some(hn::Load(kTag<T>, to + kWhole), out + kWhole, strip.last_lanes);
  }
}

template <typename T, int kVectors>
void multiply_strip(const Strip<T>& shared) {
  const Strip<T> strip = shared;  // No store can change a copy.
  const int64_t rows = strip.product.rows;
  int64_t row = 0;
  for (; row + kMostRows <= rows; row += kMostRows)
    multiply_tile<T, kMostRows, kVectors>(strip, row);
  if (rows - row == 3) multiply_tile<T, 3, kVectors>(strip, row);
  if (rows - row == 2) multiply_tile<T, 2, kVectors>(strip, row);
  if (rows - row == 1) multiply_tile<T, 1, kVectors>(strip, row);
}

template <typename T>
HWY_INLINE void pad_rows(const Matrix<const T>& from, int64_t rows, int64_t columns,
                         const Matrix<T>& to) {
  if (from.column_stride != 1) return copy_matrix(from, rows, columns, to);
  for (int64_t c = 0; c < columns; c += kLanesOf<T>) {
    const int64_t count = HWY_MIN(kLanesOf<T>, columns - c);
    for (int64_t r = 0; r < rows; ++r)
      hn::Store(load_some(from.at(r, c), count), kTag<T>, to.at(r, c));
  }
}

template <typename T>
void add_addend(const Product<T>& product) {
  for (int64_t r = 0; r < product.rows; ++r) {
    const T* terms = product.addend.at(r, 0);
    T* out = product.out.at(r, 0);
    int64_t c = 0;
    for (; c + kLanesOf<T> <= product.columns; c += kLanesOf<T>)
      hn::StoreU(hn::LoadU(kTag<T>, out + c) + hn::LoadU(kTag<T>, terms + c), kTag<T>, out + c);
    for (; c < product.columns; ++c) out[c] += terms[c];
  }
}

// For batches of short dot products and the like, which would not fill a vector.
template <typename T>
void multiply_elements(const ProductSeries<T>& shared) {
  const ProductSeries<T> series = shared;
  const Product<T>& product = series.first;
  for (int64_t row = 0; row < product.rows; ++row) {
    for (int64_t column = 0; column < product.columns; ++column) {
      for (int64_t i = 0; i < series.count; ++i) {
        const T* left = product.left.at(row, 0) + i * series.left_step;
        const T* right = product.right.at(0, column) + i * series.right_step;
        T sum = product.addend.data == nullptr
                    ? 0
                    : product.addend.at(row, column)[i * series.addend_step];
        for (int64_t k = 0; k < product.depth; ++k)
          sum += left[k * product.left.column_stride] * right[k * product.right.row_stride];
        product.out.at(row, column)[i * series.out_step] = sum;
      }
    }
  }
}

template <typename T>
void multiply_small(const ProductSeries<T>& series) {
  static constexpr std::array kStrips = {multiply_strip<T, 1>, multiply_strip<T, 2>,
                                         multiply_strip<T, 3>};
  constexpr int64_t kStripColumns = kMostVectors * kLanesOf<T>;
  constexpr int64_t kMostByElements = 3;
  Product<T> product = series.first;
  if (product.rows * product.columns <= kMostByElements) return multiply_elements(series);
  const int64_t padded = round_up(product.columns, kLanesOf<T>);
  const bool copies = product.right.column_stride != 1 || padded != product.columns;
  HWY_ALIGN T copy[kMostSmallElements];
  if (product.right.column_stride != 1) std::fill_n(copy, product.depth * padded, T{0});
  const int64_t elements = product.rows * product.columns;
  Strip<T> strip = {product};
  for (int64_t i = 0; i < series.count; ++i) {
    if (copies && (i == 0 || series.right_step != 0))
      pad_rows(product.right, product.depth, product.columns, {copy, padded});
    const Matrix<const T> right = copies ? Matrix<const T>{copy, padded} : product.right;
    // What is stored past an output is harmless if the next one is yet to be written there.
    const bool is_followed = series.out_step == elements;
    strip.out_end = product.out.data + (is_followed ? series.count - i : 1) * elements;
    strip.product.left.data = product.left.data;
    // The last strip goes first, since it spills into the first.
    for (int64_t column = (padded - 1) / kStripColumns * kStripColumns; column >= 0;
         column -= kStripColumns) {
      const int64_t columns = HWY_MIN(product.columns - column, kStripColumns);
      strip.product.right = right.from(0, column);
      strip.product.out.data = product.out.data + column;
      strip.last_lanes = (columns - 1) % kLanesOf<T> + 1;
      kStrips[(columns - 1) / kLanesOf<T>](strip);
    }
    if (product.addend.data != nullptr) {
      add_addend(product);
      product.addend.data += series.addend_step;
    }
    product.left.data += series.left_step;
    product.right.data += series.right_step;
    product.out.data += series.out_step;
  }
}

}  // namespace

template <typename T>
SmallProducts<T> small_products() {
  return &multiply_small<T>;
}

template SmallProducts<float> small_products();
template SmallProducts<double> small_products();

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
