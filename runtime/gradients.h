// Reverse-mode gradients: mark a tensor, run a method, and differentiate what it returned.
//
//   sconce::require_gradient(positions);
//   Value energy = *module.forward({positions});
//   Tensor slope = sconce::grad({energy.as_tensor()}, {positions})->front();
//
// Whatever derives from a marked tensor holds the history that its gradient needs, and nothing else
// records any. Threads may share marked tensors for calls and grad(). Marking, backward() and
// descend() change them, and so need them to themselves.
#ifndef SCONCE_RUNTIME_GRADIENTS_H_
#define SCONCE_RUNTIME_GRADIENTS_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/tensor.h"
#include "sconce/runtime/module.h"

namespace sconce {

// Marks `tensor`, or takes the mark off. Mark it after moving it to its device. Returns
// InvalidArgument unless it is strided and floating or complex, and for taking the mark off a
// tensor that derives from another: use detach().
absl::Status require_gradient(const Tensor& tensor, bool required = true);

// Marks, or unmarks, the parameters that were saved as requiring gradients, and returns them. Until
// then that flag starts no history.
Named<Tensor> require_parameter_gradients(const Module& module, bool required = true);

// The same elements, with no history and no mark.
Tensor detach(const Tensor& tensor);

// Whether `tensor` derives from no marked tensor but itself.
bool is_leaf(const Tensor& tensor);

struct GradientOptions {
  // What weighs the elements of each output, in its shape. An output with one real element needs
  // none, so the list may be empty or hold undefined tensors.
  std::vector<Tensor> grad_outputs;

  // Keeps the history for another pass. The default is `create_graph`.
  std::optional<bool> retain_graph;

  // Records the pass itself, so that the gradients can be differentiated.
  bool create_graph = false;

  // For grad(): an input that no output depends on gets an undefined tensor, not an error.
  bool allow_unused = false;
};

// The gradient of the weighted sum of `outputs` with respect to each of `inputs`, with that input's
// shape, dtype and device. It runs on the threads, and within the memory, of the module that
// computed the outputs.
//
// Returns FailedPrecondition if an input is not marked, if the outputs have no history or have used
// it up, or if a tensor that it needs has been changed since the call; Unimplemented, naming the
// operator and the primitive, if the gradient would pass through one that has no rule.
absl::StatusOr<std::vector<Tensor>> grad(absl::Span<const Tensor> outputs,
                                         absl::Span<const Tensor> inputs,
                                         const GradientOptions& options = {});

// The same for every marked tensor that the outputs derive from, adding to what gradient_of()
// gives.
absl::Status backward(absl::Span<const Tensor> outputs, const GradientOptions& options = {});

// What backward() has added up for `tensor`: PyTorch's `tensor.grad`. Undefined if nothing.
Tensor gradient_of(const Tensor& tensor);
void clear_gradient(const Tensor& tensor);

// Makes backward() keep the gradient of a tensor that derives from a marked one as well.
absl::Status retain_gradient(const Tensor& tensor);

// One step of gradient descent, in place and on any device: parameter -= rate * gradient.
absl::Status descend(const Tensor& parameter, const Tensor& gradient, double rate);

// Whether the calls that this thread starts record history. It is on by default, as in PyTorch, and
// a model can change it for the rest of its own call.
bool is_gradient_mode_on();
void set_gradient_mode(bool on);

// Sets this thread's mode while it lives: GradientMode(false) is PyTorch's no_grad.
class GradientMode {
 public:
  explicit GradientMode(bool on) : was_on_(is_gradient_mode_on()) { set_gradient_mode(on); }
  GradientMode(const GradientMode&) = delete;
  GradientMode& operator=(const GradientMode&) = delete;
  ~GradientMode() { set_gradient_mode(was_on_); }

 private:
  bool was_on_;
};

}  // namespace sconce

#endif  // SCONCE_RUNTIME_GRADIENTS_H_
