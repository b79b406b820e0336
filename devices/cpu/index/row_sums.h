// The vector code that adds up rows of a table, for embedding bags and sparse products.
#ifndef SCONCE_DEVICES_CPU_INDEX_ROW_SUMS_H_
#define SCONCE_DEVICES_CPU_INDEX_ROW_SUMS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// sums[groups[i]] += factors[i] * table[rows[i]], in order. Both matrices are dense, and every
// index is in range.
template <typename Element, typename Sum>
struct RowSums {
  const Element* table;
  int64_t width;
  // For uint8, a row is (integers - zero point) * scale.
  const Sum* scales;
  const Sum* zero_points;
  const int64_t* groups;
  const int64_t* rows;
  const Sum* factors;  // Null for 1.
  Sum* sums;
};

// Takes the terms from `begin` to `end`. For <float, float>, <double, double> and <uint8_t, float>.
SCONCE_DECLARE_FOR_EACH_ISA(template <typename Element, typename Sum>
                            void sum_rows(const RowSums<Element, Sum>& job, int64_t begin,
                                          int64_t end))

template <typename Element, typename Sum>
void sum_rows_on_active_isa(const RowSums<Element, Sum>& job, int64_t begin, int64_t end) {
  SCONCE_FOR_ACTIVE_ISA(sum_rows(job, begin, end));
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_INDEX_ROW_SUMS_H_
