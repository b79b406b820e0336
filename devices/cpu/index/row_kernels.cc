#include "sconce/devices/cpu/index/row_kernels.h"

#include "sconce/devices/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

template <typename T>
void add_rows(const Rows& shared) {
  const Rows rows = shared;  // No store can change a copy.
  T* const table = static_cast<T*>(rows.table);
  const T* values = static_cast<const T*>(rows.selection);
  for (int64_t i = 0; i < rows.count; ++i, values += rows.selection_stride) {
    if (i + kRowsFetchedAhead < rows.count)
      send_for_row(table + rows.table_offsets[i + kRowsFetchedAhead], rows.length * sizeof(T));
    T* sums = table + rows.table_offsets[i];
    int64_t j = 0;
    for (; j + kLanesOf<T> <= rows.length; j += kLanesOf<T>)
      hn::StoreU(hn::LoadU(kTag<T>, sums + j) + hn::LoadU(kTag<T>, values + j), kTag<T>, sums + j);
    for (; j < rows.length; ++j) sums[j] += values[j];
  }
}

template void add_rows<float>(const Rows&);
template void add_rows<double>(const Rows&);

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
