// The steps of elementwise programs that run on whole vectors.
#include "sconce/devices/cpu/elementwise/double_functions-inl.h"
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"
#include "sconce/devices/cpu/elementwise/vector_functions-inl.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using prim::Opcode;
using enum Opcode;

HWY_INLINE Floats inverse(Floats a) { return splat(1) / a; }
HWY_INLINE Floats inverse_root(Floats a) { return inverse(hn::Sqrt(a)); }

bool float32_power(const StepCall& call) {
  using A = Arithmetic<float>;
  const Tile& exponent = call.operands[1];
  if (exponent.row_step == 0 && exponent.column_step == 0) {
    const float value = *exponent.row<float>(0);
    if (value == 1) return kUnary<float, A::identity>(call);
    if (value == 2) return kUnary<float, A::square>(call);
    if (value == 3) return kUnary<float, A::cube>(call);
    if (value == 0.5F) return kUnary<float, A::square_root>(call);
    if (value == -0.5F) return kUnary<float, inverse_root>(call);
    if (value == -1) return kUnary<float, inverse>(call);
  }
  return kBinary<float, vector_pow>(call);
}

// clang-format off
template <typename T, typename A = Arithmetic<T>>
StepFunction real_step(Opcode opcode) {
  switch (opcode) {
    case kIdentity: case kConj: case kReal: return kUnary<T, A::identity>;
    case kImag: return kUnary<T, A::zero>;
    case kNegate: return kUnary<T, A::negate>;
    case kAdd: return kBinary<T, A::add>;
    case kSubtract: return kBinary<T, A::subtract>;
    case kMultiply:
      if constexpr (sizeof(T) > 1) return kBinary<T, A::multiply>;
      return nullptr;
    case kWhere: return kTernary<T, A::where>;
    case kAbs: return kUnary<T, A::magnitude>;
    case kSign: return kUnary<T, A::sign>;
    case kMinimum: return kBinary<T, A::minimum>;
    case kMaximum: return kBinary<T, A::maximum>;
    case kClamp: return kTernary<T, A::clamp>;
    case kLess: return kBinary<T, A::less>;
    case kLessEqual: return kBinary<T, A::less_equal>;
    case kGreater: return kBinary<T, A::greater>;
    case kGreaterEqual: return kBinary<T, A::greater_equal>;
    case kEqual: return kBinary<T, A::equal>;
    case kNotEqual: return kBinary<T, A::not_equal>;
    case kLogicalNot: return kUnary<T, A::logical_not>;
    case kLogicalAnd: return kBinary<T, A::logical_and>;
    case kLogicalOr: return kBinary<T, A::logical_or>;
    default: return nullptr;
  }
}

template <typename T, typename A = Arithmetic<T>>
StepFunction floating_step(Opcode opcode) {
  switch (opcode) {
    case kDivide: return kBinary<T, A::divide>;
    case kFloorDivide: return kBinary<T, A::floor_divide>;
    case kTruncDivide: return kBinary<T, A::trunc_divide>;
    case kRemainder: return kBinary<T, A::remainder>;
    case kFmod: return kBinary<T, A::fmod>;
    case kFloor: return kUnary<T, A::round_down>;
    case kCeil: return kUnary<T, A::round_up>;
    case kTrunc: return kUnary<T, A::round_inward>;
    case kRound: return kUnary<T, A::round_to_even>;
    case kIsInf: return kUnary<T, A::is_infinite>;
    case kSqrt: return kUnary<T, A::square_root>;
    case kCopySign: return kBinary<T, A::copy_sign>;
    case kPrelu: return kBinary<T, A::prelu>;
    default: return real_step<T>(opcode);
  }
}

StepFunction float32_step(Opcode opcode) {
  switch (opcode) {
    case kPow: return float32_power;
    case kExp: return kUnary<float, full_exp>;
    case kExpm1: return kUnary<float, full_expm1>;
    case kLog: return kUnary<float, vector_log>;
    case kLog1p: return kUnary<float, vector_log1p>;
    case kLog2: return kUnary<float, vector_log2>;
    case kLog10: return kUnary<float, vector_log10>;
    case kSin: return kUnary<float, vector_sin>;
    case kCos: return kUnary<float, vector_cos>;
    case kTan: return kUnary<float, vector_tan>;
    case kAsin: return kUnary<float, vector_asin>;
    case kAcos: return kUnary<float, vector_acos>;
    case kAtan: return kUnary<float, vector_atan>;
    case kAtan2: return kBinary<float, vector_atan2>;
    case kSinh: return kUnary<float, vector_sinh>;
    case kCosh: return kUnary<float, vector_cosh>;
    case kTanh: return kUnary<float, full_tanh>;
    case kAsinh: return kUnary<float, vector_asinh>;
    case kAcosh: return kUnary<float, vector_acosh>;
    case kAtanh: return kUnary<float, vector_atanh>;
    case kSigmoid: return kUnary<float, full_sigmoid>;
    case kSilu: return kUnary<float, vector_silu>;
    case kElu: return kBinary<float, vector_elu>;
    case kGelu: return kUnary<float, vector_gelu>;
    case kErf: return kUnary<float, vector_erf>;
    default: return floating_step<float>(opcode);
  }
}

StepFunction float64_step(Opcode opcode) {
  switch (opcode) {
    case kExp: return kUnary<double, double_exp<>>;
    case kLog: return kUnary<double, double_log<>>;
    case kTanh: return kUnary<double, double_tanh>;
    case kSigmoid: return kUnary<double, double_sigmoid>;
    default: return floating_step<double>(opcode);
  }
}

template <typename T, typename A = Arithmetic<T>>
StepFunction integer_step(Opcode opcode) {
  switch (opcode) {
    case kFloor: case kCeil: case kTrunc: case kRound: return kUnary<T, A::identity>;
    case kIsInf: return kUnary<T, A::zero>;
    case kBitNot: return kUnary<T, A::bit_not>;
    case kBitAnd: return kBinary<T, A::bit_and>;
    case kBitOr: return kBinary<T, A::bit_or>;
    case kBitXor: return kBinary<T, A::bit_xor>;
    default: return real_step<T>(opcode);
  }
}

StepFunction bool_step(Opcode opcode) {
  switch (opcode) {
    case kIdentity: case kWhere: case kLogicalNot: case kLogicalAnd: case kLogicalOr:
      return real_step<uint8_t>(opcode);
    case kNotEqual: return kBinary<uint8_t, Arithmetic<uint8_t>::logical_xor>;
    default: return nullptr;
  }
}

#if HWY_TARGET == HWY_SCALAR
StepFunction complex64_step(Opcode opcode) { return nullptr; }
#else
// Each 64-bit lane holds the two parts of one number.
template <Floats (*kFunction)(Floats, Floats)>
HWY_INLINE Doubles on_pairs(Doubles a, Doubles b) {
  return hn::BitCast(kTag<double>, kFunction(hn::BitCast(kFloats, a), hn::BitCast(kFloats, b)));
}

HWY_INLINE Floats complex_product(Floats a, Floats b) {
  const Floats crossed = hn::DupOdd(a) * hn::Reverse2(kFloats, b);
  return hn::MulAdd(hn::DupEven(a), b, hn::OddEven(crossed, hn::Neg(crossed)));
}

StepFunction complex64_step(Opcode opcode) {
  switch (opcode) {
    case kAdd: return kBinary<double, on_pairs<Arithmetic<float>::add>>;
    case kSubtract: return kBinary<double, on_pairs<Arithmetic<float>::subtract>>;
    case kMultiply: return kBinary<double, on_pairs<complex_product>>;
    default: return nullptr;
  }
}
#endif

}  // namespace

StepFunction vector_step(DType lanes, Opcode opcode) {
  switch (lanes) {
    case DType::kFloat32: return float32_step(opcode);
    case DType::kFloat64: return float64_step(opcode);
    case DType::kInt64: return integer_step<int64_t>(opcode);
    case DType::kInt32: return integer_step<int32_t>(opcode);
    case DType::kUInt8: return integer_step<uint8_t>(opcode);
    case DType::kBool: return bool_step(opcode);
    case DType::kComplex64: return complex64_step(opcode);
    default: return nullptr;
  }
}
// clang-format on

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
