#include "sconce/devices/cpu/elementwise/scalar_steps.h"

#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <type_traits>

#include "sconce/devices/cpu/elementwise/special_functions.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/platform/math.h"

namespace sconce::cpu {
namespace {

using prim::Opcode;
using enum Opcode;
using Complex = std::complex<double>;

template <typename T, typename Function, int... kOperands>
bool map_tile(const StepCall& shared) {
  const StepCall call = shared;  // A copy cannot alias the results, so it stays in registers.
  for (int64_t row = 0; row < call.size.rows; ++row) {
    T* result = call.result.row<T>(row);
    for (int64_t i = 0; i < call.size.columns; ++i) {
      result[i] = static_cast<T>(Function()(call.operands[kOperands].template row<T>(
          row)[i & -call.operands[kOperands].column_step]...));
    }
  }
  return true;
}

template <typename T, typename Function>
constexpr StepFunction step(Function) {
  if constexpr (std::is_invocable_v<Function, T>) {
    return map_tile<T, Function, 0>;
  } else if constexpr (std::is_invocable_v<Function, T, T>) {
    return map_tile<T, Function, 0, 1>;
  } else {
    return map_tile<T, Function, 0, 1, 2>;
  }
}

// A step that fails if the second operand holds a value that `Accepts` does not.
template <typename T, typename Accepts, typename Function>
StepFunction guarded_step(Accepts, Function) {
  return [](const StepCall& call) {
    const Tile& guarded = call.operands[1];
    for (int64_t row = 0; row < call.size.rows; ++row) {
      for (int64_t i = 0; i <= (call.size.columns - 1) * guarded.column_step; ++i) {
        if (!Accepts()(guarded.row<T>(row)[i])) return false;
      }
    }
    return step<T>(Function())(call);
  };
}

// Each of these is the step that computes an expression of a, b and c, which are of type T.
#define SCONCE_OF_A(...) step<T>([](T a) { return __VA_ARGS__; })
#define SCONCE_OF_AB(...) step<T>([](T a, T b) { return __VA_ARGS__; })
#define SCONCE_OF_ABC(...) step<T>([](T a, T b, T c) { return __VA_ARGS__; })

struct Division {
  int64_t quotient;
  int64_t remainder;
};

Division truncating(int64_t a, int64_t b) {
  if (b == -1) return {static_cast<int64_t>(-static_cast<uint64_t>(a)), 0};  // It could trap.
  const auto short_a = static_cast<int32_t>(a);
  const auto short_b = static_cast<int32_t>(b);
  // Much the faster instruction.
  if (short_a == a && short_b == b) return {short_a / short_b, short_a % short_b};
  return {a / b, a % b};
}

Division flooring(int64_t a, int64_t b) {
  const Division result = truncating(a, b);
  const int64_t rounds_down = -static_cast<int64_t>(((a ^ b) < 0) & (result.remainder != 0));
  return {result.quotient + rounds_down, result.remainder + (b & rounds_down)};
}

uint64_t magnitude(int64_t a) { return a < 0 ? -static_cast<uint64_t>(a) : a; }

uint64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && magnitude(base) != 1) return 0;
  uint64_t result = 1;
  uint64_t square = base;
  for (uint64_t rest = magnitude(exponent); rest > 0; rest >>= 1, square *= square) {
    if (rest % 2 == 1) result *= square;
  }
  return result;
}

Complex power(Complex a, Complex b) {
  if (b == 0.0) return 1;
  if (b == 1.0) return a;
  return b == 2.0 ? a * a : std::pow(a, b);
}

double exp_minus_1(double a) { return std::expm1(a); }
Complex exp_minus_1(Complex a) {
  const double half_sine = std::sin(a.imag() / 2);
  return {std::expm1(a.real()) * std::cos(a.imag()) - 2 * half_sine * half_sine,
          std::exp(a.real()) * std::sin(a.imag())};
}

double log_1_plus(double a) { return std::log1p(a); }
Complex log_1_plus(Complex a) {
  if (!(std::abs(a) < 0.5)) return std::log(1.0 + a);
  return {std::log1p(2 * a.real() + std::norm(a)) / 2, std::arg(1.0 + a)};
}

std::pair<double, int> split_float(double a) {
  int exponent = 0;
  const double mantissa = std::frexp(a, &exponent);
  return {mantissa, exponent};
}

// The square root is many times faster than hypot, and as good unless the square leaves the range.
double length(Complex a) {
  const double square = a.real() * a.real() + a.imag() * a.imag();
  return square > 0x1p-900 && square < 0x1p900 ? std::sqrt(square) : std::abs(a);
}

// clang-format off
// For float64 and complex128.
template <typename T>
StepFunction analytic_step(Opcode opcode) {
  switch (opcode) {
    case kExp: return SCONCE_OF_A(std::exp(a));
    case kLog: return SCONCE_OF_A(std::log(a));
    case kTanh: return SCONCE_OF_A(std::tanh(a));
    case kSigmoid: return SCONCE_OF_A(1.0 / (1.0 + std::exp(-a)));
    case kExpm1: return SCONCE_OF_A(exp_minus_1(a));
    case kLog1p: return SCONCE_OF_A(log_1_plus(a));
    case kLog10: return SCONCE_OF_A(std::log10(a));
    case kSin: return SCONCE_OF_A(std::sin(a));
    case kCos: return SCONCE_OF_A(std::cos(a));
    case kTan: return SCONCE_OF_A(std::tan(a));
    case kAsin: return SCONCE_OF_A(std::asin(a));
    case kAcos: return SCONCE_OF_A(std::acos(a));
    case kAtan: return SCONCE_OF_A(std::atan(a));
    case kSinh: return SCONCE_OF_A(std::sinh(a));
    case kCosh: return SCONCE_OF_A(std::cosh(a));
    case kAsinh: return SCONCE_OF_A(std::asinh(a));
    case kAcosh: return SCONCE_OF_A(std::acosh(a));
    case kAtanh: return SCONCE_OF_A(std::atanh(a));
    case kSilu: return SCONCE_OF_A(a / (1.0 + std::exp(-a)));
    default: return nullptr;
  }
}

StepFunction special_step(Opcode opcode) {
  using T = double;
  switch (opcode) {
    case kLgamma: return SCONCE_OF_A(platform::log_gamma(a));
    case kErfcx: return SCONCE_OF_A(special::erfcx(a));
    case kErfinv: return SCONCE_OF_A(special::erfinv(a));
    case kNdtri: return SCONCE_OF_A(special::ndtri(a));
    case kPolygamma: return SCONCE_OF_AB(special::polygamma(b, a));
    case kZeta: return SCONCE_OF_AB(special::zeta(a, b));
    case kGammaP: return SCONCE_OF_AB(special::incomplete_gamma(a, b).lower);
    case kGammaQ: return SCONCE_OF_AB(special::incomplete_gamma(a, b).upper);
    case kBesselJ: return SCONCE_OF_AB(std::isinf(a) ? NAN : platform::bessel_j(b == 0 ? 0 : 1, a));
    case kBesselY: return SCONCE_OF_AB(std::isinf(a) ? NAN : platform::bessel_y(b == 0 ? 0 : 1, a));
    case kBesselI: return SCONCE_OF_AB(special::scaled_bessel_i(b == 0 ? 0 : 1, a));
    case kBesselK: return SCONCE_OF_AB(special::scaled_bessel_k(b == 0 ? 0 : 1, a));
    case kAiryAi: return SCONCE_OF_A(special::airy_ai(a));
    case kPolynomial:
      return guarded_step<T>([](T b) { return !(b > kHighestDegree); }, [](T a, T b, T c) {
        return b > -1 ? special::polynomial(static_cast<prim::Polynomials>(c), static_cast<int>(b), a)
                      : 0;
      });
    default: return analytic_step<T>(opcode);
  }
}
// clang-format on

template <typename Function>
StepFunction dividing_step(Function function) {
  return guarded_step<int64_t>([](int64_t b) { return b != 0; }, function);
}

// clang-format off
StepFunction float64_step(Opcode opcode) {
  using T = double;
  switch (opcode) {
    case kPow: return SCONCE_OF_AB(b == 2 ? a * a : b == 0.5 ? std::sqrt(a) : std::pow(a, b));
    case kLog2: return SCONCE_OF_A(std::log2(a));
    case kAngle: return SCONCE_OF_A(std::isnan(a) ? a : a < 0 ? std::numbers::pi : 0);
    case kElu: return SCONCE_OF_AB(a > 0 ? a : b * std::expm1(a));
    case kGelu: return SCONCE_OF_A(a / 2 * std::erfc(-a / std::numbers::sqrt2));
    case kErf: return SCONCE_OF_A(std::erf(a));
    case kErfc: return SCONCE_OF_A(std::erfc(a));
    case kAtan2: return SCONCE_OF_AB(std::atan2(a, b));
    case kHypot: return SCONCE_OF_AB(length({a, b}));
    case kMantissa: return SCONCE_OF_A(split_float(a).first);
    case kExponent: return SCONCE_OF_A(split_float(a).second);
    default: return special_step(opcode);
  }
}

StepFunction int64_step(Opcode opcode) {
  using T = int64_t;
  switch (opcode) {
    case kPow: return SCONCE_OF_AB(power(a, b));
    case kTruncDivide: return dividing_step([](T a, T b) { return truncating(a, b).quotient; });
    case kFmod: return dividing_step([](T a, T b) { return truncating(a, b).remainder; });
    case kFloorDivide: return dividing_step([](T a, T b) { return flooring(a, b).quotient; });
    case kRemainder: return dividing_step([](T a, T b) { return flooring(a, b).remainder; });
    case kShiftLeft: return SCONCE_OF_AB(b < 0 || b > 63 ? 0 : a << b);
    case kShiftRight: return SCONCE_OF_AB(a >> (b < 0 || b > 63 ? 63 : b));
    case kGcd: return SCONCE_OF_AB(std::gcd(magnitude(a), magnitude(b)));
    default: return nullptr;
  }
}

StepFunction complex128_step(Opcode opcode) {
  using T = Complex;
  switch (opcode) {
    case kIdentity: return SCONCE_OF_A(a);
    case kNegate: return SCONCE_OF_A(-a);
    case kAdd: return SCONCE_OF_AB(a + b);
    case kSubtract: return SCONCE_OF_AB(a - b);
    case kMultiply: return SCONCE_OF_AB(a * b);
    case kDivide: return SCONCE_OF_AB(a / b);
    case kPow: return SCONCE_OF_AB(power(a, b));
    case kWhere: return SCONCE_OF_ABC(a != T() ? b : c);
    case kAbs: return SCONCE_OF_A(length(a));
    case kSign: return SCONCE_OF_A(a == 0.0 ? T() : a / length(a));
    case kConj: return SCONCE_OF_A(std::conj(a));
    case kReal: return SCONCE_OF_A(a.real());
    case kImag: return SCONCE_OF_A(a.imag());
    case kAngle: return SCONCE_OF_A(std::arg(a));
    case kEqual: return SCONCE_OF_AB(a == b);
    case kNotEqual: return SCONCE_OF_AB(a != b);
    case kLogicalNot: return SCONCE_OF_A(a == T());
    case kLogicalAnd: return SCONCE_OF_AB(a != T() && b != T());
    case kLogicalOr: return SCONCE_OF_AB(a != T() || b != T());
    case kIsInf: return SCONCE_OF_A(std::isinf(a.real()) || std::isinf(a.imag()));
    case kSqrt: return SCONCE_OF_A(std::sqrt(a));
    case kLog2: return SCONCE_OF_A(std::log(a) / std::numbers::ln2);
    default: return analytic_step<T>(opcode);
  }
}
// clang-format on

}  // namespace

StepFunction scalar_step(DType lanes, Opcode opcode) {
  if (lanes == DType::kFloat64) return float64_step(opcode);
  if (lanes == DType::kInt64) return int64_step(opcode);
  return lanes == DType::kComplex128 ? complex128_step(opcode) : nullptr;
}

StepFunction step_function(DType lanes, Opcode opcode) {
  const StepFunction on_vectors = SCONCE_FOR_ACTIVE_ISA(vector_step(lanes, opcode));
  return on_vectors != nullptr ? on_vectors : scalar_step(lanes, opcode);
}

#undef SCONCE_OF_A
#undef SCONCE_OF_AB
#undef SCONCE_OF_ABC

}  // namespace sconce::cpu
