// The steps of an elementwise program.
#ifndef SCONCE_DEVICES_PRIM_OPCODE_H_
#define SCONCE_DEVICES_PRIM_OPCODE_H_

#include <cstdint>

namespace sconce::prim {

// The operands are called a, b and c. Without a comment, a step is the function of that name in
// expr.h, or else in <cmath>. Plug-ins see these numbers, so new ones go at the end.
enum class Opcode : uint8_t {
  kIdentity,
  kNegate,
  kAdd,
  kSubtract,
  kMultiply,
  kPow,  // For integers, a negative power is 0 unless a is 1 or -1.
  kWhere,
  kAbs,
  kSign,  // 0 for NaN; a / |a| for a complex number other than 0.
  kConj,
  kReal,
  kImag,
  kFloorDivide,
  kTruncDivide,
  kRemainder,
  kFmod,
  kMinimum,
  kMaximum,
  kClamp,  // minimum(maximum(a, b), c)
  kFloor,
  kCeil,
  kTrunc,
  kRound,

  kBitNot,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,  // A count outside 0 to 63 shifts every bit out, here and to the right.
  kShiftRight,
  kGcd,

  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kEqual,
  kNotEqual,
  kLogicalNot,
  kLogicalAnd,
  kLogicalOr,
  kIsInf,

  kDivide,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kAngle,
  kSigmoid,
  kSilu,   // a * sigmoid(a)
  kElu,    // a > 0 ? a : b * expm1(a)
  kPrelu,  // a > 0 ? a : b * a
  kGelu,
  kErf,
  kErfc,
  kAtan2,
  kHypot,
  kCopySign,
  kMantissa,  // The two results of frexp.
  kExponent,
  kLgamma,

  kErfcx,      // exp(a^2) erfc(a)
  kErfinv,     // The inverse of erf.
  kNdtri,      // The inverse of the standard normal distribution function.
  kPolygamma,  // Derivative number b + 1 of lgamma at a.
  kZeta,       // The sum of (b + k)^-a over k from 0.
  kGammaP,     // The regularised lower incomplete gamma function of shape a at b.
  kGammaQ,     // 1 minus that.
  kBesselJ,    // Of order b, which is 0 or 1, here and in the next three.
  kBesselY,
  kBesselI,  // Scaled by exp(-|a|).
  kBesselK,  // Scaled by exp(a).
  kAiryAi,
  kPolynomial,  // The member of degree trunc(b) of the Polynomials family c, at a; 0 if b < 0.
};

enum class Polynomials : uint8_t {
  kChebyshevT,
  kChebyshevU,
  kChebyshevV,
  kChebyshevW,
  kHermiteH,
  kHermiteHe,
  kLaguerre,
  kLegendre,
};

struct OpcodeTraits {
  enum Flag : uint8_t {
    kTakesComplex = 1,
    kNeedsIntegers = 2,  // Or bool.
    kMakesFloating = 4,
    kGivesBool = 8,
    kGivesReal = 16,
  };

  bool has(Flag flag) const { return (flags & flag) != 0; }

  Opcode opcode;
  const char* name;
  uint8_t arity;
  uint8_t flags;
};

const OpcodeTraits& traits_of(Opcode opcode);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_OPCODE_H_
