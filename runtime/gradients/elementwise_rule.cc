// The gradient of an elementwise program is one more formula for each input, so a chain of steps
// still takes one pass over memory. Values between steps are computed again, not saved.
#include <array>
#include <bitset>

#include "sconce/devices/prim/elementwise.h"
#include "sconce/runtime/gradients/partials.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

using prim::Elementwise;
using Slots = std::bitset<Elementwise::kSlots>;

constexpr int kFirstStep = Elementwise::kFirstStep;

int arity_of(const Elementwise::Step& step) { return traits_of(step.opcode).arity; }
int last_slot(const Elementwise& program) { return kFirstStep + program.step_count - 1; }

// The slot of x if the step gives log1p(exp(x)), else -1. That has the slope sigmoid(x), which is
// quicker than the two steps' slopes, and does not overflow.
int softplus_operand(const Elementwise& program, const Elementwise::Step& step) {
  if (step.opcode != prim::Opcode::kLog1p || step.operands[0] < kFirstStep) return -1;
  const Elementwise::Step& inner = program.steps[step.operands[0] - kFirstStep];
  return inner.opcode == prim::Opcode::kExp ? inner.operands[0] : -1;
}

// The slots that derive from these inputs.
Slots derived_from(const Elementwise& program, Slots slots) {
  for (int i = 0; i < program.step_count; ++i) {
    const Elementwise::Step& step = program.steps[i];
    for (int k = 0; k < arity_of(step); ++k) {
      if (slots[step.operands[k]]) slots.set(kFirstStep + i);
    }
  }
  return slots;
}

Reads reads(const Launch& launch, Mask tracked) {
  const Elementwise& program = *launch.as<Elementwise>();
  const Mask inputs = bit(static_cast<int>(launch.inputs.size())) - 1;
  const Slots derived = derived_from(program, tracked & inputs);
  Slots needed;
  Reads result;
  for (int slot = last_slot(program); slot >= kFirstStep; --slot) {
    const Elementwise::Step& step = program.steps[slot - kFirstStep];
    int values = 0;
    for (int k = 0; k < arity_of(step); ++k) {
      if (derived[step.operands[k]]) values |= values_needed(step.opcode, k);
    }
    const bool needs_result = needed[slot] || (values >> StepValues::kResult) != 0;
    const bool is_stored = slot == last_slot(program) && launch.outputs[0].dtype() == program.dtype;
    if (needs_result && is_stored) result.outputs = bit(0);
    for (int k = 0; k < arity_of(step); ++k) {
      if ((needs_result && !is_stored) || (values & (1 << k)) != 0) needed.set(step.operands[k]);
    }
  }
  result.inputs = static_cast<Mask>((needed & Slots(inputs)).to_ulong());
  return result;
}

Ties ties_of(std::string_view name) {
  if (name.ends_with('_')) name.remove_suffix(1);
  for (const std::string_view flat :
       {"aten::relu", "aten::relu6", "aten::hardtanh", "aten::hardsigmoid", "aten::hardswish"}) {
    if (name == flat) return Ties::kNothing;
  }
  for (const std::string_view even : {"aten::maximum", "aten::minimum", "aten::max", "aten::min"}) {
    if (name == even) return Ties::kHalf;
  }
  return Ties::kAll;
}

Expr masked(const Flow& flow) {
  return flow.where ? where(*flow.where, flow.value, 0) : flow.value;
}

class Reversal {
 public:
  Reversal(const Launch& launch, Ties ties)
      : launch_(launch), program_(*launch.as<Elementwise>()), ties_(ties) {}

  absl::Status run(const Tensor& gradient, Slots wanted) {
    const Slots derived = derived_from(program_, wanted);
    flows_[last_slot(program_)] = Flow{gradient};
    for (int slot = last_slot(program_); slot >= kFirstStep; --slot) {
      const Elementwise::Step& step = program_.steps[slot - kFirstStep];
      if (!flows_[slot]) continue;
      if (const int x = softplus_operand(program_, step); x >= 0) {
        if (derived[x])
          add_flow(x, {flows_[slot]->value * sigmoid(value_of(x)), flows_[slot]->where});
        continue;
      }
      if (step.opcode == prim::Opcode::kWhere) branches_ = {};
      for (int k = 0; k < arity_of(step); ++k) {
        if (derived[step.operands[k]]) SCONCE_RETURN_IF_ERROR(pass_on(slot, k));
      }
    }
    return lacks_value_ ? internal_error("a gradient needs a value that was not saved")
                        : absl::OkStatus();
  }

  const std::optional<Flow>& flow(int slot) const { return flows_[slot]; }

 private:
  Expr value_of(int slot) {
    if (!values_[slot]) values_[slot] = compute(slot);
    return *values_[slot];
  }

  Expr compute(int slot) {
    if (slot < Elementwise::kFirstConstant) {
      lacks_value_ |= !launch_.inputs[slot].defined();
      return launch_.inputs[slot];
    }
    if (slot < kFirstStep) return program_.constants[slot - Elementwise::kFirstConstant];
    if (slot == last_slot(program_) && launch_.outputs[0].defined()) return launch_.outputs[0];
    const auto [opcode, operands] = program_.steps[slot - kFirstStep];
    const int arity = traits_of(opcode).arity;
    if (arity == 1) return apply(opcode, value_of(operands[0]));
    if (arity == 2) return apply(opcode, value_of(operands[0]), value_of(operands[1]));
    return apply(opcode, value_of(operands[0]), value_of(operands[1]), value_of(operands[2]));
  }

  absl::Status pass_on(int slot, int k) {
    const Elementwise::Step& step = program_.steps[slot - kFirstStep];
    const auto value = [&](int which) {
      return value_of(which == StepValues::kResult ? slot : step.operands[which]);
    };
    StepValues values = {step.opcode, is_complex(program_.dtype), ties_, value};
    if (const int b = step.operands[1]; b >= Elementwise::kFirstConstant && b < kFirstStep) {
      values.constant_b = program_.constants[b - Elementwise::kFirstConstant];
    }
    const Flow& from = *flows_[slot];
    SCONCE_ASSIGN_OR_RETURN(std::optional<Flow> flow, flow_to(values, k, from.value));
    if (!flow) return absl::OkStatus();
    if (from.where) flow->where = flow->where ? logical_and(*from.where, *flow->where) : from.where;
    if (step.opcode == prim::Opcode::kWhere && !from.where) branches_[k - 1] = flow->where;
    add_flow(step.operands[k], *std::move(flow));
    return absl::OkStatus();
  }

  bool is_branch(const Flow& flow, int branch) const {
    return flow.where && branches_[branch] && flow.where->node() == branches_[branch]->node();
  }

  void add_flow(int slot, Flow flow) {
    std::optional<Flow>& sum = flows_[slot];
    if (sum && is_branch(*sum, 0) && is_branch(flow, 1)) {
      flow = {where(*sum->where, sum->value, flow.value)};
    } else if (sum) {
      flow.value = masked(*sum) + masked(flow);
      flow.where = sum->where && flow.where ? std::optional(logical_or(*sum->where, *flow.where))
                                            : std::nullopt;
    }
    sum = std::move(flow);
  }

  const Launch& launch_;
  const Elementwise& program_;
  const Ties ties_;
  std::array<std::optional<Expr>, Elementwise::kSlots> values_;
  std::array<std::optional<Flow>, Elementwise::kSlots> flows_;
  // Where the two branches of the latest kWhere hold, which between them is everywhere.
  std::array<std::optional<Expr>, 2> branches_;
  bool lacks_value_ = false;
};

absl::Status differentiate(Step& step, const Launch& launch) {
  const DType dtype = launch.as<Elementwise>()->dtype;
  if (!is_differentiable(dtype)) return absl::OkStatus();
  Slots wanted;
  for (int i = 0; i < std::ssize(launch.inputs); ++i) wanted[i] = step.wants(i);
  const Tensor gradient = step.take_gradient();
  const bool is_spare = !step.context.grad_enabled && wanted.count() == 1 && is_exclusive(gradient);
  Reversal reversal(launch, ties_of(step.operator_name()));
  SCONCE_RETURN_IF_ERROR(reversal.run(gradient, wanted));
  const Expr unchanged = reversal.flow(last_slot(*launch.as<Elementwise>()))->value;
  for (int i = 0; i < std::ssize(launch.inputs); ++i) {
    if (!wanted[i] || !reversal.flow(i)) continue;
    const Expr formula = masked(*reversal.flow(i));
    SCONCE_RETURN_IF_ERROR(formula.node() == unchanged.node()
                               ? step.add(i, gradient)
                               : step.add_formula(i, formula.computed_in(dtype), gradient.sizes(),
                                                  is_spare ? gradient : Tensor()));
  }
  return absl::OkStatus();
}

}  // namespace

const Rule kElementwiseRule = {reads, differentiate};

}  // namespace sconce::gradients
