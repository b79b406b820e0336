// How a node's work divides into rows that have nothing to do with each other.
#ifndef SCONCE_DEVICES_CPU_PLAN_ROW_SPLIT_H_
#define SCONCE_DEVICES_CPU_PLAN_ROW_SPLIT_H_

#include <optional>

#include "sconce/devices/cpu/plan/layer_chain.h"

namespace sconce::cpu::plan {

struct RowSplit {
  static constexpr int64_t kWhole = -1;  // Every row needs all of the operand.

  // For each of the node's views, the dimension that is divided. Its size is a multiple of `rows`.
  Shape input_dims;
  Shape output_dims;  // Only a table that is added to can be whole.
  int64_t rows = 0;
};

// Nothing if there is no such division, or it would not pay.
std::optional<RowSplit> split_by_rows(const Node& node);

// The bytes from a view's first row to where one after its last would be.
int64_t extent_along(const View& view, int64_t dim);

// Whether the view starts within its first row, and no row reaches into the next.
bool keeps_rows_apart(const View& view, int64_t dim);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_ROW_SPLIT_H_
