// torch.autograd, and the properties of a tensor that concern it.
#include "sconce/devices/prim/tape.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/gradients/backward_pass.h"
#include "sconce/runtime/gradients/history.h"
#include "sconce/runtime/ops/autograd/tables.h"

namespace sconce::ops {
namespace {

using OptionalFlag = const std::optional<bool>&;

absl::Status check_has_tape(const Context& context) {
  if (context.tape != nullptr) return absl::OkStatus();
  return failed_precondition("nothing records gradients here");
}

absl::StatusOr<Value> grad(Context& context, Tensors outputs, Tensors inputs,
                           const std::optional<OptionalTensors>& weights,
                           OptionalFlag retains_graph, bool creates_graph, bool allows_unused) {
  SCONCE_RETURN_IF_ERROR(check_has_tape(context));
  const gradients::Request request = {outputs, weights ? Tensors(weights->items) : Tensors(),
                                      retains_graph, creates_graph, allows_unused};
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> found,
                          gradients::differentiate(context, request, inputs));
  return ir::make_list(ir::optional_of(ir::simple_type(ir::TypeKind::kTensor)),
                       {found.begin(), found.end()});
}

absl::Status backward_all(Context& context, Tensors outputs,
                          const std::optional<OptionalTensors>& weights, OptionalFlag retains_graph,
                          bool creates_graph) {
  SCONCE_RETURN_IF_ERROR(check_has_tape(context));
  return gradients::accumulate_gradients(
      context,
      {outputs, weights ? Tensors(weights->items) : Tensors(), retains_graph, creates_graph});
}

absl::Status backward(Context& context, const Tensor& output, OptionalTensor weight,
                      OptionalFlag retains_graph, bool creates_graph) {
  return backward_all(context, {output}, OptionalTensors{{weight.value_or(Tensor())}},
                      retains_graph, creates_graph);
}

absl::StatusOr<Tensor> gradient(const AnyTensor& x) {
  if (gradients::is_dormant(x)) return gradients::dormant_error(x);
  return gradients::gradient_so_far(x);
}

bool requires_grad(const AnyTensor& x) { return x.requires_grad(); }

absl::StatusOr<Tensor> set_requires_grad(const AnyTensor& x, bool wanted) {
  SCONCE_RETURN_IF_ERROR(mark_leaf(x, wanted));
  return Tensor(x);
}

bool is_leaf(const AnyTensor& x) { return !is_tracked(x) || x.impl()->tracking == Tracking::kLeaf; }

absl::Status retain_grad(const Tensor& x) {
  return gradients::is_dormant(x) ? absl::OkStatus() : gradients::keep_gradient(x);
}

bool retains_grad(const AnyTensor& x) {
  return !is_leaf(x) && gradients::kept_gradient(x) != nullptr;
}

bool is_grad_enabled(Context& context) { return context.grad_enabled; }
void set_grad_enabled(Context& context, bool enabled) { context.grad_enabled = enabled; }

constexpr OpDef kOps[] = {
    define_op<grad>("aten::grad(Tensor[] outputs, Tensor[] inputs, Tensor?[]? grad_outputs=None, "
                    "bool? retain_graph=None, bool create_graph=False, bool allow_unused=False) "
                    "-> Tensor?[]"),
    define_op<backward>("aten::backward(Tensor self, Tensor? gradient=None, "
                        "bool? retain_graph=None, bool create_graph=False) -> ()"),
    define_op<backward_all>(
        "aten::backward.TensorList(Tensor[] tensors, Tensor?[]? grad_tensors=None, "
        "bool? retain_graph=None, bool create_graph=False) -> ()"),
    define_op<gradient>("prim::grad(Tensor(a) a) -> Tensor"),
    define_op<requires_grad>("prim::requires_grad(Tensor a) -> bool"),
    define_op<set_requires_grad>(
        "aten::requires_grad_(Tensor(a!) self, bool requires_grad=True) -> Tensor(a!)"),
    define_op<is_leaf>("aten::is_leaf(Tensor self) -> bool"),
    define_op<retain_grad>("aten::retain_grad(Tensor(a!) self) -> ()"),
    define_op<retains_grad>("aten::retains_grad(Tensor self) -> bool"),
    define_op<is_grad_enabled>("aten::is_grad_enabled() -> bool"),
    define_op<set_grad_enabled>("aten::set_grad_enabled(bool val) -> ()"),
};

}  // namespace

OpDefs autograd_ops() { return kOps; }

}  // namespace sconce::ops
