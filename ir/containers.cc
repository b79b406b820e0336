#include "sconce/ir/containers.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "sconce/devices/status.h"

namespace sconce::ir {
namespace {

size_t hash_key(const Value& key, int depth = 0) {
  if (key.is_string()) return absl::HashOf(to_absl(key.as_string()));
  if (key.is_int()) return absl::HashOf(key.as_int());
  if (key.is_number()) {
    // NaN equals nothing, so it can go anywhere, and many must not pile up in one place.
    thread_local size_t nans = 0;
    if (!key.is_same(key)) return absl::HashOf(++nans);
    return absl::HashOf(key.as_scalar().to_double(), key.as_scalar().imag());
  }
  if (key.is_device())
    return absl::HashOf(to_absl(key.as_device().type()), key.as_device().index());
  if (key.as_enum() != nullptr) return absl::HashOf(key.as_enum()->name);
  if (!key.is_tuple() || depth == kMaxValueDepth) return absl::HashOf(key.identity());
  size_t hash = 0;
  for (const Value& item : key.items()) hash = absl::HashOf(hash, hash_key(item, depth + 1));
  return hash;
}

bool same_key(const Value& a, const Value& b, int depth = 0) {
  if (!a.is_tuple() || !b.is_tuple() || depth == kMaxValueDepth) return a.is_same(b);
  return std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(),
                    [depth](const Value& x, const Value& y) { return same_key(x, y, depth + 1); });
}

}  // namespace

size_t Dict::bucket_of(const Value& key) const {
  const size_t mask = buckets_.size() - 1;
  size_t at = hash_key(key) & mask;
  while (buckets_[at] != 0 && !same_key(entries_[buckets_[at] - 1].first, key))
    at = (at + 1) & mask;
  return at;
}

void Dict::reindex(size_t buckets) {
  buckets_.assign(buckets, 0);
  for (uint32_t i = 0; i < entries_.size(); ++i) buckets_[bucket_of(entries_[i].first)] = i + 1;
}

const Value* Dict::find(const Value& key) const {
  const uint32_t position = entries_.empty() ? 0 : buckets_[bucket_of(key)];
  return position == 0 ? nullptr : &entries_[position - 1].second;
}

void Dict::set(Value key, Value value) {
  if (entries_.size() * 2 >= buckets_.size()) reindex(std::max<size_t>(8, buckets_.size() * 2));
  uint32_t& position = buckets_[bucket_of(key)];
  if (position != 0) {
    entries_[position - 1].second = std::move(value);
    return;
  }
  entries_.emplace_back(std::move(key), std::move(value));
  position = entries_.size();
}

bool Dict::erase(const Value& key) {
  if (entries_.empty()) return false;
  const uint32_t position = std::exchange(buckets_[bucket_of(key)], 0);
  if (position == 0) return false;
  entries_.erase(entries_.begin() + position - 1);
  // No other key can have probed past the newest one.
  if (position <= entries_.size()) reindex(buckets_.size());
  return true;
}

void Dict::clear() {
  entries_.clear();
  buckets_.clear();
}

Value make_list(TypePtr element_type, std::vector<Value> items) {
  const Ref<List> list = make_ref<List>();
  list->element_type = std::move(element_type);
  list->items = std::move(items);
  return list;
}

Value make_list(TypeKind element_kind, std::vector<Value> items) {
  return make_list(simple_type(element_kind), std::move(items));
}

Value make_object(TypePtr type) {
  const Ref<Object> object = make_ref<Object>();
  object->slots.resize(type->fields.size());
  object->type = std::move(type);
  return object;
}

}  // namespace sconce::ir
