#include "sconce/tools/cli/dot_graph.h"

#include <algorithm>
#include <map>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/graph.h"
#include "sconce/runtime/load/module_tree.h"
#include "sconce/tools/cli/escape.h"

namespace sconce::cli {
namespace {

using ir::NodeKind;
using Visit = CallShapes::Visit;

// Calls are expanded, and a few lines of code can make no end of them.
constexpr int kMostSteps = 500000;
constexpr int kDeepest = 200;
constexpr size_t kLongestLabel = 1000;

constexpr std::string_view kEnds = ", shape=ellipse";
constexpr std::string_view kStored = ", style=filled, fillcolor=gray90";

// Where a value comes from: a node, an attribute or tensor that gets one when it is used, or else a
// constant that is written into the label of whatever uses it.
struct Source {
  int node = -1;
  std::string name;
  std::string text;
  Value known;
};

class DotWriter {
 public:
  explicit DotWriter(const ir::Code& code) : code_(code) {}

  absl::StatusOr<std::string> write(const Value& root, const ir::Function& method,
                                    const ExampleCall* example) {
    std::vector<Source> arguments = {{.known = root}};
    const std::vector<ir::Parameter>& parameters = method.schema.parameters;
    for (size_t i = 1; i < parameters.size(); ++i) {
      const bool is_given = example != nullptr && i <= example->arguments.size();
      const std::string text =
          is_given ? example->arguments[i - 1] : to_string(*parameters[i].type);
      arguments.push_back({add_node(concat(parameters[i].name, "\n", text), kEnds)});
    }
    std::vector<Source> values(method.types.size());
    const Visit* top = example == nullptr ? nullptr : &example->shapes.top();
    const std::vector<Source> results = draw_block(method, method.body, arguments, values, top);
    if (steps_ > kMostSteps || is_too_deep_) {
      return resource_exhausted("the method is too large or recursive to draw. List its code with ",
                                "--graph alone");
    }
    add_user("result", kEnds, results);
    return concat("digraph model {\nlabel=", dot_string(ir::short_name(method.schema.name, 2)),
                  "; labelloc=t; node [shape=box];\n", nodes_, edges_, "}");
  }

 private:
  int add_node(std::string_view label, std::string_view style) {
    nodes_ +=
        concat("n", count_, " [label=", dot_string(label.substr(0, kLongestLabel)), style, "];\n");
    return count_++;
  }

  static bool is_inline(const Source& source) { return source.node < 0 && source.name.empty(); }

  void add_edges(absl::Span<const Source> sources, int to) {
    for (const Source& source : sources) {
      if (is_inline(source)) continue;
      int from = source.node;
      if (from < 0) {
        const std::string label = concat(source.name, "\n", source.text);
        const auto [entry, is_new] = stored_.try_emplace({label, source.known.identity()});
        if (is_new) entry->second = add_node(label, kStored);
        from = entry->second;
      }
      edges_ += concat("n", from, " -> n", to, ";\n");
    }
  }

  int add_user(std::string_view label, std::string_view style, absl::Span<const Source> sources) {
    const int node = add_node(label, style);
    add_edges(sources, node);
    return node;
  }

  void open_cluster(std::string_view label, std::string_view style) {
    nodes_ += concat("subgraph cluster_", count_++,
                     " {\nlabel=", dot_string(label.substr(0, kLongestLabel)),
                     "; labeljust=l; style=", style, ";\n");
  }

  std::string title(const ir::Node& node) const {
    switch (node.kind) {
      case NodeKind::kOperator:
        return node.schema->name;
      case NodeKind::kCall:
        return ir::short_name(code_.functions[node.index].schema.name);
      case NodeKind::kGetAttribute:
        return "get " + node.type->fields[node.index].name;
      case NodeKind::kSetAttribute:
        return "set " + node.type->fields[node.index].name;
      case NodeKind::kMethodCall:
        return to_string(node.constant);
      case NodeKind::kTrap:
        return concat("unsupported: ", node.constant);
      case NodeKind::kIf:
        return "if";
      case NodeKind::kLoop:
        return "loop";
      case NodeKind::kFork:
        return "fork";
      case NodeKind::kEnter:
      case NodeKind::kExit:
        return "with";
      case NodeKind::kIsInstance:
        return concat("isinstance ", *node.type);
      case NodeKind::kPlaceDevice:
        return "device";
      case NodeKind::kGetSubmodule:
      case NodeKind::kTupleItem:
      case NodeKind::kUnpack:
        return "unpack";
      default:
        return "pack";
    }
  }

  // With the constant arguments that are not the defaults.
  std::string label(const ir::Node& node, const std::vector<Source>& inputs) const {
    const ir::Schema* schema =
        node.kind == NodeKind::kCall ? &code_.functions[node.index].schema : node.schema;
    std::vector<std::string> constants;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_inline(inputs[i]) || inputs[i].text.empty()) continue;
      if (schema == nullptr || i >= schema->parameters.size()) {
        constants.push_back(inputs[i].text);
        continue;
      }
      const ir::Parameter& parameter = schema->parameters[i];
      if (inputs[i].text == shape_text(parameter.default_value.value_or(Value()))) continue;
      constants.push_back(concat(parameter.name, "=", inputs[i].text));
    }
    return concat(title(node), constants.empty() ? "" : "\n", join(constants, ", "));
  }

  // The method that `node` calls, if that is one of a submodule.
  const ir::Function* module_method(const ir::Node& node, const std::vector<Source>& inputs) const {
    if (inputs.empty() || !internal::is_module(inputs[0].known)) return nullptr;
    int function = node.kind == NodeKind::kCall ? node.index : -1;
    const ir::Class* owner = code_.find_class(*inputs[0].known.as_object()->type);
    if (node.kind == NodeKind::kMethodCall && owner != nullptr) {
      function = owner->find_method(node.constant.as_string());
    }
    const bool fits =
        function >= 0 && code_.functions[function].body.inputs.size() == inputs.size();
    return fits ? &code_.functions[function] : nullptr;
  }

  // What needs no node of its own.
  static std::optional<Source> fold(const ir::Node& node, const std::vector<Source>& inputs,
                                    const Visit* visit) {
    if (node.kind == NodeKind::kCast) return inputs[0];
    if (node.kind == NodeKind::kConstant) {
      const bool is_stored = node.constant.is_tensor();
      return Source{.name = is_stored ? "constant" : "",
                    .text = shape_text(node.constant),
                    .known = node.constant};
    }
    if (node.kind == NodeKind::kMakeList && std::all_of(inputs.begin(), inputs.end(), is_inline)) {
      std::vector<std::string> items;
      for (const Source& input : inputs) items.push_back(input.text);
      // An empty one is there to be filled.
      if (!items.empty())
        return Source{.text = concat("[", join(items, ", "), "]").substr(0, kLongestLabel)};
    }
    const ir::Object* object = inputs.empty() ? nullptr : inputs[0].known.as_object();
    if (node.kind != NodeKind::kGetAttribute || object == nullptr || object->pending_state ||
        object->type->name != node.type->name) {
      return std::nullopt;
    }
    const Value& value = object->slots[node.index];
    const bool was_seen = visit != nullptr && !visit->outputs.empty();
    return Source{
        .name = internal::joined_path(inputs[0].name, object->type->fields[node.index].name)
                    .substr(0, kLongestLabel),
        .text = was_seen ? visit->outputs[0] : shape_text(value),
        .known = value};
  }

  std::vector<Source> draw_call(const ir::Function& method, const std::vector<Source>& inputs,
                                const Visit* visit) {
    const std::string& path = inputs[0].name;
    open_cluster(concat(path, path.empty() ? "" : ": ", ir::short_name(method.schema.name, 2)),
                 "rounded");
    steps_ += std::ssize(method.types);
    std::vector<Source> values(method.types.size());
    std::vector<Source> results = draw_block(method, method.body, inputs, values, visit);
    nodes_ += "}\n";
    return results;
  }

  std::vector<Source> draw_node(const ir::Function& function, const ir::Node& node,
                                std::vector<Source> inputs, std::vector<Source>& values,
                                const Visit* visit) {
    if (const ir::Function* method = module_method(node, inputs)) {
      return draw_call(*method, inputs, visit);
    }
    if (node.kind == NodeKind::kSetAttribute && inputs[0].known.is_object()) inputs[0] = {};
    std::string text = label(node, inputs);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const bool was_seen = visit != nullptr && i < visit->outputs.size();
      text += "\n" + (was_seen ? visit->outputs[i] : to_string(*function.types[node.outputs[i]]));
    }
    const int drawn = add_user(text, "", inputs);
    for (const ir::Block& block : node.blocks) {
      const bool is_second = &block != node.blocks.data();
      open_cluster(node.kind != NodeKind::kIf ? "body" : is_second ? "else" : "then", "dashed");
      const std::vector<Source> carried(block.inputs.size(), Source{drawn});
      const std::vector<Source> results = draw_block(function, block, carried, values, visit);
      nodes_ += "}\n";
      add_edges(results, drawn);
    }
    return std::vector<Source>(node.outputs.size(), Source{drawn});
  }

  // `outer` is null unless there is an example.
  std::vector<Source> draw_block(const ir::Function& function, const ir::Block& block,
                                 const std::vector<Source>& inputs, std::vector<Source>& values,
                                 const Visit* outer) {
    const auto assign = [&values](const std::vector<ir::ValueId>& ids,
                                  const std::vector<Source>& from) {
      for (size_t i = 0; i < std::min(ids.size(), from.size()); ++i) values[ids[i]] = from[i];
    };
    const auto gather = [&values](const std::vector<ir::ValueId>& ids) {
      std::vector<Source> sources;
      for (const ir::ValueId id : ids) sources.push_back(values[id]);
      return sources;
    };
    assign(block.inputs, inputs);
    is_too_deep_ |= ++depth_ > kDeepest;
    for (const ir::Node& node : block.nodes) {
      steps_ += 1 + std::ssize(node.inputs);
      if (steps_ > kMostSteps || is_too_deep_) break;
      const Visit* visit =
          outer != nullptr && outer->inside.contains(&node) ? outer->inside.at(&node) : nullptr;
      const std::vector<Source> sources = gather(node.inputs);
      if (const std::optional<Source> folded = fold(node, sources, visit)) {
        values[node.outputs[0]] = *folded;
      } else if (outer == nullptr || visit != nullptr) {
        assign(node.outputs, draw_node(function, node, sources, values, visit));
      }
    }
    --depth_;
    return gather(block.outputs);
  }

  const ir::Code& code_;
  std::string nodes_;
  std::string edges_;  // They come last, since an edge in a cluster draws its ends in.
  std::map<std::pair<std::string, const void*>, int> stored_;
  int count_ = 0;
  int64_t steps_ = 0;
  int depth_ = 0;
  bool is_too_deep_ = false;
};

}  // namespace

absl::StatusOr<std::string> dot_graph(const ir::Program& program, std::string_view method,
                                      const ExampleCall* example) {
  const ir::Class* top = program.code->find_class(*program.root.as_object()->type);
  const int function = top == nullptr ? -1 : top->find_method(method);
  if (function < 0) {
    return not_found("the module has no method '", method, "'. Choose one with --method; ",
                     "`sconce inspect` lists them");
  }
  return DotWriter(*program.code).write(program.root, program.code->functions[function], example);
}

}  // namespace sconce::cli
