// Adds up rows of a table on the CPU in one pass, without a copy of each row.
#ifndef SCONCE_RUNTIME_OPS_INDEXING_ROW_SUMS_H_
#define SCONCE_RUNTIME_OPS_INDEXING_ROW_SUMS_H_

#include "sconce/runtime/ops/indexing/segments.h"

namespace sconce::ops {

// Rows of float32 or float64, or of uint8 with a float32 scale and zero point for each.
struct RowTable {
  Tensor elements;
  Tensor scales;
  Tensor zero_points;
};

// Whether sum_rows_in_place takes these. It gives no gradients.
bool can_sum_rows_in_place(const RowTable& table, const Terms& terms);

struct SummedRows {
  Tensor sums;    // What sum_scaled_rows gives, in float32 for uint8.
  Tensor counts;  // Of the terms in each.
};

absl::StatusOr<SummedRows> sum_rows_in_place(Context& context, const RowTable& table,
                                             const Terms& terms, int64_t count);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_INDEXING_ROW_SUMS_H_
