#include "sconce/runtime/load/routine.h"

#include <algorithm>

namespace sconce::internal {
namespace {

using ir::NodeKind;

// These cannot fail or change anything.
bool is_pure(NodeKind kind) {
  return kind == NodeKind::kConstant || kind == NodeKind::kGetAttribute ||
         kind == NodeKind::kMakeList || kind == NodeKind::kMakeTuple || kind == NodeKind::kCast;
}

class RoutineCompiler {
 public:
  explicit RoutineCompiler(const ir::Function& function)
      : routine_{&function}, is_used_(function.types.size()), operands_(function.types.size()) {}

  Routine run() {
    mark_uses(routine_.function->body);
    routine_.body = translate(routine_.function->body, 0);
    is_live_.resize(routine_.registers);
    find_last_uses(routine_.body, routine_.function->body.inputs.size(), 0);
    return std::move(routine_);
  }

 private:
  bool is_needed(const ir::Node& node) const {
    return !is_pure(node.kind) || is_used_[node.outputs[0]];
  }

  void mark_uses(const ir::Block& block) {
    for (const ir::ValueId output : block.outputs) is_used_[output] = true;
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      if (!is_needed(*node)) continue;
      for (const ir::ValueId input : node->inputs) is_used_[input] = true;
      for (const ir::Block& inner : node->blocks) mark_uses(inner);
    }
  }

  Operand allocate(const std::vector<ir::ValueId>& values, int depth) {
    const Operand first = routine_.registers;
    for (const ir::ValueId value : values) operands_[value] = routine_.registers++;
    depths_.resize(routine_.registers, depth);
    return first;
  }

  std::vector<Operand> operands(const std::vector<ir::ValueId>& values) const {
    std::vector<Operand> result;
    result.reserve(values.size());
    for (const ir::ValueId value : values) result.push_back(operands_[value]);
    return result;
  }

  Sequence translate(const ir::Block& block, int depth) {
    Sequence sequence{allocate(block.inputs, depth)};
    for (const ir::Node& node : block.nodes) {
      if (!is_needed(node)) continue;
      if (node.kind == NodeKind::kConstant) {
        operands_[node.outputs[0]] = ~static_cast<Operand>(routine_.constants.size());
        routine_.constants.push_back(node.constant);
      } else if (node.kind == NodeKind::kCast) {
        operands_[node.outputs[0]] = operands_[node.inputs[0]];
      } else {
        Instruction instruction{&node, operands(node.inputs)};
        for (const ir::Block& inner : node.blocks) {
          instruction.blocks.push_back(translate(inner, depth + 1));
        }
        instruction.first_output = allocate(node.outputs, depth);
        sequence.instructions.push_back(std::move(instruction));
      }
    }
    sequence.outputs = operands(block.outputs);
    return sequence;
  }

  // Going backwards, a register's first appearance is its last use. One from an outer block is
  // released there, after the whole `if` or loop. Returns the registers of that kind.
  std::vector<Operand> find_last_uses(Sequence& sequence, size_t input_count, int depth) {
    std::vector<Operand> outer;
    const auto use = [&](Operand operand, std::vector<Operand>& releases) {
      if (operand < 0) return;
      if (depths_[operand] < depth) {
        outer.push_back(operand);
      } else if (!is_live_[operand]) {
        is_live_[operand] = true;
        releases.push_back(operand);
      }
    };
    for (const Operand output : sequence.outputs) use(output, sequence.releases);
    for (auto step = sequence.instructions.rbegin(); step != sequence.instructions.rend(); ++step) {
      for (size_t i = 0; i < step->node->outputs.size(); ++i) {
        // A call releases its registers before it has a result, so an unused one waits.
        use(step->first_output + static_cast<Operand>(i),
            is_call(*step->node) ? sequence.releases : step->releases);
      }
      for (const Operand input : step->inputs) use(input, step->releases);
      for (size_t b = 0; b < step->blocks.size(); ++b) {
        const size_t inputs = step->node->blocks[b].inputs.size();
        for (const Operand used : find_last_uses(step->blocks[b], inputs, depth + 1)) {
          use(used, step->releases);
        }
      }
    }
    for (size_t i = 0; i < input_count; ++i) {
      use(sequence.first_input + static_cast<Operand>(i), sequence.releases);
    }
    return outer;
  }

  static bool is_call(const ir::Node& node) {
    return node.kind == NodeKind::kCall || node.kind == NodeKind::kMethodCall;
  }

  Routine routine_;
  std::vector<bool> is_used_;      // By value.
  std::vector<Operand> operands_;  // By value.
  std::vector<int> depths_;        // By register: how deep the block that defines it is.
  std::vector<bool> is_live_;      // By register.
};

}  // namespace

Routine compile_routine(const ir::Function& function) { return RoutineCompiler(function).run(); }

}  // namespace sconce::internal
