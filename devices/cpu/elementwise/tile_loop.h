#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_LOOP_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_LOOP_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {

// Walks an output, and inputs that broadcast to it, a tile at a time in the order of the output's
// memory. Two dimensions in a tile keep short runs cheap and let a transpose stay in the cache.
class TileLoop {
 public:
  // Gets the output's tile and then each input's.
  using Body = absl::FunctionRef<void(const Tile* tiles, TileSize size)>;

  TileLoop(const Tensor& output, Tensors inputs);

  // Operand 0 is the output, and the inputs follow.
  int64_t column_step(int operand) const { return axes_[0].strides[operand]; }

  int64_t row_step(int operand) const { return axes_[1].strides[operand]; }
  TileSize plane() const { return {axes_[1].size, axes_[0].size}; }

  // Whether rows are so short, or planes so small, that each plane is best taken as one long row.
  // Only then can a tile have several planes. It then has whole rows, or a part of one.
  bool has_small_planes() const { return has_small_planes_; }

  // Whether an input is contiguous along another axis than the output.
  bool transposes() const { return transposes_; }

  // Visits tiles of at most `capacity` elements, giving a thread no fewer than `grain` elements.
  void run(ThreadPool* threads, int64_t capacity, int64_t grain, Body body) const;

 private:
  static constexpr int kMaxOperands = 1 + prim::Elementwise::kMaxInputs;

  struct Axis {
    int64_t size;
    int64_t strides[kMaxOperands];
  };

  void add_axis(const Tensor& output, Tensors inputs, int64_t dim);
  void merge_axes();
  void choose_row_axis();
  TileSize tile_size(int64_t capacity) const;
  void visit(const int64_t* start, TileSize size, Body body) const;
  void visit_range(TileSize tile, int64_t begin, int64_t end, Body body) const;

  Axis axes_[kMaxRank];  // Columns, rows, planes and the rest from the inside out.
  int rank_ = 0;
  int operands_;
  bool transposes_ = false;
  bool has_small_planes_;
  char* data_[kMaxOperands];
  int64_t element_sizes_[kMaxOperands];
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_TILE_LOOP_H_
