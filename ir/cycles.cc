#include "sconce/ir/cycles.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::ir {

absl::Status check_no_cycle(const RefCounted& container, absl::Span<const Value> items) {
  const auto is_container = [&](const Value& item) { return item.identity() == &container; };
  if (container.is_unique() && std::none_of(items.begin(), items.end(), is_container)) {
    return absl::OkStatus();
  }
  std::vector<const Value*> waiting;
  std::unordered_set<const void*> seen;
  const auto visit = [&](absl::Span<const Value> values) {
    for (const Value& value : values) {
      if (value.kind() >= Value::Kind::kList && seen.insert(value.identity()).second) {
        waiting.push_back(&value);
      }
    }
  };
  for (visit(items); !waiting.empty();) {
    const Value& value = *waiting.back();
    waiting.pop_back();
    SCONCE_REQUIRE(!is_container(value), "the ", *type_of(value),
                   " would hold itself, and could never be freed. Store a copy instead");
    visit(value.is_object() ? absl::MakeConstSpan(value.as_object()->slots) : value.items());
    if (value.as_future() != nullptr) visit({&value.as_future()->result, 1});
    for (const auto& [key, item] : value.entries()) {
      visit({&key, 1});
      visit({&item, 1});
    }
  }
  return absl::OkStatus();
}

}  // namespace sconce::ir
