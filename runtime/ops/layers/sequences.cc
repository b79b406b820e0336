#include "sconce/runtime/ops/layers/sequences.h"

#include <algorithm>
#include <utility>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {
namespace {

// Lengths and batch sizes alike are positive and never rise.
absl::StatusOr<std::vector<int64_t>> read_falling(Context& context, const Tensor& counts,
                                                  std::string_view name) {
  SCONCE_REQUIRE(counts.dim() == 1 && counts.numel() > 0 && is_integer(counts.dtype()), "the ",
                 name, " must be a vector of at least one integer, but they are ", counts);
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::read(context, counts, DType::kInt64));
  const std::vector<int64_t> values(host.data<int64_t>(), host.data<int64_t>() + host.numel());
  SCONCE_REQUIRE(std::is_sorted(values.rbegin(), values.rend()), "the ", name,
                 " must be sorted in decreasing order; pack with enforce_sorted=False");
  SCONCE_REQUIRE(values.back() > 0, "the ", name, " must be greater than 0, but one is ",
                 values.back());
  return values;
}

// Entry i counts the values above i, which turns lengths into batch sizes and back.
absl::StatusOr<Tensor> conjugate_counts(const std::vector<int64_t>& counts) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, Tensor::empty({counts[0]}, DType::kInt64));
  int64_t above = std::ssize(counts);
  for (int64_t i = 0; i < counts[0]; ++i) {
    while (counts[above - 1] <= i) --above;
    result.data<int64_t>()[i] = above;
  }
  return result;
}

Shape with_leading(Ints leading, Ints rest) {
  Shape sizes = to_shape(leading);
  sizes.insert(sizes.end(), rest.begin(), rest.end());
  return sizes;
}

// The stretch's part of a [steps, batch, ...] tensor.
absl::StatusOr<Tensor> block_of(Context& context, const Tensor& padded, const Stretch& stretch) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor steps,
                          prim::narrow(context, padded, 0, stretch.first_step, stretch.steps));
  return prim::narrow(context, steps, 1, 0, stretch.batch);
}

absl::StatusOr<std::pair<Tensor, Tensor>> pack_padded(Context& context, const Tensor& x,
                                                      const Tensor& lengths, bool batch_first) {
  SCONCE_REQUIRE(x.dim() >= 2 && x.numel() > 0,
                 "expected a batch of sequences that is not empty, but the input is ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor padded, prim::transpose(context, x, 0, batch_first ? 1 : 0));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<int64_t> counts,
                          read_falling(context, lengths, "lengths"));
  SCONCE_REQUIRE(lengths.numel() == padded.size(1) && counts[0] <= padded.size(0), "the input has ",
                 padded.size(1), " sequences of ", padded.size(0), " steps, but there are ",
                 lengths.numel(), " lengths of up to ", counts[0]);
  int64_t rows = 0;
  for (const int64_t length : counts) rows += length;
  SCONCE_ASSIGN_OR_RETURN(Tensor batch_sizes, conjugate_counts(counts));
  SCONCE_ASSIGN_OR_RETURN(
      Tensor data,
      prim::empty(context, with_leading({rows}, x.sizes().subspan(2)), x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(const auto stretches, read_stretches(context, data, batch_sizes));
  for (const Stretch& stretch : stretches) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor from, block_of(context, padded, stretch));
    SCONCE_ASSIGN_OR_RETURN(const Tensor to, rows_of(context, data, stretch));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, to, from));
  }
  return std::pair(std::move(data), std::move(batch_sizes));
}

absl::StatusOr<std::pair<Tensor, Tensor>> pad_packed(Context& context, const Tensor& data,
                                                     const Tensor& batch_sizes, bool batch_first,
                                                     Scalar padding, int64_t total_length) {
  SCONCE_ASSIGN_OR_RETURN(const auto stretches, read_stretches(context, data, batch_sizes));
  const int64_t steps = total_length > 0 ? total_length : batch_sizes.numel();
  SCONCE_REQUIRE(steps >= batch_sizes.numel(), "total_length is ", total_length,
                 ", but the longest sequence has ", batch_sizes.numel(), " steps");
  const Shape sizes = with_leading({steps, stretches[0].batch}, data.sizes().subspan(1));
  SCONCE_ASSIGN_OR_RETURN(Tensor padded,
                          prim::full(context, sizes, padding, data.dtype(), data.device()));
  SCONCE_ASSIGN_OR_RETURN(Tensor lengths, Tensor::empty({stretches[0].batch}, DType::kInt64));
  for (const Stretch& stretch : stretches) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor from, rows_of(context, data, stretch));
    SCONCE_ASSIGN_OR_RETURN(const Tensor to, block_of(context, padded, stretch));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, to, from));
    std::fill_n(lengths.data<int64_t>(), stretch.batch, stretch.first_step + stretch.steps);
  }
  SCONCE_ASSIGN_OR_RETURN(padded, prim::transpose(context, padded, 0, batch_first ? 1 : 0));
  return std::pair(std::move(padded), std::move(lengths));
}

absl::StatusOr<Tensor> pad_sequence(Context& context, Tensors sequences, bool batch_first,
                                    double padding, std::string_view side) {
  SCONCE_REQUIRE(!sequences.empty(), "there are no sequences to pad");
  SCONCE_REQUIRE(side == "left" || side == "right",
                 "padding_side must be \"left\" or \"right\", not \"", side, "\"");
  int64_t steps = 0;
  for (const Tensor& sequence : sequences) {
    SCONCE_REQUIRE(sequence.dim() > 0, "a sequence needs a dimension, but one is ", sequence);
    steps = std::max(steps, sequence.size(0));
  }
  const Tensor& first = sequences[0];
  Shape sizes = with_leading({steps, std::ssize(sequences)}, first.sizes().subspan(1));
  if (batch_first) std::swap(sizes[0], sizes[1]);
  SCONCE_ASSIGN_OR_RETURN(Tensor padded,
                          prim::full(context, sizes, padding, first.dtype(), first.device()));
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    const int64_t length = sequences[i].size(0);
    SCONCE_ASSIGN_OR_RETURN(Tensor to, prim::select(context, padded, batch_first ? 0 : 1, i));
    SCONCE_ASSIGN_OR_RETURN(
        to, prim::narrow(context, to, 0, side == "left" ? steps - length : 0, length));
    SCONCE_RETURN_IF_ERROR(prim::copy(context, to, sequences[i]));
  }
  return padded;
}

constexpr OpDef kOps[] = {
    define_op<pack_padded>("aten::_pack_padded_sequence(Tensor input, Tensor lengths, "
                           "bool batch_first) -> (Tensor, Tensor)"),
    define_op<pad_packed>(
        "aten::_pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, "
        "Scalar padding_value, int total_length) -> (Tensor, Tensor)"),
    define_op<pad_sequence>("aten::pad_sequence(Tensor[] sequences, bool batch_first=False, "
                            "float padding_value=0., str padding_side=\"right\") -> Tensor"),
};

}  // namespace

absl::StatusOr<std::vector<Stretch>> read_stretches(Context& context, const Tensor& data,
                                                    const Tensor& batch_sizes) {
  SCONCE_ASSIGN_OR_RETURN(const std::vector<int64_t> counts,
                          read_falling(context, batch_sizes, "batch sizes"));
  std::vector<Stretch> stretches;
  int64_t row = 0;
  for (int64_t step = 0; step < std::ssize(counts); ++step) {
    SCONCE_REQUIRE(data.dim() > 0 && counts[step] <= data.size(0) - row,
                   "the batch sizes count more rows than there are in ", data);
    if (step == 0 || counts[step] != counts[step - 1]) {
      stretches.push_back({step, 0, counts[step], row});
    }
    ++stretches.back().steps;
    row += counts[step];
  }
  SCONCE_REQUIRE(row == data.size(0), "the batch sizes count only ", row, " rows of ", data);
  return stretches;
}

absl::StatusOr<Tensor> rows_of(Context& context, const Tensor& data, const Stretch& stretch) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::narrow(context, data, 0, stretch.first_row,
                                                          stretch.steps * stretch.batch));
  return prim::view(context, rows,
                    with_leading({stretch.steps, stretch.batch}, data.sizes().subspan(1)));
}

OpDefs packed_sequence_ops() { return kOps; }

}  // namespace sconce::ops
