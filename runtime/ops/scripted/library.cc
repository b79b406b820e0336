#include "sconce/runtime/ops/scripted/library.h"

#include "sconce/devices/status.h"

namespace sconce::ops {
namespace {

std::string_view after(std::string_view text, std::string_view mark) {
  return text.substr(text.find(mark) + mark.size());
}

void add_file(std::string_view text, ScriptedOperators& operators) {
  constexpr std::string_view kStart = "\ndef ";
  std::string_view space = after(text, "\nnamespace = \"");
  space = space.substr(0, space.find('"'));
  const bool is_in_pytorch = after(text, "\nis_in_pytorch = ").starts_with("True");
  for (size_t at = text.find(kStart); at != text.npos; at = text.find(kStart, at + 1)) {
    const size_t end = std::min(text.find("\n\n", at), text.size() - 1);
    const std::string_view name = text.substr(at + kStart.size());
    operators[concat(space, "::", name.substr(0, name.find('(')))] = {text.substr(at + 1, end - at),
                                                                      is_in_pytorch};
  }
}

}  // namespace

const ScriptedOperators& scripted_operators() {
  static const auto* const all = [] {
    auto* operators = new ScriptedOperators;
    for (const std::string_view text : script_files()) add_file(text, *operators);
    return operators;
  }();
  return *all;
}

}  // namespace sconce::ops
