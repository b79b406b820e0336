// What each node of the code gave in one call.
#ifndef SCONCE_TOOLS_CLI_CALL_SHAPES_H_
#define SCONCE_TOOLS_CLI_CALL_SHAPES_H_

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "sconce/runtime/interpreter/profiler.h"

namespace sconce::cli {

// A function runs with other shapes wherever it is called from, so this is a tree of visits.
class CallShapes final : public internal::Profiler {
 public:
  struct Visit {
    std::vector<std::string> outputs;  // From the first time, if it is in a loop.
    std::map<const ir::Node*, Visit*> inside;
  };

  const Visit& top() const { return visits_.front(); }

  void begin(const Work& work) override {}
  void end() override {}
  void enter(const ir::Function& function, const ir::Node& node, const ir::Object* self) override;
  void leave(absl::Span<const Value> outputs) override;

 private:
  std::deque<Visit> visits_ = std::deque<Visit>(1);
  std::vector<Visit*> open_;
};

// "float32[1, 3] on cpu" for a tensor, and otherwise the start of the value's text.
std::string shape_text(const Value& value);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_CALL_SHAPES_H_
