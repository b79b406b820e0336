// Products of short rows, such as an equivariant network's of each channel and a few directions.
#include <utility>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// A row takes vectors no longer than itself. Its last overlaps the one before, and is computed
// first since the result may be an operand.
template <typename T, int kWidth, bool kRepeats>
void multiply_rows(Tile result, Tile a, Tile b, TileSize size) {
  const hn::CappedTag<T, kWidth> tag;
  const int64_t last = size.columns - kWidth;
  for (int64_t plane = 0; plane < size.planes; ++plane) {
    T* to = result.row<T>(0) + plane * result.plane_step;
    const T* first = a.row<T>(0) + plane * a.plane_step;
    const T* second = b.row<T>(0) + plane * b.plane_step;
    for (int64_t row = 0; row < size.rows; ++row) {
      const auto repeated = hn::Set(tag, *first);
      const auto product_at = [&](int64_t i) HWY_ATTR {
        return (kRepeats ? repeated : hn::LoadU(tag, first + i)) * hn::LoadU(tag, second + i);
      };
      const auto ending = product_at(last);
      hn::StoreU(product_at(0), tag, to);
      for (int64_t i = kWidth; i < last; i += kWidth) hn::StoreU(product_at(i), tag, to + i);
      hn::StoreU(ending, tag, to + last);
      to += result.row_step;
      first += a.row_step;
      second += b.row_step;
    }
  }
}

template <typename T, int kWidth = kLanesOf<T>>
void multiply(Tile result, Tile a, Tile b, TileSize size) {
  if constexpr (kWidth > 1) {
    if (size.columns < kWidth) return multiply<T, kWidth / 2>(result, a, b, size);
  }
  if (b.column_step == 0) std::swap(a, b);
  (a.column_step == 0 ? multiply_rows<T, kWidth, true> : multiply_rows<T, kWidth, false>)(result, a,
                                                                                          b, size);
}

}  // namespace

ShortProduct short_product(DType dtype) {
  if constexpr (HWY_TARGET == HWY_SCALAR) return nullptr;
  if (dtype == DType::kFloat32) return multiply<float>;
  return dtype == DType::kFloat64 ? multiply<double> : nullptr;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
