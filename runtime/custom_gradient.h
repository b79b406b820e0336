// Gives a gradient to results that the application computed by itself.
#ifndef SCONCE_RUNTIME_CUSTOM_GRADIENT_H_
#define SCONCE_RUNTIME_CUSTOM_GRADIENT_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/devices/tensor.h"

namespace sconce {

// From the gradient of each output, which is undefined for zero, to that of each input, which may
// be too. `outputs` are the results, with their history. Gradient mode is on if the pass is
// recorded.
using BackwardFunction = std::function<absl::StatusOr<std::vector<Tensor>>(
    absl::Span<const Tensor> gradients, absl::Span<const Tensor> outputs)>;

// Returns aliases of `outputs` that derive from `inputs` through `backward`. A registered operator
// that returns them has that gradient inside a model too. If gradient mode is off, or no input has
// a history, it returns `outputs`. `backward` must not hold the results, or they would never be
// freed.
std::vector<Tensor> with_gradient(absl::Span<const Tensor> outputs, absl::Span<const Tensor> inputs,
                                  BackwardFunction backward);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_CUSTOM_GRADIENT_H_
