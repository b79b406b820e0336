// The steps of elementwise programs in the wide types, one element at a time.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::cpu {

// A polynomial costs as many operations as its degree, so a higher one fails the step.
inline constexpr int kHighestDegree = 1 << 16;

// Each has a function for every opcode whose traits suit its type.
StepFunction float64_step(prim::Opcode opcode);
StepFunction int64_step(prim::Opcode opcode);
StepFunction complex128_step(prim::Opcode opcode);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_SCALAR_STEPS_H_
