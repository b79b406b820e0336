// Fused primitives spelled out in simpler ones, to be differentiated through those. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_DECOMPOSITIONS_H_
#define SCONCE_RUNTIME_GRADIENTS_DECOMPOSITIONS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "sconce/devices/context.h"

namespace sconce::gradients {

// Each gives the outputs of `launch` from its parameters and inputs. They may be of a wider dtype,
// and have another shape with as many elements.
using Outputs = absl::StatusOr<std::vector<Tensor>>;

Outputs spell_out_normalize(Context& context, const Launch& launch);
Outputs spell_out_attention(Context& context, const Launch& launch);
Outputs spell_out_recurrent(Context& context, const Launch& launch);
Outputs spell_out_grid_sample(Context& context, const Launch& launch);  // In grid_sample.cc.

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_DECOMPOSITIONS_H_
