// Making sparse tensors, changing their layout, and taking them apart.
#include <algorithm>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/sparse/layouts.h"
#include "sconce/runtime/ops/sparse/tables.h"

namespace sconce::ops::sparse {
namespace {

using OptionalBool = const std::optional<bool>&;
using OptionalDevice = const std::optional<Device>&;
using OptionalDType = const std::optional<DType>&;
using OptionalInt = const std::optional<int64_t>&;
using OptionalLayout = const std::optional<Layout>&;

// The parts stay where the values are, unless a device is given.
absl::StatusOr<Tensor> assemble(Context& context, Layout layout, Ints sizes,
                                std::vector<Tensor> parts, OptionalDType dtype,
                                OptionalDevice device, bool is_coalesced) {
  Tensor& values = parts.back();
  SCONCE_ASSIGN_OR_RETURN(values, prim::to_dtype(context, values, dtype.value_or(values.dtype())));
  const Device target = device.value_or(values.device());
  for (Tensor& part : parts) {
    SCONCE_ASSIGN_OR_RETURN(part, prim::to_device(context, part, target));
  }
  return make_sparse(layout, sizes, std::move(parts), is_coalesced);
}

// The least size that holds all of `indices`.
absl::StatusOr<int64_t> size_for(Context& context, const Tensor& indices) {
  if (indices.numel() == 0) return 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor largest, prim::reduce(context, prim::Reduce::kMax, indices));
  SCONCE_ASSIGN_OR_RETURN(const Scalar last, prim::item(context, largest));
  return std::clamp<int64_t>(last.to_int(), 0, INT64_MAX - 1) + 1;
}

// As in PyTorch, the values decide the dtype and device, whatever the options say.
absl::StatusOr<Tensor> coo_of_size(Context& context, const Tensor& indices, const Tensor& values,
                                   Ints sizes, OptionalDType dtype, OptionalLayout layout,
                                   OptionalDevice device, OptionalBool pins,
                                   OptionalBool is_coalesced) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor list,
                          values.dim() > 0 ? values : prim::unsqueeze(context, values, 0));
  return assemble(context, Layout::kSparseCoo, sizes, {indices, list}, std::nullopt, std::nullopt,
                  is_coalesced.value_or(list.size(0) < 2));
}

absl::StatusOr<Tensor> coo(Context& context, const Tensor& indices, const Tensor& values,
                           OptionalDType dtype, OptionalLayout layout, OptionalDevice device,
                           OptionalBool pins, OptionalBool is_coalesced) {
  SCONCE_REQUIRE(indices.dim() == 2 && indices.size(0) <= kMaxRank,
                 "the indices must have a row for each sparse dimension, unlike ", indices);
  Shape sizes;
  for (int64_t d = 0; d < indices.size(0); ++d) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor row, prim::select(context, indices, 0, d));
    SCONCE_ASSIGN_OR_RETURN(sizes.emplace_back(), size_for(context, row));
  }
  for (int64_t d = 1; d < values.dim(); ++d) sizes.push_back(values.size(d));
  return coo_of_size(context, indices, values, sizes, dtype, layout, device, pins, is_coalesced);
}

absl::StatusOr<Tensor> coo_with_dims(Context& context, int64_t sparse_dim, int64_t dense_dim,
                                     Ints sizes, const Tensor& indices, const Tensor& values,
                                     OptionalDType dtype, OptionalLayout layout,
                                     OptionalDevice device, OptionalBool pins,
                                     OptionalBool is_coalesced) {
  return coo_of_size(context, indices, values, sizes, dtype, layout, device, pins, is_coalesced);
}

absl::StatusOr<Tensor> empty_coo(Context& context, Ints sizes, OptionalDType dtype,
                                 OptionalLayout layout, OptionalDevice given) {
  const Device device = given.value_or(Device::cpu());
  Entries entries{to_shape(sizes)};
  SCONCE_ASSIGN_OR_RETURN(entries.indices,
                          prim::empty(context, {std::ssize(sizes), 0}, DType::kInt64, device));
  SCONCE_ASSIGN_OR_RETURN(entries.values,
                          prim::empty(context, {0}, dtype.value_or(DType::kFloat32), device));
  return as_coo(entries);
}

// The smallest shape that the parts of a compressed tensor fit.
absl::StatusOr<Shape> infer_sizes(Context& context, Layout layout, const Tensor& lines,
                                  const Tensor& plain, const Tensor& values) {
  const int64_t batch_dim = lines.dim() - 1;
  const int64_t first_dense = batch_dim + (has_blocks(layout) ? 3 : 1);
  SCONCE_REQUIRE(batch_dim >= 0 && values.dim() >= first_dense, "the indices ", lines,
                 " and the values ", values, " do not make a sparse tensor");
  SCONCE_ASSIGN_OR_RETURN(const int64_t across, size_for(context, plain));
  Shape plane = {lines.size(-1) - 1, across};
  if (!compresses_rows(layout)) std::swap(plane[0], plane[1]);
  for (int64_t side = 0; side < 2 && has_blocks(layout); ++side) {
    SCONCE_ASSIGN_OR_RETURN(plane[side],
                            count_elements({plane[side], values.size(batch_dim + 1 + side)}));
  }
  Shape sizes = to_shape(lines.sizes().first(batch_dim));
  sizes.insert(sizes.end(), plane.begin(), plane.end());
  sizes.insert(sizes.end(), values.sizes().begin() + first_dense, values.sizes().end());
  return sizes;
}

// kStrided stands for the layout that the caller passes.
template <Layout kLayout>
struct Compressed {
  static absl::StatusOr<Tensor> of_size(Context& context, const Tensor& lines, const Tensor& plain,
                                        const Tensor& values, Ints sizes, OptionalDType dtype,
                                        OptionalLayout layout, OptionalDevice device) {
    return assemble(context, chosen(layout), sizes, {lines, plain, values}, dtype, device, false);
  }

  static absl::StatusOr<Tensor> fitted(Context& context, const Tensor& lines, const Tensor& plain,
                                       const Tensor& values, OptionalDType dtype,
                                       OptionalLayout layout, OptionalDevice device) {
    SCONCE_ASSIGN_OR_RETURN(const Shape sizes,
                            infer_sizes(context, chosen(layout), lines, plain, values));
    return of_size(context, lines, plain, values, sizes, dtype, layout, device);
  }

  static Layout chosen(OptionalLayout layout) {
    return kLayout == Layout::kStrided ? layout.value_or(kLayout) : kLayout;
  }
};

absl::StatusOr<Tensor> to_dense(Context& context, const AnyTensor& x, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor dense, densify(context, x));
  return prim::to_dtype(context, dense, dtype.value_or(x.dtype()));
}

absl::StatusOr<Tensor> to_layout(Context& context, const AnyTensor& x, OptionalLayout given,
                                 OptionalInts given_block, OptionalInt dense_dim) {
  if (is_quantized(x.dtype())) return wrong_arguments();
  const Layout layout = given.value_or(Layout::kSparseCoo);
  if (layout == Layout::kStrided) return densify(context, x);
  SCONCE_REQUIRE(has_blocks(layout) ? given_block || has_blocks(x.layout()) : !given_block,
                 "blocksize goes with the BSR and BSC layouts, and only with those");
  const Shape block = has_blocks(layout) ? given_block.value_or(block_of(x)) : Shape{1, 1};
  if (x.layout() == layout && block == block_of(x)) return x;
  SCONCE_ASSIGN_OR_RETURN(
      const Entries entries,
      x.is_sparse()
          ? entries_of(context, x)
          : from_dense(context, x,
                       x.dim() - std::clamp<int64_t>(dense_dim.value_or(0), -1, kMaxRank)));
  if (layout == Layout::kSparseCoo) return as_coo(entries);
  return compress(context, entries, layout, block,
                  x.is_sparse() ? encoding_of(x)->parts[0].dtype() : DType::kInt64);
}

absl::StatusOr<Tensor> to_coo(Context& context, const AnyTensor& x, int64_t sparse_dim) {
  SCONCE_REQUIRE(sparse_dim >= 0 && (!x.is_sparse() || sparse_dim == x.dim() - dense_dim_of(x)), x,
                 " cannot have ", sparse_dim, " sparse dimensions");
  return to_layout(context, x, Layout::kSparseCoo, std::nullopt, x.dim() - sparse_dim);
}

template <Layout kLayout>
absl::StatusOr<Tensor> to_lines(Context& context, const AnyTensor& x, OptionalInt dense_dim) {
  return to_layout(context, x, kLayout, std::nullopt, dense_dim);
}

template <Layout kLayout>
absl::StatusOr<Tensor> to_blocks(Context& context, const AnyTensor& x, OptionalInts block,
                                 OptionalInt dense_dim) {
  return to_layout(context, x, kLayout, block, dense_dim);
}

absl::Status check_coo(const Tensor& x) {
  SCONCE_REQUIRE(x.layout() == Layout::kSparseCoo, "expected the COO layout, unlike ", x,
                 "; call to_sparse first");
  return absl::OkStatus();
}

absl::StatusOr<bool> is_coalesced(const AnyTensor& x) {
  SCONCE_RETURN_IF_ERROR(check_coo(x));
  return encoding_of(x)->is_coalesced;
}

absl::StatusOr<Tensor> coalesce_coo(Context& context, const AnyTensor& x) {
  SCONCE_RETURN_IF_ERROR(check_coo(x));
  return coalesced(context, x);
}

absl::StatusOr<Tensor> mark_coalesced(const AnyTensor& x, bool flag) {
  SCONCE_RETURN_IF_ERROR(check_coo(x));
  return make_sparse(x.layout(), x.sizes(), encoding_of(x)->parts, flag);
}

// A new handle, so that in-place views of it cannot change the shapes inside `x`.
absl::StatusOr<Tensor> view_part(Context& context, const Tensor& x, int part) {
  const Tensor& own = encoding_of(x)->parts[part];
  return prim::as_strided(context, own, own.sizes(), own.strides(), own.storage_offset());
}

template <int kPart>
absl::StatusOr<Tensor> raw_coo_part(Context& context, const AnyTensor& x) {
  SCONCE_RETURN_IF_ERROR(check_coo(x));
  return view_part(context, x, kPart);
}

template <int kPart>
absl::StatusOr<Tensor> coo_part(Context& context, const AnyTensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const bool is_ready, is_coalesced(x));
  SCONCE_REQUIRE(is_ready, "the tensor is uncoalesced; call coalesce first");
  return view_part(context, x, kPart);
}

absl::StatusOr<Tensor> values(Context& context, const SparseTensor& x) {
  return x.layout() == Layout::kSparseCoo ? coo_part<1>(context, {x}) : view_part(context, x, 2);
}

template <bool kByRows, int kPart>
absl::StatusOr<Tensor> compressed_part(Context& context, const SparseTensor& x) {
  SCONCE_REQUIRE(x.layout() != Layout::kSparseCoo && compresses_rows(x.layout()) == kByRows,
                 "expected the layout ", kByRows ? "CSR or BSR" : "CSC or BSC", ", unlike ", x);
  return view_part(context, x, kPart);
}

int64_t stored_count(const SparseTensor& x) {
  const std::vector<Tensor>& parts = encoding_of(x)->parts;
  return parts[parts.size() - 2].size(-1);
}

int64_t dense_dim(const AnyTensor& x) { return x.is_sparse() ? dense_dim_of(x) : x.dim(); }

int64_t sparse_dim(const AnyTensor& x) {
  return x.is_sparse() && x.layout() != Layout::kSparseCoo ? 2 : x.dim() - dense_dim(x);
}

absl::StatusOr<Tensor> compress_indices(Context& context, const Tensor& rows, int64_t size,
                                        bool is_narrow) {
  SCONCE_RETURN_IF_ERROR(count_elements({size}).status());
  SCONCE_ASSIGN_OR_RETURN(Tensor lines,
                          prim::sequence(context, size + 1, 0, 1, DType::kInt64, rows.device()));
  SCONCE_ASSIGN_OR_RETURN(lines, prim::search(context, rows, lines));
  return prim::to_dtype(context, lines, is_narrow ? DType::kInt32 : DType::kInt64);
}

absl::StatusOr<Tensor> expand_indices(Context& context, const Tensor& lines, const Tensor& plain,
                                      bool is_narrow, bool transposes) {
  SCONCE_REQUIRE(lines.dim() == 1 && plain.dim() == 1, "expected vectors, not ", lines, " and ",
                 plain);
  Tensor sides[] = {plain, plain};
  SCONCE_ASSIGN_OR_RETURN(sides[transposes ? 1 : 0], expand_lines(context, lines, plain.numel()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor indices, prim::stack(context, sides, 0));
  return prim::to_dtype(context, indices, is_narrow ? DType::kInt32 : DType::kInt64);
}

#define SCONCE_OPTIONS \
  "*, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"
#define SCONCE_COMPRESSED(layout, name, overload, indices)                                     \
  define_op<Compressed<Layout::layout>::of_size>("aten::sparse_" name "_tensor." overload      \
                                                 "_value_size(" indices                        \
                                                 ", Tensor(a) values, "                        \
                                                 "int[] size, " SCONCE_OPTIONS ") -> Tensor"), \
      define_op<Compressed<Layout::layout>::fitted>(                                           \
          "aten::sparse_" name "_tensor." overload "_value(" indices                           \
          ", Tensor(a) values, " SCONCE_OPTIONS ") -> Tensor"),                                \
      define_alias("aten::_sparse_" name "_tensor_unsafe", "aten::sparse_" name "_tensor")

constexpr OpDef kOps[] = {
    define_op<coo_of_size>(
        "aten::sparse_coo_tensor.indices_size(Tensor(a) indices, Tensor(a) values, "
        "int[] size, " SCONCE_OPTIONS ", bool? is_coalesced=None) -> Tensor"),
    define_op<coo>(
        "aten::sparse_coo_tensor.indices(Tensor(a) indices, Tensor(a) values, " SCONCE_OPTIONS
        ", bool? is_coalesced=None) -> Tensor"),
    define_op<empty_coo>("aten::sparse_coo_tensor.size(int[] size, " SCONCE_OPTIONS ") -> Tensor"),
    define_alias("aten::_sparse_coo_tensor_unsafe", "aten::sparse_coo_tensor"),
    define_op<coo_with_dims>(
        "aten::_sparse_coo_tensor_with_dims_and_tensors(int sparse_dim, int dense_dim, int[] size, "
        "Tensor(a) indices, Tensor(a) values, " SCONCE_OPTIONS
        ", bool? is_coalesced=None) -> Tensor"),
    SCONCE_COMPRESSED(kSparseCsr, "csr", "crow_col", "Tensor crow_indices, Tensor col_indices"),
    SCONCE_COMPRESSED(kSparseBsr, "bsr", "crow_col", "Tensor crow_indices, Tensor col_indices"),
    SCONCE_COMPRESSED(kSparseCsc, "csc", "ccol_row", "Tensor ccol_indices, Tensor row_indices"),
    SCONCE_COMPRESSED(kSparseBsc, "bsc", "ccol_row", "Tensor ccol_indices, Tensor row_indices"),
    SCONCE_COMPRESSED(kStrided, "compressed", "comp_plain",
                      "Tensor compressed_indices, Tensor plain_indices"),

    define_op<to_dense>("aten::to_dense(Tensor(a) self, ScalarType? dtype=None, *, "
                        "bool? masked_grad=None) -> Tensor"),
    define_op<to_dense>("aten::_to_dense(Tensor(a) self, ScalarType? dtype=None, "
                        "bool? masked_grad=None) -> Tensor"),
    define_op<to_coo>("aten::to_sparse.sparse_dim(Tensor(a) self, int sparse_dim) -> Tensor"),
    define_op<to_layout>("aten::to_sparse(Tensor(a) self, *, Layout? layout=None, "
                         "int[2]? blocksize=None, int? dense_dim=None) -> Tensor"),
    define_op<to_lines<Layout::kSparseCsr>>(
        "aten::to_sparse_csr(Tensor(a) self, int? dense_dim=None) -> Tensor"),
    define_op<to_lines<Layout::kSparseCsc>>(
        "aten::to_sparse_csc(Tensor(a) self, int? dense_dim=None) -> Tensor"),
    define_op<to_blocks<Layout::kSparseBsr>>(
        "aten::to_sparse_bsr(Tensor(a) self, int[2] blocksize, int? dense_dim=None) -> Tensor"),
    define_op<to_blocks<Layout::kSparseBsc>>(
        "aten::to_sparse_bsc(Tensor(a) self, int[2] blocksize, int? dense_dim=None) -> Tensor"),
    define_alias("aten::_to_sparse", "aten::to_sparse"),
    define_alias("aten::_to_sparse_csr", "aten::to_sparse_csr"),
    define_alias("aten::_to_sparse_csc", "aten::to_sparse_csc"),
    define_alias("aten::_to_sparse_bsr", "aten::to_sparse_bsr"),
    define_alias("aten::_to_sparse_bsc", "aten::to_sparse_bsc"),
    define_op<compress_indices>("aten::_convert_indices_from_coo_to_csr(Tensor self, int size, *, "
                                "bool out_int32=False) -> Tensor"),
    define_op<expand_indices>(
        "aten::_convert_indices_from_csr_to_coo(Tensor crow_indices, "
        "Tensor col_indices, *, bool out_int32=False, bool transpose=False) -> Tensor"),

    define_op<coalesce_coo>("aten::coalesce(Tensor(a) self) -> Tensor(a)"),
    define_alias("aten::_coalesce", "aten::coalesce"),
    define_op<mark_coalesced>("aten::_coalesced(Tensor self, bool coalesced) -> Tensor"),
    define_op<is_coalesced>("aten::is_coalesced(Tensor self) -> bool"),
    define_op<raw_coo_part<0>>("aten::_indices(Tensor(a) self) -> Tensor(a)"),
    define_op<raw_coo_part<1>>("aten::_values(Tensor(a) self) -> Tensor(a)"),
    define_op<coo_part<0>>("aten::indices(Tensor(a) self) -> Tensor(a)"),
    define_op<values>("aten::values(Tensor(a) self) -> Tensor(a)"),
    define_op<compressed_part<true, 0>>("aten::crow_indices(Tensor(a) self) -> Tensor(a)"),
    define_op<compressed_part<true, 1>>("aten::col_indices(Tensor(a) self) -> Tensor(a)"),
    define_op<compressed_part<false, 0>>("aten::ccol_indices(Tensor(a) self) -> Tensor(a)"),
    define_op<compressed_part<false, 1>>("aten::row_indices(Tensor(a) self) -> Tensor(a)"),
    define_op<stored_count>("aten::_nnz(Tensor self) -> int"),
    define_op<sparse_dim>("aten::sparse_dim(Tensor self) -> int"),
    define_op<dense_dim>("aten::dense_dim(Tensor self) -> int"),
    define_alias("aten::_dimI", "aten::sparse_dim"),
    define_alias("aten::_dimV", "aten::dense_dim"),
};

#undef SCONCE_COMPRESSED
#undef SCONCE_OPTIONS

}  // namespace

OpDefs construction_ops() { return kOps; }

}  // namespace sconce::ops::sparse
