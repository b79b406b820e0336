#include "sconce/ir/passes/effects.h"

#include <algorithm>
#include <optional>

#include "sconce/ir/containers.h"
#include "sconce/ir/graph.h"

namespace sconce::ir {
namespace {

constexpr int kMaxDepth = 200;
constexpr int64_t kMaxSteps = int64_t{1} << 23;

bool can_hold_references(const Type& type) {
  if (type.kind == TypeKind::kUnion || type.kind == TypeKind::kTuple) {
    return std::any_of(type.children.begin(), type.children.end(),
                       [](const TypePtr& child) { return can_hold_references(*child); });
  }
  return type.kind == TypeKind::kAny || type.kind >= TypeKind::kTensor;
}

// Follows calls as if they were inlined, and puts values that may share memory in one group.
class Analysis {
 public:
  // With `trusts_flags`, a bool attribute keeps its value, which is so if nothing sets attributes.
  Analysis(const Code& code, bool trusts_flags) : code_(code), trusts_flags_(trusts_flags) {}

  void call_from_outside(int function, const Value& self) {
    std::vector<Fact> arguments = {{kState, self}};
    while (arguments.size() < code_.functions[function].body.inputs.size()) {
      arguments.push_back(fresh());
    }
    call(function, arguments);
  }

  bool changes_state() {
    return gave_up_ || groups_[find(kState)].is_changed || groups_[find(kWeights)].is_changed;
  }
  WrittenTensors written_tensors() {
    return {gave_up_ || groups_[find(kWeights)].has_written_tensor,
            gave_up_ || groups_[find(kState)].has_written_tensor};
  }

 private:
  static constexpr int kState = 0;
  static constexpr int kWeights = 1;

  struct Group {
    int parent;
    bool is_changed = false;
    bool has_written_tensor = false;
  };

  struct Fact {
    int group = -1;              // -1 for a value that shares nothing.
    std::optional<Value> known;  // A bool or a module.
  };

  struct Activation {
    const Function& function;
    std::vector<Fact> facts;
  };

  Fact fresh() {
    groups_.push_back({static_cast<int>(groups_.size())});
    return {groups_.back().parent};
  }

  int find(int group) {
    while (groups_[group].parent != group) {
      group = groups_[group].parent = groups_[groups_[group].parent].parent;
    }
    return group;
  }

  int merge(int a, int b) {
    if (a < 0 || b < 0) return std::max(a, b);
    Group& kept = groups_[find(a)];
    Group& other = groups_[find(b)];
    kept.is_changed |= other.is_changed;
    kept.has_written_tensor |= other.has_written_tensor;
    return other.parent = kept.parent;
  }

  void write(const Fact& fact, bool is_tensor) {
    if (fact.group < 0) return;
    groups_[find(fact.group)].is_changed = true;
    groups_[find(fact.group)].has_written_tensor |= is_tensor;
  }

  Fact call(int number, const std::vector<Fact>& arguments) {
    const Function& function = code_.functions[number];
    steps_ += std::ssize(function.types) / 4;
    gave_up_ |= arguments.size() != function.body.inputs.size() || steps_ > kMaxSteps;
    if (gave_up_) return {};
    Activation frame{function, std::vector<Fact>(function.types.size())};
    for (size_t i = 0; i < arguments.size(); ++i)
      frame.facts[function.body.inputs[i]] = arguments[i];
    run(function.body, frame);
    return function.body.outputs.empty() ? Fact() : frame.facts[function.body.outputs[0]];
  }

  void run(const Block& block, Activation& frame) {
    gave_up_ |= ++depth_ > kMaxDepth;
    for (const Node& node : block.nodes) {
      gave_up_ |= ++steps_ > kMaxSteps;
      if (gave_up_) break;
      for (const ValueId output : node.outputs) {
        if (can_hold_references(*frame.function.types[output])) frame.facts[output] = fresh();
      }
      step(node, frame);
    }
    --depth_;
  }

  // Puts `value` in the group of `fact`, unless its type can share nothing.
  void share(Activation& frame, ValueId value, const Fact& fact) {
    if (frame.facts[value].group >= 0) merge(frame.facts[value].group, fact.group);
  }

  void step(const Node& node, Activation& frame) {
    std::vector<Fact> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(frame.facts[input]);
    switch (node.kind) {
      case NodeKind::kConstant:
        if (node.constant.is_bool()) frame.facts[node.outputs[0]].known = node.constant;
        if (node.constant.identity() != nullptr) share(frame, node.outputs[0], {kWeights});
        return;
      case NodeKind::kOperator:
        return step_operator(node, inputs, frame);
      case NodeKind::kCall:
        frame.facts[node.outputs[0]] = call(node.index, inputs);
        return;
      case NodeKind::kMethodCall:
        for (const auto& [name, candidate] : code_.classes) {
          steps_ += std::ssize(candidate.methods) / 4;
          const int method = candidate.find_method(node.constant.as_string());
          const Object* known =
              inputs[0].known && trusts_flags_ ? inputs[0].known->as_object() : nullptr;
          const bool is_possible = known == nullptr || known->type->name == name;
          if (method >= 0 && is_possible) share(frame, node.outputs[0], call(method, inputs));
        }
        return;
      case NodeKind::kGetAttribute:
        return step_get_attribute(node, inputs[0], frame);
      case NodeKind::kSetAttribute:
        write(inputs[0], false);
        merge(inputs[0].group, inputs[1].group);
        return;
      case NodeKind::kIf:
      case NodeKind::kLoop:
      case NodeKind::kFork:
        return step_control(node, inputs, frame);
      default:
        for (const ValueId output : node.outputs) {
          for (const Fact& input : inputs) share(frame, output, input);
        }
    }
  }

  void step_get_attribute(const Node& node, const Fact& owner, Activation& frame) {
    const bool is_parameter = node.type->fields[node.index].role == Field::Role::kParameter;
    share(frame, node.outputs[0], is_parameter ? Fact{kWeights} : owner);
    const Object* object = owner.known ? owner.known->as_object() : nullptr;
    if (!trusts_flags_ || object == nullptr || object->type != node.type) return;
    const Value& value = object->slots[node.index];
    if (value.is_bool() || value.is_object()) frame.facts[node.outputs[0]].known = value;
  }

  void step_control(const Node& node, const std::vector<Fact>& inputs, Activation& frame) {
    const size_t skipped = node.kind == NodeKind::kLoop ? 1 : 0;  // A loop's condition.
    for (size_t b = 0; b < node.blocks.size(); ++b) {
      const Block& block = node.blocks[b];
      if (node.kind == NodeKind::kIf && inputs[0].known && inputs[0].known->as_bool() != (b == 0)) {
        continue;
      }
      for (size_t i = 1; i < block.inputs.size(); ++i) {
        share(frame, node.outputs[i - 1], inputs[i + 1]);
        frame.facts[block.inputs[i]] = frame.facts[node.outputs[i - 1]];
      }
      run(block, frame);
      for (size_t i = skipped; i < block.outputs.size(); ++i) {
        share(frame, node.outputs[i - skipped], frame.facts[block.outputs[i]]);
      }
    }
  }

  void step_operator(const Node& node, const std::vector<Fact>& inputs, Activation& frame) {
    const Schema& schema = *node.schema;
    if (schema.name == "aten::__not__" && inputs[0].known) {
      frame.facts[node.outputs[0]].known = !inputs[0].known->as_bool();
    }
    // Containers hold what they are given; tensors share only what the schema says.
    const bool is_generic = !inputs.empty() && !schema.parameters.empty() &&
                            is_generic_type(*schema.parameters[0].type);
    int shared = -1;
    for (size_t i = 0; i < std::min(inputs.size(), schema.parameters.size()); ++i) {
      const Parameter& parameter = schema.parameters[i];
      if (parameter.is_aliased || is_generic) {
        shared = merge(shared, inputs[i].group);
      }
      if (parameter.is_written) write(inputs[i], !is_generic);
      if (parameter.name.starts_with("running_") && may_update_statistics(schema, inputs)) {
        write(inputs[i], true);
      }
    }
    for (size_t i = schema.parameters.size(); i < inputs.size(); ++i) {
      shared = merge(shared, inputs[i].group);  // Nothing is known of variadic arguments.
    }
    for (const ValueId output : node.outputs) share(frame, output, {shared});
  }

  static bool is_generic_type(const Type& type) {
    return type.kind == TypeKind::kVariable || type.kind == TypeKind::kAny ||
           std::any_of(type.children.begin(), type.children.end(),
                       [](const TypePtr& child) { return is_generic_type(*child); });
  }

  static bool may_update_statistics(const Schema& schema, const std::vector<Fact>& inputs) {
    for (size_t i = 0; i < schema.parameters.size(); ++i) {
      const std::string& name = schema.parameters[i].name;
      if (name == "training" || name == "use_input_stats") {
        return !inputs[i].known || inputs[i].known->as_bool();
      }
    }
    return true;
  }

  const Code& code_;
  const bool trusts_flags_;
  std::vector<Group> groups_ = {{kState}, {kWeights}};
  int depth_ = 0;
  int64_t steps_ = 0;
  bool gave_up_ = false;
};

}  // namespace

bool changes_state(const Code& code, int function, const Value& self) {
  Analysis analysis(code, true);
  analysis.call_from_outside(function, self);
  return analysis.changes_state();
}

WrittenTensors find_written_tensors(const Program& program) {
  Analysis analysis(*program.code, false);
  for (const auto& [name, definition] : program.code->classes) {
    if (!definition.type->is_module) continue;
    const Value any_instance = make_object(definition.type);
    for (const auto& [method, function] : definition.methods) {
      if (method != "__setstate__") analysis.call_from_outside(function, any_instance);
    }
  }
  return analysis.written_tensors();
}

}  // namespace sconce::ir
