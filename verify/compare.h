// Compares results with known answers. Each function describes the first difference that it finds.
#ifndef SCONCE_VERIFY_COMPARE_H_
#define SCONCE_VERIFY_COMPARE_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "sconce/ir/value.h"

namespace sconce::verify {

// Shapes, dtypes, layouts, integers, strings and the order of keys must be equal.
struct Comparison {
  // A floating element passes if |got - want| <= tolerance * (|want| + rms(want)). The default
  // suits its dtype. For a quantized tensor this counts integer steps, and the default is none.
  std::optional<double> tolerance;
  bool values = true;  // Those of tensors, which may be on any device.
  bool strides = false;
  bool allows_meta = true;  // A tensor on meta, which has no values, stands for any.
  bool devices = true;      // Values that are devices. Where a tensor is never matters.
};

absl::Status compare_tensors(const Tensor& got, const Tensor& want, const Comparison& how = {});

// An enum's member equals its value, which is all that a checkpoint keeps of it.
absl::Status compare_values(const Value& got, const Value& want, const Comparison& how = {});

// Internal. The tensors in `value` and in its lists, tuples and dicts' values, in order.
std::vector<Tensor> tensors_in(const Value& value);

}  // namespace sconce::verify

#endif  // SCONCE_VERIFY_COMPARE_H_
