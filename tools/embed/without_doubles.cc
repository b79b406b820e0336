// Stands in for the vector functions of float64. Those of the C library take their place.
#include "sconce/devices/cpu/elementwise/vector_kernels.h"

namespace sconce::cpu {

SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] StepFunction double_function_step(prim::Opcode) {
  return nullptr;
})
SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] StepFunction double_softplus_step() { return nullptr; })
SCONCE_DECLARE_FOR_EACH_ISA([[gnu::weak]] StepFunction double_idiom_step(Idiom) { return nullptr; })

}  // namespace sconce::cpu
