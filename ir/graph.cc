#include "sconce/ir/graph.h"

#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

class GraphPrinter {
 public:
  GraphPrinter(const Code& code, const Function& function) : code_(code), function_(function) {}

  std::string print() {
    print_block(function_.schema.name, function_.body, 0);
    return std::move(text_);
  }

 private:
  std::string list(const std::vector<ValueId>& values, bool with_types) const {
    std::vector<std::string> parts;
    for (const ValueId value : values) {
      parts.push_back(concat("%", value));
      if (with_types) parts.back() += concat(": ", *function_.types[value]);
    }
    return join(parts, ", ");
  }

  std::string label(const Node& node) const {
    constexpr std::string_view kNames[] = {
        "constant",      "operator",   "call",         "call_method", "get",  "set",
        "get_submodule", "new_object", "list",         "tuple",       "dict", "unpack",
        "tuple_item",    "isinstance", "cast",         "if",          "loop", "fork",
        "enter",         "exit",       "place_device", "trap"};
    static_assert(std::size(kNames) == static_cast<size_t>(NodeKind::kTrap) + 1);
    const std::string_view name = kNames[static_cast<size_t>(node.kind)];
    switch (node.kind) {
      case NodeKind::kOperator:
        return concat(node.schema->name, node.schema->overload.empty() ? "" : ".",
                      node.schema->overload);
      case NodeKind::kCall:
        return concat(name, "[", code_.functions[node.index].schema.name, "]");
      case NodeKind::kGetAttribute:
      case NodeKind::kSetAttribute:
        return concat(name, "[", node.type->fields[node.index].name, "]");
      case NodeKind::kIsInstance:
        return concat(name, "[", *node.type, "]");
      case NodeKind::kConstant:
      case NodeKind::kMethodCall:
      case NodeKind::kTrap:
        return concat(name, "[", node.constant, "]");
      default:
        return std::string(name);
    }
  }

  void print_block(std::string_view title, const Block& block, size_t depth) {
    const std::string indent(depth * 2, ' ');
    text_ += concat(indent, title, "(", list(block.inputs, true), "):\n");
    for (const Node& node : block.nodes) {
      text_ += concat(indent, "  ", list(node.outputs, true), node.outputs.empty() ? "" : " = ",
                      label(node), "(", list(node.inputs, false), ")\n");
      for (const Block& inner : node.blocks) print_block("block", inner, depth + 2);
    }
    text_ += concat(indent, "  -> (", list(block.outputs, false), ")\n");
  }

  const Code& code_;
  const Function& function_;
  std::string text_;
};

}  // namespace

ValueId Function::add_value(TypePtr type) {
  types.push_back(std::move(type));
  return static_cast<ValueId>(types.size() - 1);
}

int Class::find_method(std::string_view name) const {
  for (const auto& [method, function] : methods) {
    if (method == name) return function;
  }
  return -1;
}

const Class* Code::find_class(const Type& type) const {
  const auto found = classes.find(type.name);
  return found == classes.end() ? nullptr : &found->second;
}

std::string Code::location(const Function& function, int line) const {
  if (function.is_operator()) return function.schema.name;
  return concat("code/", function.file, ":", line);
}

std::string_view Code::source_line(const Function& function, int line) const {
  if (function.is_operator()) return {};
  std::string_view text = sources->at(function.file);
  for (int i = 1; i < line; ++i) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

void for_each_node(const Block& block, absl::FunctionRef<void(const Node&)> visit) {
  for (const Node& node : block.nodes) {
    visit(node);
    for (const Block& inner : node.blocks) for_each_node(inner, visit);
  }
}

std::string short_name(std::string_view qualified_name, int parts) {
  size_t start = qualified_name.size();
  for (int i = 0; i < parts; ++i) {
    start = start == 0 ? std::string_view::npos : qualified_name.rfind('.', start - 1);
    if (start == std::string_view::npos) return std::string(qualified_name);
  }
  return std::string(qualified_name.substr(start + 1));
}

std::string to_string(const Code& code, const Function& function) {
  return GraphPrinter(code, function).print();
}

}  // namespace sconce::ir
