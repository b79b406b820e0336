// Operators that give one tensor a new geometry on the same storage, and those that write through
// such a view into a copy.
#include <algorithm>
#include <numeric>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

using OptionalInt = const std::optional<int64_t>&;

// Lets a function of prim:: take quantized tensors, whose views keep their parameters.
template <auto kView>
struct OnAnyTensor;
template <typename... A, absl::StatusOr<Tensor> (*kView)(Context&, const Tensor&, A...)>
struct OnAnyTensor<kView> {
  static absl::StatusOr<Tensor> view(Context& context, const AnyTensor& x, A... arguments) {
    if (x.is_sparse()) return wrong_arguments();
    return kView(context, x, arguments...);
  }
};

template <auto kView>
constexpr OpDef define_view(const char* schema, Sees sees = Sees::kValuesOnly) {
  return define_op<OnAnyTensor<kView>::view>(schema, sees);
}

absl::StatusOr<Tensor> copy_with_sizes(Context& context, const Tensor& x, Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::clone(context, x, MemoryFormat::kContiguous));
  return prim::view(context, copy, sizes);
}

// The same bytes. The last dimension grows or shrinks with the size of an element.
absl::StatusOr<Tensor> copy_with_dtype(Context& context, const Tensor& x, DType dtype) {
  Shape sizes(x.sizes().begin(), x.sizes().end());
  const auto width = static_cast<int64_t>(element_size(dtype));
  const auto row_bytes =
      static_cast<int64_t>((sizes.empty() ? 1 : sizes.back()) * element_size(x.dtype()));
  SCONCE_REQUIRE(
      !is_quantized(dtype) && (sizes.empty() ? row_bytes == width : row_bytes % width == 0),
      "the rows of ", x, " cannot be read as ", dtype);
  if (!sizes.empty()) sizes.back() = row_bytes / width;
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::clone(context, x, MemoryFormat::kContiguous));
  return prim::reinterpret(context, copy, dtype, sizes, contiguous_strides(sizes), 0);
}

Shape all_dims(const Tensor& x) {
  Shape dims(x.dim());
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

absl::StatusOr<Tensor> as_strided(Context& context, const Tensor& x, Ints sizes, Ints strides,
                                  OptionalInt offset) {
  return prim::as_strided(context, x, sizes, strides, offset.value_or(x.storage_offset()));
}

absl::StatusOr<Tensor> restride(Context& context, const Tensor& x, Ints sizes, Ints strides) {
  return prim::as_strided(context, x, sizes, strides, x.storage_offset());
}

absl::StatusOr<Tensor> alias(Context& context, const Tensor& x) {
  return restride(context, x, x.sizes(), x.strides());
}

Tensor detach(const AnyTensor& x) { return detached(x); }

Tensor identity(const AnyTensor& x) { return x; }

template <auto kReshape>
absl::StatusOr<Tensor> shaped_as(Context& context, const Tensor& x, const AnyTensor& other) {
  return kReshape(context, x, other.sizes());
}

absl::StatusOr<Tensor> reshape_by_tensor(Context& context, const Tensor& x, const Tensor& sizes) {
  SCONCE_REQUIRE(sizes.dim() == 1, "the shape must be a vector, not ", sizes);
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::read(context, sizes, DType::kInt64));
  return prim::reshape(context, x, Ints(host.data<int64_t>(), host.numel()));
}

absl::StatusOr<Tensor> flatten(Context& context, const Tensor& x, int64_t first, int64_t last) {
  SCONCE_ASSIGN_OR_RETURN(first, wrap_dim(first, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(last, wrap_dim(last, x.dim()));
  SCONCE_REQUIRE(first <= last, "start_dim ", first, " comes after end_dim ", last);
  if (x.dim() == 0) return prim::view(context, x, {1});
  if (first == last) return x;
  Shape sizes = to_shape(x.sizes());
  sizes[last] = product(x.sizes().subspan(first, last - first + 1));
  sizes.erase(sizes.begin() + first, sizes.begin() + last);
  return prim::reshape(context, x, sizes);
}

absl::StatusOr<Tensor> unflatten(Context& context, const Tensor& x, int64_t dim, Ints parts) {
  SCONCE_REQUIRE(x.dim() > 0 && !parts.empty(), "it needs a dimension and sizes to split it into");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Shape inferred, infer_shape(parts, x.size(dim)));
  Shape sizes = to_shape(x.sizes());
  sizes.insert(sizes.erase(sizes.begin() + dim), inferred.begin(), inferred.end());
  return prim::view(context, x, sizes);
}

absl::StatusOr<Tensor> ravel(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, prim::contiguous(context, x));
  return prim::view(context, packed, {-1});
}

absl::StatusOr<Tensor> squeeze_all(Context& context, const Tensor& x) {
  return prim::squeeze(context, x, all_dims(x));
}

absl::StatusOr<Tensor> squeeze_one(Context& context, const Tensor& x, int64_t dim) {
  return prim::squeeze(context, x, {dim});
}

absl::StatusOr<Tensor> reverse_dims(Context& context, const Tensor& x) {
  Shape dims = all_dims(x);
  std::reverse(dims.begin(), dims.end());
  return prim::permute(context, x, dims);
}

absl::StatusOr<Tensor> transpose_matrix(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() <= 2, "expected at most 2 dimensions, but the shape is ", x.sizes());
  return prim::transpose(context, x, 0, -1);
}

absl::StatusOr<Tensor> transpose_matrices(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() != 1, "expected a matrix or a batch of them, not a vector");
  return x.dim() == 0 ? x : prim::transpose(context, x, -2, -1);
}

// No tensor is lazily conjugated here, so a complex result is a copy.
absl::StatusOr<Tensor> adjoint(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(Tensor turned, transpose_matrices(context, x));
  return is_complex(x.dtype()) ? prim::evaluate(context, prim::conj(turned)) : turned;
}

absl::StatusOr<Tensor> adjoint_of_matrix(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() <= 2, "expected a matrix, but the shape is ", x.sizes(), "; use mH");
  return adjoint(context, x);
}

absl::StatusOr<Tensor> move_dims(Context& context, const Tensor& x, Ints source, Ints destination) {
  SCONCE_REQUIRE(source.size() == destination.size(), "the source ", source,
                 " and the destination ", destination, " differ in length");
  SCONCE_ASSIGN_OR_RETURN(const Shape from, wrap_dims(source, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Shape to, wrap_dims(destination, x.dim()));
  if (x.dim() == 0) return alias(context, x);
  constexpr int64_t kFree = -1;
  Shape order(x.dim(), kFree);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (std::count(from.begin(), from.end(), d) > 0) continue;
    *std::find(order.begin(), order.end(), kFree) = d;
  }
  return prim::permute(context, x, order);
}

absl::StatusOr<Tensor> slice(Context& context, const Tensor& x, int64_t dim, OptionalInt start,
                             OptionalInt end, int64_t step) {
  return prim::slice(context, x, dim, start.value_or(0), end.value_or(INT64_MAX), step);
}

absl::StatusOr<Tensor> narrow_at_tensor(Context& context, const Tensor& x, int64_t dim,
                                        const Tensor& start, int64_t length) {
  SCONCE_REQUIRE(start.dim() == 0 && is_integer(start.dtype()),
                 "start must be one integer without dimensions, not ", start);
  SCONCE_ASSIGN_OR_RETURN(const Scalar first, prim::item(context, start));
  return prim::narrow(context, x, dim, first.to_int(), length);
}

// A vector of all the elements of the storage that `x` views.
absl::StatusOr<Tensor> whole_storage(Context& context, const Tensor& x) {
  const auto count = static_cast<int64_t>(x.storage()->size() / element_size(x.dtype()));
  return prim::as_strided(context, x, {count}, {1}, 0);
}

// A storage of `count` elements that starts with those of `x`'s, and goes on with zeros.
absl::StatusOr<Tensor> grown_storage(Context& context, const Tensor& x, int64_t count) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor old, whole_storage(context, x));
  if (old.numel() >= count) return old;
  SCONCE_ASSIGN_OR_RETURN(Tensor grown, prim::full(context, {count}, 0, x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor front, prim::narrow(context, grown, 0, 0, old.numel()));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, front, old));
  return grown;
}

absl::StatusOr<Tensor> resize(Context& context, const Tensor& x, Ints sizes,
                              const std::optional<MemoryFormat>& format) {
  if (x.sizes() == sizes && !format) return x;
  SCONCE_ASSIGN_OR_RETURN(const Tensor flat,
                          prim::empty(context, sizes, x.dtype(), Device::meta()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor model,
                          prim::empty_like(context, flat, x.dtype(), flat.device(),
                                           format.value_or(MemoryFormat::kContiguous)));
  const int64_t offset = x.numel() > 0 ? x.storage_offset() : 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor room, grown_storage(context, x, offset + model.numel()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor resized,
                          prim::as_strided(context, room, sizes, model.strides(), offset));
  rebind(x, resized);
  return x;
}

absl::StatusOr<Tensor> resize_as(Context& context, const Tensor& x, const AnyTensor& model,
                                 std::optional<MemoryFormat> format) {
  if (format == MemoryFormat::kPreserve && prefers_channels_last(model)) {
    format = model.dim() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
  }
  return resize(context, x, model.sizes(), format);
}

absl::StatusOr<Tensor> set_view(Context& context, const Tensor& x, const Tensor& source,
                                int64_t offset, Ints sizes, Ints strides) {
  SCONCE_REQUIRE(x.dtype() == source.dtype(), "a ", x.dtype(), " tensor cannot be set to ", source);
  SCONCE_RETURN_IF_ERROR(prim::check_same_device(x, source));
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  SCONCE_REQUIRE(!__builtin_add_overflow(offset, source.storage_offset(), &offset),
                 "the storage offset is too large");
  const Shape steps = strides.empty() ? contiguous_strides(sizes) : to_shape(strides);
  SCONCE_ASSIGN_OR_RETURN(const Tensor view,
                          prim::as_strided(context, source, sizes, steps, offset));
  rebind(x, view);
  return x;
}

absl::StatusOr<Tensor> set_to(Context& context, const Tensor& x, const Tensor& source) {
  return set_view(context, x, source, 0, source.sizes(), source.strides());
}

absl::StatusOr<Tensor> set_empty(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor nothing, prim::empty(context, {0}, x.dtype(), x.device()));
  return set_to(context, x, nothing);
}

// A copy of `x` with the same strides and offset, so that the same geometry views the same values.
absl::StatusOr<Tensor> clone_storage(Context& context, const Tensor& x) {
  if (repeats_elements(x)) return prim::clone(context, x);
  SCONCE_ASSIGN_OR_RETURN(Tensor all, whole_storage(context, x));
  SCONCE_ASSIGN_OR_RETURN(all, prim::clone(context, all));
  return prim::as_strided(context, all, x.sizes(), x.strides(), x.storage_offset());
}

// The `_scatter` of a view: a copy of `x` in which that view holds `source`.
template <auto kView>
struct WriteThrough;
template <typename... A, absl::StatusOr<Tensor> (*kView)(Context&, const Tensor&, A...)>
struct WriteThrough<kView> {
  static absl::StatusOr<Tensor> copy(Context& context, const Tensor& x, const Tensor& source,
                                     A... arguments) {
    SCONCE_ASSIGN_OR_RETURN(Tensor result, clone_storage(context, x));
    SCONCE_ASSIGN_OR_RETURN(const Tensor place, kView(context, result, arguments...));
    SCONCE_REQUIRE(place.sizes() == source.sizes(), "src has shape ", source.sizes(),
                   " but the part that it replaces has ", place.sizes());
    SCONCE_RETURN_IF_ERROR(prim::copy(context, place, source));
    return result;
  }
};

constexpr OpDef kOps[] = {
    define_view<alias>("aten::alias(Tensor(a) self) -> Tensor(a)"),
    define_op<detach>("aten::detach(Tensor(a) self) -> Tensor(a)"),
    define_op<detach>("prim::data(Tensor(a) a) -> Tensor(a)"),
    define_alias("aten::data", "prim::data"),
    define_op<identity>("aten::lift(Tensor(a) self) -> Tensor"),
    define_op<identity>("aten::lift_fresh(Tensor(a) self) -> Tensor(a)"),
    define_view<as_strided>("aten::as_strided(Tensor(a) self, int[] size, int[] stride, "
                            "int? storage_offset=None) -> Tensor(a)",
                            Sees::kStorage),

    define_view<prim::view>("aten::view(Tensor(a) self, int[] size) -> Tensor(a)"),
    define_op<copy_with_sizes>("aten::view_copy(Tensor self, int[] size) -> Tensor"),
    define_op<copy_with_dtype>("aten::view_copy.dtype(Tensor self, ScalarType dtype) -> Tensor"),
    define_view<prim::view>("aten::_unsafe_view(Tensor(a) self, int[] size) -> Tensor"),
    define_view<shaped_as<prim::view>>("aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    define_view<prim::reshape>("aten::reshape(Tensor(a) self, int[] shape) -> Tensor(a)"),
    define_view<shaped_as<prim::reshape>>(
        "aten::reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    define_view<reshape_by_tensor>(
        "aten::_reshape_from_tensor(Tensor(a) self, Tensor shape) -> Tensor"),
    define_view<restride>(
        "aten::_reshape_alias(Tensor(a) self, int[] size, int[] stride) -> Tensor(a)"),
    define_view<flatten>(
        "aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)"),
    define_view<unflatten>(
        "aten::unflatten.int(Tensor(a) self, int dim, int[] sizes) -> Tensor(a)"),
    define_view<ravel>("aten::ravel(Tensor(a) self) -> Tensor(a)"),
    define_view<squeeze_all>("aten::squeeze(Tensor(a) self) -> Tensor(a)"),
    define_view<squeeze_one>("aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)"),
    define_view<prim::squeeze>("aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)"),
    define_view<prim::unsqueeze>("aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)"),
    define_op<prim::view_as_real>("aten::view_as_real(Tensor(a) self) -> Tensor(a)"),
    define_op<prim::view_as_complex>("aten::view_as_complex(Tensor(a) self) -> Tensor(a)"),

    define_view<prim::permute>("aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)"),
    define_view<prim::transpose>(
        "aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)"),
    define_view<prim::transpose>(
        "aten::swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)"),
    define_alias("aten::swapdims", "aten::transpose"),
    define_view<transpose_matrix>("aten::t(Tensor(a) self) -> Tensor(a)"),
    define_view<reverse_dims>("aten::numpy_T(Tensor(a) self) -> Tensor(a)"),
    define_view<transpose_matrices>("aten::mT(Tensor(a) self) -> Tensor(a)"),
    define_view<adjoint>("aten::mH(Tensor(a) self) -> Tensor(a)"),
    define_alias("aten::adjoint", "aten::mH"),
    define_view<adjoint_of_matrix>("aten::matrix_H(Tensor(a) self) -> Tensor(a)"),
    define_view<move_dims>(
        "aten::movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)"),
    define_view<prim::move_dim>(
        "aten::movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)"),
    define_alias("aten::moveaxis", "aten::movedim"),

    define_view<prim::expand>(
        "aten::expand(Tensor(a) self, int[] size, *, bool implicit=False) -> Tensor(a)"),
    define_view<shaped_as<prim::expand>>(
        "aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    define_view<prim::expand>("aten::broadcast_to(Tensor(a) self, int[] size) -> Tensor(a)"),

    define_view<slice>("aten::slice.Tensor(Tensor(a) self, int dim=0, int? start=None, "
                       "int? end=None, int step=1) -> Tensor(a)"),
    define_view<prim::select>("aten::select.int(Tensor(a) self, int dim, int index) -> Tensor(a)"),
    define_view<prim::narrow>(
        "aten::narrow(Tensor(a) self, int dim, int start, int length) -> Tensor(a)"),
    define_view<narrow_at_tensor>(
        "aten::narrow.Tensor(Tensor(a) self, int dim, Tensor start, int length) -> Tensor(a)"),
    define_view<prim::diagonal>(
        "aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)"),
    define_view<prim::diagonal>("aten::linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, "
                                "int dim2=-1) -> Tensor(a)"),
    define_view<prim::unfold>(
        "aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)"),

    define_op<resize>("aten::resize_(Tensor(a!) self, int[] size, *, "
                      "MemoryFormat? memory_format=None) -> Tensor(a!)",
                      Sees::kStorage),
    define_op<resize_as>("aten::resize_as_(Tensor(a!) self, Tensor the_template, *, "
                         "MemoryFormat? memory_format=None) -> Tensor(a!)",
                         Sees::kStorage),
    define_op<set_empty>("aten::set_(Tensor(a!) self) -> Tensor(a!)", Sees::kStorage),
    define_op<set_to>("aten::set_.source_Tensor(Tensor(a!) self, Tensor source) -> Tensor(a!)",
                      Sees::kStorage),
    define_op<set_view>("aten::set_.source_Tensor_storage_offset(Tensor(a!) self, Tensor source, "
                        "int storage_offset, int[] size, int[] stride=[]) -> Tensor(a!)",
                        Sees::kStorage),

    define_op<WriteThrough<slice>::copy>(
        "aten::slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, "
        "int step=1) -> Tensor"),
    define_op<WriteThrough<prim::select>::copy>(
        "aten::select_scatter(Tensor self, Tensor src, int dim, int index) -> Tensor"),
    define_op<WriteThrough<prim::diagonal>::copy>(
        "aten::diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) "
        "-> Tensor"),
    define_op<WriteThrough<as_strided>::copy>(
        "aten::as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride, "
        "int? storage_offset=None) -> Tensor",
        Sees::kStorage),
};

}  // namespace

OpDefs view_ops() { return kOps; }

}  // namespace sconce::ops
