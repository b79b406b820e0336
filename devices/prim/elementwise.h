// The program that an Expr becomes.
#ifndef SCONCE_DEVICES_PRIM_ELEMENTWISE_H_
#define SCONCE_DEVICES_PRIM_ELEMENTWISE_H_

#include <cstdint>

#include "sconce/devices/launch.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::prim {

// For each element of outputs[0], runs the steps in order and stores the last one's value, cast to
// the output's dtype. The inputs broadcast to the output's shape. All have any strides and any
// dtypes with arithmetic, and an input either does not overlap the output or is the same view.
//
// Inputs and constants are first converted to `dtype` or to a wider type of its kind, at least
// float32 for a floating one, and the steps are computed in that type. A test gives 0 or 1. Every
// step suits `dtype` by its traits, and for bool there are no steps that need integers.
struct Elementwise {
  static constexpr Primitive kPrimitive = Primitive::kElementwise;
  static constexpr int kMaxInputs = 8;
  static constexpr int kMaxConstants = 10;
  static constexpr int kMaxSteps = 32;

  // A step names each operand by its slot: an input's, a constant's or an earlier step's.
  static constexpr int kFirstConstant = kMaxInputs;
  static constexpr int kFirstStep = kFirstConstant + kMaxConstants;
  static constexpr int kSlots = kFirstStep + kMaxSteps;

  struct Step {
    Opcode opcode;
    uint8_t operands[3];  // Those past the opcode's arity repeat the first.
  };

  DType dtype = DType::kFloat32;
  uint8_t constant_count = 0;
  uint8_t step_count = 0;  // At least 1.
  Step steps[kMaxSteps] = {};
  Scalar constants[kMaxConstants];
};

class Expr;

// A formula for any step, which must have as many operands as its arity.
Expr apply(Opcode opcode, const Expr& a);
Expr apply(Opcode opcode, const Expr& a, const Expr& b);
Expr apply(Opcode opcode, const Expr& a, const Expr& b, const Expr& c);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_ELEMENTWISE_H_
