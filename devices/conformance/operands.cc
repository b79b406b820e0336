#include "sconce/devices/conformance/operands.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

namespace sconce::conformance {
namespace {

// The dimensions from the innermost to the outermost.
Shape memory_order(size_t rank, Arrangement arrangement) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (arrangement == Arrangement::kStrided) return order;
  std::reverse(order.begin(), order.end());
  if (arrangement == Arrangement::kPermuted && rank >= 2) {
    const auto channels = order.end() - (rank == 2 ? 1 : 2);
    std::rotate(order.begin(), channels, channels + 1);
  }
  return order;
}

}  // namespace

std::string_view to_string(Arrangement arrangement) {
  constexpr std::string_view kNames[] = {"contiguous", "permuted", "strided"};
  return kNames[static_cast<size_t>(arrangement)];
}

size_t byte_offset(const Tensor& tensor, int64_t i) {
  int64_t offset = tensor.storage_offset();
  for (int64_t d = tensor.dim() - 1; d >= 0; --d) {
    offset += i % tensor.size(d) * tensor.stride(d);
    i /= tensor.size(d);
  }
  return offset * element_size(tensor.dtype());
}

Tensor Operands::make(Ints sizes, DType dtype, absl::FunctionRef<Scalar(int64_t)> element) const {
  const int64_t gap = arrangement_ == Arrangement::kStrided ? 1 : 0;
  const int64_t offset = 3 * gap;
  Shape strides(sizes.size());
  int64_t extent = 1 + gap;
  for (const int64_t d : memory_order(sizes.size(), arrangement_)) {
    strides[d] = extent;
    extent = extent * std::max<int64_t>(sizes[d], 1) + gap;
  }
  const size_t bytes = (offset + extent) * element_size(dtype);
  if (device_.is_meta())
    return *Tensor::view_of(Storage::meta(bytes), dtype, sizes, strides, offset);

  const auto block = std::make_shared<std::vector<char>>(bytes);
  Tensor tensor =
      *Tensor::view_of(Storage::wrap(block->data(), bytes, block), dtype, sizes, strides, offset);
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    element(i).store(dtype, block->data() + byte_offset(tensor, i));
  }
  return tensor;
}

double Operands::draw(double low, double high) {
  state_ = state_ * 6364136223846793005 + 1442695040888963407;
  const double fraction = static_cast<double>(state_ >> 40) * 0x1p-24;
  return std::round((low + (high - low) * fraction) * 64) / 64;
}

Tensor Operands::values(Ints sizes, double low, double high) {
  return make(sizes, dtype_, [&](int64_t) -> Scalar {
    const double value = draw(low, high);
    if (is_complex(dtype_)) return Scalar::complex(value, draw(low, high));
    if (is_floating(dtype_)) return value;
    if (dtype_ == DType::kBool) return value > 0;
    return std::lround(4 * (dtype_ == DType::kUInt8 ? std::abs(value) : value));
  });
}

Tensor Operands::counting(Ints sizes) {
  return make(sizes, dtype_, [](int64_t i) { return Scalar(i + 1); });
}

Tensor Operands::listed(Ints sizes, absl::Span<const double> elements) {
  return make(sizes, dtype_, [&](int64_t i) { return Scalar(elements[i % elements.size()]); });
}

Tensor Operands::indices(Ints sizes, int64_t limit) {
  return make(sizes, DType::kInt64, [&](int64_t i) { return Scalar((7 * i + 2) % limit); });
}

}  // namespace sconce::conformance
