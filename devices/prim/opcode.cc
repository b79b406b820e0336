#include "sconce/devices/prim/opcode.h"

#include <iterator>

namespace sconce::prim {
namespace {

using enum Opcode;

constexpr uint8_t kComplex = OpcodeTraits::kTakesComplex;
constexpr uint8_t kIntegers = OpcodeTraits::kNeedsIntegers;
constexpr uint8_t kFloating = OpcodeTraits::kMakesFloating;
constexpr uint8_t kTest = OpcodeTraits::kGivesBool;
constexpr uint8_t kRealPart = OpcodeTraits::kGivesReal;

constexpr OpcodeTraits kTraits[] = {
    {kIdentity, "identity", 1, kComplex},
    {kNegate, "negate", 1, kComplex},
    {kAdd, "add", 2, kComplex},
    {kSubtract, "subtract", 2, kComplex},
    {kMultiply, "multiply", 2, kComplex},
    {kPow, "pow", 2, kComplex},
    {kWhere, "where", 3, kComplex},
    {kAbs, "abs", 1, kComplex | kRealPart},
    {kSign, "sign", 1, kComplex},
    {kConj, "conj", 1, kComplex},
    {kReal, "real", 1, kComplex | kRealPart},
    {kImag, "imag", 1, kComplex | kRealPart},
    {kFloorDivide, "floor_divide", 2, 0},
    {kTruncDivide, "trunc_divide", 2, 0},
    {kRemainder, "remainder", 2, 0},
    {kFmod, "fmod", 2, 0},
    {kMinimum, "minimum", 2, 0},
    {kMaximum, "maximum", 2, 0},
    {kClamp, "clamp", 3, 0},
    {kFloor, "floor", 1, 0},
    {kCeil, "ceil", 1, 0},
    {kTrunc, "trunc", 1, 0},
    {kRound, "round", 1, 0},
    {kBitNot, "bit_not", 1, kIntegers},
    {kBitAnd, "bit_and", 2, kIntegers},
    {kBitOr, "bit_or", 2, kIntegers},
    {kBitXor, "bit_xor", 2, kIntegers},
    {kShiftLeft, "shift_left", 2, kIntegers},
    {kShiftRight, "shift_right", 2, kIntegers},
    {kGcd, "gcd", 2, kIntegers},
    {kLess, "less", 2, kTest},
    {kLessEqual, "less_equal", 2, kTest},
    {kGreater, "greater", 2, kTest},
    {kGreaterEqual, "greater_equal", 2, kTest},
    {kEqual, "equal", 2, kTest | kComplex},
    {kNotEqual, "not_equal", 2, kTest | kComplex},
    {kLogicalNot, "logical_not", 1, kTest | kComplex},
    {kLogicalAnd, "logical_and", 2, kTest | kComplex},
    {kLogicalOr, "logical_or", 2, kTest | kComplex},
    {kIsInf, "is_inf", 1, kTest | kComplex},
    {kDivide, "divide", 2, kFloating | kComplex},
    {kSqrt, "sqrt", 1, kFloating | kComplex},
    {kExp, "exp", 1, kFloating | kComplex},
    {kExpm1, "expm1", 1, kFloating | kComplex},
    {kLog, "log", 1, kFloating | kComplex},
    {kLog1p, "log1p", 1, kFloating | kComplex},
    {kLog2, "log2", 1, kFloating | kComplex},
    {kLog10, "log10", 1, kFloating | kComplex},
    {kSin, "sin", 1, kFloating | kComplex},
    {kCos, "cos", 1, kFloating | kComplex},
    {kTan, "tan", 1, kFloating | kComplex},
    {kAsin, "asin", 1, kFloating | kComplex},
    {kAcos, "acos", 1, kFloating | kComplex},
    {kAtan, "atan", 1, kFloating | kComplex},
    {kSinh, "sinh", 1, kFloating | kComplex},
    {kCosh, "cosh", 1, kFloating | kComplex},
    {kTanh, "tanh", 1, kFloating | kComplex},
    {kAsinh, "asinh", 1, kFloating | kComplex},
    {kAcosh, "acosh", 1, kFloating | kComplex},
    {kAtanh, "atanh", 1, kFloating | kComplex},
    {kAngle, "angle", 1, kFloating | kComplex | kRealPart},
    {kSigmoid, "sigmoid", 1, kFloating | kComplex},
    {kSilu, "silu", 1, kFloating | kComplex},
    {kElu, "elu", 2, kFloating},
    {kPrelu, "prelu", 2, kFloating},
    {kGelu, "gelu", 1, kFloating},
    {kErf, "erf", 1, kFloating},
    {kErfc, "erfc", 1, kFloating},
    {kAtan2, "atan2", 2, kFloating},
    {kHypot, "hypot", 2, kFloating},
    {kCopySign, "copy_sign", 2, kFloating},
    {kMantissa, "mantissa", 1, kFloating},
    {kExponent, "exponent", 1, kFloating},
    {kLgamma, "lgamma", 1, kFloating},
    {kErfcx, "erfcx", 1, kFloating},
    {kErfinv, "erfinv", 1, kFloating},
    {kNdtri, "ndtri", 1, kFloating},
    {kPolygamma, "polygamma", 2, kFloating},
    {kZeta, "zeta", 2, kFloating},
    {kGammaP, "gamma_p", 2, kFloating},
    {kGammaQ, "gamma_q", 2, kFloating},
    {kBesselJ, "bessel_j", 2, kFloating},
    {kBesselY, "bessel_y", 2, kFloating},
    {kBesselI, "bessel_i", 2, kFloating},
    {kBesselK, "bessel_k", 2, kFloating},
    {kAiryAi, "airy_ai", 1, kFloating},
    {kPolynomial, "polynomial", 3, kFloating},
};

constexpr bool follows_the_enum() {
  for (size_t i = 0; i < std::size(kTraits); ++i) {
    if (static_cast<size_t>(kTraits[i].opcode) != i) return false;
  }
  return kTraits[std::size(kTraits) - 1].opcode == kPolynomial;
}
static_assert(follows_the_enum());

}  // namespace

const OpcodeTraits& traits_of(Opcode opcode) { return kTraits[static_cast<size_t>(opcode)]; }

}  // namespace sconce::prim
