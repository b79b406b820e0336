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

// Columns past the last repeat it, and are not stored.
template <typename Format>
void multiply(const Product<float>& product, const uint16_t* right) {
  constexpr int64_t kHalvesInALine = 32;
  const int64_t stride = product.right.column_stride;
  const int64_t whole = product.depth / kLanesOf<float> * kLanesOf<float>;
  for (int64_t column = 0; column < product.columns; column += kColumnsAtOnce) {
    const int64_t count = HWY_MIN(product.columns - column, kColumnsAtOnce);
    const uint16_t* lines[kColumnsAtOnce];
    SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) lines[c] =
        right + (column + HWY_MIN(c, count - 1)) * stride;
    for (int64_t row = 0; row < product.rows; ++row) {
      const float* x = product.left.at(row, 0);
      Floats sums[kColumnsAtOnce];
      SCONCE_UNROLL for (Floats& sum : sums) sum = splat(0);
      for (int64_t k = 0; k < whole; k += kLanesOf<float>) {
        if (k % kHalvesInALine == 0) {
          SCONCE_UNROLL for (const uint16_t* line : lines)
              __builtin_prefetch(line + kColumnsAtOnce * stride + k);
        }
        const Floats factor = hn::LoadU(kFloats, x + k);
        SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) sums[c] =
            hn::MulAdd(factor, Format::load_lanes(lines[c] + k), sums[c]);
      }
      SCONCE_UNROLL for (int c = 0; c < kColumnsAtOnce; ++c) {
        float sum = sum_of_lanes(sums[c]);
        for (int64_t k = whole; k < product.depth; ++k) sum += x[k] * Format::load(lines[c][k]);
        if (c < count) *product.out.at(row, column + c) = sum + *product.addend.at(row, column + c);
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
