// Runs the gradient rules from some outputs back to some inputs. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_BACKWARD_PASS_H_
#define SCONCE_RUNTIME_GRADIENTS_BACKWARD_PASS_H_

#include <optional>
#include <vector>

#include "sconce/runtime/gradients/node.h"

namespace sconce::gradients {

// As in runtime/gradients.h. The context of each function must have a tape.
struct Request {
  Tensors outputs;
  Tensors grad_outputs;
  std::optional<bool> retain_graph;
  bool create_graph = false;
  bool allow_unused = false;
};

absl::StatusOr<std::vector<Tensor>> differentiate(Context& context, const Request& request,
                                                  Tensors inputs);

// Adds to the `.grad` of every tensor that keeps one. A failure adds to none.
absl::Status accumulate_gradients(Context& context, const Request& request);

// Those of the call that computed one of `outputs`, or null.
std::shared_ptr<const Resources> resources_of(Tensors outputs);

// Whether it is a weight that was saved as requiring gradients, and has not been asked for them.
bool is_dormant(const Tensor& tensor);
absl::Status dormant_error(const Tensor& tensor);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_BACKWARD_PASS_H_
