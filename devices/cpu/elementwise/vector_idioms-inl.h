// The kernels of the idioms. Each rounds as its steps would one by one.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_IDIOMS_INL_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_IDIOMS_INL_H_

#include "sconce/devices/cpu/elementwise/vector_arithmetic-inl.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {

template <typename T, Vector<T> (*kLogOfOnePlusExp)(Vector<T>), Vector<T> (*kSigmoid)(Vector<T>)>
class Idioms {
 public:
  // clang-format off
  static StepFunction step(Idiom idiom) {
    switch (idiom) {
      case Idiom::kHardSigmoid: return kUnary<T, hard_sigmoid>;
      case Idiom::kHardSwish: return kUnary<T, hard_swish>;
      case Idiom::kSoftplus: return kBinary<T, softplus>;
      case Idiom::kSoftplusGradient: return kTernary<T, softplus_gradient>;
      case Idiom::kNanToZero: return kTernary<T, nan_to_zero>;
      case Idiom::kLerp: return kTernary<T, lerp>;
    }
    return nullptr;
  }
  // clang-format on

 private:
  using A = Arithmetic<T>;
  using V = Vector<T>;

  static HWY_INLINE V hard_sigmoid(V x) {
    return A::clamp_to_numbers(x + A::all(3), A::all(0), A::all(6)) * A::all(T{1} / 6);
  }
  static HWY_INLINE V hard_swish(V x) { return x * hard_sigmoid(x); }

  static HWY_INLINE V softplus(V x, V limit) {
    return hn::IfThenElse(x > limit, x, kLogOfOnePlusExp(x));
  }
  static HWY_INLINE V softplus_gradient(V x, V limit, V gradient) {
    return hn::IfThenElse(x > limit, gradient, gradient * kSigmoid(x));
  }

  static HWY_INLINE V nan_to_zero(V x, V low, V high) {
    return hn::IfThenElseZero(x == x, A::clamp_to_numbers(x, low, high));
  }

  static HWY_INLINE V lerp(V start, V end, V weight) {
    V step = (end - start) * weight;
    keep_in_register<T>(step);  // Or the compiler would fuse it with the sum.
    return start + step;
  }
};

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_IDIOMS_INL_H_
