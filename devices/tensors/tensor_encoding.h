// Tensors whose storage does not hold their values as they are: quantized, sparse, and those that
// a file flags as conjugated or negated. Internal.
#ifndef SCONCE_DEVICES_TENSORS_TENSOR_ENCODING_H_
#define SCONCE_DEVICES_TENSORS_TENSOR_ENCODING_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sconce/devices/tensor.h"

namespace sconce {
namespace internal {

struct Encoding final : RefCounted {
  // Quantized: value = (integer - zero_point) * scale. With `axis` at 0 or above there is one pair
  // for each index along it, and `parts` is {scales, zero points}.
  double scale = 1;
  int64_t zero_point = 0;
  int64_t axis = -1;

  // Sparse: `parts` is {indices, values} for COO, else {compressed indices, plain indices, values}.
  // The sparse tensor's own storage is its values' storage, and its strides are all 0.
  bool is_coalesced = false;

  // Still to be applied to the stored values. Placing a tensor does that, so operators see neither.
  bool conjugate = false;
  bool negate = false;

  std::vector<Tensor> parts;
};

}  // namespace internal

using internal::Encoding;

// Null for a plain tensor.
const Encoding* encoding_of(const Tensor& tensor);

// A new tensor that views what `tensor` views, in the same way. It shares the encoding, and has
// the same mark but no history.
Tensor alias_of(const Tensor& tensor);

// Makes `tensor`, and so every reference to it, view what `other` views.
void rebind(const Tensor& tensor, const Tensor& other);

// An alias of `stored`, a strided tensor, with `encoding`. Checks the parts of a quantized one.
absl::StatusOr<Tensor> with_encoding(const Tensor& stored, const Encoding& encoding);

// Checks the ranks, sizes and dtypes of `parts`. Whoever reads the indices checks their values.
absl::StatusOr<Tensor> make_sparse(Layout layout, Ints sizes, std::vector<Tensor> parts,
                                   bool is_coalesced);

// An alias of `tensor` in which each storage, its parts' too, is what `replace` returns for it: one
// of the same size. Returns `tensor` itself if none changes.
Tensor replace_storages(const Tensor& tensor,
                        absl::FunctionRef<Ref<Storage>(const Ref<Storage>&)> replace);

}  // namespace sconce

#endif  // SCONCE_DEVICES_TENSORS_TENSOR_ENCODING_H_
