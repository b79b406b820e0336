#include "sconce/devices/cpu/reduce/short_sums.h"

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// A plane takes vectors no wider than itself, of which the last overlaps the one before.
template <typename T, int kWidth = kLanesOf<T>>
void sum_planes(int64_t planes, int64_t rows, int64_t columns, const void* x, void* sums) {
  if constexpr (kWidth > 1) {
    if (columns < kWidth) return sum_planes<T, kWidth / 2>(planes, rows, columns, x, sums);
  }
  const hn::CappedTag<T, kWidth> tag;
  const int64_t last = columns - kWidth;
  for (int64_t plane = 0; plane < planes; ++plane) {
    const T* const from = static_cast<const T*>(x) + plane * rows * columns;
    T* const to = static_cast<T*>(sums) + plane * columns;
    // Two at a time, so that one adds while the other waits.
    for (int64_t i = 0; i < columns; i += 2 * kWidth) {
      const int64_t left = HWY_MIN(i, last);
      const int64_t right = HWY_MIN(i + kWidth, last);
      auto left_sums = hn::Zero(tag);
      auto right_sums = hn::Zero(tag);
      for (int64_t j = 0; j < rows; ++j) {
        left_sums += hn::LoadU(tag, from + j * columns + left);
        right_sums += hn::LoadU(tag, from + j * columns + right);
      }
      hn::StoreU(left_sums, tag, to + left);
      hn::StoreU(right_sums, tag, to + right);
    }
  }
}

}  // namespace

ShortSums short_sums(DType dtype) {
  if constexpr (HWY_TARGET == HWY_SCALAR) return nullptr;
  if (dtype == DType::kFloat32) return sum_planes<float>;
  return dtype == DType::kFloat64 ? sum_planes<double> : nullptr;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
