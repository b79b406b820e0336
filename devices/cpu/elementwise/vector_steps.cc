// The steps of elementwise programs that run on whole vectors.
#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"
#include "sconce/devices/cpu/elementwise/vector_functions-inl.h"
#include "sconce/devices/cpu/elementwise/vector_idioms-inl.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using prim::Opcode;
using enum Opcode;

template <typename T>
bool is_one_number(const Tile& tile) {
  return tile.row_step == 0 && tile.column_step == 0 && !std::isnan(*tile.row<T>(0));
}

template <typename T>
bool clamp_step(const StepCall& call) {
  if (is_one_number<T>(call.operands[1]) && is_one_number<T>(call.operands[2]))
    return kTernary<T, Arithmetic<T>::clamp_to_numbers>(call);
  return kTernary<T, Arithmetic<T>::clamp>(call);
}

template <typename T, typename A = Arithmetic<T>>
StepFunction power_step(double exponent) {
  if (exponent == 1) return kUnary<T, A::identity>;
  if (exponent == 2) return kUnary<T, A::square>;
  if (exponent == 3) return kUnary<T, A::cube>;
  if (exponent == 0.5) return kUnary<T, A::square_root>;
  if (exponent == -0.5) return kUnary<T, A::inverse_root>;
  if (exponent == -1) return kUnary<T, A::inverse>;
  return exponent == -2 ? kUnary<T, A::inverse_square> : nullptr;
}

// Traces pass exponents as tensors, so only the step can tell.
template <typename T>
bool power(const StepCall& call, StepFunction general) {
  const Tile& exponent = call.operands[1];
  const StepFunction plain =
      is_one_number<T>(exponent) ? power_step<T>(*exponent.row<T>(0)) : nullptr;
  return (plain != nullptr ? plain : general)(call);
}

bool float32_power(const StepCall& call) { return power<float>(call, kBinary<float, vector_pow>); }
bool float64_power(const StepCall& call) { return power<double>(call, double_function_step(kPow)); }

// The first result is rounded as it would be in memory: the compiler must not fuse the two.
template <typename T, auto kFirst, auto kSecond>
HWY_INLINE Vector<T> in_turn(Vector<T> a, Vector<T> b, Vector<T> c) {
  Vector<T> first = kFirst(a, b);
  keep_in_register<T>(first);
  return kSecond(first, c);
}

template <typename T, auto kSecond, typename A = Arithmetic<T>>
StepFunction pair_ending_in(Opcode first) {
  if (first == kAdd) return kTernary<T, in_turn<T, A::add, kSecond>>;
  return first == kMultiply ? kTernary<T, in_turn<T, A::multiply, kSecond>> : nullptr;
}

template <typename T, typename A = Arithmetic<T>>
StepFunction arithmetic_pair(Opcode first, Opcode second) {
  if (second == kAdd) return pair_ending_in<T, A::add>(first);
  return second == kMultiply ? pair_ending_in<T, A::multiply>(first) : nullptr;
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
    case kClamp: return clamp_step<T>;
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
    case kErfc: return kUnary<float, vector_erfc>;
    default: return floating_step<float>(opcode);
  }
}

StepFunction float64_step(Opcode opcode) {
  const StepFunction arithmetic = floating_step<double>(opcode);
  if (arithmetic != nullptr) return arithmetic;
  const StepFunction function = double_function_step(opcode);
  return opcode == kPow && function != nullptr ? float64_power : function;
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
    case kShiftLeft: case kShiftRight:
      if constexpr (std::is_signed_v<T> && HWY_TARGET != HWY_SCALAR)
        return opcode == kShiftLeft ? kBinary<T, A::shift_left> : kBinary<T, A::shift_right>;
      return nullptr;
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

StepFunction vector_pair(DType lanes, Opcode first, Opcode second) {
  const bool is_softplus = first == kExp && second == kLog1p;
  if (lanes == DType::kFloat32)
    return is_softplus ? kUnary<float, vector_softplus> : arithmetic_pair<float>(first, second);
  if (lanes != DType::kFloat64) return nullptr;
  return is_softplus ? double_softplus_step() : arithmetic_pair<double>(first, second);
}

StepFunction vector_idiom(DType lanes, Idiom idiom) {
  if (lanes == DType::kFloat32) return Idioms<float, vector_softplus, full_sigmoid>::step(idiom);
  return lanes == DType::kFloat64 ? double_idiom_step(idiom) : nullptr;
}

StepFunction vector_power(DType lanes, double exponent) {
  if (lanes == DType::kFloat32) return power_step<float>(exponent);
  return lanes == DType::kFloat64 ? power_step<double>(exponent) : nullptr;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
