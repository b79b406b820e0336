// Copies between strided matrices, with vectors wherever the strides allow.
#ifndef SCONCE_DEVICES_CPU_DENSE_COPY_MATRIX_INL_H_
#define SCONCE_DEVICES_CPU_DENSE_COPY_MATRIX_INL_H_

#include <cstdint>

#include "sconce/devices/cpu/dense/matrix.h"
#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

template <typename T>
HWY_NOINLINE void copy_elements(Matrix<const T> from, int64_t rows, int64_t columns, Matrix<T> to) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) *to.at(r, c) = *from.at(r, c);
  }
}

#if HWY_TARGET != HWY_SCALAR

// The rest of this file needs rows of `to` to be contiguous. A row's last vector is moved back to
// end with the row, so only rows shorter than a vector need masks.
template <typename T>
HWY_INLINE void copy_rows(Matrix<const T> from, int64_t rows, int64_t columns, Matrix<T> to) {
  const int64_t last = columns - kLanesOf<T>;
  const T* source = from.data;
  T* target = to.data;
  for (int64_t r = 0; r < rows; ++r, source += from.row_stride, target += to.row_stride) {
    if (last < 0) {
      store_some(load_some(source, columns), target, columns);
      continue;
    }
    for (int64_t c = 0; c < last; c += kLanesOf<T>) {
      hn::StoreU(hn::LoadU(kTag<T>, source + c), kTag<T>, target + c);
    }
    hn::StoreU(hn::LoadU(kTag<T>, source + last), kTag<T>, target + last);
  }
}

template <typename T>
HWY_INLINE void copy_every_other(Matrix<const T> from, int64_t rows, int64_t columns,
                                 Matrix<T> to) {
  constexpr int64_t kStep = kLanesOf<T>;
  const int64_t last = (columns - 1) / kStep * kStep;
  const int64_t tail = 2 * (columns - last) - 1;  // Nothing past the last element may be read.
  for (int64_t r = 0; r < rows; ++r) {
    const T* source = from.at(r, 0);
    T* target = to.at(r, 0);
    for (int64_t c = 0; c < last; c += kStep, source += 2 * kStep) {
      const Vector<T> high = hn::LoadU(kTag<T>, source + kStep);
      hn::StoreU(hn::ConcatEven(kTag<T>, high, hn::LoadU(kTag<T>, source)), kTag<T>, target + c);
    }
    const Vector<T> low = load_some(source, HWY_MIN(tail, kStep));
    const Vector<T> high = tail > kStep ? load_some(source + kStep, tail - kStep) : low;
    store_some(hn::ConcatEven(kTag<T>, high, low), target + last, columns - last);
  }
}

// Up to a vector's worth of contiguous columns become contiguous rows. Splitting even from odd
// elements rotates the bits of each one's index, so log2(lanes) rounds exchange row and column.
template <typename T>
HWY_INLINE void transpose_square(Matrix<const T> from, int64_t rows, int64_t columns,
                                 Matrix<T> to) {
  constexpr int kSize = kLanesOf<T>;
  Vector<T> lines[kSize];
  SCONCE_UNROLL for (int i = 0; i < kSize; ++i) {
    lines[i] = i < columns ? load_some(from.at(0, i), rows) : hn::Zero(kTag<T>);
  }
  SCONCE_UNROLL for (int round = 0; round < __builtin_ctz(kSize); ++round) {
    Vector<T> split[kSize];
    SCONCE_UNROLL for (int i = 0; i < kSize; i += 2) {
      split[i / 2] = hn::ConcatEven(kTag<T>, lines[i + 1], lines[i]);
      split[(kSize + i) / 2] = hn::ConcatOdd(kTag<T>, lines[i + 1], lines[i]);
    }
    SCONCE_UNROLL for (int i = 0; i < kSize; ++i) lines[i] = split[i];
  }
  SCONCE_UNROLL for (int i = 0; i < kSize; ++i) {
    if (i < rows) store_some(lines[i], to.at(i, 0), columns);
  }
}

template <typename T>
HWY_NOINLINE void transpose(Matrix<const T> from, int64_t rows, int64_t columns, Matrix<T> to) {
  constexpr int64_t kSize = kLanesOf<T>;
  for (int64_t c = 0; c < columns; c += kSize) {
    for (int64_t r = 0; r < rows; r += kSize) {
      const int64_t height = HWY_MIN(rows - r, kSize);
      const int64_t width = HWY_MIN(columns - c, kSize);
      if (height == kSize && width == kSize) {
        transpose_square(from.from(r, c), kSize, kSize, to.from(r, c));
      } else if (kHasMaskedMemory && height * width > 3 * kSize) {
        transpose_square(from.from(r, c), height, width, to.from(r, c));
      } else {
        copy_elements(from.from(r, c), height, width, to.from(r, c));
      }
    }
  }
}

#endif  // HWY_TARGET != HWY_SCALAR

template <typename T>
HWY_NOINLINE void copy_matrix(const Matrix<const T>& from, int64_t rows, int64_t columns,
                              const Matrix<T>& to) {
#if HWY_TARGET != HWY_SCALAR
  if (to.column_stride != 1) {
    if (to.row_stride == 1) return copy_matrix(from.transposed(), columns, rows, to.transposed());
  } else if (from.row_stride == 1 && from.column_stride != 1) {
    return transpose(from, rows, columns, to);
  } else if (columns >= (kHasMaskedMemory ? 1 : kLanesOf<T>)) {
    if (from.column_stride == 1) return copy_rows(from, rows, columns, to);
    if (from.column_stride == 2) return copy_every_other(from, rows, columns, to);
  }
#endif
  copy_elements(from, rows, columns, to);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_DENSE_COPY_MATRIX_INL_H_
