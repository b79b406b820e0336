// Transposing, selecting from and joining sparse tensors.
#include <algorithm>
#include <numeric>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/sparse/layouts.h"
#include "sconce/runtime/ops/sparse/tables.h"

namespace sconce::ops::sparse {
namespace {

Shape first_numbers(int64_t count) {
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Layout other_side(Layout layout) {
  if (has_blocks(layout)) return compresses_rows(layout) ? Layout::kSparseBsc : Layout::kSparseBsr;
  return compresses_rows(layout) ? Layout::kSparseCsc : Layout::kSparseCsr;
}

// The indices of compressed rows are those of the transpose's compressed columns.
absl::StatusOr<Tensor> transpose_compressed(Context& context, const Tensor& x, Ints order,
                                            Ints sizes) {
  const int64_t row = batch_dim_of(x);
  Shape swapped = first_numbers(x.dim());
  if (order == Ints(swapped)) return x;
  std::swap(swapped[row], swapped[row + 1]);
  SCONCE_REQUIRE(order == Ints(swapped),
                 "a compressed layout can swap only its rows and columns; call to_sparse first");
  std::vector<Tensor> parts = encoding_of(x)->parts;
  if (has_blocks(x.layout())) {
    SCONCE_ASSIGN_OR_RETURN(parts[2], prim::transpose(context, parts[2], row + 1, row + 2));
  }
  return make_sparse(other_side(x.layout()), sizes, std::move(parts), false);
}

absl::StatusOr<Tensor> permute(Context& context, const SparseTensor& x, Ints dims) {
  SCONCE_REQUIRE(std::ssize(dims) == x.dim(), "the permutation ", dims, " does not fit ", x);
  SCONCE_ASSIGN_OR_RETURN(const Shape order, wrap_dims(dims, x.dim()));
  Entries moved;
  for (const int64_t dim : order) moved.sizes.push_back(x.size(dim));
  if (x.layout() != Layout::kSparseCoo) return transpose_compressed(context, x, order, moved.sizes);
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, entries_of(context, x));
  const Ints sparse_order = Ints(order).first(entries.sparse_dim());
  Shape value_order = {0};
  for (const int64_t dim : Ints(order).subspan(entries.sparse_dim())) {
    SCONCE_REQUIRE(dim >= entries.sparse_dim(), "sparse and dense dimensions cannot change places");
    value_order.push_back(dim - entries.sparse_dim() + 1);
  }
  SCONCE_ASSIGN_OR_RETURN(moved.indices, pick_indices(context, entries, sparse_order));
  SCONCE_ASSIGN_OR_RETURN(moved.values, prim::permute(context, entries.values, value_order));
  moved.is_coalesced =
      entries.is_coalesced && std::is_sorted(sparse_order.begin(), sparse_order.end());
  return as_coo(moved);
}

absl::StatusOr<Tensor> transpose(Context& context, const SparseTensor& x, int64_t a, int64_t b) {
  SCONCE_ASSIGN_OR_RETURN(a, wrap_dim(a, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(b, wrap_dim(b, x.dim()));
  Shape order = first_numbers(x.dim());
  if (a != b) std::swap(order[a], order[b]);
  return permute(context, x, order);
}

absl::StatusOr<Tensor> transpose_matrices(Context& context, const SparseTensor& x) {
  return transpose(context, x, x.dim() > 1 ? -2 : -1, -1);
}

absl::StatusOr<Tensor> reverse_dims(Context& context, const SparseTensor& x) {
  Shape order = first_numbers(x.dim());
  std::reverse(order.begin(), order.end());
  return permute(context, x, order);
}

absl::StatusOr<Entries> insert_dim(Context& context, Entries entries, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, std::ssize(entries.sizes) + 1));
  entries.sizes.insert(entries.sizes.begin() + dim, 1);
  const int64_t sparse_dim = entries.sparse_dim();
  if (dim > sparse_dim) {
    SCONCE_ASSIGN_OR_RETURN(entries.values,
                            prim::unsqueeze(context, entries.values, dim - sparse_dim + 1));
    return entries;
  }
  Shape order = first_numbers(sparse_dim);
  order.insert(order.begin() + dim, sparse_dim);
  SCONCE_ASSIGN_OR_RETURN(entries.indices, prim::pad(context, entries.indices, {0, 0, 0, 1}));
  SCONCE_ASSIGN_OR_RETURN(entries.indices, pick_indices(context, entries, order));
  return entries;
}

absl::StatusOr<Tensor> unsqueeze(Context& context, const SparseTensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(Entries entries, entries_of(context, x));
  SCONCE_ASSIGN_OR_RETURN(entries, insert_dim(context, entries, dim));
  return as_coo(entries);
}

// `dim` is wrapped, and `index` is a vector.
absl::StatusOr<Entries> take_slices(Context& context, const Tensor& x, int64_t dim,
                                    const Tensor& index) {
  SCONCE_REQUIRE(x.dim() > 0, "a tensor without dimensions cannot be indexed");
  SCONCE_ASSIGN_OR_RETURN(Entries entries, entries_of(context, x));
  entries.sizes[dim] = index.numel();
  if (dim >= entries.sparse_dim()) {
    SCONCE_ASSIGN_OR_RETURN(
        entries.values,
        prim::index_select(context, entries.values, dim - entries.sparse_dim() + 1, index));
    return entries;
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor wanted, prim::move_beside(context, index, x));
  SCONCE_RETURN_IF_ERROR(check_range(context, wanted, x.size(dim)));
  SCONCE_ASSIGN_OR_RETURN(Tensor line, prim::select(context, entries.indices, 0, dim));
  SCONCE_ASSIGN_OR_RETURN(const Matches matches, match(context, wanted, line));
  SCONCE_ASSIGN_OR_RETURN(entries, pick_entries(context, entries, matches.keys));
  SCONCE_ASSIGN_OR_RETURN(line, prim::select(context, entries.indices, 0, dim));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, line, matches.queries));
  return entries;
}

absl::StatusOr<Tensor> index_select(Context& context, const SparseTensor& x, int64_t dim,
                                    const Tensor& index) {
  SCONCE_REQUIRE(index.dim() == 1, "the index must be a vector, not ", index);
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, take_slices(context, x, dim, index));
  return as_coo(entries);
}

// The result is dense if no sparse dimension is left.
absl::StatusOr<Tensor> select(Context& context, const SparseTensor& x, int64_t dim, int64_t index) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  if (index < 0 && x.dim() > 0) index += x.size(dim);
  SCONCE_ASSIGN_OR_RETURN(const Tensor one,
                          prim::full(context, {1}, index, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(Entries entries, take_slices(context, x, dim, one));
  Shape kept = first_numbers(entries.sparse_dim());
  if (dim < entries.sparse_dim()) {
    kept.erase(kept.begin() + dim);
  } else {
    SCONCE_ASSIGN_OR_RETURN(
        entries.values, prim::select(context, entries.values, dim - entries.sparse_dim() + 1, 0));
  }
  entries.sizes.erase(entries.sizes.begin() + dim);
  SCONCE_ASSIGN_OR_RETURN(entries.indices, pick_indices(context, entries, kept));
  return kept.empty() ? to_dense(context, entries) : as_coo(entries);
}

absl::StatusOr<Tensor> join(Context& context, absl::Span<const Entries> parts, int64_t dim) {
  Entries joined{parts[0].sizes};
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, std::ssize(joined.sizes)));
  SCONCE_REQUIRE(dim < parts[0].sparse_dim(), "sparse tensors join along a sparse dimension only");
  joined.sizes[dim] = 0;
  std::vector<Tensor> indices;
  std::vector<Tensor> values;
  for (const Entries& part : parts) {
    Shape sizes = part.sizes;
    if (sizes.size() == joined.sizes.size()) sizes[dim] = joined.sizes[dim];
    SCONCE_REQUIRE(sizes == joined.sizes && part.sparse_dim() == parts[0].sparse_dim(),
                   "the shapes ", parts[0].sizes, " and ", part.sizes, " cannot be joined");
    SCONCE_ASSIGN_OR_RETURN(indices.emplace_back(), prim::clone(context, part.indices));
    SCONCE_ASSIGN_OR_RETURN(const Tensor line, prim::select(context, indices.back(), 0, dim));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(line) + joined.sizes[dim], line));
    values.push_back(part.values);
    joined.sizes[dim] += part.sizes[dim];
    SCONCE_RETURN_IF_ERROR(count_elements(joined.sizes).status());
  }
  SCONCE_ASSIGN_OR_RETURN(joined.indices, prim::cat(context, indices, 1));
  SCONCE_ASSIGN_OR_RETURN(joined.values, prim::cat(context, values, 0));
  return as_coo(joined);
}

template <bool kAddsDim>
absl::StatusOr<Tensor> join_list(Context& context, const Value& list, int64_t dim) {
  std::vector<Entries> parts;
  for (const Value& item : list.items()) {
    SCONCE_REQUIRE(Unbox<SparseTensor>::accepts(item), "the tensors must all be sparse, or none");
    SCONCE_ASSIGN_OR_RETURN(parts.emplace_back(), entries_of(context, item.as_tensor()));
    if (!kAddsDim) continue;
    SCONCE_ASSIGN_OR_RETURN(parts.back(), insert_dim(context, parts.back(), dim));
  }
  return parts.empty() ? wrong_arguments() : join(context, parts, dim);
}

constexpr OpDef kOverrides[] = {
    define_op<permute>("aten::permute"),       define_op<transpose>("aten::transpose"),
    define_op<transpose>("aten::swapaxes"),    define_op<transpose_matrices>("aten::t"),
    define_op<transpose_matrices>("aten::mT"), define_op<reverse_dims>("aten::numpy_T"),
    define_op<unsqueeze>("aten::unsqueeze"),   define_op<index_select>("aten::index_select"),
    define_op<select>("aten::select.int"),     define_op<join_list<false>>("aten::cat"),
    define_op<join_list<true>>("aten::stack"),
};

}  // namespace

OpDefs shape_overrides() { return kOverrides; }

}  // namespace sconce::ops::sparse
