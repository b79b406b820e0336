// The functions on tensors, and the arithmetic operators.
#ifndef SCONCE_RUNTIME_TORCH_FUNCTIONS_H_
#define SCONCE_RUNTIME_TORCH_FUNCTIONS_H_

#include "sconce/runtime/torch/containers.h"

namespace at {

using bridge::MaybeDType;
using bridge::Tensors;
using bridge::ThreeTensors;
using bridge::TwoTensors;

#define SCONCE_PLAIN(Result, name) \
  inline Result name(const Tensor& self) { return self.name(); }
#define SCONCE_WITH(Result, name, parameters, names)                                \
  inline Result name(const Tensor& self, SCONCE_TORCH_SPREAD parameters) {          \
    return bridge::call<Result>("aten::" #name, {self, SCONCE_TORCH_SPREAD names}); \
  }
#define SCONCE_PLAIN_IN_PLACE(name) \
  inline Tensor& name(const Tensor& self) { return self.name(); }
#define SCONCE_WITH_IN_PLACE(name, parameters, names)                       \
  inline Tensor& name(const Tensor& self, SCONCE_TORCH_SPREAD parameters) { \
    return self.name names;                                                 \
  }
#include "sconce/runtime/torch/operator_list.h"

inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }
inline Tensor pow(const Scalar& base, const Tensor& exponent) {
  return bridge::call<Tensor>("aten::pow", {base, exponent});
}
inline Tensors where(const Tensor& condition) {
  return bridge::call<Tensors>("aten::where", {condition});
}
inline Tensor where(const Tensor& condition, const bridge::Argument& a, const bridge::Argument& b) {
  return bridge::call<Tensor>("aten::where", {condition, a, b});
}
inline Tensor einsum(string_view equation, TensorList operands) {
  return bridge::call<Tensor>("aten::einsum", {equation, operands});
}

#define SCONCE_JOIN(name)                                        \
  inline Tensor name(TensorList tensors, int64_t dim = 0) {      \
    return bridge::call<Tensor>("aten::" #name, {tensors, dim}); \
  }                                                              \
  template <typename T>                                          \
  Tensor name(const List<T>& tensors, int64_t dim = 0) {         \
    return name(tensors.vec(), dim);                             \
  }
SCONCE_JOIN(cat)
SCONCE_JOIN(concat)
SCONCE_JOIN(concatenate)
SCONCE_JOIN(stack)
#undef SCONCE_JOIN

// These take the arguments of the operator's schema, in order, and are checked when they run.
#define SCONCE_TORCH_FUNCTION(Result, name, operator_name)                                     \
  inline Result name(const bridge::Argument& a, const bridge::Argument& b = bridge::Omitted(), \
                     const bridge::Argument& c = bridge::Omitted(),                            \
                     const bridge::Argument& d = bridge::Omitted(),                            \
                     const bridge::Argument& e = bridge::Omitted(),                            \
                     const bridge::Argument& f = bridge::Omitted(),                            \
                     const bridge::Argument& g = bridge::Omitted(),                            \
                     const bridge::Argument& h = bridge::Omitted(),                            \
                     const bridge::Argument& i = bridge::Omitted(),                            \
                     const bridge::Argument& j = bridge::Omitted()) {                          \
    return bridge::call<Result>(operator_name, {a, b, c, d, e, f, g, h, i, j});                \
  }
#define SCONCE_GIVING(Result, name) SCONCE_TORCH_FUNCTION(Result, name, "aten::" #name)
#define SCONCE_ANY(name) SCONCE_GIVING(Tensor, name)
// An empty stride is a list here, and not None.
#define SCONCE_POOL(name)                                                                    \
  inline Tensor name(const Tensor& self, IntArrayRef kernel, IntArrayRef stride = {},        \
                     IntArrayRef padding = 0, const bridge::Argument& a = bridge::Omitted(), \
                     const bridge::Argument& b = bridge::Omitted(),                          \
                     const bridge::Argument& c = bridge::Omitted()) {                        \
    return bridge::call<Tensor>("aten::" #name, {self, kernel, stride, padding, a, b, c});   \
  }

// clang-format off
// Shapes and elements.
SCONCE_ANY(hstack) SCONCE_ANY(vstack) SCONCE_ANY(dstack) SCONCE_ANY(column_stack) SCONCE_ANY(block_diag)
SCONCE_ANY(cartesian_prod) SCONCE_ANY(atleast_1d) SCONCE_ANY(atleast_2d) SCONCE_ANY(atleast_3d)
SCONCE_ANY(pad) SCONCE_ANY(constant_pad_nd) SCONCE_ANY(reflection_pad1d) SCONCE_ANY(reflection_pad2d)
SCONCE_ANY(replication_pad1d) SCONCE_ANY(replication_pad2d) SCONCE_ANY(pad_sequence) SCONCE_ANY(one_hot)
SCONCE_ANY(pixel_shuffle) SCONCE_ANY(pixel_unshuffle) SCONCE_ANY(im2col) SCONCE_ANY(col2im)
SCONCE_ANY(searchsorted) SCONCE_ANY(bucketize) SCONCE_ANY(isin) SCONCE_ANY(rsub) SCONCE_ANY(xlogy)
SCONCE_ANY(real) SCONCE_ANY(imag) SCONCE_ANY(polar) SCONCE_ANY(view_as_real) SCONCE_ANY(view_as_complex)
SCONCE_ANY(quantize_per_tensor) SCONCE_ANY(quantize_per_channel) SCONCE_ANY(cov) SCONCE_ANY(corrcoef)
SCONCE_GIVING(Tensors, meshgrid) SCONCE_GIVING(Tensors, broadcast_tensors) SCONCE_GIVING(Tensors, nonzero_numpy)
SCONCE_GIVING(TwoTensors, std_mean) SCONCE_GIVING(TwoTensors, var_mean) SCONCE_GIVING(TwoTensors, _unique)
SCONCE_GIVING(ThreeTensors, _unique2) SCONCE_GIVING(ThreeTensors, unique_dim)
SCONCE_GIVING(ThreeTensors, unique_consecutive)

// Layers.
SCONCE_ANY(relu6) SCONCE_ANY(leaky_relu) SCONCE_ANY(prelu) SCONCE_ANY(elu) SCONCE_ANY(selu) SCONCE_ANY(celu)
SCONCE_ANY(gelu) SCONCE_ANY(silu) SCONCE_ANY(mish) SCONCE_ANY(glu) SCONCE_ANY(softplus) SCONCE_ANY(hardtanh)
SCONCE_ANY(hardsigmoid) SCONCE_ANY(hardswish) SCONCE_ANY(log_sigmoid) SCONCE_ANY(threshold) SCONCE_ANY(dropout)
SCONCE_ANY(linear) SCONCE_ANY(embedding) SCONCE_ANY(scaled_dot_product_attention)
SCONCE_ANY(conv1d) SCONCE_ANY(conv2d) SCONCE_ANY(conv3d) SCONCE_ANY(conv_transpose1d)
SCONCE_ANY(conv_transpose2d) SCONCE_ANY(conv_transpose3d)
SCONCE_POOL(max_pool1d) SCONCE_POOL(max_pool2d) SCONCE_POOL(max_pool3d) SCONCE_POOL(avg_pool1d)
SCONCE_POOL(avg_pool2d) SCONCE_POOL(avg_pool3d) SCONCE_ANY(adaptive_avg_pool1d) SCONCE_ANY(adaptive_avg_pool2d)
SCONCE_ANY(adaptive_avg_pool3d) SCONCE_GIVING(TwoTensors, adaptive_max_pool2d)
SCONCE_GIVING(TwoTensors, max_pool2d_with_indices)
SCONCE_ANY(batch_norm) SCONCE_ANY(layer_norm) SCONCE_ANY(group_norm) SCONCE_ANY(instance_norm)
SCONCE_ANY(upsample_nearest1d) SCONCE_ANY(upsample_nearest2d) SCONCE_ANY(upsample_nearest3d)
SCONCE_ANY(upsample_linear1d) SCONCE_ANY(upsample_bilinear2d) SCONCE_ANY(upsample_bicubic2d)
SCONCE_ANY(upsample_trilinear3d) SCONCE_ANY(grid_sampler) SCONCE_ANY(affine_grid_generator)

// Distances and losses.
SCONCE_ANY(cosine_similarity) SCONCE_ANY(pairwise_distance) SCONCE_ANY(cdist) SCONCE_ANY(pdist)
SCONCE_ANY(mse_loss) SCONCE_ANY(l1_loss) SCONCE_ANY(smooth_l1_loss) SCONCE_ANY(nll_loss) SCONCE_ANY(kl_div)
SCONCE_ANY(cross_entropy_loss) SCONCE_ANY(binary_cross_entropy) SCONCE_ANY(binary_cross_entropy_with_logits)

// Signals and linear algebra.
SCONCE_ANY(stft) SCONCE_ANY(istft) SCONCE_ANY(tensordot) SCONCE_ANY(frobenius_norm)
SCONCE_ANY(fft_fft) SCONCE_ANY(fft_ifft) SCONCE_ANY(fft_rfft) SCONCE_ANY(fft_irfft) SCONCE_ANY(fft_fft2)
SCONCE_ANY(fft_ifft2) SCONCE_ANY(fft_rfft2) SCONCE_ANY(fft_irfft2) SCONCE_ANY(fft_fftshift)
SCONCE_ANY(linalg_norm) SCONCE_ANY(linalg_vector_norm) SCONCE_ANY(linalg_matrix_norm) SCONCE_ANY(linalg_inv)
SCONCE_ANY(linalg_pinv) SCONCE_ANY(linalg_det) SCONCE_ANY(linalg_solve) SCONCE_ANY(linalg_cholesky)
SCONCE_ANY(linalg_cross) SCONCE_ANY(linalg_eigvalsh) SCONCE_ANY(linalg_svdvals)
SCONCE_GIVING(TwoTensors, linalg_eigh) SCONCE_GIVING(TwoTensors, linalg_eig) SCONCE_GIVING(TwoTensors, linalg_qr)
SCONCE_GIVING(TwoTensors, linalg_slogdet) SCONCE_GIVING(ThreeTensors, linalg_svd)
// clang-format on

#undef SCONCE_ANY
#undef SCONCE_POOL
#undef SCONCE_GIVING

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

#define SCONCE_FFT(name) SCONCE_TORCH_FUNCTION(Tensor, name, "aten::fft_" #name)
// clang-format off
SCONCE_FFT(fft) SCONCE_FFT(ifft) SCONCE_FFT(rfft) SCONCE_FFT(irfft) SCONCE_FFT(fft2) SCONCE_FFT(ifft2)
SCONCE_FFT(rfft2) SCONCE_FFT(irfft2) SCONCE_FFT(fftn) SCONCE_FFT(ifftn) SCONCE_FFT(rfftn) SCONCE_FFT(irfftn)
SCONCE_FFT(fftshift) SCONCE_FFT(ifftshift) SCONCE_FFT(fftfreq) SCONCE_FFT(rfftfreq)
// clang-format on
#undef SCONCE_FFT

}  // namespace torch::fft

#undef SCONCE_TORCH_FUNCTION

#endif  // SCONCE_RUNTIME_TORCH_FUNCTIONS_H_
