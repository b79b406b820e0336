// Embedding tables with 8, 4 or 2 bits an element, and a scale and an offset for each row.
//
// A table is either an object, whose state is (1, [weight], [], [bits]), or a fused uint8 matrix:
// each row's integers, then its scale and offset, in float32 for 8 bits and else in float16.
#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/indexing/row_sums.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/quantized/packed_layer.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

constexpr int kByte = 8;

DType parameter_dtype(int bits) { return bits == kByte ? DType::kFloat32 : DType::kFloat16; }

// value = integer * scale + offset. The last two have a size of 1 in the last dimension.
struct Rows {
  Tensor integers;
  Tensor scales;
  Tensor offsets;

  Expr values() const { return Expr(integers) * scales + offsets; }
};

absl::StatusOr<Rows> split_fused(Context& context, const Tensor& fused, int bits) {
  const DType dtype = parameter_dtype(bits);
  const auto tail = static_cast<int64_t>(2 * element_size(dtype));
  SCONCE_REQUIRE(fused.dtype() == DType::kUInt8 && fused.dim() >= 1 && fused.size(-1) >= tail,
                 "expected uint8 rows that end in a scale and an offset, but found ", fused);
  const int64_t width = fused.size(-1) - tail;
  Rows rows;
  SCONCE_ASSIGN_OR_RETURN(rows.integers, prim::narrow(context, fused, -1, 0, width));
  SCONCE_ASSIGN_OR_RETURN(rows.integers, unpack_bits(context, rows.integers, bits));
  SCONCE_ASSIGN_OR_RETURN(Tensor pairs, prim::narrow(context, fused, -1, width, tail));
  SCONCE_ASSIGN_OR_RETURN(pairs, prim::clone(context, pairs, MemoryFormat::kContiguous));
  Shape sizes = to_shape(fused.sizes());
  sizes.back() = 2;
  SCONCE_ASSIGN_OR_RETURN(
      pairs, prim::reinterpret(context, pairs, dtype, sizes, contiguous_strides(sizes), 0));
  SCONCE_ASSIGN_OR_RETURN(rows.scales, prim::narrow(context, pairs, -1, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(rows.offsets, prim::narrow(context, pairs, -1, 1, 1));
  return rows;
}

template <int kBits>
absl::StatusOr<Expr> unfuse(Context& context, const Tensor& fused) {
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, split_fused(context, fused, kBits));
  return rows.values().computed_in(DType::kFloat32);
}

absl::StatusOr<Tensor> fuse(Context& context, const Tensor& weight, int bits) {
  SCONCE_REQUIRE(
      is_floating(weight.dtype()) && weight.dim() >= 2 && weight.size(-1) * bits % kByte == 0,
      "expected floating rows that fill whole bytes, but found ", weight);
  const DType dtype = parameter_dtype(bits);
  const int highest = (1 << bits) - 1;
  const auto rounded = [&](const Expr& formula, DType to) {
    return prim::evaluate(context, formula.computed_in(DType::kFloat32).to(to));
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor min,
                          prim::reduce(context, prim::Reduce::kMin, weight, {-1}, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor max,
                          prim::reduce(context, prim::Reduce::kMax, weight, {-1}, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor offsets, prim::to_dtype(context, min, dtype));
  const Expr range = Expr(max) - offsets;
  SCONCE_ASSIGN_OR_RETURN(Tensor scales, rounded(range / highest, dtype));
  if (bits < kByte) {
    SCONCE_ASSIGN_OR_RETURN(scales, rounded(where(equal(Expr(scales), 0), 1, scales), dtype));
  }
  const Expr inverse = bits < kByte ? Expr(1) / scales : highest / (range + 1e-8);
  SCONCE_ASSIGN_OR_RETURN(
      Tensor integers,
      rounded(clamp(round((Expr(weight) - offsets) * inverse), 0, highest), DType::kUInt8));
  SCONCE_ASSIGN_OR_RETURN(integers, pack_bits(context, integers, bits));
  SCONCE_ASSIGN_OR_RETURN(Tensor pairs, prim::cat(context, {scales, offsets}, -1));
  SCONCE_ASSIGN_OR_RETURN(pairs, prim::contiguous(context, pairs));
  Shape sizes = to_shape(pairs.sizes());
  sizes.back() *= static_cast<int64_t>(element_size(dtype));
  SCONCE_ASSIGN_OR_RETURN(
      pairs, prim::reinterpret(context, pairs, DType::kUInt8, sizes, contiguous_strides(sizes), 0));
  return prim::cat(context, {integers, pairs}, -1);
}

absl::StatusOr<Tensor> fuse_bytes(Context& context, const Tensor& weight) {
  return fuse(context, weight, kByte);
}

template <int kBits>
absl::StatusOr<Tensor> fuse_fields(Context& context, const Tensor& weight, bool searches) {
  if (searches) {
    return unimplemented(
        "optimized_qparams is not supported; pack the table before saving the model");
  }
  return fuse(context, weight, kBits);
}

absl::Status check_table(const Tensor& weight) {
  SCONCE_ASSIGN_OR_RETURN(const Encoding* encoding, quantization_of(weight));
  SCONCE_REQUIRE(
      weight.dim() == 2 && encoding->axis == 0 && integer_dtype(weight.dtype()) == DType::kUInt8 &&
          weight.size(1) * bit_width(weight.dtype()) % kByte == 0,
      "the table must be a quint8 or quint4x2 matrix, quantized per row, whose rows fill "
      "whole bytes, but it is ",
      weight);
  return absl::OkStatus();
}

absl::StatusOr<Value> prepack(const AnyTensor& weight) {
  SCONCE_RETURN_IF_ERROR(check_table(weight));
  return make_builtin_object(
      SCONCE_PACKED_EMBEDDING,
      Value::tuple({1, ir::make_list(ir::TypeKind::kTensor, {Value(weight)}),
                    ir::make_list(ir::TypeKind::kFloat, {}),
                    ir::make_list(ir::TypeKind::kInt, {Value(bit_width(weight.dtype()))})}));
}

absl::StatusOr<Tensor> unpack(const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const auto state, state_of(object, SCONCE_PACKED_EMBEDDING));
  if (state.size() != 4 || state[1].items().size() != 1) {
    return data_loss("the packed parameters of a quantized embedding are damaged");
  }
  const Tensor& weight = state[1].items()[0].as_tensor();
  SCONCE_RETURN_IF_ERROR(check_table(weight));
  return weight;
}

absl::StatusOr<int64_t> bit_rate(const Value& object) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor weight, unpack(object));
  return bit_width(weight.dtype());
}

// The rows that `indices` name. `bits` counts only for a fused table.
absl::StatusOr<Rows> look_up(Context& context, const Value& table, int bits,
                             const Tensor& indices) {
  if (table.is_tensor()) {
    SCONCE_REQUIRE(Unbox<Tensor>::accepts(table) && table.as_tensor().dim() == 2,
                   "the table must be a uint8 matrix, not ", table);
    SCONCE_ASSIGN_OR_RETURN(const Tensor fused,
                            prim::index_select(context, table.as_tensor(), 0, indices));
    return split_fused(context, fused, bits);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor weight, unpack(table));
  bits = bit_width(weight.dtype());
  const int64_t width = weight.size(1) * bits / kByte;
  SCONCE_REQUIRE(bits == kByte || (weight.is_contiguous() && weight.storage_offset() == 0),
                 "the table must not be a view of another");
  SCONCE_ASSIGN_OR_RETURN(const Tensor bytes,
                          bits == kByte
                              ? integers_of(context, weight)
                              : prim::reinterpret(context, weight, DType::kUInt8,
                                                  {weight.size(0), width}, {width, 1}, 0));
  Rows rows;
  SCONCE_ASSIGN_OR_RETURN(rows.integers, prim::index_select(context, bytes, 0, indices));
  SCONCE_ASSIGN_OR_RETURN(rows.integers, unpack_bits(context, rows.integers, bits));
  const Tensor* part = encoding_of(weight)->parts.data();
  for (Tensor* column : {&rows.scales, &rows.offsets}) {
    SCONCE_ASSIGN_OR_RETURN(*column, prim::index_select(context, *part++, 0, indices));
    SCONCE_ASSIGN_OR_RETURN(*column, prim::unsqueeze(context, *column, -1));
  }
  // Both are rounded as a fused table would hold them.
  const DType dtype = parameter_dtype(bits);
  SCONCE_ASSIGN_OR_RETURN(rows.offsets,
                          prim::evaluate(context, (-Expr(rows.offsets) * rows.scales).to(dtype)));
  SCONCE_ASSIGN_OR_RETURN(rows.scales, prim::to_dtype(context, rows.scales, dtype));
  return rows;
}

absl::StatusOr<Expr> embedding(Context& context, const Value& table, const Tensor& indices) {
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, look_up(context, table, kByte, indices));
  return rows.values().computed_in(DType::kFloat32);
}

// For each of `count` terms, its bag. Bag 0 takes what comes before the first of `starts`.
absl::StatusOr<Tensor> number_bags(Context& context, const Tensor& starts, bool omits_last,
                                   int64_t count, const Tensor& beside) {
  SCONCE_REQUIRE(
      starts.dim() == 1 && is_integer(starts.dtype()) && (!omits_last || starts.numel() > 0),
      "the offsets must be a vector of integers, but they are ", starts);
  SCONCE_ASSIGN_OR_RETURN(const Tensor boundaries, prim::move_beside(context, starts, beside));
  return count_boundaries(context, boundaries, count);
}

struct Bags {
  Tensor indices;
  Tensor offsets;  // This and the next two are optional.
  Tensor weights;
  Tensor mapping;  // For a pruned table: each index's row, or -1.
  bool has_last_offset;
};

// The row of each index, times its weight.
absl::StatusOr<Tensor> weighted_rows(Context& context, const Value& table, int bits, Bags bags) {
  Expr factor = 1;
  Tensor rows_of_indices;
  if (bags.mapping.defined() && bags.mapping.numel() > 1) {
    SCONCE_ASSIGN_OR_RETURN(rows_of_indices,
                            prim::index_select(context, bags.mapping, 0, bags.indices));
    SCONCE_ASSIGN_OR_RETURN(bags.indices,
                            prim::evaluate(context, prim::maximum(rows_of_indices, 0)));
  }
  SCONCE_ASSIGN_OR_RETURN(const Rows rows, look_up(context, table, bits, bags.indices));
  const auto as_column = [&](const Tensor& x) -> absl::StatusOr<Tensor> {
    SCONCE_ASSIGN_OR_RETURN(const Tensor moved, prim::move_beside(context, x, rows.scales));
    return prim::reshape(context, moved, rows.scales.sizes());
  };
  if (bags.weights.defined()) {
    SCONCE_ASSIGN_OR_RETURN(factor, as_column(bags.weights));
  }
  if (rows_of_indices.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor column, as_column(rows_of_indices));
    factor = where(Expr(column) < 0, 0, factor);
  }
  return prim::evaluate(context, (rows.values() * factor).computed_in(DType::kFloat32));
}

// The sums of the bags, after that of what comes before them.
absl::StatusOr<Tensor> sum_bags(Context& context, const Value& table, int bits, const Bags& bags) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor whole,
                          table.is_tensor() ? table.as_tensor() : unpack(table));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor groups,
      number_bags(context, bags.offsets, bags.has_last_offset, bags.indices.numel(), whole));
  const int64_t count = bags.offsets.numel() + 1;
  if (whole.dtype() == DType::kQUInt8 && !table.is_tensor() && !bags.mapping.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor bytes, integers_of(context, whole));
    const RowTable rows = {bytes, encoding_of(whole)->parts[0], encoding_of(whole)->parts[1]};
    const Terms terms = {groups, bags.indices, bags.weights};
    if (can_sum_rows_in_place(rows, terms)) {
      SCONCE_ASSIGN_OR_RETURN(SummedRows summed, sum_rows_in_place(context, rows, terms, count));
      return std::move(summed.sums);
    }
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, weighted_rows(context, table, bits, bags));
  SCONCE_ASSIGN_OR_RETURN(Tensor sums, prim::full(context, {count, values.size(1)}, 0,
                                                  values.dtype(), values.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, sums, 0, groups, values));
  return sums;
}

absl::StatusOr<Tensor> run_bags(Context& context, const Value& table, int bits, const Bags& bags) {
  SCONCE_REQUIRE(
      bags.indices.dim() == (bags.offsets.defined() ? 1 : 2),
      "it takes a vector of indices with offsets, or a matrix without, but the indices are ",
      bags.indices);
  if (!bags.offsets.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor values, weighted_rows(context, table, bits, bags));
    return prim::reduce(context, prim::Reduce::kSum, values, {1});
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor sums, sum_bags(context, table, bits, bags));
  return prim::narrow(context, sums, 0, 1, bags.offsets.numel() - (bags.has_last_offset ? 1 : 0));
}

// As in PyTorch, a bag is the sum whatever `mode` says.
template <int kBits>
absl::StatusOr<Tensor> embedding_bag(Context& context, const Value& table, const Tensor& indices,
                                     OptionalTensor offsets, bool scales_gradient, int64_t mode,
                                     bool is_pruned, OptionalTensor weights, OptionalTensor mapping,
                                     bool has_last_offset) {
  return run_bags(context, table, kBits,
                  {indices, offsets.value_or(Tensor()), weights.value_or(Tensor()),
                   is_pruned ? mapping.value_or(Tensor()) : Tensor(), has_last_offset});
}

#define SCONCE_BAGS                                                                            \
  " weight, Tensor indices, Tensor? offsets=None, bool scale_grad_by_freq=False, int mode=0, " \
  "bool pruned_weights=False, Tensor? per_sample_weights=None, "                               \
  "Tensor? compressed_indices_mapping=None, bool include_last_offset=False) -> Tensor"
#define SCONCE_FUSE \
  "(Tensor weight, bool optimized_qparams=False, int nbins=200, float ratio=0.16) -> Tensor"

constexpr OpDef kOps[] = {
    define_op<prepack>(
        "quantized::embedding_bag_prepack(Tensor weight) -> " SCONCE_PACKED_EMBEDDING),
    define_op<unpack>("quantized::embedding_bag_unpack(" SCONCE_PACKED_EMBEDDING
                      " W_prepack) -> Tensor"),
    define_op<unpack>("classes::unpack.embedding(" SCONCE_PACKED_EMBEDDING " self) -> Tensor"),
    define_op<bit_rate>("classes::bit_rate(" SCONCE_PACKED_EMBEDDING " self) -> int"),
    define_op<embedding>("quantized::embedding_byte(" SCONCE_PACKED_EMBEDDING
                         " weight, Tensor indices, bool pruned_weights=False) -> Tensor"),
    define_alias("quantized::embedding_4bit", "quantized::embedding_byte"),
    define_op<embedding_bag<kByte>>(
        "quantized::embedding_bag_byte(" SCONCE_PACKED_EMBEDDING SCONCE_BAGS),
    define_alias("quantized::embedding_bag_4bit", "quantized::embedding_bag_byte"),

    define_op<fuse_bytes>("quantized::embedding_bag_byte_prepack(Tensor weight) -> Tensor"),
    define_op<fuse_fields<4>>("quantized::embedding_bag_4bit_prepack" SCONCE_FUSE),
    define_op<fuse_fields<2>>("quantized::embedding_bag_2bit_prepack" SCONCE_FUSE),
    define_op<unfuse<kByte>>("quantized::embedding_bag_byte_unpack(Tensor weight) -> Tensor"),
    define_op<unfuse<4>>("quantized::embedding_bag_4bit_unpack(Tensor weight) -> Tensor"),
    define_op<unfuse<2>>("quantized::embedding_bag_2bit_unpack(Tensor weight) -> Tensor"),
    define_op<embedding_bag<kByte>>(
        "quantized::embedding_bag_byte_rowwise_offsets(Tensor" SCONCE_BAGS),
    define_op<embedding_bag<4>>("quantized::embedding_bag_4bit_rowwise_offsets(Tensor" SCONCE_BAGS),
    define_op<embedding_bag<2>>("quantized::embedding_bag_2bit_rowwise_offsets(Tensor" SCONCE_BAGS),
};

}  // namespace

OpDefs quantized_embedding_ops() { return kOps; }

}  // namespace sconce::ops
