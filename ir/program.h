// A loaded archive, before or after it is placed. Internal.
#ifndef SCONCE_IR_PROGRAM_H_
#define SCONCE_IR_PROGRAM_H_

#include <map>
#include <memory>
#include <string>

#include "sconce/ir/value.h"

namespace sconce::ir {

struct Code;  // See graph.h.

struct Program {
  Value root;  // The top module, an object.
  std::shared_ptr<const Code> code;
  std::map<std::string, std::string> extra_files;
  std::string format;  // For people: "TorchScript archive".
  int version = 0;
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_PROGRAM_H_
