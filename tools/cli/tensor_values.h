// Tensors to and from nested lists of numbers.
#ifndef SCONCE_TOOLS_CLI_TENSOR_VALUES_H_
#define SCONCE_TOOLS_CLI_TENSOR_VALUES_H_

#include <optional>

#include "sconce/ir/value.h"

namespace sconce::cli {

// As torch.tensor does it: without a dtype, floats give float32 and ints int64.
absl::StatusOr<Tensor> tensor_from_values(const Value& nested, std::optional<DType> dtype);

// From the "dtype", "values" and optional "shape" that to_json writes.
absl::StatusOr<Tensor> tensor_from_fields(const Value& fields);

// A contiguous CPU tensor with the values that `tensor` stands for, if it is sparse or quantized
// too.
absl::StatusOr<Tensor> plain_tensor(const Tensor& tensor);

// Of a plain_tensor, in row-major order.
Scalar element_at(const Tensor& plain, int64_t index);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_TENSOR_VALUES_H_
