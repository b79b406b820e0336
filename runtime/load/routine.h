// A function in the form that the interpreter runs. Internal.
#ifndef SCONCE_RUNTIME_LOAD_ROUTINE_H_
#define SCONCE_RUNTIME_LOAD_ROUTINE_H_

#include <cstdint>
#include <vector>

#include "sconce/ir/graph.h"

namespace sconce::internal {

// A register if 0 or above, else the constant numbered by its complement.
using Operand = int32_t;

struct Sequence;

struct Instruction {
  const ir::Node* node;
  std::vector<Operand> inputs;
  Operand first_output = 0;       // The outputs are consecutive registers.
  std::vector<Operand> releases;  // Registers that are dead afterwards, so tensors are freed early.
  std::vector<Sequence> blocks;
};

struct Sequence {
  Operand first_input = 0;
  std::vector<Instruction> instructions;
  std::vector<Operand> outputs;
  std::vector<Operand> releases;  // Once the outputs are taken.
};

struct Routine {
  const ir::Function* function;
  Sequence body;
  std::vector<Value> constants;
  int32_t registers = 0;
};

// Gives values registers, drops nodes that nothing needs, and finds each value's last use. The
// routine points into `function`.
Routine compile_routine(const ir::Function& function);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_ROUTINE_H_
