#include "sconce/devices/cpu/reduce/integer_folds.h"

#include <type_traits>

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

template <IntegerFold kFold, typename T>
HWY_INLINE T join_numbers(T a, T b) {
  if (kFold == IntegerFold::kSum)
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) + b);
  return kFold == IntegerFold::kMin ? HWY_MIN(a, b) : HWY_MAX(a, b);
}

template <IntegerFold kFold, typename V>
HWY_INLINE V join(V a, V b) {
  if constexpr (kFold == IntegerFold::kSum) return a + b;
  return kFold == IntegerFold::kMin ? hn::Min(a, b) : hn::Max(a, b);
}

template <IntegerFold kFold, typename T>
T fold_row(const T* row, int64_t length) {
  constexpr int64_t kWidth = kLanesOf<T>;
  const auto at = [row](int64_t i) HWY_ATTR { return hn::LoadU(kTag<T>, row + i); };
  T total = row[0];
  int64_t i = 1;
  if (length >= 4 * kWidth) {
    Vector<T> totals = at(0);
    // Joined among themselves first, few of them wait for the total.
    for (i = kWidth; i + 3 * kWidth <= length; i += 3 * kWidth)
      totals =
          join<kFold>(totals, join<kFold>(at(i), join<kFold>(at(i + kWidth), at(i + 2 * kWidth))));
    HWY_ALIGN T lanes[kWidth];
    hn::Store(totals, kTag<T>, lanes);
    total = lanes[0];
    for (int64_t k = 1; k < kWidth; ++k) total = join_numbers<kFold>(total, lanes[k]);
  }
  for (; i < length; ++i) total = join_numbers<kFold>(total, row[i]);
  return total;
}

template <IntegerFold kFold, typename T>
void fold_lines(Lines lines, const T* x, T* results) {
  if (lines.are_rows()) {
    for (int64_t i = 0; i < lines.count; ++i)
      results[i] = fold_row<kFold>(x + i * lines.spacing, lines.length);
    return;
  }
  std::memcpy(results, x, lines.count * sizeof(T));
  for (int64_t j = 1; j < lines.length; ++j) {
    const T* row = x + j * lines.step;
    int64_t i = 0;
    for (; i + kLanesOf<T> <= lines.count; i += kLanesOf<T>)
      hn::StoreU(join<kFold>(hn::LoadU(kTag<T>, results + i), hn::LoadU(kTag<T>, row + i)), kTag<T>,
                 results + i);
    for (; i < lines.count; ++i) results[i] = join_numbers<kFold>(results[i], row[i]);
  }
}

}  // namespace

template <typename T>
void fold_integers(IntegerFold fold, const Lines& lines, const T* x, T* results) {
  using enum IntegerFold;
  (fold == kSum   ? fold_lines<kSum, T>
   : fold == kMin ? fold_lines<kMin, T>
                  : fold_lines<kMax, T>)(lines, x, results);
}

template void fold_integers(IntegerFold, const Lines&, const int32_t*, int32_t*);
template void fold_integers(IntegerFold, const Lines&, const int64_t*, int64_t*);

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
