// Random tensors. After the same manual_seed they hold the numbers that libtorch draws on the CPU.
#ifndef SCONCE_RUNTIME_TORCH_RANDOM_H_
#define SCONCE_RUNTIME_TORCH_RANDOM_H_

#include "sconce/runtime/torch/factories.h"
#include "sconce/runtime/torch/settings.h"

namespace c10::bridge {

// Holds the process's generator while it lives.
class Draws {
 public:
  uint64_t bits32() { return settings_.engine(); }
  uint64_t bits64() {
    const uint64_t high = bits32();
    return high << 32 | bits32();
  }

  template <typename T>
  T uniform() {
    constexpr uint64_t kSteps = uint64_t{1} << std::numeric_limits<T>::digits;
    return static_cast<T>((sizeof(T) == 8 ? bits64() : bits32()) % kSteps) / static_cast<T>(kSteps);
  }

  // Box and Muller's transform gives two numbers at once.
  double normal() {
    if (settings_.spare_normal) return *std::exchange(settings_.spare_normal, nullopt);
    const double angle = kTurn * uniform<double>();
    const double radius = std::sqrt(-2 * std::log1p(-uniform<double>()));
    settings_.spare_normal = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

  // Long arrays are transformed in blocks, and a last block that would be short is drawn anew.
  template <typename T>
  void fill_with_normals(std::vector<T>& numbers, bool is_contiguous, double mean,
                         double deviation) {
    constexpr size_t kBlock = 16;
    if (numbers.size() < kBlock || !is_contiguous) {
      for (T& number : numbers) number = static_cast<T>(normal() * deviation + mean);
      return;
    }
    const auto transform = [&](T* block) {
      for (size_t i = 0; i < kBlock / 2; ++i) {
        const T radius = std::sqrt(-2 * std::log(1 - block[i]));
        const T angle = static_cast<T>(kTurn) * block[i + kBlock / 2];
        block[i] = static_cast<T>(radius * std::cos(angle) * deviation + mean);
        block[i + kBlock / 2] = static_cast<T>(radius * std::sin(angle) * deviation + mean);
      }
    };
    for (T& number : numbers) number = uniform<T>();
    for (size_t i = 0; i + kBlock <= numbers.size(); i += kBlock) transform(&numbers[i]);
    if (numbers.size() % kBlock == 0) return;
    T* const last = &numbers[numbers.size() - kBlock];
    std::generate_n(last, kBlock, [this] { return uniform<T>(); });
    transform(last);
  }

 private:
  static constexpr double kTurn = 6.283185307179586;

  Settings& settings_ = settings();
  const std::lock_guard<std::mutex> lock_{settings_.mutex};
};

// Writes what fill(draws, numbers) leaves, in the order of the tensor's memory.
template <typename T, typename Fill>
at::Tensor& draw_into(const at::Tensor& tensor, const Fill& fill) {
  if (tensor.is_meta()) return const_cast<at::Tensor&>(tensor);
  std::vector<T> numbers(tensor.numel());
  {
    Draws draws;
    fill(draws, numbers);
  }
  std::vector<int64_t> order(tensor.dim());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return tensor.stride(a) > tensor.stride(b); });
  const at::Tensor target = tensor.is_contiguous() ? tensor : tensor.permute(order);
  target.copy_(at::from_blob(numbers.data(), target.sizes(), dtype_of<T>()));
  return const_cast<at::Tensor&>(tensor);
}

inline TensorOptions like(const at::Tensor& other, const TensorOptions& options) {
  const TensorOptions typed = options.has_dtype() ? options : options.dtype(other.dtype());
  return options.has_device() ? typed : typed.device(other.device());
}

inline at::Tensor blank(IntArrayRef shape, const TensorOptions& options) {
  return call<at::Tensor>("aten::empty", {shape}, keywords_of(options));
}

}  // namespace c10::bridge

namespace at {

// Other dtypes, and arguments that are wrong, are left to Sconce's own operators.

inline Tensor& Tensor::uniform_(double from, double to) const {
  if ((dtype() != kFloat && dtype() != kDouble) || !(from <= to)) {
    return change("aten::uniform_", {*this, from, to});
  }
  const auto fill = [from, to](bridge::Draws& draws, auto& numbers) {
    using T = typename std::decay_t<decltype(numbers)>::value_type;
    const T low = static_cast<T>(from);
    const T width = static_cast<T>(to) - low;
    for (T& number : numbers) number = draws.uniform<T>() * width + low;
  };
  return dtype() == kFloat ? bridge::draw_into<float>(*this, fill)
                           : bridge::draw_into<double>(*this, fill);
}

inline Tensor& Tensor::normal_(double mean, double deviation) const {
  if ((dtype() != kFloat && dtype() != kDouble) || !(deviation >= 0)) {
    return change("aten::normal_", {*this, mean, deviation});
  }
  const auto fill = [&](bridge::Draws& draws, auto& numbers) {
    draws.fill_with_normals(numbers, is_contiguous(), mean, deviation);
  };
  return dtype() == kFloat ? bridge::draw_into<float>(*this, fill)
                           : bridge::draw_into<double>(*this, fill);
}

inline Tensor& Tensor::random_(int64_t from, int64_t to) const {
  // This refuses a range that is empty, or too wide for the dtype.
  bridge::run("aten::random_", {new_empty({1}), from, to});
  const uint64_t range = static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
  return bridge::draw_into<int64_t>(*this, [&](bridge::Draws& draws, auto& numbers) {
    for (int64_t& number : numbers) {
      const uint64_t bits = range >= uint64_t{1} << 28 ? draws.bits64() : draws.bits32();
      number = static_cast<int64_t>(bits % range + from);
    }
  });
}

inline Tensor rand(IntArrayRef shape, const TensorOptions& options = {}) {
  return bridge::finished(bridge::blank(shape, options).uniform_(), options);
}
inline Tensor normal(double mean, double deviation, IntArrayRef shape, nullopt_t = nullopt,
                     const TensorOptions& options = {}) {
  return bridge::finished(bridge::blank(shape, options).normal_(mean, deviation), options);
}
inline Tensor randn(IntArrayRef shape, const TensorOptions& options = {}) {
  return normal(0, 1, shape, nullopt, options);
}
inline Tensor randint(int64_t low, int64_t high, IntArrayRef shape,
                      const TensorOptions& options = kLong) {
  return bridge::finished(bridge::blank(shape, options).random_(low, high), options);
}
inline Tensor randint(int64_t high, IntArrayRef shape, const TensorOptions& options = kLong) {
  return randint(0, high, shape, options);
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

inline Tensor randperm(int64_t count, const TensorOptions& options = kLong) {
  const Tensor result = bridge::blank({count}, options);
  bridge::draw_into<int64_t>(result, [](bridge::Draws& draws, auto& numbers) {
    std::iota(numbers.begin(), numbers.end(), 0);
    for (size_t i = 0; i + 1 < numbers.size(); ++i) {
      std::swap(numbers[i], numbers[i + draws.bits32() % (numbers.size() - i)]);
    }
  });
  return bridge::finished(result, options);
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_RANDOM_H_
