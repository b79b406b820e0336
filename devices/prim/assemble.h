// New tensors put together from the elements of others, by copies and gathers. Dimensions may be
// negative.
#ifndef SCONCE_DEVICES_PRIM_ASSEMBLE_H_
#define SCONCE_DEVICES_PRIM_ASSEMBLE_H_

#include <cstdint>

#include "sconce/devices/context.h"

namespace sconce::prim {

// Joins tensors of one device along `dim`, promoting their dtypes. As in PyTorch, a tensor of shape
// [0] fits anywhere, and the result is channels-last if every part is.
absl::StatusOr<Tensor> cat(Context& context, Tensors parts, int64_t dim);

// Joins tensors of one shape along a new dimension `dim`.
absl::StatusOr<Tensor> stack(Context& context, Tensors parts, int64_t dim);

// What lies beyond the ends of a b c.
enum class PadMode : uint8_t {
  kConstant,   // v v | a b c | v v
  kReflect,    // c b | a b c | b a
  kReplicate,  // a a | a b c | c c
  kCircular,   // b c | a b c | a b
};

// `padding` is PyTorch's: {before, after} for the last dimension, then for the one before it, and
// so on. A negative amount crops. The result is channels-last if `x` is.
absl::StatusOr<Tensor> pad(Context& context, const Tensor& x, Ints padding,
                           PadMode mode = PadMode::kConstant, Scalar value = 0);

// Reverses the order along each of `dims`. Always a new storage.
absl::StatusOr<Tensor> flip(Context& context, const Tensor& x, Ints dims);

// Moves the elements `shift` places along `dim`; those that pass the end come in at the start.
absl::StatusOr<Tensor> roll(Context& context, const Tensor& x, int64_t dim, int64_t shift);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_ASSEMBLE_H_
