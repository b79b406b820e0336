#include "sconce/devices/gpu/walk.h"

#include <algorithm>

namespace sconce::gpu {
namespace {

bool continues(const Walk::Dimension& inner, const Walk::Dimension& outer) {
  return std::equal(inner.strides.begin(), inner.strides.end(), outer.strides.begin(),
                    [&inner](int64_t near, int64_t far) { return near * inner.size == far; });
}

bool can_pair_steps(absl::Span<const Walk::Dimension> dimensions, int moved) {
  if (dimensions.empty() || dimensions[0].size % 2 != 0) return false;
  for (int k = 0; k < std::ssize(dimensions[0].strides); ++k) {
    const auto is_even = [k](const Walk::Dimension& outer) { return outer.strides[k] % 2 == 0; };
    const bool fits = k < moved ? dimensions[0].strides[k] == 1 &&
                                      std::ranges::all_of(dimensions.subspan(1), is_even)
                                : dimensions[0].strides[k] == 0;
    if (!fits) return false;
  }
  return true;
}

}  // namespace

Walk::Walk(Ints sizes, absl::Span<const Shape> strides, Order order)
    : operands_(static_cast<int>(strides.size())) {
  Shape dims;
  for (int64_t d = std::ssize(sizes) - 1; d >= 0; --d) {
    if (sizes[d] == 1) continue;
    const auto lies_further = [&](int64_t other) {
      return order == kAsFirstLies && strides[0][other] > strides[0][d];
    };
    dims.insert(std::find_if(dims.begin(), dims.end(), lies_further), d);
  }
  for (const int64_t d : dims) {
    Dimension next = {sizes[d]};
    for (const Shape& operand : strides) next.strides.push_back(operand[d]);
    if (!dimensions_.empty() && continues(dimensions_.back(), next)) {
      dimensions_.back().size *= next.size;
    } else {
      dimensions_.push_back(std::move(next));
    }
  }
}

int64_t Walk::count() const {
  int64_t count = 1;
  for (const Dimension& dimension : dimensions_) count *= dimension.size;
  return count;
}

std::optional<int64_t> Walk::first_stride(int operand) const {
  if (dimensions_.empty()) return std::nullopt;
  return dimensions_[0].strides[operand];
}

Walk::Dimension Walk::take_innermost() {
  Dimension innermost = std::move(dimensions_[0]);
  dimensions_.erase(dimensions_.begin());
  return innermost;
}

int64_t Walk::widen(int moved, int64_t element_bytes, uint64_t alignment) {
  constexpr int64_t kWidestMove = 16;
  int64_t bytes = element_bytes;
  for (; bytes < kWidestMove && alignment % (2 * bytes) == 0 && can_pair_steps(dimensions_, moved);
       bytes *= 2) {
    dimensions_[0].size /= 2;
    for (Dimension& outer : absl::MakeSpan(dimensions_).subspan(1)) {
      for (int k = 0; k < moved; ++k) outer.strides[k] /= 2;
    }
  }
  return bytes;
}

}  // namespace sconce::gpu
