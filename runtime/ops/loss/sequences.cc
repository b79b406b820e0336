// Connectionist temporal classification. A target of n labels has 2n + 1 states, a blank before,
// between and after them, and the loss is minus the log of the probability of all paths through
// them.
#include <algorithm>
#include <limits>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/loss/tables.h"

namespace sconce::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
// A path enters a state from one of the two before it, so two that none reaches go first.
constexpr int64_t kLead = 2;

using TensorPair = std::array<Tensor, 2>;

struct Lengths {
  Tensor frames;  // Both are int64 [batch] on the scores' device.
  Tensor labels;
  Tensor first_labels;  // Where each target starts in the flattened targets.
  int64_t most_labels = 0;
};

// `lengths` is a list or a tensor on any device.
absl::StatusOr<Shape> read_lengths(Context& context, const Value& lengths, int64_t batch) {
  Shape numbers = Unbox<Shape>::get(lengths);
  if (lengths.is_tensor()) {
    SCONCE_REQUIRE(is_integer(lengths.as_tensor().dtype()), "lengths must be integers");
    SCONCE_ASSIGN_OR_RETURN(const Tensor host,
                            prim::read(context, lengths.as_tensor(), DType::kInt64));
    numbers.assign(host.data<int64_t>(), host.data<int64_t>() + host.numel());
  }
  SCONCE_REQUIRE(numbers.size() == batch, "there are ", numbers.size(), " lengths for a batch of ",
                 batch);
  return numbers;
}

absl::StatusOr<Tensor> vector_beside(Context& context, Ints numbers, const Tensor& x) {
  const auto count = static_cast<int64_t>(numbers.size());
  SCONCE_ASSIGN_OR_RETURN(const Tensor host,
                          Tensor::copy_of(numbers.data(), count, {count}, DType::kInt64));
  return prim::move_beside(context, host, x);
}

absl::StatusOr<Lengths> check_lengths(Context& context, const Tensor& x, const Tensor& targets,
                                      const Value& input_lengths, const Value& target_lengths) {
  const int64_t batch = x.size(1);
  SCONCE_ASSIGN_OR_RETURN(const Shape frames, read_lengths(context, input_lengths, batch));
  SCONCE_ASSIGN_OR_RETURN(const Shape labels, read_lengths(context, target_lengths, batch));
  const bool is_joined = targets.dim() == 1;
  SCONCE_REQUIRE(is_integer(targets.dtype()) &&
                     (is_joined || (targets.dim() == 2 && targets.size(0) == batch)),
                 "the targets must be integers, in one row each or all joined, not ", targets);
  Lengths lengths;
  Shape firsts;
  for (int64_t b = 0, first = 0; b < batch; ++b) {
    SCONCE_REQUIRE(frames[b] >= 0 && frames[b] <= x.size(0), "input length ", frames[b],
                   " is not from 0 to ", x.size(0));
    const int64_t room = targets.size(-1) - (is_joined ? first : 0);
    SCONCE_REQUIRE(labels[b] >= 0 && labels[b] <= room, "target length ", labels[b],
                   " is not from 0 to ", room);
    firsts.push_back(first);
    first += is_joined ? labels[b] : room;
    lengths.most_labels = std::max(lengths.most_labels, labels[b]);
  }
  SCONCE_ASSIGN_OR_RETURN(lengths.frames, vector_beside(context, frames, x));
  SCONCE_ASSIGN_OR_RETURN(lengths.labels, vector_beside(context, labels, x));
  SCONCE_ASSIGN_OR_RETURN(lengths.first_labels, vector_beside(context, firsts, x));
  return lengths;
}

// The class of each state, as [kLead + states, batch]. States past a target's end are blanks.
absl::StatusOr<Tensor> state_classes(Context& context, const Tensor& targets,
                                     const Lengths& lengths, int64_t blank) {
  SCONCE_ASSIGN_OR_RETURN(Tensor table, prim::move_beside(context, targets, lengths.labels));
  SCONCE_ASSIGN_OR_RETURN(table, prim::to_dtype(context, table, DType::kInt64));
  SCONCE_ASSIGN_OR_RETURN(table, prim::reshape(context, table, {table.numel()}));
  SCONCE_ASSIGN_OR_RETURN(table,
                          prim::pad(context, table, {0, 1}, prim::PadMode::kConstant, blank));
  SCONCE_ASSIGN_OR_RETURN(Tensor states,
                          prim::sequence(context, kLead + 2 * lengths.most_labels + 1, -kLead, 1,
                                         DType::kInt64, table.device()));
  SCONCE_ASSIGN_OR_RETURN(states, prim::unsqueeze(context, states, 1));
  const Expr label = Expr(states) >> 1;
  const Expr is_label =
      logical_and(Expr(states) & 1, logical_and(label >= 0, label < lengths.labels));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor places,
      prim::evaluate(context, where(is_label, lengths.first_labels + label, targets.numel())));
  return prim::index_select(context, table, 0, places);
}

Expr log_sum_exp(const Expr& a, const Expr& b, const Expr& c) {
  const Expr most = maximum(maximum(a, b), c);
  return where(isinf(most), most, log(exp(a - most) + exp(b - most) + exp(c - most)) + most);
}

// The log-probability of being in each state after each number of frames, as
// [1 + frames, kLead + states, batch].
absl::StatusOr<Tensor> walk_states(Context& context, const Tensor& x, const Tensor& classes) {
  const int64_t states = classes.size(0) - kLead;
  SCONCE_ASSIGN_OR_RETURN(const Tensor own, prim::narrow(context, classes, 0, kLead, states));
  SCONCE_ASSIGN_OR_RETURN(Tensor may_skip, prim::narrow(context, classes, 0, 0, states));
  SCONCE_ASSIGN_OR_RETURN(may_skip, prim::evaluate(context, prim::not_equal(own, may_skip)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor index,
                          prim::expand(context, own, {x.size(0), states, x.size(1)}));
  SCONCE_ASSIGN_OR_RETURN(Tensor emissions, prim::transpose(context, x, 1, 2));
  SCONCE_ASSIGN_OR_RETURN(emissions, prim::gather(context, emissions, 1, index));

  SCONCE_ASSIGN_OR_RETURN(
      Tensor paths, prim::full(context, {1 + x.size(0), classes.size(0), x.size(1)}, kImpossible,
                               x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(Tensor before, prim::select(context, paths, 0, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor start, prim::select(context, before, 0, kLead));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, start, 0));
  for (int64_t t = 0; t < x.size(0); ++t) {
    Tensor from[kLead + 1];
    for (int64_t back = 0; back <= kLead; ++back) {
      SCONCE_ASSIGN_OR_RETURN(from[back], prim::narrow(context, before, 0, kLead - back, states));
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor emitted, prim::select(context, emissions, 0, t));
    SCONCE_ASSIGN_OR_RETURN(before, prim::select(context, paths, 0, t + 1));
    SCONCE_ASSIGN_OR_RETURN(const Tensor now, prim::narrow(context, before, 0, kLead, states));
    const Expr arriving =
        log_sum_exp(from[0], from[1], prim::where(may_skip, from[2], kImpossible));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, arriving + emitted, now));
  }
  return paths;
}

// A path ends in the last label or the blank after it.
absl::StatusOr<Tensor> losses_at_ends(Context& context, const Tensor& paths,
                                      const Lengths& lengths) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor samples, prim::sequence(context, paths.size(2), 0, 1,
                                                               DType::kInt64, paths.device()));
  TensorPair ends;
  for (const int back : {0, 1}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor state,
                            prim::evaluate(context, Expr(lengths.labels) * 2 + (kLead - back)));
    SCONCE_ASSIGN_OR_RETURN(ends[back],
                            prim::index(context, paths, {lengths.frames, state, samples}));
  }
  return prim::evaluate(context, -log_sum_exp(ends[0], ends[1], kImpossible));
}

struct Alignment {
  Lengths lengths;
  Tensor paths;
  Tensor losses;
};

absl::StatusOr<Alignment> align(Context& context, const Tensor& x, const Tensor& targets,
                                const Value& input_lengths, const Value& target_lengths,
                                int64_t blank) {
  SCONCE_REQUIRE(x.dim() == 3 && x.numel() > 0 && is_floating(x.dtype()),
                 "log_probs must be floating, [frames, batch, classes] and not empty, but it is ",
                 x);
  SCONCE_REQUIRE(blank >= 0 && blank < x.size(2), "blank must be one of the ", x.size(2),
                 " classes, not ", blank);
  Alignment result;
  SCONCE_ASSIGN_OR_RETURN(result.lengths,
                          check_lengths(context, x, targets, input_lengths, target_lengths));
  SCONCE_ASSIGN_OR_RETURN(const Tensor classes,
                          state_classes(context, targets, result.lengths, blank));
  SCONCE_ASSIGN_OR_RETURN(result.paths, walk_states(context, x, classes));
  SCONCE_ASSIGN_OR_RETURN(result.losses, losses_at_ends(context, result.paths, result.lengths));
  return result;
}

absl::StatusOr<Tensor> ctc_loss(Context& context, const Tensor& log_probs, const Tensor& targets,
                                const Value& input_lengths, const Value& target_lengths,
                                int64_t blank, int64_t reduction, bool zero_infinity) {
  const bool has_batch = log_probs.dim() != 2;
  SCONCE_ASSIGN_OR_RETURN(const Tensor x,
                          has_batch ? log_probs : prim::unsqueeze(context, log_probs, 1));
  SCONCE_ASSIGN_OR_RETURN(const Alignment aligned,
                          align(context, x, targets, input_lengths, target_lengths, blank));
  Expr losses = aligned.losses;
  if (zero_infinity) losses = where(equal(losses, -kImpossible), 0, losses);
  if (reduction == kMeanLoss) losses = losses / prim::maximum(aligned.lengths.labels, 1);
  return reduce_losses(context, losses,
                       !has_batch && reduction == kEachLoss ? kTotalLoss : reduction);
}

// The second result is [batch, frames, states].
absl::StatusOr<TensorPair> losses_and_paths(Context& context, const Tensor& x,
                                            const Tensor& targets, const Value& input_lengths,
                                            const Value& target_lengths, int64_t blank) {
  SCONCE_ASSIGN_OR_RETURN(const Alignment aligned,
                          align(context, x, targets, input_lengths, target_lengths, blank));
  SCONCE_ASSIGN_OR_RETURN(Tensor paths, prim::permute(context, aligned.paths, {2, 0, 1}));
  SCONCE_ASSIGN_OR_RETURN(paths, prim::pad(context, paths, {-kLead, 0, -1, 0}));
  return TensorPair{aligned.losses, std::move(paths)};
}

constexpr OpDef kOps[] = {
    define_op<ctc_loss>(
        "aten::ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] "
        "target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor"),
    define_op<ctc_loss>(
        "aten::ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
        "target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor"),
    define_op<losses_and_paths>(
        "aten::_ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] "
        "target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)"),
    define_op<losses_and_paths>(
        "aten::_ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
        "target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)"),
};

}  // namespace

OpDefs sequence_loss_ops() { return kOps; }

}  // namespace sconce::ops
