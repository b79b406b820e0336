// The vector code under every matrix product, convolution, attention and recurrent layer.
#ifndef SCONCE_DEVICES_CPU_DENSE_PRODUCT_KERNELS_H_
#define SCONCE_DEVICES_CPU_DENSE_PRODUCT_KERNELS_H_

#include <cstdint>
#include <type_traits>

#include "sconce/devices/cpu/dense/matrix.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/dtype.h"

namespace sconce::cpu {

// Each runs on the calling thread, and leaves blocking for the cache to its caller.
template <typename T>
struct ProductKernels {
  int64_t lanes;
  int64_t panel_columns;  // The most that one pass over `left` computes.

  // Both of these broadcast elements of `left`, which has any strides, against vectors of `right`.
  // The columns fill whole vectors and are contiguous, though the addend's may repeat instead.
  void (*multiply)(const Product<T>& product);
  void (*multiply_packed)(const Product<T>& product);  // right.data is what `pack` wrote.

  // As `multiply`, for a `right` of three or four vectors to a row that is too large to stay in the
  // first cache. Its rows are adjacent, and so are the elements of a row of `left`. Meanwhile it
  // fetches the start of `next`.
  void (*multiply_streamed)(const Product<T>& product, const T* next);

  // For few columns. The vectors run along the depth, which is contiguous in both operands.
  void (*multiply_by_dots)(const Product<T>& product);

  // Writes contiguous panels, with zeros to the end of the last vector of each row. Up to
  // `panel_columns` columns make one panel, which is a plain row-major matrix.
  void (*pack)(const Matrix<const T>& from, int64_t rows, int64_t columns, T* to);

  void (*copy)(const Matrix<const T>& from, int64_t rows, int64_t columns, const Matrix<T>& to);
};

SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> const ProductKernels<T>& product_kernels())

// Products that differ only in where their operands start.
template <typename T>
struct ProductSeries {
  Product<T> first;
  int64_t count;
  int64_t left_step, right_step, addend_step, out_step;
};

// A small right operand has at most this many elements, with its rows padded to whole vectors.
inline constexpr int64_t kMostSmallElements = 1024;

// Needs no blocking and no working memory, so it suits thousands of tiny products, or a tall one
// with a few columns. Each output is contiguous. The addend is null, or its columns are contiguous.
template <typename T>
using SmallProducts = void (*)(const ProductSeries<T>& series);
SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> SmallProducts<T> small_products())  // Or null.

// `right` has the elements of product.right, in 16 bits. The depth is contiguous in both operands.
using HalfDots = void (*)(const Product<float>& product, const uint16_t* right);
SCONCE_DECLARE_FOR_EACH_ISA(HalfDots half_dots(DType dtype))  // It may give null.

// T is float, double, or uint64_t for all integers, which have only portable kernels.
template <typename T>
const ProductKernels<T>& active_product_kernels() {
  if constexpr (std::is_integral_v<T>) {
    return portable::product_kernels<T>();
  } else {
    return SCONCE_FOR_ACTIVE_ISA(product_kernels<T>());
  }
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_PRODUCT_KERNELS_H_
