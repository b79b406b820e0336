// A few rows times a matrix of 16-bit floats that is read where it lies, as a decoder's last layer
// is when it shares the table of embeddings. A selective build can leave it out.
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/half_formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

#if HWY_TARGET == HWY_SCALAR
HalfDots half_dots(DType dtype) { return nullptr; }
#else
namespace {

constexpr int kColumnsAtOnce = 4;

// Memory is faster when read at several places far apart, so each share of the columns gives one
// at a time. Those past the last repeat it, and are not stored.
template <typename Format>
void multiply(const Product<float>& product, const uint16_t* right) {
  const int64_t whole = product.depth / kLanesOf<float> * kLanesOf<float>;
  const int64_t share = (product.columns + kColumnsAtOnce - 1) / kColumnsAtOnce;
  for (int64_t first = 0; first < share; ++first) {
    const uint16_t* lines[kColumnsAtOnce];
    SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) lines[c] =
        right + HWY_MIN(first + c * share, product.columns - 1) * product.right.column_stride;
    for (int64_t row = 0; row < product.rows; ++row) {
      const float* x = product.left.at(row, 0);
      Floats sums[kColumnsAtOnce];
      SCONCE_UNROLL for (Floats& sum : sums) sum = splat(0);
      for (int64_t k = 0; k < whole; k += kLanesOf<float>) {
        const Floats factor = hn::LoadU(kFloats, x + k);
        SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) sums[c] =
            hn::MulAdd(factor, Format::load_lanes(lines[c] + k), sums[c]);
      }
      SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
        float sum = sum_of_lanes(sums[c]);
        for (int64_t k = whole; k < product.depth; ++k) sum += x[k] * Format::load(lines[c][k]);
        const int64_t column = first + c * share;
        if (column < product.columns)
          *product.out.at(row, column) = sum + *product.addend.at(row, column);
      }
    }
  }
}

}  // namespace

HalfDots half_dots(DType dtype) {
  return dtype == DType::kFloat16 ? multiply<Float16Format> : multiply<BFloat16Format>;
}
#endif

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
