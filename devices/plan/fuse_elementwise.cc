// Joins elementwise programs.
#include <algorithm>

#include "sconce/devices/plan/passes.h"
#include "sconce/devices/prim/elementwise.h"

namespace sconce::plan {
namespace {

using prim::Elementwise;

// Appends elementwise programs to one, for as long as they fit.
class ProgramJoiner {
 public:
  explicit ProgramJoiner(DType dtype) { program.dtype = dtype; }

  // Whatever `node` reads of the buffer `replaced` is the value of the last step so far.
  bool append(const Node& node, int replaced) {
    const Elementwise& part = *node.as<Elementwise>();
    if (program.constant_count + part.constant_count > Elementwise::kMaxConstants ||
        program.step_count + part.step_count > Elementwise::kMaxSteps) {
      return false;
    }
    uint8_t slots[Elementwise::kSlots] = {};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const View& input = node.inputs[i];
      slots[i] = input.buffer == replaced ? Elementwise::kFirstStep + program.step_count - 1
                                          : slot_of(input);
    }
    for (int i = 0; i < part.constant_count; ++i) {
      slots[Elementwise::kFirstConstant + i] = Elementwise::kFirstConstant + program.constant_count;
      program.constants[program.constant_count++] = part.constants[i];
    }
    for (int i = 0; i < part.step_count; ++i) {
      Elementwise::Step step = part.steps[i];
      for (uint8_t& operand : step.operands) operand = slots[operand];
      slots[Elementwise::kFirstStep + i] = Elementwise::kFirstStep + program.step_count;
      program.steps[program.step_count++] = step;
    }
    return inputs.size() <= Elementwise::kMaxInputs;
  }

  Elementwise program;
  std::vector<View> inputs;

 private:
  uint8_t slot_of(const View& input) {
    const size_t at = std::find(inputs.begin(), inputs.end(), input) - inputs.begin();
    if (at == inputs.size()) inputs.push_back(input);
    return at;
  }
};

}  // namespace

void fuse_elementwise(Graph& graph) {
  if (!graph.has(Primitive::kElementwise)) return;
  const Uses uses(graph);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& first = graph.nodes[i];
    const int reader = first.is(Primitive::kElementwise) ? uses.only_reader(first.outputs[0]) : -1;
    if (reader < 0 || can_fail(first.launch({}, {})) ||
        !graph.nodes[reader].is(Primitive::kElementwise) || !uses.can_move(first, i, reader))
      continue;
    Node& second = graph.nodes[reader];
    const View& between = first.outputs[0];
    // Narrower dtypes are rounded on the way through memory.
    const DType dtype = between.dtype;
    const auto reads_it_as_is = [&between](const View& input) {
      return input.buffer != between.buffer || is_same_view(input, between);
    };
    if ((dtype != DType::kFloat32 && dtype != DType::kFloat64) ||
        first.as<Elementwise>()->dtype != dtype || second.as<Elementwise>()->dtype != dtype ||
        count_of(second.outputs[0]) != count_of(between) ||
        !std::all_of(second.inputs.begin(), second.inputs.end(), reads_it_as_is)) {
      continue;
    }
    ProgramJoiner joined(dtype);
    if (!joined.append(first, -1) || !joined.append(second, between.buffer)) continue;
    second.set(joined.program);
    second.inputs = std::move(joined.inputs);
    first.is_removed = true;
  }
  graph.erase_removed_nodes();
}

}  // namespace sconce::plan
