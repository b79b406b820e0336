// Operators that follow one tensor of indices along one dimension.
#include <algorithm>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/indexing/tables.h"
#include "sconce/runtime/ops/indexing/update.h"

namespace sconce::ops {
namespace {

using prim::Combine;

absl::StatusOr<Tensor> number_like(Context& context, const Tensor& x, Scalar value) {
  return prim::full(context, {}, value, x.dtype(), x.device());
}

absl::StatusOr<Tensor> as_vector(Context& context, const Tensor& index) {
  SCONCE_REQUIRE(index.dim() <= 1, "the index must be a vector, but its shape is ", index.sizes());
  return index.dim() == 1 ? index : prim::unsqueeze(context, index, 0);
}

absl::StatusOr<Tensor> index_select(Context& context, const Tensor& x, int64_t dim,
                                    const Tensor& index) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor vector, as_vector(context, index));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::index_select(context, x, dim, vector));
  return x.dim() > 0 ? result : prim::view(context, result, {});
}

// Returns `index` as a vector, once `source` is known to hold a slice of `x` for each element.
absl::StatusOr<Tensor> index_for_slices(Context& context, const Tensor& x, int64_t dim,
                                        const Tensor& index, const Tensor& source) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  Shape wanted = x.dim() > 0 ? to_shape(x.sizes()) : Shape{1};
  wanted[dim] = index.numel();
  SCONCE_REQUIRE(source.dim() > 0 ? source.sizes() == Ints(wanted) : wanted == Shape{1},
                 "the source must have shape ", wanted, ", a slice for each index, not ",
                 source.sizes());
  return as_vector(context, index);
}

absl::Status index_copy(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                        const Tensor& source) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor vector, index_for_slices(context, x, dim, index, source));
  return prim::index_update(context, x, dim, vector, source, Combine::kAssign);
}

absl::Status index_add(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                       const Tensor& source, Scalar alpha) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor vector, index_for_slices(context, x, dim, index, source));
  Tensor scaled = source;
  if (alpha.to_double() != 1 || alpha.imag() != 0) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor factor, number_like(context, source, alpha));
    SCONCE_ASSIGN_OR_RETURN(scaled, prim::evaluate(context, Expr(source) * factor));
  }
  return prim::index_add(context, x, dim, vector, scaled);
}

absl::Status index_reduce(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                          const Tensor& source, std::string_view name, bool includes_self) {
  SCONCE_ASSIGN_OR_RETURN(const GroupReduction reduction, parse_group_reduction(name));
  SCONCE_ASSIGN_OR_RETURN(Tensor spread, index_for_slices(context, x, dim, index, source));
  if (x.dim() > 1) {
    Shape sizes(x.dim(), 1);
    sizes[dim < 0 ? dim + x.dim() : dim] = index.numel();
    SCONCE_ASSIGN_OR_RETURN(spread, prim::view(context, spread, sizes));
    SCONCE_ASSIGN_OR_RETURN(spread, prim::expand(context, spread, source.sizes()));
  }
  return scatter_reduce(context, x, dim, spread, source, reduction, includes_self);
}

absl::Status index_fill(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                        const Tensor& value) {
  SCONCE_REQUIRE(value.dim() == 0, "the value must have no dimensions, unlike ", value);
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor table, x.dim() > 0 ? x : prim::unsqueeze(context, x, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor number, prim::to_dtype(context, value, x.dtype()));
  std::vector<Tensor> indices(dim + 1);
  SCONCE_ASSIGN_OR_RETURN(indices[dim], as_vector(context, index));
  return prim::index_put(context, table, indices, number);
}

absl::Status index_fill_number(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                               Scalar value) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor number, number_like(context, x, value));
  return index_fill(context, x, dim, index, number);
}

absl::StatusOr<Tensor> take_along_dim(Context& context, const Tensor& x, const Tensor& index,
                                      const std::optional<int64_t>& along) {
  if (!along) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor elements, prim::reshape(context, x, {-1}));
    SCONCE_ASSIGN_OR_RETURN(const Tensor positions, prim::reshape(context, index, {-1}));
    return prim::gather(context, elements, 0, positions);
  }
  SCONCE_REQUIRE(x.dim() == index.dim() && x.dim() > 0, "the shapes ", x.sizes(), " and ",
                 index.sizes(), " must have the same number of dimensions, and at least one");
  SCONCE_ASSIGN_OR_RETURN(const int64_t dim, wrap_dim(*along, x.dim()));
  Shape sizes = to_shape(index.sizes());
  sizes[dim] = x.size(dim);
  SCONCE_ASSIGN_OR_RETURN(sizes, broadcast_shapes(sizes, x.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor table, prim::expand(context, x, sizes));
  sizes[dim] = index.size(dim);
  const Expr given = index;
  SCONCE_ASSIGN_OR_RETURN(
      Tensor wrapped, prim::evaluate(context, prim::where(given < 0, given + x.size(dim), given)));
  SCONCE_ASSIGN_OR_RETURN(wrapped, prim::expand(context, wrapped, sizes));
  return prim::gather(context, table, dim, wrapped);
}

// The corner of `source` that a scatter reads: one value for each element of `index`.
absl::StatusOr<Tensor> values_for(Context& context, const Tensor& index, const Tensor& source) {
  if (source.sizes() == index.sizes()) return source;
  const Shape needed = index.dim() > 0 ? to_shape(index.sizes()) : Shape{1};
  const Shape held = source.dim() > 0 ? to_shape(source.sizes()) : Shape{1};
  const auto suffices = [](int64_t need, int64_t have) { return need <= have; };
  SCONCE_REQUIRE(index.numel() == 0 ||
                     std::equal(needed.begin(), needed.end(), held.begin(), held.end(), suffices),
                 "src of shape ", source.sizes(), " does not cover an index of shape ",
                 index.sizes());
  Shape strides = to_shape(source.strides());
  strides.resize(index.dim(), 1);
  return prim::as_strided(context, source, index.sizes(), strides, source.storage_offset());
}

template <Combine kCombine>
absl::Status scatter(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                     const Tensor& source) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, values_for(context, index, source));
  return prim::scatter(context, x, dim, index, values, kCombine);
}

absl::Status scatter_number(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                            Scalar value) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor number, number_like(context, x, value));
  return prim::scatter(context, x, dim, index, number);
}

absl::Status scatter_arithmetic(Context& context, const Tensor& x, int64_t dim, const Tensor& index,
                                const Tensor& source, std::string_view name) {
  if (name == "add") return scatter<Combine::kAdd>(context, x, dim, index, source);
  SCONCE_REQUIRE(name == "multiply", "reduce must be add or multiply, not '", name, "'");
  return scatter<Combine::kMultiply>(context, x, dim, index, source);
}

absl::Status scatter_number_arithmetic(Context& context, const Tensor& x, int64_t dim,
                                       const Tensor& index, Scalar value, std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(Tensor values, number_like(context, x, value));
  SCONCE_ASSIGN_OR_RETURN(values, prim::expand(context, values, index.sizes()));
  return scatter_arithmetic(context, x, dim, index, values, name);
}

absl::Status scatter_reduce_by_name(Context& context, const Tensor& x, int64_t dim,
                                    const Tensor& index, const Tensor& source,
                                    std::string_view name, bool includes_self) {
  SCONCE_ASSIGN_OR_RETURN(const GroupReduction reduction, parse_group_reduction(name));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, values_for(context, index, source));
  return scatter_reduce(context, x, dim, index, values, reduction, includes_self);
}

absl::StatusOr<Tensor> embedding(Context& context, const Tensor& weight, const Tensor& indices,
                                 int64_t padding, bool scales_by_frequency) {
  SCONCE_REQUIRE(weight.dim() == 2, "the weight must be a matrix, not ", weight);
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::index_select(context, weight, 0, indices));
  if (!is_tracked(rows)) return rows;
  if (scales_by_frequency) return unimplemented("there is no gradient rule for scale_grad_by_freq");
  if (padding < 0) return rows;
  SCONCE_ASSIGN_OR_RETURN(Tensor is_padding, prim::move_beside(context, indices, rows));
  SCONCE_ASSIGN_OR_RETURN(is_padding, prim::evaluate(context, prim::equal(is_padding, padding)));
  SCONCE_ASSIGN_OR_RETURN(is_padding, prim::unsqueeze(context, is_padding, -1));
  return prim::evaluate(context, prim::where(is_padding, detached(rows), rows));
}

// A row that is named twice gets the same new values twice, so the indices need not be distinct.
absl::Status embedding_renorm(Context& context, const Tensor& weight, const Tensor& indices,
                              double most, double p) {
  SCONCE_REQUIRE(weight.dim() == 2, "the weight must be a matrix, not ", weight);
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::index(context, weight, {&indices, 1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor norms, prim::vector_norm(context, rows, p, {-1}, true));
  const Expr norm = norms;
  const Expr scale = prim::where(norm > most, most / (norm + 1e-7), 1);
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, rows * scale, rows));
  return prim::index_put(context, weight, {&indices, 1}, rows);
}

// One more than the largest of `values`, which are not empty.
absl::StatusOr<int64_t> count_classes(Context& context, const Tensor& values) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor largest, prim::reduce(context, prim::Reduce::kMax, values));
  SCONCE_ASSIGN_OR_RETURN(const Scalar last, prim::item(context, largest));
  return std::clamp<int64_t>(last.to_int(), 0, INT64_MAX - 1) + 1;
}

absl::StatusOr<Tensor> one_hot(Context& context, const Tensor& x, int64_t classes) {
  SCONCE_REQUIRE(x.dtype() == DType::kInt64, "the classes must be int64, not ", x.dtype());
  if (classes == -1) {
    SCONCE_REQUIRE(x.numel() > 0, "an empty tensor shows no classes; give num_classes");
    SCONCE_ASSIGN_OR_RETURN(classes, count_classes(context, x));
  }
  Shape sizes = to_shape(x.sizes());
  sizes.push_back(classes);
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, x, -1));
  return count_landings(context, sizes, -1, column);
}

absl::StatusOr<Tensor> bincount(Context& context, const Tensor& x, OptionalTensor weights,
                                int64_t least) {
  SCONCE_REQUIRE(x.dim() == 1 && is_integer(x.dtype()), "expected a vector of integers, not ", x);
  SCONCE_REQUIRE(least >= 0, "minlength must not be negative, but is ", least);
  if (x.numel() == 0) return prim::full(context, {least}, 0, DType::kInt64, x.device());
  SCONCE_ASSIGN_OR_RETURN(const Tensor bins, prim::to_dtype(context, x, DType::kInt64));
  SCONCE_ASSIGN_OR_RETURN(int64_t count, count_classes(context, bins));
  count = std::max(count, least);
  if (!weights) return count_landings(context, {count}, 0, bins);
  SCONCE_REQUIRE(weights->sizes() == x.sizes(), "the weights ", *weights, " do not match ", x);
  const DType dtype = weights->dtype() == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64;
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::to_dtype(context, *weights, dtype));
  SCONCE_ASSIGN_OR_RETURN(Tensor sums, prim::full(context, {count}, 0, dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, sums, 0, bins, values));
  return sums;
}

template <int64_t kSpatial>
absl::StatusOr<Tensor> max_unpool(Context& context, const Tensor& x, const Tensor& indices,
                                  Ints output_size) {
  const int64_t lead = x.dim() - kSpatial;
  SCONCE_REQUIRE((lead == 1 || lead == 2) && indices.sizes() == x.sizes() &&
                     std::ssize(output_size) == kSpatial,
                 "expected an input and indices of one shape, with channels and ", kSpatial,
                 " more dimensions, and a size for those; got ", x.sizes(), ", ", indices.sizes(),
                 " and ", output_size);
  Shape sizes = to_shape(x.sizes().first(lead));
  const int64_t planes = product(sizes);
  sizes.insert(sizes.end(), output_size.begin(), output_size.end());
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::full(context, sizes, 0, x.dtype(), x.device()));
  const Shape rows = {planes, product(x.sizes().subspan(lead))};
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::reshape(context, x, rows));
  SCONCE_ASSIGN_OR_RETURN(const Tensor places, prim::reshape(context, indices, rows));
  SCONCE_ASSIGN_OR_RETURN(const Tensor table,
                          prim::view(context, result, {planes, product(output_size)}));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, table, 1, places, values));
  return result;
}

constexpr OpDef kOps[] = {
    define_op<index_select>("aten::index_select(Tensor self, int dim, Tensor index) -> Tensor"),
    define_on_copy<index_copy>(
        "aten::index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor"),
    define_in_place<index_copy>(
        "aten::index_copy_(Tensor(a!) self, int dim, Tensor index, Tensor source) -> Tensor(a!)"),
    define_on_copy<index_add>("aten::index_add(Tensor self, int dim, Tensor index, Tensor source, "
                              "*, Scalar alpha=1) -> Tensor"),
    define_in_place<index_add>("aten::index_add_(Tensor(a!) self, int dim, Tensor index, "
                               "Tensor source, *, Scalar alpha=1) -> Tensor(a!)"),
    define_on_copy<index_reduce>(
        "aten::index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, "
        "bool include_self=True) -> Tensor"),
    define_in_place<index_reduce>(
        "aten::index_reduce_(Tensor(a!) self, int dim, Tensor index, Tensor source, str reduce, *, "
        "bool include_self=True) -> Tensor(a!)"),
    define_on_copy<index_fill, MemoryFormat::kPreserve>(
        "aten::index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor"),
    define_on_copy<index_fill_number, MemoryFormat::kPreserve>(
        "aten::index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor"),
    define_in_place<index_fill>("aten::index_fill_.int_Tensor(Tensor(a!) self, int dim, "
                                "Tensor index, Tensor value) -> Tensor(a!)"),
    define_in_place<index_fill_number>("aten::index_fill_.int_Scalar(Tensor(a!) self, int dim, "
                                       "Tensor index, Scalar value) -> Tensor(a!)"),

    define_op<prim::gather>(
        "aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor"),
    define_op<take_along_dim>(
        "aten::take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor"),
    define_on_copy<scatter<Combine::kAssign>>(
        "aten::scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor"),
    define_on_copy<scatter_number>(
        "aten::scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor"),
    define_on_copy<scatter_arithmetic>("aten::scatter.reduce(Tensor self, int dim, Tensor index, "
                                       "Tensor src, *, str reduce) -> Tensor"),
    define_on_copy<scatter_number_arithmetic>(
        "aten::scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, "
        "str reduce) -> Tensor"),
    define_in_place<scatter<Combine::kAssign>>(
        "aten::scatter_.src(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)"),
    define_in_place<scatter_number>(
        "aten::scatter_.value(Tensor(a!) self, int dim, Tensor index, Scalar value) -> Tensor(a!)"),
    define_in_place<scatter_arithmetic>("aten::scatter_.reduce(Tensor(a!) self, int dim, "
                                        "Tensor index, Tensor src, *, str reduce) -> Tensor(a!)"),
    define_in_place<scatter_number_arithmetic>(
        "aten::scatter_.value_reduce(Tensor(a!) self, int dim, Tensor index, Scalar value, *, "
        "str reduce) -> Tensor(a!)"),
    define_on_copy<scatter<Combine::kAdd>>(
        "aten::scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor"),
    define_in_place<scatter<Combine::kAdd>>(
        "aten::scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)"),
    define_on_copy<scatter_reduce_by_name>(
        "aten::scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, "
        "bool include_self=True) -> Tensor"),
    define_in_place<scatter_reduce_by_name>(
        "aten::scatter_reduce_.two(Tensor(a!) self, int dim, Tensor index, Tensor src, str reduce, "
        "*, bool include_self=True) -> Tensor(a!)"),

    define_op<embedding>("aten::embedding(Tensor weight, Tensor indices, int padding_idx=-1, "
                         "bool scale_grad_by_freq=False, bool sparse=False) -> Tensor"),
    define_in_place<embedding_renorm>("aten::embedding_renorm_(Tensor(a!) self, Tensor indices, "
                                      "float max_norm, float norm_type) -> Tensor(a!)"),
    define_in_place<embedding_renorm>(
        "aten::_no_grad_embedding_renorm_(Tensor(a!) weight, Tensor input, "
        "float max_norm, float norm_type) -> Tensor(a!)"),
    define_op<one_hot>("aten::one_hot(Tensor self, int num_classes=-1) -> Tensor"),
    define_op<bincount>(
        "aten::bincount(Tensor self, Tensor? weights=None, int minlength=0) -> Tensor"),
    define_op<max_unpool<2>>(
        "aten::max_unpool2d(Tensor self, Tensor indices, int[2] output_size) -> Tensor"),
    define_op<max_unpool<3>>("aten::max_unpool3d(Tensor self, Tensor indices, int[3] output_size, "
                             "int[3] stride, int[3] padding) -> Tensor"),
};

}  // namespace

OpDefs gather_scatter_ops() { return kOps; }

}  // namespace sconce::ops
