// Draws a method in Graphviz's DOT language.
#ifndef SCONCE_TOOLS_CLI_DOT_GRAPH_H_
#define SCONCE_TOOLS_CLI_DOT_GRAPH_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/program.h"
#include "sconce/tools/cli/call_shapes.h"

namespace sconce::cli {

struct ExampleCall {
  std::vector<std::string> arguments;  // By shape_text.
  CallShapes shapes;
};

// Each submodule that it calls is a cluster. With `example`, which may be null, only what that call
// ran is drawn, with the shapes and devices that it gave.
absl::StatusOr<std::string> dot_graph(const ir::Program& program, std::string_view method,
                                      const ExampleCall* example);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_DOT_GRAPH_H_
