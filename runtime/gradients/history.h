// Ties tensors to nodes, through views and changes in place. Internal.
//
// A write through any view gives its base a new node. The base's other views notice when they are
// next used, and become views of that.
#ifndef SCONCE_RUNTIME_GRADIENTS_HISTORY_H_
#define SCONCE_RUNTIME_GRADIENTS_HISTORY_H_

#include "sconce/runtime/gradients/node.h"

namespace sconce::gradients {

// The tensor's present value. Null unless it is tracked and has a dtype with gradients.
Edge edge_of(const Tensor& tensor);

// Makes `view` a tracked view of `viewed`. Returns its node, or null if it has none.
Node* derive_view(const Tensor& view, const Tensor& viewed);

// Refuses a tracked write into a leaf, or into a view whose base would not learn of it.
absl::Status check_writable(const Tensor& tensor);

// `tensor` has been overwritten with `value`, which is null if that is not tracked.
absl::Status assign(const Tensor& tensor, Edge value);

// An alias of `values` whose gradient is that of `edge`. The two have one shape.
Tensor attached(const Tensor& values, Edge edge);

// The same through a new node, so that its gradient counts only what is computed from it.
Tensor branch_of(const Tensor& values, Edge edge);

// The tensor's `.grad`, or null if it has never had a place for one.
Tensor* kept_gradient(const Tensor& tensor);
Tensor gradient_so_far(const Tensor& tensor);  // Undefined if there is none.
absl::Status keep_gradient(const Tensor& tensor);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_HISTORY_H_
