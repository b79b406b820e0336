#include "sconce/devices/cpu/reduce/line_kernels.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "sconce/devices/cpu/double_math-inl.h"
#include "sconce/devices/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

// How many numbers one lane adds up before its sum moves on to a double.
constexpr int64_t kStretch = 32;
// Independent sums along a row, which hide the latency of an addition.
constexpr int64_t kChains = 4;

template <typename T>
class Loops {
 public:
  static constexpr LineKernels<T> table() {
    return {&sum,
            &sum_squared_distances,
            &extremes<Smallest>,
            &extremes<Largest>,
            &extremes<LargestNumber>,
            &find,
            &exponentiate,
            &rescale,
            &rescale_and_weigh,
            &find_scales};
  }

 private:
  using Tag = hn::ScalableTag<T>;
  using V = hn::Vec<Tag>;
  static constexpr int64_t kWidth = hn::MaxLanes(Tag());

  static HWY_INLINE V all(T value) { return hn::Set(Tag(), value); }

  // A source is an array, or a vector that is the same everywhere.
  static HWY_INLINE V fetch(const T* source, int64_t at) { return hn::LoadU(Tag(), source + at); }
  static HWY_INLINE V fetch(V source, int64_t at) { return source; }

  static HWY_INLINE V fetch_first(V source, int64_t count) { return source; }
  static HWY_INLINE V fetch_first(const T* source, int64_t count) {
    return load_some(source, count);
  }

  // y = f(sources...), elementwise. The last vector overlaps the one before it rather than being
  // masked, and is computed first so that `y` may be a source.
  template <typename F, typename... Source>
  static HWY_INLINE void map(int64_t count, T* y, F f, Source... sources) {
    if (count < kWidth) return store_some(f(fetch_first(sources, count)...), y, count);
    const int64_t last = count - kWidth;
    const V ending = f(fetch(sources, last)...);
    for (int64_t i = 0; i < last; i += kWidth) hn::StoreU(f(fetch(sources, i)...), Tag(), y + i);
    hn::StoreU(ending, Tag(), y + last);
  }

  // y = f(x, parameters...), with one value of each parameter for each line.
  template <typename F, typename... Parameter>
  static HWY_INLINE void map_lines(Lines lines, const T* x, T* y, F f, Parameter... parameters) {
    if (lines.are_rows()) {
      for (int64_t i = 0; i < lines.count; ++i) {
        const int64_t at = i * lines.spacing;
        map(lines.length, y + at, f, x + at, all(parameters[i])...);
      }
      return;
    }
    for (int64_t j = 0; j < lines.length; ++j) {
      map(lines.count, y + j * lines.step, f, x + j * lines.step, parameters...);
    }
  }

  // A fold says how an element joins a total and how two totals merge. Joining `filler` changes
  // nothing, so it stands in for the lanes past the end of a row.
  struct Sum {
    V filler;
    HWY_INLINE V join(V total, V x) const { return total + x; }
    static HWY_INLINE V merge(V a, V b) { return a + b; }
  };
  struct SquaredDistance {
    V filler;  // The center.
    HWY_INLINE V join(V total, V x) const { return hn::MulAdd(x - filler, x - filler, total); }
    static HWY_INLINE V merge(V a, V b) { return a + b; }
  };
  template <bool kLargest>
  struct Extreme {
    V filler;
    HWY_INLINE V join(V total, V x) const { return merge(total, x); }
    static HWY_INLINE V merge(V a, V b) {
      return hn::IfThenElse(hn::Or(kLargest ? b > a : b < a, hn::IsNaN(b)), b, a);
    }
    static HWY_INLINE T of_lanes(V lanes) {
      if (!hn::AllTrue(Tag(), lanes == lanes)) return std::numeric_limits<T>::quiet_NaN();
      return hn::GetLane(kLargest ? hn::MaxOfLanes(Tag(), lanes) : hn::MinOfLanes(Tag(), lanes));
    }
  };
  using Smallest = Extreme<false>;
  using Largest = Extreme<true>;
  struct LargestNumber {
    V filler;
    HWY_INLINE V join(V total, V x) const { return merge(total, x); }
    static HWY_INLINE V merge(V a, V b) { return hn::Max(a, b); }
    static HWY_INLINE T of_lanes(V lanes) { return hn::GetLane(hn::MaxOfLanes(Tag(), lanes)); }
  };

  template <typename Fold>
  static HWY_INLINE V fold_row(const T* x, int64_t length, V start, Fold fold) {
    if (length < kWidth) {
      const auto is_inside = hn::FirstN(Tag(), length);
      return fold.join(start, hn::IfThenElse(is_inside, fetch_first(x, length), fold.filler));
    }
    V total = start;
    int64_t i = 0;
    if (length >= 2 * kChains * kWidth) {
      V b = start;
      V c = start;
      V d = start;
      for (; i + kChains * kWidth <= length; i += kChains * kWidth) {
        total = fold.join(total, fetch(x, i));
        b = fold.join(b, fetch(x, i + kWidth));
        c = fold.join(c, fetch(x, i + 2 * kWidth));
        d = fold.join(d, fetch(x, i + 3 * kWidth));
      }
      total = Fold::merge(Fold::merge(total, b), Fold::merge(c, d));
    }
    for (; i + kWidth <= length; i += kWidth) total = fold.join(total, fetch(x, i));
    if (i == length) return total;
    const auto is_counted = hn::FirstN(Tag(), kWidth - (length - i));
    return fold.join(total, hn::IfThenElse(is_counted, fold.filler, fetch(x, length - kWidth)));
  }

  // Folds `rows` elements of each of the first `width` columns, which fit in a vector.
  template <typename Fold>
  static HWY_INLINE V fold_columns(const T* x, int64_t width, int64_t rows, int64_t step, V total,
                                   Fold fold) {
    // A whole vector is loaded unless it would reach past the last row. Its other lanes are not
    // used.
    int64_t j = 0;
    const int64_t last_start = (rows - 1) * step + width - kWidth;
    for (; j < rows && j * step <= last_start; ++j) total = fold.join(total, fetch(x, j * step));
    for (; j < rows; ++j) total = fold.join(total, fetch_first(x + j * step, width));
    return total;
  }

  // The same for kChains whole vectors, which takes whole cache lines from each row.
  template <typename Fold>
  static HWY_INLINE void fold_wide_columns(const T* x, int64_t rows, int64_t step, V* totals,
                                           const Fold* folds) {
    for (; rows > 0; --rows, x += step) {
      SCONCE_UNROLL for (int c = 0; c < kChains; ++c) totals[c] =
          folds[c].join(totals[c], fetch(x, c * kWidth));
    }
  }

  // `centers` is null for a fold whose filler is 0.
  template <typename Fold>
  static HWY_INLINE void add_rows(Lines rows, const T* x, const T* centers, double* sums) {
    constexpr int64_t kRun = kStretch * kChains * kWidth;
    for (int64_t i = 0; i < rows.count; ++i) {
      const Fold fold{all(centers == nullptr ? 0 : centers[i])};
      const T* row = x + i * rows.spacing;
      double total = 0;
      for (int64_t j = 0; j < rows.length; j += kRun) {
        const V lanes = fold_row(row + j, HWY_MIN(kRun, rows.length - j), all(0), fold);
        total += hn::GetLane(hn::SumOfLanes(Tag(), lanes));
      }
      sums[i] = total;
    }
  }

  template <typename Fold>
  static HWY_INLINE void add_columns(Lines columns, const T* x, const T* centers, double* sums) {
    for (int64_t i = 0; i < columns.count; ++i) sums[i] = 0;
    for (int64_t j = 0; j < columns.length; j += kStretch) {
      const int64_t rows = HWY_MIN(kStretch, columns.length - j);
      int64_t i = 0;
      for (; i + kChains * kWidth <= columns.count; i += kChains * kWidth) {
        Fold folds[kChains];
        V totals[kChains];
        SCONCE_UNROLL for (int c = 0; c < kChains; ++c) {
          folds[c] = {centers == nullptr ? all(0) : fetch(centers, i + c * kWidth)};
          totals[c] = all(0);
        }
        fold_wide_columns(x + j * columns.step + i, rows, columns.step, totals, folds);
        HWY_ALIGN T lanes[kChains * kWidth];
        SCONCE_UNROLL for (int c = 0; c < kChains; ++c)
            hn::Store(totals[c], Tag(), lanes + c * kWidth);
        for (int64_t k = 0; k < kChains * kWidth; ++k) sums[i + k] += lanes[k];
      }
      for (; i < columns.count; i += kWidth) {
        const int64_t width = HWY_MIN(kWidth, columns.count - i);
        const Fold fold{centers == nullptr ? all(0) : fetch_first(centers + i, width)};
        const T* corner = x + j * columns.step + i;
        HWY_ALIGN T lanes[kWidth];
        hn::Store(fold_columns(corner, width, rows, columns.step, all(0), fold), Tag(), lanes);
        add_lanes(lanes, width, sums + i);
      }
    }
  }

  static HWY_INLINE void add_lanes(const T* lanes, int64_t width, double* sums) {
    if (width == kWidth) {  // The compiler vectorises a loop whose length it knows.
      for (int64_t k = 0; k < kWidth; ++k) sums[k] += lanes[k];
    } else {
      for (int64_t k = 0; k < width; ++k) sums[k] += lanes[k];
    }
  }

  static void sum(const Lines& lines, const T* x, double* sums) {
    if (lines.are_rows()) return add_rows<Sum>(lines, x, nullptr, sums);
    add_columns<Sum>(lines, x, nullptr, sums);
  }

  static void sum_squared_distances(const Lines& lines, const T* x, const T* centers,
                                    double* sums) {
    if (lines.are_rows()) return add_rows<SquaredDistance>(lines, x, centers, sums);
    add_columns<SquaredDistance>(lines, x, centers, sums);
  }

  template <typename Fold>
  static void extremes(const Lines& lines, const T* x, T* results) {
    if (lines.are_rows()) {
      for (int64_t i = 0; i < lines.count; ++i) {
        const T* row = x + i * lines.spacing;
        results[i] = Fold::of_lanes(fold_row(row, lines.length, all(*row), Fold{all(*row)}));
      }
      return;
    }
    for (int64_t j = 0; j < lines.length; j += kStretch) {
      const int64_t rows = HWY_MIN(kStretch, lines.length - j);
      int64_t i = 0;
      for (; i + kChains * kWidth <= lines.count; i += kChains * kWidth) {
        const Fold folds[kChains] = {};
        V totals[kChains];
        SCONCE_UNROLL for (int c = 0; c < kChains; ++c) totals[c] =
            fetch(j == 0 ? x : results, i + c * kWidth);
        fold_wide_columns(x + j * lines.step + i, rows, lines.step, totals, folds);
        SCONCE_UNROLL for (int c = 0; c < kChains; ++c)
            hn::StoreU(totals[c], Tag(), results + i + c * kWidth);
      }
      for (; i < lines.count; i += kWidth) {
        const int64_t width = HWY_MIN(kWidth, lines.count - i);
        const V so_far = fetch_first(j == 0 ? x + i : results + i, width);
        const T* corner = x + j * lines.step + i;
        store_some(fold_columns(corner, width, rows, lines.step, so_far, Fold{so_far}), results + i,
                   width);
      }
    }
  }

  static int64_t find(const T* row, int64_t length, T value) {
    int64_t i = 0;
    for (; i + kWidth < length; i += kWidth) {
      const V some = fetch(row, i);
      if (!hn::AllFalse(Tag(), hn::Or(some == all(value), hn::IsNaN(some)))) break;
    }
    while (i + 1 < length && row[i] != value && !std::isnan(row[i])) ++i;
    return i;
  }

  struct Exponentiate {
    HWY_INLINE V operator()(V x, V center) const {
      if constexpr (kWidth == 1) {
        return all(std::exp(hn::GetLane(x - center)));
      } else if constexpr (std::is_same_v<T, float>) {
        return vector_exp(x - center);
      } else {
        return double_exp(x - center);
      }
    }
  };

  // Returns the sum of a row that is no longer than a run.
  static HWY_INLINE T exponentiate_run(const T* x, int64_t length, V center, T* y) {
    V total = all(0);
    int64_t i = 0;
    for (; i + kWidth <= length; i += kWidth) {
      const V powers = Exponentiate()(fetch(x, i), center);
      hn::StoreU(powers, Tag(), y + i);
      total = total + powers;
    }
    if (length < kWidth) {
      const V powers = Exponentiate()(fetch_first(x, length), center);
      store_some(powers, y, length);
      total = hn::IfThenElseZero(hn::FirstN(Tag(), length), powers);
    } else if (i < length) {
      const V powers = Exponentiate()(fetch(x, length - kWidth), center);
      hn::StoreU(powers, Tag(), y + length - kWidth);
      total = total + hn::IfThenZeroElse(hn::FirstN(Tag(), kWidth - (length - i)), powers);
    }
    return hn::GetLane(hn::SumOfLanes(Tag(), total));
  }

  static void exponentiate(const Lines& lines, const T* x, const T* centers, T* y, double* sums) {
    if (!lines.are_rows()) {
      map_lines(lines, x, y, Exponentiate(), centers);
      return sum(lines, y, sums);
    }
    constexpr int64_t kRun = kStretch * kWidth;
    const Lines rows = lines;
    for (int64_t i = 0; i < rows.count; ++i, x += rows.spacing, y += rows.spacing) {
      double total = 0;
      for (int64_t j = 0; j < rows.length; j += kRun) {
        total += exponentiate_run(x + j, HWY_MIN(kRun, rows.length - j), all(centers[i]), y + j);
      }
      sums[i] = total;
    }
  }

  struct Rescale {
    HWY_INLINE V operator()(V x, V center, V scale, V shift) const {
      return hn::MulAdd(x - center, scale, shift);
    }
    HWY_INLINE V operator()(V x, V center, V scale, V weight, V bias) const {
      return hn::MulAdd((x - center) * scale, weight, bias);
    }
  };
  static void rescale(const Lines& lines, const T* x, const T* centers, const T* scales,
                      const T* shifts, T* y) {
    map_lines(lines, x, y, Rescale(), centers, scales, shifts);
  }

  static void rescale_and_weigh(const Lines& rows, const T* x, const T* centers, const T* scales,
                                const T* weight, const T* bias, T* y) {
    const int64_t length = rows.length;
    for (int64_t i = 0; i < rows.count; ++i, x += rows.spacing, y += rows.spacing) {
      const V center = all(centers[i]);
      const V scale = all(scales[i]);
      if (weight != nullptr && bias != nullptr) {
        map(length, y, Rescale(), x, center, scale, weight, bias);
      } else if (weight != nullptr) {
        map(length, y, Rescale(), x, center, scale, weight, all(0));
      } else if (bias != nullptr) {
        map(length, y, Rescale(), x, center, scale, bias);
      } else {
        map(length, y, Rescale(), x, center, scale, all(0));
      }
    }
  }

  struct Scale {
    HWY_INLINE V operator()(V variance, V epsilon, V weight) const {
      return weight / hn::Sqrt(variance + epsilon);
    }
  };
  static void find_scales(int64_t count, const T* variances, T epsilon, const T* weights,
                          T* scales) {
    if (weights == nullptr) return map(count, scales, Scale(), variances, all(epsilon), all(1));
    map(count, scales, Scale(), variances, all(epsilon), weights);
  }
};

}  // namespace

template <typename T>
const LineKernels<T>& line_kernels() {
  static constexpr LineKernels<T> kKernels = Loops<T>::table();
  return kKernels;
}

template const LineKernels<float>& line_kernels();
template const LineKernels<double>& line_kernels();

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
