// Is told where a call spends its time. Internal.
#ifndef SCONCE_RUNTIME_INTERPRETER_PROFILER_H_
#define SCONCE_RUNTIME_INTERPRETER_PROFILER_H_

#include <string_view>

#include "sconce/devices/context.h"
#include "sconce/ir/value.h"

namespace sconce::ir {
struct Function;
struct Node;
}  // namespace sconce::ir

namespace sconce::internal {

// Work is an interpreted operator, the gradient of one, or one step of a plan. It nests: a stretch
// runs inside whatever ends it. The Observer sees the launches that are in no plan.
class Profiler : public Observer {
 public:
  struct Work {
    std::string_view operator_name;
    const ir::Object* self;   // The module whose method it is in. Only ever compared.
    std::string_view kernel;  // These two are for a plan's step.
    double flops = 0;
    bool is_gradient = false;
  };

  virtual void begin(const Work& work) = 0;
  virtual void end() = 0;

  // Before a stretch runs. The place is that of the last node that was entered, if there is one.
  virtual void on_stretch_end(size_t launches, std::string_view reason,
                              const ir::Function* function, int line) {}

  // Around every node that is interpreted, so those of a call or block nest inside it. A node that
  // fails leaves with no outputs.
  virtual void enter(const ir::Function& function, const ir::Node& node, const ir::Object* self) {}
  virtual void leave(absl::Span<const Value> outputs) {}
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_INTERPRETER_PROFILER_H_
