// Into and out of nested tensors. See nested.h.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/tables.h"
#include "sconce/runtime/ops/nested.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> fill_padding(Context& context, const Tensor& values,
                                    const Tensor& is_padding, double value) {
  Shape sizes = to_shape(is_padding.sizes());
  sizes.resize(values.dim(), 1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor spread, prim::reshape(context, is_padding, sizes));
  return prim::evaluate(context, prim::where(spread, value, values).computed_in(values.dtype()));
}

// What lies past as many positions of each row as `is_kept` has true ones.
absl::StatusOr<Tensor> find_padding(Context& context, const Tensor& x, const Tensor& is_kept) {
  SCONCE_REQUIRE(
      x.dim() == 3 && is_kept.dtype() == DType::kBool && is_kept.sizes() == x.sizes().first(2),
      "expected [batch, length, features] and a bool [batch, length], not ", x, " and ", is_kept);
  SCONCE_ASSIGN_OR_RETURN(const Tensor lengths,
                          prim::reduce(context, prim::Reduce::kSum, is_kept, {1}, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions,
                          prim::sequence(context, x.size(1), 0, 1, DType::kInt64, x.device()));
  return prim::evaluate(context, Expr(positions) >= lengths);
}

absl::StatusOr<bool> is_left_aligned(Context& context, const Tensor& x, const Tensor& is_kept) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_padding, find_padding(context, x, is_kept));
  SCONCE_ASSIGN_OR_RETURN(Tensor agrees,
                          prim::evaluate(context, prim::not_equal(is_padding, is_kept)));
  SCONCE_ASSIGN_OR_RETURN(agrees, prim::reduce(context, prim::Reduce::kAll, agrees));
  // Either answer leads the encoder to the same shapes.
  if (agrees.is_meta()) return false;
  SCONCE_ASSIGN_OR_RETURN(const Scalar answer, prim::item(context, agrees));
  return answer.to_bool();
}

absl::StatusOr<Tensor> nested_from_mask(Context& context, const Tensor& x, const Tensor& is_kept,
                                        bool checks) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_padding, find_padding(context, x, is_kept));
  if (checks && !x.is_meta()) {
    SCONCE_ASSIGN_OR_RETURN(const bool is_aligned, is_left_aligned(context, x, is_kept));
    SCONCE_REQUIRE(is_aligned, "the mask must have its padding at the end of each row");
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, fill_padding(context, x, is_padding, 0));
  return nest(values, is_padding);
}

// The part of `batch` that its item `index` fills, as far as `batch` has dimensions.
absl::StatusOr<Tensor> place_of(Context& context, const Tensor& batch, int64_t index,
                                const Tensor& item) {
  SCONCE_ASSIGN_OR_RETURN(Tensor place, prim::select(context, batch, 0, index));
  for (int64_t d = 0; d < place.dim(); ++d) {
    SCONCE_ASSIGN_OR_RETURN(place, prim::narrow(context, place, d, 0, item.size(d)));
  }
  return place;
}

absl::StatusOr<Tensor> nested_from_list(Context& context, Tensors items,
                                        const std::optional<DType>& dtype, const Value& layout,
                                        const std::optional<Device>& device) {
  SCONCE_REQUIRE(!items.empty() && items[0].dim() > 0,
                 "a nested tensor needs items that have dimensions");
  Shape sizes = to_shape(items[0].sizes());
  int64_t last_ragged = 0;
  for (const Tensor& item : items) {
    SCONCE_REQUIRE(item.dim() == items[0].dim(), items[0], " and ", item,
                   " must have as many dimensions");
    for (int64_t d = 0; d < item.dim(); ++d) {
      if (item.size(d) != items[0].size(d)) last_ragged = std::max(last_ragged, d);
      sizes[d] = std::max(sizes[d], item.size(d));
    }
  }
  sizes.insert(sizes.begin(), std::ssize(items));
  const Device home = device.value_or(items[0].device());
  SCONCE_ASSIGN_OR_RETURN(const Tensor values,
                          prim::full(context, sizes, 0, dtype.value_or(items[0].dtype()), home));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor is_padding,
      prim::full(context, Ints(sizes).first(last_ragged + 2), true, DType::kBool, home));
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    SCONCE_ASSIGN_OR_RETURN(Tensor place, place_of(context, values, i, items[i]));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, place, items[i]));
    SCONCE_ASSIGN_OR_RETURN(place, place_of(context, is_padding, i, items[i]));
    SCONCE_RETURN_IF_ERROR(prim::fill(context, place, false));
  }
  return nest(values, is_padding);
}

// Only a batch that came with a mask can have more padding than it needs.
absl::StatusOr<int64_t> longest_length(Context& context, const Tensor& is_padding) {
  if (is_padding.dim() > 2) return is_padding.size(1);
  SCONCE_ASSIGN_OR_RETURN(Tensor gaps, prim::reduce(context, prim::Reduce::kSum, is_padding, {1}));
  SCONCE_ASSIGN_OR_RETURN(gaps, prim::reduce(context, prim::Reduce::kMin, gaps));
  SCONCE_ASSIGN_OR_RETURN(const Scalar gap, prim::item(context, gaps));
  return is_padding.size(1) - gap.to_int();
}

absl::StatusOr<Tensor> to_padded(Context& context, AnyTensor x, double value, OptionalInts sizes) {
  SCONCE_REQUIRE(is_nested(x), "expected a nested tensor, not ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor padded,
                          fill_padding(context, padded_values(x), padding_of(x), value));
  if (sizes && *sizes == padded.sizes()) return prim::contiguous(context, padded);
  Shape least = to_shape(padded.sizes());
  SCONCE_ASSIGN_OR_RETURN(least[1], longest_length(context, padding_of(x)));
  const Shape& wanted = sizes ? *sizes : least;
  Shape padding;
  for (int64_t d = padded.dim() - 1; d >= 0; --d) {
    SCONCE_REQUIRE(wanted.size() == least.size() && wanted[d] >= least[d], "output_size is ",
                   wanted, ", but the sequences need ", least);
    padding.insert(padding.end(), {0, wanted[d] - padded.size(d)});
  }
  return prim::pad(context, padded, padding, prim::PadMode::kConstant, value);
}

constexpr OpDef kOps[] = {
    define_op<is_left_aligned>(
        "aten::_nested_tensor_from_mask_left_aligned(Tensor t, Tensor mask) -> bool"),
    define_op<nested_from_mask>(
        "aten::_nested_tensor_from_mask(Tensor t, Tensor mask, bool mask_check=True) -> Tensor"),
    define_op<nested_from_list>(
        "aten::_nested_tensor_from_tensor_list(Tensor[] list, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor"),
    define_op<to_padded>(
        "aten::to_padded_tensor(Tensor self, float padding, int[]? output_size=None) -> Tensor"),
};

}  // namespace

OpDefs nested_tensor_ops() { return kOps; }

}  // namespace sconce::ops
