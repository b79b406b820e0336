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

// It goes from the end, so that the longest idiom is found first.
StepSet StepKernels::join_idioms(StepSet available) {
  constexpr int kLeastSteps = 3;
  StepSet joined;
  for (int i = program_.step_count - 1; i + 1 >= kLeastSteps; --i) {
    const std::optional<FoundIdiom> found =
        joined[i] ? std::nullopt : find_idiom(program_, i, available);
    const StepFunction whole =
        found ? SCONCE_FOR_ACTIVE_ISA(vector_idiom(lanes_, found->idiom)) : nullptr;
    if (whole == nullptr) continue;
    functions_[i] = whole;
    std::ranges::copy(found->operands, steps_[i].operands);
    joined |= found->inner_steps;
    joined[i] = true;
    for (int inner = 0; inner < i; ++inner) {
      if (found->inner_steps[inner]) functions_[inner] = nullptr;
    }
  }
  return joined;
}

void StepKernels::join_steps(absl::Span<const bool> stays_apart) {
  uint8_t readings[Elementwise::kSlots] = {};
  for (int i = 0; i < program_.step_count; ++i) {
    steps_[i] = program_.steps[i];
    for (int k = 0; k < traits_of(steps_[i].opcode).arity; ++k) ++readings[steps_[i].operands[k]];
  }
  StepSet available;  // The steps that can vanish into the one that reads them.
  for (int i = 0; i < program_.step_count; ++i) {
    available[i] = readings[Elementwise::kFirstStep + i] == 1 && !stays_apart[i];
  }
  const StepSet in_idioms = join_idioms(available);
  available &= ~in_idioms;
  for (int i = 1; i < program_.step_count; ++i) {
    const auto [opcode, operands] = steps_[i];
    for (int k = 0; k < 2 && !in_idioms[i]; ++k) {
      const int first = operands[k] - Elementwise::kFirstStep;
      if (first < 0 || !available[first]) continue;
      const StepFunction both =
          SCONCE_FOR_ACTIVE_ISA(vector_pair(lanes_, steps_[first].opcode, opcode));
      if (both == nullptr) continue;
      const uint8_t* earlier = steps_[first].operands;
      const uint8_t other = traits_of(opcode).arity == 1 ? earlier[0] : operands[1 - k];
      steps_[i] = {opcode, {earlier[0], earlier[1], other}};
      functions_[i] = both;
      functions_[first] = nullptr;
      available[i] = false;
      break;
    }
  }
}

}  // namespace sconce::cpu
