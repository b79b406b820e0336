// Groups of elements: numbering consecutive runs, and reducing values by the group that an index
// gives them. All of it is done by primitives, without reading any value.
#ifndef SCONCE_RUNTIME_OPS_INDEXING_SEGMENTS_H_
#define SCONCE_RUNTIME_OPS_INDEXING_SEGMENTS_H_

#include <cstdint>
#include <string_view>

#include "sconce/devices/context.h"
#include "sconce/devices/status.h"

namespace sconce::ops {

// Returns OutOfRange unless each of `values` is from 0 to `limit` - 1.
absl::Status check_range(Context& context, const Tensor& values, int64_t limit);

// Restates an index that was out of range in the operator's own terms. Other errors pass.
template <typename... T>
absl::Status explain_range(const absl::Status& status, const T&... message) {
  return absl::IsOutOfRange(status) ? out_of_range(message...) : status;
}

// For each position below `length`, how many of `boundaries` [..., count] are at or before it, as
// int64 [..., length]. For the ends of consecutive segments, that numbers each position's segment.
// Every boundary must be from 0 to `length`.
absl::StatusOr<Tensor> count_boundaries(Context& context, const Tensor& boundaries, int64_t length);

// The running sum of integers along the last dimension, in int64.
absl::StatusOr<Tensor> running_total(Context& context, const Tensor& counts);

// `index` [before..., n] seen as `sizes`, which has further dimensions after those.
absl::StatusOr<Tensor> spread_index(Context& context, const Tensor& index, Ints sizes);

enum class GroupReduction : uint8_t { kSum, kProduct, kMean, kMin, kMax };

// Takes PyTorch's names: sum, prod, mean, and amin and amax with or without their a.
absl::StatusOr<GroupReduction> parse_group_reduction(std::string_view name);

// Like prim::scatter, but reduces the values that land on each element of `x`, together with that
// element if `includes_self`. An element on which none lands stays. The mean of integers is
// floored.
absl::Status scatter_reduce(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                            const Tensor& values, GroupReduction reduction, bool includes_self);

// Rows of a table, each with a factor and the group that it goes to. All three are vectors.
struct Terms {
  Tensor groups;
  Tensor rows;
  Tensor factors;  // Undefined for 1.
};

// The row of the matrix `table` that each term names, times its factor.
absl::StatusOr<Tensor> scaled_rows(Context& context, const Tensor& table, const Terms& terms);

// The sum of those in each of `count` groups, as a matrix. 16-bit floats are added in float32.
absl::StatusOr<Tensor> sum_scaled_rows(Context& context, const Tensor& table, const Terms& terms,
                                       int64_t count);

// How many elements of `index` land on each element of a tensor of shape `sizes`, in int64.
absl::StatusOr<Tensor> count_landings(Context& context, Ints sizes, int64_t dim,
                                      const Tensor& index);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_INDEXING_SEGMENTS_H_
