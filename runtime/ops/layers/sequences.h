// Packed sequences. Their rows are the first step of every sequence, longest first, then the second
// step of those that have one, and so on; `batch_sizes` counts the rows of each step.
#ifndef SCONCE_RUNTIME_OPS_LAYERS_SEQUENCES_H_
#define SCONCE_RUNTIME_OPS_LAYERS_SEQUENCES_H_

#include <cstdint>
#include <vector>

#include "sconce/devices/context.h"

namespace sconce::ops {

// Successive steps in which no sequence ends.
struct Stretch {
  int64_t first_step;
  int64_t steps;
  int64_t batch;
  int64_t first_row;
};

// At least one stretch. Checks that `batch_sizes` accounts for the rows of `data`.
absl::StatusOr<std::vector<Stretch>> read_stretches(Context& context, const Tensor& data,
                                                    const Tensor& batch_sizes);

// A view of the stretch's rows of `data`, as [steps, batch, ...].
absl::StatusOr<Tensor> rows_of(Context& context, const Tensor& data, const Stretch& stretch);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LAYERS_SEQUENCES_H_
