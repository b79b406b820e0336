// The functions of float64 that run on whole vectors. scalar_steps.cc has them all too, so a
// selective build can leave these out.
#include "sconce/devices/cpu/elementwise/double_functions-inl.h"
#include "sconce/devices/cpu/elementwise/double_power-inl.h"
#include "sconce/devices/cpu/elementwise/vector_idioms-inl.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

// clang-format off
StepFunction double_function_step(prim::Opcode opcode) {
  using enum prim::Opcode;
  if constexpr (HWY_TARGET == HWY_SCALAR) return nullptr;
  switch (opcode) {
    case kPow: return kBinary<double, double_pow>;
    case kExp: return kUnary<double, double_exp>;
    case kExpm1: return kUnary<double, double_expm1>;
    case kLog: return kUnary<double, double_log<>>;
    case kLog2: return kUnary<double, double_log2>;
    case kLog1p: return kUnary<double, double_log1p>;
    case kSin: return kUnary<double, double_sine<0>>;
    case kCos: return kUnary<double, double_sine<1>>;
    case kTan: return kUnary<double, double_tan>;
    case kAsin: return kUnary<double, double_asin>;
    case kAcos: return kUnary<double, double_acos>;
    case kAtan: return kUnary<double, double_atan>;
    case kAtan2: return kBinary<double, double_atan2>;
    case kSinh: return kUnary<double, double_sinh>;
    case kCosh: return kUnary<double, double_cosh>;
    case kTanh: return kUnary<double, double_tanh>;
    case kSigmoid: return kUnary<double, double_sigmoid>;
    case kSilu: return kUnary<double, double_silu>;
    case kElu: return kBinary<double, double_elu>;
    case kGelu: return kUnary<double, double_gelu>;
    case kErf: return kUnary<double, double_erf>;
    case kErfc: return kUnary<double, double_erfc>;
    default: return nullptr;
  }
}
// clang-format on

StepFunction double_softplus_step() {
  return HWY_TARGET == HWY_SCALAR ? nullptr : kUnary<double, double_softplus>;
}

StepFunction double_idiom_step(Idiom idiom) {
  return HWY_TARGET == HWY_SCALAR ? nullptr
                                  : Idioms<double, double_softplus, double_sigmoid>::step(idiom);
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
