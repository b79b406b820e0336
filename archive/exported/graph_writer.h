// Writes the nodes of a graph as statements of TorchScript.
#ifndef SCONCE_ARCHIVE_EXPORTED_GRAPH_WRITER_H_
#define SCONCE_ARCHIVE_EXPORTED_GRAPH_WRITER_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/archive/exported/code_writer.h"
#include "sconce/archive/exported/nesting.h"
#include "sconce/ir/schema.h"

namespace sconce::archive::exported {

// The type of a graph's input or output, or "" if a method cannot have it.
std::string_view type_of_argument(const Value& argument);

// One for each graph, since a nested one has names of its own.
class GraphWriter {
 public:
  GraphWriter(const Value& graph, const ir::SchemaTable& schemas, CodeWriter& code)
      : graph_(graph), schemas_(schemas), code_(code) {}

  void bind(std::string_view name, std::string variable) { variables_[name] = std::move(variable); }
  void write_nodes();

  std::string expression(const Value& argument);
  std::string variable(std::string_view name);

 private:
  using Expressions = std::vector<std::string>;

  // graph_writer.cc
  void write_node(const Value& node);
  void write_operator(std::string_view space, std::string_view name, std::string_view overload,
                      const Value& node);
  void write_arithmetic(std::string_view target, const Value& node);
  Expressions arguments_of(std::string_view name, const Value& node);
  void write_results(const Value& node, const std::string& call);
  std::string define(std::string_view name);
  Expressions items(const Value& argument);  // A list gives each of its items.
  std::string autocast(std::string_view name, const Value& argument, const Value& node);

  // control_flow.cc
  void write_control_flow(std::string_view name, const Value& node);
  void write_cond(const Value& node);
  void write_while_loop(const Value& node);
  void write_scan(const Value& node, bool has_carry);
  void write_region(const Value& node, size_t settings, bool autocasts);
  Expressions write_nested(const Value& argument, const Expressions& operands, bool autocasts);
  Expressions operands_of(const Value& node, size_t first, size_t end = SIZE_MAX);
  Expressions define_results(const Value& node);
  void assign_all(const Expressions& variables, const Expressions& values);

  const Value& graph_;
  const ir::SchemaTable& schemas_;
  CodeWriter& code_;
  std::map<std::string_view, std::string> variables_;
  bool autocasts_ = false;
};

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_GRAPH_WRITER_H_
