// Values as TorchScript turns them into text.
#ifndef SCONCE_RUNTIME_OPS_LANGUAGE_TEXT_H_
#define SCONCE_RUNTIME_OPS_LANGUAGE_TEXT_H_

#include <string>

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

// What str() gives, which has the elements of each tensor as libtorch prints them.
absl::StatusOr<std::string> text_of(Context& context, const Value& value);

// `line` is the width at which a matrix is cut into ranges of columns. `dense` may be undefined,
// but must otherwise hold the elements of `x`, which then may have a compressed layout.
absl::StatusOr<std::string> tensor_text(Context& context, const Tensor& x, const Tensor& dense,
                                        int64_t line);

// The float32 values of a quantized tensor, and any other tensor as it is.
absl::StatusOr<Tensor> real_values(Context& context, const Tensor& x);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LANGUAGE_TEXT_H_
