// Compares results with known answers. Each function describes the first difference that it finds.
#ifndef SCONCE_TESTS_SUPPORT_COMPARE_H_
#define SCONCE_TESTS_SUPPORT_COMPARE_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "sconce/ir/value.h"

namespace sconce::test {

struct Comparison {
  // A floating element passes if |got - want| <= tolerance * (|want| + rms(want)). The default
  // suits its dtype. For a quantized tensor this counts integer steps, and the default is none.
  std::optional<double> tolerance;
  bool values = true;  // Those of tensors, which may be on any device. Meta has none to compare.
  bool strides = false;
};

absl::Status compare_tensors(const Tensor& got, const Tensor& want, const Comparison& how = {});
absl::Status compare_values(const Value& got, const Value& want, const Comparison& how = {});

// The tensors in `value` and in its lists, tuples and dicts' values, in order.
std::vector<Tensor> tensors_in(const Value& value);

}  // namespace sconce::test

#endif  // SCONCE_TESTS_SUPPORT_COMPARE_H_
