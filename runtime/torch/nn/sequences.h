// torch::nn::utils::rnn: batches of sequences that differ in length.
#ifndef SCONCE_RUNTIME_TORCH_NN_SEQUENCES_H_
#define SCONCE_RUNTIME_TORCH_NN_SEQUENCES_H_

#include "sconce/runtime/torch/functions.h"

namespace torch::nn::utils::rnn {

inline Tensor pad_sequence(TensorList sequences, bool batch_first = false, double filler = 0) {
  return at::pad_sequence(sequences, batch_first, filler);
}

// The indices are undefined where the sequences came sorted.
class SCONCE_TORCH_TAG PackedSequence {
 public:
  PackedSequence(Tensor data, Tensor batch_sizes, Tensor sorted_indices = {},
                 Tensor unsorted_indices = {})
      : data_(std::move(data)),
        batch_sizes_(std::move(batch_sizes)),
        sorted_indices_(std::move(sorted_indices)),
        unsorted_indices_(std::move(unsorted_indices)) {
    if (sorted_indices_.defined() && !unsorted_indices_.defined())
      unsorted_indices_ = sorted_indices_.argsort();
  }

  const Tensor& data() const { return data_; }
  const Tensor& batch_sizes() const { return batch_sizes_; }
  const Tensor& sorted_indices() const { return sorted_indices_; }
  const Tensor& unsorted_indices() const { return unsorted_indices_; }

 private:
  Tensor data_;
  Tensor batch_sizes_;
  Tensor sorted_indices_;
  Tensor unsorted_indices_;
};

inline PackedSequence pack_padded_sequence(Tensor padded, Tensor lengths, bool batch_first = false,
                                           bool enforce_sorted = true) {
  lengths = lengths.to(kLong);
  Tensor order;
  if (!enforce_sorted) {
    std::tie(lengths, order) = lengths.sort(-1, /*descending=*/true);
    order = order.to(padded.device());
    padded = padded.index_select(batch_first ? 0 : 1, order);
  }
  const auto [data, batch_sizes] =
      bridge::call<TwoTensors>("aten::_pack_padded_sequence", {padded, lengths, batch_first});
  return {data, batch_sizes, order};
}

// Gives the sequences and their lengths.
inline TwoTensors pad_packed_sequence(const PackedSequence& packed, bool batch_first = false,
                                      double filler = 0, optional<int64_t> total_length = {}) {
  const auto [padded, lengths] = bridge::call<TwoTensors>(
      "aten::_pad_packed_sequence", {packed.data(), packed.batch_sizes(), batch_first, filler,
                                     total_length.value_or(packed.batch_sizes().size(0))});
  const Tensor& order = packed.unsorted_indices();
  if (!order.defined()) return {padded, lengths};
  return {padded.index_select(batch_first ? 0 : 1, order), lengths.index_select(0, order.cpu())};
}

}  // namespace torch::nn::utils::rnn

#endif  // SCONCE_RUNTIME_TORCH_NN_SEQUENCES_H_
