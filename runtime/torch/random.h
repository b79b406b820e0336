// Random tensors. After the same manual_seed they hold the numbers that libtorch draws on the CPU.
#ifndef SCONCE_RUNTIME_TORCH_RANDOM_H_
#define SCONCE_RUNTIME_TORCH_RANDOM_H_

#include "sconce/runtime/torch/factories.h"
#include "sconce/runtime/torch/settings.h"

namespace c10::bridge {

inline TensorOptions like(const at::Tensor& other, const TensorOptions& options) {
  const TensorOptions typed = options.has_dtype() ? options : options.dtype(other.dtype());
  return options.has_device() ? typed : typed.device(other.device());
}

inline at::Tensor blank(IntArrayRef shape, const TensorOptions& options) {
  return call<at::Tensor>("aten::empty", {shape}, keywords_of(options));
}

}  // namespace c10::bridge

namespace at {

inline Tensor rand(IntArrayRef shape, const bridge::MaybeGenerator& source,
                   const TensorOptions& options = {}) {
  return bridge::finished(bridge::blank(shape, options).uniform_(0, 1, source), options);
}
inline Tensor normal(double mean, double deviation, IntArrayRef shape,
                     const bridge::MaybeGenerator& source = {}, const TensorOptions& options = {}) {
  return bridge::finished(bridge::blank(shape, options).normal_(mean, deviation, source), options);
}
inline Tensor randn(IntArrayRef shape, const bridge::MaybeGenerator& source,
                    const TensorOptions& options = {}) {
  return normal(0, 1, shape, source, options);
}
inline Tensor randint(int64_t low, int64_t high, IntArrayRef shape,
                      const bridge::MaybeGenerator& source, const TensorOptions& options = kLong) {
  return bridge::finished(bridge::blank(shape, options).random_(low, high, source), options);
}
inline Tensor randint(int64_t high, IntArrayRef shape, const bridge::MaybeGenerator& source,
                      const TensorOptions& options = kLong) {
  return randint(0, high, shape, source, options);
}
inline Tensor randperm(int64_t count, const bridge::MaybeGenerator& source,
                       const TensorOptions& options = kLong) {
  const bridge::Handle keywords = bridge::drawn_from(source, bridge::keywords_of(options));
  return bridge::finished(bridge::call<Tensor>("aten::randperm", {count}, keywords), options);
}

inline Tensor rand(IntArrayRef shape, const TensorOptions& options = {}) {
  return rand(shape, nullopt, options);
}
inline Tensor randn(IntArrayRef shape, const TensorOptions& options = {}) {
  return randn(shape, nullopt, options);
}
inline Tensor randint(int64_t low, int64_t high, IntArrayRef shape,
                      const TensorOptions& options = kLong) {
  return randint(low, high, shape, nullopt, options);
}
inline Tensor randint(int64_t high, IntArrayRef shape, const TensorOptions& options = kLong) {
  return randint(0, high, shape, options);
}
inline Tensor randperm(int64_t count, const TensorOptions& options = kLong) {
  return randperm(count, nullopt, options);
}

inline Tensor rand_like(const Tensor& other, const TensorOptions& options = {}) {
  return rand(other.sizes(), bridge::like(other, options));
}
inline Tensor randn_like(const Tensor& other, const TensorOptions& options = {}) {
  return randn(other.sizes(), bridge::like(other, options));
}
inline Tensor randint_like(const Tensor& other, int64_t low, int64_t high,
                           const TensorOptions& options = {}) {
  return randint(low, high, other.sizes(), bridge::like(other, options));
}
inline Tensor randint_like(const Tensor& other, int64_t high, const TensorOptions& options = {}) {
  return randint_like(other, 0, high, options);
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_RANDOM_H_
