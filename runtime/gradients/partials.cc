#include "sconce/runtime/gradients/partials.h"

#include <numbers>

#include "sconce/devices/prim/elementwise.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

using prim::apply;
using prim::Opcode;
using enum prim::Opcode;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

constexpr int kResultBit = 1 << StepValues::kResult;

class Partials {
 public:
  Partials(const StepValues& step, int k) : step_(step), k_(k) {}

  // Of the steps that multiply a gradient by one factor.
  std::optional<Expr> factor() const {
    // clang-format off
    switch (step_.opcode) {
      case kMultiply: return step_.value(1 - k_);
      case kPow: return k_ == 0 ? power_slope() : y() * log(a());
      case kRemainder: return -floor_divide(a(), b());
      case kFmod: return -trunc_divide(a(), b());
      case kDivide: return -(y() / b());
      case kSqrt: return 0.5 / y();
      case kExp: return y();
      case kExpm1: return y() + 1;
      case kLog: return 1 / a();
      case kLog1p: return 1 / (a() + 1);
      case kLog2: return std::numbers::log2e / a();
      case kLog10: return std::numbers::log10e / a();
      case kSin: return cos(a());
      case kCos: return -sin(a());
      case kTan: return y() * y() + 1;
      case kAsin: return rsqrt(1 - a() * a());
      case kAcos: return -rsqrt(1 - a() * a());
      case kAtan: return 1 / (a() * a() + 1);
      case kSinh: return apply(kCosh, a());
      case kCosh: return apply(kSinh, a());
      case kTanh: return 1 - y() * y();
      case kAsinh: return rsqrt(a() * a() + 1);
      case kAcosh: return rsqrt(a() + 1) * rsqrt(a() - 1);
      case kAtanh: return 1 / (1 - a() * a());
      case kSigmoid: return y() * (1 - y());
      case kSilu: return silu_slope();
      case kElu: return k_ == 0 ? where(a() > 0, 1, b() * exp(a())) : where(a() > 0, 0, expm1(a()));
      case kPrelu: return k_ == 0 ? where(a() > 0, 1, b()) : where(a() > 0, 0, a());
      case kGelu: return gelu_slope();
      case kErf: return exp(-(a() * a())) * (2 * inv_sqrtpi);
      case kErfc: return exp(-(a() * a())) * (-2 * inv_sqrtpi);
      case kErfcx: return 2 * a() * y() - 2 * inv_sqrtpi;
      case kErfinv: return exp(y() * y()) * (0.5 / inv_sqrtpi);
      case kNdtri: return exp(y() * y() * 0.5) * (sqrt2 / inv_sqrtpi);
      case kAtan2: return (k_ == 0 ? b() : -a()) / (a() * a() + b() * b());
      case kHypot: return step_.value(k_) / y();
      case kCopySign: return sign(a()) * apply(kCopySign, 1, b());
      case kMantissa: return pow(2, -apply(kExponent, a()));
      case kLgamma: return apply(kPolygamma, a(), 0);
      case kPolygamma: return apply(kPolygamma, a(), b() + 1);
      default: return special_factor();
    }
    // clang-format on
  }

  // Of the steps that choose among their operands.
  Flow choice(const Expr& g) const {
    if (step_.opcode == kWhere) return {g, k_ == 1 ? a() : logical_not(a())};
    if (step_.opcode == kClamp) {
      const Expr high = step_.value(2);
      if (k_ == 1) return {g, logical_and(a() < b(), b() < high)};
      if (k_ == 2) return {g, logical_or(a() > high, high < b())};
      return {g, step_.ties == Ties::kNothing ? logical_and(a() > b(), a() < high)
                                              : logical_and(a() >= b(), a() <= high)};
    }
    const Expr own = step_.value(k_);
    const Expr other = step_.value(1 - k_);
    const Expr larger = step_.opcode == kMaximum ? own : other;
    const Expr smaller = step_.opcode == kMaximum ? other : own;
    if (step_.ties == Ties::kHalf) {
      return {where(equal(own, other), g * 0.5, g), logical_not(larger < smaller)};
    }
    const bool wins_ties = (step_.ties == Ties::kAll) == (k_ == 0);
    return {g, wins_ties ? larger >= smaller : logical_not(larger <= smaller)};
  }

  // Of the complex steps that are not analytic.
  Flow complex_part(const Expr& g) const {
    const Expr i = Scalar::complex(0, 1);
    // clang-format off
    switch (step_.opcode) {
      case kReal: return {real(g)};
      case kImag: return {real(g) * i};
      case kAbs: return {real(g) * sign(a())};
      case kAngle: return {real(g) * i / conj(a()), not_equal(a(), 0)};
      default: return {i * y() * imag(g * conj(y())) / abs(a()), not_equal(a(), 0)};
    }
    // clang-format on
  }

  Expr a() const { return step_.value(0); }
  Expr b() const { return step_.value(1); }
  Expr y() const { return step_.value(StepValues::kResult); }

 private:
  Expr power_slope() const {
    const std::optional<Scalar>& power = step_.constant_b;
    if (!power || power->is_complex()) return b() * pow(a(), b() - 1);
    const double n = power->to_double();
    return n == 1 ? Expr(1) : n == 2 ? a() * 2 : pow(a(), n - 1) * n;
  }

  Expr silu_slope() const {
    const Expr gate = sigmoid(a());
    return gate * (a() * (1 - gate) + 1);
  }

  Expr gelu_slope() const {
    return (erf(a() * (1 / sqrt2)) + 1) * 0.5 + a() * exp(a() * a() * -0.5) * (inv_sqrtpi / sqrt2);
  }

  std::optional<Expr> special_factor() const {
    const Opcode opcode = step_.opcode;
    if (opcode == kZeta && k_ == 1) return -a() * apply(kZeta, a() + 1, b());
    if ((opcode == kGammaP || opcode == kGammaQ) && k_ == 1) {
      return exp((a() - 1) * log(b()) - b() - lgamma(a())) * (opcode == kGammaP ? 1 : -1);
    }
    if (opcode < kBesselJ || opcode > kBesselK || !step_.constant_b) return std::nullopt;
    const bool is_first = step_.constant_b->to_double() == 1;
    const Expr other = apply(opcode, a(), is_first ? 0 : 1);
    if (opcode == kBesselK) return is_first ? y() - other - y() / a() : y() - other;
    if (opcode == kBesselY) return is_first ? other - y() / a() : -other;
    const Expr decay = opcode == kBesselI ? sign(a()) * y() : Expr(0);
    if (!is_first) return (opcode == kBesselI ? other : -other) - decay;
    return where(equal(a(), 0), 0.5, other - decay - y() / a());
  }

  const StepValues& step_;
  const int k_;
};

// Whether the step is flat in that operand, wherever it has a slope at all.
bool is_flat(Opcode opcode, int k) {
  // clang-format off
  switch (opcode) {
    case kFloorDivide: case kTruncDivide: case kFloor: case kCeil: case kTrunc: case kRound:
    case kExponent: return true;
    case kWhere: return k == 0;
    case kCopySign: case kPolygamma: case kBesselJ: case kBesselY: case kBesselI: case kBesselK:
      return k == 1;
    default: return traits_of(opcode).has(prim::OpcodeTraits::kGivesBool);
  }
  // clang-format on
}

}  // namespace

int values_needed(Opcode opcode, int k) {
  if (is_flat(opcode, k)) return 0;
  // clang-format off
  switch (opcode) {
    case kIdentity: case kNegate: case kAdd: case kSubtract: case kConj: case kReal: case kImag:
      return 0;
    case kMultiply: return 1 << (1 - k);
    case kWhere: case kAbs: case kLog: case kSin: case kCos: case kSilu: case kGelu: return 1;
    case kDivide: return k == 0 ? 2 : 2 | kResultBit;
    case kSqrt: case kExp: case kExpm1: case kTan: case kTanh: case kSigmoid: return kResultBit;
    case kPow: return k == 0 ? 3 : 3 | kResultBit;
    case kMinimum: case kMaximum: case kClamp: case kElu: case kPrelu: return 7;
    default: return 7 | kResultBit;
  }
  // clang-format on
}

absl::StatusOr<std::optional<Flow>> flow_to(const StepValues& step, int k, const Expr& g) {
  const Opcode opcode = step.opcode;
  if (is_flat(opcode, k)) return std::nullopt;
  const Partials partials(step, k);
  const auto conjugated = [&step](const Expr& x) { return step.is_complex ? conj(x) : x; };
  // clang-format off
  switch (opcode) {
    case kIdentity: case kAdd: return Flow{g};
    case kNegate: return Flow{-g};
    case kConj: return Flow{conjugated(g)};
    case kSubtract: return Flow{k == 0 ? g : -g};
    case kWhere: case kMinimum: case kMaximum: case kClamp: return partials.choice(g);
    case kReal: case kImag: case kAbs: case kAngle: case kSign:
      if (step.is_complex) return partials.complex_part(g);
      if (opcode == kAbs) return Flow{g * sign(partials.a())};
      return opcode == kReal ? std::optional(Flow{g}) : std::nullopt;
    default: break;
  }
  // clang-format on
  if (k == 0 && (opcode == kRemainder || opcode == kFmod)) return Flow{g};
  if (k == 0 && opcode == kDivide) return Flow{g / conjugated(partials.b())};
  const std::optional<Expr> factor = partials.factor();
  if (!factor) return no_rule(concat("operand ", k + 1, " of ", traits_of(opcode).name));
  Flow flow = {g * conjugated(*factor)};
  if (opcode != kPow) return flow;
  if (k == 1) {
    const Expr has_base = not_equal(partials.a(), 0);
    flow.where = step.is_complex ? has_base : logical_or(has_base, partials.b() < 0);
  } else if (!step.constant_b) {
    flow.where = not_equal(partials.b(), 0);
  } else if (!step.constant_b->to_bool()) {
    return std::nullopt;
  }
  return flow;
}

}  // namespace sconce::gradients
