#include "sconce/devices/plan/recording.h"

#include <algorithm>

#include "sconce/devices/prim/elementwise.h"

namespace sconce {

Recording::View Recording::View::of(const Tensor& tensor, int buffer) {
  return {buffer,
          tensor.dtype(),
          to_shape(tensor.sizes()),
          to_shape(tensor.strides()),
          tensor.storage_offset(),
          tensor.impl()->encoding};
}

absl::StatusOr<Tensor> Recording::View::in(Ref<Storage> storage, size_t first_byte) const {
  const auto start = static_cast<int64_t>(first_byte / element_size(dtype));
  absl::StatusOr<Tensor> tensor =
      Tensor::view_of(std::move(storage), dtype, sizes, strides, start + offset);
  if (tensor.ok()) tensor->impl()->encoding = encoding;
  return tensor;
}

Recording::Step Recording::Step::of(const Launch& launch) {
  const auto* bytes = static_cast<const std::byte*>(launch.parameters);
  Step step = {launch.primitive, {bytes, bytes + launch.parameters_size}};
  step.inputs.reserve(launch.inputs.size());
  step.outputs.reserve(launch.outputs.size());
  step.reads_outputs = launch.reads_outputs;
  return step;
}

Launch Recording::Step::launch(Tensors input_tensors, Tensors output_tensors) const {
  return {primitive,     parameters.data(), parameters.size(),
          input_tensors, output_tensors,    reads_outputs};
}

bool can_fail(const Launch& launch) {
  if (const auto* program = launch.as<prim::Elementwise>()) {
    return std::any_of(program->steps, program->steps + program->step_count,
                       [program](const prim::Elementwise::Step& step) {
                         const bool divides = step.opcode >= prim::Opcode::kFloorDivide &&
                                              step.opcode <= prim::Opcode::kFmod;
                         return step.opcode == prim::Opcode::kPolynomial ||
                                (divides && !is_floating(program->dtype));
                       });
  }
  return launch.primitive == Primitive::kGather || launch.primitive == Primitive::kScatter ||
         launch.primitive == Primitive::kRandom || launch.primitive == Primitive::kHostRoutine;
}

}  // namespace sconce
