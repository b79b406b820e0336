#include "sconce/devices/cpu/index/row_walk.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "sconce/devices/prim/addressing.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::has_dim;

constexpr int kSelection = 0;
constexpr int kTable = 1;
constexpr int kFirstIndex = 2;
static_assert(kFirstIndex + prim::Addressing::kMaxIndices <= StridedLoop::kMaxOperands);

constexpr int64_t kRowsAtOnce = 1024;
constexpr int64_t kShortRun = 8;
constexpr int64_t kLongestPattern = 64;
constexpr int64_t kElementsPerThread = 32 * 1024;
constexpr int64_t kCostOfRow = 4;  // In elements: following an index takes about that long.

// Puts the dimensions in the order in which they lie in the selection's memory, outermost first.
void follow_selection(Shape& sizes, absl::Span<Shape> strides) {
  for (size_t i = 1; i < sizes.size(); ++i) {
    for (size_t d = i; d > 0 && strides[kSelection][d - 1] < strides[kSelection][d]; --d) {
      std::swap(sizes[d - 1], sizes[d]);
      for (Shape& operand : strides) std::swap(operand[d - 1], operand[d]);
    }
  }
}

// The values of one index along a run, and the dimension of the table that they address.
struct Coordinates {
  const int64_t* values;
  int64_t step;
  int64_t limit;
  int64_t stride;
  bool wraps;
};

// Sets offsets[i] to base(i) plus what index value i adds. Returns the first value out of range.
template <typename Base>
const int64_t* add_steps(Coordinates index, int64_t count, Base base, int64_t* offsets) {
  const int64_t* value = index.values;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i, value += index.step) {
    int64_t coordinate = *value;
    if (static_cast<uint64_t>(coordinate) >= static_cast<uint64_t>(index.limit)) [[unlikely]] {
      if (!index.wraps || coordinate >= 0 || coordinate < -index.limit) return value;
      coordinate += index.limit;
    }
    offsets[i] = base(i) + coordinate * index.stride;
  }
  return nullptr;
}

// For values that are offsets as they stand. Returns whether all are in range.
bool copy_coordinates(const int64_t* __restrict values, int64_t count, int64_t limit,
                      int64_t* __restrict offsets) {
  uint64_t signs = 0;
  for (int64_t i = 0; i < count; ++i) {
    offsets[i] = values[i];
    signs |= values[i] | (limit - 1 - static_cast<uint64_t>(values[i]));
  }
  return static_cast<int64_t>(signs) >= 0;
}

}  // namespace

// The places of some rows, from the first one's position in the table. They are kept for as long as
// the same indices come again, as they do for every line when the last dimension is indexed.
struct RowWalk::Places {
  int64_t count = 0;
  int64_t starts[prim::Addressing::kMaxIndices];  // Of the indices that they were made from.
  int64_t offsets[kRowsAtOnce];
  bool descends = false;
};

RowWalk::RowWalk(const prim::Addressing& addressing, const Tensor& table, const Tensor& selection,
                 Tensors indices, Direction direction)
    : table_(table),
      table_data_(static_cast<char*>(table.raw_data())),
      selection_data_(static_cast<char*>(selection.raw_data())),
      element_size_(static_cast<int64_t>(element_size(table.dtype()))),
      wraps_(addressing.wraps),
      direction_(direction) {
  Shape sizes = to_shape(selection.sizes());
  absl::InlinedVector<Shape, 4> strides;
  strides.push_back(to_shape(selection.strides()));
  strides.push_back(paired_strides(addressing, table, selection.dim()));
  for (int64_t d = 0; d < table.dim(); ++d) {
    if (!has_dim(addressing.indexed_dims, d)) continue;
    const Tensor& index = indices[indices_.size()];
    indices_.push_back({index.data<int64_t>(), d});
    strides.push_back(index_strides(addressing, index, sizes));
  }
  const bool writes = direction == Direction::kToTable;
  if (!writes && !selection.is_contiguous()) follow_selection(sizes, absl::MakeSpan(strides));

  const auto extends_row = [&](int64_t d) {
    const auto is_constant = [d](const Shape& index) { return index[d] == 0; };
    return strides[kSelection][d] == row_length_ && strides[kTable][d] == row_length_ &&
           std::all_of(strides.begin() + kFirstIndex, strides.end(), is_constant);
  };
  int64_t rank = selection.dim();
  while (rank > 0 && (sizes[rank - 1] == 1 || extends_row(rank - 1))) row_length_ *= sizes[--rank];

  int64_t batch_rank = 0;
  while (batch_rank < rank && !has_dim(addressing.index_only_dims, batch_rank)) ++batch_rank;
  sizes.resize(rank);
  const auto moves_only_last = [rank](const Shape& index) {
    return std::count(index.begin(), index.begin() + rank - 1, 0) == rank - 1;
  };
  if (rank > 1 && row_length_ == 1 && sizes.back() <= kLongestPattern && batch_rank >= rank - 1 &&
      std::all_of(strides.begin() + kFirstIndex, strides.end(), moves_only_last)) {
    pattern_ = Pattern{sizes[--rank]};
    for (size_t k = 0; k < strides.size(); ++k) pattern_->strides[k] = strides[k][rank];
    sizes.pop_back();
  }
  if (writes) rows_per_task_ = product(Ints(sizes).subspan(std::min(batch_rank, rank)));

  absl::InlinedVector<Ints, 4> outer_strides;
  for (const Shape& operand : strides) outer_strides.push_back(Ints(operand).first(rank));
  loop_.emplace(sizes, outer_strides);
  if (writes || pattern_ || rank < 2 || loop_->run_length() >= kShortRun ||
      row_length_ >= kShortRun)
    return;

  // Starting a run costs more than a few elements do, so a short last dimension goes outermost.
  std::rotate(sizes.begin(), sizes.end() - 1, sizes.end());
  for (Shape& operand : strides) {
    std::rotate(operand.begin(), operand.begin() + rank - 1, operand.begin() + rank);
  }
  loop_.emplace(sizes, outer_strides);
}

absl::Status RowWalk::run(ThreadPool* threads, RowFunction function) const {
  if (loop_->count() == 0 || row_length_ == 0) return absl::OkStatus();
  // Batches could share elements of a table that overlaps itself.
  if (direction_ == Direction::kToTable && !is_dense(table_)) threads = nullptr;
  std::atomic<bool> failed = false;
  Stray first_stray{};
  const int64_t elements = pattern_ ? pattern_->size : row_length_;  // At each place of the loop.
  if (elements == 0) return absl::OkStatus();
  const int64_t grain = kElementsPerThread / (rows_per_task_ * (elements + kCostOfRow)) + 1;
  parallel_for(threads, loop_->count() / rows_per_task_, grain, [&](int64_t begin, int64_t end) {
    Places places;
    const auto visit = [&](const int64_t* offsets, int64_t count) {
      const std::optional<Stray> stray = visit_run(offsets, count, function, places);
      if (stray && !failed.exchange(true)) first_stray = *stray;
    };
    // Broadcast indices can name any number of rows.
    constexpr int64_t kElementsBetweenLooks = 1 << 20;
    until_interrupted(
        begin * rows_per_task_, end * rows_per_task_, kElementsBetweenLooks / elements,
        [&](int64_t first, int64_t last) { loop_->for_each_run(first, last, visit); });
  });
  if (!failed) return absl::OkStatus();
  return prim::index_out_of_range(first_stray.value, first_stray.dim, table_.size(first_stray.dim));
}

std::optional<RowWalk::Stray> RowWalk::locate(const int64_t* starts, int64_t count,
                                              Places& places) const {
  const int64_t* starts_end = starts + indices_.size();
  if (count == places.count && std::equal(starts, starts_end, places.starts)) return std::nullopt;
  places.count = 0;
  const int64_t table_stride = inner_stride(kTable);
  const auto position = [table_stride](int64_t i) { return i * table_stride; };
  const auto so_far = [&places](int64_t i) { return places.offsets[i]; };
  for (int64_t i = 0; i < count && indices_.empty(); ++i) places.offsets[i] = position(i);
  for (int k = 0; k < std::ssize(indices_); ++k) {
    const auto [values, dim] = indices_[k];
    const Coordinates coordinates{values + starts[k], inner_stride(kFirstIndex + k),
                                  table_.size(dim), table_.stride(dim), wraps_};
    const bool are_offsets =
        k == 0 && table_stride == 0 && coordinates.step == 1 && coordinates.stride == 1;
    if (are_offsets &&
        copy_coordinates(coordinates.values, count, coordinates.limit, places.offsets))
      continue;
    const int64_t* stray = k == 0 ? add_steps(coordinates, count, position, places.offsets)
                                  : add_steps(coordinates, count, so_far, places.offsets);
    if (stray != nullptr) return Stray{*stray, dim};
  }
  std::copy(starts, starts_end, places.starts);
  places.count = count;
  const auto is_other_step = [](int64_t a, int64_t b) { return b != a - 1; };
  places.descends = count > kShortRun &&
                    std::adjacent_find(places.offsets, places.offsets + count, is_other_step) ==
                        places.offsets + count;
  return std::nullopt;
}

std::optional<RowWalk::Stray> RowWalk::visit_run(const int64_t* offsets, int64_t count,
                                                 RowFunction function, Places& places) const {
  Rows rows{.table_offsets = places.offsets,
            .selection_stride = inner_stride(kSelection),
            .length = row_length_,
            .element_size = element_size_};
  if (pattern_) {
    rows.repeats = std::exchange(count, pattern_->size);
    rows.table_step = loop_->run_stride(kTable);
    rows.selection_step = loop_->run_stride(kSelection);
  }
  for (int64_t done = 0; done < count; done += kRowsAtOnce) {
    int64_t starts[StridedLoop::kMaxOperands];
    for (int k = 0; k < kFirstIndex + std::ssize(indices_); ++k) {
      starts[k] = offsets[k] + done * loop_->run_stride(k);
    }
    rows.count = std::min(kRowsAtOnce, count - done);
    if (const auto stray = locate(starts + kFirstIndex, rows.count, places)) return stray;
    rows.descends = places.descends;
    rows.table = table_data_ + starts[kTable] * element_size_;
    rows.selection = selection_data_ + starts[kSelection] * element_size_;
    function(rows);
  }
  return std::nullopt;
}

}  // namespace sconce::cpu
