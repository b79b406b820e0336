// Operators on lists of tensors: bringing them to one rank or shape, and joining them.
#include <algorithm>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

using TensorList = absl::StatusOr<std::vector<Tensor>>;

TensorList map_each(Tensors tensors,
                    absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> change) {
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) {
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(), change(tensor));
  }
  return results;
}

// As in NumPy, the third dimension is added at the end and the others at the front.
template <int64_t kRank>
absl::StatusOr<Tensor> at_least(Context& context, const Tensor& x) {
  Tensor result = x;
  while (result.dim() < kRank) {
    SCONCE_ASSIGN_OR_RETURN(result, prim::unsqueeze(context, result, result.dim() == 2 ? 2 : 0));
  }
  return result;
}

template <int64_t kRank>
TensorList each_at_least(Context& context, Tensors tensors) {
  return map_each(tensors, [&](const Tensor& x) { return at_least<kRank>(context, x); });
}

TensorList broadcast_tensors(Context& context, Tensors tensors) {
  Shape sizes;
  for (const Tensor& tensor : tensors) {
    SCONCE_ASSIGN_OR_RETURN(sizes, broadcast_shapes(sizes, tensor.sizes()));
  }
  return map_each(tensors, [&](const Tensor& x) { return prim::expand(context, x, sizes); });
}

absl::StatusOr<Tensor> hstack(Context& context, Tensors tensors) {
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, each_at_least<1>(context, tensors));
  return prim::cat(context, parts, !parts.empty() && parts[0].dim() == 1 ? 0 : 1);
}

template <int64_t kRank, int64_t kDim>
absl::StatusOr<Tensor> cat_at_least(Context& context, Tensors tensors) {
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, each_at_least<kRank>(context, tensors));
  return prim::cat(context, parts, kDim);
}

absl::StatusOr<Tensor> column_stack(Context& context, Tensors tensors) {
  const auto as_columns = [&](const Tensor& x) {
    return x.dim() > 1 ? x : prim::view(context, x, {x.numel(), 1});
  };
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, map_each(tensors, as_columns));
  return prim::cat(context, parts, 1);
}

// Pads `dim` to a multiple of `chunks`, and makes each chunk one flat row.
absl::StatusOr<Tensor> as_chunk_rows(Context& context, const Tensor& x, int64_t dim,
                                     int64_t chunks) {
  SCONCE_REQUIRE(x.dim() > 0 && x.numel() > 0 && chunks > 0, x, " cannot be cut into ", chunks,
                 " chunks");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  Shape padding(2 * (x.dim() - dim), 0);
  padding.back() = (chunks - x.size(dim) % chunks) % chunks;
  SCONCE_ASSIGN_OR_RETURN(const Tensor padded, prim::pad(context, x, padding));
  Shape sizes = to_shape(x.sizes().first(dim));
  sizes.insert(sizes.end(), {chunks, -1});
  return prim::reshape(context, padded, sizes);
}

absl::StatusOr<Tensor> chunk_cat(Context& context, Tensors tensors, int64_t dim, int64_t chunks) {
  const auto as_rows = [&](const Tensor& x) { return as_chunk_rows(context, x, dim, chunks); };
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, map_each(tensors, as_rows));
  return prim::cat(context, parts, -1);
}

absl::StatusOr<Tensor> block_diag(Context& context, Tensors tensors) {
  if (tensors.empty()) return prim::empty(context, {1, 0}, DType::kFloat32, Device::cpu());
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> blocks, each_at_least<2>(context, tensors));
  Shape sizes = {0, 0};
  DType dtype = blocks[0].dtype();
  for (const Tensor& block : blocks) {
    SCONCE_REQUIRE(block.dim() == 2, "a block has at most 2 dimensions, unlike ", block);
    SCONCE_RETURN_IF_ERROR(prim::check_same_device(blocks[0], block));
    sizes = {sizes[0] + block.size(0), sizes[1] + block.size(1)};
    SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
    dtype = promote_types(dtype, block.dtype());
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::full(context, sizes, 0, dtype, blocks[0].device()));
  int64_t corner = 0;
  for (const Tensor& block : blocks) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor place, prim::as_strided(context, result, block.sizes(),
                                                                 result.strides(), corner));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, place, block));
    corner += block.size(0) * result.stride(0) + block.size(1);
  }
  return result;
}

TensorList meshgrid(Context& context, Tensors axes) {
  SCONCE_REQUIRE(!axes.empty(), "a grid needs at least one axis");
  Shape sizes;
  for (const Tensor& axis : axes) {
    SCONCE_REQUIRE(axis.dim() <= 1 && axis.dtype() == axes[0].dtype(),
                   "the axes must be numbers or vectors of one dtype, unlike ", axis);
    SCONCE_RETURN_IF_ERROR(prim::check_same_device(axes[0], axis));
    sizes.push_back(axis.numel());
  }
  size_t dim = 0;
  return map_each(axes, [&](const Tensor& axis) {
    Shape strides(sizes.size(), 0);
    strides[dim++] = axis.dim() > 0 ? axis.stride(0) : 1;
    return prim::as_strided(context, axis, sizes, strides, axis.storage_offset());
  });
}

TensorList meshgrid_indexed(Context& context, Tensors tensors, std::string_view indexing) {
  SCONCE_REQUIRE(indexing == "ij" || indexing == "xy", "indexing must be 'ij' or 'xy', not '",
                 indexing, "'");
  if (indexing == "ij" || tensors.size() < 2) return meshgrid(context, tensors);
  std::vector<Tensor> axes(tensors.begin(), tensors.end());
  std::swap(axes[0], axes[1]);
  SCONCE_ASSIGN_OR_RETURN(std::vector<Tensor> grids, meshgrid(context, axes));
  std::swap(grids[0], grids[1]);
  return grids;
}

absl::StatusOr<Tensor> cartesian_prod(Context& context, Tensors tensors) {
  for (const Tensor& x : tensors) SCONCE_REQUIRE(x.dim() == 1, "expected vectors, not ", x);
  if (tensors.size() == 1) return tensors[0];
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> grids, meshgrid(context, tensors));
  SCONCE_ASSIGN_OR_RETURN(const Tensor points, prim::stack(context, grids, -1));
  return prim::reshape(context, points, {grids[0].numel(), std::ssize(grids)});
}

absl::StatusOr<Tensor> combinations(Context& context, const Tensor& x, int64_t r, bool repeats) {
  SCONCE_REQUIRE(x.dim() == 1, "expected a vector, not ", x);
  SCONCE_REQUIRE(r >= 0 && r <= kMaxRank, "r must be from 0 to ", kMaxRank, ", not ", r);
  if (r == 0) return prim::empty(context, {0}, x.dtype(), x.device());
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions,
                          prim::sequence(context, x.numel(), 0, 1, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> grids,
                          meshgrid(context, std::vector<Tensor>(r, positions)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ascends,
                          prim::full(context, grids[0].sizes(), true, DType::kBool, x.device()));
  const int64_t choices = repeats ? x.numel() + r - 1 : x.numel();
  int64_t count = choices;  // The binomial coefficient, a factor at a time.
  for (int64_t i = 1; i < r; ++i) {
    count = count * (choices - i) / (i + 1);
    const Expr before = grids[i - 1];
    const Expr in_order = repeats ? before <= grids[i] : before < grids[i];
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, logical_and(ascends, in_order), ascends));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor chosen, prim::first_nonzero(context, ascends, count, 0));
  return prim::index_select(context, x, 0, chosen);
}

constexpr OpDef kOps[] = {
    define_op<prim::cat>("aten::cat(Tensor[] tensors, int dim=0) -> Tensor"),
    define_alias("aten::_cat", "aten::cat"),
    define_alias("aten::concat", "aten::cat"),
    define_alias("aten::concatenate", "aten::cat"),
    define_op<prim::stack>("aten::stack(Tensor[] tensors, int dim=0) -> Tensor"),
    define_alias("aten::_stack", "aten::stack"),
    define_op<hstack>("aten::hstack(Tensor[] tensors) -> Tensor"),
    define_op<cat_at_least<2, 0>>("aten::vstack(Tensor[] tensors) -> Tensor"),
    define_alias("aten::row_stack", "aten::vstack"),
    define_op<cat_at_least<3, 2>>("aten::dstack(Tensor[] tensors) -> Tensor"),
    define_op<column_stack>("aten::column_stack(Tensor[] tensors) -> Tensor"),
    define_op<chunk_cat>("aten::_chunk_cat(Tensor[] tensors, int dim, int num_chunks) -> Tensor"),
    define_op<block_diag>("aten::block_diag(Tensor[] tensors) -> Tensor"),

    define_op<at_least<1>>("aten::atleast_1d(Tensor(a) self) -> Tensor"),
    define_op<each_at_least<1>>("aten::atleast_1d.Sequence(Tensor(a)[] tensors) -> Tensor[]"),
    define_op<at_least<2>>("aten::atleast_2d(Tensor(a) self) -> Tensor"),
    define_op<each_at_least<2>>("aten::atleast_2d.Sequence(Tensor(a)[] tensors) -> Tensor[]"),
    define_op<at_least<3>>("aten::atleast_3d(Tensor(a) self) -> Tensor"),
    define_op<each_at_least<3>>("aten::atleast_3d.Sequence(Tensor(a)[] tensors) -> Tensor[]"),
    define_op<broadcast_tensors>("aten::broadcast_tensors(Tensor(a)[] tensors) -> Tensor[]"),

    define_op<meshgrid>("aten::meshgrid(Tensor(a)[] tensors) -> Tensor[]"),
    define_op<meshgrid_indexed>(
        "aten::meshgrid.indexing(Tensor(a)[] tensors, *, str indexing) -> Tensor[]"),
    define_op<cartesian_prod>("aten::cartesian_prod(Tensor[] tensors) -> Tensor"),
    define_op<combinations>(
        "aten::combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor"),
};

}  // namespace

OpDefs join_ops() { return kOps; }

}  // namespace sconce::ops
