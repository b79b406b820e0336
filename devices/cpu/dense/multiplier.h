// Cuts matrix products into blocks that fit the cache, and shares those among threads.
#ifndef SCONCE_DEVICES_CPU_DENSE_MULTIPLIER_H_
#define SCONCE_DEVICES_CPU_DENSE_MULTIPLIER_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/cpu/dense/matrix.h"
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {

// Spreads a product's columns over three dimensions of its output. Column z * pitch[0] +
// y * pitch[1] + x goes to offset z * stride[0] + y * stride[1] + x * stride[2] of its row, and is
// dropped unless (z, y, x) is within `size`.
struct ColumnGrid {
  int64_t size[3];
  int64_t pitch[2];
  int64_t stride[3];
};

// How products of one shape are cut up. A task is a block of rows by a block of columns.
struct Blocking {
  bool transposes = false;  // The rest describes the transposed product.
  // The strides of a copy that is made of each strip of `left`, or else 0.
  int64_t copy_row_stride = 0;
  int64_t copy_column_stride = 0;
  int64_t dot_columns = 0;     // The last few, which do not fill a vector.
  int64_t vector_columns = 0;  // The others.
  int64_t block_depth = 0;
  int64_t block_columns = 0;
  int64_t column_blocks = 1;
  int64_t block_rows = 0;
  int64_t row_blocks = 1;
  int64_t jobs = 1;  // Runs of tasks, for the thread pool.
};

// Computes `count` products that differ only in where their operands are. Weights are meant to be
// read where they lie, so nothing is packed beyond the block that a thread is working on.
template <typename T>
class Multiplier {
 public:
  // Called when a thread turns to a product, so it may prepare operands in that thread's memory.
  using Locate = absl::FunctionRef<Product<T>(int64_t index, int thread)>;

  // `model` gives the sizes, none of them 0 except the depth, and the strides. `grid`, if there is
  // one, replaces the output's column stride and must outlive the result.
  static absl::StatusOr<Multiplier> create(ThreadPool* pool, const Product<T>& model, int64_t count,
                                           const ColumnGrid* grid = nullptr);

  void run(Locate locate) const;

 private:
  class Worker;

  Multiplier(ThreadPool* pool, int64_t count, const ColumnGrid* grid, const Blocking& blocking,
             Scratch scratch)
      : pool_(pool),
        count_(count),
        grid_(grid),
        blocking_(blocking),
        scratch_(std::move(scratch)) {}

  ThreadPool* pool_;
  int64_t count_;
  const ColumnGrid* grid_;
  Blocking blocking_;
  Scratch scratch_;
};

template <typename T>
absl::Status multiply(ThreadPool* pool, const Product<T>& model, int64_t count,
                      typename Multiplier<T>::Locate locate) {
  const absl::StatusOr<Multiplier<T>> multiplier = Multiplier<T>::create(pool, model, count);
  if (multiplier.ok()) multiplier->run(locate);
  return multiplier.status();
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_DENSE_MULTIPLIER_H_
