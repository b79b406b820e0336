#include "sconce/devices/prim/view.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::prim {
namespace {

// The sizes, strides and offset of a view that is being worked out.
struct Geometry {
  explicit Geometry(const Tensor& x)
      : sizes(to_shape(x.sizes())), strides(to_shape(x.strides())), offset(x.storage_offset()) {}

  void erase(int64_t d) {
    sizes.erase(sizes.begin() + d);
    strides.erase(strides.begin() + d);
  }
  void insert(int64_t d, int64_t size, int64_t stride) {
    sizes.insert(sizes.begin() + d, size);
    strides.insert(strides.begin() + d, stride);
  }
  absl::StatusOr<Tensor> of(Context& context, const Tensor& x) const {
    return as_strided(context, x, sizes, strides, offset);
  }

  Shape sizes;
  Shape strides;
  int64_t offset;
};

absl::StatusOr<int64_t> existing_dim(const Tensor& x, int64_t dim) {
  SCONCE_REQUIRE(x.dim() > 0, "a 0-dimensional tensor has no dimension to index or slice");
  return wrap_dim(dim, x.dim());
}

}  // namespace

absl::StatusOr<Tensor> reinterpret(Context& context, const Tensor& x, DType dtype, Ints sizes,
                                   Ints strides, int64_t offset) {
  SCONCE_REQUIRE(!x.is_sparse(), "a sparse tensor has no strided views; make it dense first");
  absl::StatusOr<Tensor> view = Tensor::view_of(x.storage(), dtype, sizes, strides, offset);
  if (!view.ok()) return view;
  if (context.observer != nullptr) context.observer->on_view(x, *view);
  if (context.tape != nullptr && is_tracked(x)) [[unlikely]] {
    SCONCE_RETURN_IF_ERROR(context.tape->record_view(context, x, *view));
  } else {
    set_base(*view, x);
  }
  return view;
}

absl::StatusOr<Tensor> as_strided(Context& context, const Tensor& x, Ints sizes, Ints strides,
                                  int64_t offset) {
  absl::StatusOr<Tensor> view = reinterpret(context, x, x.dtype(), sizes, strides, offset);
  const Encoding* encoding = encoding_of(x);
  if (encoding == nullptr || !view.ok()) return view;
  SCONCE_REQUIRE(encoding->axis < 0 || (sizes == x.sizes() && strides == x.strides()),
                 "a tensor that is quantized per channel has no other views; dequantize it first");
  view->impl()->encoding = x.impl()->encoding;
  return view;
}

absl::StatusOr<Tensor> view(Context& context, const Tensor& x, Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(const Shape shape, infer_shape(sizes, x.numel()));
  const std::optional<Shape> strides = view_strides(x, shape);
  SCONCE_REQUIRE(strides, "a tensor of shape ", x.sizes(), " and strides ", x.strides(),
                 " cannot be viewed as ", shape, "; use reshape, or contiguous first");
  return as_strided(context, x, shape, *strides, x.storage_offset());
}

absl::StatusOr<Tensor> permute(Context& context, const Tensor& x, Ints dims) {
  SCONCE_REQUIRE(std::ssize(dims) == x.dim(), "the permutation ", dims,
                 " does not fit a tensor of shape ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Shape order, wrap_dims(dims, x.dim()));
  Geometry moved(x);
  for (int64_t d = 0; d < x.dim(); ++d) {
    moved.sizes[d] = x.size(order[d]);
    moved.strides[d] = x.stride(order[d]);
  }
  return moved.of(context, x);
}

absl::StatusOr<Tensor> transpose(Context& context, const Tensor& x, int64_t a, int64_t b) {
  SCONCE_ASSIGN_OR_RETURN(a, wrap_dim(a, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(b, wrap_dim(b, x.dim()));
  Geometry swapped(x);
  if (a != b) {
    std::swap(swapped.sizes[a], swapped.sizes[b]);
    std::swap(swapped.strides[a], swapped.strides[b]);
  }
  return swapped.of(context, x);
}

absl::StatusOr<Tensor> move_dim(Context& context, const Tensor& x, int64_t from, int64_t to) {
  SCONCE_ASSIGN_OR_RETURN(from, wrap_dim(from, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(to, wrap_dim(to, x.dim()));
  Geometry moved(x);
  if (from != to) {
    moved.erase(from);
    moved.insert(to, x.size(from), x.stride(from));
  }
  return moved.of(context, x);
}

absl::StatusOr<Tensor> expand(Context& context, const Tensor& x, Ints sizes) {
  Shape shape = to_shape(sizes);
  const int64_t lead = std::ssize(sizes) - x.dim();
  bool fits = lead >= 0;
  for (int64_t d = 0; fits && d < x.dim(); ++d) {
    if (shape[lead + d] == -1) shape[lead + d] = x.size(d);
    fits = x.size(d) == 1 || x.size(d) == shape[lead + d];
  }
  SCONCE_REQUIRE(fits, "a tensor of shape ", x.sizes(), " cannot be expanded to ", sizes,
                 ": counted from the end, its sizes must be equal to those or 1");
  SCONCE_RETURN_IF_ERROR(count_elements(shape).status());
  Shape strides = broadcast_strides(x, shape);
  for (int64_t d = lead - 1; d >= 0 && x.dim() > 0; --d) {
    if (shape[d] == 1) strides[d] = shape[d + 1] * strides[d + 1];
  }
  return as_strided(context, x, shape, strides, x.storage_offset());
}

absl::StatusOr<Tensor> unsqueeze(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim() + 1));
  Geometry grown(x);
  grown.insert(dim, 1, dim < x.dim() ? x.size(dim) * x.stride(dim) : 1);
  return grown.of(context, x);
}

absl::StatusOr<Tensor> squeeze(Context& context, const Tensor& x, Ints dims) {
  SCONCE_ASSIGN_OR_RETURN(const Shape wanted, wrap_dims(dims, x.dim()));
  Geometry shrunk(x);
  for (int64_t d = x.dim() - 1; d >= 0; --d) {
    if (x.size(d) == 1 && std::count(wanted.begin(), wanted.end(), d) > 0) shrunk.erase(d);
  }
  return shrunk.of(context, x);
}

absl::StatusOr<Tensor> slice(Context& context, const Tensor& x, int64_t dim, int64_t start,
                             int64_t end, int64_t step) {
  SCONCE_ASSIGN_OR_RETURN(dim, existing_dim(x, dim));
  SCONCE_REQUIRE(step > 0, "the step of a tensor slice must be positive, not ", step);
  const int64_t size = x.size(dim);
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  end = std::clamp(end < 0 ? end + size : end, start, size);
  Geometry part(x);
  part.offset += start * x.stride(dim);
  part.sizes[dim] = end == start ? 0 : (end - start - 1) / step + 1;
  if (__builtin_mul_overflow(x.stride(dim), step, &part.strides[dim])) part.strides[dim] = 1;
  return part.of(context, x);
}

absl::StatusOr<Tensor> narrow(Context& context, const Tensor& x, int64_t dim, int64_t start,
                              int64_t length) {
  SCONCE_ASSIGN_OR_RETURN(dim, existing_dim(x, dim));
  const int64_t size = x.size(dim);
  const int64_t first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || length > size - first) {
    return out_of_range(length, " elements from ", start, " are out of range for dimension ", dim,
                        " of size ", size);
  }
  return slice(context, x, dim, first, first + length);
}

absl::StatusOr<Tensor> select(Context& context, const Tensor& x, int64_t dim, int64_t index) {
  SCONCE_ASSIGN_OR_RETURN(dim, existing_dim(x, dim));
  const int64_t size = x.size(dim);
  if (index < -size || index >= size) {
    return out_of_range("index ", index, " is out of range for dimension ", dim, " of size ", size);
  }
  Geometry part(x);
  part.offset += (index < 0 ? index + size : index) * x.stride(dim);
  part.erase(dim);
  return part.of(context, x);
}

absl::StatusOr<Tensor> diagonal(Context& context, const Tensor& x, int64_t offset, int64_t a,
                                int64_t b) {
  SCONCE_RETURN_IF_ERROR(wrap_dims({a, b}, x.dim()).status());
  SCONCE_ASSIGN_OR_RETURN(a, wrap_dim(a, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(b, wrap_dim(b, x.dim()));
  offset = std::clamp(offset, -x.size(a), x.size(b));
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(x.size(a) - row, x.size(b) - column);
  Geometry line(x);
  if (length > 0) line.offset += row * x.stride(a) + column * x.stride(b);
  line.erase(std::max(a, b));
  line.erase(std::min(a, b));
  line.insert(x.dim() - 2, length, x.stride(a) + x.stride(b));
  return line.of(context, x);
}

absl::StatusOr<Tensor> unfold(Context& context, const Tensor& x, int64_t dim, int64_t size,
                              int64_t step) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  const int64_t length = x.dim() == 0 ? 1 : x.size(dim);
  SCONCE_REQUIRE(size >= 0 && size <= length && step > 0, "windows of ", size, " every ", step,
                 " do not fit dimension ", dim, " of size ", length);
  Geometry windows(x);
  windows.insert(x.dim(), size, x.dim() == 0 ? 1 : x.stride(dim));
  if (x.dim() > 0) {
    windows.sizes[dim] = (length - size) / step + 1;
    windows.strides[dim] *= std::min(step, length + 1);
  }
  return windows.of(context, x);
}

absl::StatusOr<Tensor> view_as_real(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(is_complex(x.dtype()), "expected a complex tensor, not ", x);
  Geometry pairs(x);
  for (int64_t& stride : pairs.strides) stride *= 2;
  pairs.insert(x.dim(), 2, 1);
  return reinterpret(context, x, real_dtype(x.dtype()), pairs.sizes, pairs.strides,
                     pairs.offset * 2);
}

absl::StatusOr<Tensor> view_as_complex(Context& context, const Tensor& x) {
  const DType dtype = complex_dtype(x.dtype());
  SCONCE_REQUIRE(real_dtype(dtype) == x.dtype() && x.dim() > 0 && x.size(-1) == 2,
                 "expected a float tensor whose last size is 2, not ", x);
  Geometry numbers(x);
  numbers.erase(x.dim() - 1);
  bool is_paired = x.stride(-1) == 1 && numbers.offset % 2 == 0;
  for (size_t d = 0; d < numbers.sizes.size(); ++d) {
    is_paired &= numbers.strides[d] % 2 == 0 || numbers.sizes[d] == 1;
    numbers.strides[d] /= 2;
  }
  SCONCE_REQUIRE(is_paired, "the strides ", x.strides(), " and offset ", numbers.offset,
                 " do not keep real and imaginary parts in pairs; make the tensor contiguous");
  return reinterpret(context, x, dtype, numbers.sizes, numbers.strides, numbers.offset / 2);
}

}  // namespace sconce::prim
