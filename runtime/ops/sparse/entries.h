// The stored elements of a sparse tensor of any layout, as coordinates and values. Operators work
// on this one form. Whatever changes the number of entries reads it, and so fails on meta.
#ifndef SCONCE_RUNTIME_OPS_SPARSE_ENTRIES_H_
#define SCONCE_RUNTIME_OPS_SPARSE_ENTRIES_H_

#include <cstdint>

#include "sconce/devices/context.h"
#include "sconce/devices/status.h"

namespace sconce::ops::sparse {

// Entries at one place add up. The indices have not been checked against the sizes.
struct Entries {
  int64_t count() const { return indices.size(1); }
  int64_t sparse_dim() const { return indices.size(0); }
  Ints sparse_sizes() const { return Ints(sizes).first(sparse_dim()); }
  Ints dense_sizes() const { return Ints(sizes).subspan(sparse_dim()); }

  Shape sizes;
  Tensor indices;             // int64 [sparse_dim, count]
  Tensor values;              // [count, dense sizes...]
  bool is_coalesced = false;  // In row-major order, with no place twice.
};

Shape prepend(int64_t size, Ints sizes);

absl::StatusOr<Tensor> as_coo(const Entries& entries);

// The row-major position of each entry among the sparse dimensions. Checks the indices.
absl::StatusOr<Tensor> flat_positions(Context& context, const Entries& entries);

// The indices of the sparse dimensions `dims`, in that order.
absl::StatusOr<Tensor> pick_indices(Context& context, const Entries& entries, Ints dims);

// The entries whose numbers are `chosen`.
absl::StatusOr<Entries> pick_entries(Context& context, const Entries& entries,
                                     const Tensor& chosen);

// The distinct places of some entries, in row-major order.
struct Places {
  Tensor indices;
  Tensor of_entry;  // The number of each entry's place.
};
absl::StatusOr<Places> find_places(Context& context, const Entries& entries);

absl::StatusOr<Entries> coalesce(Context& context, const Entries& entries);

// Every pair of a query and a key that are equal, as their numbers, in the order of the queries.
struct Matches {
  Tensor queries;
  Tensor keys;
};
absl::StatusOr<Matches> match(Context& context, const Tensor& queries, const Tensor& keys);

absl::StatusOr<Tensor> to_dense(Context& context, const Entries& entries);

// The slices of `x` after its first `sparse_dim` dimensions that are not all zero.
absl::StatusOr<Entries> from_dense(Context& context, const Tensor& x, int64_t sparse_dim);

// What `x`, which broadcasts to the sizes of `entries`, holds at each of their places.
absl::StatusOr<Tensor> sample(Context& context, const Tensor& x, const Entries& entries);

}  // namespace sconce::ops::sparse

#endif  // SCONCE_RUNTIME_OPS_SPARSE_ENTRIES_H_
