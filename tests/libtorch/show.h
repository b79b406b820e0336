// Prints an expression beside its value, or beside the kind of exception that it throws.
#ifndef SCONCE_TESTS_LIBTORCH_SHOW_H_
#define SCONCE_TESTS_LIBTORCH_SHOW_H_

#include <torch/script.h>

template <typename T>
void put(const T& value) {
  std::cout << ' ' << value;
}

// On one line, and to fewer digits than rounding can change. The nudge keeps clear of exact ties.
inline void put(const torch::Tensor& tensor) {
  if (!tensor.defined()) return put("undefined");
  std::cout << ' ' << tensor.scalar_type() << tensor.sizes();
  const torch::Tensor flat = tensor.detach().to(torch::kDouble).flatten();
  for (int64_t i = 0; i < flat.numel(); ++i)
    put(std::round(flat[i].item<double>() * 1e3 + 0.01) / 1e3 + 0.0);
}

inline void put(const std::vector<torch::Tensor>& tensors) {
  for (const torch::Tensor& tensor : tensors) put(tensor);
}

template <typename... Items>
void put(const std::tuple<Items...>& items) {
  std::apply([](const Items&... each) { (put(each), ...); }, items);
}

#define SHOW(...) (std::cout << #__VA_ARGS__ ":", put(__VA_ARGS__), std::cout << '\n')

#define SHOW_ERROR(...)                           \
  try {                                           \
    std::cout << #__VA_ARGS__ ": " << std::flush; \
    __VA_ARGS__;                                  \
    std::cout << "no error\n";                    \
  } catch (const c10::Error&) {                   \
    std::cout << "c10::Error\n";                  \
  } catch (const std::runtime_error&) {           \
    std::cout << "std::runtime_error\n";          \
  } catch (const std::out_of_range&) {            \
    std::cout << "std::out_of_range\n";           \
  }

#endif  // SCONCE_TESTS_LIBTORCH_SHOW_H_
