// Typed graphs in static single assignment form, with nested blocks for control flow. Internal.
#ifndef SCONCE_IR_GRAPH_H_
#define SCONCE_IR_GRAPH_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sconce/ir/placement.h"
#include "sconce/ir/schema.h"

namespace sconce::ir {

using ValueId = int32_t;  // Numbers the values of one function.

enum class NodeKind : uint8_t {
  kConstant,      // `constant`.
  kOperator,      // `schema`, with an input for each parameter.
  kCall,          // The function numbered `index`.
  kMethodCall,    // The method named `constant` of the first input's own class.
  kGetAttribute,  // Slot `index` of an object.
  kSetAttribute,  // The same; inputs are the object and the value.
  kGetSubmodule,  // Of a ModuleList or ModuleDict, by position or name.
  kNewObject,
  kMakeList,
  kMakeTuple,
  kMakeDict,  // Inputs are keys and values in turn.
  kUnpack,    // A tuple or list into its items.
  kTupleItem,
  kIsInstance,  // Of `type`.
  kCast,        // Changes the static type only.
  kIf,          // Two blocks, whose outputs become the node's.
  // Inputs: most iterations, condition, carried values. The block takes the iteration and the
  // carried values, and gives the condition and the carried values.
  kLoop,
  kFork,         // Runs its block now, and gives the result or the failure as a Future.
  kEnter,        // From here to the kExit, a failure calls the input's __exit__.
  kExit,         //
  kPlaceDevice,  // Passes an optional Device through `placer`.
  kTrap,         // Fails with the message `constant`. It ends its block.
};

// Decides, while a program runs, where a device that the code computed should be.
class DevicePlacer {
 public:
  virtual ~DevicePlacer() = default;
  virtual Device place(Device device) const = 0;
};

struct Block;

struct Node {
  NodeKind kind;
  int line = 0;
  int index = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Block> blocks;
  Value constant;
  const Schema* schema = nullptr;
  TypePtr type;
  std::shared_ptr<const DevicePlacer> placer;
};

struct Block {
  std::vector<ValueId> inputs;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;  // Empty if the block never ends, because of a trap.
};

struct Function {
  Schema schema;  // Its name is qualified: "__torch__.Net.forward".
  Block body;
  std::vector<TypePtr> types;  // By ValueId.
  std::string file;            // A key of Code::sources, unless it is an operator.

  bool is_operator() const { return file.empty(); }  // A ScriptedOperator, under its own name.
  ValueId add_value(TypePtr type);
};

struct Class {
  TypePtr type;
  std::vector<std::pair<std::string, int>> methods;  // Names and function numbers.
  std::vector<int> forward_pre_hooks;
  std::vector<int> forward_hooks;
  std::vector<std::pair<std::string, Value>> constants;  // Those declared Final.

  int find_method(std::string_view name) const;  // The function's number, or -1.
};

// Something in the source that this runtime cannot do. It is an error only when reached.
struct Unsupported {
  std::string what;  // "aten::foo", or a sentence.
  int function;
  int line;
};

using Sources = std::map<std::string, std::string>;

struct Code {
  std::vector<Function> functions;
  std::map<std::string, Class, std::less<>> classes;
  std::vector<Unsupported> unsupported;
  std::shared_ptr<const Sources> sources;

  // Where in its author's Python a line came from, or "". It is null if the file does not say.
  std::function<std::string(const std::string& file, int line)> origin_of;

  // What a saved copy needs beside `sources`, which stay as they were read: the values of
  // CONSTANTS, and the requests that have rewritten the functions since, in order.
  std::vector<Value> constants;
  std::vector<DeviceRequest> remaps;

  const Class* find_class(const Type& type) const;

  // "code/__torch__.py:12", and that line's text without its indentation.
  std::string location(const Function& function, int line) const;
  std::string_view source_line(const Function& function, int line) const;
};

// Visits the nodes of `block` and of the blocks inside it, in order.
void for_each_node(const Block& block, absl::FunctionRef<void(const Node&)> visit);

// A qualified name without its package: "Net" for a class, or "Net.forward" with `parts` at 2.
std::string short_name(std::string_view qualified_name, int parts = 1);

// The graph as text, for people.
std::string to_string(const Code& code, const Function& function);

}  // namespace sconce::ir

#endif  // SCONCE_IR_GRAPH_H_
