#include "sconce/devices/prim/strides.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/status.h"

namespace sconce {
namespace {

bool has_strides(const Tensor& x, Ints strides) {
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.size(d) != 1 && x.stride(d) != strides[d]) return false;
  }
  return true;
}

// Positive if dimension `a` should lie outside `b`, negative if inside, and 0 if nothing says.
int compare_dims(Ints sizes, absl::Span<const Shape> strides, int64_t a, int64_t b) {
  for (const Shape& operand : strides) {
    if (operand[a] == 0 || operand[b] == 0) continue;
    if (operand[a] != operand[b]) return operand[a] > operand[b] ? 1 : -1;
    if (sizes[a] > sizes[b]) return 1;
  }
  return 0;
}

}  // namespace

absl::StatusOr<int64_t> wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count) {
    return out_of_range("dimension ", dim, " is out of range; it must be from ", -count, " to ",
                        count - 1);
  }
  return dim < 0 ? dim + count : dim;
}

absl::StatusOr<Shape> wrap_dims(Ints dims, int64_t rank) {
  Shape wrapped;
  for (const int64_t dim : dims) {
    SCONCE_ASSIGN_OR_RETURN(const int64_t d, wrap_dim(dim, rank));
    SCONCE_REQUIRE(std::find(wrapped.begin(), wrapped.end(), d) == wrapped.end(), "dimension ", d,
                   " appears more than once in ", dims);
    wrapped.push_back(d);
  }
  return wrapped;
}

absl::StatusOr<Shape> broadcast_shapes(Ints a, Ints b) {
  const Ints shorter = a.size() < b.size() ? a : b;
  Shape sizes = to_shape(a.size() < b.size() ? b : a);
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = sizes[sizes.size() - shorter.size() + i];
    SCONCE_REQUIRE(size == shorter[i] || size == 1 || shorter[i] == 1, "the shapes ", a, " and ", b,
                   " do not broadcast: counted from the end, sizes must be equal or 1");
    if (size == 1) size = shorter[i];
  }
  return sizes;
}

Shape broadcast_strides(const Tensor& x, Ints sizes) {
  Shape strides(sizes.size(), 0);
  const size_t lead = sizes.size() - x.dim();
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.size(d) == sizes[lead + d]) strides[lead + d] = x.stride(d);
  }
  return strides;
}

std::optional<Shape> view_strides(const Tensor& x, Ints sizes) {
  if (x.numel() == 0 && x.sizes() == sizes) return to_shape(x.strides());
  if (x.numel() == 0 || x.dim() == 0) return contiguous_strides(sizes);
  // Each run of old dimensions with one even step must be covered exactly by new dimensions.
  Shape strides(sizes.size());
  int64_t next = std::ssize(sizes) - 1;
  int64_t step = x.stride(-1);
  int64_t run = 1;
  for (int64_t d = x.dim() - 1; d >= 0; --d) {
    run *= x.size(d);
    if (d > 0 && (x.size(d - 1) == 1 || x.stride(d - 1) == run * step)) continue;
    int64_t covered = 1;
    for (; next >= 0 && (covered < run || sizes[next] == 1); --next) {
      strides[next] = covered * step;
      covered *= sizes[next];
    }
    if (covered != run) return std::nullopt;
    if (d > 0) step = x.stride(d - 1);
    run = 1;
  }
  if (next >= 0) return std::nullopt;
  return strides;
}

absl::StatusOr<Shape> infer_shape(Ints sizes, int64_t numel) {
  Shape shape = to_shape(sizes);
  auto* unknown = std::find(shape.begin(), shape.end(), -1);
  const bool infers = unknown != shape.end();
  if (infers) *unknown = 1;
  SCONCE_REQUIRE(std::find(shape.begin(), shape.end(), -1) == shape.end(), "the shape ", sizes,
                 " has more than one -1");
  SCONCE_ASSIGN_OR_RETURN(const int64_t known, count_elements(shape));
  SCONCE_REQUIRE(infers ? known > 0 && numel % known == 0 : known == numel, "the shape ", sizes,
                 " is invalid for an input of ", numel, " elements");
  if (infers) *unknown = numel / known;
  return shape;
}

Shape strides_following(Ints sizes, Tensors operands) {
  const auto is_row_major = [](const Tensor& x) { return x.is_contiguous(); };
  if (std::all_of(operands.begin(), operands.end(), is_row_major)) return contiguous_strides(sizes);
  absl::InlinedVector<Shape, 3> strides;
  for (const Tensor& operand : operands) strides.push_back(broadcast_strides(operand, sizes));
  Shape order(sizes.size());  // Innermost first.
  std::iota(order.rbegin(), order.rend(), 0);
  // An insertion sort, because broadcast dimensions leave some pairs unordered.
  for (int64_t i = 1; i < std::ssize(order); ++i) {
    for (int64_t moving = i, before = i - 1; before >= 0; --before) {
      const int comparison = compare_dims(sizes, strides, order[before], order[moving]);
      if (comparison < 0) break;
      if (comparison > 0) std::swap(order[before], order[std::exchange(moving, before)]);
    }
  }
  Shape result(sizes.size());
  int64_t stride = 1;
  for (const int64_t d : order) {
    result[d] = stride;
    stride *= std::max<int64_t>(sizes[d], 1);
  }
  return result;
}

Shape channels_last_strides(Ints sizes) {
  Shape moved = to_shape(sizes);
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  Shape strides = contiguous_strides(moved);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

bool prefers_channels_last(const Tensor& x) {
  if ((x.dim() != 4 && x.dim() != 5) || x.numel() == 0 || x.stride(1) == 0) return false;
  int64_t least = x.stride(1) * x.size(1);
  for (int64_t d = x.dim() - 1; d >= 2; --d) {
    if (x.stride(d) < least) return false;
    least = x.stride(d) * x.size(d);
  }
  return x.stride(0) >= least && least != x.stride(1);
}

bool is_contiguous_as(const Tensor& x, MemoryFormat format) {
  if (format == MemoryFormat::kContiguous || format == MemoryFormat::kPreserve) {
    return x.is_contiguous();
  }
  return x.dim() == (format == MemoryFormat::kChannelsLast ? 4 : 5) &&
         has_strides(x, channels_last_strides(x.sizes()));
}

bool is_dense(const Tensor& x) {
  return x.is_contiguous() ||
         (storage_extent(x) == x.numel() && has_strides(x, strides_following(x.sizes(), {&x, 1})));
}

bool repeats_elements(const Tensor& x) {
  for (int64_t d = 0; d < x.dim() && !x.is_contiguous(); ++d) {
    if (x.size(d) > 1 && x.stride(d) == 0) return true;
  }
  return false;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (a.storage() != b.storage() || a.numel() == 0 || b.numel() == 0) return false;
  const auto starts_before_end = [](const Tensor& x, const Tensor& y) {
    return x.storage_offset() * element_size(x.dtype()) <
           (y.storage_offset() + storage_extent(y)) * element_size(y.dtype());
  };
  return starts_before_end(a, b) && starts_before_end(b, a);
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.storage() == b.storage() && a.storage_offset() == b.storage_offset() &&
         element_size(a.dtype()) == element_size(b.dtype()) && a.sizes() == b.sizes() &&
         has_strides(a, b.strides());
}

}  // namespace sconce
