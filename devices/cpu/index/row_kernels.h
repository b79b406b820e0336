// The vector code that adds rows which lie anywhere in a table.
#ifndef SCONCE_DEVICES_CPU_INDEX_ROW_KERNELS_H_
#define SCONCE_DEVICES_CPU_INDEX_ROW_KERNELS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// Some rows of a selection, each with its place in the table. Offsets count elements.
struct Rows {
  void* table;
  const int64_t* table_offsets;  // One for each row, all within the table.
  void* selection;               // The first row.
  int64_t selection_stride;
  int64_t count;
  int64_t length;
  int64_t element_size;

  // Rows of one element may come again at the same offsets, from starts that are this far apart.
  int64_t repeats = 1;
  int64_t table_step = 0;
  int64_t selection_step = 0;

  bool descends = false;  // Each offset is one less than the last, as in a flip.
};

using RowFunction = void (*)(const Rows& rows);

// The processor cannot guess which row is next, though it does follow a long one.
inline constexpr int64_t kRowsFetchedAhead = 12;
[[gnu::always_inline]] inline void send_for_row(const void* row, size_t bytes) {
  constexpr size_t kMostBytes = 8 * kLineBytes;
  for (size_t at = 0; at < std::min(bytes, kMostBytes); at += kLineBytes)
    __builtin_prefetch(static_cast<const char*>(row) + at);
}

// Adds the selection's rows to the table's. T is float or double.
SCONCE_DECLARE_FOR_EACH_ISA(template <typename T> void add_rows(const Rows& rows))

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_INDEX_ROW_KERNELS_H_
