// Keeps text from a file text, wherever it is written. Each function takes any bytes and gives
// UTF-8.
#ifndef SCONCE_TOOLS_CLI_ESCAPE_H_
#define SCONCE_TOOLS_CLI_ESCAPE_H_

#include <string>
#include <string_view>

namespace sconce::cli {

// Controls other than newline and tab, and marks that reorder text, become JSON's \u001b, so JSON
// stays well formed. A byte that is not UTF-8 becomes \xff.
std::string for_terminal(std::string_view text);

// The same with newline and tab escaped too, for a name that must not pass for further lines.
std::string for_one_line(std::string_view text);

// For an element's content or an attribute's value.
std::string for_xml(std::string_view text);

// A whole label of Graphviz, with its quotes.
std::string dot_string(std::string_view text);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_ESCAPE_H_
