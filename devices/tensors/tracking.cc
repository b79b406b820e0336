#include "sconce/devices/tensors/tracking.h"

#include "sconce/devices/status.h"

namespace sconce {

absl::Status mark_leaf(const Tensor& tensor, bool is_marked) {
  SCONCE_REQUIRE(tensor.defined(), "an undefined tensor has no gradient");
  internal::TensorImpl& impl = *tensor.impl();
  if (!is_marked) {
    SCONCE_REQUIRE(impl.tracking == Tracking::kLeaf || !is_tracked(tensor), tensor,
                   " derives from a tensor that requires gradients, so it does too. Use detach");
    if (impl.tracking == Tracking::kLeaf) detach_in_place(tensor);
    impl.requires_grad = false;
    return absl::OkStatus();
  }
  SCONCE_REQUIRE(is_floating(tensor.dtype()) || is_complex(tensor.dtype()),
                 "only floating and complex tensors can require gradients, not ", tensor);
  if (is_tracked(tensor)) return absl::OkStatus();
  detach_in_place(tensor);
  impl.requires_grad = true;
  // A sparse tensor keeps the flag for saving, and asking for its gradient is refused.
  if (!tensor.is_sparse()) impl.tracking = Tracking::kLeaf;
  return absl::OkStatus();
}

}  // namespace sconce
