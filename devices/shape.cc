#include "sconce/devices/shape.h"

#include <algorithm>

#include "sconce/devices/status.h"

namespace sconce {

Shape to_shape(Ints values) { return {values.begin(), values.end()}; }

absl::StatusOr<int64_t> count_elements(Ints sizes) {
  SCONCE_REQUIRE(sizes.size() <= kMaxRank, "a tensor can have at most ", kMaxRank,
                 " dimensions, not ", sizes.size());
  constexpr int64_t kMostElements = int64_t{1} << 58;  // Leaves room to count 16-byte elements.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : sizes) {
    SCONCE_REQUIRE(size >= 0, "the shape ", sizes, " has a negative size");
    empty |= size == 0;
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    SCONCE_REQUIRE(!overflows && count <= kMostElements, "the shape ", sizes, " is too large");
  }
  return empty ? 0 : count;
}

int64_t product(Ints sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

Shape contiguous_strides(Ints sizes) {
  Shape strides(sizes.size());
  int64_t stride = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    strides[d] = stride;
    stride *= std::max<int64_t>(sizes[d], 1);
  }
  return strides;
}

}  // namespace sconce
