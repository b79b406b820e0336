// The functions on tensors, and the arithmetic operators.
#ifndef SCONCE_RUNTIME_TORCH_FUNCTIONS_H_
#define SCONCE_RUNTIME_TORCH_FUNCTIONS_H_

#include "sconce/runtime/torch/containers.h"

namespace at {

using bridge::MaybeDType;
using bridge::MaybeGenerator;
using bridge::Tensors;
using bridge::ThreeTensors;
using bridge::TwoTensors;

#include <sconce-generated/functions.inc>  // From functions.bzl.

inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }
inline ScalarType promote_types(ScalarType a, ScalarType b) { return promoteTypes(a, b); }
inline Tensor fromDLPack(::DLManagedTensor* owned) {
  return Tensor(bridge::Handle::from(sconce_tensor_from_dlpack, owned));
}
inline ::DLManagedTensor* toDLPack(const Tensor& self) {
  ::DLManagedTensor* shared = nullptr;
  bridge::check(sconce_tensor_to_dlpack(self.handle().get(), &shared));
  return shared;
}
template <typename T>
Tensor cat(const List<T>& tensors, int64_t dim = 0) {
  return cat(tensors.vec(), dim);
}
template <typename T>
Tensor concat(const List<T>& tensors, int64_t dim = 0) {
  return concat(tensors.vec(), dim);
}
template <typename T>
Tensor concatenate(const List<T>& tensors, int64_t dim = 0) {
  return concatenate(tensors.vec(), dim);
}
template <typename T>
Tensor stack(const List<T>& tensors, int64_t dim = 0) {
  return stack(tensors.vec(), dim);
}

namespace Reduction {
enum Reduction : uint8_t { None, Mean, Sum };
}  // namespace Reduction

// With a number on the left, `mirrored` computes the result from that number `a` and the tensor
// `b`.
#define SCONCE_OPERATOR(symbol, method, mirrored)                                         \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return a.method(b); } \
  inline Tensor operator symbol(const Tensor& a, const Scalar& b) { return a.method(b); } \
  inline Tensor operator symbol(const Scalar& a, const Tensor& b) { return mirrored; }
SCONCE_OPERATOR(+, add, b.add(a))
SCONCE_OPERATOR(*, mul, b.mul(a))
SCONCE_OPERATOR(-, sub, b.new_full({}, a).sub(b))
SCONCE_OPERATOR(/, div, b.new_full({}, a).div(b))
SCONCE_OPERATOR(%, remainder, b.new_full({}, a).remainder(b))
SCONCE_OPERATOR(&, bitwise_and, b.bitwise_and(a))
SCONCE_OPERATOR(|, bitwise_or, b.bitwise_or(a))
SCONCE_OPERATOR(^, bitwise_xor, b.bitwise_xor(a))
SCONCE_OPERATOR(==, eq, b.eq(a))
SCONCE_OPERATOR(!=, ne, b.ne(a))
SCONCE_OPERATOR(<, lt, b.gt(a))
SCONCE_OPERATOR(<=, le, b.ge(a))
SCONCE_OPERATOR(>, gt, b.lt(a))
SCONCE_OPERATOR(>=, ge, b.le(a))
#undef SCONCE_OPERATOR

}  // namespace at

namespace torch::fft {

#include <sconce-generated/fourier.inc>

}  // namespace torch::fft

namespace torch::special {

#include <sconce-generated/special.inc>

}  // namespace torch::special

namespace vision::ops {

inline at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, double iou_threshold) {
  return c10::bridge::call<at::Tensor>("torchvision::nms", {boxes, scores, iou_threshold});
}

inline at::Tensor roi_align(const at::Tensor& x, const at::Tensor& regions, double scale,
                            int64_t height, int64_t width, int64_t samples, bool is_aligned) {
  return c10::bridge::call<at::Tensor>("torchvision::roi_align",
                                       {x, regions, scale, height, width, samples, is_aligned});
}

}  // namespace vision::ops

namespace vision {

inline int64_t cuda_version() { return -1; }  // Programs call it so that torchvision gets linked.

}  // namespace vision

#endif  // SCONCE_RUNTIME_TORCH_FUNCTIONS_H_
