#include <algorithm>
#include <complex>
#include <cstring>
#include <type_traits>

#include "sconce/devices/cpu/index/row_walk.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using prim::Combine;

// Calls visit(table's, selection's) for rows of one element.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_element(Rows rows, int64_t element_size, Visit visit) {
  char* const table = static_cast<char*>(rows.table);
  char* const selection = static_cast<char*>(rows.selection);
  if (rows.repeats == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows.count; ++i)
      visit(table + rows.table_offsets[i] * element_size,
            selection + i * rows.selection_stride * element_size);
    return;
  }
  // Each offset serves a run of repeats that stays in the first cache.
  constexpr int64_t kRun = 64;
  for (int64_t first = 0; first < rows.repeats; first += kRun) {
    const int64_t run = std::min(kRun, rows.repeats - first);
    for (int64_t i = 0; i < rows.count; ++i) {
      char* held = table + (rows.table_offsets[i] + first * rows.table_step) * element_size;
      char* chosen =
          selection + (i * rows.selection_stride + first * rows.selection_step) * element_size;
#pragma GCC unroll 4
      for (int64_t n = 0; n < run; ++n)
        visit(held + n * rows.table_step * element_size,
              chosen + n * rows.selection_step * element_size);
    }
  }
}

template <Direction kDirection>
[[gnu::always_inline]] inline void copy_row(char* table, char* selection, size_t bytes) {
  kDirection == Direction::kFromTable ? std::memcpy(selection, table, bytes)
                                      : std::memcpy(table, selection, bytes);
}

template <Direction kDirection, size_t kBytes>
void copy_elements(const Rows& rows) {
  for_each_element(rows, kBytes, [](char* table, char* selection) {
    copy_row<kDirection>(table, selection, kBytes);
  });
}

template <size_t kBytes>
void gather_reversed(const Rows& rows) {
  using Words [[gnu::vector_size(16)]] = uint32_t;
  const char* from = static_cast<const char*>(rows.table) + (rows.table_offsets[0] + 1) * kBytes;
  char* to = static_cast<char*>(rows.selection);
  const size_t row_bytes = rows.count * kBytes;
  const char* const end = to + row_bytes;
#pragma GCC unroll 4
  for (Words w; end - to >= sizeof w; to += sizeof w) {
    __builtin_prefetch(from + row_bytes);  // The next row, which the processor does not expect.
    std::memcpy(&w, from -= sizeof w, sizeof w);
    w = kBytes == 4 ? Words{w[3], w[2], w[1], w[0]} : Words{w[2], w[3], w[0], w[1]};
    std::memcpy(to, &w, sizeof w);
  }
  for (; to < end; to += kBytes) std::memcpy(to, from -= kBytes, kBytes);
}

template <Direction kDirection>
void copy_rows(const Rows& shared) {
  const Rows rows = shared;
  const size_t bytes = rows.length * rows.element_size;
  if (rows.length == 1) {
    if (kDirection == Direction::kFromTable && rows.descends && rows.selection_stride == 1 &&
        rows.repeats == 1) {
      if (bytes == 4) return gather_reversed<4>(rows);
      if (bytes == 8) return gather_reversed<8>(rows);
    }
    if (bytes == 1) return copy_elements<kDirection, 1>(rows);
    if (bytes == 2) return copy_elements<kDirection, 2>(rows);
    if (bytes == 4) return copy_elements<kDirection, 4>(rows);
    return bytes == 8 ? copy_elements<kDirection, 8>(rows) : copy_elements<kDirection, 16>(rows);
  }
  const auto row_at = [&rows](int64_t i) {
    return static_cast<char*>(rows.table) + rows.table_offsets[i] * rows.element_size;
  };
  for (int64_t i = 0; i < rows.count; ++i) {
    if (i + kRowsFetchedAhead < rows.count) send_for_row(row_at(i + kRowsFetchedAhead), bytes);
    copy_row<kDirection>(
        row_at(i),
        static_cast<char*>(rows.selection) + i * rows.selection_stride * rows.element_size, bytes);
  }
}

template <Combine kCombine, typename T>
T combine(T held, T value) {
  if constexpr (kCombine == Combine::kAdd) {
    return held + value;
  } else if constexpr (kCombine == Combine::kMultiply) {
    return held * value;
  } else {
    const bool is_better = kCombine == Combine::kMin ? value < held : value > held;
    return is_better || std::isnan(value) ? value : held;
  }
}

template <Combine kCombine, typename T>
void combine_rows(const Rows& shared) {
  const Rows rows = shared;
  if (rows.length == 1) {
    return for_each_element(rows, sizeof(T), [](void* held, const void* value) {
      *static_cast<T*>(held) =
          combine<kCombine>(*static_cast<T*>(held), *static_cast<const T*>(value));
    });
  }
  if constexpr (kCombine == Combine::kAdd && std::is_floating_point_v<T>) {
    SCONCE_FOR_ACTIVE_ISA(add_rows<T>(rows));
  } else {
    for (int64_t i = 0; i < rows.count; ++i) {
      T* __restrict table = static_cast<T*>(rows.table) + rows.table_offsets[i];
      const T* __restrict values =
          static_cast<const T*>(rows.selection) + i * rows.selection_stride;
      for (int64_t j = 0; j < rows.length; ++j) table[j] = combine<kCombine>(table[j], values[j]);
    }
  }
}

// Integers are added and multiplied as unsigned, which wraps. Complex numbers are never compared.
template <typename Computed, typename Compared = Computed>
RowFunction combiner_in(Combine how) {
  if (how == Combine::kAdd) return combine_rows<Combine::kAdd, Computed>;
  if (how == Combine::kMultiply) return combine_rows<Combine::kMultiply, Computed>;
  if (how == Combine::kMin) return combine_rows<Combine::kMin, Compared>;
  return combine_rows<Combine::kMax, Compared>;
}

// The dtype in which elements of `dtype` are combined.
DType widened(DType dtype) {
  if (is_complex(dtype)) return DType::kComplex128;
  return is_floating(dtype) ? compute_dtype(dtype) : DType::kInt64;
}

RowFunction combiner(Combine how, DType wide) {
  if (wide == DType::kFloat32) return combiner_in<float>(how);
  if (wide == DType::kFloat64) return combiner_in<double>(how);
  if (wide == DType::kInt64) return combiner_in<uint64_t, int64_t>(how);
  return combiner_in<std::complex<double>, double>(how);
}

}  // namespace

absl::Status run_gather(Context& context, const Launch& launch) {
  const RowWalk walk(launch.as<prim::Gather>()->addressing, launch.inputs[0], launch.outputs[0],
                     launch.inputs.subspan(1), Direction::kFromTable);
  return walk.run(context.threads, copy_rows<Direction::kFromTable>);
}

absl::Status run_scatter(Context& context, const Launch& launch) {
  const auto [addressing, how] = *launch.as<prim::Scatter>();
  const Tensor& output = launch.outputs[0];
  const bool assigns = how == Combine::kAssign;
  const DType dtype = assigns ? output.dtype() : widened(output.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor table, prim::to_dtype(context, output, dtype));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::to_dtype(context, launch.inputs[0], dtype));
  const RowWalk walk(addressing, table, values, launch.inputs.subspan(1), Direction::kToTable);
  SCONCE_RETURN_IF_ERROR(
      walk.run(context.threads, assigns ? copy_rows<Direction::kToTable> : combiner(how, dtype)));
  return table.is_same(output) ? absl::OkStatus() : prim::copy(context, output, table);
}

}  // namespace sconce::cpu
