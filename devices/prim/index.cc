#include "sconce/devices/prim/index.h"

#include <algorithm>
#include <bit>

#include "sconce/devices/prim/addressing.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

// The elements of a table that some indices name, checked and ready for a launch either way.
struct Selection {
  Tensor table;
  Shape sizes;
  Addressing addressing;
  absl::InlinedVector<Tensor, 4> inputs{Tensor()};  // A free place, then the indices.
};

constexpr uint64_t bits(int64_t first, int64_t count = 1) {
  return ((uint64_t{1} << count) - 1) << first;
}

absl::Status add_index(Context& context, Selection& selection, int64_t dim, const Tensor& index) {
  SCONCE_REQUIRE(
      index.dtype() == DType::kInt64 || index.dtype() == DType::kInt32 || index.numel() == 0,
      "indices must be int64 or int32, not ", index.dtype());
  SCONCE_REQUIRE(selection.inputs.size() <= Addressing::kMaxIndices, "at most ",
                 Addressing::kMaxIndices, " dimensions can be indexed at once");
  SCONCE_ASSIGN_OR_RETURN(Tensor near, move_beside(context, index, selection.table));
  SCONCE_ASSIGN_OR_RETURN(near, to_dtype(context, near, DType::kInt64));
  selection.inputs.push_back(std::move(near));
  selection.addressing.indexed_dims |= bits(dim);
  return absl::OkStatus();
}

// A selection of one index, whose shape is still to be given. A table without dimensions gets one.
absl::StatusOr<Selection> select_with(Context& context, const Tensor& x, int64_t dim,
                                      const Tensor& index) {
  Selection selection;
  SCONCE_ASSIGN_OR_RETURN(selection.table, x.dim() > 0 ? x : unsqueeze(context, x, 0));
  SCONCE_RETURN_IF_ERROR(add_index(context, selection, dim, index));
  return selection;
}

// Gives the selection the table's other dimensions, with the indices' `block` at `position`.
absl::Status place_block(Selection& selection, Ints block, int64_t position) {
  Shape& sizes = selection.sizes;
  for (int64_t d = 0; d < selection.table.dim(); ++d) {
    if ((selection.addressing.indexed_dims & bits(d)) == 0)
      sizes.push_back(selection.table.size(d));
  }
  selection.addressing.trailing_dims = static_cast<int32_t>(std::ssize(sizes) - position);
  selection.addressing.index_only_dims = bits(position, std::ssize(block));
  sizes.insert(sizes.begin() + position, block.begin(), block.end());
  return count_elements(sizes).status();
}

absl::StatusOr<Selection> select_elements(Context& context, const Tensor& x, int64_t dim,
                                          const Tensor& index) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(Selection selection, select_with(context, x, dim, index));
  bool fits = selection.table.dim() == std::max<int64_t>(index.dim(), 1);
  for (int64_t d = 0; fits && d < index.dim(); ++d) {
    fits = d == dim || index.size(d) <= x.size(d);
  }
  SCONCE_REQUIRE(fits || index.numel() == 0, "an index of shape ", index.sizes(),
                 " does not fit a tensor of shape ", x.sizes(),
                 ": it needs the same rank, and can be longer only along dimension ", dim);
  selection.sizes = to_shape(index.sizes());
  selection.addressing.index_only_dims = index.dim() > 0 ? bits(dim) : 0;
  return selection;
}

absl::StatusOr<Selection> select_slices(Context& context, const Tensor& x, int64_t dim,
                                        const Tensor& index) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(Selection selection, select_with(context, x, dim, index));
  SCONCE_RETURN_IF_ERROR(place_block(selection, index.sizes(), dim));
  return selection;
}

absl::StatusOr<Selection> select_advanced(Context& context, const Tensor& x, Tensors indices) {
  if (std::ssize(indices) > x.dim()) {
    return out_of_range(indices.size(), " indices are too many for a tensor of shape ", x.sizes());
  }
  Selection selection{.table = x, .addressing = {.wraps = true}};
  Shape block;
  for (int64_t d = 0; d < std::ssize(indices); ++d) {
    if (!indices[d].defined()) continue;
    SCONCE_RETURN_IF_ERROR(add_index(context, selection, d, indices[d]));
    SCONCE_ASSIGN_OR_RETURN(block, broadcast_shapes(block, indices[d].sizes()));
  }
  const uint64_t indexed = selection.addressing.indexed_dims;
  const int first = indexed == 0 ? 0 : std::countr_zero(indexed);
  const bool are_neighbours = indexed == bits(first, std::popcount(indexed));
  SCONCE_RETURN_IF_ERROR(place_block(selection, block, are_neighbours ? first : 0));
  return selection;
}

// No kernel runs for an empty table, so none could refuse its indices.
absl::Status check_not_empty(const Selection& selection) {
  if (selection.table.numel() > 0 || product(selection.sizes) == 0) return absl::OkStatus();
  return out_of_range("every index is out of range for an empty tensor of shape ",
                      selection.table.sizes());
}

// PyTorch lays the result of x[indices] out as it would a formula of `x` and the indices.
Shape strides_following_operands(const Selection& selection) {
  const Ints sizes = selection.sizes;
  const auto is_row_major = [](const Tensor& x) { return x.is_contiguous(); };
  if (std::all_of(selection.inputs.begin(), selection.inputs.end(), is_row_major)) {
    return contiguous_strides(sizes);
  }
  absl::InlinedVector<Tensor, 4> operands;
  const auto add = [&](const Tensor& x, Ints strides) {
    const absl::StatusOr<Tensor> spread =
        Tensor::view_of(x.storage(), x.dtype(), sizes, strides, 0);
    if (spread.ok()) operands.push_back(*spread);
  };
  const Addressing& addressing = selection.addressing;
  add(selection.table, paired_strides(addressing, selection.table, std::ssize(sizes)));
  for (const Tensor& index : Tensors(selection.inputs).subspan(1)) {
    add(index, index_strides(addressing, index, sizes));
  }
  return strides_following(sizes, operands);
}

absl::StatusOr<Tensor> read_selection(Context& context, absl::StatusOr<Selection> selection,
                                      bool is_contiguous = true) {
  if (!selection.ok()) return selection.status();
  SCONCE_RETURN_IF_ERROR(check_not_empty(*selection));
  Tensor& table = selection->inputs[0] = selection->table;
  const Ints sizes = selection->sizes;
  if (is_contiguous) {
    SCONCE_ASSIGN_OR_RETURN(table, in_rows_for_gathering(context, table, product(sizes)));
  }
  const Shape strides =
      is_contiguous ? contiguous_strides(sizes) : strides_following_operands(*selection);
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          empty_strided(context, sizes, strides, table.dtype(), table.device()));
  SCONCE_RETURN_IF_ERROR(
      launch(context, Gather{selection->addressing}, selection->inputs, {&result, 1}));
  return result;
}

absl::Status check_values(const Tensor& table, const Tensor& values, Combine combine) {
  const DType dtype = table.dtype();
  SCONCE_REQUIRE(values.dtype() == dtype, "the values are ", values.dtype(),
                 " but the tensor that takes them is ", dtype, "; convert them first");
  SCONCE_REQUIRE(combine == Combine::kAssign || has_arithmetic(dtype), "a ", dtype,
                 " tensor can only be copied");
  const bool compares = combine == Combine::kMin || combine == Combine::kMax;
  SCONCE_REQUIRE(!compares || !(is_complex(dtype) || dtype == DType::kUInt64),
                 "the smallest and largest cannot be kept for ", dtype);
  SCONCE_REQUIRE(!repeats_elements(table), "several elements of the tensor to be written share ",
                 "one place in memory, as after expand; clone it first");
  const bool is_number = values.dim() == 0 && values.device().is_cpu();
  return is_number ? absl::OkStatus() : check_same_device(table, values);
}

absl::Status write_selection(Context& context, absl::StatusOr<Selection> selection,
                             const Tensor& values, Combine combine) {
  if (!selection.ok()) return selection.status();
  const Tensor& table = selection->table;
  SCONCE_RETURN_IF_ERROR(check_values(table, values, combine));
  SCONCE_RETURN_IF_ERROR(check_not_empty(*selection));
  Tensor& source = selection->inputs[0];
  SCONCE_ASSIGN_OR_RETURN(source, move_beside(context, values, table));
  for (Tensor& input : selection->inputs) {
    if (!may_overlap(input, table)) continue;
    SCONCE_ASSIGN_OR_RETURN(input, clone(context, input));
  }
  if (source.sizes() != Ints(selection->sizes)) {
    SCONCE_ASSIGN_OR_RETURN(source, expand(context, source, selection->sizes));
  }
  if (source.numel() == 0) return note_dependence(context, table, source);
  return launch_update(context, Scatter{selection->addressing, combine}, selection->inputs,
                       {&table, 1});
}

absl::StatusOr<Tensor> contiguous_mask(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor mask, to_dtype(context, x, DType::kBool));
  return contiguous(context, mask);
}

// Returns the count.
absl::StatusOr<Tensor> compact(Context& context, const Tensor& mask, const Tensor& coordinates,
                               int64_t padding) {
  SCONCE_ASSIGN_OR_RETURN(Tensor count, empty(context, {}, DType::kInt64, mask.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, Compact{padding}, {&mask, 1}, {count, coordinates}));
  return count;
}

}  // namespace

absl::StatusOr<Tensor> in_rows_for_gathering(Context& context, const Tensor& table, int64_t count) {
  constexpr int64_t kLeastReadings = 4;
  const bool repays = table.device().is_cpu() && table.dim() > 1 &&
                      table.numel() <= count / kLeastReadings && !repeats_elements(table);
  return repays ? contiguous(context, table) : table;
}

absl::StatusOr<Tensor> gather(Context& context, const Tensor& x, int64_t dim, const Tensor& index) {
  return read_selection(context, select_elements(context, x, dim, index));
}

absl::Status scatter(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                     const Tensor& values, Combine combine) {
  return write_selection(context, select_elements(context, x, dim, index), values, combine);
}

absl::StatusOr<Tensor> index_select(Context& context, const Tensor& x, int64_t dim,
                                    const Tensor& index) {
  return read_selection(context, select_slices(context, x, dim, index));
}

absl::Status index_update(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                          const Tensor& values, Combine combine) {
  return write_selection(context, select_slices(context, x, dim, index), values, combine);
}

absl::StatusOr<Tensor> index(Context& context, const Tensor& x, Tensors indices) {
  return read_selection(context, select_advanced(context, x, indices), /*is_contiguous=*/false);
}

absl::Status index_put(Context& context, const Tensor& x, Tensors indices, const Tensor& values,
                       Combine combine) {
  return write_selection(context, select_advanced(context, x, indices), values, combine);
}

absl::StatusOr<Tensor> nonzero(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor mask, contiguous_mask(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor count, compact(context, mask, Tensor(), 0));
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, item(context, count));
  // Column-major, as in PyTorch, so that each coordinate is a contiguous vector.
  const int64_t rows = number.to_int();
  SCONCE_ASSIGN_OR_RETURN(
      Tensor result, empty_strided(context, {rows, x.dim()}, {1, rows}, DType::kInt64, x.device()));
  SCONCE_RETURN_IF_ERROR(compact(context, mask, result, 0).status());
  return result;
}

absl::StatusOr<Tensor> first_nonzero(Context& context, const Tensor& x, int64_t rows,
                                     int64_t padding) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor mask, contiguous_mask(context, x));
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          empty(context, {rows, x.dim()}, DType::kInt64, x.device()));
  SCONCE_RETURN_IF_ERROR(compact(context, mask, result, padding).status());
  return result;
}

}  // namespace sconce::prim
