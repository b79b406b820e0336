#include "sconce/runtime/ops/sparse/entries.h"

#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/indexing/segments.h"

namespace sconce::ops::sparse {
namespace {

using prim::Expr;

absl::StatusOr<Tensor> checked_coordinates(Context& context, const Entries& entries, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(Tensor coordinates, prim::select(context, entries.indices, 0, dim));
  SCONCE_RETURN_IF_ERROR(explain_range(check_range(context, coordinates, entries.sizes[dim]),
                                       "a sparse tensor of shape ", entries.sizes,
                                       " has an index that is out of range for dimension ", dim));
  return coordinates;
}

absl::StatusOr<Tensor> true_positions(Context& context, const Tensor& flags) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::nonzero(context, flags));
  return prim::select(context, column, 1, 0);
}

// `values` added up into `count` slices, by the number that `slots` gives each.
absl::StatusOr<Tensor> add_into_slots(Context& context, const Entries& entries, const Tensor& slots,
                                      int64_t count) {
  const Tensor& values = entries.values;
  SCONCE_ASSIGN_OR_RETURN(Tensor sums, prim::full(context, prepend(count, entries.dense_sizes()), 0,
                                                  values.dtype(), values.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, sums, 0, slots, values));
  return sums;
}

}  // namespace

Shape prepend(int64_t size, Ints sizes) {
  Shape longer = to_shape(sizes);
  longer.insert(longer.begin(), size);
  return longer;
}

absl::StatusOr<Tensor> as_coo(const Entries& entries) {
  return make_sparse(Layout::kSparseCoo, entries.sizes, {entries.indices, entries.values},
                     entries.is_coalesced || entries.count() < 2);
}

absl::StatusOr<Tensor> flat_positions(Context& context, const Entries& entries) {
  SCONCE_ASSIGN_OR_RETURN(Tensor positions, prim::full(context, {entries.count()}, 0, DType::kInt64,
                                                       entries.indices.device()));
  for (int64_t d = 0; d < entries.sparse_dim(); ++d) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor coordinates, checked_coordinates(context, entries, d));
    SCONCE_RETURN_IF_ERROR(
        prim::evaluate_into(context, Expr(positions) * entries.sizes[d] + coordinates, positions));
  }
  return positions;
}

absl::StatusOr<Tensor> pick_indices(Context& context, const Entries& entries, Ints dims) {
  std::vector<Tensor> rows;
  for (const int64_t dim : dims) {
    SCONCE_ASSIGN_OR_RETURN(rows.emplace_back(), prim::narrow(context, entries.indices, 0, dim, 1));
  }
  return rows.empty() ? prim::narrow(context, entries.indices, 0, 0, 0)
                      : prim::cat(context, rows, 0);
}

absl::StatusOr<Entries> pick_entries(Context& context, const Entries& entries,
                                     const Tensor& chosen) {
  Entries picked{entries.sizes};
  SCONCE_ASSIGN_OR_RETURN(picked.indices, prim::index_select(context, entries.indices, 1, chosen));
  SCONCE_ASSIGN_OR_RETURN(picked.values, prim::index_select(context, entries.values, 0, chosen));
  return picked;
}

absl::StatusOr<Places> find_places(Context& context, const Entries& entries) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, flat_positions(context, entries));
  if (entries.count() == 0) return Places{entries.indices, positions};
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, positions, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor before,
                          prim::pad(context, sorted.values, {1, -1}, prim::PadMode::kConstant, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_new,
                          prim::evaluate(context, prim::not_equal(sorted.values, before)));
  SCONCE_ASSIGN_OR_RETURN(Tensor firsts, true_positions(context, is_new));
  SCONCE_ASSIGN_OR_RETURN(firsts, prim::index_select(context, sorted.indices, 0, firsts));
  SCONCE_ASSIGN_OR_RETURN(const Tensor distinct, prim::index_select(context, positions, 0, firsts));
  Places places;
  SCONCE_ASSIGN_OR_RETURN(places.indices, prim::index_select(context, entries.indices, 1, firsts));
  SCONCE_ASSIGN_OR_RETURN(places.of_entry, prim::search(context, distinct, positions));
  return places;
}

absl::StatusOr<Entries> coalesce(Context& context, const Entries& entries) {
  if (entries.is_coalesced || entries.count() < 2) {
    return Entries{entries.sizes, entries.indices, entries.values, true};
  }
  SCONCE_ASSIGN_OR_RETURN(const Places places, find_places(context, entries));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor sums, add_into_slots(context, entries, places.of_entry, places.indices.size(1)));
  return Entries{entries.sizes, places.indices, sums, true};
}

absl::StatusOr<Matches> match(Context& context, const Tensor& queries, const Tensor& keys) {
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, keys, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor low, prim::search(context, sorted.values, queries));
  SCONCE_ASSIGN_OR_RETURN(const Tensor high, prim::search(context, sorted.values, queries, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts, prim::evaluate(context, Expr(high) - low));
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum, prim::reduce(context, prim::Reduce::kSum, counts));
  SCONCE_ASSIGN_OR_RETURN(const Scalar total, prim::item(context, sum));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ends, running_total(context, counts));
  Matches matches;
  SCONCE_ASSIGN_OR_RETURN(matches.queries, count_boundaries(context, ends, total.to_int()));

  // A query's pairs end at `ends`, and its keys at `high`, so the two differ by a constant.
  SCONCE_ASSIGN_OR_RETURN(Tensor shift, prim::evaluate(context, Expr(high) - ends));
  SCONCE_ASSIGN_OR_RETURN(shift, prim::index_select(context, shift, 0, matches.queries));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ranks, prim::sequence(context, total.to_int(), 0, 1,
                                                             DType::kInt64, keys.device()));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(ranks) + shift, ranks));
  SCONCE_ASSIGN_OR_RETURN(matches.keys, prim::index_select(context, sorted.indices, 0, ranks));
  return matches;
}

absl::StatusOr<Tensor> to_dense(Context& context, const Entries& entries) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, flat_positions(context, entries));
  SCONCE_ASSIGN_OR_RETURN(const Tensor slices, add_into_slots(context, entries, positions,
                                                              product(entries.sparse_sizes())));
  return prim::view(context, slices, entries.sizes);
}

absl::StatusOr<Entries> from_dense(Context& context, const Tensor& x, int64_t sparse_dim) {
  SCONCE_REQUIRE(sparse_dim >= (x.dim() > 0 ? 1 : 0) && sparse_dim <= x.dim(), x, " cannot have ",
                 sparse_dim, " sparse dimensions");
  Shape rows = to_shape(x.sizes().first(sparse_dim));
  rows.push_back(product(x.sizes().subspan(sparse_dim)));
  SCONCE_ASSIGN_OR_RETURN(Tensor is_stored, prim::reshape(context, x, rows));
  SCONCE_ASSIGN_OR_RETURN(is_stored, prim::reduce(context, prim::Reduce::kAny, is_stored, {-1}));
  Entries entries{.sizes = to_shape(x.sizes()), .is_coalesced = true};
  SCONCE_ASSIGN_OR_RETURN(entries.indices, prim::nonzero(context, is_stored));
  SCONCE_ASSIGN_OR_RETURN(entries.indices, prim::transpose(context, entries.indices, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(entries.values, sample(context, x, entries));
  return entries;
}

absl::StatusOr<Tensor> sample(Context& context, const Tensor& x, const Entries& entries) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor whole, prim::expand(context, x, entries.sizes));
  std::vector<Tensor> coordinates;
  for (int64_t d = 0; d < entries.sparse_dim(); ++d) {
    SCONCE_ASSIGN_OR_RETURN(coordinates.emplace_back(), checked_coordinates(context, entries, d));
  }
  if (!coordinates.empty()) return prim::index(context, whole, coordinates);
  SCONCE_ASSIGN_OR_RETURN(const Tensor copies,
                          prim::expand(context, whole, prepend(entries.count(), entries.sizes)));
  return prim::clone(context, copies);
}

}  // namespace sconce::ops::sparse
