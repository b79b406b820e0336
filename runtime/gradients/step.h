// One node's turn in a backward pass: what a gradient rule reads, and where it puts its results.
// Rules compute with primitives, so they run on any device and can be differentiated in turn.
// Internal.
//
// The gradient of a complex z is dL/d(re z) + i dL/d(im z), as in PyTorch.
#ifndef SCONCE_RUNTIME_GRADIENTS_STEP_H_
#define SCONCE_RUNTIME_GRADIENTS_STEP_H_

#include "absl/functional/function_ref.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/gradients/node.h"

namespace sconce::gradients {

using prim::Expr;

// The gradient of one edge, as far as it has been added up.
struct Sum {
  Tensor total;  // Undefined for zero.
  // The edge is an expanded view whose own gradient nobody asks for, so `total` has a size of 1
  // where it repeats, and holds the sum along there.
  bool is_folded = false;
};

class Step {
 public:
  // `sums` has one for each input, which is null unless its gradient is wanted.
  Step(Context& context, const Node& node, absl::Span<Tensor> gradients,
       absl::Span<Sum* const> sums)
      : context(context), node_(node), gradients_(gradients), sums_(sums) {}

  // Those of the outputs. At least one is defined, and none is empty.
  Tensors gradients() const { return gradients_; }
  const Tensor& gradient(int output = 0) const { return gradients_[output]; }
  Tensor take_gradient() { return std::move(gradients_[0]); }

  std::string_view operator_name() const { return node_.operator_name; }
  bool wants(int input) const { return input < std::ssize(sums_) && sums_[input] != nullptr; }

  Ints selection_sizes() const { return node_.selection_sizes; }

  // All of these are for an input that is wanted.
  const Geometry& geometry(int input) const { return node_.inputs[input].geometry(); }
  Ints sizes(int input) const { return geometry(input).sizes; }
  bool is_folded(int input) const { return sums_[input]->is_folded; }
  bool has_sum(int input) const { return sums_[input]->total.defined(); }

  // The input's gradient so far, packed, to be added to in place. The input must not be folded.
  absl::StatusOr<Tensor> writable_sum(int input);

  // The same for any input: `add_to` gets a tensor of its shape to add to.
  absl::Status update(int input, absl::FunctionRef<absl::Status(const Tensor&)> add_to);

  // Each adds to the input's gradient if that is wanted, after summing over the dimensions that
  // the input was broadcast along, and converting to its dtype and device.
  absl::Status add(int input, absl::StatusOr<Tensor> gradient);
  // `spare`, if it is defined, has the formula's shape and may be overwritten.
  absl::Status add_formula(int input, const Expr& formula, Ints sizes, const Tensor& spare = {});

  Context& context;

 private:
  const Node& node_;
  absl::Span<Tensor> gradients_;
  absl::Span<Sum* const> sums_;
};

absl::Status accumulate(Context& context, Sum& sum, const Geometry& geometry, Tensor gradient);

// Undoes broadcasting from `sizes`.
absl::StatusOr<Tensor> sum_to(Context& context, Tensor x, Ints sizes);

// Whether `x` is dense and nothing else can see its elements, so that it may be overwritten.
bool is_exclusive(const Tensor& x);

// A new tensor in the layout of packed_strides(). An undefined `x` gives zeros.
absl::StatusOr<Tensor> packed_copy(Context& context, const Tensor& x, const Geometry& geometry);

// `x` itself unless it is complex.
absl::StatusOr<Tensor> conjugate(Context& context, const Tensor& x);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_STEP_H_
