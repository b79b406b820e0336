// Losses that compare each element, or each embedding, with its own target.
#include <numbers>

#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/ops/loss/tables.h"
#include "sconce/runtime/ops/reduction/reduce_formula.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> mse_loss(Context& context, const Tensor& x, const Tensor& target,
                                int64_t reduction) {
  const Expr error = Expr(x) - target;
  return reduce_losses(context, error * error, reduction);
}

absl::StatusOr<Tensor> l1_loss(Context& context, const Tensor& x, const Tensor& target,
                               int64_t reduction) {
  return reduce_losses(context, abs(Expr(x) - target), reduction);
}

absl::StatusOr<Tensor> smooth_l1_loss(Context& context, const Tensor& x, const Tensor& target,
                                      int64_t reduction, double beta) {
  SCONCE_REQUIRE(beta >= 0, "beta must not be negative, but it is ", beta);
  const Expr error = abs(Expr(x) - target);
  return reduce_losses(context, where(error < beta, 0.5 * error * error / beta, error - beta / 2),
                       reduction);
}

absl::StatusOr<Tensor> huber_loss(Context& context, const Tensor& x, const Tensor& target,
                                  int64_t reduction, double delta) {
  SCONCE_REQUIRE(delta > 0, "delta must be positive, but it is ", delta);
  const Expr error = abs(Expr(x) - target);
  return reduce_losses(
      context, where(error < delta, 0.5 * error * error, (error - delta / 2) * delta), reduction);
}

absl::StatusOr<Tensor> soft_margin_loss(Context& context, const Tensor& x, const Tensor& target,
                                        int64_t reduction) {
  return reduce_losses(context, log1p(exp(-Expr(x) * target)).to(x.dtype()), reduction);
}

Expr weighted(const Expr& value, OptionalTensor weight) { return weight ? value * *weight : value; }

absl::StatusOr<Tensor> binary_cross_entropy(Context& context, const Tensor& x, const Tensor& target,
                                            OptionalTensor weight, int64_t reduction) {
  constexpr int kLeastLogarithm = -100;
  SCONCE_REQUIRE(x.sizes() == target.sizes(), "the input has shape ", x.sizes(), " and the target ",
                 target.sizes(), "; they must be equal");
  SCONCE_RETURN_IF_ERROR(require_everywhere(
      context, logical_and(prim::minimum(x, target) >= 0, prim::maximum(x, target) <= 1),
      "the input and the target must be probabilities, from 0 to 1"));
  const Expr losses = (Expr(target) - 1) * maximum(log1p(-Expr(x)), kLeastLogarithm) -
                      target * maximum(prim::log(x), kLeastLogarithm);
  return reduce_losses(context, weighted(losses, weight).to(x.dtype()), reduction);
}

absl::StatusOr<Tensor> binary_cross_entropy_with_logits(Context& context, const Tensor& x,
                                                        const Tensor& target, OptionalTensor weight,
                                                        OptionalTensor pos_weight,
                                                        int64_t reduction) {
  Expr log_sigmoid = prim::log_sigmoid(x);
  if (pos_weight) log_sigmoid = log_sigmoid * ((Expr(*pos_weight) - 1) * target + 1);
  return reduce_losses(context, weighted((1 - Expr(target)) * x - log_sigmoid, weight), reduction);
}

absl::StatusOr<Tensor> kl_div(Context& context, const Tensor& x, const Tensor& target,
                              int64_t reduction, bool log_target) {
  SCONCE_REQUIRE(is_floating(x.dtype()) && is_floating(target.dtype()),
                 "it needs floating tensors, not ", x.dtype(), " and ", target.dtype());
  const Expr t = target;
  return reduce_losses(context,
                       log_target ? exp(t) * (t - x) : where(equal(t, 0), 0, t * log(t)) - t * x,
                       reduction);
}

absl::StatusOr<Tensor> poisson_nll_loss(Context& context, const Tensor& x, const Tensor& target,
                                        bool log_input, bool full, double eps, int64_t reduction) {
  const Expr t = target;
  Expr losses = log_input ? prim::exp(x) - t * x : x - t * log(Expr(x) + eps);
  if (full) {
    const Expr stirling = t * log(t) - t + 0.5 * log(2 * std::numbers::pi * t);
    losses = losses + where(t <= 1, 0, stirling);
  }
  return reduce_losses(context, losses, reduction);
}

absl::StatusOr<Tensor> margin_ranking_loss(Context& context, const Tensor& a, const Tensor& b,
                                           const Tensor& target, double margin, int64_t reduction) {
  SCONCE_REQUIRE(a.dim() == b.dim() && a.dim() == target.dim(),
                 "the inputs and the target must have as many dimensions, but their shapes are ",
                 a.sizes(), ", ", b.sizes(), " and ", target.sizes());
  return reduce_losses(context, maximum(margin - target * (Expr(a) - b), 0), reduction);
}

absl::StatusOr<Tensor> hinge_embedding_loss(Context& context, const Tensor& x, const Tensor& target,
                                            double margin, int64_t reduction) {
  const Expr losses = where(prim::equal(target, 1), 0, maximum(margin - Expr(x), 0)) +
                      where(prim::equal(target, -1), 0, x);
  return reduce_losses(context, losses.to(floating_dtype(x.dtype())), reduction);
}

absl::StatusOr<Tensor> cosine_embedding_loss(Context& context, const Tensor& a, const Tensor& b,
                                             const Tensor& target, double margin,
                                             int64_t reduction) {
  constexpr double kEpsilon = 1e-12;
  SCONCE_REQUIRE(
      target.dim() <= 1 && a.dim() == target.dim() + 1 && b.dim() == a.dim(),
      "it needs two vectors and one target, or two matrices and a vector of targets, not ",
      a.sizes(), ", ", b.sizes(), " and ", target.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor product, sum_of(context, Expr(a) * b, {-1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor of_a, sum_of(context, Expr(a) * a, {-1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor of_b, sum_of(context, Expr(b) * b, {-1}));
  const Expr cosine = product / sqrt((Expr(of_a) + kEpsilon) * (Expr(of_b) + kEpsilon));
  const Expr losses = where(prim::equal(target, 1), 1 - cosine, 0) +
                      where(prim::equal(target, -1), maximum(cosine - margin, 0), 0);
  return reduce_losses(context, losses.to(floating_dtype(product.dtype())), reduction);
}

absl::StatusOr<Tensor> triplet_margin_loss(Context& context, const Tensor& anchor,
                                           const Tensor& positive, const Tensor& negative,
                                           double margin, double p, double eps, bool swap,
                                           int64_t reduction) {
  SCONCE_REQUIRE(anchor.dim() == positive.dim() && anchor.dim() == negative.dim(),
                 "the three inputs must have as many dimensions, but their shapes are ",
                 anchor.sizes(), ", ", positive.sizes(), " and ", negative.sizes());
  const auto distance = [&](const Expr& a, const Expr& b) {
    return norm_of(context, a - b + eps, p, {-1});
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor near, distance(anchor, positive));
  SCONCE_ASSIGN_OR_RETURN(const Tensor far, distance(anchor, negative));
  SCONCE_ASSIGN_OR_RETURN(const Tensor swapped, swap ? distance(positive, negative) : far);
  return reduce_losses(context, maximum(margin + Expr(near) - prim::minimum(far, swapped), 0),
                       reduction);
}

constexpr OpDef kOps[] = {
    define_op<mse_loss>("aten::mse_loss(Tensor self, Tensor target, int reduction=1) -> Tensor"),
    define_op<l1_loss>("aten::l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor"),
    define_op<smooth_l1_loss>("aten::smooth_l1_loss(Tensor self, Tensor target, int reduction=1, "
                              "float beta=1.) -> Tensor"),
    define_op<huber_loss>(
        "aten::huber_loss(Tensor self, Tensor target, int reduction=1, float delta=1.) -> Tensor"),
    define_op<soft_margin_loss>(
        "aten::soft_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor"),
    define_op<binary_cross_entropy>("aten::binary_cross_entropy(Tensor self, Tensor target, "
                                    "Tensor? weight=None, int reduction=1) -> Tensor"),
    define_op<binary_cross_entropy_with_logits>(
        "aten::binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, "
        "Tensor? pos_weight=None, int reduction=1) -> Tensor"),
    define_op<kl_div>("aten::kl_div(Tensor self, Tensor target, int reduction=1, *, bool "
                      "log_target=False) -> Tensor"),
    define_op<poisson_nll_loss>("aten::poisson_nll_loss(Tensor input, Tensor target, bool "
                                "log_input, bool full, float eps, int reduction) -> Tensor"),
    define_op<margin_ranking_loss>("aten::margin_ranking_loss(Tensor input1, Tensor input2, Tensor "
                                   "target, float margin=0., int reduction=1) -> Tensor"),
    define_op<hinge_embedding_loss>("aten::hinge_embedding_loss(Tensor self, Tensor target, float "
                                    "margin=1., int reduction=1) -> Tensor"),
    define_op<cosine_embedding_loss>("aten::cosine_embedding_loss(Tensor input1, Tensor input2, "
                                     "Tensor target, float margin=0., int reduction=1) -> Tensor"),
    define_op<triplet_margin_loss>(
        "aten::triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float "
        "margin=1., float p=2., float eps=1e-06, bool swap=False, int reduction=1) -> Tensor"),
};

}  // namespace

OpDefs pointwise_loss_ops() { return kOps; }

}  // namespace sconce::ops
