#include "sconce/runtime/interpreter/value_sizes.h"

#include "sconce/ir/containers.h"

namespace sconce::internal {
namespace {

constexpr uint64_t kBytesOfABox = 96;
constexpr uint64_t kBytesOfATensor = 384;

}  // namespace

uint64_t own_bytes(const Value& value) {
  if (value.kind() < Value::Kind::kTensor) return 0;
  if (value.is_tensor()) return kBytesOfATensor;
  const size_t slots = value.is_object() ? value.as_object()->slots.size() : 0;
  const size_t entries = value.is_dict() ? value.as_dict()->size() : 0;
  return kBytesOfABox + value.as_string().size() +
         (slots + value.items().size() + 3 * entries) * sizeof(Value);
}

void ValueCensus::count(const Value& value) {
  if (value.kind() < Value::Kind::kTensor) return;
  const void* identity = value.is_string() ? value.as_string().data() : value.identity();
  if (identity != nullptr && !seen_.insert(identity).second) return;
  bytes_ += own_bytes(value);
  waiting_.push_back(&value);
}

void ValueCensus::add(absl::Span<const Value> values) {
  for (const Value& value : values) count(value);
  while (!waiting_.empty()) {
    const Value& value = *waiting_.back();
    waiting_.pop_back();
    for (const Value& item :
         value.is_object() ? absl::MakeConstSpan(value.as_object()->slots) : value.items())
      count(item);
    if (value.as_future() != nullptr) count(value.as_future()->result);
    for (const auto& [key, item] : value.entries()) {
      count(key);
      count(item);
    }
  }
}

}  // namespace sconce::internal
