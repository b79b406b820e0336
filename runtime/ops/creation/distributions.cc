// Draws from distributions with parameters, in the shape of a tensor.
#include <cmath>
#include <limits>
#include <numbers>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/creation/options.h"
#include "sconce/runtime/ops/creation/tables.h"

namespace sconce::ops {
namespace {

using prim::Distribution;
using prim::Reduce;
using Drawn = absl::StatusOr<Tensor>;
using Transform = absl::FunctionRef<Expr(const Expr&)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Meta has no values that could be wrong.
absl::Status require_everywhere(Context& context, const Expr& condition, const char* message) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor holds, prim::evaluate(context, condition));
  if (holds.is_meta()) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const Tensor all, prim::reduce(context, Reduce::kAll, holds));
  SCONCE_ASSIGN_OR_RETURN(const Scalar verdict, prim::item(context, all));
  SCONCE_REQUIRE(verdict.to_bool(), message);
  return absl::OkStatus();
}

absl::Status check_floating(const Tensor& x) {
  SCONCE_REQUIRE(is_floating(x.dtype()), "this distribution needs a floating tensor, not ", x);
  return absl::OkStatus();
}

// A tensor like `x` that holds `transform` of the given draws.
Drawn transformed(Context& context, const Tensor& x, const Drawn& draws, Transform transform) {
  SCONCE_RETURN_IF_ERROR(draws.status());
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty_like(context, x, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, transform(*draws).to(x.dtype()), result));
  return result;
}

Drawn from_uniform(Context& context, const Tensor& x, Transform transform) {
  const DType dtype = compute_dtype(floating_dtype(x.dtype()));
  return transformed(context, x, prim::random_uniform(context, x.sizes(), dtype, x.device()),
                     transform);
}

Drawn from_normal(Context& context, const Tensor& x, Transform transform) {
  const auto draw = [&](Ints sizes) {
    return (x.is_contiguous() ? prim::random_normal : prim::random_normal_for_strided)(
        context, sizes, compute_dtype(x.dtype()), x.device());
  };
  return transformed(context, x, draw_as_laid_out(context, x, draw), transform);
}

// The same shift for both parts of a complex number.
Scalar shift_for(const Tensor& x, double shift) {
  return is_complex(x.dtype()) ? Scalar::complex(shift, shift) : shift;
}

// Drawn in the dtype itself, since rounding a finer draw could reach `to`.
Drawn uniform(Context& context, const Tensor& x, double from, double to) {
  SCONCE_REQUIRE(from <= to, "from is ", from, ", which is above to, ", to);
  const auto draw = [&](Ints sizes) {
    return prim::random_uniform(context, sizes, x.dtype(), x.device());
  };
  return transformed(context, x, draw_as_laid_out(context, x, draw),
                     [&](const Expr& u) { return u * (to - from) + shift_for(x, from); });
}

Drawn normal_like(Context& context, const Tensor& x, double mean, double deviation) {
  SCONCE_REQUIRE(deviation >= 0, "std must be at least 0, not ", deviation);
  return from_normal(context, x, [&](const Expr& z) { return z * deviation + shift_for(x, mean); });
}

Drawn normal(Context& context, const Value& mean, const Value& deviation) {
  if (!Unbox<Expr>::accepts(mean) || !Unbox<Expr>::accepts(deviation)) return wrong_arguments();
  if (!mean.is_tensor() && !deviation.is_tensor()) return wrong_arguments();
  const Tensor& first = (mean.is_tensor() ? mean : deviation).as_tensor();
  const Tensor& second = (deviation.is_tensor() ? deviation : mean).as_tensor();
  const Expr scale = Unbox<Expr>::get(deviation);
  SCONCE_RETURN_IF_ERROR(require_everywhere(context, scale >= 0, "std must be at least 0"));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(first.sizes(), second.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor z,
                          prim::random_normal(context, sizes, first.dtype(), first.device()));
  return prim::evaluate(context, (z * scale + Unbox<Expr>::get(mean)).to(first.dtype()));
}

Drawn log_normal(Context& context, const Tensor& x, double mean, double deviation) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_REQUIRE(deviation > 0, "std must be above 0, not ", deviation);
  return from_normal(context, x, [=](const Expr& z) { return exp(z * deviation + mean); });
}

// Never 0, because callers such as gumbel_softmax take its logarithm.
Expr standard_exponential(const Expr& u) { return maximum(-log1p(-u), 0x1p-24); }

Drawn exponential(Context& context, const Tensor& x, double rate) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_REQUIRE(rate > 0, "lambd must be above 0, not ", rate);
  return from_uniform(context, x, [=](const Expr& u) { return standard_exponential(u) / rate; });
}

Drawn cauchy(Context& context, const Tensor& x, double median, double sigma) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_REQUIRE(sigma > 0, "sigma must be above 0, not ", sigma);
  return from_uniform(context, x, [=](const Expr& u) {
    return apply(prim::Opcode::kTan, (u - 0.5) * std::numbers::pi) * sigma + median;
  });
}

Drawn geometric(Context& context, const Tensor& x, double p) {
  SCONCE_REQUIRE(p > 0 && p < 1, "p must be above 0 and below 1, not ", p);
  return from_uniform(context, x,
                      [p](const Expr& u) { return floor(log1p(-u) / std::log1p(-p)) + 1; });
}

Drawn bernoulli_like(Context& context, const Tensor& x, const Expr& p) {
  SCONCE_RETURN_IF_ERROR(
      require_everywhere(context, logical_and(p >= 0, p <= 1), "p must be between 0 and 1"));
  return from_uniform(context, x, [&p](const Expr& u) { return u < p; });
}

Drawn bernoulli_shaped(Context& context, const Tensor& x, const Expr& p) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor draws, bernoulli_like(context, x, p));
  return prim::contiguous(context, draws);
}

Drawn bernoulli(Context& context, const Tensor& p) {
  SCONCE_RETURN_IF_ERROR(check_floating(p));
  return bernoulli_shaped(context, p, p);
}

// The in-place forms that mean something else than the operator of the same name.
template <auto kDraw, typename... A>
Drawn refill(Context& context, const Tensor& x, A... arguments) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, kDraw(context, x, arguments...));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, x, values));
  return x;
}

Drawn poisson(Context& context, const Tensor& rate) {
  SCONCE_RETURN_IF_ERROR(require_everywhere(context, Expr(rate) >= 0, "rates must be at least 0"));
  return prim::random_sample(context, Distribution::kPoisson, {rate});
}

Drawn binomial(Context& context, const Tensor& count, const Tensor& p) {
  return prim::random_sample(context, Distribution::kBinomial, {count, p});
}

Drawn standard_gamma(Context& context, const Tensor& shape) {
  return prim::random_sample(context, Distribution::kGamma, {shape});
}

// In float64, where small concentrations do not make every gamma draw underflow.
Drawn dirichlet(Context& context, const Tensor& concentration) {
  SCONCE_RETURN_IF_ERROR(check_floating(concentration));
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide,
                          prim::to_dtype(context, concentration, DType::kFloat64));
  SCONCE_ASSIGN_OR_RETURN(const Tensor shares, standard_gamma(context, wide));
  SCONCE_ASSIGN_OR_RETURN(const Tensor total,
                          prim::reduce(context, Reduce::kSum, shares, {-1}, true));
  const Expr share = prim::maximum(Expr(shares) / total, std::numeric_limits<float>::min());
  return prim::evaluate(context, share.to(concentration.dtype()));
}

// Each category waits an exponential time at its own rate, and the first to arrive are drawn.
Drawn draw_without_replacement(Context& context, const Tensor& weights, int64_t count) {
  SCONCE_REQUIRE(count <= weights.size(-1), "it cannot draw ", count, " of ", weights.size(-1),
                 " categories without replacement");
  SCONCE_ASSIGN_OR_RETURN(const Tensor u, prim::random_uniform(context, weights.sizes(),
                                                               DType::kFloat64, weights.device()));
  const Expr speed = prim::where(weights, weights / -log1p(-Expr(u)), 0);
  SCONCE_ASSIGN_OR_RETURN(const Tensor keys, prim::evaluate(context, abs(speed)));
  SCONCE_ASSIGN_OR_RETURN(prim::Indexed first, prim::topk(context, keys, count, -1));
  return prim::contiguous(context, first.indices);
}

Drawn multinomial(Context& context, const Tensor& weights, int64_t count, bool replacement) {
  SCONCE_RETURN_IF_ERROR(check_floating(weights));
  SCONCE_REQUIRE((weights.dim() == 1 || weights.dim() == 2) && weights.size(-1) > 0,
                 "the probabilities must be a vector or a matrix with columns, not ", weights);
  SCONCE_REQUIRE(count > 0, "num_samples must be above 0, not ", count);
  // A negative weight becomes NaN, which spoils its row's total.
  const Expr checked = where(Expr(weights) >= 0, weights, std::numeric_limits<double>::quiet_NaN());
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, prim::evaluate(context, checked.to(DType::kFloat64)));
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed running,
                          prim::scan(context, prim::Scan::kSum, wide, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor total, prim::narrow(context, running.values, -1, -1, 1));
  SCONCE_RETURN_IF_ERROR(
      require_everywhere(context, logical_and(Expr(total) > 0, Expr(total) < kInfinity),
                         "the probabilities must be finite, at least 0, and in no row all 0"));
  if (!replacement && count > 1) return draw_without_replacement(context, wide, count);

  Shape sizes = to_shape(weights.sizes());
  sizes.back() = count;
  SCONCE_ASSIGN_OR_RETURN(const Tensor u,
                          prim::random_uniform(context, sizes, DType::kFloat64, weights.device()));
  // 1 - u is above 0 and at most 1, so no category without weight is hit.
  SCONCE_ASSIGN_OR_RETURN(const Tensor marks, prim::evaluate(context, (1 - Expr(u)) * total));
  return prim::search(context, running.values, marks);
}

#define SCONCE_DRAW(function, name, parameters) \
  define_op<function>("aten::" name "(" parameters ", " SCONCE_GENERATOR ") -> Tensor")

constexpr OpDef kOps[] = {
    SCONCE_DRAW(uniform, "uniform", "Tensor self, float from=0.0, float to=1.0"),
    SCONCE_DRAW(normal, "normal", "Operand mean, Operand std=1.0, *"),
    SCONCE_DRAW(normal_like, "normal_functional", "Tensor self, float mean=0.0, float std=1.0, *"),
    define_op<refill<normal_like, double, double>>(
        "aten::normal_(Tensor(a!) self, float mean=0.0, float std=1.0, " SCONCE_GENERATOR
        ") -> Tensor(a!)"),
    SCONCE_DRAW(log_normal, "log_normal", "Tensor self, float mean=1.0, float std=2.0, *"),
    SCONCE_DRAW(exponential, "exponential", "Tensor self, float lambd=1.0, *"),
    SCONCE_DRAW(cauchy, "cauchy", "Tensor self, float median=0.0, float sigma=1.0, *"),
    SCONCE_DRAW(geometric, "geometric", "Tensor self, float p, *"),
    define_alias("aten::_no_grad_uniform_", "aten::uniform_"),
    define_alias("aten::_no_grad_normal_", "aten::normal_"),

    SCONCE_DRAW(bernoulli, "bernoulli", "Tensor self, *"),
    SCONCE_DRAW(bernoulli_shaped, "bernoulli.p", "Tensor self, Operand p, *"),
    define_op<refill<bernoulli_like, const Expr&>>(
        "aten::bernoulli_(Tensor(a!) self, Operand p=0.5, *, " SCONCE_GENERATOR ") -> Tensor(a!)"),
    SCONCE_DRAW(poisson, "poisson", "Tensor self"),
    SCONCE_DRAW(binomial, "binomial", "Tensor count, Tensor prob"),
    SCONCE_DRAW(standard_gamma, "_standard_gamma", "Tensor self"),
    SCONCE_DRAW(dirichlet, "_sample_dirichlet", "Tensor self"),
    SCONCE_DRAW(multinomial, "multinomial",
                "Tensor self, int num_samples, bool replacement=False, *"),
};

#undef SCONCE_DRAW

}  // namespace

OpDefs distribution_ops() { return kOps; }

}  // namespace sconce::ops
