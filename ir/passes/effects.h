// Works out what methods can change, without running them. It errs towards "can".
#ifndef SCONCE_IR_PASSES_EFFECTS_H_
#define SCONCE_IR_PASSES_EFFECTS_H_

#include "sconce/ir/program.h"

namespace sconce::ir {

// Whether calling function number `function` on `self`, as it is now, can change anything that
// outlives the call apart from the other arguments.
bool changes_state(const Code& code, int function, const Value& self);

// Which tensors some method of some object in the program can write, in either training mode.
struct WrittenTensors {
  bool weights = false;  // Parameters and constants.
  bool others = false;   // Buffers and other attributes.
};

WrittenTensors find_written_tensors(const Program& program);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PASSES_EFFECTS_H_
