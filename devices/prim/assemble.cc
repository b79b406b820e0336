#include "sconce/devices/prim/assemble.h"

#include <algorithm>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/growth.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

absl::StatusOr<Tensor> allocate(Context& context, Ints sizes, DType dtype, Device device,
                                bool channels_last) {
  if (!channels_last) return empty(context, sizes, dtype, device);
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  return empty_strided(context, sizes, channels_last_strides(sizes), dtype, device);
}

// The dtype of the joined tensor, once the parts are known to share a device.
absl::StatusOr<DType> joined_dtype(Tensors parts) {
  SCONCE_REQUIRE(!parts.empty(), "there must be at least one tensor to join");
  DType dtype = parts[0].dtype();
  for (const Tensor& part : parts) {
    SCONCE_RETURN_IF_ERROR(check_same_device(parts[0], part));
    if (part.dtype() != dtype) dtype = promote_types(dtype, part.dtype());
  }
  return dtype;
}

bool fits_anywhere(const Tensor& part) { return part.dim() == 1 && part.size(0) == 0; }

absl::StatusOr<Shape> joined_shape(Tensors parts, const Tensor& first, int64_t dim) {
  Shape sizes = to_shape(first.sizes());
  sizes[dim] = 0;
  for (const Tensor& part : parts) {
    if (fits_anywhere(part)) continue;
    bool fits = part.dim() == first.dim();
    for (int64_t d = 0; fits && d < part.dim(); ++d) fits = d == dim || part.size(d) == sizes[d];
    SCONCE_REQUIRE(fits, "the shapes ", first.sizes(), " and ", part.sizes(),
                   " cannot be joined: they must be equal except in dimension ", dim);
    SCONCE_REQUIRE(!__builtin_add_overflow(sizes[dim], part.size(dim), &sizes[dim]),
                   "the joined tensor is too large");
  }
  return sizes;
}

// The padding of one dimension.
struct Margins {
  int64_t dim;
  int64_t before;
  int64_t after;
};

absl::StatusOr<std::vector<Margins>> parse_padding(const Tensor& x, Ints padding) {
  SCONCE_REQUIRE(padding.size() % 2 == 0 && std::ssize(padding) / 2 <= x.dim(), "the padding ",
                 padding, " must be a pair for each of some last dimensions of ", x.sizes());
  constexpr int64_t kLargest = int64_t{1} << 60;  // Three sizes can be added without overflow.
  for (const int64_t amount : padding) {
    SCONCE_REQUIRE(amount > -kLargest && amount < kLargest, "the padding ", padding,
                   " is too large");
  }
  std::vector<Margins> margins;
  for (int64_t i = 0; i < std::ssize(padding); i += 2) {
    margins.push_back({x.dim() - 1 - i / 2, padding[i], padding[i + 1]});
  }
  return margins;
}

// Applies the negative margins.
absl::StatusOr<Tensor> crop(Context& context, Tensor x, absl::Span<const Margins> margins) {
  for (const auto [dim, before, after] : margins) {
    if (before >= 0 && after >= 0) continue;
    const int64_t start = std::max<int64_t>(-before, 0);
    const int64_t length = x.size(dim) - start + std::min<int64_t>(after, 0);
    SCONCE_REQUIRE(length >= 0, "padding by ", before, " and ", after,
                   " crops more than the whole of dimension ", dim);
    SCONCE_ASSIGN_OR_RETURN(x, narrow(context, x, dim, start, length));
  }
  return x;
}

absl::Status check_margin(PadMode mode, int64_t margin, int64_t dim, int64_t size) {
  if (mode == PadMode::kConstant || margin == 0) return absl::OkStatus();
  SCONCE_REQUIRE(size > 0, "dimension ", dim, " is empty, so only a constant can pad it");
  SCONCE_REQUIRE(mode != PadMode::kReflect || margin < size, "reflecting ", margin,
                 " elements takes more than dimension ", dim, " of size ", size,
                 " has; the padding must be less than the size");
  SCONCE_REQUIRE(mode != PadMode::kCircular || margin <= size, "circular padding by ", margin,
                 " wraps more than once around dimension ", dim, " of size ", size);
  return absl::OkStatus();
}

enum class Side : uint8_t { kBefore, kAfter };

// What goes into a margin of `width` on one side of `inner`, in a mode that is not constant.
absl::StatusOr<Tensor> margin_source(Context& context, const Tensor& inner, int64_t dim, Side side,
                                     int64_t width, PadMode mode) {
  const bool is_before = side == Side::kBefore;
  if (mode == PadMode::kReplicate) return narrow(context, inner, dim, is_before ? 0 : -1, 1);
  if (mode == PadMode::kCircular) return narrow(context, inner, dim, is_before ? -width : 0, width);
  SCONCE_ASSIGN_OR_RETURN(const Tensor mirrored,
                          narrow(context, inner, dim, is_before ? 1 : -width - 1, width));
  return flip(context, mirrored, {dim});
}

// Puts `x` in the middle of `padded`, and fills the margins around it from the inside out.
absl::Status surround(Context& context, const Tensor& padded, const Tensor& x,
                      absl::Span<const Margins> margins, PadMode mode, Scalar value) {
  if (margins.empty()) return copy(context, padded, x);
  const auto [dim, before, after] = margins.back();
  SCONCE_ASSIGN_OR_RETURN(const Tensor inner, narrow(context, padded, dim, before, x.size(dim)));
  margins.remove_suffix(1);
  SCONCE_RETURN_IF_ERROR(surround(context, inner, x, margins, mode, value));
  for (const Side side : {Side::kBefore, Side::kAfter}) {
    const int64_t width = side == Side::kBefore ? before : after;
    if (width == 0) continue;
    SCONCE_ASSIGN_OR_RETURN(const Tensor margin, narrow(context, padded, dim,
                                                        side == Side::kBefore ? 0 : -width, width));
    if (mode == PadMode::kConstant) {
      SCONCE_RETURN_IF_ERROR(fill(context, margin, value));
      continue;
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor source,
                            margin_source(context, inner, dim, side, width, mode));
    SCONCE_RETURN_IF_ERROR(copy(context, margin, source));
  }
  return absl::OkStatus();
}

// Applies the positive margins.
absl::StatusOr<Tensor> grow(Context& context, const Tensor& x, std::vector<Margins> margins,
                            PadMode mode, Scalar value, bool channels_last) {
  Shape sizes = to_shape(x.sizes());
  for (auto& [dim, before, after] : margins) {
    before = std::max<int64_t>(before, 0);
    after = std::max<int64_t>(after, 0);
    SCONCE_RETURN_IF_ERROR(check_margin(mode, std::max(before, after), dim, sizes[dim]));
    sizes[dim] += before + after;
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          allocate(context, sizes, x.dtype(), x.device(), channels_last));
  SCONCE_RETURN_IF_ERROR(surround(context, result, x, margins, mode, value));
  return result;
}

// The indices of dimension `dim` from last to first, shaped to broadcast against `x`.
absl::StatusOr<Tensor> reversed_indices(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor indices, sequence(context, x.size(dim), x.size(dim) - 1, -1,
                                                         DType::kInt64, x.device()));
  Shape sizes(x.dim() - dim, 1);
  sizes[0] = x.size(dim);
  return view(context, indices, sizes);
}

}  // namespace

absl::StatusOr<Tensor> cat(Context& context, Tensors parts, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, joined_dtype(parts));
  const Device device = parts[0].device();
  const Tensor* first = std::find_if_not(parts.begin(), parts.end(), fits_anywhere);
  if (first == parts.end()) return empty(context, {0}, dtype, device);
  SCONCE_REQUIRE(first->dim() > 0, "tensors without dimensions cannot be joined; use stack");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, first->dim()));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, joined_shape(parts, *first, dim));
  const bool channels_last = std::all_of(parts.begin(), parts.end(), prefers_channels_last);
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          channels_last ? Tensor() : append_in_place(context, parts, dim, sizes));
  if (result.defined()) return result;
  SCONCE_ASSIGN_OR_RETURN(result, allocate(context, sizes, dtype, device, channels_last));
  int64_t start = 0;
  for (const Tensor& part : parts) {
    if (part.numel() == 0) continue;
    SCONCE_ASSIGN_OR_RETURN(
        const Tensor place,
        as_strided(context, result, part.sizes(), result.strides(), start * result.stride(dim)));
    SCONCE_RETURN_IF_ERROR(copy(context, place, part));
    start += part.size(dim);
  }
  note_growth(context, parts, result);
  return result;
}

absl::StatusOr<Tensor> stack(Context& context, Tensors parts, int64_t dim) {
  SCONCE_REQUIRE(!parts.empty(), "there must be at least one tensor to stack");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, parts[0].dim() + 1));
  for (const Tensor& part : parts) {
    SCONCE_REQUIRE(part.sizes() == parts[0].sizes(), "the shapes ", parts[0].sizes(), " and ",
                   part.sizes(), " cannot be stacked: they must be equal");
  }
  if (dim < parts[0].dim()) {
    Shape sizes = to_shape(parts[0].sizes());
    sizes.insert(sizes.begin() + dim, std::ssize(parts));
    SCONCE_ASSIGN_OR_RETURN(const Tensor joined, cat(context, parts, dim));
    return view(context, joined, sizes);
  }
  std::vector<Tensor> columns;
  for (const Tensor& part : parts) {
    SCONCE_ASSIGN_OR_RETURN(columns.emplace_back(), unsqueeze(context, part, dim));
  }
  return cat(context, columns, dim);
}

absl::StatusOr<Tensor> pad(Context& context, const Tensor& x, Ints padding, PadMode mode,
                           Scalar value) {
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Margins> margins, parse_padding(x, padding));
  const bool channels_last = mode != PadMode::kCircular && prefers_channels_last(x);
  if (mode == PadMode::kConstant || mode == PadMode::kCircular) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor kept, crop(context, x, margins));
    return grow(context, kept, margins, mode, value, channels_last);
  }
  // One side may mirror or repeat elements that the other side crops.
  SCONCE_ASSIGN_OR_RETURN(Tensor grown, grow(context, x, margins, mode, value, channels_last));
  SCONCE_ASSIGN_OR_RETURN(const Tensor kept, crop(context, grown, margins));
  return kept.is_same(grown) ? grown : clone(context, kept);
}

absl::StatusOr<Tensor> flip(Context& context, const Tensor& x, Ints dims) {
  SCONCE_ASSIGN_OR_RETURN(Shape flipped, wrap_dims(dims, x.dim()));
  if (x.numel() <= 1) return clone(context, x);
  std::sort(flipped.begin(), flipped.end());
  Gather reversal;
  std::vector<Tensor> inputs = {x};
  for (const int64_t dim : flipped) {
    if (x.size(dim) == 1) continue;
    if (inputs.size() > Addressing::kMaxIndices) {  // Too many for one launch.
      SCONCE_ASSIGN_OR_RETURN(inputs[0], flip(context, inputs[0], {dim}));
      continue;
    }
    SCONCE_ASSIGN_OR_RETURN(inputs.emplace_back(), reversed_indices(context, x, dim));
    reversal.addressing.indexed_dims |= uint64_t{1} << dim;
  }
  reversal.addressing.index_only_dims = reversal.addressing.indexed_dims;
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty_like(context, x, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, reversal, inputs, {&result, 1}));
  return result;
}

absl::StatusOr<Tensor> roll(Context& context, const Tensor& x, int64_t dim, int64_t shift) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  if (x.numel() <= 1) return clone(context, x);
  const int64_t size = x.size(dim);
  const int64_t start = (size - shift % size) % size;
  SCONCE_ASSIGN_OR_RETURN(const Tensor head, slice(context, x, dim, start, size));
  SCONCE_ASSIGN_OR_RETURN(const Tensor tail, slice(context, x, dim, 0, start));
  return cat(context, {head, tail}, dim);
}

}  // namespace sconce::prim
