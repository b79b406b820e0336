#include "sconce/tools/cli/missing_gradients.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "sconce/devices/status.h"

namespace sconce::cli {
namespace {

bool lacks_rule(std::string_view name) {
  constexpr std::string_view kBeginnings[] = {
      "aten::geqrf",           "aten::linalg_householder_product",
      "aten::linalg_ldl_",     "aten::lstsq",
      "aten::orgqr",           "aten::ormqr",
      "aten::special_airy_ai", "quantized::",
      "sparse::qlinear",       "torchaudio::",
      "torchvision::ps_roi_",  "torchvision::roi_"};
  return name.find("_polynomial_") != name.npos ||
         std::ranges::any_of(kBeginnings,
                             [name](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

std::vector<std::string> list_missing_gradients(const ir::Code& code) {
  bool differentiates = false;
  std::map<std::string_view, std::string> places;
  for (const ir::Function& function : code.functions) {
    ir::for_each_node(function.body, [&](const ir::Node& node) {
      if (node.kind != ir::NodeKind::kOperator) return;
      const std::string_view name = node.schema->name;
      differentiates |= name == "aten::grad" || name == "aten::backward";
      if (lacks_rule(name)) places.try_emplace(name, code.location(function, node.line));
    });
  }
  std::vector<std::string> lines;
  if (!differentiates) return lines;
  for (const auto& [name, place] : places) lines.push_back(concat(name, " at ", place));
  return lines;
}

}  // namespace sconce::cli
