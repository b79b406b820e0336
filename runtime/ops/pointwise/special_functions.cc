// torch.special: error, gamma and Bessel functions, entropies and orthogonal polynomials.
#include <cmath>
#include <numbers>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

using enum Opcode;
using enum prim::Polynomials;

constexpr double kRootOfHalf = std::numbers::sqrt2 / 2;

Expr normal_distribution(const Expr& x) { return apply(kErfc, x * -kRootOfHalf) / 2; }

// Far to the left the distribution itself underflows.
Expr log_normal_distribution(const Expr& x) {
  const Expr t = x * kRootOfHalf;
  return where(x < -1, log(apply(kErfcx, -t) / 2) - t * t, log1p(apply(kErfc, t) / -2));
}

Expr logit(const Expr& x, const std::optional<double>& eps) {
  const Expr p = eps && *eps >= 0 ? clamp(x, *eps, 1 - *eps) : x;
  return log(p / (1 - p));
}

Expr entropy(const Expr& x) { return where(x < 0, -kInfinity, where(x, -x * log(x), 0)); }

template <Opcode kLogarithm>
Expr times_logarithm(const Expr& x, const Expr& y) {
  return where(logical_or(x, isnan(y)), x * apply(kLogarithm, y), 0);
}

Formula polygamma(int64_t n, const Expr& x) {
  SCONCE_REQUIRE(n >= 0, "n must not be negative, but is ", n);
  return apply(kPolygamma, x, n);
}

absl::StatusOr<Tensor> polygamma_in_place(Context& context, const Tensor& x, int64_t n) {
  SCONCE_ASSIGN_OR_RETURN(const Expr formula, polygamma(n, x));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula, x));
  return x;
}

Formula multivariate_log_gamma(Context& context, const Tensor& x, int64_t p) {
  SCONCE_REQUIRE(p >= 1, "p must be at least 1, not ", p);
  const DType dtype = floating_dtype(x.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor shifts,
                          prim::sequence(context, p, 0.0, -0.5, dtype, x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, x, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms,
                          prim::evaluate(context, lgamma(Expr(column) + shifts)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum, prim::reduce(context, prim::Reduce::kSum, terms, {-1}));
  const auto order = static_cast<double>(p);
  return Expr(sum) + order * (order - 1) / 4 * std::log(std::numbers::pi);
}

template <Opcode kOpcode, int kOrder>
Expr of_order(const Expr& x) {
  return apply(kOpcode, x, kOrder);
}

template <int kOrder>
Expr unscaled_bessel_i(const Expr& x) {
  return apply(kBesselI, x, kOrder) * exp(abs(x));
}

template <int kOrder>
Expr unscaled_bessel_k(const Expr& x) {
  return apply(kBesselK, x, kOrder) * exp(-x);
}

Expr spherical_bessel_j0(const Expr& x) { return where(isinf(x), 0, where(x, sin(x) / x, 1)); }

template <prim::Polynomials kFamily>
Expr polynomial(const Expr& x, const Expr& degree) {
  return apply(kPolynomial, x, degree, static_cast<int>(kFamily));
}

template <prim::Polynomials kFamily>
Expr shifted_polynomial(const Expr& x, const Expr& degree) {
  return polynomial<kFamily>(x * 2 - 1, degree);
}

#define SCONCE_POLYNOMIAL(function, name) \
  define_op<function>("aten::special_" name "(Operand x, Operand n) -> Tensor")

constexpr OpDef kOps[] = {
    SCONCE_UNARY(unary<kErf>, "erf"),
    SCONCE_UNARY(unary<kErfc>, "erfc"),
    SCONCE_UNARY(unary<kErfinv>, "erfinv"),
    SCONCE_UNARY(unary<kErfcx>, "special_erfcx"),
    SCONCE_UNARY(normal_distribution, "special_ndtr"),
    SCONCE_UNARY(log_normal_distribution, "special_log_ndtr"),
    SCONCE_UNARY(unary<kNdtri>, "special_ndtri"),
    define_alias("aten::special_erf", "aten::erf"),
    define_alias("aten::special_erfc", "aten::erfc"),
    define_alias("aten::special_erfinv", "aten::erfinv"),

    define_op<logit>("aten::logit(Tensor self, float? eps=None) -> Tensor"),
    SCONCE_UNARY(entropy, "special_entr"),
    SCONCE_BINARY(times_logarithm<kLog>, "xlogy"),
    SCONCE_BINARY(times_logarithm<kLog1p>, "special_xlog1py"),
    define_alias("aten::special_logit", "aten::logit"),
    define_alias("aten::special_xlogy", "aten::xlogy"),

    SCONCE_UNARY(unary<kLgamma>, "lgamma"),
    SCONCE_UNARY((of_order<kPolygamma, 0>), "digamma"),
    define_op<polygamma>("aten::polygamma(int n, Tensor self) -> Tensor"),
    define_op<polygamma_in_place>("aten::polygamma_(Tensor(a!) self, int n) -> Tensor(a!)"),
    define_op<multivariate_log_gamma>("aten::mvlgamma(Tensor self, int p) -> Tensor"),
    SCONCE_BINARY(binary<kGammaP>, "igamma"),
    SCONCE_BINARY(binary<kGammaQ>, "igammac"),
    SCONCE_BINARY(binary<kZeta>, "special_zeta"),
    define_alias("aten::special_gammaln", "aten::lgamma"),
    define_alias("aten::special_digamma", "aten::digamma"),
    define_alias("aten::special_psi", "aten::digamma"),
    define_alias("aten::special_polygamma", "aten::polygamma"),
    define_alias("aten::special_multigammaln", "aten::mvlgamma"),
    define_alias("aten::special_gammainc", "aten::igamma"),
    define_alias("aten::special_gammaincc", "aten::igammac"),

    SCONCE_UNARY((of_order<kBesselJ, 0>), "special_bessel_j0"),
    SCONCE_UNARY((of_order<kBesselJ, 1>), "special_bessel_j1"),
    SCONCE_UNARY((of_order<kBesselY, 0>), "special_bessel_y0"),
    SCONCE_UNARY((of_order<kBesselY, 1>), "special_bessel_y1"),
    SCONCE_UNARY((of_order<kBesselI, 0>), "special_i0e"),
    SCONCE_UNARY((of_order<kBesselI, 1>), "special_i1e"),
    SCONCE_UNARY((of_order<kBesselK, 0>), "special_scaled_modified_bessel_k0"),
    SCONCE_UNARY((of_order<kBesselK, 1>), "special_scaled_modified_bessel_k1"),
    SCONCE_UNARY(unscaled_bessel_i<0>, "i0"),
    SCONCE_UNARY(unscaled_bessel_i<1>, "special_i1"),
    SCONCE_UNARY(unscaled_bessel_k<0>, "special_modified_bessel_k0"),
    SCONCE_UNARY(unscaled_bessel_k<1>, "special_modified_bessel_k1"),
    SCONCE_UNARY(spherical_bessel_j0, "special_spherical_bessel_j0"),
    SCONCE_UNARY(unary<kAiryAi>, "special_airy_ai"),
    define_alias("aten::special_i0", "aten::i0"),
    define_alias("aten::special_modified_bessel_i0", "aten::i0"),
    define_alias("aten::special_modified_bessel_i1", "aten::special_i1"),

    SCONCE_POLYNOMIAL(polynomial<kChebyshevT>, "chebyshev_polynomial_t"),
    SCONCE_POLYNOMIAL(polynomial<kChebyshevU>, "chebyshev_polynomial_u"),
    SCONCE_POLYNOMIAL(polynomial<kChebyshevV>, "chebyshev_polynomial_v"),
    SCONCE_POLYNOMIAL(polynomial<kChebyshevW>, "chebyshev_polynomial_w"),
    SCONCE_POLYNOMIAL(shifted_polynomial<kChebyshevT>, "shifted_chebyshev_polynomial_t"),
    SCONCE_POLYNOMIAL(shifted_polynomial<kChebyshevU>, "shifted_chebyshev_polynomial_u"),
    SCONCE_POLYNOMIAL(shifted_polynomial<kChebyshevV>, "shifted_chebyshev_polynomial_v"),
    SCONCE_POLYNOMIAL(shifted_polynomial<kChebyshevW>, "shifted_chebyshev_polynomial_w"),
    SCONCE_POLYNOMIAL(polynomial<kHermiteH>, "hermite_polynomial_h"),
    SCONCE_POLYNOMIAL(polynomial<kHermiteHe>, "hermite_polynomial_he"),
    SCONCE_POLYNOMIAL(polynomial<kLaguerre>, "laguerre_polynomial_l"),
    SCONCE_POLYNOMIAL(polynomial<kLegendre>, "legendre_polynomial_p"),
};

#undef SCONCE_POLYNOMIAL

}  // namespace

OpDefs special_function_ops() { return kOps; }

}  // namespace sconce::ops
