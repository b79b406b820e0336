// The activation functions of torch.nn.
#include <numbers>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/random.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/creation/number_range.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;

Formula relu(const Tensor& x) {
  SCONCE_REQUIRE(x.dtype() != DType::kBool, "it takes no bool tensor; convert it first");
  return prim::maximum(x, 0);
}

Formula hardtanh(const Tensor& x, Scalar low, Scalar high) {
  if (is_floating(x.dtype())) return prim::clamp(x, low, high);
  SCONCE_REQUIRE(x.dtype() != DType::kBool, "it takes no bool tensor; convert it first");
  SCONCE_REQUIRE(x.dtype() != DType::kUInt8 || (low.to_int() >= 0 && high.to_int() >= 0),
                 "an unsigned tensor cannot have negative limits");
  SCONCE_RETURN_IF_ERROR(check_fits(low, x.dtype()));
  SCONCE_RETURN_IF_ERROR(check_fits(high, x.dtype()));
  return prim::clamp(x, low.to_int(), high.to_int());
}

Formula relu6(const Tensor& x) { return hardtanh(x, 0, 6); }

Formula threshold(const Tensor& x, Scalar limit, Scalar value) {
  SCONCE_RETURN_IF_ERROR(check_fits(limit, x.dtype()));
  SCONCE_RETURN_IF_ERROR(check_fits(value, x.dtype()));
  return where(Expr(x) <= limit, value, x).computed_in(x.dtype());
}

Formula leaky_relu(const Tensor& x, double slope) {
  return for_floating(x, apply(kPrelu, x, slope));
}

Formula prelu(Context& context, const Tensor& x, const Tensor& weight) {
  const int64_t channels = x.dim() > 1 ? x.size(1) : 1;
  SCONCE_REQUIRE(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
                 "weight must have one element or one for each of the ", channels,
                 " channels, but is ", weight);
  SCONCE_REQUIRE(weight.dtype() == x.dtype(), "self is ", x.dtype(), " but weight is ",
                 weight.dtype(), "; convert one of them");
  Shape sizes(x.dim(), 1);
  if (x.dim() > 1) sizes[1] = weight.numel();
  SCONCE_ASSIGN_OR_RETURN(const Tensor slopes, prim::reshape(context, weight, sizes));
  return for_floating(x, apply(kPrelu, x, slopes));
}

Formula random_slopes(Context& context, const Tensor& x, double lower, double upper) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor u,
                          prim::random_uniform(context, x.sizes(), x.dtype(), x.device()));
  return Expr(u) * (upper - lower) + lower;
}

absl::StatusOr<Tensor> rrelu(Context& context, const Tensor& x, double lower, double upper,
                             bool training) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_REQUIRE(lower <= upper, "lower is ", lower, ", which is above upper, ", upper);
  SCONCE_ASSIGN_OR_RETURN(const Expr slopes, training ? random_slopes(context, x, lower, upper)
                                                      : Formula((lower + upper) / 2));
  return evaluate_contiguous(context, apply(kPrelu, x, slopes), x.sizes(), x);
}

Formula rrelu_with_noise(Context& context, const Tensor& x, const Tensor& noise, double lower,
                         double upper, bool training) {
  if (!training) return leaky_relu(x, (lower + upper) / 2);
  SCONCE_ASSIGN_OR_RETURN(const Expr slopes, random_slopes(context, x, lower, upper));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, where(Expr(x) <= 0, slopes, 1), noise));
  return for_floating(x, Expr(x) * noise);
}

absl::StatusOr<Tensor> rrelu_with_noise_in_place(Context& context, const Tensor& x,
                                                 const Tensor& noise, double lower, double upper,
                                                 bool training) {
  SCONCE_ASSIGN_OR_RETURN(const Expr formula,
                          rrelu_with_noise(context, x, noise, lower, upper, training));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula, x));
  return x;
}

Formula elu(const Tensor& x, double alpha, double scale, double input_scale) {
  const Expr unscaled =
      input_scale == 1 ? apply(kElu, x, alpha)
                       : where(Expr(x) > 0, x, expm1(prim::minimum(x, 0) * input_scale) * alpha);
  return for_floating(x, scale == 1 ? unscaled : unscaled * scale);
}

Formula selu(const Tensor& x) { return elu(x, 1.6732632423543772, 1.0507009873554805, 1); }

Formula celu(const Tensor& x, double alpha) {
  SCONCE_REQUIRE(alpha != 0, "ZeroDivisionError: alpha cannot be 0");
  return elu(x, alpha, 1, 1 / alpha);
}

Formula gelu(const Tensor& x, std::string_view approximate) {
  if (approximate == "none") return for_floating(x, prim::gelu(x));
  SCONCE_REQUIRE(approximate == "tanh", "approximate must be 'none' or 'tanh', not '", approximate,
                 "'");
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Expr v = x;
  return for_floating(x, v * sigmoid(v * (v * v * (0.044715 * kSlope) + kSlope)));
}

Formula silu(const Tensor& x) {
  if (!is_complex(x.dtype())) SCONCE_RETURN_IF_ERROR(check_floating(x));
  return apply(kSilu, x);
}

// tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2), and rounds to 1 long before e overflows.
Formula mish(const Tensor& x) {
  const Expr e = exp(prim::minimum(x, 20));
  const Expr n = e * (e + 2);
  return for_floating(x, x * (n / (n + 2)));
}

Expr ramp(const Expr& x) { return clamp(x + 3, 0, 6) * (1.0 / 6); }
Formula hardsigmoid(const Tensor& x) { return for_floating(x, ramp(x)); }
Formula hardswish(const Tensor& x) { return for_floating(x, x * ramp(x)); }

Formula softplus(const Tensor& x, double beta, double limit) {
  const Expr scaled = beta == 1 ? x : Expr(x) * beta;
  const Expr smooth = log1p(exp(scaled));
  return for_floating(x, where(scaled > limit, x, beta == 1 ? smooth : smooth / beta));
}

Formula softshrink(const Tensor& x, double width) {
  SCONCE_REQUIRE(width >= 0, "lambd must be at least 0, not ", width);
  return for_floating(x, x - prim::clamp(x, -width, width));
}

Formula hardshrink(const Tensor& x, double width) {
  return for_floating(x, where(prim::abs(x) <= width, 0, x));
}

absl::StatusOr<Tensor> log_sigmoid(Context& context, const Tensor& x) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  return evaluate_contiguous(context, prim::log_sigmoid(x), x.sizes(), x);
}

absl::StatusOr<std::pair<Tensor, Tensor>> log_sigmoid_and_buffer(Context& context,
                                                                 const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, log_sigmoid(context, x));
  SCONCE_ASSIGN_OR_RETURN(Tensor buffer,
                          evaluate_contiguous(context, exp(-prim::abs(x)), x.sizes(), x));
  return std::pair(std::move(result), std::move(buffer));
}

Formula glu(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_REQUIRE(x.dim() > 0, "a tensor without dimensions cannot be halved");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_REQUIRE(x.size(dim) % 2 == 0, "dimension ", dim, " of ", x, " must have an even size");
  const int64_t half = x.size(dim) / 2;
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::narrow(context, x, dim, 0, half));
  SCONCE_ASSIGN_OR_RETURN(const Tensor gates, prim::narrow(context, x, dim, half, half));
  return for_floating(x, values * prim::sigmoid(gates));
}

Expr sigmoid_backward(const Expr& gradient, const Expr& y) { return gradient * conj((1 - y) * y); }
Expr tanh_backward(const Expr& gradient, const Expr& y) { return gradient * conj(1 - y * y); }
Expr threshold_backward(const Expr& gradient, const Expr& x, Scalar limit) {
  return where(x <= limit, 0, gradient).computed_in((gradient * x).dtype());
}

constexpr OpDef kOps[] = {
    SCONCE_UNARY(relu, "relu"),
    SCONCE_UNARY(relu6, "relu6"),
    define_op<hardtanh>(
        "aten::hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor"),
    define_op<threshold>("aten::threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor"),
    define_op<leaky_relu>("aten::leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor"),
    define_op<prelu>("aten::prelu(Tensor self, Tensor weight) -> Tensor"),
    define_op<binary<kPrelu>>("aten::_prelu_kernel(Tensor self, Tensor weight) -> Tensor"),

    define_op<elu>(
        "aten::elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor"),
    SCONCE_UNARY(selu, "selu"),
    define_op<celu>("aten::celu(Tensor self, Scalar alpha=1.0) -> Tensor"),
    define_op<gelu>("aten::gelu(Tensor self, *, str approximate='none') -> Tensor"),

    SCONCE_UNARY(unary<kSigmoid>, "sigmoid"),
    define_alias("aten::special_expit", "aten::sigmoid"),
    SCONCE_UNARY(silu, "silu"),
    SCONCE_UNARY(mish, "mish"),
    SCONCE_UNARY(hardsigmoid, "hardsigmoid"),
    SCONCE_UNARY(hardswish, "hardswish"),
    SCONCE_UNARY(log_sigmoid, "log_sigmoid"),
    define_op<log_sigmoid_and_buffer>(
        "aten::log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)"),
    define_op<glu>("aten::glu(Tensor self, int dim=-1) -> Tensor"),

    define_op<softplus>(
        "aten::softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor"),
    define_op<softshrink>("aten::softshrink(Tensor self, Scalar lambd=0.5) -> Tensor"),
    define_op<hardshrink>("aten::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor"),

    define_op<sigmoid_backward>(
        "aten::sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor"),
    define_op<tanh_backward>("aten::tanh_backward(Tensor grad_output, Tensor output) -> Tensor"),
    define_op<threshold_backward>(
        "aten::threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor"),
};

#define SCONCE_RRELU_ARGUMENTS                                                 \
  "Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, " \
  "Generator? generator=None"

constexpr OpDef kRandomOps[] = {
    define_op<rrelu>("aten::rrelu(Tensor self, " SCONCE_RRELU_ARGUMENTS ") -> Tensor"),
    define_op<rrelu_with_noise>(
        "aten::rrelu_with_noise(Tensor self, Tensor(b!) noise, " SCONCE_RRELU_ARGUMENTS
        ") -> Tensor"),
    define_op<rrelu_with_noise_in_place>(
        "aten::rrelu_with_noise_(Tensor(a!) self, Tensor(b!) noise, " SCONCE_RRELU_ARGUMENTS
        ") -> Tensor(a!)"),
};

#undef SCONCE_RRELU_ARGUMENTS

}  // namespace

OpDefs activation_ops() { return kOps; }
OpDefs random_activation_ops() { return kRandomOps; }

}  // namespace sconce::ops
