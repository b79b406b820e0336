// Prints the list of operators that ends docs/operators.md.
#include <cstdio>
#include <map>
#include <set>
#include <string>

#include "sconce/runtime/ops/scripted/library.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace {

constexpr size_t kWidth = 100;

void print_wrapped(const std::set<std::string>& names) {
  std::string line;
  for (const std::string& name : names) {
    const std::string word = "`" + name + "`";
    if (line.size() + 1 + word.size() > kWidth) std::puts(std::exchange(line, "").c_str());
    line += (line.empty() ? "" : " ") + word;
  }
  std::puts(line.c_str());
}

}  // namespace

int main() {
  std::map<std::string, std::set<std::string>> by_namespace;
  const auto add = [&by_namespace](std::string_view name) {
    const size_t colons = name.find("::");
    by_namespace[std::string(name.substr(0, colons))].emplace(name.substr(colons + 2));
  };
  for (const auto* definition : sconce::internal::OperatorTable::instance().definitions())
    add(sconce::internal::name_of(*definition));
  for (const auto& [name, definition] : sconce::ops::scripted_operators()) add(name);
  for (const auto& [space, names] : by_namespace) {
    std::printf("\n### %s (%zu)\n\n", space.c_str(), names.size());
    print_wrapped(names);
  }
}
