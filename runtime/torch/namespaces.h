// Gives libtorch's namespaces other names for the linker, so that a real libtorch can be in the
// same process. Whatever opens one of them later opens the one declared here.
//
// The CMake and pkg-config packages include this before every file, so that a program's own forward
// declarations, such as `namespace at { class Tensor; }`, may come before <torch/script.h>.
#ifndef SCONCE_RUNTIME_TORCH_NAMESPACES_H_
#define SCONCE_RUNTIME_TORCH_NAMESPACES_H_

#ifdef __cplusplus
inline namespace sconce_torch {
namespace at {}
namespace c10 {}
namespace caffe2 {}
namespace torch {}
}  // namespace sconce_torch
#endif

#endif  // SCONCE_RUNTIME_TORCH_NAMESPACES_H_
