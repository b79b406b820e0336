// PyTorch's rules for the dtype of a result.
#ifndef SCONCE_DEVICES_PRIM_PROMOTION_H_
#define SCONCE_DEVICES_PRIM_PROMOTION_H_

#include <optional>

#include "sconce/devices/tensor.h"

namespace sconce {

// The narrowest dtype that holds both.
DType promote_types(DType a, DType b);

// Whether a result may be stored without dropping to a lower kind (complex, float, integer, bool).
bool can_cast(DType from, DType to);

DType real_dtype(DType dtype);      // complex64 to float32; real dtypes stay.
DType complex_dtype(DType dtype);   // float64 to complex128; integers to complex64.
DType floating_dtype(DType dtype);  // Integers and bool to float32; the rest stay.
DType compute_dtype(DType dtype);   // 16-bit floats to float32; the rest stay.

// What a number becomes when it makes a tensor by itself: bool, int64, float32 or complex64.
DType default_dtype(Scalar value);

// The dtype for several operands. Tensors with dimensions outrank 0-dimensional ones, which outrank
// numbers; a lower rank counts only if it is of a higher kind.
class Promotion {
 public:
  Promotion& add(const Tensor& operand);
  Promotion& add(Scalar operand);
  DType result() const;

 private:
  std::optional<DType> by_rank_[3];
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_PRIM_PROMOTION_H_
