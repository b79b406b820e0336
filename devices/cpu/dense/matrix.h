// The operands of the dense kernels. It is parsed for each instruction set, so it stays light.
#ifndef SCONCE_DEVICES_CPU_DENSE_MATRIX_H_
#define SCONCE_DEVICES_CPU_DENSE_MATRIX_H_

#include <cstdint>

namespace sconce::cpu {

constexpr int64_t divide_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit; }
constexpr int64_t round_up(int64_t n, int64_t unit) { return divide_up(n, unit) * unit; }

// Views elements by row and column. Its sizes are kept by whoever uses it.
template <typename T>
struct Matrix {
  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  T* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix from(int64_t row, int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  Matrix<const T> as_const() const { return {data, row_stride, column_stride}; }
};

template <typename T>
Matrix<const T> zero_matrix() {
  static constexpr T kZero = 0;
  return {&kZero, 0, 0};
}

// out = addend + left @ right. The addend may be `out` itself.
template <typename T>
struct Product {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrix<const T> left;
  Matrix<const T> right;
  Matrix<const T> addend = zero_matrix<T>();
  Matrix<T> out;

  // If set, row k of `right` starts at right.data + right_rows[k]. It is contiguous, and can be
  // read to the end of its last vector. Rows may overlap, as the windows of a convolution do.
  const int64_t* right_rows = nullptr;

  // The same sums, with the operands' roles exchanged. There must be no `right_rows`.
  Product transposed() const {
    return {
        columns,         rows, depth, right.transposed(), left.transposed(), addend.transposed(),
        out.transposed()};
  }
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_MATRIX_H_
