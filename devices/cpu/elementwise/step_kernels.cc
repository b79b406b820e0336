#include "sconce/devices/cpu/elementwise/step_kernels.h"

#include <algorithm>

#include "sconce/devices/cpu/elementwise/scalar_steps.h"
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

namespace sconce::cpu {

using prim::Elementwise;
using prim::Opcode;

bool StepKernels::try_functions(DType lanes) {
  lanes_ = lanes;
  for (int i = 0; i < program_.step_count; ++i) {
    const Opcode opcode = program_.steps[i].opcode;
    const int exponent = program_.steps[i].operands[1] - Elementwise::kFirstConstant;
    functions_[i] = nullptr;
    if (opcode == Opcode::kPow && exponent >= 0 && exponent < program_.constant_count) {
      functions_[i] =
          SCONCE_FOR_ACTIVE_ISA(vector_power(lanes, program_.constants[exponent].to_double()));
    }
    if (functions_[i] == nullptr) functions_[i] = step_function(lanes, opcode);
    if (functions_[i] == nullptr) return false;
  }
  return true;
}

StepKernels::StepKernels(const Elementwise& program, DType result) : program_(program) {
  const DType dtype = program_.dtype;
  // Narrow integers wrap on the way, which a wider result would show.
  const bool may_wrap = result == dtype || result == DType::kBool;
  if ((may_wrap || !is_integer(dtype)) && try_functions(dtype)) return;
  if (is_complex(dtype)) {
    try_functions(DType::kComplex128);
  } else if (is_integer(dtype)) {
    try_functions(DType::kInt64);
  } else if (!try_functions(DType::kFloat32)) {
    try_functions(DType::kFloat64);
  }
}

// Returns whether the program is hardsigmoid or hardswish, and so needs only its last step.
bool StepKernels::join_ramp() {
  constexpr int kFirst = Elementwise::kFirstStep;
  const int last = program_.step_count - 1;
  const auto is_step = [this](int i, Opcode opcode, int first, absl::Span<const double> constants) {
    const auto [found, operands] = program_.steps[i];
    const auto is_constant = [this](double value, int slot) {
      const int at = slot - Elementwise::kFirstConstant;
      return at >= 0 && at < program_.constant_count && program_.constants[at].to_double() == value;
    };
    return found == opcode && operands[0] == first &&
           std::equal(constants.begin(), constants.end(), operands + 1, is_constant);
  };
  const bool times_input = last == 3 && is_step(3, Opcode::kMultiply, 0, {}) &&
                           program_.steps[3].operands[1] == kFirst + 2;
  if ((last != 2 && !times_input) || !is_step(0, Opcode::kAdd, 0, {3}) ||
      !is_step(1, Opcode::kClamp, kFirst, {0, 6}) ||
      !is_step(2, Opcode::kMultiply, kFirst + 1, {1.0 / 6}))
    return false;
  const StepFunction ramp = SCONCE_FOR_ACTIVE_ISA(vector_ramp(lanes_, times_input));
  if (ramp == nullptr) return false;
  std::fill_n(functions_, last, nullptr);
  functions_[last] = ramp;
  steps_[last] = {};
  return true;
}

void StepKernels::join_steps(absl::Span<const bool> stays_apart) {
  if (join_ramp()) return;
  uint8_t readings[Elementwise::kSlots] = {};
  for (int i = 0; i < program_.step_count; ++i) {
    steps_[i] = program_.steps[i];
    for (int k = 0; k < traits_of(steps_[i].opcode).arity; ++k) ++readings[steps_[i].operands[k]];
  }
  bool is_paired[Elementwise::kMaxSteps] = {};
  for (int i = 1; i < program_.step_count; ++i) {
    const auto [opcode, operands] = steps_[i];
    for (int k = 0; k < 2 && !is_paired[i]; ++k) {
      const int first = operands[k] - Elementwise::kFirstStep;
      if (first < 0 || readings[operands[k]] != 1 || is_paired[first] || stays_apart[first])
        continue;
      const StepFunction both =
          SCONCE_FOR_ACTIVE_ISA(vector_pair(lanes_, steps_[first].opcode, opcode));
      if (both == nullptr) continue;
      const uint8_t* earlier = steps_[first].operands;
      const uint8_t other = traits_of(opcode).arity == 1 ? earlier[0] : operands[1 - k];
      steps_[i] = {opcode, {earlier[0], earlier[1], other}};
      functions_[i] = both;
      functions_[first] = nullptr;
      is_paired[i] = true;
    }
  }
}

}  // namespace sconce::cpu
