// Which tensors carry a history for gradients, and whose elements a view shares. Internal.
#ifndef SCONCE_DEVICES_TENSORS_TRACKING_H_
#define SCONCE_DEVICES_TENSORS_TRACKING_H_

#include "sconce/devices/tensor.h"

namespace sconce {

using internal::Tracking;

// The tensor that this one is a view of, or else itself.
inline internal::TensorImpl& root_of(const Tensor& tensor) {
  internal::TensorImpl& impl = *tensor.impl();
  return impl.base && impl.base->storage == impl.storage ? *impl.base : impl;
}

// A view is tracked as soon as tracked values have been written to its base.
inline bool is_tracked(const Tensor& tensor) {
  return tensor.defined() &&
         (tensor.impl()->is_tracked() || root_of(tensor).tracking == Tracking::kDerived);
}

inline void set_base(const Tensor& view, const Tensor& viewed) {
  view.impl()->base = Ref(&root_of(viewed));
}

// Cuts the tensor off from its history and its base, and takes off its mark.
inline void detach_in_place(const Tensor& tensor) {
  internal::TensorImpl& impl = *tensor.impl();
  impl.requires_grad = false;
  impl.tracking = Tracking::kNone;
  impl.base = nullptr;
  impl.history = nullptr;
}

inline Tensor detached(const Tensor& tensor) {
  Tensor alias(make_ref<internal::TensorImpl>(*tensor.impl()));
  detach_in_place(alias);
  return alias;
}

// Starts a history here, or stops one that starts here. Returns InvalidArgument for a tensor that
// can have no gradient, and for stopping the history of one that derives from another.
absl::Status mark_leaf(const Tensor& tensor, bool is_marked);

}  // namespace sconce

#endif  // SCONCE_DEVICES_TENSORS_TRACKING_H_
