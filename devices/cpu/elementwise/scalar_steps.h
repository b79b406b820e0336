// The steps of elementwise programs in the wide types, one element at a time.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/dtype.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::cpu {

// A polynomial costs as many operations as its degree, so a higher one fails the step.
inline constexpr int kHighestDegree = 1 << 16;

// For float64, int64 and complex128 it has every step that suits the type and has no vector kernel.
// Otherwise null.
StepFunction scalar_step(DType lanes, prim::Opcode opcode);

// The vector kernel if there is one, and else that.
StepFunction step_function(DType lanes, prim::Opcode opcode);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_
