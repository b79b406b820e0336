#include "sconce/runtime/ops/sparse/layouts.h"

#include <numeric>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/indexing/segments.h"

namespace sconce::ops::sparse {
namespace {

using prim::Expr;

// The coordinate along `dim` of each element of a tensor of shape `sizes`.
absl::StatusOr<Tensor> coordinates_along(Context& context, Ints sizes, int64_t dim, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor line,
                          prim::sequence(context, sizes[dim], 0, 1, DType::kInt64, device));
  Shape strides(sizes.size(), 0);
  strides[dim] = 1;
  return prim::as_strided(context, line, sizes, strides, 0);
}

absl::StatusOr<Entries> decompress(Context& context, const Tensor& x) {
  const std::vector<Tensor>& parts = encoding_of(x)->parts;
  const int64_t batch_dim = batch_dim_of(x);
  const int64_t sparse_dim = batch_dim + 2;
  const Ints grid = parts[2].sizes().first(batch_dim + (has_blocks(x.layout()) ? 3 : 1));
  std::vector<Tensor> coordinates(sparse_dim);
  for (int64_t d = 0; d < batch_dim; ++d) {
    SCONCE_ASSIGN_OR_RETURN(coordinates[d], coordinates_along(context, grid, d, x.device()));
  }
  Tensor* plane = &coordinates[batch_dim];
  const int64_t major = compresses_rows(x.layout()) ? 0 : 1;
  SCONCE_ASSIGN_OR_RETURN(plane[major], expand_lines(context, parts[0], parts[1].size(-1)));
  SCONCE_ASSIGN_OR_RETURN(plane[1 - major], prim::to_dtype(context, parts[1], DType::kInt64));
  for (int64_t side = 0; side < 2; ++side) {
    SCONCE_ASSIGN_OR_RETURN(plane[side], spread_index(context, plane[side], grid));
    if (!has_blocks(x.layout())) continue;
    const int64_t dim = batch_dim + 1 + side;
    SCONCE_ASSIGN_OR_RETURN(const Tensor inside, coordinates_along(context, grid, dim, x.device()));
    SCONCE_ASSIGN_OR_RETURN(plane[side],
                            prim::evaluate(context, Expr(plane[side]) * grid[dim] + inside));
  }
  Entries entries{.sizes = to_shape(x.sizes()), .is_coalesced = x.layout() == Layout::kSparseCsr};
  SCONCE_ASSIGN_OR_RETURN(const Tensor stacked, prim::stack(context, coordinates, 0));
  SCONCE_ASSIGN_OR_RETURN(entries.indices,
                          prim::reshape(context, stacked, {sparse_dim, product(grid)}));
  SCONCE_ASSIGN_OR_RETURN(
      entries.values,
      prim::reshape(context, parts[2], prepend(product(grid), entries.dense_sizes())));
  return entries;
}

// One entry for each block that holds any. The compressed side is the first of the last two sparse
// dimensions, and the dense ones start with the block's.
absl::StatusOr<Entries> gather_blocks(Context& context, const Entries& entries, bool by_rows,
                                      Ints block) {
  const int64_t batch_dim = entries.sparse_dim() - 2;
  Shape order(entries.sparse_dim());
  std::iota(order.begin(), order.end(), 0);
  if (!by_rows) std::swap(order[batch_dim], order[batch_dim + 1]);
  Entries blocks{entries.sizes};
  SCONCE_ASSIGN_OR_RETURN(blocks.indices, pick_indices(context, entries, order));
  Tensor where[3];  // The block, and the row and column inside it.
  for (int64_t d = batch_dim; d < entries.sparse_dim(); ++d) {
    const int64_t side = order[d] - batch_dim;
    blocks.sizes[d] = entries.sizes[order[d]] / block[side];
    SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::select(context, blocks.indices, 0, d));
    SCONCE_ASSIGN_OR_RETURN(where[1 + side],
                            prim::evaluate(context, prim::remainder(line, block[side])));
    SCONCE_RETURN_IF_ERROR(
        prim::evaluate_into(context, prim::floor_divide(line, block[side]), line));
  }
  blocks.sizes.insert(blocks.sizes.begin() + entries.sparse_dim(), block.begin(), block.end());
  SCONCE_ASSIGN_OR_RETURN(const Places places, find_places(context, blocks));
  blocks.indices = places.indices;
  where[0] = places.of_entry;
  const Tensor& values = entries.values;
  SCONCE_ASSIGN_OR_RETURN(blocks.values,
                          prim::full(context, prepend(blocks.count(), blocks.dense_sizes()), 0,
                                     values.dtype(), values.device()));
  SCONCE_RETURN_IF_ERROR(
      prim::index_put(context, blocks.values, where, values, prim::Combine::kAdd));
  return blocks;
}

// Where each line of `blocks` starts among the `stored` blocks of its matrix, and where it ends.
absl::StatusOr<Tensor> compress_lines(Context& context, const Entries& blocks, int64_t stored) {
  const Ints sizes = blocks.sparse_sizes().first(blocks.sparse_dim() - 1);
  Entries lines{to_shape(sizes)};
  SCONCE_ASSIGN_OR_RETURN(lines.indices,
                          prim::narrow(context, blocks.indices, 0, 0, std::ssize(sizes)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, flat_positions(context, lines));
  SCONCE_ASSIGN_OR_RETURN(Tensor ends, count_landings(context, {product(sizes)}, 0, positions));
  SCONCE_ASSIGN_OR_RETURN(ends, prim::view(context, ends, sizes));
  SCONCE_ASSIGN_OR_RETURN(ends, running_total(context, ends));
  SCONCE_RETURN_IF_ERROR(explain_range(check_range(context, ends, stored + 1),
                                       "each matrix of a batch must store the same number of "
                                       "elements; use the COO layout"));
  return prim::pad(context, ends, {1, 0});
}

}  // namespace

const Tensor& values_of(const Tensor& x) { return encoding_of(x)->parts.back(); }

int64_t batch_dim_of(const Tensor& x) { return encoding_of(x)->parts[0].dim() - 1; }

int64_t dense_dim_of(const Tensor& x) {
  return x.layout() == Layout::kSparseCoo ? values_of(x).dim() - 1 : x.dim() - batch_dim_of(x) - 2;
}

Shape block_of(const Tensor& x) {
  if (!has_blocks(x.layout())) return {1, 1};
  return to_shape(values_of(x).sizes().subspan(batch_dim_of(x) + 1, 2));
}

absl::StatusOr<Tensor> with_values(Context& context, const Tensor& x, const Tensor& values) {
  std::vector<Tensor> parts = encoding_of(x)->parts;
  parts.back() = values;
  for (Tensor& part : parts) {
    SCONCE_ASSIGN_OR_RETURN(part, prim::to_device(context, part, values.device()));
  }
  return make_sparse(x.layout(), x.sizes(), std::move(parts), encoding_of(x)->is_coalesced);
}

absl::StatusOr<Tensor> expand_lines(Context& context, const Tensor& lines, int64_t stored) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor ends, prim::slice(context, lines, -1, 1, INT64_MAX));
  return count_boundaries(context, ends, stored);
}

absl::StatusOr<Entries> entries_of(Context& context, const Tensor& x) {
  if (x.layout() != Layout::kSparseCoo) return decompress(context, x);
  const Encoding& encoding = *encoding_of(x);
  return Entries{to_shape(x.sizes()), encoding.parts[0], encoding.parts[1], encoding.is_coalesced};
}

absl::StatusOr<Tensor> coalesced(Context& context, const Tensor& x) {
  if (x.layout() != Layout::kSparseCoo || encoding_of(x)->is_coalesced) return x;
  SCONCE_ASSIGN_OR_RETURN(Entries entries, entries_of(context, x));
  SCONCE_ASSIGN_OR_RETURN(entries, coalesce(context, entries));
  return as_coo(entries);
}

absl::StatusOr<Tensor> compress(Context& context, const Entries& entries, Layout layout, Ints block,
                                DType index_dtype) {
  const int64_t batch_dim = entries.sparse_dim() - 2;
  SCONCE_REQUIRE(batch_dim >= 0, "a compressed layout needs two sparse dimensions, not ",
                 entries.sparse_dim());
  SCONCE_REQUIRE(block.size() == 2 && block[0] > 0 && block[1] > 0 &&
                     entries.sizes[batch_dim] % block[0] == 0 &&
                     entries.sizes[batch_dim + 1] % block[1] == 0,
                 "the shape ", entries.sizes, " does not divide into blocks of ", block);
  SCONCE_ASSIGN_OR_RETURN(const Entries blocks,
                          gather_blocks(context, entries, compresses_rows(layout), block));
  Shape sizes = to_shape(entries.sparse_sizes().first(batch_dim));
  sizes.push_back(blocks.count() / std::max<int64_t>(product(sizes), 1));

  std::vector<Tensor> parts(3);
  SCONCE_ASSIGN_OR_RETURN(parts[0], compress_lines(context, blocks, sizes.back()));
  SCONCE_ASSIGN_OR_RETURN(parts[0], prim::to_dtype(context, parts[0], index_dtype));
  SCONCE_ASSIGN_OR_RETURN(parts[1], prim::select(context, blocks.indices, 0, -1));
  SCONCE_ASSIGN_OR_RETURN(parts[1], prim::reshape(context, parts[1], sizes));
  SCONCE_ASSIGN_OR_RETURN(parts[1], prim::to_dtype(context, parts[1], index_dtype));
  const Ints each = has_blocks(layout) ? blocks.dense_sizes() : entries.dense_sizes();
  sizes.insert(sizes.end(), each.begin(), each.end());
  SCONCE_ASSIGN_OR_RETURN(parts[2], prim::view(context, blocks.values, sizes));
  return make_sparse(layout, entries.sizes, std::move(parts), false);
}

absl::StatusOr<Tensor> in_layout_of(Context& context, const Tensor& x, const Entries& entries) {
  if (x.layout() == Layout::kSparseCoo) return as_coo(entries);
  return compress(context, entries, x.layout(), block_of(x), encoding_of(x)->parts[0].dtype());
}

absl::StatusOr<Tensor> densify(Context& context, const Tensor& x) {
  if (!x.is_sparse()) return x;
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, entries_of(context, x));
  return to_dense(context, entries);
}

}  // namespace sconce::ops::sparse
