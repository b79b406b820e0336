#include "sconce/devices/cpu/dense/multiplier.h"

#include <algorithm>
#include <new>

#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::cpu {
namespace {

// A block of the right operand stays in the second cache while the left one streams past it.
constexpr int64_t kBlockBytes = 384 << 10;
constexpr int64_t kDeepestBlock = 768;
constexpr int64_t kShallowestBlock = 384;
constexpr int64_t kWidestBlock = 512;
constexpr int64_t kDeepestDots = 4096;

// Rows go through all of a block's columns in strips: whole tiles, and whole squares to transpose.
constexpr int64_t kStripRows = 48;

// With so few rows each element of the right operand is used once, and packing it gains nothing.
constexpr int64_t kMostRowsUnpacked = 8;

// Handing work to another thread costs about a quarter of this.
constexpr int64_t kLeastCyclesPerJob = 6000;
constexpr int64_t kJobsPerThread = 4;

// The columns past the last whole vector, if dot products compute them faster than a padded vector.
template <typename T>
int64_t count_dot_columns(const Product<T>& product, int64_t lanes) {
  constexpr int64_t kStepsToSumLanes = 10;
  const int64_t rest = product.columns & (lanes - 1);
  const int64_t steps = rest * (divide_up(product.depth, lanes) + kStepsToSumLanes);
  return product.left.column_stride == 1 && 3 * steps < 2 * product.depth ? rest : 0;
}

template <typename T>
bool reads_right_in_place(const Product<T>& product) {
  return product.right_rows != nullptr ||
         (product.rows <= kMostRowsUnpacked && product.right.column_stride == 1);
}

// Roughly, and from sizes and strides alone, so that the order of the sums never varies.
template <typename T>
double estimate_cycles(const Product<T>& product, int64_t lanes) {
  const auto cycles_to_move = [lanes](int64_t stride, int64_t other_stride) {
    const double for_vector = stride == 1 ? 3 : std::max(0.5 * static_cast<double>(lanes), 4.0);
    return stride == 1 || other_stride == 1 ? for_vector / static_cast<double>(lanes) : 1.5;
  };
  const int64_t dot_columns = count_dot_columns(product, lanes);
  const auto rows = static_cast<double>(product.rows);
  const auto depth = static_cast<double>(product.depth);
  const auto dots = static_cast<double>(dot_columns);
  const auto columns = static_cast<double>(round_up(product.columns - dot_columns, lanes));
  const auto& [left, right, out] = std::tie(product.left, product.right, product.out);
  return rows * depth * (columns / 2 + dots) / static_cast<double>(lanes) + rows * dots * 5 +
         rows * depth * cycles_to_move(left.column_stride, left.row_stride) / 2 +
         depth * columns * cycles_to_move(right.column_stride, right.row_stride) +
         rows * columns * cycles_to_move(out.column_stride, out.row_stride);
}

// The size of each of at most `parts` parts of `size`, as a multiple of `unit`.
int64_t part_size(int64_t size, int64_t parts, int64_t unit) {
  return std::max(round_up(divide_up(size, parts), unit), unit);
}

template <typename T>
void fit_to_cache(const Product<T>& product, const ProductKernels<T>& kernels, Blocking& blocking) {
  const int64_t elements = kBlockBytes / sizeof(T);
  const int64_t columns = blocking.vector_columns;
  const int64_t deepest =
      columns == 0 ? kDeepestDots : std::clamp(elements / columns, kShallowestBlock, kDeepestBlock);
  const int64_t depth_blocks = std::max<int64_t>(divide_up(product.depth, deepest), 1);
  blocking.block_depth = part_size(product.depth, depth_blocks, kernels.lanes);
  const int64_t widest = std::min(elements / blocking.block_depth, kWidestBlock);
  blocking.column_blocks = std::max<int64_t>(divide_up(columns, widest), 1);
  // Sums that wait for the next block of the depth share the cache too.
  if (depth_blocks > 1)
    blocking.row_blocks = divide_up(product.rows * std::min(columns + 1, widest), elements);
}

// Splits the longer side, so that what every thread must read is the smaller operand.
template <typename T>
void share_among_threads(const Product<T>& product, const ProductKernels<T>& kernels, int64_t count,
                         int64_t threads, Blocking& blocking) {
  // Each block of rows packs a deep product's right operand anew, so there should be few of them.
  const bool repacks = product.depth > blocking.block_depth && !reads_right_in_place(product);
  const int64_t tasks = divide_up(blocking.jobs, count);
  const int64_t panels = divide_up(blocking.vector_columns, kernels.panel_columns);
  if (tasks > 1 && product.columns >= product.rows) {
    const int64_t even = round_up(std::max(blocking.column_blocks, tasks), threads);
    blocking.column_blocks = std::max(blocking.column_blocks, std::min(even, panels));
  }
  int64_t& row_blocks = blocking.row_blocks;
  row_blocks = std::max(
      row_blocks, divide_up(repacks ? std::min(tasks, threads) : tasks, blocking.column_blocks));
  if (tasks > blocking.column_blocks && (count * blocking.column_blocks) % threads != 0) {
    row_blocks = round_up(row_blocks, threads);
  }
}

// Elements far apart, or rows a whole number of pages apart, crowd into few sets of the cache.
template <typename T>
void choose_copy_of_left(const Product<T>& product, const ProductKernels<T>& kernels,
                         Blocking& blocking) {
  constexpr int64_t kFarApart = 128;
  constexpr int64_t kPage = kPageBytes / sizeof(T);
  constexpr int64_t kLine = kLineBytes / sizeof(T);
  constexpr int64_t kPanelsToRepay = 12;
  const Matrix<const T>& left = product.left;
  if (left.column_stride >= kFarApart && product.rows > 1) {
    blocking.copy_row_stride = 1;
    blocking.copy_column_stride = kStripRows;
  } else if (left.column_stride == 1 && left.row_stride % kPage == 0 &&
             product.rows > kMostRowsUnpacked &&
             blocking.block_columns >= kPanelsToRepay * kernels.panel_columns) {
    blocking.copy_row_stride = round_up(blocking.block_depth, kLine) | kLine;
    blocking.copy_column_stride = 1;
  }
}

template <typename T>
Blocking choose_blocking(const Product<T>& model, int64_t count, int64_t threads,
                         bool may_transpose) {
  const ProductKernels<T>& kernels = active_product_kernels<T>();
  Blocking blocking;
  double cycles = estimate_cycles(model, kernels.lanes);
  if (may_transpose) {
    const double other = estimate_cycles(model.transposed(), kernels.lanes);
    blocking.transposes = other < cycles;
    cycles = std::min(cycles, other);
  }
  const Product<T> product = blocking.transposes ? model.transposed() : model;
  blocking.dot_columns = count_dot_columns(product, kernels.lanes);
  blocking.vector_columns = product.columns - blocking.dot_columns;
  fit_to_cache(product, kernels, blocking);

  const double worthwhile = cycles * static_cast<double>(count) / kLeastCyclesPerJob;
  if (threads > 1 && worthwhile >= 2) {
    // More jobs than threads even out their speeds, but only long jobs repay the extra hand-overs.
    const bool is_long = worthwhile > static_cast<double>(8 * kJobsPerThread * threads);
    blocking.jobs =
        is_long ? kJobsPerThread * threads : std::min(threads, static_cast<int64_t>(worthwhile));
    share_among_threads(product, kernels, count, threads, blocking);
  }

  const int64_t columns = blocking.vector_columns;
  const bool is_wide = columns > 2 * blocking.column_blocks * kernels.panel_columns;
  blocking.block_columns =
      part_size(columns, blocking.column_blocks, is_wide ? kernels.panel_columns : kernels.lanes);
  blocking.column_blocks = std::max<int64_t>(divide_up(columns, blocking.block_columns), 1);
  blocking.block_rows = part_size(product.rows, blocking.row_blocks, product.rows >= 128 ? 16 : 4);
  blocking.row_blocks = divide_up(product.rows, blocking.block_rows);
  choose_copy_of_left(product, kernels, blocking);
  return blocking;
}

// Where the parts of a thread's working memory begin, in elements.
struct Workspace {
  Workspace(const Blocking& blocking, int64_t depth, int64_t lanes)
      : dots(blocking.vector_columns == 0 ? 0 : blocking.block_depth * blocking.block_columns),
        left(dots + blocking.block_depth * blocking.dot_columns),
        sums(left + std::max(blocking.copy_row_stride * kStripRows,
                             blocking.copy_column_stride * blocking.block_depth)),
        sums_stride(blocking.block_columns + lanes),
        size(sums + sums_stride * (depth > blocking.block_depth
                                       ? blocking.block_rows
                                       : std::min(blocking.block_rows, kStripRows))) {}

  int64_t dots;  // The packed panels come before these.
  int64_t left;
  int64_t sums;
  int64_t sums_stride;
  int64_t size;
};

// Copies columns [first, first + count) of some rows to their places on `grid`.
template <typename T>
void store_on_grid(const ProductKernels<T>& kernels, const ColumnGrid& grid, Matrix<const T> from,
                   int64_t rows, int64_t first, int64_t count, Matrix<T> out) {
  const int64_t pitch = grid.pitch[1];
  int64_t z = first == 0 ? 0 : first / grid.pitch[0];
  int64_t y = first == 0 ? 0 : first % grid.pitch[0] / pitch;
  // Each turn takes lines from (z, y) on; `start` is where the first begins in `from`.
  for (int64_t start = z * grid.pitch[0] + y * pitch - first; start < count;
       start = z * grid.pitch[0] + y * pitch - first) {
    if (y >= grid.size[1]) {
      ++z;
      y = 0;
      continue;
    }
    const int64_t x = std::max<int64_t>(-start, 0);
    const int64_t width = std::min(grid.size[2], count - start) - x;
    T* to = out.data + z * grid.stride[0] + y * grid.stride[1] + x * grid.stride[2];
    int64_t lines = 1;
    if (rows == 1 && width == grid.size[2]) {
      while (y + lines < grid.size[1] && start + lines * pitch + width <= count) ++lines;
      kernels.copy({from.at(0, start), pitch}, lines, width, {to, grid.stride[1], grid.stride[2]});
    } else if (width > 0) {
      kernels.copy(from.from(0, start + x), rows, width, {to, out.row_stride, grid.stride[2]});
    }
    y += lines;
  }
}

}  // namespace

// One thread's part in one run. It lives at the start of that thread's working memory, and
// remembers what it has located and packed from one job to the next.
template <typename T>
class alignas(64) Multiplier<T>::Worker {
 public:
  Worker(const Multiplier& multiplier, int thread)
      : kernels_(active_product_kernels<T>()),
        blocking_(multiplier.blocking_),
        grid_(multiplier.grid_),
        thread_(thread) {}

  // Tasks are ordered by product, then by block of columns, then by block of rows.
  void run(int64_t begin, int64_t end, Locate locate) {
    int64_t row_block = begin % blocking_.row_blocks;
    int64_t column_block = begin / blocking_.row_blocks % blocking_.column_blocks;
    int64_t index = begin / blocking_.row_blocks / blocking_.column_blocks;
    for (int64_t task = begin; task < end && (task == begin || !is_interrupted()); ++task) {
      if (index != index_) {
        product_ = locate(index, thread_);
        if (blocking_.transposes) product_ = product_.transposed();
        index_ = index;
        packed_column_ = -1;
      }
      run_task(row_block * blocking_.block_rows, column_block * blocking_.block_columns);
      if (++row_block < blocking_.row_blocks) continue;
      row_block = 0;
      if (++column_block < blocking_.column_blocks) continue;
      column_block = 0;
      ++index;
    }
  }

 private:
  // Some columns of the product, over some of its depth.
  struct Block {
    int64_t column;
    int64_t vector_columns;
    int64_t dot_columns;
    int64_t padded_columns;  // The vector columns, rounded up to whole vectors.
    bool packed;
    int64_t k = 0;
    int64_t depth = 0;
  };

  T* memory() { return reinterpret_cast<T*>(this + 1); }

  Block block_at(int64_t column) const {
    const int64_t rest = blocking_.vector_columns - column;
    const int64_t columns = std::min(blocking_.block_columns, rest);
    const int64_t padded = (columns + kernels_.lanes - 1) & -kernels_.lanes;
    const bool can_read = padded == columns || product_.right_rows != nullptr;
    return {column, columns, columns == rest ? blocking_.dot_columns : 0, padded,
            !(can_read && reads_right_in_place(product_))};
  }

  void run_task(int64_t first_row, int64_t column) {
    const Workspace workspace(blocking_, product_.depth, kernels_.lanes);
    const int64_t end_row = std::min(first_row + blocking_.block_rows, product_.rows);
    const bool is_deep = product_.depth > blocking_.block_depth;
    Block block = block_at(column);
    // Tiles store whole contiguous vectors. Any other output gets its sums by a copy.
    const bool is_direct = grid_ == nullptr && block.padded_columns == block.vector_columns &&
                           (product_.out.column_stride == 1 || block.vector_columns == 0);
    const Matrix<T> buffer = {memory() + workspace.sums, workspace.sums_stride};
    do {
      block.depth = std::min(blocking_.block_depth, product_.depth - block.k);
      if (is_deep || packed_column_ != column) pack(block, memory() + workspace.dots);
      packed_column_ = column;
      for (int64_t row = first_row; row < end_row; row += kStripRows) {
        const int64_t rows = std::min(kStripRows, end_row - row);
        const Matrix<T> sums = is_direct ? product_.out.from(row, column)
                                         : buffer.from(is_deep ? row - first_row : 0, 0);
        multiply_strip(block, row, rows, workspace, sums);
        if (!is_direct && block.k + block.depth == product_.depth) store(block, row, rows, sums);
      }
      block.k += block.depth;
    } while (block.k < product_.depth && !is_interrupted());
  }

  void pack(const Block& block, T* dots) {
    const Matrix<const T>& right = product_.right;
    if (block.packed) {
      kernels_.pack(right.from(block.k, block.column), block.depth, block.vector_columns, memory());
    }
    if (block.dot_columns == 0) return;
    const Matrix<T> to = {dots, 1, blocking_.block_depth};
    if (product_.right_rows != nullptr) {
      for (int64_t k = 0; k < block.depth; ++k) {
        const T* from = right.data + product_.right_rows[block.k + k] + blocking_.vector_columns;
        for (int64_t c = 0; c < block.dot_columns; ++c) *to.at(k, c) = from[c];
      }
    } else {
      kernels_.copy(right.from(block.k, blocking_.vector_columns).transposed(), block.dot_columns,
                    block.depth, to.transposed());
    }
  }

  void multiply_strip(const Block& block, int64_t row, int64_t rows, const Workspace& workspace,
                      Matrix<T> sums) {
    Product<T> strip = {rows, block.padded_columns, block.depth, product_.left.from(row, block.k),
                        {},   sums.as_const(),      sums};
    if (blocking_.copy_row_stride != 0) {
      const Matrix<T> copy = {memory() + workspace.left, blocking_.copy_row_stride,
                              blocking_.copy_column_stride};
      kernels_.copy(strip.left, rows, block.depth, copy);
      strip.left = copy.as_const();
    }
    if (block.k == 0) {
      const Matrix<const T> addend = product_.addend.from(row, block.column);
      if (addend.column_stride == 0 || block.vector_columns == 0 ||
          (addend.column_stride == 1 && block.padded_columns == block.vector_columns)) {
        strip.addend = addend;
      } else {
        kernels_.copy(addend, rows, block.vector_columns + block.dot_columns, sums);
      }
    }
    if (block.packed) {
      strip.right.data = memory();
      kernels_.multiply_packed(strip);
    } else {
      const bool is_listed = product_.right_rows != nullptr;
      strip.right = product_.right.from(is_listed ? 0 : block.k, block.column);
      strip.right_rows = is_listed ? product_.right_rows + block.k : nullptr;
      kernels_.multiply(strip);
    }
    if (block.dot_columns == 0) return;
    kernels_.multiply_by_dots({rows,
                               block.dot_columns,
                               block.depth,
                               strip.left,
                               {memory() + workspace.dots, 1, blocking_.block_depth},
                               strip.addend.from(0, block.vector_columns),
                               sums.from(0, block.vector_columns)});
  }

  void store(const Block& block, int64_t row, int64_t rows, Matrix<T> sums) const {
    const int64_t columns = block.vector_columns + block.dot_columns;
    if (grid_ == nullptr) {
      kernels_.copy(sums.as_const(), rows, columns, product_.out.from(row, block.column));
    } else {
      store_on_grid(kernels_, *grid_, sums.as_const(), rows, block.column, columns,
                    product_.out.from(row, 0));
    }
  }

  const ProductKernels<T>& kernels_;
  const Blocking blocking_;
  const ColumnGrid* const grid_;
  const int thread_;
  Product<T> product_;
  int64_t index_ = -1;
  int64_t packed_column_ = -1;
};

template <typename T>
absl::StatusOr<Multiplier<T>> Multiplier<T>::create(ThreadPool* pool, const Product<T>& model,
                                                    int64_t count, const ColumnGrid* grid) {
  const bool may_transpose = grid == nullptr && model.right_rows == nullptr;
  const Blocking blocking = choose_blocking(model, count, thread_count(pool), may_transpose);
  if (blocking.jobs == 1) pool = nullptr;
  const Workspace workspace(blocking, model.depth, active_product_kernels<T>().lanes);
  SCONCE_ASSIGN_OR_RETURN(
      Scratch scratch,
      Scratch::allocate(sizeof(Worker) + workspace.size * sizeof(T), thread_count(pool)));
  return Multiplier(pool, count, grid, blocking, std::move(scratch));
}

template <typename T>
void Multiplier<T>::run(Locate locate) const {
  for (int thread = 0; thread < thread_count(pool_); ++thread) {
    new (scratch_.slice<Worker>(thread)) Worker(*this, thread);
  }
  const int64_t tasks = count_ * blocking_.column_blocks * blocking_.row_blocks;
  // A few tasks are handed out one by one, since runs of them would differ too much in length.
  const int64_t jobs = blocking_.jobs > 1 && tasks < 8 * blocking_.jobs ? tasks : blocking_.jobs;
  run_tasks(pool_, jobs, [&](int64_t job, int thread) {
    scratch_.slice<Worker>(thread)->run(tasks * job / jobs, tasks * (job + 1) / jobs, locate);
  });
}

template class Multiplier<float>;
template class Multiplier<double>;
template class Multiplier<uint64_t>;

}  // namespace sconce::cpu
