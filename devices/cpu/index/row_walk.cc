#include "sconce/devices/cpu/index/row_walk.h"

#include <algorithm>
#include <atomic>

#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int kSelection = 0;
constexpr int kTable = 1;
constexpr int kFirstIndex = 2;
static_assert(kFirstIndex + prim::Addressing::kMaxIndices <= StridedLoop::kMaxOperands);

constexpr int64_t kRowsAtOnce = 256;
constexpr int64_t kElementsPerThread = 32 * 1024;
constexpr int64_t kCostOfRow = 4;  // In elements: following an index takes about that long.

bool has_dim(uint64_t mask, int64_t dim) { return ((mask >> dim) & 1) != 0; }

// The table's step along each dimension of the selection.
Shape paired_strides(const prim::Addressing& addressing, const Tensor& table, int64_t rank) {
  Shape strides(rank, 0);
  int64_t paired = 0;
  for (int64_t d = 0; d < rank; ++d) {
    if (has_dim(addressing.index_only_dims, d)) continue;
    while (has_dim(addressing.indexed_dims, paired)) ++paired;
    strides[d] = table.stride(paired++);
  }
  return strides;
}

}  // namespace

RowWalk::RowWalk(const prim::Addressing& addressing, const Tensor& table, const Tensor& selection,
                 Tensors indices)
    : table_(table), selection_(selection), wraps_(addressing.wraps) {
  const Ints sizes = selection.sizes();
  absl::InlinedVector<Shape, 4> strides;
  strides.push_back(to_shape(selection.strides()));
  strides.push_back(paired_strides(addressing, table, selection.dim()));
  for (int64_t d = 0; d < table.dim(); ++d) {
    if (!has_dim(addressing.indexed_dims, d)) continue;
    const Tensor& index = indices[indices_.size()];
    indices_.push_back({index.data<int64_t>(), d});
    strides.push_back(
        broadcast_strides(index, sizes.first(sizes.size() - addressing.trailing_dims)));
    strides.back().resize(sizes.size(), 0);
  }

  const auto extends_row = [&](int64_t d) {
    const auto is_constant = [d](const Shape& index) { return index[d] == 0; };
    return strides[kSelection][d] == row_length_ && strides[kTable][d] == row_length_ &&
           std::all_of(strides.begin() + kFirstIndex, strides.end(), is_constant);
  };
  int64_t rank = selection.dim();
  while (rank > 0 && (sizes[rank - 1] == 1 || extends_row(rank - 1))) row_length_ *= sizes[--rank];

  int64_t batch_rank = 0;
  while (batch_rank < rank && !has_dim(addressing.index_only_dims, batch_rank)) ++batch_rank;
  rows_per_batch_ = product(sizes.first(rank).subspan(batch_rank));

  absl::InlinedVector<Ints, 4> outer_strides;
  for (const Shape& operand : strides) outer_strides.push_back(Ints(operand).first(rank));
  loop_.emplace(sizes.first(rank), outer_strides);
}

absl::Status RowWalk::read_table(ThreadPool* threads, RowFunction function) const {
  return run(threads, 1, function);
}

absl::Status RowWalk::write_table(ThreadPool* threads, RowFunction function) const {
  // Batches could share elements of a table that overlaps itself.
  return run(is_dense(table_) ? threads : nullptr, rows_per_batch_, function);
}

absl::Status RowWalk::run(ThreadPool* threads, int64_t rows_per_task, RowFunction function) const {
  if (selection_.numel() == 0) return absl::OkStatus();
  std::atomic<bool> failed = false;
  Stray first_stray{};
  const auto visit = [&](const int64_t* offsets, int64_t count) {
    const std::optional<Stray> stray = visit_run(offsets, count, function);
    if (stray && !failed.exchange(true)) first_stray = *stray;
  };
  const int64_t grain = kElementsPerThread / (rows_per_task * (row_length_ + kCostOfRow)) + 1;
  parallel_for(threads, loop_->count() / rows_per_task, grain, [&](int64_t begin, int64_t end) {
    loop_->for_each_run(begin * rows_per_task, end * rows_per_task, visit);
  });
  if (!failed) return absl::OkStatus();
  return out_of_range("index ", first_stray.value, " is out of range for dimension ",
                      first_stray.dim, " of size ", table_.size(first_stray.dim));
}

std::optional<RowWalk::Stray> RowWalk::visit_run(const int64_t* offsets, int64_t count,
                                                 RowFunction function) const {
  int64_t places[kRowsAtOnce];
  Rows rows{.table = table_.raw_data(),
            .table_offsets = places,
            .selection_stride = loop_->run_stride(kSelection),
            .length = row_length_,
            .element_size = static_cast<int64_t>(element_size(table_.dtype()))};
  const int64_t table_stride = loop_->run_stride(kTable);
  for (int64_t done = 0; done < count; done += kRowsAtOnce) {
    const int64_t size = std::min(kRowsAtOnce, count - done);
    for (int64_t i = 0; i < size; ++i) places[i] = offsets[kTable] + (done + i) * table_stride;
    int operand = kFirstIndex;
    for (const Index& index : indices_) {
      const int64_t step = loop_->run_stride(operand);
      const int64_t* values = index.values + offsets[operand++] + done * step;
      const int64_t limit = table_.size(index.dim);
      const int64_t stride = table_.stride(index.dim);
      const int64_t turn = wraps_ ? limit : 0;
      for (int64_t i = 0; i < size; ++i) {
        const int64_t value = values[i * step];
        const int64_t coordinate = value < 0 ? value + turn : value;
        if (coordinate < 0 || coordinate >= limit) [[unlikely]] {
          return Stray{value, index.dim};
        }
        places[i] += coordinate * stride;
      }
    }
    rows.count = size;
    rows.selection = static_cast<char*>(selection_.raw_data()) +
                     (offsets[kSelection] + done * rows.selection_stride) * rows.element_size;
    function(rows);
  }
  return std::nullopt;
}

}  // namespace sconce::cpu
