// Elementwise arithmetic, sums and softmax on sparse tensors.
#include <algorithm>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/sparse/layouts.h"
#include "sconce/runtime/ops/sparse/tables.h"

namespace sconce::ops::sparse {
namespace {

using OptionalDType = const std::optional<DType>&;

bool is_sparse(const Value& value) { return Unbox<SparseTensor>::accepts(value); }

bool is_one_number(const Value& value) {
  return value.is_number() || (Unbox<Tensor>::accepts(value) && value.as_tensor().dim() == 0);
}

// Runs the ordinary operator with `leading` in place of its first arguments.
absl::StatusOr<Tensor> run_plain(const Call& call, absl::Span<const Value> leading) {
  std::vector<const Value*> arguments(call.arguments.begin(), call.arguments.end());
  for (size_t i = 0; i < leading.size(); ++i) arguments[i] = &leading[i];
  Value result;
  SCONCE_RETURN_IF_ERROR(call.plain({call.context, arguments, &result}));
  return result.as_tensor();
}

absl::Status finish(const Call& call, absl::StatusOr<Tensor> result) {
  return result.ok() ? box(call, 0, *std::move(result)) : result.status();
}

absl::StatusOr<Tensor> map_values(const Call& call, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, run_plain(call, {values_of(x)}));
  return values.is_same(values_of(x)) ? x : with_values(call.context, x, values);
}

// For an operator that may be applied to each entry, even where several share a place.
absl::Status on_each_entry(const Call& call) {
  if (!is_sparse(*call.arguments[0])) return wrong_arguments();
  return finish(call, map_values(call, call.arguments[0]->as_tensor()));
}

// For any other operator that keeps zero.
absl::Status on_each_element(const Call& call) {
  if (!is_sparse(*call.arguments[0])) return wrong_arguments();
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, coalesced(call.context, call.arguments[0]->as_tensor()));
  return finish(call, map_values(call, x));
}

absl::Status divide(const Call& call) {
  SCONCE_REQUIRE(is_one_number(*call.arguments[1]), "a sparse tensor is divided by a number only");
  const bool rounds = call.arguments.size() > 2 && !call.arguments[2]->is_none();
  return rounds ? on_each_element(call) : on_each_entry(call);
}

absl::Status power(const Call& call) {
  const Value& exponent = *call.arguments[1];
  SCONCE_REQUIRE(exponent.is_number() && exponent.as_scalar().to_bool(),
                 "a sparse tensor's exponent must be a number other than 0; make it dense first");
  return on_each_element(call);
}

absl::StatusOr<std::array<Entries, 2>> alike_entries(Context& context, const Tensor& a,
                                                     const Tensor& b) {
  SCONCE_REQUIRE(a.sizes() == b.sizes() && dense_dim_of(a) == dense_dim_of(b), a, " and ", b,
                 " must have one shape, and the same sparse dimensions");
  std::array<Entries, 2> both;
  SCONCE_ASSIGN_OR_RETURN(both[0], entries_of(context, a));
  SCONCE_ASSIGN_OR_RETURN(both[1], entries_of(context, b));
  return both;
}

absl::StatusOr<Tensor> multiply_where_both_store(Context& context, const Tensor& a,
                                                 const Tensor& b) {
  SCONCE_ASSIGN_OR_RETURN(const auto both, alike_entries(context, a, b));
  SCONCE_ASSIGN_OR_RETURN(const Entries distinct, coalesce(context, both[1]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor queries, flat_positions(context, both[0]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor keys, flat_positions(context, distinct));
  SCONCE_ASSIGN_OR_RETURN(const Matches matches, match(context, queries, keys));
  SCONCE_ASSIGN_OR_RETURN(Entries shared, pick_entries(context, both[0], matches.queries));
  SCONCE_ASSIGN_OR_RETURN(const Tensor factors,
                          prim::index_select(context, distinct.values, 0, matches.keys));
  SCONCE_ASSIGN_OR_RETURN(shared.values, prim::evaluate(context, Expr(shared.values) * factors));
  shared.is_coalesced = both[0].is_coalesced;
  return in_layout_of(context, a, shared);
}

// What `x` holds where `mask` stores anything, in the shape of the mask's values.
absl::StatusOr<Tensor> sample_under(Context& context, const Tensor& x, const Tensor& mask) {
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, entries_of(context, mask));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, sample(context, x, entries));
  return prim::reshape(context, values, values_of(mask).sizes());
}

absl::Status multiply(const Call& call) {
  const bool is_first = is_sparse(*call.arguments[0]);
  if (!is_first && !is_sparse(*call.arguments[1])) return wrong_arguments();
  const Tensor& x = call.arguments[is_first ? 0 : 1]->as_tensor();
  Value other = *call.arguments[is_first ? 1 : 0];
  if (is_sparse(other)) {
    return finish(call, multiply_where_both_store(call.context, x, other.as_tensor()));
  }
  if (!Unbox<Expr>::accepts(other)) return wrong_arguments();
  if (!is_one_number(other)) {
    SCONCE_ASSIGN_OR_RETURN(other, sample_under(call.context, other.as_tensor(), x));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, run_plain(call, {values_of(x), other}));
  return finish(call, with_values(call.context, x, values));
}

absl::StatusOr<Tensor> sparse_mask(Context& context, const AnyTensor& x, const SparseTensor& mask) {
  SCONCE_REQUIRE(x.sizes() == mask.sizes(), x, " and the mask ", mask, " must have one shape");
  SCONCE_ASSIGN_OR_RETURN(Tensor values, densify(context, x));
  SCONCE_ASSIGN_OR_RETURN(values, sample_under(context, values, mask));
  return with_values(context, mask, values);
}

// The sum holds the entries of both. Each is put beside zeros for the ordinary operator to combine.
absl::StatusOr<Tensor> add_sparse(const Call& call, const Tensor& a, const Tensor& b) {
  Context& context = call.context;
  SCONCE_ASSIGN_OR_RETURN(const auto both, alike_entries(context, a, b));
  Value operands[2];
  for (int i = 0; i < 2; ++i) {
    Shape padding(2 * both[i].values.dim(), 0);
    padding[padding.size() - 1 - i] = both[1 - i].count();
    SCONCE_ASSIGN_OR_RETURN(operands[i], prim::pad(context, both[i].values, padding));
  }
  Entries sum{both[0].sizes};
  SCONCE_ASSIGN_OR_RETURN(sum.values, run_plain(call, operands));
  SCONCE_ASSIGN_OR_RETURN(sum.indices, prim::cat(context, {both[0].indices, both[1].indices}, 1));
  if (both[0].is_coalesced && both[1].is_coalesced) {
    SCONCE_ASSIGN_OR_RETURN(sum, coalesce(context, sum));
  }
  return in_layout_of(context, a, sum);
}

absl::Status add_or_subtract(const Call& call) {
  if (!call.arguments[0]->is_tensor() || !call.arguments[1]->is_tensor()) return wrong_arguments();
  const Tensor& a = call.arguments[0]->as_tensor();
  const Tensor& b = call.arguments[1]->as_tensor();
  if (a.is_sparse() && b.is_sparse()) return finish(call, add_sparse(call, a, b));
  SCONCE_ASSIGN_OR_RETURN(const Tensor first, densify(call.context, a));
  SCONCE_ASSIGN_OR_RETURN(const Tensor second, densify(call.context, b));
  return finish(call, run_plain(call, {first, second}));
}

absl::StatusOr<Tensor> zeros_like(Context& context, const SparseTensor& x, OptionalDType dtype,
                                  const std::optional<Layout>& layout,
                                  const std::optional<Device>& given_device) {
  const DType type = dtype.value_or(x.dtype());
  const Device device = given_device.value_or(x.device());
  if (layout == Layout::kStrided) return prim::full(context, x.sizes(), 0, type, device);
  Entries none{to_shape(x.sizes())};
  SCONCE_ASSIGN_OR_RETURN(
      none.indices, prim::empty(context, {x.dim() - dense_dim_of(x), 0}, DType::kInt64, device));
  SCONCE_ASSIGN_OR_RETURN(none.values,
                          prim::empty(context, prepend(0, none.dense_sizes()), type, device));
  return in_layout_of(context, x, none);
}

absl::StatusOr<Tensor> sum_all(Context& context, const SparseTensor& x, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(Tensor sum,
                          prim::to_dtype(context, values_of(x), dtype.value_or(x.dtype())));
  SCONCE_ASSIGN_OR_RETURN(sum, prim::reduce(context, prim::Reduce::kSum, sum));
  return prim::to_dtype(context, sum, dtype.value_or(sum.dtype()));
}

// The result is dense if no sparse dimension is left.
absl::StatusOr<Tensor> sum_over(Context& context, const SparseTensor& x, OptionalInts given,
                                bool keepdim, OptionalDType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, wrap_dims(given.value_or(Shape()), x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, entries_of(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor indices, prim::clone(context, entries.indices));
  Entries sum;
  Shape kept;          // Of the sparse dimensions.
  Shape dense_summed;  // As dimensions of the values.
  for (int64_t d = 0; d < x.dim(); ++d) {
    const bool is_summed = dims.empty() || std::count(dims.begin(), dims.end(), d) > 0;
    const bool is_dense = d >= entries.sparse_dim();
    if (is_summed && is_dense) dense_summed.push_back(d - entries.sparse_dim() + 1);
    if (is_summed && !keepdim) continue;
    sum.sizes.push_back(is_summed ? 1 : x.size(d));
    if (is_dense) continue;
    kept.push_back(d);
    SCONCE_ASSIGN_OR_RETURN(const Tensor row, prim::select(context, indices, 0, d));
    if (is_summed) SCONCE_RETURN_IF_ERROR(prim::fill(context, row, 0));
  }
  const bool is_exact = is_integer(x.dtype()) || x.dtype() == DType::kBool;
  const DType type = dtype.value_or(is_exact ? DType::kInt64 : x.dtype());
  SCONCE_ASSIGN_OR_RETURN(sum.values, prim::to_dtype(context, entries.values, type));
  if (!dense_summed.empty()) {
    SCONCE_ASSIGN_OR_RETURN(
        sum.values, prim::reduce(context, prim::Reduce::kSum, sum.values, dense_summed, keepdim));
    SCONCE_ASSIGN_OR_RETURN(sum.values, prim::to_dtype(context, sum.values, type));
  }
  SCONCE_ASSIGN_OR_RETURN(sum.indices, pick_indices(context, {entries.sizes, indices}, kept));
  if (kept.empty()) return to_dense(context, sum);
  SCONCE_ASSIGN_OR_RETURN(sum, coalesce(context, sum));
  return keepdim ? in_layout_of(context, x, sum) : as_coo(sum);
}

absl::StatusOr<Tensor> sparse_sum(Context& context, const SparseTensor& x) {
  return sum_all(context, x, std::nullopt);
}

absl::StatusOr<Tensor> sparse_sum_as(Context& context, const SparseTensor& x, OptionalInts dims,
                                     OptionalDType dtype) {
  return sum_over(context, x, dims, false, dtype);
}

absl::StatusOr<Tensor> sparse_sum_over(Context& context, const SparseTensor& x, OptionalInts dims) {
  return sum_over(context, x, dims, false, std::nullopt);
}

absl::StatusOr<Tensor> norm(Context& context, const SparseTensor& x,
                            const std::optional<double>& p) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor distinct, coalesced(context, x));
  return prim::vector_norm(context, values_of(distinct), p.value_or(2));
}

// For each entry, the reduction of `values` over the entries of its line.
absl::StatusOr<Tensor> over_line(Context& context, const Tensor& values, const Tensor& lines,
                                 GroupReduction reduction) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor index, spread_index(context, lines, values.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor reduced, prim::clone(context, values));
  SCONCE_RETURN_IF_ERROR(scatter_reduce(context, reduced, 0, index, values, reduction, false));
  return prim::index_select(context, reduced, 0, lines);
}

// Numbers the lines that run along the sparse dimension `dim`, and gives each entry its own.
absl::StatusOr<Tensor> number_lines(Context& context, const Entries& entries, int64_t dim) {
  Entries others{entries.sizes};
  Shape kept;
  for (int64_t d = 0; d < entries.sparse_dim(); ++d) {
    if (d != dim) kept.push_back(d);
  }
  others.sizes.erase(others.sizes.begin() + dim);
  SCONCE_ASSIGN_OR_RETURN(others.indices, pick_indices(context, entries, kept));
  SCONCE_ASSIGN_OR_RETURN(const Places places, find_places(context, others));
  return places.of_entry;
}

// Elements that are not stored count as minus infinity.
template <bool kLog>
absl::StatusOr<Tensor> softmax(Context& context, const SparseTensor& x, int64_t dim,
                               const Value& dtype) {
  SCONCE_REQUIRE(x.layout() == Layout::kSparseCoo && x.dim() > 0, "expected the COO layout");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(Entries entries, entries_of(context, x));
  if (Unbox<DType>::accepts(dtype)) {
    SCONCE_ASSIGN_OR_RETURN(entries.values,
                            prim::to_dtype(context, entries.values, Unbox<DType>::get(dtype)));
  }
  SCONCE_ASSIGN_OR_RETURN(entries, coalesce(context, entries));
  Tensor& values = entries.values;
  if (dim >= entries.sparse_dim()) {
    SCONCE_ASSIGN_OR_RETURN(values,
                            prim::softmax(context, values, dim - entries.sparse_dim() + 1,
                                          kLog ? prim::Softmax::kLog : prim::Softmax::kPlain));
    return as_coo(entries);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor lines, number_lines(context, entries, dim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor peak,
                          over_line(context, values, lines, GroupReduction::kMax));
  const Expr lowered = Expr(values) - peak;
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms, prim::evaluate(context, prim::exp(lowered)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum, over_line(context, terms, lines, GroupReduction::kSum));
  SCONCE_ASSIGN_OR_RETURN(
      values, prim::evaluate(context, kLog ? lowered - prim::log(sum) : Expr(terms) / sum));
  return as_coo(entries);
}

constexpr OpDef kOps[] = {
    define_op<sparse_mask>("aten::sparse_mask(Tensor self, Tensor mask) -> Tensor"),
    define_op<sparse_sum>("aten::_sparse_sum(Tensor self) -> Tensor"),
    define_op<sum_all>("aten::_sparse_sum.dtype(Tensor self, *, ScalarType dtype) -> Tensor"),
    define_op<sparse_sum_over>("aten::_sparse_sum.dim(Tensor self, int[1] dim) -> Tensor"),
    define_op<sparse_sum_as>(
        "aten::_sparse_sum.dim_dtype(Tensor self, int[1] dim, *, ScalarType dtype) -> Tensor"),
    define_op<sum_over>("aten::_sparse_csr_sum.dim_dtype(Tensor self, int[1] dim, "
                        "bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"),
    define_op<norm>("aten::native_norm(Tensor self, Scalar p=2) -> Tensor"),
    define_op<softmax<false>>(
        "aten::_sparse_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"),
    define_op<softmax<false>>(
        "aten::_sparse_softmax(Tensor self, int dim, bool half_to_float) -> Tensor"),
    define_op<softmax<true>>(
        "aten::_sparse_log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"),
    define_op<softmax<true>>(
        "aten::_sparse_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor"),
};

constexpr OpDef kOverrides[] = {
    {"aten::add", add_or_subtract},
    {"aten::sub", add_or_subtract},
    {"aten::mul", multiply},
    {"aten::div", divide},
    {"aten::true_divide", divide},
    {"aten::pow", power},
    define_op<sum_all>("aten::sum."),
    define_op<sum_over>("aten::sum.dim_IntList"),
    define_op<norm>("aten::norm.Scalar"),
    define_op<zeros_like>("aten::zeros_like"),
    {"aten::neg", on_each_entry},
    {"aten::conj", on_each_entry},
    {"aten::conj_physical", on_each_entry},
    {"aten::deg2rad", on_each_entry},
    {"aten::rad2deg", on_each_entry},
    {"aten::abs", on_each_element},
    {"aten::angle", on_each_element},
    {"aten::asin", on_each_element},
    {"aten::asinh", on_each_element},
    {"aten::atan", on_each_element},
    {"aten::atanh", on_each_element},
    {"aten::ceil", on_each_element},
    {"aten::erf", on_each_element},
    {"aten::erfinv", on_each_element},
    {"aten::expm1", on_each_element},
    {"aten::floor", on_each_element},
    {"aten::frac", on_each_element},
    {"aten::isinf", on_each_element},
    {"aten::isnan", on_each_element},
    {"aten::log1p", on_each_element},
    {"aten::nan_to_num", on_each_element},
    {"aten::relu", on_each_element},
    {"aten::round", on_each_element},
    {"aten::sgn", on_each_element},
    {"aten::sign", on_each_element},
    {"aten::signbit", on_each_element},
    {"aten::sin", on_each_element},
    {"aten::sinh", on_each_element},
    {"aten::sqrt", on_each_element},
    {"aten::square", on_each_element},
    {"aten::tan", on_each_element},
    {"aten::tanh", on_each_element},
    {"aten::trunc", on_each_element},
};

}  // namespace

OpDefs arithmetic_ops() { return kOps; }
OpDefs arithmetic_overrides() { return kOverrides; }

}  // namespace sconce::ops::sparse
