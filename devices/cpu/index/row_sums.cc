#include "sconce/devices/cpu/index/row_sums.h"

#include <type_traits>

#include "sconce/devices/cpu/index/row_kernels.h"
#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

template <typename T>
HWY_INLINE Vector<T> load_elements(const T* from) {
  return hn::LoadU(kTag<T>, from);
}

HWY_INLINE Vector<float> load_elements(const uint8_t* from) {
  const hn::Rebind<uint8_t, hn::ScalableTag<float>> bytes;
  return hn::ConvertTo(kTag<float>, hn::PromoteTo(kTag<int32_t>, hn::LoadU(bytes, from)));
}

// The terms of one group.
template <typename Element, typename Sum>
struct Group {
  static constexpr bool kIsQuantized = std::is_integral_v<Element>;

  HWY_INLINE Sum scale_of(int64_t i) const {
    const Sum factor = job.factors == nullptr ? 1 : job.factors[i];
    return kIsQuantized ? factor * job.scales[job.rows[i]] : factor;
  }

  HWY_INLINE void send_for_later_row(int64_t i) const {
    constexpr int64_t kAhead = 2 * kRowsFetchedAhead;
    const int64_t row = job.rows[HWY_MIN(i + kAhead, last_of_all)];
    send_for_row(job.table + row * job.width, job.width * sizeof(Element));
    if constexpr (kIsQuantized) {
      __builtin_prefetch(job.scales + row);
      __builtin_prefetch(job.zero_points + row);
    }
  }

  // Takes as many columns as kVectors hold for as long as there are, and returns the next.
  template <int kVectors>
  HWY_INLINE int64_t add_columns(int64_t column) const {
    for (; column + kVectors * kLanesOf<Sum> <= job.width; column += kVectors * kLanesOf<Sum>) {
      Vector<Sum> totals[kVectors];
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] =
          hn::LoadU(kTag<Sum>, sums + column + v * kLanesOf<Sum>);
      Sum offset = 0;
      for (int64_t i = begin; i < end; ++i) {
        if (column == 0) send_for_later_row(i);
        const Element* row = job.table + job.rows[i] * job.width + column;
        const Sum scale = scale_of(i);
        if constexpr (kIsQuantized) offset -= job.zero_points[job.rows[i]] * scale;
        SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
          totals[v] = hn::MulAdd(load_elements(row + v * kLanesOf<Sum>), hn::Set(kTag<Sum>, scale),
                                 totals[v]);
        }
      }
      SCONCE_UNROLL for (int v = 0; v < kVectors; ++v) {
        hn::StoreU(totals[v] + hn::Set(kTag<Sum>, offset), kTag<Sum>,
                   sums + column + v * kLanesOf<Sum>);
      }
    }
    return column;
  }

  HWY_INLINE void add() const {
    const int64_t rest = add_columns<1>(add_columns<4>(add_columns<8>(0)));
    for (int64_t i = begin; i < end && rest < job.width; ++i) {
      const Element* row = job.table + job.rows[i] * job.width;
      const Sum zero_point = kIsQuantized ? job.zero_points[job.rows[i]] : 0;
      for (int64_t c = rest; c < job.width; ++c) sums[c] += (row[c] - zero_point) * scale_of(i);
    }
  }

  const RowSums<Element, Sum> job;
  const int64_t last_of_all;
  int64_t begin = 0;
  int64_t end = 0;
  Sum* sums = nullptr;
};

}  // namespace

template <typename Element, typename Sum>
void sum_rows(const RowSums<Element, Sum>& job, int64_t begin, int64_t end) {
  Group<Element, Sum> group = {job, end - 1, begin, begin};
  for (; group.begin < end; group.begin = group.end) {
    const int64_t number = job.groups[group.begin];
    while (group.end < end && job.groups[group.end] == number) ++group.end;
    group.sums = job.sums + number * job.width;
    group.add();
  }
}

template void sum_rows(const RowSums<float, float>&, int64_t, int64_t);
template void sum_rows(const RowSums<double, double>&, int64_t, int64_t);
template void sum_rows(const RowSums<uint8_t, float>&, int64_t, int64_t);

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
