// Dropout, which outside training returns its input itself.
#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/random.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

enum Kind : uint8_t {
  kPlain = 0,
  kWholeChannels = 1,
  kAlpha = 2,  // Drops to the lowest value of SELU, and keeps the mean and the variance.
  kInPlace = 4,
};

absl::Status check_probability(double p) {
  SCONCE_REQUIRE(p >= 0 && p <= 1, "the dropout probability must be between 0 and 1, not ", p);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> draw_kept(Context& context, Ints sizes, Device device, double p) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor u,
                          prim::random_uniform(context, sizes, DType::kFloat32, device));
  return prim::evaluate(context, Expr(u) >= p);
}

Formula thinned(Context& context, const Tensor& x, double p, int kind) {
  if (p == 1) return (Expr(x) * 0).computed_in(x.dtype());
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  Shape sizes = to_shape(x.sizes());
  if ((kind & kWholeChannels) != 0) {
    SCONCE_REQUIRE(x.dim() >= 2, "dropping channels needs at least 2 dimensions, not ", x);
    std::fill(sizes.begin() + 2, sizes.end(), 1);
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor kept, draw_kept(context, sizes, x.device(), p));
  if ((kind & kAlpha) == 0) return x * (Expr(kept) / (1 - p));
  constexpr double kDepth = 1.7580993408473766;
  const double scale = 1 / std::sqrt((kDepth * kDepth * p + 1) * (1 - p));
  return (Expr(x) * kept + (Expr(kept) + (p - 1)) * kDepth) * scale;
}

absl::StatusOr<Tensor> drop(Context& context, const Tensor& x, double p, bool train, int kind) {
  SCONCE_RETURN_IF_ERROR(check_probability(p));
  if (!train || p == 0 || x.numel() == 0) return x;
  if (!Unbox<Tensor>::accepts(x)) return wrong_arguments();
  SCONCE_ASSIGN_OR_RETURN(const Expr formula, thinned(context, x, p, kind));
  if ((kind & kInPlace) == 0) return prim::evaluate(context, formula);
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula, x));
  return x;
}

template <int kKind>
absl::StatusOr<Tensor> dropout(Context& context, const AnyTensor& x, double p, bool train) {
  return drop(context, x, p, train, kKind);
}

Expr scale_kept(const Expr& x, const Expr& kept, double scale) { return x * kept * scale; }

absl::StatusOr<std::pair<Expr, Tensor>> dropout_and_mask(Context& context, const Tensor& x,
                                                         double p,
                                                         const std::optional<bool>& train) {
  SCONCE_RETURN_IF_ERROR(check_probability(p));
  SCONCE_ASSIGN_OR_RETURN(const Tensor mask,
                          prim::empty_like(context, x, DType::kBool, x.device()));
  if (!train.value_or(true)) {
    SCONCE_RETURN_IF_ERROR(prim::fill(context, mask, true));
    return std::pair(Expr(x), mask);
  }
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor kept, draw_kept(context, x.sizes(), x.device(), p));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, mask, kept));
  return std::pair(scale_kept(x, mask, p == 1 ? 0 : 1 / (1 - p)), mask);
}

#define SCONCE_DROPOUT(kind, name)                                                                 \
  define_op<dropout<(kind)>>("aten::" name "(Tensor(a) input, float p, bool train) -> Tensor(a)"), \
      define_op<dropout<(kind) | kInPlace>>(                                                       \
          "aten::" name "_(Tensor(a!) self, float p, bool train) -> Tensor(a!)")

constexpr OpDef kOps[] = {
    SCONCE_DROPOUT(kPlain, "dropout"),
    SCONCE_DROPOUT(kWholeChannels, "feature_dropout"),
    SCONCE_DROPOUT(kAlpha, "alpha_dropout"),
    SCONCE_DROPOUT(kWholeChannels | kAlpha, "feature_alpha_dropout"),
    define_op<dropout_and_mask>(
        "aten::native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)"),
    define_op<scale_kept>(
        "aten::native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor"),
    define_op<scale_kept>("aten::_masked_scale(Tensor self, Tensor mask, float scale) -> Tensor"),
};

#undef SCONCE_DROPOUT

}  // namespace

OpDefs dropout_ops() { return kOps; }

}  // namespace sconce::ops
