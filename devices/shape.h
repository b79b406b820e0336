#ifndef SCONCE_DEVICES_SHAPE_H_
#define SCONCE_DEVICES_SHAPE_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/abseil.h"

namespace sconce {

// Sizes, strides or dimension numbers: Shape owns them and Ints views them.
using Shape = absl::InlinedVector<int64_t, 6>;
using Ints = absl::Span<const int64_t>;

inline constexpr int kMaxRank = 32;

Shape to_shape(Ints values);

// The product of `sizes`. Returns InvalidArgument for a negative size, a rank above kMaxRank, or
// sizes whose product would overflow even with the zeros left out.
absl::StatusOr<int64_t> count_elements(Ints sizes);

// The product of sizes that count_elements has accepted, such as any run of a tensor's own.
int64_t product(Ints sizes);

// Row-major strides, for sizes that count_elements has accepted.
Shape contiguous_strides(Ints sizes);

}  // namespace sconce

#endif  // SCONCE_DEVICES_SHAPE_H_
