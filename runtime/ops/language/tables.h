// The tables of this family, and what their files share.
#ifndef SCONCE_RUNTIME_OPS_LANGUAGE_TABLES_H_
#define SCONCE_RUNTIME_OPS_LANGUAGE_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

OpDefs number_ops();
OpDefs math_ops();
OpDefs string_ops();
OpDefs container_ops();
OpDefs conversion_ops();
OpDefs property_ops();
OpDefs program_ops();

// The standard containers abort when memory runs out, so a model's are kept to a gigabyte.
inline constexpr int64_t kMaxListLength = int64_t{1} << 26;
inline constexpr int64_t kMaxStringLength = int64_t{1} << 30;

// Returns ResourceExhausted if `length` is above `limit`, one of those two, or would pass the
// memory budget. It is a double so that it cannot wrap.
// `capacity` is that of a container that grows by doubling.
absl::Status check_length(double length, int64_t limit, size_t capacity = 0);

// `index` counted from the front of a `kind` ("list" or "string") of that length.
absl::StatusOr<int64_t> wrap_index(int64_t index, size_t length, const char* kind);

using OptionalInt = const std::optional<int64_t>&;

// Python's [start:end:step] is `count` items from `first`.
struct SliceRange {
  int64_t first;
  int64_t count;
};
absl::StatusOr<SliceRange> slice_range(size_t length, OptionalInt start, OptionalInt end,
                                       int64_t step);

// The length of range(first, end, step), for a step that is not 0.
uint64_t range_length(int64_t first, int64_t end, int64_t step);

// Whether a < b, exactly so for two ints.
bool number_less(Scalar a, Scalar b);
bool number_equal(Scalar a, Scalar b);
Scalar add_numbers(Scalar a, Scalar b);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_LANGUAGE_TABLES_H_
