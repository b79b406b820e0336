// Prints a tensor as libtorch does.
#ifndef SCONCE_RUNTIME_TORCH_PRINTING_H_
#define SCONCE_RUNTIME_TORCH_PRINTING_H_

#include "sconce/runtime/torch/tensor.h"

namespace at {

// The stream's own precision and flags play no part.
inline std::ostream& print(std::ostream& out, const Tensor& tensor, int64_t line) {
  if (!tensor.defined()) return out << "[ Tensor (undefined) ]";
  const bool is_compressed = tensor.layout() != kStrided && !tensor.is_sparse();
  const Tensor dense = is_compressed ? tensor.to_dense() : Tensor();
  auto text = bridge::call<std::string>("sconce::tensor_text", {tensor, dense, line});
  // A model prints the same on a plug-in as on the CPU, but its host is told the difference.
  const size_t device = text.find("[ CPU");
  if (device != text.npos && tensor.device().is_privateuseone())
    text.replace(device, 5, "[ PrivateUse1");
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}
inline void print(const Tensor& tensor, int64_t line = 80) { print(std::cout, tensor, line); }
inline std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return print(out, tensor, 80);
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_PRINTING_H_
