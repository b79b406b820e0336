#include "sconce/ir/script/code_budget.h"

#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

constexpr uint64_t kBytesPerUnit = 64;
constexpr int kMaxTypeDepth = 64;
constexpr uint64_t kMaxTypeWeight = uint64_t{1} << 18;

// Bounds the steps of a comparison, in which each alternative of a union meets each of another's.
uint64_t weight_of(const Type& type, int depth) {
  if (depth > kMaxTypeDepth) return kMaxTypeWeight + 1;
  uint64_t weight = 1 + type.name.size() / 32;
  if (type.kind == TypeKind::kClass) return weight;
  const uint64_t times = type.kind == TypeKind::kUnion ? type.children.size() : 1;
  for (size_t i = 0; i < type.children.size() && weight <= kMaxTypeWeight; ++i) {
    weight += times * weight_of(*type.children[i], depth + 1);
  }
  return weight;
}

uint64_t count_values(const Value& value) {
  uint64_t count = 1;
  for (const Value& item : value.items()) count += count_values(item);
  for (const auto& [key, item] : value.entries()) count += count_values(key) + count_values(item);
  return count;
}

}  // namespace

void CodeBudget::spend(uint64_t units) {
  spent_ += units;
  if (status_.ok()) status_ = growth_.add(units * kBytesPerUnit);
  if (spent_ <= limit_ || !status_.ok()) return;
  status_ = resource_exhausted("the code takes more than ", limit_, " tokens, nodes and types. ",
                               "If you trust the file, raise the limit max_code_size");
}

void CodeBudget::spend_on(const Type& type) {
  if (type.children.empty() || !status_.ok()) return;
  const uint64_t weight = weight_of(type, 0);
  if (weight <= kMaxTypeWeight) return spend_on_search(weight);
  status_ = resource_exhausted("a type grows too large: it nests more than ", kMaxTypeDepth,
                               " deep, or has more than ", kMaxTypeWeight, " parts");
}

void CodeBudget::spend_on(const Value& constant) { spend(count_values(constant) / 4); }

}  // namespace sconce::ir
