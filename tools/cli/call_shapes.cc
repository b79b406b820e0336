#include "sconce/tools/cli/call_shapes.h"

#include "sconce/devices/status.h"

namespace sconce::cli {
namespace {

constexpr size_t kMostVisits = size_t{1} << 20;  // Far more than can be drawn.
constexpr size_t kMostItems = 4;
constexpr size_t kLongestText = 60;

std::string text_at(const Value& value, int depth) {
  if (value.is_tensor()) {
    const Tensor& tensor = value.as_tensor();
    return concat(tensor.dtype(), tensor.sizes(), " on ", tensor.device());
  }
  if (value.is_dict()) return concat("dict of ", value.entries().size());
  if (!value.is_list() && !value.is_tuple()) {
    return to_string(value.is_string() ? value.as_string().substr(0, kLongestText) : value);
  }
  std::vector<std::string> items;
  for (const Value& item : value.items().subspan(0, depth < 2 ? kMostItems : 0)) {
    items.push_back(text_at(item, depth + 1));
  }
  if (items.size() < value.items().size())
    items.push_back(concat("... ", value.items().size(), " in all"));
  return concat(value.is_list() ? "[" : "(", join(items, ", "), value.is_list() ? "]" : ")");
}

}  // namespace

void CallShapes::enter(const ir::Function&, const ir::Node& node, const ir::Object*) {
  Visit* const outer = open_.empty() ? &visits_.front() : open_.back();
  if (outer == nullptr || visits_.size() > kMostVisits) return open_.push_back(nullptr);
  Visit*& visit = outer->inside[&node];
  if (visit == nullptr) visit = &visits_.emplace_back();
  open_.push_back(visit);
}

void CallShapes::leave(absl::Span<const Value> outputs) {
  Visit* const visit = open_.back();
  open_.pop_back();
  if (visit == nullptr || !visit->outputs.empty()) return;
  for (const Value& output : outputs) visit->outputs.push_back(shape_text(output));
}

std::string shape_text(const Value& value) { return text_at(value, 0); }

}  // namespace sconce::cli
