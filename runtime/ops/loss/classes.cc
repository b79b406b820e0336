// Losses on scores that are [classes] or [batch, classes, ...].
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/loss/tables.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"

namespace sconce::ops {
namespace {

using TensorPair = std::array<Tensor, 2>;

int64_t class_dim(const Tensor& scores) { return scores.dim() > 1 ? 1 : 0; }

// The weight of each class, or 1, shaped to broadcast with `scores`.
absl::StatusOr<Expr> class_weights(Context& context, const Tensor& scores, OptionalTensor weight) {
  SCONCE_REQUIRE(scores.dim() > 0 && is_floating(scores.dtype()),
                 "the scores must be floating with at least one dimension, not ", scores);
  if (!weight) return Expr(1);
  Shape sizes(scores.dim() - class_dim(scores), 1);
  sizes[0] = scores.size(class_dim(scores));
  SCONCE_REQUIRE(
      weight->dim() <= 1 && weight->numel() == sizes[0] && weight->dtype() == scores.dtype(),
      "weight must be one ", scores.dtype(), " for each of ", sizes[0], " classes, not ", *weight);
  SCONCE_ASSIGN_OR_RETURN(const Tensor weights, prim::reshape(context, *weight, sizes));
  return Expr(weights);
}

// The score and the weight of each target's class.
absl::StatusOr<TensorPair> look_up(Context& context, const Tensor& scores, const Tensor& classes,
                                   OptionalTensor weight) {
  const int64_t dim = class_dim(scores);
  SCONCE_ASSIGN_OR_RETURN(Tensor chosen, prim::unsqueeze(context, classes, dim));
  SCONCE_ASSIGN_OR_RETURN(chosen, prim::gather(context, scores, dim, chosen));
  SCONCE_ASSIGN_OR_RETURN(chosen, prim::select(context, chosen, dim, 0));
  SCONCE_ASSIGN_OR_RETURN(Tensor weights,
                          weight ? prim::reshape(context, *weight, {weight->numel()})
                                 : prim::full(context, {}, 1, scores.dtype(), scores.device()));
  if (weight) {
    SCONCE_ASSIGN_OR_RETURN(weights, prim::index_select(context, weights, 0, classes));
  }
  return TensorPair{std::move(chosen), std::move(weights)};
}

// One class for each place of `scores`, in int64.
absl::StatusOr<Tensor> target_classes(Context& context, const Tensor& scores,
                                      const Tensor& target) {
  Shape sizes = to_shape(scores.sizes());
  sizes.erase(sizes.begin() + class_dim(scores));
  const bool fits =
      sizes.empty() ? target.dim() <= 1 && target.numel() == 1 : target.sizes() == Ints(sizes);
  SCONCE_REQUIRE(fits && is_integer(target.dtype()), "for scores of shape ", scores.sizes(),
                 " the target must be class numbers of shape ", sizes, ", not ", target);
  SCONCE_ASSIGN_OR_RETURN(const Tensor classes, prim::to_dtype(context, target, DType::kInt64));
  return prim::reshape(context, classes, sizes);
}

struct Likelihood {
  OptionalTensor weight;
  int64_t reduction;
  int64_t ignore_index;
  double smoothing = 0;
};

// The loss, and the total weight of the targets that count.
absl::StatusOr<TensorPair> negative_likelihood(Context& context, const Tensor& log_probabilities,
                                               const Tensor& target, const Likelihood& how) {
  const Tensor& x = log_probabilities;
  SCONCE_ASSIGN_OR_RETURN(const Expr by_class, class_weights(context, x, how.weight));
  SCONCE_ASSIGN_OR_RETURN(Tensor classes, target_classes(context, x, target));
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts,
                          prim::evaluate(context, prim::not_equal(classes, how.ignore_index)));
  SCONCE_ASSIGN_OR_RETURN(classes, prim::evaluate(context, prim::where(counts, classes, 0)));
  SCONCE_ASSIGN_OR_RETURN(const TensorPair found, look_up(context, x, classes, how.weight));
  const auto& [chosen, weights] = found;
  Expr losses = -Expr(chosen) * weights;
  if (how.smoothing > 0) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor all, sum_of(context, x * by_class, {class_dim(x)}));
    losses = losses * (1 - how.smoothing) - Expr(all) * how.smoothing / x.size(class_dim(x));
  }
  const bool averages = how.reduction == kMeanLoss;
  SCONCE_ASSIGN_OR_RETURN(Tensor loss, reduce_losses(context, where(counts, losses, 0),
                                                     averages ? kTotalLoss : how.reduction));
  const bool reports_weight = how.reduction != kEachLoss || x.dim() == 1;
  SCONCE_ASSIGN_OR_RETURN(Tensor total, reports_weight
                                            ? sum_of(context, prim::where(counts, weights, 0))
                                            : prim::full(context, {}, 0, x.dtype(), x.device()));
  if (averages) {
    SCONCE_ASSIGN_OR_RETURN(loss, prim::evaluate(context, Expr(loss) / total));
  }
  return TensorPair{std::move(loss), std::move(total)};
}

absl::StatusOr<Tensor> loss_alone(absl::StatusOr<TensorPair> results) {
  if (!results.ok()) return results.status();
  return std::move(results->front());
}

absl::StatusOr<TensorPair> nll_loss_forward(Context& context, const Tensor& x, const Tensor& target,
                                            OptionalTensor weight, int64_t reduction,
                                            int64_t ignore_index) {
  return negative_likelihood(context, x, target, {weight, reduction, ignore_index});
}

absl::StatusOr<Tensor> nll_loss(Context& context, const Tensor& x, const Tensor& target,
                                OptionalTensor weight, int64_t reduction, int64_t ignore_index) {
  return loss_alone(nll_loss_forward(context, x, target, weight, reduction, ignore_index));
}

// A target of the scores' own shape holds probabilities instead of class numbers.
absl::StatusOr<Tensor> cross_entropy(Context& context, const Tensor& scores, const Tensor& target,
                                     OptionalTensor weight, int64_t reduction, int64_t ignore_index,
                                     double smoothing) {
  SCONCE_REQUIRE(smoothing <= 1, "label_smoothing must be from 0 to 1, but it is ", smoothing);
  const int64_t dim = class_dim(scores);
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::softmax(context, scores, dim, prim::Softmax::kLog));
  if (target.sizes() != x.sizes()) {
    return loss_alone(
        negative_likelihood(context, x, target, {weight, reduction, ignore_index, smoothing}));
  }
  SCONCE_REQUIRE(is_floating(target.dtype()) && ignore_index < 0,
                 "a target of probabilities must be floating, and takes no ignore_index");
  SCONCE_ASSIGN_OR_RETURN(const Expr by_class, class_weights(context, x, weight));
  Expr shares = target;
  if (smoothing > 0) shares = shares * (1 - smoothing) + Expr(smoothing) / x.size(dim);
  SCONCE_ASSIGN_OR_RETURN(const Tensor likelihoods, sum_of(context, x * shares * by_class, {dim}));
  return reduce_losses(context, -Expr(likelihoods), reduction);
}

absl::StatusOr<Tensor> as_rows(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() <= 2 && (x.dim() == 0 || x.size(-1) > 0),
                 "it needs [classes] or [batch, classes], not the shape ", x.sizes());
  return prim::reshape(context, x, {x.dim() == 2 ? x.size(0) : 1, x.dim() > 0 ? x.size(-1) : 1});
}

absl::StatusOr<Tensor> multi_margin_loss(Context& context, const Tensor& scores,
                                         const Tensor& target, double p, double margin,
                                         OptionalTensor weight, int64_t reduction) {
  SCONCE_REQUIRE(p == 1 || p == 2, "p must be 1 or 2, not ", p);
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, as_rows(context, scores));
  SCONCE_RETURN_IF_ERROR(class_weights(context, x, weight).status());
  SCONCE_ASSIGN_OR_RETURN(Tensor classes, prim::reshape(context, target, {target.numel()}));
  SCONCE_ASSIGN_OR_RETURN(classes, target_classes(context, x, classes));
  SCONCE_ASSIGN_OR_RETURN(const TensorPair found, look_up(context, x, classes, weight));
  SCONCE_ASSIGN_OR_RETURN(const Tensor chosen, prim::unsqueeze(context, found[0], 1));
  const Expr shortfall = maximum(margin - Expr(chosen) + x, 0);
  SCONCE_ASSIGN_OR_RETURN(Tensor terms,
                          prim::evaluate(context, p == 1 ? shortfall : shortfall * shortfall));
  SCONCE_ASSIGN_OR_RETURN(classes, prim::unsqueeze(context, classes, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor zero, prim::full(context, {}, 0, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, terms, 1, classes, zero));
  SCONCE_ASSIGN_OR_RETURN(terms, prim::reduce(context, prim::Reduce::kMean, terms, {1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor loss,
                          reduce_losses(context, Expr(terms) * found[1], reduction));
  return target.dim() == 0 ? prim::reshape(context, loss, {}) : loss;
}

// Each row of `target` lists classes up to its first negative entry. The results are how often each
// class is listed, in the dtype of `x`.
absl::StatusOr<Tensor> count_labels(Context& context, const Tensor& x, const Tensor& target) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor labels, as_rows(context, target));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed least,
                          prim::scan(context, prim::Scan::kMin, labels, 1));
  const Expr is_listed = Expr(least.values) >= 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor classes,
                          prim::evaluate(context, where(is_listed, labels, 0)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor ones, prim::evaluate(context, is_listed.to(x.dtype())));
  SCONCE_ASSIGN_OR_RETURN(Tensor counts, prim::full(context, x.sizes(), 0, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, counts, 1, classes, ones, prim::Combine::kAdd));
  return counts;
}

// The loss, and 1 for each class that is a target.
absl::StatusOr<TensorPair> multilabel_margin_loss_forward(Context& context, const Tensor& scores,
                                                          const Tensor& target, int64_t reduction) {
  SCONCE_REQUIRE(is_floating(scores.dtype()) && target.dtype() == DType::kInt64 &&
                     (scores.dim() < 2 ? target.dim() < 2 && target.numel() == scores.numel()
                                       : target.sizes() == scores.sizes()),
                 "it needs floating scores and an int64 target of their shape, not ", scores,
                 " and ", target);
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, as_rows(context, scores));
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts, count_labels(context, x, target));
  Tensor pairs[] = {x, counts, x, counts};  // Targets along dimension 1, the others along 2.
  for (int i = 0; i < 4; ++i) {
    SCONCE_ASSIGN_OR_RETURN(pairs[i], prim::unsqueeze(context, pairs[i], 2 - i / 2));
  }
  const auto& [score, listings, rival, rival_listings] = pairs;
  const Expr is_pair = logical_and(Expr(listings) > 0, prim::equal(rival_listings, 0));
  SCONCE_ASSIGN_OR_RETURN(
      Tensor loss,
      sum_of(context, where(is_pair, maximum(1 - Expr(score) + rival, 0) * listings, 0), {1, 2}));
  SCONCE_ASSIGN_OR_RETURN(loss, reduce_losses(context, Expr(loss) / x.size(1),
                                              scores.dim() < 2 ? kTotalLoss : reduction));
  SCONCE_ASSIGN_OR_RETURN(Tensor is_target, prim::evaluate(context, prim::minimum(counts, 1)));
  SCONCE_ASSIGN_OR_RETURN(is_target, prim::view(context, is_target, target.sizes()));
  return TensorPair{std::move(loss), std::move(is_target)};
}

absl::StatusOr<Tensor> multilabel_margin_loss(Context& context, const Tensor& scores,
                                              const Tensor& target, int64_t reduction) {
  return loss_alone(multilabel_margin_loss_forward(context, scores, target, reduction));
}

constexpr OpDef kOps[] = {
    define_op<nll_loss>("aten::nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int "
                        "reduction=1, int ignore_index=-100) -> Tensor"),
    define_alias("aten::nll_loss", "aten::nll_loss_nd"),
    define_alias("aten::nll_loss2d", "aten::nll_loss_nd"),
    define_op<nll_loss_forward>(
        "aten::nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, int "
        "ignore_index) -> (Tensor output, Tensor total_weight)"),
    define_alias("aten::nll_loss2d_forward", "aten::nll_loss_forward"),
    define_op<cross_entropy>(
        "aten::cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int "
        "reduction=1, int ignore_index=-100, float label_smoothing=0.) -> Tensor"),
    define_op<multi_margin_loss>(
        "aten::multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? "
        "weight=None, int reduction=1) -> Tensor"),
    define_op<multilabel_margin_loss>(
        "aten::multilabel_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor"),
    define_op<multilabel_margin_loss_forward>(
        "aten::multilabel_margin_loss_forward(Tensor self, Tensor target, int reduction) -> "
        "(Tensor output, Tensor is_target)"),
};

}  // namespace

OpDefs class_loss_ops() { return kOps; }

}  // namespace sconce::ops
