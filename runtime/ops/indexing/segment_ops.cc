// Operators on consecutive runs of elements, given by their lengths or offsets.
#include <array>
#include <limits>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/indexing/row_sums.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/indexing/tables.h"

namespace sconce::ops {
namespace {

using OptionalInt = const std::optional<int64_t>&;

// Each position of `repeats`, as many times as it says.
absl::StatusOr<Tensor> repeat_positions(Context& context, const Tensor& repeats,
                                        OptionalInt output_size) {
  SCONCE_REQUIRE(repeats.dim() == 1, "the repeats must be a vector, not ", repeats);
  SCONCE_ASSIGN_OR_RETURN(const Tensor ends, running_total(context, repeats));
  int64_t total = output_size.value_or(0);
  if (!output_size && repeats.numel() > 0) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor last, prim::select(context, ends, 0, -1));
    SCONCE_ASSIGN_OR_RETURN(const Scalar sum, prim::item(context, last));
    total = sum.to_int();
  }
  SCONCE_REQUIRE(total >= 0, "the repeats must not be negative");
  const auto explain = [&](const absl::Status& status) {
    return explain_range(status, "the repeats must not be negative, and must add up to ", total);
  };
  const absl::StatusOr<Tensor> positions = count_boundaries(context, ends, total);
  SCONCE_RETURN_IF_ERROR(explain(positions.status()));
  SCONCE_RETURN_IF_ERROR(explain(check_range(context, repeats, total + 1)));
  SCONCE_RETURN_IF_ERROR(explain(check_range(context, *positions, repeats.numel())));
  return prim::to_dtype(context, *positions, repeats.dtype());
}

// The tensor and the dimension that repeat_interleave works on.
absl::StatusOr<std::pair<Tensor, int64_t>> along(Context& context, const Tensor& x,
                                                 OptionalInt given) {
  SCONCE_ASSIGN_OR_RETURN(Tensor source,
                          given && x.dim() > 0 ? x : prim::reshape(context, x, {-1}));
  SCONCE_ASSIGN_OR_RETURN(const int64_t dim, wrap_dim(given.value_or(0), source.dim()));
  return std::pair(std::move(source), dim);
}

absl::StatusOr<Tensor> repeat_by_tensor(Context& context, const Tensor& x, const Tensor& repeats,
                                        OptionalInt given_dim, OptionalInt output_size) {
  SCONCE_ASSIGN_OR_RETURN(const auto line, along(context, x, given_dim));
  const auto& [source, dim] = line;
  SCONCE_REQUIRE(
      repeats.dim() <= 1 && (repeats.numel() == 1 || repeats.numel() == source.size(dim)),
      "expected one repeat count or ", source.size(dim), ", not ", repeats);
  SCONCE_ASSIGN_OR_RETURN(const Tensor each, prim::expand(context, repeats, {source.size(dim)}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, repeat_positions(context, each, output_size));
  return prim::index_select(context, source, dim, positions);
}

absl::StatusOr<Tensor> repeat_by_number(Context& context, const Tensor& x, int64_t repeats,
                                        OptionalInt given_dim, OptionalInt output_size) {
  SCONCE_REQUIRE(repeats >= 0, "the repeats must not be negative");
  SCONCE_ASSIGN_OR_RETURN(const auto line, along(context, x, given_dim));
  const auto& [source, dim] = line;
  SCONCE_ASSIGN_OR_RETURN(Tensor copies, prim::unsqueeze(context, source, dim + 1));
  Shape sizes = to_shape(copies.sizes());
  sizes[dim + 1] = repeats;
  SCONCE_ASSIGN_OR_RETURN(copies, prim::expand(context, copies, sizes));
  sizes.erase(sizes.begin() + dim + 1);
  sizes[dim] *= repeats;
  SCONCE_REQUIRE(output_size.value_or(sizes[dim]) == sizes[dim], "the output size is ", sizes[dim],
                 ", not ", *output_size);
  SCONCE_ASSIGN_OR_RETURN(copies, prim::clone(context, copies, MemoryFormat::kContiguous));
  return prim::view(context, copies, sizes);
}

// Segments that are numbered from 1. What lies before the first is in segment 0, and what lies
// after the last is in segment `count` + 1.
struct Segments {
  Tensor numbers;
  int64_t count;
};

absl::StatusOr<Segments> segments_from_offsets(Context& context, const Tensor& offsets,
                                               int64_t length) {
  SCONCE_REQUIRE(offsets.size(-1) > 0, "the offsets must include the end of the last segment");
  SCONCE_ASSIGN_OR_RETURN(Tensor numbers, count_boundaries(context, offsets, length));
  return Segments{std::move(numbers), offsets.size(-1) - 1};
}

absl::StatusOr<Segments> segments_from_lengths(Context& context, const Tensor& lengths,
                                               int64_t length, bool must_cover) {
  SCONCE_RETURN_IF_ERROR(explain_range(check_range(context, lengths, length + 1),
                                       "each length must be from 0 to ", length));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ends, running_total(context, lengths));
  SCONCE_ASSIGN_OR_RETURN(const Tensor numbers, count_boundaries(context, ends, length));
  if (must_cover) {
    SCONCE_RETURN_IF_ERROR(explain_range(check_range(context, numbers, lengths.size(-1)),
                                         "the lengths must add up to ", length));
  }
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(numbers) + 1, numbers));
  return Segments{numbers, lengths.size(-1)};
}

double value_of_empty_segment(GroupReduction reduction) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reduction == GroupReduction::kMin) return kInfinity;
  if (reduction == GroupReduction::kMax) return -kInfinity;
  return reduction == GroupReduction::kProduct ? 1 : 0;
}

absl::StatusOr<Tensor> reduce_segments(Context& context, const Tensor& data, int64_t dim,
                                       const Segments& segments, GroupReduction reduction,
                                       const std::optional<Scalar>& initial) {
  Shape sizes = to_shape(data.sizes());
  sizes[dim] = segments.count + 2;
  SCONCE_ASSIGN_OR_RETURN(const Tensor index,
                          spread_index(context, segments.numbers, data.sizes()));
  const Scalar start = initial.value_or(value_of_empty_segment(reduction));
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          prim::full(context, sizes, start, data.dtype(), data.device()));
  // A mean adds the initial value without counting it, and without one is NaN where empty.
  const bool is_mean = reduction == GroupReduction::kMean;
  SCONCE_RETURN_IF_ERROR(scatter_reduce(context, result, dim, index, data,
                                        is_mean ? GroupReduction::kSum : reduction, true));
  if (is_mean) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor counts, count_landings(context, sizes, dim, index));
    const Expr mean = result / prim::maximum(counts, initial ? 1 : 0);
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, mean, result));
  }
  SCONCE_ASSIGN_OR_RETURN(result, prim::narrow(context, result, dim, 1, segments.count));
  return prim::clone(context, result, MemoryFormat::kContiguous);
}

absl::StatusOr<Tensor> segment_reduce(Context& context, const Tensor& data, std::string_view name,
                                      OptionalTensor lengths, OptionalTensor indices,
                                      OptionalTensor offsets, int64_t dim, bool is_unsafe,
                                      const std::optional<Scalar>& initial) {
  SCONCE_ASSIGN_OR_RETURN(const GroupReduction reduction, parse_group_reduction(name));
  SCONCE_REQUIRE(!indices && (lengths || offsets), "the segments need lengths or offsets");
  SCONCE_REQUIRE(is_floating(data.dtype()) && data.dim() > 0,
                 "expected floats with at least one dimension, not ", data);
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, data.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor bounds,
                          prim::move_beside(context, offsets ? *offsets : *lengths, data));
  SCONCE_REQUIRE(bounds.dim() == dim + 1, "the axis ", dim, " must be the last dimension of ",
                 bounds);
  const int64_t length = data.size(dim);
  SCONCE_ASSIGN_OR_RETURN(const Segments segments,
                          offsets ? segments_from_offsets(context, bounds, length)
                                  : segments_from_lengths(context, bounds, length, !is_unsafe));
  return reduce_segments(context, data, dim, segments, reduction, initial);
}

constexpr GroupReduction kBagModes[] = {GroupReduction::kSum, GroupReduction::kMean,
                                        GroupReduction::kMax};

// The rows that an embedding bag looks up. Those that belong to no bag go to a spare one at the
// end.
struct Bags {
  Terms terms;
  int64_t count;
};

absl::StatusOr<Bags> fill_bags(Context& context, const Tensor& weight, const Tensor& indices,
                               const Tensor& offsets, bool has_last_offset, int64_t padding) {
  SCONCE_REQUIRE(offsets.dim() == 1 && (!has_last_offset || offsets.numel() > 0),
                 "the offsets must be a vector with the start of each bag, not ", offsets);
  Bags bags{.count = offsets.numel() - (has_last_offset ? 1 : 0)};
  Tensor& rows = bags.terms.rows;
  SCONCE_ASSIGN_OR_RETURN(rows, prim::move_beside(context, indices, weight));
  SCONCE_ASSIGN_OR_RETURN(rows, prim::reshape(context, rows, {-1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor starts, prim::move_beside(context, offsets, weight));
  SCONCE_ASSIGN_OR_RETURN(const Tensor first, prim::slice(context, starts, 0, 0, 1));
  SCONCE_RETURN_IF_ERROR(
      explain_range(check_range(context, first, 1), "the first offset must be 0"));
  SCONCE_ASSIGN_OR_RETURN(const Tensor later, prim::slice(context, starts, 0, 1, INT64_MAX));
  Tensor& groups = bags.terms.groups;
  SCONCE_ASSIGN_OR_RETURN(groups, count_boundaries(context, later, indices.numel()));
  if (padding < 0) return bags;
  const Expr unless_padding = prim::where(prim::equal(rows, padding), bags.count, groups);
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, unless_padding, groups));
  return bags;
}

// The maxima of each bag, and for each the first index whose row holds it, or 0.
absl::StatusOr<std::array<Tensor, 2>> find_maxima(Context& context, const Tensor& weight,
                                                  const Bags& bags) {
  const auto& [groups, indices, factors] = bags.terms;
  const int64_t none = indices.numel();
  const Device device = weight.device();
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, scaled_rows(context, weight, bags.terms));
  SCONCE_ASSIGN_OR_RETURN(const Tensor maxima, prim::full(context, {bags.count + 1, rows.size(1)},
                                                          0, rows.dtype(), device));
  SCONCE_ASSIGN_OR_RETURN(const Tensor index, spread_index(context, groups, rows.sizes()));
  SCONCE_RETURN_IF_ERROR(
      scatter_reduce(context, maxima, 0, index, rows, GroupReduction::kMax, false));

  SCONCE_ASSIGN_OR_RETURN(Tensor won, prim::index_select(context, maxima, 0, groups));
  SCONCE_ASSIGN_OR_RETURN(won, prim::evaluate(context, prim::equal(won, rows)));
  SCONCE_ASSIGN_OR_RETURN(Tensor places,
                          prim::sequence(context, none, 0, 1, DType::kInt64, device));
  SCONCE_ASSIGN_OR_RETURN(places, spread_index(context, places, won.sizes()));
  SCONCE_ASSIGN_OR_RETURN(places, prim::evaluate(context, prim::where(won, places, none)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor first,
                          prim::full(context, maxima.sizes(), none, DType::kInt64, device));
  SCONCE_RETURN_IF_ERROR(
      prim::index_update(context, first, 0, groups, places, prim::Combine::kMin));
  SCONCE_ASSIGN_OR_RETURN(Tensor names, prim::pad(context, indices, {0, 1}));
  SCONCE_ASSIGN_OR_RETURN(names, prim::index_select(context, names, 0, first));
  return std::array{maxima, names};
}

// The reduced bags, the bag of each index, the size of each bag, and the indices of the maxima.
using BagResults = absl::StatusOr<std::array<Tensor, 4>>;

BagResults reduce_bags(Context& context, const Tensor& weight, const Bags& bags,
                       GroupReduction reduction) {
  const int64_t count = bags.count + 1;
  std::array<Tensor, 2> reduced;
  auto& [output, winners] = reduced;
  Tensor sizes;
  if (reduction == GroupReduction::kMax) {
    SCONCE_ASSIGN_OR_RETURN(reduced, find_maxima(context, weight, bags));
  } else if (can_sum_rows_in_place({weight}, bags.terms)) {
    SCONCE_ASSIGN_OR_RETURN(SummedRows summed,
                            sum_rows_in_place(context, {weight}, bags.terms, count));
    output = std::move(summed.sums);
    sizes = std::move(summed.counts);
  } else {
    SCONCE_ASSIGN_OR_RETURN(output, sum_scaled_rows(context, weight, bags.terms, count));
  }
  if (!sizes.defined()) {
    SCONCE_ASSIGN_OR_RETURN(sizes, count_landings(context, {count}, 0, bags.terms.groups));
  }
  if (!winners.defined()) {
    SCONCE_ASSIGN_OR_RETURN(winners,
                            prim::full(context, {count}, 0, sizes.dtype(), sizes.device()));
  }
  if (reduction == GroupReduction::kMean) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, sizes, 1));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, output / prim::maximum(column, 1), output));
  }
  for (Tensor* each : {&output, &sizes, &winners}) {
    SCONCE_ASSIGN_OR_RETURN(*each, prim::narrow(context, *each, 0, 0, bags.count));
  }
  return std::array{output, bags.terms.groups, sizes, winners};
}

// `padding` is an index to leave out, or negative for none.
BagResults embedding_bag_unwrapped(Context& context, const Tensor& weight, const Tensor& indices,
                                   const Tensor& offsets, bool scales_gradient, int64_t mode,
                                   bool is_sparse, OptionalTensor factors, bool has_last_offset,
                                   int64_t padding) {
  SCONCE_REQUIRE(weight.dim() == 2 && is_floating(weight.dtype()),
                 "the weight must be a matrix of floats, not ", weight);
  SCONCE_REQUIRE(mode >= 0 && mode < std::ssize(kBagModes),
                 "the mode must be 0 (sum), 1 (mean) or 2 (max), not ", mode);
  SCONCE_ASSIGN_OR_RETURN(Bags bags,
                          fill_bags(context, weight, indices, offsets, has_last_offset, padding));
  if (factors) {
    SCONCE_REQUIRE(kBagModes[mode] == GroupReduction::kSum && factors->numel() == indices.numel(),
                   "per_sample_weights needs the mode sum, and a value for each index");
    SCONCE_ASSIGN_OR_RETURN(bags.terms.factors, prim::reshape(context, *factors, {-1}));
  }
  return reduce_bags(context, weight, bags, kBagModes[mode]);
}

BagResults embedding_bag(Context& context, const Tensor& weight, const Tensor& indices,
                         const Tensor& offsets, bool scales_gradient, int64_t mode, bool is_sparse,
                         OptionalTensor factors, bool has_last_offset, OptionalInt padding) {
  const int64_t rows = weight.dim() > 0 ? weight.size(0) : 0;
  SCONCE_REQUIRE(!padding || (*padding >= -rows && *padding < rows), "padding_idx ", *padding,
                 " is out of range for ", rows, " embeddings");
  return embedding_bag_unwrapped(context, weight, indices, offsets, scales_gradient, mode,
                                 is_sparse, factors, has_last_offset,
                                 padding ? (*padding + rows) % rows : -1);
}

constexpr OpDef kOps[] = {
    define_op<repeat_positions>(
        "aten::repeat_interleave.Tensor(Tensor repeats, *, int? output_size=None) -> Tensor"),
    define_op<repeat_by_tensor>("aten::repeat_interleave.self_Tensor(Tensor self, Tensor repeats, "
                                "int? dim=None, *, int? output_size=None) -> Tensor"),
    define_op<repeat_by_number>("aten::repeat_interleave.self_int(Tensor self, int repeats, "
                                "int? dim=None, *, int? output_size=None) -> Tensor"),
    define_op<segment_reduce>(
        "aten::segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, "
        "Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, "
        "Scalar? initial=None) -> Tensor"),
    define_op<embedding_bag>(
        "aten::embedding_bag(Tensor weight, Tensor indices, Tensor offsets, "
        "bool scale_grad_by_freq=False, int mode=0, bool sparse=False, "
        "Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None) "
        "-> (Tensor, Tensor, Tensor, Tensor)"),
    define_op<embedding_bag_unwrapped>(
        "aten::_embedding_bag(Tensor weight, Tensor indices, Tensor offsets, "
        "bool scale_grad_by_freq=False, int mode=0, bool sparse=False, "
        "Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) "
        "-> (Tensor, Tensor, Tensor, Tensor)"),
    define_alias("aten::_embedding_bag_forward_only", "aten::_embedding_bag"),
};

}  // namespace

OpDefs segment_ops() { return kOps; }

}  // namespace sconce::ops
