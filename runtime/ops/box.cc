#include "sconce/runtime/ops/box.h"

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::ops {

absl::Status box(const Call& call, size_t index, Value&& value) {
  call.results[index] = std::move(value);
  return absl::OkStatus();
}

absl::Status box(const Call& call, size_t index, const Shape& numbers) {
  return box(call, index, ir::make_list(ir::TypeKind::kInt, {numbers.begin(), numbers.end()}));
}

absl::Status box(const Call& call, size_t index, const std::vector<Tensor>& tensors) {
  return box(call, index, ir::make_list(ir::TypeKind::kTensor, {tensors.begin(), tensors.end()}));
}

absl::Status box_formula(const Call& call, size_t index, const prim::Expr& formula) {
  if (call.destination != nullptr) {
    call.results[index] = *call.destination;
    return prim::evaluate_into(call.context, formula, *call.destination);
  }
  SCONCE_ASSIGN_OR_RETURN(call.results[index], prim::evaluate(call.context, formula));
  return absl::OkStatus();
}

}  // namespace sconce::ops
