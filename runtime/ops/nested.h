// Nested tensors, whose items differ in size. Here one is the padded batch, with an encoding whose
// one part tells which positions are padding. That has as many leading dimensions as it needs.
#ifndef SCONCE_RUNTIME_OPS_NESTED_H_
#define SCONCE_RUNTIME_OPS_NESTED_H_

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::ops {

inline bool is_nested(const Tensor& x) {
  const Encoding* encoding = encoding_of(x);
  return encoding != nullptr && !x.is_sparse() && encoding->parts.size() == 1;
}

// These two take a nested tensor.
inline const Tensor& padding_of(const Tensor& x) { return encoding_of(x)->parts[0]; }

inline Tensor padded_values(const Tensor& x) {
  Tensor values = alias_of(x);
  values.impl()->encoding = {};
  return values;
}

// Gives `values` itself if `is_padding` is undefined.
inline absl::StatusOr<Tensor> nest(const Tensor& values, const Tensor& is_padding) {
  if (!is_padding.defined()) return values;
  if (is_tracked(values)) return unimplemented("there is no gradient rule for nested tensors");
  SCONCE_REQUIRE(values.dim() >= is_padding.dim() &&
                     values.sizes().first(is_padding.dim()) == is_padding.sizes(),
                 "the nested tensor would become ", values, ", and lose the sizes of its items");
  Encoding encoding;
  encoding.parts = {is_padding};
  return with_encoding(values, encoding);
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_NESTED_H_
