#include "sconce/runtime/ops/table/definition_index.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace sconce::internal {

std::string_view name_of(const ops::OpDef& definition) {
  return {definition.schema, std::strcspn(definition.schema, ".(")};
}

size_t DefinitionIndex::bucket_of(std::string_view name) {
  return std::hash<std::string_view>()(name) % kBuckets;
}

DefinitionIndex::DefinitionIndex(const std::vector<ops::OpDefs>& tables) {
  for (const ops::OpDefs table : tables) {
    for (const ops::OpDef& definition : table) {
      size_t& last = last_in_bucket_[bucket_of(name_of(definition))];
      entries_.push_back({&definition, std::exchange(last, entries_.size())});
    }
  }
}

std::vector<const ops::OpDef*> DefinitionIndex::named(std::string_view name) const {
  std::vector<const ops::OpDef*> found;
  for (size_t i = last_in_bucket_[bucket_of(name)]; i != 0; i = entries_[i].previous) {
    if (name_of(*entries_[i].definition) == name) found.push_back(entries_[i].definition);
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<const ops::OpDef*> DefinitionIndex::in_order_of_names() const {
  std::vector<const ops::OpDef*> sorted;
  for (size_t i = 1; i < entries_.size(); ++i) sorted.push_back(entries_[i].definition);
  std::ranges::stable_sort(sorted, {}, [](const ops::OpDef* each) { return name_of(*each); });
  return sorted;
}

}  // namespace sconce::internal
