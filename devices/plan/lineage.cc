#include "sconce/devices/plan/lineage.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/reduce.h"

namespace sconce::plan {
namespace {

using prim::Elementwise;
using prim::Opcode;

// A set has the last layers that a value came through in its upper half, and earlier ones below.
constexpr int kHalf = 32;

bool is_layer(Primitive primitive) {
  return primitive == Primitive::kMatmul || primitive == Primitive::kConvolution;
}

uint64_t bit_of(Primitive primitive, Ints weight_sizes) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (const int64_t size : primitive == Primitive::kMatmul ? weight_sizes.last(2) : weight_sizes) {
    hash = (hash + size) * kGoldenRatio;
  }
  return uint64_t{1} << (hash >> kHalf) % kHalf;
}

// Tests for NaN and infinity are not swayed by rounding.
bool can_jump(const Elementwise& program, const Elementwise::Step& step) {
  if (step.opcode >= Opcode::kLess && step.opcode <= Opcode::kNotEqual) {
    const int constant = step.operands[1] - Elementwise::kFirstConstant;
    const bool is_with_infinity = constant >= 0 && constant < program.constant_count &&
                                  std::isinf(program.constants[constant].to_double());
    return step.operands[0] != step.operands[1] && !is_with_infinity;
  }
  return (step.opcode >= Opcode::kFloorDivide && step.opcode <= Opcode::kFmod) ||
         (step.opcode >= Opcode::kFloor && step.opcode <= Opcode::kRound) ||
         step.opcode == Opcode::kSign || step.opcode == Opcode::kCopySign ||
         step.opcode == Opcode::kMantissa || step.opcode == Opcode::kExponent;
}

// Whether a step takes an input for true or false.
bool tests_an_input(const Elementwise::Step& step) {
  const bool is_logical = step.opcode >= Opcode::kLogicalNot && step.opcode <= Opcode::kLogicalOr;
  return is_logical && std::min(step.operands[0], step.operands[1]) < Elementwise::kFirstConstant;
}

bool is_rounded(const Tensor& tensor) {
  return tensor.defined() && (is_floating(tensor.dtype()) || is_complex(tensor.dtype()));
}

bool can_jump(const Launch& launch) {
  if (const auto* program = launch.as<Elementwise>()) {
    const absl::Span<const Elementwise::Step> steps(program->steps, program->step_count);
    const bool is_cast = !is_rounded(launch.outputs[0]) &&
                         !traits_of(steps.back().opcode).has(prim::OpcodeTraits::kGivesBool);
    return is_cast || std::ranges::any_of(steps, [program](const Elementwise::Step& step) {
             return can_jump(*program, step) || tests_an_input(step);
           });
  }
  const auto* reduce = launch.as<prim::Reduce>();
  const bool counts =
      reduce != nullptr && reduce->op == prim::Reduce::kNorm && reduce->parameter == 0;
  return counts || launch.primitive == Primitive::kHostRoutine ||
         std::ranges::any_of(launch.outputs, [](const Tensor& output) {
           return output.defined() && !is_rounded(output);
         });
}

// A linear layer with a fractional bias, such as a classifier's last, rounds its sums however they
// are computed. Nothing that came before it is exact afterwards.
bool blurs(const Launch& launch) {
  const Tensor& bias = launch.inputs[2];
  if (launch.primitive != Primitive::kMatmul || !bias.defined() || !bias.device().is_cpu() ||
      bias.dtype() != DType::kFloat32)
    return false;
  const Weight* weight = Weight::find(*bias.storage());
  if (weight == nullptr || !weight->is_constant()) return false;
  constexpr float kFinestPlainFraction = 1024;
  const float scaled = *bias.data<const float>() * kFinestPlainFraction;
  return scaled != std::trunc(scaled);
}

}  // namespace

void Lineage::follow(const Launch& launch) {
  uint64_t layers = 0;
  for (const Tensor& input : launch.inputs)
    layers |= input.defined() ? input.storage()->lineage() : 0;
  if (is_layer(launch.primitive)) {
    const uint64_t earlier =
        layers == 0 || blurs(launch) ? 0 : static_cast<uint32_t>(layers | layers >> kHalf);
    layers = earlier | bit_of(launch.primitive, launch.inputs[1].sizes()) << kHalf;
  } else if (layers == 0) {
    return;
  } else if (can_jump(launch)) {
    require_exact(layers);
  }
  for (const Tensor& output : launch.outputs) {
    if (is_rounded(output)) output.storage()->add_lineage(layers);
  }
}

Exactness Lineage::exactness_of(const Recording::Step& step) const {
  if (!is_layer(step.primitive)) return Exactness::kWithinRounding;
  const uint64_t bit = bit_of(step.primitive, step.inputs[1].sizes);
  if ((exact_layers() & bit << kHalf) != 0) return Exactness::kAsLaunched;
  return (exact_layers() & bit) != 0 ? Exactness::kKeepsExactSums : Exactness::kWithinRounding;
}

void Lineage::require_exact(uint64_t layers) {
  if ((layers & ~exact_layers()) != 0) exact_ |= layers;
}

}  // namespace sconce::plan
