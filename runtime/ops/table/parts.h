// The parts of the runtime that a selective build can leave out. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_PARTS_H_
#define SCONCE_RUNTIME_OPS_TABLE_PARTS_H_

#include <vector>

#include "sconce/archive/readers.h"
#include "sconce/devices/plan/planner.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/op.h"
#include "sconce/runtime/ops/scripted/library.h"

namespace sconce::internal {

struct Parts {
  std::vector<ops::OpDefs> operators;

  // What stands in for an ordinary operator when one of its tensors is sparse or quantized. Each
  // entry's schema is only a name: "aten::relu" for every overload, or "aten::add.Tensor" for one.
  // It gets that operator's arguments, and can reach the operator itself through Call::plain.
  std::vector<ops::OpDefs> sparse_overrides;
  std::vector<ops::OpDefs> quantized_overrides;

  absl::Status (*prepare_object)(Context& context, ir::Object& object) = nullptr;
  bool is_selective = false;
  decltype(&plan::make_planner) make_planner = nullptr;
  decltype(&ops::scripted_operators) scripted_operators = nullptr;
  archive::Readers readers;
};

// Defined by all_parts.cc, or else by the source that sconce_embedded_binary generates.
const Parts& linked_parts();

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_PARTS_H_
