// Turns a formula into Elementwise launches.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/expr_graph.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::prim {
namespace {

using InputList = absl::InlinedVector<Tensor, Elementwise::kMaxInputs>;

bool is_computable(DType dtype) { return has_arithmetic(dtype) && !is_quantized(dtype); }
bool is_exact(DType dtype) { return dtype == DType::kBool || is_integer(dtype); }
bool is_host_number(const Tensor& x) { return x.dim() == 0 && x.device().is_cpu(); }

Scalar round_to(DType dtype, Scalar number) {
  alignas(double) char element[2 * sizeof(double)];
  number.store(dtype, element);
  return Scalar::load(dtype, element);
}

Opcode for_bools(Opcode opcode) {
  switch (opcode) {
    case Opcode::kBitNot:
      return Opcode::kLogicalNot;
    case Opcode::kBitAnd:
      return Opcode::kLogicalAnd;
    case Opcode::kBitOr:
      return Opcode::kLogicalOr;
    case Opcode::kBitXor:
      return Opcode::kNotEqual;
    default:
      return opcode;
  }
}

Opcode opcode_in(DType dtype, const ExprNode& step) {
  return dtype == DType::kBool ? for_bools(step.opcode) : step.opcode;
}

// Whether the least change to an operand can make the result jump.
bool is_abrupt(Opcode opcode) {
  return traits_of(opcode).has(OpcodeTraits::kGivesBool) || opcode == Opcode::kRemainder ||
         opcode == Opcode::kFmod;
}

absl::Status check_step(Opcode opcode, DType dtype) {
  const OpcodeTraits& traits = traits_of(opcode);
  const bool suits =
      (traits.has(OpcodeTraits::kTakesComplex) || !is_complex(dtype)) &&
      (!traits.has(OpcodeTraits::kNeedsIntegers) || is_integer(dtype)) &&
      (!traits.has(OpcodeTraits::kMakesFloating) || !is_exact(dtype)) &&
      (dtype != DType::kBool || (opcode != Opcode::kNegate && opcode != Opcode::kSubtract));
  SCONCE_REQUIRE(suits, traits.name, " is not defined for ", dtype, "; convert the operands first");
  return absl::OkStatus();
}

// What stands for an entry of the graph in a program.
struct Binding {
  Tensor input;  // Also for a step, once a part of a split formula has computed it.
  std::optional<Scalar> constant;
  bool feeds_abrupt_step = false;
};

// Writes the program for one entry, as far down as the entries that are bound.
class ProgramWriter {
 public:
  ProgramWriter(const ExprGraph& graph, absl::Span<const Binding> bindings, int root)
      : graph_(graph), bindings_(bindings) {
    program_.dtype = graph.operand_dtype();
    const uint8_t slot = slot_of(root, 0);
    if (fits_ && program_.step_count == 0) {
      program_.steps[program_.step_count++] = {Opcode::kIdentity, {slot, slot, slot}};
    }
  }

  bool fits() const { return fits_; }

  absl::Status launch_into(Context& context, const Tensor& out) const {
    return launch(context, program_, inputs_, {&out, 1});
  }

 private:
  uint8_t slot_of(int index, int depth) {
    for (int i = 0; i < placed_count_; ++i) {
      if (placed_[i].index == index) return placed_[i].slot;
    }
    const uint8_t slot = place(index, depth);
    if (fits_) placed_[placed_count_++] = {index, slot};
    return slot;
  }

  uint8_t place(int index, int depth) {
    const Binding& binding = bindings_[index];
    if (binding.input.defined()) {
      if (!has_room(inputs_.size(), Elementwise::kMaxInputs)) return 0;
      inputs_.push_back(binding.input);
      return inputs_.size() - 1;
    }
    if (binding.constant) {
      if (!has_room(program_.constant_count, Elementwise::kMaxConstants)) return 0;
      program_.constants[program_.constant_count] = *binding.constant;
      return Elementwise::kFirstConstant + program_.constant_count++;
    }
    if (!has_room(depth, Elementwise::kMaxSteps)) return 0;
    const ExprGraph::Entry& entry = graph_[index];
    Elementwise::Step step{opcode_in(program_.dtype, *entry.node)};
    for (int k = 0; k < 3; ++k) {
      const bool is_used = k < entry.node->arity;
      step.operands[k] = is_used ? slot_of(entry.operands[k], depth + 1) : step.operands[0];
    }
    if (!has_room(program_.step_count, Elementwise::kMaxSteps)) return 0;
    program_.steps[program_.step_count] = step;
    return Elementwise::kFirstStep + program_.step_count++;
  }

  bool has_room(size_t used, size_t most) {
    fits_ = fits_ && used < most;
    return fits_;
  }

  struct Placed {
    int index;
    uint8_t slot;
  };

  const ExprGraph& graph_;
  absl::Span<const Binding> bindings_;
  Elementwise program_;
  InputList inputs_;
  Placed placed_[Elementwise::kSlots];
  int placed_count_ = 0;
  bool fits_ = true;
};

class Evaluation {
 public:
  Evaluation(Context& context, const Expr& formula)
      : context_(context), graph_(node_of(formula)), bindings_(graph_.size()) {}

  DType result_dtype() const { return graph_.result_dtype(); }

  // Checks the formula, and finds its shape and device.
  absl::Status survey() {
    const DType dtype = graph_.operand_dtype();
    SCONCE_RETURN_IF_ERROR(check_computable(dtype));
    SCONCE_RETURN_IF_ERROR(check_computable(result_dtype()));
    for (const ExprGraph::Entry& entry : graph_.entries()) {
      const ExprNode& node = *entry.node;
      if (node.tensor.defined()) SCONCE_RETURN_IF_ERROR(add_tensor(node.tensor));
      if (!entry.is_step()) continue;
      SCONCE_RETURN_IF_ERROR(check_step(opcode_in(dtype, node), dtype));
      if (!is_abrupt(node.opcode)) continue;
      for (int k = 0; k < node.arity; ++k) bindings_[entry.operands[k]].feeds_abrupt_step = true;
    }
    return absl::OkStatus();
  }

  absl::Status check_destination(const Tensor& out) const {
    SCONCE_RETURN_IF_ERROR(check_computable(out.dtype()));
    SCONCE_REQUIRE(can_cast(result_dtype(), out.dtype()), "the result is ", result_dtype(),
                   ", which cannot be stored in a tensor of ", out.dtype());
    SCONCE_REQUIRE(!repeats_elements(out),
                   "the tensor to be written repeats its elements, as "
                   "after expand; clone it first");
    if (Ints(sizes_) == out.sizes()) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(const Shape both, broadcast_shapes(sizes_, out.sizes()));
    SCONCE_REQUIRE(Ints(both) == out.sizes(), "a result of shape ", both,
                   " cannot be stored in a tensor of shape ", out.sizes());
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> into_new_tensor() {
    SCONCE_ASSIGN_OR_RETURN(Tensor out, allocate(result_dtype()));
    SCONCE_RETURN_IF_ERROR(into(out));
    return out;
  }

  absl::Status into(const Tensor& out) {
    for (int i = 0; i < graph_.size(); ++i) {
      if (!graph_[i].is_step()) SCONCE_RETURN_IF_ERROR(bind(*graph_[i].node, out, bindings_[i]));
    }
    const int root = graph_.size() - 1;
    if (const ProgramWriter whole(graph_, bindings_, root); whole.fits()) {
      return whole.launch_into(context_, out);
    }
    SCONCE_RETURN_IF_ERROR(split());
    return ProgramWriter(graph_, bindings_, root).launch_into(context_, out);
  }

 private:
  static absl::Status check_computable(DType dtype) {
    SCONCE_REQUIRE(is_computable(dtype), "a ", dtype,
                   " tensor has no arithmetic; convert it first");
    return absl::OkStatus();
  }

  absl::Status add_tensor(const Tensor& x) {
    SCONCE_RETURN_IF_ERROR(check_computable(x.dtype()));
    if (device_.is_cpu()) device_ = x.device();
    is_row_major_ &= x.is_contiguous();
    if (sizes_.empty()) {
      sizes_.assign(x.sizes().begin(), x.sizes().end());
    } else if (x.dim() > 0 && x.sizes() != Ints(sizes_)) {
      SCONCE_ASSIGN_OR_RETURN(sizes_, broadcast_shapes(sizes_, x.sizes()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> allocate(DType dtype) const {
    if (is_row_major_) return empty(context_, sizes_, dtype, device_);
    SCONCE_RETURN_IF_ERROR(count_elements(sizes_).status());
    InputList tensors;
    for (const ExprGraph::Entry& entry : graph_.entries()) {
      if (entry.node->tensor.defined()) tensors.push_back(entry.node->tensor);
    }
    return empty_strided(context_, sizes_, strides_following(sizes_, tensors), dtype, device_);
  }

  // Kernels compute more widely than the operand dtype. That would show where an integer should
  // have wrapped, and where a 16-bit float meets an abrupt step, so those are rounded beforehand.
  bool needs_rounding(DType from, bool feeds_abrupt_step) const {
    const DType to = graph_.operand_dtype();
    if (from == to || from == DType::kBool) return false;
    if (is_exact(to)) return promote_types(from, to) != to;
    return feeds_abrupt_step && compute_dtype(to) != to;
  }

  absl::Status bind(const ExprNode& leaf, const Tensor& out, Binding& binding) {
    const DType dtype = graph_.operand_dtype();
    const Tensor& x = leaf.tensor;
    const bool is_far_number = x.defined() && is_host_number(x) && !out.device().is_cpu();
    if (is_far_number && is_tracked(x)) {
      SCONCE_ASSIGN_OR_RETURN(binding.input, to_device(context_, x, out.device()));
    } else if (!x.defined() || is_far_number) {
      Scalar number = leaf.number;
      if (x.defined()) {
        SCONCE_ASSIGN_OR_RETURN(number, item(context_, x));
      }
      const bool rounds = needs_rounding(number.dtype(), binding.feeds_abrupt_step);
      binding.constant = rounds ? round_to(dtype, number) : number;
    } else if (needs_rounding(x.dtype(), binding.feeds_abrupt_step)) {
      SCONCE_ASSIGN_OR_RETURN(binding.input, to_dtype(context_, x, dtype));
    } else if (!x.is_same(out) && may_overlap(x, out) && !is_same_view(x, out)) {
      SCONCE_ASSIGN_OR_RETURN(binding.input, clone(context_, x));
    } else {
      binding.input = x;
    }
    return absl::OkStatus();
  }

  // Where a step's program does not fit, computes its operands into tensors of their own. Going
  // from the leaves up keeps each part as large as it can be.
  absl::Status split() {
    const DType dtype = graph_.operand_dtype();
    const DType wide = is_exact(dtype) ? DType::kInt64 : compute_dtype(dtype);
    for (int i = 0; i < graph_.size(); ++i) {
      if (ProgramWriter(graph_, bindings_, i).fits()) continue;
      for (int k = 0; k < graph_[i].node->arity; ++k) {
        SCONCE_RETURN_IF_ERROR(set_aside(graph_[i].operands[k], wide));
      }
    }
    return absl::OkStatus();
  }

  absl::Status set_aside(int index, DType dtype) {
    if (!graph_[index].is_step() || bindings_[index].input.defined()) return absl::OkStatus();
    // Binding a step adds an input to the programs above it, so one that fitted may not any more.
    const auto fits = [&] { return ProgramWriter(graph_, bindings_, index).fits(); };
    for (int k = 0; k < graph_[index].node->arity && !fits(); ++k) {
      SCONCE_RETURN_IF_ERROR(set_aside(graph_[index].operands[k], dtype));
    }
    SCONCE_ASSIGN_OR_RETURN(Tensor part, allocate(dtype));
    SCONCE_RETURN_IF_ERROR(ProgramWriter(graph_, bindings_, index).launch_into(context_, part));
    bindings_[index].input = std::move(part);
    return absl::OkStatus();
  }

  Context& context_;
  const ExprGraph graph_;
  absl::InlinedVector<Binding, 12> bindings_;
  Shape sizes_;
  Device device_;
  bool is_row_major_ = true;
};

// The commonest formula: one step on numbers and on contiguous tensors of one dtype and device,
// each with the last dimensions of the first. It needs no graph, promotion or rounding.
class SingleStep {
 public:
  explicit SingleStep(const ExprNode& root) : applies_(read(root)) {}

  bool applies() const { return applies_; }

  absl::StatusOr<Tensor> into_new_tensor(Context& context) const {
    absl::StatusOr<Tensor> out =
        empty(context, inputs_[0].sizes(), program_.dtype, inputs_[0].device());
    if (out.ok()) SCONCE_RETURN_IF_ERROR(into(context, *out));
    return out;
  }

  bool can_write(const Tensor& out) const {
    const auto is_safe = [&out](const Tensor& x) { return x.is_same(out) || !may_overlap(x, out); };
    return out.is_same(inputs_[0]) && std::all_of(inputs_, inputs_ + input_count_, is_safe);
  }

  absl::Status into(Context& context, const Tensor& out) const {
    return launch(context, program_, {inputs_, input_count_}, {&out, 1});
  }

 private:
  bool read(const ExprNode& root) {
    if (root.arity == 0 || root.operand_dtype || root.result_dtype) return false;
    Elementwise::Step& step = program_.steps[program_.step_count++];
    step.opcode = root.opcode;
    bool has_float = false;
    for (int k = 0; k < root.arity; ++k) {
      const ExprNode& operand = *root.operands[k];
      if (operand.arity > 0 || operand.number.is_complex()) return false;
      if (operand.tensor.defined()) {
        if (!suits(operand.tensor)) return false;
        step.operands[k] = input_count_;
        inputs_[input_count_++] = operand.tensor;
      } else {
        has_float |= operand.number.is_float();
        step.operands[k] = Elementwise::kFirstConstant + program_.constant_count;
        program_.constants[program_.constant_count++] = operand.number;
      }
    }
    if (input_count_ == 0) return false;
    std::fill(step.operands + root.arity, std::end(step.operands), step.operands[0]);
    program_.dtype = inputs_[0].dtype();
    const OpcodeTraits& traits = traits_of(root.opcode);
    if (is_abrupt(root.opcode)) return false;
    if (program_.dtype == DType::kInt64)
      return !has_float && !traits.has(OpcodeTraits::kMakesFloating);
    return is_floating(program_.dtype) && has_arithmetic(program_.dtype) &&
           !traits.has(OpcodeTraits::kNeedsIntegers);
  }

  bool suits(const Tensor& x) const {
    if (!x.is_contiguous()) return false;
    const Tensor& first = inputs_[0];
    return input_count_ == 0 ||
           (x.dtype() == first.dtype() && x.device() == first.device() && x.dim() <= first.dim() &&
            x.sizes() == first.sizes().last(x.dim()));
  }

  Elementwise program_;
  Tensor inputs_[3];
  size_t input_count_ = 0;
  bool applies_;
};

}  // namespace

absl::StatusOr<Tensor> evaluate(Context& context, const Expr& formula) {
  if (const SingleStep step(node_of(formula)); step.applies()) return step.into_new_tensor(context);
  Evaluation evaluation(context, formula);
  SCONCE_RETURN_IF_ERROR(evaluation.survey());
  return evaluation.into_new_tensor();
}

absl::Status evaluate_into(Context& context, const Expr& formula, const Tensor& out) {
  if (const SingleStep step(node_of(formula)); step.applies() && step.can_write(out)) {
    return step.into(context, out);
  }
  Evaluation evaluation(context, formula);
  SCONCE_RETURN_IF_ERROR(evaluation.survey());
  SCONCE_RETURN_IF_ERROR(evaluation.check_destination(out));
  if (evaluation.result_dtype() == out.dtype()) return evaluation.into(out);
  // The result is rounded to its own dtype on the way.
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, evaluation.into_new_tensor());
  return copy(context, out, result);
}

}  // namespace sconce::prim
