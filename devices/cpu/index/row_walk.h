#ifndef SCONCE_DEVICES_CPU_INDEX_ROW_WALK_H_
#define SCONCE_DEVICES_CPU_INDEX_ROW_WALK_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "sconce/devices/cpu/index/row_kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/index.h"

namespace sconce::cpu {

enum class Direction : uint8_t { kFromTable, kToTable };

// Follows the indices of a gather or scatter. A row is the longest run of elements that is
// contiguous in both tensors and shares its indices; at worst it is one element.
class RowWalk {
 public:
  RowWalk(const prim::Addressing& addressing, const Tensor& table, const Tensor& selection,
          Tensors indices, Direction direction);

  // Calls `function` on every row, and returns OutOfRange if an index is. When writing, the
  // rows that can meet in the table go to one thread in order, so results never depend on threads.
  absl::Status run(ThreadPool* threads, RowFunction function) const;

 private:
  struct Index {
    const int64_t* values;
    int64_t dim;  // The table's.
  };
  struct Stray {
    int64_t value;
    int64_t dim;
  };

  struct Places;

  // The last dimension, if it is short and no index moves along any other, as in x[..., [0, 1, 1]].
  struct Pattern {
    int64_t size;
    int64_t strides[StridedLoop::kMaxOperands];
  };

  int64_t inner_stride(int operand) const {
    return pattern_ ? pattern_->strides[operand] : loop_->run_stride(operand);
  }
  std::optional<Stray> locate(const int64_t* starts, int64_t count, Places& places) const;
  std::optional<Stray> visit_run(const int64_t* offsets, int64_t count, RowFunction function,
                                 Places& places) const;

  const Tensor& table_;
  char* table_data_;
  char* selection_data_;
  int64_t element_size_;
  bool wraps_;
  Direction direction_;
  absl::InlinedVector<Index, 4> indices_;
  int64_t row_length_ = 1;
  int64_t rows_per_task_ = 1;        // When writing, a batch: no two meet in the table.
  std::optional<Pattern> pattern_;   // The loop is then without it.
  std::optional<StridedLoop> loop_;  // Over rows: the selection, the table, then the indices.
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_INDEX_ROW_WALK_H_
