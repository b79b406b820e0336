#include "sconce/devices/prim/generator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>
#include <numeric>

namespace sconce::prim {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr int64_t kBlock = 16;

int significant_digits(DType dtype) {
  if (dtype == DType::kFloat16) return 11;
  if (dtype == DType::kBFloat16) return 8;
  return dtype == DType::kFloat64 ? std::numeric_limits<double>::digits
                                  : std::numeric_limits<float>::digits;
}

template <typename Next>
void fill_with(const Tensor& out, Next next) {
  auto* bytes = static_cast<char*>(out.raw_data());
  for (int64_t i = 0; i < out.numel(); ++i)
    Scalar(next()).store(out.dtype(), bytes + i * element_size(out.dtype()));
}

}  // namespace

void Generator::seed(uint64_t seed) {
  const std::lock_guard lock(mutex_);
  engine_.emplace(static_cast<uint32_t>(seed));
  spare_normal_.reset();
  initial_seed_ = seed;
  is_seeded_ = true;
}

uint64_t Generator::next_word() {
  const uint64_t high = (*engine_)();
  return high << 32 | (*engine_)();
}

uint64_t Generator::draw_word() {
  const std::lock_guard lock(mutex_);
  return next_word();
}

double Generator::next_fraction(int digits) {
  const uint64_t steps = uint64_t{1} << digits;
  return static_cast<double>((digits > 32 ? next_word() : (*engine_)()) % steps) /
         static_cast<double>(steps);
}

// Box and Muller's transform gives two numbers at once.
double Generator::next_normal() {
  if (const std::optional<double> spare = std::exchange(spare_normal_, std::nullopt)) return *spare;
  constexpr int kDigits = std::numeric_limits<double>::digits;
  const double angle = kTurn * next_fraction(kDigits);
  const double radius = std::sqrt(-2 * std::log1p(-next_fraction(kDigits)));
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

// Long arrays are transformed in blocks, and a last block that would be short is drawn anew.
template <typename T>
void Generator::fill_normal_blocks(T* numbers, int64_t count) {
  const auto next = [this] {
    return static_cast<T>(next_fraction(std::numeric_limits<T>::digits));
  };
  const auto transform = [](T* block) {
    for (int64_t i = 0; i < kBlock / 2; ++i) {
      const T radius = std::sqrt(-2 * std::log(1 - block[i]));
      const T angle = static_cast<T>(kTurn) * block[i + kBlock / 2];
      block[i] = radius * std::cos(angle);
      block[i + kBlock / 2] = radius * std::sin(angle);
    }
  };
  std::generate_n(numbers, count, next);
  for (int64_t i = 0; i + kBlock <= count; i += kBlock) transform(numbers + i);
  if (count % kBlock == 0) return;
  std::generate_n(numbers + count - kBlock, kBlock, next);
  transform(numbers + count - kBlock);
}

void Generator::fill_uniform(const Tensor& out) {
  const std::lock_guard lock(mutex_);
  fill_with(out,
            [this, digits = significant_digits(out.dtype())] { return next_fraction(digits); });
}

void Generator::fill_normal(const Tensor& out, bool as_if_contiguous) {
  const std::lock_guard lock(mutex_);
  const bool has_blocks = as_if_contiguous && out.numel() >= kBlock;
  if (has_blocks && out.dtype() == DType::kFloat32)
    return fill_normal_blocks(out.data<float>(), out.numel());
  if (has_blocks && out.dtype() == DType::kFloat64)
    return fill_normal_blocks(out.data<double>(), out.numel());
  fill_with(out, [this] { return next_normal(); });
}

void Generator::fill_integers(const Tensor& out, int64_t low, uint64_t count) {
  constexpr uint64_t kLeastForWholeWords = uint64_t{1} << 28;
  const std::lock_guard lock(mutex_);
  fill_with(out, [=, this] {
    if (count == 0) return static_cast<int64_t>(next_word());
    return static_cast<int64_t>(
        (count >= kLeastForWholeWords ? next_word() : (*engine_)()) % count + low);
  });
}

void Generator::fill_permutation(const Tensor& out) {
  const std::lock_guard lock(mutex_);
  auto* numbers = out.data<int64_t>();
  const int64_t count = out.numel();
  std::iota(numbers, numbers + count, 0);
  for (int64_t i = 0; i + 1 < count; ++i)
    std::swap(numbers[i], numbers[i + (*engine_)() % (count - i)]);
}

}  // namespace sconce::prim
