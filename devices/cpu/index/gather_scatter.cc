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

// Rows lie anywhere in the table, so the processor cannot guess the next.
[[gnu::always_inline]] inline void send_for_later_row(const Rows& rows, int64_t i, size_t bytes) {
  constexpr int64_t kRowsAhead = 12;
  constexpr size_t kLineBytes = 64;
  constexpr size_t kMostBytes = 8 * kLineBytes;  // It does follow a long one.
  if (bytes <= sizeof(int64_t) || i + kRowsAhead >= rows.count) return;
  const char* row =
      static_cast<char*>(rows.table) + rows.table_offsets[i + kRowsAhead] * rows.element_size;
  for (size_t at = 0; at < std::min(bytes, kMostBytes); at += kLineBytes)
    __builtin_prefetch(row + at);
}

// Inlined, so that a constant `bytes` makes each copy one load and one store.
template <Direction kDirection>
[[gnu::always_inline]] inline void copy_rows_of(Rows rows, size_t bytes) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < rows.count; ++i) {
    send_for_later_row(rows, i, bytes);
    char* table = static_cast<char*>(rows.table) + rows.table_offsets[i] * rows.element_size;
    char* selection =
        static_cast<char*>(rows.selection) + i * rows.selection_stride * rows.element_size;
    if constexpr (kDirection == Direction::kFromTable) {
      std::memcpy(selection, table, bytes);
    } else {
      std::memcpy(table, selection, bytes);
    }
  }
}

template <Direction kDirection>
void copy_rows(const Rows& rows) {
  switch (const size_t bytes = rows.length * rows.element_size) {
    case 1:
      return copy_rows_of<kDirection>(rows, 1);
    case 2:
      return copy_rows_of<kDirection>(rows, 2);
    case 4:
      return copy_rows_of<kDirection>(rows, 4);
    case 8:
      return copy_rows_of<kDirection>(rows, 8);
    default:
      return copy_rows_of<kDirection>(rows, bytes);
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
[[gnu::always_inline]] inline void combine_rows_of(Rows rows, int64_t length) {
  for (int64_t i = 0; i < rows.count; ++i) {
    T* __restrict table = static_cast<T*>(rows.table) + rows.table_offsets[i];
    const T* __restrict values = static_cast<const T*>(rows.selection) + i * rows.selection_stride;
    for (int64_t j = 0; j < length; ++j) table[j] = combine<kCombine>(table[j], values[j]);
  }
}

template <Combine kCombine, typename T>
void combine_rows(const Rows& rows) {
  if (rows.length == 1) return combine_rows_of<kCombine, T>(rows, 1);
  combine_rows_of<kCombine, T>(rows, rows.length);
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
